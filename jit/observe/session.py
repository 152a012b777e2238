"""Which launches are profiled, and who hears of them.

A profile is of the whole process: it must see every device that a script opens, on any thread,
without the script's help. So devices and listeners are the runtime's one piece of global state. A
`ttc.profile` region belongs to the thread or task that entered it.
"""

import atexit
import itertools
import os
import time
import warnings
import weakref
from collections import Counter, deque
from collections.abc import Iterator, MutableMapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ttc.diagnostics import Diagnostic, Error
from ttc.observe.logs import profiler_folder
from ttc.observe.records import Listener, OpRecord, unrecorded_text
from ttc.options.model import Options
from ttc.options.selector import Selector

if TYPE_CHECKING:
    from ttc.observe.report.files import Report


class Ops(list[OpRecord]):
    """The records of a region's launches. They are kept only while the program holds this list."""

    def __init__(self) -> None:
        self.unrecorded = Counter[str]()  # the launches that are missing from it, by the reason


class OpenDevice(Protocol):
    """What a profile needs of a device."""

    options: Options

    def drain(self) -> None:
        """Wait until its launches have ended and been published."""


@dataclass
class _Region:
    selector: Selector
    ops: weakref.ref[Ops]
    unrecorded: Counter[str]
    launches: int = 0
    zones: set[tuple[str, str]] = field(default_factory=set)  # (zone, RISC), of all it launched


@dataclass
class _Process:
    """All that the devices and threads of a process share."""

    regions: ContextVar[tuple[_Region, ...]] = field(
        default_factory=lambda: ContextVar("regions", default=())
    )
    listeners: list[Listener] = field(default_factory=list)
    commands: list[tuple[Selector, bool]] = field(default_factory=list)  # see `default_selector`
    default_report: "Report | None" = None
    # These wait until a launch opens the default report.
    early_signposts: deque[tuple[str, int]] = field(default_factory=lambda: deque(maxlen=64))
    devices: MutableMapping[int, OpenDevice] = field(default_factory=weakref.WeakValueDictionary)
    numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))


_process = _Process()


class profile:
    """Switch zones for the launches of a `with` block: `with ttc.profile("all,-qk") as ops:`.

    `ops` gets a record of each launch, and `output` is a folder to write the block's report to.
    Regions nest, and the innermost decides. Only links are redone; no code is generated again.
    """

    def __init__(self, selector: str = "all", output: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(selector, str):
            help = 'give text such as "all", "kernel" or "all,-qk"; a folder goes in `output`'
            raise Error(Diagnostic("E1000", f"{selector!r:.80} does not select zones", help=help))
        self._selector = Selector(selector)
        self._output = output

    def __enter__(self) -> Ops:
        synchronize()
        ops = Ops()
        self._region = _Region(self._selector, weakref.ref(ops), ops.unrecorded)
        self._cleanup = ExitStack()
        if self._output is not None:
            from ttc.observe.report.files import Report

            report = Report(Path(self._output))
            self._cleanup.callback(report.close)
            self._cleanup.enter_context(listen(report))
        regions = _process.regions
        self._cleanup.callback(regions.reset, regions.set((*regions.get(), self._region)))
        return ops

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if kind is None:
                synchronize()
                for reason, launches in self._region.unrecorded.items():
                    warnings.warn(unrecorded_text(launches, reason), stacklevel=2)
                if self._region.launches:
                    self._selector.check(self._region.zones)
            elif not issubclass(kind, KeyboardInterrupt):
                with suppress(Error):  # the program's own exception is the one to see
                    synchronize()


def signpost(name: str) -> None:
    """Put a named marker between the ops of the report."""
    now = time.perf_counter_ns()
    listeners: list[Listener] = _process.listeners or [*filter(None, [_process.default_report])]
    for listener in listeners:
        listener.signpost(str(name), now)
    if not listeners:
        _process.early_signposts.append((str(name), now))


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Hand `listener` the record of each profiled launch, on any device of the process."""
    _process.listeners.append(listener)
    try:
        yield
    finally:
        _process.listeners.remove(listener)


@contextmanager
def default_selector(selector: Selector, sync: bool = False) -> Iterator[None]:
    """Profile the launches that no region covers, on every thread."""
    _process.commands.append((selector, sync))
    try:
        yield
    finally:
        _process.commands.pop()


def selection(options: Options) -> tuple[Selector, bool]:
    """The zones of a launch made here and now, and whether they wait for the engines.

    The innermost region selects them; or else `ttc profile`; or else the device.
    """
    selector, sync = (_process.commands or [(options.profile, False)])[-1]
    if regions := _process.regions.get():
        selector = regions[-1].selector
    return selector, options.profile_sync or sync


def options_now(options: Options) -> Options:
    """A device's options, with that selection."""
    selector, sync = selection(options)
    return options._replace(profile=selector, profile_sync=sync)


def add_device(device: OpenDevice) -> int:
    """Gives the device an id, the lowest that is free. A mesh takes one for each chip."""
    devices = _process.devices
    free = (number for number in itertools.count() if number not in devices)
    return next(number for number in free if devices.setdefault(number, device) is device)


def remove_device(number: int) -> None:
    """Free a closed device's id."""
    del _process.devices[number]


def synchronize() -> None:
    """Wait for every launch, on ttc's devices and ttnn's. Raises the error of one that failed."""
    for device in list(_process.devices.values()):
        device.drain()


def next_number() -> int:
    """Launches are numbered from 1, across the devices."""
    return next(_process.numbers)


def publish(record: OpRecord) -> None:
    """Give a record to all who want it."""
    for region in _process.regions.get():
        region.launches += 1
        region.zones.update((zone.name, zone.risc) for zone in record.call.zones)
        if (ops := region.ops()) is not None:
            ops.append(record)
    for listener in _listeners_of(record.device.id):
        listener.op(record)


def unrecorded(device: int, launches: int, reason: str) -> None:
    """Have every report say that launches which were to be profiled are missing, and why."""
    for region in _process.regions.get():
        region.unrecorded[reason] += launches
    for listener in _listeners_of(device):
        listener.unrecorded(launches, reason)


def _listeners_of(number: int) -> list[Listener]:
    """If nobody listens or keeps the records, they go where tt-metal's reports go.

    So do those of a device that was opened for profiling, whose report must have no gaps.
    """
    device = _process.devices.get(number)
    is_owed = device is not None and device.options.profile.timed
    is_kept = any(region.ops() is not None for region in _process.regions.get())
    return _process.listeners or ([] if is_kept and not is_owed else [_default_report()])


@atexit.register  # at import, so that it runs after any handler that still publishes
def _write_default_report() -> None:
    if _process.default_report:
        _process.default_report.close()


def _default_report() -> Listener:
    if _process.default_report is None:
        from ttc.observe.report.files import Report

        report = _process.default_report = Report(profiler_folder())
        while _process.early_signposts:
            report.signpost(*_process.early_signposts.popleft())
    return _process.default_report
