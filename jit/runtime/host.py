"""The host's side of one open device: its memory, its machine, and the way of a launch.

A launch goes through three steps. `prepare` builds and checks it, `submit` runs it or hands it to
a command queue, and `report` reads its times and marks once it has ended.
"""

import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ttc.chips.chip import Chip
from ttc.chips.noc import Coordinate
from ttc.lang.kernel import Kernel
from ttc.observe import session
from ttc.observe.calls import untraced
from ttc.observe.dprint import Filter, Printer
from ttc.observe.marks import read_core
from ttc.observe.records import DeviceInfo, OpRecord
from ttc.observe.watcher import Watcher
from ttc.options.model import Options
from ttc.options.selector import Selector
from ttc.pipeline.builder import Builder
from ttc.pipeline.result import Variant
from ttc.runtime.accounts import Accountant
from ttc.runtime.arguments import in_order, pack_arguments, split_keywords
from ttc.runtime.backend import Backend, Card
from ttc.runtime.building import Builds
from ttc.runtime.caller import caller, refuse
from ttc.runtime.launch import Launch, check_clash, describe_call, operands_of
from ttc.runtime.machine import Machine
from ttc.runtime.memory.addressed import Addressed
from ttc.runtime.memory.allocator import Owner
from ttc.runtime.memory.arenas import Memory, retry_after_gc
from ttc.runtime.memory.device_buffer import DeviceBuffer
from ttc.runtime.memory.storage import Storage, check_grid, shape_text
from ttc.runtime.memory.tensor import unwrapped
from ttc.runtime.program import Program, load_program, refuse_overflow
from ttc.runtime.settings import Settings
from ttc.support.recent import Recent

if TYPE_CHECKING:
    from ttc.runtime.queues.dispatch import Dispatcher
    from ttc.runtime.queues.trace import Recording

_PROGRAMS_KEPT = 4096


