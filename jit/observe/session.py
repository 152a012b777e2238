"""Which launches are profiled, and who hears of them.

A profile is of the whole process: it must see every device that a script opens, on any thread,
without the script's help. So devices and listeners are the runtime's one piece of global state. A
`ttc.profile` region belongs to the thread or task that entered it.
"""

import atexit
import itertools
import os
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ttc.diagnostics import Diagnostic, Error
from ttc.observe.logs import profiler_folder
from ttc.observe.records import Listener, OpRecord
from ttc.options.model import Options
from ttc.options.selector import Selector


class Ops(list[OpRecord]):
    """The records of a region's launches. They are kept only while the program holds this list."""


class OpenDevice(Protocol):
    options: Options

    def drain(self) -> None: ...


@dataclass
class _Region:
    selector: str
    ops: weakref.ref[Ops]
    launches: int = 0
    zones: set[tuple[str, str]] = field(default_factory=set)  # (zone, core), of all it launched


_regions: ContextVar[tuple[_Region, ...]] = ContextVar("regions", default=())
_listeners: list[Listener] = []
_defaults: list[tuple[str, bool]] = []  # a selector, and whether its marks wait for the engines
_default_reports: list[Listener] = []
_early_signposts: deque[tuple[str, int]] = deque(maxlen=64)  # until a launch opens that report
_devices: weakref.WeakValueDictionary[int, OpenDevice] = weakref.WeakValueDictionary()
_numbers = itertools.count(1)


class profile:
    """Switch zones for the launches of a `with` block: `with ttc.profile("all,-qk") as ops:`.

    `ops` gets a record of each launch, and `output` is a folder to write the block's report to.
    Regions nest, and the innermost decides. Only links are redone; no code is generated again.
    """

    def __init__(self, selector: str = "all", output: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(selector, str):
            help = 'give text such as "all", "kernel" or "all,-qk"; a folder goes in `output`'
            raise Error(Diagnostic("E1000", f"{selector!r:.80} does not select zones", help=help))
        self._selector = Selector.parse(selector)
        self._text = selector
        self._output = output

    def __enter__(self) -> Ops:
        synchronize()
        ops = Ops()
        self._region = _Region(self._text, weakref.ref(ops))
        self._cleanup = ExitStack()
        if self._output is not None:
            from ttc.observe.report.files import Report

            report = Report(Path(self._output))
            self._cleanup.callback(report.close)
            self._cleanup.enter_context(listen(report))
        self._cleanup.callback(_regions.reset, _regions.set((*_regions.get(), self._region)))
        return ops

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if kind is None:
                synchronize()
                if self._region.launches:
                    self._selector.check(self._region.zones)
            elif not issubclass(kind, KeyboardInterrupt):
                with suppress(Error):  # the program's own exception is the one to see
                    synchronize()


def signpost(name: str) -> None:
    """Put a named marker between the ops of the report."""
    now = time.perf_counter_ns()
    for listener in _listeners or _default_reports:
        listener.signpost(str(name), now)
    if not (_listeners or _default_reports):
        _early_signposts.append((str(name), now))


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Hand `listener` the record of each profiled launch, on any device of the process."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def default_selector(selector: str, sync: bool = False) -> Iterator[None]:
    """Profile the launches that no region covers, on every thread."""
    _defaults.append((selector, sync))
    try:
        yield
    finally:
        _defaults.pop()


def current_selector(otherwise: str) -> str:
    regions = _regions.get()
    if regions:
        return regions[-1].selector
    return _defaults[-1][0] if _defaults else otherwise


def current_sync(otherwise: bool) -> bool:
    return otherwise or any(sync for _, sync in _defaults)


def add_device(device: OpenDevice) -> int:
    """Gives the device its id: the lowest that is free."""
    ids = itertools.count()
    return next(number for number in ids if _devices.setdefault(number, device) is device)


def remove_device(number: int) -> None:
    del _devices[number]


def synchronize() -> None:
    """Wait for every device, since a queued launch is reported only when it has ended."""
    for device in list(_devices.values()):
        device.drain()


def next_number() -> int:
    return next(_numbers)


def publish(record: OpRecord) -> None:
    """Give a record to all who want it. If nobody does, it goes where tt-metal's reports go.

    So does that of a device that was opened for profiling, whose report must have no gaps.
    """
    device = _devices.get(record.device.id)
    is_owed = device is not None and Selector.parse(device.options.profile).timed
    is_kept = False
    for region in _regions.get():
        region.launches += 1
        region.zones.update((zone.name, zone.core) for zone in record.call.zones)
        if (ops := region.ops()) is not None:
            ops.append(record)
            is_kept = True
    for listener in _listeners or ([] if is_kept and not is_owed else [_default_report()]):
        listener.op(record)


def _default_report() -> Listener:
    if not _default_reports:
        from ttc.observe.report.files import Report

        report = Report(profiler_folder())
        atexit.register(report.close)
        _default_reports.append(report)
        while _early_signposts:
            report.signpost(*_early_signposts.popleft())
    return _default_reports[0]
