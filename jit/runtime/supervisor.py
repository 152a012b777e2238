"""Booting, starting and watching the chips of a mesh together. A lone device is a mesh of one.

The chips have one clock, and each may be waiting for any other. So all are started before the host
waits, and whatever it waits for, it reads the prints and the faults of all.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

from ttc.abi.native import ethernet
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.link.reader import read_executable
from ttc.observe.watcher import ChipState, CoreState, Watcher
from ttc.pipeline.result import Image
from ttc.runtime.backend import Unreachable
from ttc.runtime.backends.ttsim_process import SimulatorExit
from ttc.runtime.cores import Core, EthernetCore
from ttc.runtime.deadlock import deadlock
from ttc.runtime.faults import Fault, explain
from ttc.runtime.launch import Launch
from ttc.runtime.machine import Machine, States, watched
from ttc.runtime.program import segments
from ttc.runtime.progress import Progress
from ttc.runtime.settings import Settings
from ttc.runtime.stall import stalled
from ttc.runtime.waits import ChipReader

Current = Callable[[], Sequence[Launch]]
"""Gives the launch that each chip is at. In a queue, one chip may be ahead of another."""

_FIRST_STEP, _LAST_STEP = 1 << 10, 1 << 17
_BOOT_POLLS = 10_000
_LONGEST_LEAD = 1 << 13  # cycles between two chips' starts: enough for a small kernel to finish


def poll_steps() -> Iterator[int]:
    """The cycles between polls. They double, so short launches waste few, and long ones are polled
    seldom. They never depend on the host's clock, which keeps runs repeatable."""
    step = _FIRST_STEP
    while True:
        yield step
        step = min(2 * step, _LAST_STEP)


class _Reading(NamedTuple):
    """What the host has just read of one chip."""

    machine: Machine
    launch: Launch
    states: States


