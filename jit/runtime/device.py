"""A device: tensors in its memory, and kernels launched on its grid.

A launch goes through three steps. `prepare` builds and checks it, `submit` runs it or hands it to
a command queue, and `report` reads its times and marks once it has ended.
"""

import time
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from ttc.cache.tiers import Recent
from ttc.chips.chip import CHIPS, Chip
from ttc.chips.formats import TILED, Layout, bf16, int32
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error
from ttc.lang.kernel import Kernel
from ttc.observe import session
from ttc.observe.calls import untraced
from ttc.observe.dprint import Filter, Printer
from ttc.observe.marks import read_tile
from ttc.observe.records import DeviceInfo, OpRecord
from ttc.observe.watcher import Watcher
from ttc.pipeline.builder import Builder
from ttc.pipeline.options import Options
from ttc.pipeline.result import Variant
from ttc.pipeline.run import cache_warnings
from ttc.pipeline.selector import Selector
from ttc.runtime.arguments import pack_arguments, split_call
from ttc.runtime.backend import Backend
from ttc.runtime.caller import caller
from ttc.runtime.launch import Launch, check_clash, describe_call, operands_of
from ttc.runtime.machine import Machine
from ttc.runtime.memory.allocator import Owner
from ttc.runtime.memory.arenas import Memory, patiently
from ttc.runtime.memory.arrays import as_array
from ttc.runtime.memory.storage import Storage, check_grid, plan_storage, shape_text
from ttc.runtime.memory.tensor import DeviceTensor
from ttc.runtime.notebook import build_kernel
from ttc.runtime.program import Program, load_program, refuse_overflow
from ttc.runtime.settings import Settings, check_build_options, check_switches

if TYPE_CHECKING:
    from ttc.runtime.queues.dispatch import Dispatcher
    from ttc.runtime.queues.queue import Queue
    from ttc.runtime.queues.trace import Trace

_PROGRAMS_KEPT = 4096


def open_device(
    arch: str = "wormhole",
    backend: str | Callable[[Chip], Backend] | None = None,
    *,
    seed: int = 0,
    timeout: float | None = None,
    schedules: int = 1,
    watcher: bool | None = None,
    dprint: bool | str | None = None,
    **build_options: Any,
) -> "Device":
    """Open a chip on `sim`, `ttsim` or `umd`: by default `sim`, unless TT_METAL_SIMULATOR is set.

    `seed` picks `sim`'s schedule, and with `schedules=N` every launch is repeated under the next
    seeds and must give the same bytes. `timeout` is the seconds that one launch may take.
    `dprint` may name the cores to hear, as TT_METAL_DPRINT_CORES does. Other options are as for
    `ttc.build`. What is not given comes from tt-metal's environment variables.
    """
    check_build_options(build_options)
    check_switches(watcher, dprint)
    switches = {"watcher": watcher, "dprint": dprint if dprint is None else bool(dprint)}
    options = Options.from_environment(arch=arch, **switches, **build_options)
    print_cores = dprint if isinstance(dprint, str) else None
    return Device(options, Settings(backend, seed, timeout, schedules, print_cores))


