"""A simulated chip, as Python sees it."""

import mmap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ttc.chips.chip import Chip as ChipFacts
from ttc.sim import entry, registers, topology
from ttc.sim.native import WORD, Ints, layout
from ttc.sim.places import Coordinate, Place
from ttc.sim.state import (
    CORE_NAMES,
    DRAM_BANK,
    DRAM_PAGE,
    FIRST_THREAD,
    MAX_L1,
    Chip,
    Tile,
)
from ttc.sim.tensix.config_map import fill_config_words, fill_thread_words
from ttc.sim.tensix.encodings import describe, fill_encodings
from ttc.sim.tensix.state import MAX_CALLS, QUEUE_SIZE, CallChain, Queued
from ttc.sim.tensix.vector import CONSTANTS
from ttc.sim.timing import NEVER
from ttc.sim.violations import Hazard, Illegal, Violation


@dataclass(eq=False)
class Stopped(Exception):
    violation: Violation
    at: Place
    address: int | None
    instruction: str | None  # the Tensix instruction, if it was one
    issued: Place | None  # where the transfer of a hazard began


def _zeros(size: int) -> Ints:
    """Memory that costs nothing until it is touched."""
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.int8)


def place_of(tile: Tile, core: int, chain: CallChain) -> Place:
    levels = range(max(0, chain.depth - MAX_CALLS), chain.depth)
    stack = (*(int(chain.calls[level % MAX_CALLS]) for level in levels), int(chain.pc))
    return Place((int(tile.translated % 64), int(tile.translated // 64)), CORE_NAMES[core], stack)


def next_in_queue(tile: Tile, index: int) -> Queued | None:
    thread = tile.tensix.threads[index]
    return thread.queue[thread.head % QUEUE_SIZE] if thread.head != thread.tail else None


class Machine:
    """Seed 0 is the plain schedule. Any other adds delays, the same ones each time."""

    def __init__(self, facts: ChipFacts, seed: int = 0) -> None:
        self._enter = entry.load_entry()
        self._facts, self._blackhole = facts, facts.family == "blackhole"
        self._memory, self._dram = _zeros(layout(Chip).itemsize), _zeros(256 * DRAM_PAGE)
        self.chip = chip = cast(Chip, self._memory.view(layout(Chip))[0])
        self._grid = grid = topology.blackhole() if self._blackhole else topology.wormhole()
        chip.width, chip.height, chip.dram_size = grid.width, grid.height, grid.bank_size
        chip.dram_pages_used = 1
        chip.random = seed and int(np.random.SeedSequence(abs(seed)).generate_state(1)[0]) | 1
        chip.next_at[:], chip.endpoints[:] = NEVER, -1
        endpoints = {place: index for index, place in enumerate(grid.workers)}
        endpoints |= {place: DRAM_BANK + bank for place, bank in grid.banks.items()}
        for noc, routes in enumerate(grid.routes):
            chip.places[noc, [*routes]] = [*routes.values()]
            chip.endpoints[noc, [*routes]] = [endpoints.get(to, -1) for to in routes.values()]
        fill_encodings(chip.encodings, self._blackhole)
        fill_config_words(chip.config_words, self._blackhole)
        fill_thread_words(chip.thread_words, self._blackhole)
        self._translated = {to: name for name, to in sorted(grid.routes[0].items())}
        self._endpoints: list[int] = chip.endpoints[0].tolist()
        self._l1: Ints = cast(Ints, chip.tiles)["l1"]
        for index in range(len(grid.workers)):
            self._power_on(index)

    @property
    def asleep(self) -> bool:
        """Whether nothing can happen until the host writes something."""
        return bool(self.chip.next_at.min() == NEVER)

    def tiles(self) -> Iterator[Tile]:
        return iter(self.chip.tiles[: len(self._grid.workers)])

    def run(self, cycles: int) -> None:
        """Lets up to this many cycles pass; fewer if that would keep the caller waiting."""
        self._reserve_dram()
        try:
            self._enter(self._memory, self._dram, entry.RUN, 0, self.chip.now + cycles)
        except Violation as violation:
            raise self._stopped(violation) from None

    def step(self, tile: Tile, core: int) -> None:
        """Runs one instruction of one core, and nothing else."""
        self._request(tile.index, entry.STEP, 0, core)

    def set_ring_sizes(self, tile: Coordinate, sizes: Sequence[int]) -> None:
        """Tells how many pages the first streams of a tile count round, to catch a `Straddle`."""
        known = self.chip.tiles[self._endpoint(tile, 0, 0)].ring_sizes
        known[: len(sizes)], known[len(sizes) :] = sizes, 0

    def read(self, tile: Coordinate, address: int, size: int) -> bytes:
        endpoint = self._endpoint(tile, address, size)
        if endpoint >= DRAM_BANK:
            return b"".join(
                piece.tobytes() for piece in self._pages(endpoint, address, size, False)
            )
        if address < registers.RAM:
            return bytes(self._l1[endpoint, address : address + size].tobytes())
        return self._request(endpoint, entry.LOAD, address).to_bytes(4, "little")

    def write(self, tile: Coordinate, address: int, data: bytes) -> None:
        values = np.frombuffer(data, np.int8)
        endpoint = self._endpoint(tile, address, len(values))
        if endpoint >= DRAM_BANK:
            for piece in self._pages(endpoint, address, len(values), True):
                piece[:], values = values[: len(piece)], values[len(piece) :]
            return
        if address < registers.RAM:
            self._l1[endpoint, address : address + len(values)] = values
        elif (value := int.from_bytes(data, "little")) == registers.ALL_HELD and (
            address == registers.SOFT_RESET
        ):
            self._power_on(endpoint)
        else:
            self._request(endpoint, entry.STORE, address, value)
        self._request(endpoint, entry.WAKE, 0)

    def _endpoint(self, tile: Coordinate, address: int, size: int) -> int:
        x, y = tile
        endpoint = self._endpoints[topology.place(x, y)] if 0 <= x < 64 and 0 <= y < 64 else -1
        end = self._grid.bank_size if endpoint >= DRAM_BANK else self._facts.l1_size
        is_register = endpoint < DRAM_BANK and address >= registers.RAM and size == 4
        if endpoint < 0 or address < 0 or (address + size > end and not is_register):
            raise Illegal(f"the host reaches for {size} bytes at {address:#x} of {tile}")
        return endpoint

    def _request(self, index: int, request: int, address: int, value: int = 0) -> int:
        self.chip.current = index
        return self._enter(self._memory, self._dram, request, address, value)

    def _reserve_dram(self) -> None:
        used = self.chip.dram_pages_used * DRAM_PAGE
        if used + 2 * DRAM_PAGE > len(self._dram):
            before, self._dram = self._dram, _zeros(4 * used)
            self._dram[:used] = before[:used]

    def _pages(self, endpoint: int, address: int, size: int, writes: bool) -> Iterator[Ints]:
        pages, end = self.chip.dram_pages[endpoint - DRAM_BANK], address + size
        while address < end:
            page, offset = divmod(address, DRAM_PAGE)
            if writes and not pages[page]:
                self._reserve_dram()
                pages[page] = self.chip.dram_pages_used
                self.chip.dram_pages_used += 1
            start, count = (
                int(pages[page]) * DRAM_PAGE + offset,
                min(end - address, DRAM_PAGE - offset),
            )
            yield self._dram[start : start + count]
            address += count

    def _power_on(self, index: int) -> None:
        """Holds a tile's cores, and forgets all but its L1, so that a wedged tile can be reused."""
        tile, grid = self.chip.tiles[index], self._grid
        if tile.l1_size:
            start = self._l1[index].ctypes.data - self._memory.ctypes.data
            self._memory[start - (layout(Tile).itemsize - MAX_L1) : start] = 0
        tile.index, tile.place, tile.blackhole = index, grid.workers[index], self._blackhole
        tile.translated = self._translated[grid.workers[index]]
        tile.l1_size, tile.reset = self._facts.l1_size, registers.ALL_HELD
        size = grid.width << 12 | grid.height << 19
        tile.nocs[0].node_id = tile.place | size | 1 << 28
        tile.nocs[1].node_id = topology.place(grid.width - 1, grid.height - 1) - tile.place | size
        for number, (core, name) in enumerate(zip(tile.cores, CORE_NAMES, strict=True)):
            core.index, core.ram_size, core.lowest_sp = (
                number,
                self._facts.cores[name].data.size,
                WORD,
            )
        tensix = tile.tensix
        tensix.predicated, tensix.flags = 1, WORD
        lanes = tensix.lanes.view(np.uint32)
        lanes[[*CONSTANTS]], lanes[15] = [[value] for value in CONSTANTS.values()], range(0, 64, 2)

    def _stopped(self, violation: Violation) -> Stopped:
        tile = self.chip.tiles[self.chip.current]
        address, instruction = int(tile.subject) if tile.subject >= 0 else None, None
        if tile.agent < FIRST_THREAD:
            at = place_of(tile, tile.agent, tile.cores[tile.agent].at)
        else:
            queued = cast(Queued, next_in_queue(tile, tile.agent - FIRST_THREAD))
            at = place_of(tile, tile.agent - FIRST_THREAD + 1, queued.at)
            instruction = describe(int(queued.word))
        hazard = isinstance(violation, Hazard)
        issued = place_of(tile, tile.culprit_core, tile.culprit) if hazard else None
        return Stopped(violation, at, address, instruction, issued)
