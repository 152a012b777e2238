"""A chip under ttc's firmware: booting its cores, starting a launch, and watching it run."""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product

from ttc.abi.model import Abi
from ttc.abi.native import mailbox
from ttc.chips.chip import SOFT_RESET, TENSIX_RISCS
from ttc.chips.inspection import Ring
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.link.reader import read_executable
from ttc.observe.dprint import Printer
from ttc.observe.watcher import CoreState, Watched, Watcher, failed_check
from ttc.pipeline.result import Image
from ttc.runtime.backend import Backend, Introspective, Unreachable
from ttc.runtime.backends.ttsim import SimulatorExit
from ttc.runtime.deadlock import deadlock, stalled
from ttc.runtime.faults import FailedCheck, Fault, Running, explain
from ttc.runtime.launch import Launch
from ttc.runtime.program import segments
from ttc.runtime.progress import Progress

_HOLD_ALL, _RELEASE_BRISC = 0x47800, 0x47000
_WORD = struct.Struct("<I")
_STATE_BYTES = mailbox.REPORTS + mailbox.REPORTS_BYTES - mailbox.RUN

_FIRST_STEP, _LAST_STEP = 1 << 10, 1 << 17
_BOOT_POLLS = 10_000


def poll_steps() -> Iterator[int]:
    """The cycles between polls. They double, so short launches waste few, and long ones are polled
    seldom. They never depend on the host's clock, which keeps runs repeatable."""
    step = _FIRST_STEP
    while True:
        yield step
        step = min(2 * step, _LAST_STEP)