class Device:
    """Made by `ttc.open_device`. Close it, or use it in a `with` statement."""

    def __init__(
        self, options: Options, settings: Settings, builder: Builder | None = None
    ) -> None:
        options.check()
        self.options = options
        self.settings = settings = settings.checked()
        self.builder = builder or Builder.shared()
        self.chip = CHIPS[options.arch]
        self.dispatcher: Dispatcher | None = None  # made when a queue is first asked for
        self.recorder: Trace | None = None  # the trace that is being captured
        self.addressed = weakref.WeakSet[DeviceTensor]()  # the program has read their `address`
        self.memory = Memory(self.chip, starts_zeroed=settings.is_simulated)
        self._programs: Recent[tuple[str, ...], Program] = Recent(_PROGRAMS_KEPT)
        self._is_closed = False
        self.id = session.add_device(self)
        try:
            self.machine = self._open_machine()
        except BaseException:
            session.remove_device(self.id)
            raise

    @property
    def arch(self) -> str:
        return self.chip.name

    @property
    def grid(self) -> Coordinate:
        """The largest grid that a launch or an L1 tensor can have."""
        return self.chip.grid

    def tensor(
        self,
        array: object,
        format: object = None,
        *,
        layout: Layout = TILED,
        memory: str | None = None,
        shard: str | None = None,
        grid: Coordinate | None = None,
        name: str | None = None,
    ) -> DeviceTensor:
        """A copy of a NumPy or DLPack array. Without a format, integers are i32 and floats bf16.

        Its pages are interleaved over `memory="dram"` or `"l1"`; or with `shard="height"`,
        `"width"` or `"block"` each core's L1 gets one piece. `grid=(x, y)` gives the cores that
        hold a tensor in L1, and `name` is for error messages.
        """
        values = as_array(array)
        format = format or (int32 if values.dtype.kind in "iu" else bf16)
        storage = plan_storage(values.shape, format, layout, memory, shard, grid, self.chip)
        tensor = self._allocate(storage, name, clear=False)
        tensor.write(values)
        return tensor

    def empty(
        self,
        shape: Sequence[int],
        format: object = bf16,
        *,
        layout: Layout = TILED,
        memory: str | None = None,
        shard: str | None = None,
        grid: Coordinate | None = None,
        name: str | None = None,
    ) -> DeviceTensor:
        """A tensor of zeros, placed as by `tensor`."""
        storage = plan_storage(shape, format, layout, memory, shard, grid, self.chip)
        return self._allocate(storage, name, clear=True)

    def launch(self, kernel: Kernel, /, *arguments: object, **consts: object) -> None:
        """Build the kernel if need be, and run it. The same as calling it."""
        try:
            self.submit(self.prepare(kernel, arguments, consts))
        except Error as error:
            raise error.with_traceback(None) from None  # the compiler's frames would bury it

    def queue(self, cq: int = 0) -> "Queue":
        """Command queue 0 or 1, which runs launches in order while the host goes on."""
        from ttc.runtime.queues.queue import Queue

        return Queue(self, cq)

    def capture(self, cq: int = 0) -> "Trace":
        """`with device.capture() as trace:` records launches for `trace.replay()`."""
        from ttc.runtime.queues.trace import Trace

        return Trace(self, cq)

    @untraced
    def synchronize(self) -> None:
        """Wait until every launch has ended."""
        if self.dispatcher:
            self.dispatcher.synchronize()

    def close(self) -> None:
        if self._is_closed:
            return
        try:
            if self.recorder:
                self.recorder.abandon()
            if self.dispatcher:
                self.dispatcher.close()
        finally:
            self._is_closed, self.dispatcher = True, None
            session.remove_device(self.id)
            if self.machine.watcher:
                self.machine.watcher.dump()
            self.machine.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = ", closed" if self._is_closed else ""
        return f"<ttc device {self.id}: {self.arch} on {self.settings.backend_name}{state}>"

    # What follows is for the rest of ttc, not for programs.

    @untraced
    def drain(self) -> None:
        """`synchronize` for the profiler: it frees no memory, so no later tensor moves."""
        if self.dispatcher:
            self.dispatcher.drain()

    @untraced
    def prepare(
        self, kernel: Kernel, given: Sequence[object], named: Mapping[str, object]
    ) -> Launch:
        if not isinstance(kernel, Kernel):
            message = f"{kernel!r:.80} is not a kernel"
            raise Error(Diagnostic("E0822", message, caller(), "decorate it with `@ttc.kernel`"))
        arguments, consts = split_call(kernel.function, given, named)
        started = time.perf_counter_ns()
        selector = session.current_selector(self.options.profile)
        sync = session.current_sync(self.options.profile_sync)
        options = self.options._replace(consts=consts, profile=selector, profile_sync=sync)
        variant = fit_for_launch(self.builder, build_kernel(self.builder, kernel, options))
        for warning in cache_warnings(self.builder):
            warnings.warn(f"{warning.message}; {warning.help}", stacklevel=2)
        return self.bind(variant, kernel.grid, arguments, selector, started)

    def bind(
        self,
        variant: Variant,
        grid: Coordinate | None,
        arguments: Sequence[object],
        selector: str,
        started_ns: int,
    ) -> Launch:
        """Give a build its arguments. `selector` is as asked for, before zones were dropped."""
        self.check_open()
        refuse_overflow(variant)
        key = variant.key, *variant.sources.values()
        cached = self._programs.recall(key)
        program = cached or load_program(variant)
        build_ns = started_ns, time.perf_counter_ns()
        grid = check_grid(variant.interface.grid if grid is None else grid, self.chip)
        packed = pack_arguments(variant, arguments, self)
        operands = operands_of(variant, arguments, self.addressed)
        launch = Launch(variant, program, grid, packed, operands, None)
        patiently(partial(check_clash, launch, self.memory.l1), self.synchronize)
        self._programs.keep(key, program)
        if not (Selector.parse(selector).timed or self.recorder):  # a replay may be profiled
            return launch
        call = describe_call(launch, arguments, selector, cached is not None, build_ns)
        return launch._replace(call=call)

    @untraced
    def submit(self, launch: Launch) -> None:
        if self.recorder:
            self.recorder.record(launch)
        elif self.dispatcher and self.dispatcher.routes:
            self.dispatcher.enqueue(self.dispatcher.routes[-1], launch)
        else:
            self._run_directly(launch)

    def report(
        self,
        launch: Launch,
        number: int,
        started_ns: int,
        read: Callable[[Coordinate, int, int], bytes],
        queue: int | None = None,
        trace: int | None = None,
        replay: int | None = None,
    ) -> None:
        """Publish a finished launch's record. `read` gives a logical core's L1 as it was then."""
        if launch.call is None:
            return
        host_ns = started_ns, time.perf_counter_ns()
        sites, worker = launch.program.sites, self.machine.noc.worker
        tiles = tuple(read_tile(xy, worker(*xy), sites, partial(read, xy)) for xy in launch.cores)
        backend, estimated = self.settings.backend_name, self.settings.is_simulated
        device = DeviceInfo(self.id, self.arch, backend, self.chip.clock_mhz, self.grid, estimated)
        session.publish(OpRecord(number, device, launch.call, host_ns, tiles, queue, trace, replay))

    def idle_backend(self) -> Backend:
        """The back end, once no launch is using the memory."""
        self.check_open()
        self.synchronize()
        return self.machine.backend

    def check_open(self) -> None:
        if self._is_closed:
            help = "read results with `.numpy()` before the `with` block ends"
            raise Error(Diagnostic("E0824", f"device {self.id} has been closed", caller(), help))

    def _run_directly(self, launch: Launch) -> None:
        self.synchronize()
        number, started, seed = session.next_number(), time.perf_counter_ns(), self.settings.seed
        if self.settings.schedules > 1:
            from ttc.runtime.schedules import run_schedules

            run_schedules(self.machine, launch, range(seed, seed + self.settings.schedules))
        else:
            self.machine.run(launch)
        self.report(launch, number, started, self.machine.read)

    @untraced
    def _open_machine(self) -> Machine:
        options, settings = self.options, self.settings
        shown = Filter.from_environment(settings.print_cores) if options.dprint else None
        printer = Printer(self.id, shown) if shown else None
        watcher = Watcher(self.id, settings.logs_only_faults) if options.watcher else None
        if watcher:
            weakref.finalize(self, watcher.dump)  # for a program that never closes its device
        backend = settings.open_backend(self.chip)
        firmware = partial(self.builder.firmware, self.arch)
        return Machine(backend, self.chip, firmware, settings.timeout, printer, watcher)

    def _allocate(self, storage: Storage, name: str | None, clear: bool) -> DeviceTensor:
        self.check_open()
        owner = Owner("tensor", name, f"{shape_text(storage.shape)} {storage.format}", caller())
        backend = self.machine.backend if clear else None
        allocation = self.memory.allocate(storage, owner, self.synchronize, clear_on=backend)
        return DeviceTensor(self, storage, allocation)


def fit_for_launch(builder: Builder, variant: Variant) -> Variant:
    """A launch is never refused for its zones' sake: it loses those that it must."""
    if variant.ok:
        return variant
    from ttc.pipeline.fixes import drop_zones, fit

    return fit(builder, variant) if variant.options.fit else drop_zones(builder, variant)
