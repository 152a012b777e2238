"""A simulated chip, as Python sees it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ttc.chips.chip import Chip as ChipFacts
from ttc.chips.ethernet import ETHERNET
from ttc.chips.inspection import Position, Ring
from ttc.chips.noc import Coordinate
from ttc.sim import entry, registers, topology
from ttc.sim.accounting.recorder import Recorder
from ttc.sim.calls import MAX_CALLS, CallChain
from ttc.sim.compiled import Ints, layout, zeros
from ttc.sim.compiled.code_cache import load
from ttc.sim.dram import Dram
from ttc.sim.ethernet.control import Control
from ttc.sim.power_on import power_on, reset_core
from ttc.sim.state import DRAM_BANK, FIRST_THREAD, NEVER, Chip, Core, risc_name
from ttc.sim.tensix.encodings import describe
from ttc.sim.tensix.state import QUEUE_SIZE
from ttc.sim.violations import Hazard, Illegal, Violation

_CHIP = layout(Chip)
WORK_PER_CALL = 8_000_000  # a few hundredths of a second, after which Python can see Ctrl-C


@dataclass(eq=False)
class Stopped(Exception):
    """A violation, with all that is known of it."""

    violation: Violation
    chip: int | None  # its number, if it is one of a mesh
    at: Position
    address: int | None
    instruction: str | None  # the Tensix instruction, if it was one
    issued: Position | None  # where the transfer of a hazard began


def position_of(core: Core, risc: int, chain: CallChain) -> Position:
    """A call chain as a plain value."""
    levels = range(max(0, chain.depth - MAX_CALLS), chain.depth)
    stack = (*(int(chain.calls[level % MAX_CALLS]) for level in levels), int(chain.pc))
    return Position(
        topology.unpacked(core.translated), risc_name(risc, bool(core.is_ethernet)), stack
    )


def next_in_queue(core: Core, index: int) -> tuple[int, Position] | None:
    """The instruction that a Tensix thread is to run next, if any, and where it was pushed."""
    thread = core.tensix.threads[index]
    if thread.head == thread.tail:
        return None
    queued = thread.queue[thread.head % QUEUE_SIZE]
    return int(queued.word), position_of(core, index + 1, thread.pushes[queued.push])


class Machine:
    """Seed 0 is the plain schedule. Any other adds delays, the same ones each time."""

    def __init__(
        self, facts: ChipFacts, seed: int = 0, strict: bool = False, number: int | None = None
    ) -> None:
        self._enter = load(entry.enter)
        self._facts, self._number = facts, number
        self._grid = topology.TOPOLOGIES[facts.family]()
        self.memory = zeros(_CHIP.itemsize)
        self.chip = chip = cast(Chip, self.memory.view(_CHIP)[0])
        chip.strict = strict
        power_on(chip, facts, self._grid)
        streams = 1 + (number or 0)  # each chip of a mesh has delays of its own
        chip.random = seed and int(np.random.SeedSequence(seed).generate_state(streams)[-1]) | 1
        self.recorder = Recorder(chip, self._grid)
        self._dram = Dram(chip)
        self._used: set[int] = set()  # the cores whose state is not that of power-on
        self._endpoints: list[int] = chip.endpoints[0].tolist()
        self._l1: Ints = cast(Ints, chip.cores)["l1"]
        self._controls = {
            index: Control(chip.cores[index], ETHERNET[facts.family])
            for index in range(chip.workers, chip.core_count)
        }

    @property
    def asleep(self) -> bool:
        """Whether nothing can happen until the host writes something."""
        return bool(self.chip.next_at.min() == NEVER and not self.chip.network.events)

    def cores(self) -> Iterator[Core]:
        """The cores that this family has."""
        return iter(self.chip.cores[: self.chip.core_count])

    def ethernet_core(self, number: int) -> Core:
        """One of `Ethernet.nodes`."""
        return self.chip.cores[self.chip.workers + number]

    def run(self, cycles: int) -> None:
        """Lets up to this many cycles pass; fewer if that would keep the caller waiting."""
        chip, until = self.chip, self.chip.now + cycles
        chip.work_limit = chip.work + chip.instructions + WORK_PER_CALL
        self._dram.reserve()
        try:
            while True:
                self._enter(self.memory, self._dram.pool, entry.RUN, 0, until)
                if not self.serve():
                    return
        except Violation as violation:
            raise self.stop_at(violation) from None

    def serve(self) -> bool:
        """Does what compiled code returns for. True if accounts were taken."""
        self._dram.reserve()
        has_accounts = bool(self.chip.ledger.closed and not self.chip.ledger.open)
        if has_accounts:
            self.recorder.cut()
        return has_accounts

    def stop_at(self, violation: Violation) -> Stopped:
        """Describes the current core's violation. The host has no way to stop a RISC that is
        shared with the base firmware, so an Ethernet core is stopped here."""
        stopped, index = self._describe(violation), int(self.chip.current)
        if index in self._controls:
            self._stop_ethernet(index)
        return stopped

    def step(self, core: Core, risc: int) -> None:
        """Runs one instruction of one RISC, and nothing else."""
        self._request(core.index, entry.STEP, 0, risc)

    def set_rings(self, node: Coordinate, rings: Sequence[Ring]) -> None:
        """Tells which circular buffers a core's first streams count for, so as to check them."""
        core = self.chip.cores[self._endpoint(node, 0, 0)]
        known, core.ring_count = cast(Ints, core.rings), len(rings)
        known[: len(rings)], known[len(rings) :] = list(rings), 0

    def read(self, node: Coordinate, address: int, size: int) -> bytes:
        """From L1, DRAM or one register, as the host does."""
        endpoint = self._endpoint(node, address, size)
        if endpoint >= DRAM_BANK:
            return self._dram.read(endpoint - DRAM_BANK, address, size)
        if address < registers.RAM:
            return self._l1[endpoint, address : address + size].tobytes()
        value = (
            self._controls[endpoint].registers.get(address) if endpoint in self._controls else None
        )
        if value is None:
            value = self._request(endpoint, entry.LOAD, address)
        return value.to_bytes(4, "little")

    def write(self, node: Coordinate, address: int, data: bytes) -> None:
        """To L1, DRAM or one register, as the host does."""
        endpoint = self._endpoint(node, address, len(data))
        if endpoint >= DRAM_BANK:
            self._dram.write(endpoint - DRAM_BANK, address, data)
            return
        control = self._controls.get(endpoint)
        if control and control.takes(address, len(data)):
            self._control_ethernet(endpoint, address, int.from_bytes(data, "little"))
        elif address < registers.RAM:
            if control or self.chip.strict:
                self._request(endpoint, entry.NOTE_WRITE, address, len(data))
            self._l1[endpoint, address : address + len(data)] = np.frombuffer(data, np.int8)
        elif address == registers.SOFT_RESET and data == registers.ALL_HELD.to_bytes(4, "little"):
            self._reset(endpoint)
        else:
            self._used.add(endpoint)
            self._request(endpoint, entry.STORE, address, int.from_bytes(data, "little"))
        self._request(endpoint, entry.WAKE, 0)

    def _control_ethernet(self, index: int, address: int, value: int) -> None:
        control = self._controls[index]
        was_stopped = control.entry is None
        control.write(address, value)
        if control.entry is None and not was_stopped:
            self._stop_ethernet(index)
        elif control.entry is not None and was_stopped:
            self._reset(index)
            self._used.add(index)
            self._request(index, entry.START, control.entry)

    def _stop_ethernet(self, index: int) -> None:
        self._reset(index)
        self._controls[index].abandon()

    def _reset(self, index: int) -> None:
        if index not in self._used:
            return
        core = self.chip.cores[index]
        if any(
            each.issued > each.answered for noc in core.nocs for each in (noc.reads, noc.writes)
        ):
            self._request(index, entry.EMPTY_NETWORK, 0)  # so that its transfers hold no link
        if any(risc.account.stage for risc in core.riscs):
            self.recorder.clear()
        reset_core(self.chip, self._facts, self._grid, index)
        self._used.remove(index)

    def _endpoint(self, node: Coordinate, address: int, size: int) -> int:
        x, y = node
        endpoint = self._endpoints[topology.packed(x, y)] if 0 <= x < 64 and 0 <= y < 64 else -1
        end = self._grid.bank_size if endpoint >= DRAM_BANK else self._facts.l1_size
        end = ETHERNET[self._facts.family].l1_size if endpoint in self._controls else end
        is_register = endpoint < DRAM_BANK and address >= registers.RAM and size == 4
        if endpoint < 0 or address < 0 or (address + size > end and not is_register):
            raise Illegal(f"there are not {size} bytes of memory there")
        return endpoint

    def _request(self, index: int, request: int, address: int, value: int = 0) -> int:
        self.chip.current = index
        return self._enter(self.memory, self._dram.pool, request, address, value)

    def _describe(self, violation: Violation) -> Stopped:
        core = self.chip.cores[self.chip.current]
        address, instruction = int(core.subject) if core.subject >= 0 else None, None
        if core.agent < FIRST_THREAD:
            at = position_of(core, core.agent, core.riscs[core.agent].at)
        else:
            word, at = cast(tuple[int, Position], next_in_queue(core, core.agent - FIRST_THREAD))
            instruction = describe(word)
        issued = None
        if isinstance(violation, Hazard):
            issuer = self.chip.cores[core.culprit_core]
            issued = position_of(issuer, core.culprit_risc, core.culprit)
        return Stopped(violation, self._number, at, address, instruction, issued)
