"""A chip under ttc's firmware: booting its tiles, starting a launch, and watching it run."""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from ttc.abi.model import Abi
from ttc.abi.native import mailbox
from ttc.chips.chip import SOFT_RESET, TENSIX_RISCS
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.link.reader import read_executable
from ttc.observe.dprint import Printer
from ttc.observe.watcher import TileState, Watched, Watcher, failed_check
from ttc.pipeline.result import Image
from ttc.runtime.backend import Backend, Introspective
from ttc.runtime.backends.ttsim import SimulatorExit
from ttc.runtime.deadlock import deadlock, stalled
from ttc.runtime.faults import Fault, Running, explain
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
    def __init__(
        self,
        backend: Backend,
        abi: Abi,
        firmware: Callable[[], Mapping[str, Image]],
        timeout: float | None = None,
        printer: Printer | None = None,
        watcher: Watcher | None = None,
    ) -> None:
        self.backend = backend
        self.abi = abi
        self.chip = abi.chip
        self.noc = abi.chip.noc
        self.firmware = firmware
        self.timeout = timeout
        self.printer = printer
        self.watcher = watcher
        self.booted: set[Coordinate] = set()  # logical; a tile boots when it is first needed
        self._introspective = backend if isinstance(backend, Introspective) else None
        self._is_wedged = False
        self._is_queued = False  # the launch that was last waited for

    def run(self, launch: Launch) -> None:
        """Launch directly, and wait until every tile has finished."""
        tiles = [self.noc.worker(*core) for core in launch.cores]
        with self.supervising(lambda: launch):
            self.boot(launch.cores)
            for address, data in launch.writes():
                for tile in tiles:
                    self.backend.write(tile, address, data)
            for tile in tiles:
                self.backend.write(tile, mailbox.RUN, _WORD.pack(mailbox.GO))
            self._watch_buffers(tiles, launch.program.buffer_pages)
            try:
                self.wait(lambda: launch, lambda states: not any(tile.running for tile in states))
            finally:
                self._watch_buffers(tiles, ())  # the next launch may come from a queue

    def boot(self, cores: Iterable[Coordinate]) -> None:
        """Load and start the firmware on those of these tiles that do not run it yet."""
        if self._is_wedged:
            message = "this device has faulted, and only `sim` can clear what a fault leaves"
            help = "its tensors can still be read; open another device to launch again"
            raise Error(Diagnostic("E0824", message, help=help))
        if not (new := [core for core in cores if core not in self.booted]):
            return
        images = self.firmware()
        writes = [w for c in TENSIX_RISCS for w in segments(read_executable(images[c].binary))]
        for core in new:
            tile = self.noc.worker(*core)
            self.booted.add(core)
            self.backend.write(tile, SOFT_RESET, _WORD.pack(_HOLD_ALL))
            for address, data in writes:
                self.backend.write(tile, address, data)
            self.backend.write(tile, mailbox.RUN, mailbox.boot_block(self.chip, core, tile))
            self.backend.write(tile, SOFT_RESET, _WORD.pack(_RELEASE_BRISC))
        for _ in range(_BOOT_POLLS):
            self.backend.advance(_FIRST_STEP)
            while new and self.read(new[-1], mailbox.RUN, 4) == _WORD.pack(mailbox.IDLE):
                new.pop()
            if not new:
                return
        message = f"the firmware did not start on core {new[-1]}"
        raise Error(Diagnostic("E0825", message), ExitStatus.FAULT)

    def hold(self, cores: Iterable[Coordinate]) -> None:
        """Put these tiles' cores in reset. Their memory is kept, and they can be booted again."""
        for core in cores:
            self.backend.write(self.noc.worker(*core), SOFT_RESET, _WORD.pack(_HOLD_ALL))
            self.booted.discard(core)

    def read(self, core: Coordinate, address: int, size: int) -> bytes:
        """From the tile at a logical coordinate."""
        return self.backend.read(self.noc.worker(*core), address, size)

    def wait(
        self,
        current: Callable[[], Launch],
        done: Callable[[list[TileState]], bool],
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
                if not has_printed:  # else a core may only have been waiting for room to print
                    self._raise_if_deadlocked(launch)
                    step = next(steps)
                self._raise_if_late(launch, states, progress.seconds)
                finished = sum(not tile.running for tile in states)
                progress.show(launch.variant.kernel, finished, len(states))
        finally:
            progress.clear()

    @contextmanager
    def supervising(self, current: Callable[[], Launch]) -> Iterator[None]:
        """After a fault or Ctrl-C in the block: show what the cores last said, and stop them."""
        try:
            yield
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

    def _watch_buffers(self, tiles: list[Coordinate], pages: tuple[int, ...]) -> None:
        if self._introspective:
            for tile in tiles:
                self._introspective.watch_buffers(tile, pages)

    def _inspect(self, launch: Launch) -> list[TileState]:
        states = []
        for core in launch.cores:
            data = self.read(core, mailbox.RUN, _STATE_BYTES)
            running = _WORD.unpack_from(data)[0] != mailbox.IDLE
            raw = data[mailbox.REPORTS - mailbox.RUN :]
            reports = {name: mailbox.read_report(raw, name) for name in launch.program.kernels}
            states.append(TileState(core, self.noc.worker(*core), running, reports))
        if self.watcher and states:
            self.watcher.observe(_watched(launch, self._is_queued), states)
        return states

    def _drain_prints(
        self, launch: Launch, states: list[TileState], before: Callable[[], None] = lambda: None
    ) -> bool:
        prints = launch.variant.interface.prints
        unread = [
            (tile, core, report)
            for tile in (states if prints else ())
            for core, report in tile.reports.items()
            if report.print_written != report.print_read
        ]
        for tile, core, report in unread:
            before()
            ring = self.read(tile.logical, mailbox.print_ring(core), 4 * mailbox.PRINT_RING_WORDS)
            start = 4 * (report.print_read % mailbox.PRINT_RING_WORDS)
            size = 4 * ((report.print_written - report.print_read) % (1 << 32))
            cursor = mailbox.report_address(core) + mailbox.PRINT_READ
            self.backend.write(tile.coordinate, cursor, _WORD.pack(report.print_written))
            if self.printer:
                self.printer.feed(tile.logical, core, (ring + ring)[start : start + size], prints)
        return bool(unread)

    def _raise_failed_checks(self, launch: Launch, states: list[TileState]) -> None:
        for tile in states:
            for core, report in tile.reports.items():
                if report.fault and report.status == mailbox.GO:
                    message = failed_check(report, launch.program.sites[core])
                    stack = self._stack_at_fault(launch, tile.coordinate, core, report)
                    raise Fault("E0830", message, tile.coordinate, core, stack)
                if report.unfinished:
                    message = "the kernel returned while a NoC transfer was in flight"
                    raise Fault("E0831", message, tile.coordinate, core)

    def _stack_at_fault(
        self, launch: Launch, tile: Coordinate, core: str, report: mailbox.Report
    ) -> tuple[int, ...]:
        """The calls that led to a failed check, as far as they are known, and then the check."""
        check, call = report.fault - 4, report.fault_caller - 4
        waits = self._introspective.waits() if self._introspective else None
        for wait in waits or ():
            if (wait.at.tile, wait.at.core) == (tile, core):
                return *(each for each in wait.at.stack[:-1] if each != check), check
        # `ra` is the caller's, unless it is left over from a call that the function made itself.
        for _, start, size in read_executable(launch.variant.cores[core].binary).functions:
            if start <= check < start + size and not start <= call < start + size:
                return call, check
        return (check,)

    def _raise_if_deadlocked(self, launch: Launch) -> None:
        if self._introspective and (waits := self._introspective.waits()) is not None:
            raise deadlock(waits, self._running(launch), self.backend)

    def _raise_if_late(self, launch: Launch, states: list[TileState], seconds: float) -> None:
        if self.timeout is not None and seconds > self.timeout:
            stall = self._describe_stall(launch, states)
            message = f"`{launch.variant.kernel}` did not finish in {self.timeout:g} s"
            raise Error(stall._replace(message=message), ExitStatus.FAULT)

    def _describe_stall(self, launch: Launch, states: list[TileState]) -> Diagnostic:
        unfinished = [tile.logical for tile in states if tile.running]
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
            return Error(
                cause._replace(span=stall.span, notes=notes, related=stall.related), error.status
            )
        return explain(error, self._running(launch)) if isinstance(error, Fault) else error

    def _halt(self) -> None:
        self.hold(sorted(self.booted))
        self._is_wedged = self._introspective is None

    def _running(self, launch: Launch) -> Running:
        return Running(launch.variant, self.abi, launch.grid)


def _watched(launch: Launch, is_queued: bool) -> Watched:
    variant, program = launch.variant, launch.program
    bounds = {core: image.stack for core, image in variant.cores.items()}
    names = variant.kernel, variant.target.path
    return Watched(*names, program.sites, bounds, program.stack_sizes, is_queued)
