"""The host's side of one open device or mesh: its memory, its machines, and the way of a launch.

The chips of a mesh share one map of memory, so a launch is built and bound once for all of them.
A chip's *place* is its position in the ring. A lone device is the one chip at place 0.

A launch goes through three steps. `prepare` builds and checks it, `submit` runs it or hands it to
a command queue, and `report` reads its times and marks once it has ended.
"""

import time
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ttc.chips.chip import Chip
from ttc.chips.noc import Coordinate
from ttc.lang.kernel import Kernel
from ttc.observe import session
from ttc.observe.calls import untraced
from ttc.observe.dprint import Filter, Printer
from ttc.observe.marks import Reader
from ttc.observe.records import DeviceInfo, OpRecord
from ttc.observe.watcher import Watcher
from ttc.options.model import Options
from ttc.options.selector import Selector
from ttc.pipeline.builder import Builder
from ttc.pipeline.result import Variant
from ttc.runtime.arguments import in_order, pack_arguments, split_keywords
from ttc.runtime.backend import Backend
from ttc.runtime.building import Builds
from ttc.runtime.caller import caller, refuse
from ttc.runtime.cores import Core
from ttc.runtime.launch import Launch, check_clash, describe_call, operands_of, refuse_lone_chip
from ttc.runtime.machine import Machine, open_machines
from ttc.runtime.memory.addressed import Addressed
from ttc.runtime.memory.allocator import Owner
from ttc.runtime.memory.arenas import Memory, retry_after_gc
from ttc.runtime.memory.device_buffer import DeviceBuffer
from ttc.runtime.memory.storage import Storage, check_grid, shape_text
from ttc.runtime.memory.tensor import unwrapped
from ttc.runtime.program import Program, load_program, refuse_overflow
from ttc.runtime.settings import Settings
from ttc.runtime.supervisor import Supervisor
from ttc.support.recent import Recent

if TYPE_CHECKING:
    from ttc.runtime.queues.dispatch import Dispatcher
    from ttc.runtime.queues.trace import Recording

_PROGRAMS_KEPT = 4096