class Supervisor:
    """Runs launches on the machines of one host, which are in the order of their ring."""

    def __init__(
        self,
        machines: Sequence[Machine],
        firmware: Callable[[], Mapping[str, Image]],
        settings: Settings,
        watcher: Watcher | None = None,
    ) -> None:
        self.machines, self.firmware, self.watcher = machines, firmware, watcher
        self.booted: dict[Core, None] = {}  # in order; a core boots when it is first needed
        self._timeout, self._max_cycles = settings.timeout, settings.max_cycles
        self._random = random.Random(settings.seed) if settings.seed else None
        self._is_wedged = False
        self._is_queued = False  # the launch that was last waited for

    def cores(self, launch: Launch) -> list[Core]:
        """Those that a launch runs on, chip by chip."""
        return [core for machine in self.machines for core in machine.cores(launch)]

    def advance(self, cycles: int) -> None:
        """Let about this many cycles pass on every chip."""
        self.machines[0].backend.advance(cycles)

    def run(self, launch: Launch) -> None:
        """Launch directly, and wait until every core has finished."""
        everywhere = [launch] * len(self.machines)
        with self.supervising(lambda: everywhere):
            self.boot(self.cores(launch))
            for machine in self.machines:
                machine.load(launch)
            self.watch_buffers(launch)
            for machine in self.in_starting_order():
                machine.start(launch)
            self.wait(lambda: everywhere, lambda cores: not any(core.running for core in cores))
            self.finish_prints()
            self.watch_buffers(None)  # the next launch may come from a queue

    def in_starting_order(self) -> Iterator[Machine]:
        """With a seed other than 0, the order is random, and time passes between two chips."""
        if self._random is None:
            yield from self.machines
            return
        first, *others = self._random.sample(self.machines, len(self.machines))
        yield first
        for machine in others:
            self.advance(self._random.randrange(1, _LONGEST_LEAD))
            yield machine

    def boot(self, cores: Iterable[Core]) -> None:
        """Load and start the firmware on those of these cores that do not run it yet."""
        if self._is_wedged:
            message = "this device has faulted, and only `sim` can clear what a fault leaves"
            help = "its tensors can still be read; open another device to launch again"
            raise Error(Diagnostic("E0824", message, help=help))
        if not (new := [core for core in cores if core not in self.booted]):
            return
        images = self.firmware()
        firmware = cache(lambda name: segments(read_executable(images[name].binary)))
        for core in new:
            self.booted[core] = None
            core.boot(firmware)
        for _ in range(_BOOT_POLLS):
            self.advance(_FIRST_STEP)
            while new and new[-1].is_idle:
                new.pop()
            if not new:
                return
        message = f"the firmware did not start on {new[-1]}"
        raise Error(Diagnostic("E0825", message), ExitStatus.FAULT)

    def stop(self, cores: Iterable[Core]) -> None:
        """Stop those of these cores that have booted."""
        for core in [core for core in cores if core in self.booted]:
            del self.booted[core]
            with suppress(Unreachable):
                core.stop()

    def wait(
        self, current: Current, done: Callable[[list[CoreState]], bool], is_queued: bool = False
    ) -> None:
        """Advance until `done`, draining the prints and reporting the faults of `current()`."""
        progress, steps, self._is_queued = Progress(), poll_steps(), is_queued
        step, cycles = next(steps), 0
        try:
            while True:
                self.advance(step)
                cycles += step
                launches = current()
                chips = self._inspect(launches)
                printed = [chip.drain_prints(at, seen, progress.clear) for chip, at, seen in chips]
                for machine, launch, states in chips:
                    if fault := machine.failed_check(launch, states):
                        raise explain(fault, machine.running(launch))
                cores = [state for chip in chips for state in chip.states.values()]
                if done(cores):
                    return
                if not any(printed):  # else a RISC may only have been waiting for room to print
                    self._raise_if_deadlocked(launches)
                    step = next(steps)
                self._raise_if_late(chips, progress.seconds, cycles)
                if self._max_cycles is None:
                    finished = sum(not core.running for core in cores)
                    progress.show(_busy_kernel(chips), finished, len(cores))
        finally:
            progress.clear()

    @contextmanager
    def supervising(self, current: Current) -> Iterator[None]:
        """After a fault or Ctrl-C in the block: show what the cores last said, and stop them."""
        try:
            yield
        except Unreachable:
            self.finish_prints()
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

    def watch_buffers(self, launch: Launch | None) -> None:
        """Tell each back end that can check buffers which launch comes next, if that is known."""
        for machine in self.machines:
            machine.watch_buffers(launch)

    def finish_prints(self) -> None:
        """End the lines that a launch has left open, once it has ended on every chip."""
        for machine in self.machines:
            if machine.printer:
                machine.printer.finish()

    def _inspect(self, launches: Sequence[Launch]) -> list[_Reading]:
        at = zip(self.machines, launches, strict=True)
        chips = [_Reading(machine, launch, machine.inspect(launch)) for machine, launch in at]
        self._show_watcher(chips)
        return chips

    def _show_watcher(self, chips: list[_Reading]) -> None:
        if self.watcher:
            self.watcher.observe(
                ChipState(machine.id, watched(launch, self._is_queued), [*states.values()])
                for machine, launch, states in chips
            )

    def _raise_if_deadlocked(self, launches: Sequence[Launch]) -> None:
        if (seen := self.machines[0].introspective) and seen.waits() is not None:
            raise deadlock(self._readers(launches))

    def _readers(self, launches: Iterable[Launch]) -> list[ChipReader]:
        chips = zip(self.machines, launches, strict=True)
        return [ChipReader(machine.running(launch), machine.backend) for machine, launch in chips]

    def _raise_if_late(self, chips: list[_Reading], seconds: float, cycles: int) -> None:
        if self._timeout is not None and seconds > self._timeout:
            limit, help = f"{self._timeout:g} s", None
        elif self._max_cycles is not None and cycles > self._max_cycles:
            limit = f"{self._max_cycles:,} cycles"
            help = "it loops for ever, or is too long for this limit: give it smaller arguments"
        else:
            return
        stall = stalled(self._readers(chip.launch for chip in chips))
        message = f"`{_busy_kernel(chips)}` did not finish in {limit}"
        raise Error(stall._replace(message=message, help=help or stall.help), ExitStatus.FAULT)

    def _post_mortem(self, error: BaseException, launches: Sequence[Launch]) -> BaseException:
        chips: list[_Reading] = []
        for machine, launch in zip(self.machines, launches, strict=True):
            # After Ctrl-C the last poll will do: another could make ttsim replay the whole run.
            is_up = all(core in self.booted for core in machine.cores(launch))
            states: States = {}
            if is_up and isinstance(error, Error):
                with suppress(Unreachable):
                    states = machine.inspect(launch)
                    machine.drain_prints(launch, states)
            chips.append(_Reading(machine, launch, states))
        self._show_watcher(chips)
        if self.watcher:
            self.watcher.dump(at_fault=True)
        if isinstance(error, SimulatorExit):  # it names no core, so say where they all were
            cause, stall = error.diagnostic, stalled(self._readers(launches))
            notes = *cause.notes, *stall.notes
            cause = cause._replace(span=stall.span, notes=notes, related=stall.related)
            return Error(cause, error.status)
        if isinstance(error, Fault):
            machine, launch, _ = max(chips, key=lambda chip: chip.machine.number == error.chip)
            return explain(error, machine.running(launch))
        return error

    def _halt(self) -> None:
        self.finish_prints()
        self.watch_buffers(None)
        linked = [core for core in self.booted if isinstance(core, EthernetCore)]
        self._is_wedged = True
        self.stop(self.booted)
        if self.machines[0].introspective:
            self._quieten_links(linked)
            self._is_wedged = False

    def _quieten_links(self, cores: list[EthernetCore]) -> None:
        """No thread may outlive its launch, and no packet may reach a core after its next boot."""
        if not cores:
            return
        with suppress(Fault):  # one more, on the way out
            self.advance(ethernet.DRAIN_CYCLES)
        for core in cores:
            core.force_stop()
        self.advance(ethernet.DRAIN_CYCLES)


def _busy_kernel(chips: list[_Reading]) -> str:
    """The kernel of the first chip that has a core still running."""
    busy = max(chips, key=lambda chip: any(state.running for state in chip.states.values()))
    return busy.launch.variant.kernel
