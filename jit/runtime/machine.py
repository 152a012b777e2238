"""One chip under ttc's firmware: its cores, and what the host reads of them while they run."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack

from ttc.abi.model import Abi
from ttc.abi.native import mailbox
from ttc.chips.chip import ETHERNET_RISCS, firmware_of
from ttc.chips.inspection import Ring
from ttc.chips.noc import Coordinate
from ttc.link.reader import read_executable
from ttc.observe.dprint import Printer
from ttc.observe.marks import Reader, read_core
from ttc.observe.records import CoreRun
from ttc.observe.watcher import CoreState, Watched, failed_check
from ttc.runtime.accounts import Accountant
from ttc.runtime.backend import Backend, Card, Introspective
from ttc.runtime.cores import Core, EthernetCore, Worker
from ttc.runtime.discovery import find_ring
from ttc.runtime.faults import FailedCheck, Fault, Running
from ttc.runtime.launch import Launch
from ttc.runtime.settings import Settings

States = dict[Core, CoreState]


class Machine:
    """One chip, reached through its back end. `number` is what the simulator calls it, if it is
    in a mesh."""

    def __init__(
        self,
        backend: Backend,
        abi: Abi,
        place: mailbox.Place = mailbox.Place(),  # noqa: B008
        number: int | None = None,
    ) -> None:
        self.backend, self.abi, self.chip, self.noc = backend, abi, abi.chip, abi.chip.noc
        self.place, self.number = place.chip, number
        self._in_ring = place
        linked = zip(ETHERNET_RISCS, (place.sender, place.receiver), strict=True)
        self._ethernet = {
            risc: EthernetCore(backend, self.chip, place, risc, node)
            for risc, node in (linked if place.chips > 1 else ())
        }
        self.id = 0  # of its device
        self.printer: Printer | None = None
        self.accountant = Accountant(backend)
        self.introspective = backend if isinstance(backend, Introspective) else None
        self._workers: dict[Coordinate, Worker] = {}
        self._grids: dict[Coordinate, list[Core]] = {}
        self._watched: tuple[Coordinate, tuple[Ring, ...]] = (0, 0), ()

    def worker(self, logical: Coordinate) -> Worker:
        """The one object for the core at a logical coordinate."""
        if logical not in self._workers:
            self._workers[logical] = Worker(self.backend, self.chip, self._in_ring, logical)
        return self._workers[logical]

    def grid(self, launch: Launch) -> Coordinate:
        """The workers of this chip that a launch runs on, which may be none."""
        has_part = self.place in launch.places and launch.program.needs_workers
        return launch.grid if has_part else (0, 0)

    def ethernet_cores(self, launch: Launch) -> list[EthernetCore]:
        """Those of this chip that a launch runs on."""
        return [self._ethernet[risc] for risc in launch.program.ethernet_riscs]

    def cores(self, launch: Launch) -> list[Core]:
        """Those of this chip that a launch runs on: workers row by row, then Ethernet cores."""
        return [*self._workers_of(self.grid(launch)), *self.ethernet_cores(launch)]

    def load(self, launch: Launch) -> None:
        """Write all that a direct launch needs, but do not start it."""
        writes = launch.worker_writes()
        for worker in self._workers_of(self.grid(launch)):
            worker.load(writes)
        for core in self.ethernet_cores(launch):
            core.load(launch.ethernet_writes(core.risc))

    def start(self, launch: Launch) -> None:
        """Tell the cores of a loaded launch to go."""
        for core in self.cores(launch):
            core.go()

    def running(self, launch: Launch) -> Running:
        """This chip's part in a launch, for the reports of faults."""
        nodes = {core.risc: core.node for core in self.ethernet_cores(launch)}
        place = None if self.number is None else self.place
        return Running(launch.variant, self.abi, self.grid(launch), place, nodes)

    def runs(self, launch: Launch, readers: Mapping[Core, Reader]) -> tuple[CoreRun, ...]:
        """The times and marks of a finished launch, from each core's mailbox as it was then."""
        runs = []
        for core in self.cores(launch):
            sites = {
                risc: each for risc, each in launch.program.sites.items() if risc in core.riscs
            }
            runs.append(read_core(core.logical, core.node, sites, readers[core]))
        return tuple(runs)

    def watch_buffers(self, launch: Launch | None) -> None:
        """Tell a back end that can check buffers which launch comes next, if that is known."""
        wanted = (self.grid(launch), launch.program.rings) if launch else ((0, 0), ())
        if self.introspective and wanted != self._watched:
            for grid, rings in (self._watched[0], ()), wanted:
                for core in self._workers_of(grid):
                    self.introspective.watch_buffers(core.node, rings)
            self._watched = wanted

    def inspect(self, launch: Launch) -> States:
        """Read the mailboxes of a launch's cores."""
        return {core: core.state(launch) for core in self.cores(launch)}

    def drain_prints(
        self, launch: Launch, states: States, before: Callable[[], None] = lambda: None
    ) -> bool:
        """Empty the print rings, calling `before` first. Says whether any held something."""
        prints = launch.variant.interface.prints
        unread = [
            (core, risc, report)
            for core, state in (states.items() if prints else ())
            for risc, report in state.reports.items()
            if report.print_written != report.print_read
        ]
        for core, risc, report in unread:
            before()
            ring = core.read(mailbox.print_ring(risc), 4 * mailbox.PRINT_RING_WORDS)
            start = 4 * (report.print_read % mailbox.PRINT_RING_WORDS)
            size = 4 * ((report.print_written - report.print_read) % (1 << 32))
            core.write_word(mailbox.report_address(risc) + mailbox.PRINT_READ, report.print_written)
            if self.printer:
                self.printer.feed(core.logical, risc, (ring + ring)[start : start + size], prints)
        return bool(unread)

    def failed_check(self, launch: Launch, states: States) -> Fault | None:
        """Why the first RISC that has stopped itself did so."""
        for core, state in states.items():
            for risc, report in state.reports.items():
                if report.fault and report.status == mailbox.GO:
                    message = failed_check(report, launch.program.sites[risc])
                    stack = self._stack_at_fault(launch, core.node, risc, report)
                    return FailedCheck("E0830", message, core.node, risc, stack)
                if report.unfinished:
                    message = "the kernel returned while a NoC transfer was in flight"
                    return Fault("E0831", message, core.node, risc)
        return None

    def _workers_of(self, grid: Coordinate) -> list[Core]:
        if grid not in self._grids:
            columns, rows = grid
            self._grids[grid] = [self.worker((x, y)) for y in range(rows) for x in range(columns)]
        return self._grids[grid]

    def _stack_at_fault(
        self, launch: Launch, node: Coordinate, risc: str, report: mailbox.Report
    ) -> tuple[int, ...]:
        """The calls that led to a failed check, as far as they are known, and then the check."""
        check, call = report.fault - 4, report.fault_caller - 4
        waits = self.introspective.waits() if self.introspective else None
        for wait in waits or ():
            if (wait.at.node, wait.at.risc) == (node, firmware_of(risc)):
                return *(each for each in wait.at.stack[:-1] if each != check), check
        return read_executable(launch.variant.cores[risc].binary).calls_to(check, call)


def open_machines(abi: Abi, settings: Settings) -> list[Machine]:
    """A lone chip, or the chips of a mesh in the order of their ring."""
    if settings.chips is None:
        backend = settings.open_backend(abi.chip)
        chip = backend.chip if isinstance(backend, Card) else abi.chip
        return [Machine(backend, abi._replace(chip=chip))]
    with ExitStack() as on_failure:
        backends = settings.open_mesh(abi.chip, settings.chips)
        for backend in backends:
            on_failure.callback(backend.close)
        ring = find_ring(abi.chip, backends)
        on_failure.pop_all()
    return [
        Machine(backend, abi, mailbox.Place(place, len(ring), *nodes), backends.index(backend))
        for place, (backend, *nodes) in enumerate(ring)
    ]


def watched(launch: Launch, is_queued: bool) -> Watched:
    """What the watcher must know of a launch."""
    variant, program = launch.variant, launch.program
    bounds = {risc: image.stack for risc, image in variant.cores.items()}
    names = variant.kernel, variant.target.path
    return Watched(*names, program.sites, bounds, program.stack_sizes, is_queued)