class Host:
    """What stands behind a `Device`, or a `Mesh` and all its devices."""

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
        self.places = range(settings.chips or 1)
        watcher = Watcher(settings.logs_only_faults) if options.watcher else None
        if watcher:
            weakref.finalize(self, watcher.dump)  # for a program that never closes its device
        self.ids = [session.add_device(self) for _ in self.places]
        try:
            self.machines = self._open_machines()
        except BaseException:
            self._give_up_ids()
            raise
        firmware = partial(self.builder.firmware, self.abi.arch)
        self.supervisor = Supervisor(self.machines, firmware, settings, watcher)

    @property
    def chip(self) -> Chip:
        """With the grid that harvesting has left."""
        return self.abi.chip

    @property
    def machine(self) -> Machine:
        """The first chip's, and so a lone device's."""
        return self.machines[0]

    def name(self, places: range) -> str:
        """One chip or all of them, as a message names them."""
        ids = ", ".join(str(self.ids[place]) for place in places)
        return f"the mesh of devices {ids}" if len(places) > 1 else f"device {ids}"

    def allocate(
        self, places: range, storage: Storage, name: str | None, clear: bool
    ) -> DeviceBuffer:
        """Take room for a tensor on these chips, and fill it with zeros if `clear`."""
        self.check_open()
        owner = Owner("tensor", name, f"{shape_text(storage.shape)} {storage.format}", caller())
        backends = [self.machines[place].backend for place in places if clear]
        allocation = self.memory.allocate(storage, owner, self.synchronize, clear_on=backends)
        return DeviceBuffer(self, places, storage, allocation)

    @untraced
    def prepare(
        self,
        kernel: Kernel,
        given: Sequence[object],
        named: Mapping[str, object],
        places: range | None = None,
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
        return self.bind(variant, kernel.grid, arguments, options.profile, started, places)

    def bind(
        self,
        variant: Variant,
        grid: Coordinate | None,
        arguments: Sequence[object],
        selector: Selector,
        started_ns: int,
        places: range | None = None,
    ) -> Launch:
        """Give a build its arguments, for the chips at `places` or else for all.

        `selector` is as asked for, before zones were dropped.
        """
        self.check_open()
        places = places or self.places
        refuse_overflow(variant)
        key = variant.key, *variant.sources.values()
        program = (cached := self._programs.recall(key)) or load_program(variant)
        build_ns = started_ns, time.perf_counter_ns()
        if program.ethernet_riscs and len(places) == 1:
            refuse_lone_chip(variant, program.ethernet_riscs[0], self.name(places))
        grid = check_grid(variant.interface.grid if grid is None else grid, self.chip)
        arguments = list(map(unwrapped, arguments))
        packed = pack_arguments(variant, arguments, self, places)
        operands = operands_of(variant, arguments)
        launch = Launch(variant, program, grid, places, packed, operands)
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
            self.account(True)
        if self.recording:
            self.recording.add(launch, self.addressed.now())
        elif self.dispatcher and self.dispatcher.routes:
            self.dispatcher.enqueue(self.dispatcher.routes[-1], launch)
        else:
            self._run_directly(launch)

    def report(
        self,
        launch: Launch,
        started_ns: int,
        readers: Mapping[Core, Reader],
        queue: int | None = None,
        trace: int | None = None,
        replay: int | None = None,
    ) -> None:
        """Publish a finished launch's record for each chip. `readers` give the cores' mailboxes
        as they were when it ended."""
        number = session.next_number()
        if launch.call is None:
            return
        host_ns, chip, settings = (started_ns, time.perf_counter_ns()), self.chip, self.settings
        kind = self.abi.arch, settings.backend_name, chip.clock_mhz, chip.grid
        mesh = tuple(self.ids) if len(launch.places) > 1 else ()
        for place in launch.places:
            machine = self.machines[place]
            device = DeviceInfo(self.ids[place], *kind, settings.is_simulated)
            cores = machine.runs(launch, readers)
            record = OpRecord(
                number, device, launch.call, host_ns, cores, queue, trace, replay, mesh=mesh
            )
            session.publish(machine.accountant.explain(record, launch.variant))

    def account(self, on: bool) -> None:
        """Switch every chip's accountant."""
        for machine in self.machines:
            machine.accountant.switch(on)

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
            self._give_up_ids()
            if self.supervisor.watcher:
                self.supervisor.watcher.dump()
            for machine in self.machines:
                machine.backend.close()

    def idle_backends(self) -> list[Backend]:
        """Each chip's back end, once no launch is using the memory."""
        self.check_open()
        self.synchronize()
        return [machine.backend for machine in self.machines]

    def check_open(self) -> None:
        """Refuse a device that has been closed."""
        if self.is_closed:
            help = "read results with `.numpy()` before the `with` block ends"
            refuse("E0824", f"{self.name(self.places)} has been closed", help)

    def _run_directly(self, launch: Launch) -> None:
        self.synchronize()
        self.account(launch.call is not None)
        started = time.perf_counter_ns()
        if self.settings.schedules > 1:
            from ttc.runtime.schedules import run_schedules

            run_schedules(self.supervisor, launch, self.addressed.now(), self.settings)
        else:
            self.supervisor.run(launch)
        self.report(launch, started, {core: core.read for core in self.supervisor.cores(launch)})

    @untraced
    def _open_machines(self) -> list[Machine]:
        options, settings = self.options, self.settings
        shown = Filter.from_environment(settings.print_cores) if options.dprint else None
        machines = open_machines(self.abi, settings)
        self.abi = machines[0].abi
        for machine, id in zip(machines, self.ids, strict=True):
            machine.id, machine.printer = id, Printer(id, shown) if shown else None
        return machines

    def _give_up_ids(self) -> None:
        for id in self.ids:
            session.remove_device(id)
