"""A simulated chip, as Python sees it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ttc.chips.chip import Chip as ChipFacts
from ttc.chips.inspection import Position
from ttc.chips.noc import Coordinate
from ttc.sim import entry, registers, topology
from ttc.sim.calls import MAX_CALLS, CallChain
from ttc.sim.compiled import Ints, layout, zeros
from ttc.sim.compiled.code_cache import load
from ttc.sim.dram import Dram
from ttc.sim.power_on import power_on, reset_core
from ttc.sim.state import DRAM_BANK, FIRST_THREAD, NEVER, RISC_NAMES, Chip, Core
from ttc.sim.tensix.encodings import describe
from ttc.sim.tensix.state import QUEUE_SIZE, Queued
from ttc.sim.violations import Hazard, Illegal, Violation

_CHIP = layout(Chip)


@dataclass(eq=False)
class Stopped(Exception):
    """A violation, with all that is known of it."""

    violation: Violation
    at: Position
    address: int | None
    instruction: str | None  # the Tensix instruction, if it was one
    issued: Position | None  # where the transfer of a hazard began


def position_of(core: Core, risc: int, chain: CallChain) -> Position:
    """A call chain as a plain value."""
    levels = range(max(0, chain.depth - MAX_CALLS), chain.depth)
    stack = (*(int(chain.calls[level % MAX_CALLS]) for level in levels), int(chain.pc))
    return Position(
        (int(core.translated % 64), int(core.translated // 64)), RISC_NAMES[risc], stack
    )


def next_in_queue(core: Core, index: int) -> Queued | None:
    """The instruction that a Tensix thread is to run next, if it has one."""
    thread = core.tensix.threads[index]
    return thread.queue[thread.head % QUEUE_SIZE] if thread.head != thread.tail else None


class Machine:
    """Seed 0 is the plain schedule. Any other adds delays, the same ones each time."""

    def __init__(self, facts: ChipFacts, seed: int = 0) -> None:
        self._enter = load(entry.enter)
        self._facts = facts
        self._grid = topology.TOPOLOGIES[facts.family]()
        self._memory = zeros(_CHIP.itemsize)
        self.chip = chip = cast(Chip, self._memory.view(_CHIP)[0])
        power_on(chip, facts, self._grid)
        chip.random = seed and int(np.random.SeedSequence(seed).generate_state(1)[0]) | 1
        self._dram = Dram(chip)
        self._endpoints: list[int] = chip.endpoints[0].tolist()
        self._l1: Ints = cast(Ints, chip.cores)["l1"]

    @property
    def asleep(self) -> bool:
        """Whether nothing can happen until the host writes something."""
        return bool(self.chip.next_at.min() == NEVER)

    def cores(self) -> Iterator[Core]:
        """The cores that this family has."""
        return iter(self.chip.cores[: len(self._grid.workers)])

    def run(self, cycles: int) -> None:
        """Lets up to this many cycles pass; fewer if that would keep the caller waiting."""
        self._dram.reserve()
        try:
            self._enter(self._memory, self._dram.pool, entry.RUN, 0, self.chip.now + cycles)
        except Violation as violation:
            raise self._stopped(violation) from None

    def step(self, core: Core, risc: int) -> None:
        """Runs one instruction of one RISC, and nothing else."""
        self._request(core.index, entry.STEP, 0, risc)

    def set_ring_sizes(self, node: Coordinate, sizes: Sequence[int]) -> None:
        """Tells how many pages the first streams of a core count round, to catch a `Straddle`."""
        known = self.chip.cores[self._endpoint(node, 0, 0)].ring_sizes
        known[: len(sizes)], known[len(sizes) :] = sizes, 0

    def read(self, node: Coordinate, address: int, size: int) -> bytes:
        """From L1, DRAM or one register, as the host does."""
        endpoint = self._endpoint(node, address, size)
        if endpoint >= DRAM_BANK:
            return self._dram.read(endpoint - DRAM_BANK, address, size)
        if address < registers.RAM:
            return self._l1[endpoint, address : address + size].tobytes()
        return self._request(endpoint, entry.LOAD, address).to_bytes(4, "little")

    def write(self, node: Coordinate, address: int, data: bytes) -> None:
        """To L1, DRAM or one register, as the host does."""
        endpoint = self._endpoint(node, address, len(data))
        if endpoint >= DRAM_BANK:
            self._dram.write(endpoint - DRAM_BANK, address, data)
            return
        if address < registers.RAM:
            self._l1[endpoint, address : address + len(data)] = np.frombuffer(data, np.int8)
        elif address == registers.SOFT_RESET and data == registers.ALL_HELD.to_bytes(4, "little"):
            reset_core(self.chip, self._facts, self._grid, endpoint)
        else:
            self._request(endpoint, entry.STORE, address, int.from_bytes(data, "little"))
        self._request(endpoint, entry.WAKE, 0)

    def _endpoint(self, node: Coordinate, address: int, size: int) -> int:
        x, y = node
        endpoint = self._endpoints[topology.packed(x, y)] if 0 <= x < 64 and 0 <= y < 64 else -1
        end = self._grid.bank_size if endpoint >= DRAM_BANK else self._facts.l1_size
        is_register = endpoint < DRAM_BANK and address >= registers.RAM and size == 4
        if endpoint < 0 or address < 0 or (address + size > end and not is_register):
            raise Illegal(f"there are not {size} bytes of memory there")
        return endpoint

    def _request(self, index: int, request: int, address: int, value: int = 0) -> int:
        self.chip.current = index
        return self._enter(self._memory, self._dram.pool, request, address, value)

    def _stopped(self, violation: Violation) -> Stopped:
        core = self.chip.cores[self.chip.current]
        address, instruction = int(core.subject) if core.subject >= 0 else None, None
        if core.agent < FIRST_THREAD:
            at = position_of(core, core.agent, core.riscs[core.agent].at)
        else:
            queued = cast(Queued, next_in_queue(core, core.agent - FIRST_THREAD))
            at = position_of(core, core.agent - FIRST_THREAD + 1, queued.at)
            instruction = describe(int(queued.word))
        hazard = isinstance(violation, Hazard)
        issued = position_of(core, core.culprit_risc, core.culprit) if hazard else None
        return Stopped(violation, at, address, instruction, issued)