class Host:
    """What stands behind a `Device`."""

    def __init__(
        self, options: Options, settings: Settings, builder: Builder | None = None
    ) -> None:
        self.options = options
        self.settings = settings = settings.checked(options.watcher)
        self._builds = Builds(builder)
        self.builder = self._builds.builder
        self.abi = options.abi
        self.dispatcher: Dispatcher | None = None  # made when a queue is first asked for
        self.recording: Recording | None = None  # of the trace that is being captured
        self.addressed = Addressed()
        self.memory = Memory(self.abi, starts_zeroed=settings.is_simulated)
        self.is_closed = False
        self._programs: Recent[tuple[str, ...], Program] = Recent(_PROGRAMS_KEPT)
        self.id = session.add_device(self)
        try:
            self.machine = self._open_machine()
            self.accountant = Accountant(self.machine.backend)
        except BaseException:
            session.remove_device(self.id)
            raise

    @property
    def chip(self) -> Chip:
        """With the grid that harvesting has left."""
        return self.abi.chip

    def allocate(self, storage: Storage, name: str | None, clear: bool) -> DeviceBuffer:
        """Take room for a tensor, and fill it with zeros if `clear`."""
        self.check_open()
        owner = Owner("tensor", name, f"{shape_text(storage.shape)} {storage.format}", caller())
        backend = self.machine.backend if clear else None
        allocation = self.memory.allocate(storage, owner, self.synchronize, clear_on=backend)
        return DeviceBuffer(self, storage, allocation)

    @untraced
    def prepare(
        self, kernel: Kernel, given: Sequence[object], named: Mapping[str, object]
    ) -> Launch:
        """Build a kernel for a call's constants, and `bind` the rest of its arguments."""
        if not isinstance(kernel, Kernel):
            message = f"{kernel!r:.80} is not a kernel"
            refuse("E0822", message, "decorate it with `@ttc.kernel`")
        by_name, consts = split_keywords(kernel, named)
        started = time.perf_counter_ns()
        options = session.options_now(self.options)._replace(consts=consts)
        variant = self._builds.variant(kernel, options)
        arguments = in_order(variant, given, by_name)
        return self.bind(variant, kernel.grid, arguments, options.profile, started)

    def bind(
        self,
        variant: Variant,
        grid: Coordinate | None,
        arguments: Sequence[object],
        selector: Selector,
        started_ns: int,
    ) -> Launch:
        """Give a build its arguments. `selector` is as asked for, before zones were dropped."""
        self.check_open()
        refuse_overflow(variant)
        key = variant.key, *variant.sources.values()
        program = (cached := self._programs.recall(key)) or load_program(variant)
        build_ns = started_ns, time.perf_counter_ns()
        grid = check_grid(variant.interface.grid if grid is None else grid, self.chip)
        arguments = list(map(unwrapped, arguments))
        packed = pack_arguments(variant, arguments, self)
        operands = operands_of(variant, arguments)
        launch = Launch(variant, program, grid, packed, operands)
        retry_after_gc(partial(check_clash, launch, self.memory.l1), self.synchronize)
        self._programs.keep(key, program)
        if not (selector.timed or self.recording):  # a replay may be profiled
            return launch
        values = [x.storage if isinstance(x, DeviceBuffer) else x for x in arguments]
        call = describe_call(variant, program, grid, values, selector, cached is not None, build_ns)
        return launch._replace(call=call)

    @untraced
    def submit(self, launch: Launch) -> None:
        """Give a launch to the open capture, or the open queue, or else run it now."""
        if launch.call and not self.recording:  # a replay says for itself whether it is timed
            self.accountant.switch(True)
        if self.recording:
            self.recording.add(launch, self.addressed.now())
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
        cores = tuple(read_core(xy, worker(*xy), sites, partial(read, xy)) for xy in launch.cores)
        backend, estimated = self.settings.backend_name, self.settings.is_simulated
        chip = self.chip
        device = DeviceInfo(self.id, self.abi.arch, backend, chip.clock_mhz, chip.grid, estimated)
        record = OpRecord(number, device, launch.call, host_ns, cores, queue, trace, replay)
        session.publish(self.accountant.explain(record, launch.variant))

    @untraced
    def synchronize(self) -> None:
        """Wait until both queues are empty."""
        if self.dispatcher:
            self.dispatcher.synchronize()

    @untraced
    def drain(self) -> None:
        """`synchronize` for the profiler: it frees no memory, so no later tensor moves."""
        if self.dispatcher:
            self.dispatcher.drain()

    def close(self) -> None:
        """Wait for the queues, and let the chip go even if they fault."""
        if self.is_closed:
            return
        try:
            self.recording = None
            if self.dispatcher:
                self.dispatcher.close()
        finally:
            self.is_closed, self.dispatcher = True, None
            session.remove_device(self.id)
            if self.machine.watcher:
                self.machine.watcher.dump()
            self.machine.backend.close()

    def idle_backend(self) -> Backend:
        """The back end, once no launch is using the memory."""
        self.check_open()
        self.synchronize()
        return self.machine.backend

    def check_open(self) -> None:
        """Refuse a device that has been closed."""
        if self.is_closed:
            help = "read results with `.numpy()` before the `with` block ends"
            refuse("E0824", f"device {self.id} has been closed", help)

    def _run_directly(self, launch: Launch) -> None:
        self.synchronize()
        self.accountant.switch(launch.call is not None)
        number, started = session.next_number(), time.perf_counter_ns()
        if self.settings.schedules > 1:
            from ttc.runtime.schedules import run_schedules

            run_schedules(self.machine, launch, self.addressed.now(), self.settings)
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
        if isinstance(backend, Card):
            self.abi = self.abi._replace(chip=backend.chip)
        firmware = partial(self.builder.firmware, self.abi.arch)
        return Machine(backend, self.abi, firmware, settings.timeout, printer, watcher)