class Machine:
    """One chip, reached through its back end."""

    def __init__(
        self,
        backend: Backend,
        abi: Abi,
        firmware: Callable[[], Mapping[str, Image]],
        timeout: float | None = None,
        printer: Printer | None = None,
        watcher: Watcher | None = None,
    ) -> None:
        self.backend, self.abi, self.chip, self.noc = backend, abi, abi.chip, abi.chip.noc
        self.firmware, self.timeout = firmware, timeout
        self.printer, self.watcher = printer, watcher
        self.booted: set[Coordinate] = set()  # logical; a core boots when it is first needed
        self._introspective = backend if isinstance(backend, Introspective) else None
        self._watched: tuple[Coordinate, tuple[Ring, ...]] = (0, 0), ()
        self._is_wedged = False
        self._is_queued = False  # the launch that was last waited for

    def run(self, launch: Launch) -> None:
        """Launch directly, and wait until every core has finished."""
        nodes = [self.noc.worker(*core) for core in launch.cores]
        with self.supervising(lambda: launch):
            self.boot(launch.cores)
            for address, data in launch.writes():
                for node in nodes:
                    self.backend.write(node, address, data)
            for node in nodes:
                self.backend.write(node, mailbox.RUN, _WORD.pack(mailbox.GO))
            self.watch_buffers(launch)
            try:
                self.wait(lambda: launch, lambda states: not any(core.running for core in states))
            finally:
                self.watch_buffers(None)  # the next launch may come from a queue

    def boot(self, cores: Iterable[Coordinate]) -> None:
        """Load and start the firmware on those of these cores that do not run it yet."""
        if self._is_wedged:
            message = "this device has faulted, and only `sim` can clear what a fault leaves"
            help = "its tensors can still be read; open another device to launch again"
            raise Error(Diagnostic("E0824", message, help=help))
        if not (new := [core for core in cores if core not in self.booted]):
            return
        images = self.firmware()
        writes = [w for r in TENSIX_RISCS for w in segments(read_executable(images[r].binary))]
        for core in new:
            node = self.noc.worker(*core)
            self.booted.add(core)
            self.backend.write(node, SOFT_RESET, _WORD.pack(_HOLD_ALL))
            for address, data in writes:
                self.backend.write(node, address, data)
            self.backend.write(node, mailbox.RUN, mailbox.boot_block(self.chip, core, node))
            self.backend.write(node, SOFT_RESET, _WORD.pack(_RELEASE_BRISC))
        for _ in range(_BOOT_POLLS):
            self.backend.advance(_FIRST_STEP)
            while new and self.read(new[-1], mailbox.RUN, 4) == _WORD.pack(mailbox.IDLE):
                new.pop()
            if not new:
                return
        message = f"the firmware did not start on core {new[-1]}"
        raise Error(Diagnostic("E0825", message), ExitStatus.FAULT)

    def hold(self, cores: Iterable[Coordinate]) -> None:
        """Put these cores' RISCs in reset. Their memory is kept, and they can be booted again."""
        for core in cores:
            self.backend.write(self.noc.worker(*core), SOFT_RESET, _WORD.pack(_HOLD_ALL))
            self.booted.discard(core)

    def read(self, core: Coordinate, address: int, size: int) -> bytes:
        """From the core at a logical coordinate."""
        return self.backend.read(self.noc.worker(*core), address, size)

    def wait(
        self,
        current: Callable[[], Launch],
        done: Callable[[list[CoreState]], bool],
        is_queued: bool = False,
    ) -> None:
        """Advance until `done`, draining the prints and reporting the faults of `current()`."""
        progress, steps, self._is_queued = Progress(), poll_steps(), is_queued
        step = next(steps)
        try:
            while True:
                self.backend.advance(step)
                launch = current()
                states = self._inspect(launch)
                has_printed = self._drain_prints(launch, states, progress.clear)
                self._raise_failed_checks(launch, states)
                if done(states):
                    return
                if not has_printed:  # else a RISC may only have been waiting for room to print
                    self._raise_if_deadlocked(launch)
                    step = next(steps)
                self._raise_if_late(launch, states, progress.seconds)
                finished = sum(not core.running for core in states)
                progress.show(launch.variant.kernel, finished, len(states))
        finally:
            progress.clear()

    @contextmanager
    def supervising(self, current: Callable[[], Launch]) -> Iterator[None]:
        """After a fault or Ctrl-C in the block: show what the cores last said, and stop them."""
        try:
            yield
        except Unreachable:
            self.booted.clear()
            self._is_wedged = True
            raise
        except (Error, KeyboardInterrupt) as error:
            if isinstance(error, Error) and error.status != ExitStatus.FAULT:
                raise
            try:
                raise self._post_mortem(error, current()) from None
            finally:
                self._halt()
        finally:
            if self.printer:
                self.printer.finish()

    def watch_buffers(self, launch: Launch | None) -> None:
        """Tell a back end that can check buffers which launch comes next, if that is known."""
        wanted = (launch.grid, launch.program.rings) if launch else ((0, 0), ())
        if self._introspective and wanted != self._watched:
            for (columns, rows), rings in (self._watched[0], ()), wanted:
                for x, y in product(range(columns), range(rows)):
                    self._introspective.watch_buffers(self.noc.worker(x, y), rings)
            self._watched = wanted

    def _inspect(self, launch: Launch) -> list[CoreState]:
        states = []
        for core in launch.cores:
            data = self.read(core, mailbox.RUN, _STATE_BYTES)
            running = _WORD.unpack_from(data)[0] != mailbox.IDLE
            raw = data[mailbox.REPORTS - mailbox.RUN :]
            reports = {name: mailbox.read_report(raw, name) for name in launch.program.kernels}
            states.append(CoreState(core, self.noc.worker(*core), running, reports))
        if self.watcher and states:
            self.watcher.observe(_watched(launch, self._is_queued), states)
        return states

    def _drain_prints(
        self, launch: Launch, states: list[CoreState], before: Callable[[], None] = lambda: None
    ) -> bool:
        prints = launch.variant.interface.prints
        unread = [
            (core, risc, report)
            for core in (states if prints else ())
            for risc, report in core.reports.items()
            if report.print_written != report.print_read
        ]
        for core, risc, report in unread:
            before()
            ring = self.read(core.logical, mailbox.print_ring(risc), 4 * mailbox.PRINT_RING_WORDS)
            start = 4 * (report.print_read % mailbox.PRINT_RING_WORDS)
            size = 4 * ((report.print_written - report.print_read) % (1 << 32))
            cursor = mailbox.report_address(risc) + mailbox.PRINT_READ
            self.backend.write(core.node, cursor, _WORD.pack(report.print_written))
            if self.printer:
                self.printer.feed(core.logical, risc, (ring + ring)[start : start + size], prints)
        return bool(unread)

    def _raise_failed_checks(self, launch: Launch, states: list[CoreState]) -> None:
        for core in states:
            for risc, report in core.reports.items():
                if report.fault and report.status == mailbox.GO:
                    message = failed_check(report, launch.program.sites[risc])
                    stack = self._stack_at_fault(launch, core.node, risc, report)
                    raise FailedCheck("E0830", message, core.node, risc, stack)
                if report.unfinished:
                    message = "the kernel returned while a NoC transfer was in flight"
                    raise Fault("E0831", message, core.node, risc)

    def _stack_at_fault(
        self, launch: Launch, node: Coordinate, risc: str, report: mailbox.Report
    ) -> tuple[int, ...]:
        """The calls that led to a failed check, as far as they are known, and then the check."""
        check, call = report.fault - 4, report.fault_caller - 4
        waits = self._introspective.waits() if self._introspective else None
        for wait in waits or ():
            if (wait.at.node, wait.at.risc) == (node, risc):
                return *(each for each in wait.at.stack[:-1] if each != check), check
        return read_executable(launch.variant.cores[risc].binary).calls_to(check, call)

    def _raise_if_deadlocked(self, launch: Launch) -> None:
        if self._introspective and (waits := self._introspective.waits()) is not None:
            raise deadlock(waits, self._running(launch), self.backend)

    def _raise_if_late(self, launch: Launch, states: list[CoreState], seconds: float) -> None:
        if self.timeout is not None and seconds > self.timeout:
            stall = self._describe_stall(launch, states)
            message = f"`{launch.variant.kernel}` did not finish in {self.timeout:g} s"
            raise Error(stall._replace(message=message), ExitStatus.FAULT)

    def _describe_stall(self, launch: Launch, states: list[CoreState]) -> Diagnostic:
        unfinished = [core.logical for core in states if core.running]
        return stalled(self._running(launch), self.backend, unfinished)

    def _post_mortem(self, error: BaseException, launch: Launch) -> BaseException:
        # After Ctrl-C the last poll will do: another could make ttsim replay the whole run.
        has_news = isinstance(error, Error) and self.booted.issuperset(launch.cores)
        states = self._inspect(launch) if has_news else []
        self._drain_prints(launch, states)
        if self.watcher:
            self.watcher.dump(at_fault=True)
        if isinstance(error, SimulatorExit):  # it names no core, so say where they all were
            cause, stall = error.diagnostic, self._describe_stall(launch, states)
            notes = *cause.notes, *stall.notes
            cause = cause._replace(span=stall.span, notes=notes, related=stall.related)
            return Error(cause, error.status)
        return explain(error, self._running(launch)) if isinstance(error, Fault) else error

    def _halt(self) -> None:
        self.watch_buffers(None)
        self.hold(sorted(self.booted))
        self._is_wedged = self._introspective is None

    def _running(self, launch: Launch) -> Running:
        return Running(launch.variant, self.abi, launch.grid)


def _watched(launch: Launch, is_queued: bool) -> Watched:
    variant, program = launch.variant, launch.program
    bounds = {risc: image.stack for risc, image in variant.cores.items()}
    names = variant.kernel, variant.target.path
    return Watched(*names, program.sites, bounds, program.stack_sizes, is_queued)
