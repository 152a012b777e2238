"""Reads what each core of a stuck chip is waiting for."""

from collections.abc import Iterator
from typing import cast

from ttc.sim import registers
from ttc.sim.compiled import WORD, Ints
from ttc.sim.machine import Machine, next_in_queue, place_of
from ttc.sim.places import Place, Polled, Wait
from ttc.sim.state import AT_MAILBOX, BRISC, HELD, NCRISC, POLLING, RUNNING, Core, Tile
from ttc.sim.streams import STREAM_COUNTS
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.encodings import describe
from ttc.sim.violations import Violation

_LONGEST_LOOP = 64  # instructions
_FARTHEST_COUNT = 1024
_FARTHEST_WORD = 64


def find_places(machine: Machine) -> Iterator[Place]:
    for tile in machine.tiles():
        for core in tile.cores:
            if core.kernel_depth and core.status != HELD:
                yield place_of(tile, core.index, core.at)


def find_waits(machine: Machine) -> Iterator[Wait]:
    """A wait for each core that is in a kernel, or whose Tensix thread has a kernel's work left."""
    for tile in machine.tiles():
        for core in tile.cores:
            queued = None if core.index in (BRISC, NCRISC) else next_in_queue(tile, core.index - 1)
            if queued is not None:
                # The core may have run on to a later wait, which is a consequence of this one.
                at = place_of(tile, core.index, queued.at)
                yield Wait(at, reason=_engine_reason(tile, int(queued.word)))
            elif core.kernel_depth and core.status != HELD:
                at = place_of(tile, core.index, core.at)
                if core.status == AT_MAILBOX:
                    yield Wait(at, reason="another core to use a mailbox")
                else:
                    yield Wait(at, _polled(machine, tile, core))


def _engine_reason(tile: Tile, word: int) -> str:
    if word >> 24 == op.SEMWAIT:
        index = (word >> 2 & 255).bit_length() - 1
        semaphore = tile.tensix.semaphores[index]
        change = "rise above 0" if word & 1 else f"fall below {semaphore.limit}"
        return f"Tensix semaphore {index} to {change}"
    if word >> 24 in (op.UNPACR, op.UNPACR_NOP):
        return f"the matrix unit to release Src{'AB'[word >> 23 & 1]}"
    if word >> 24 == op.ATGETM:
        return "the Tensix mutex"
    return f"an unpacker to fill a source register, at {describe(word)}"


def _polled(machine: Machine, tile: Tile, core: Core) -> Polled | None:
    """Of the words that a loop loads, one whose change would end it, or else the last."""
    found = None
    for index in range(core.watch_count if core.status == POLLING else 0):
        address, value = int(core.watch_addresses[index]), int(core.watch_values[index])
        found = Polled(address, value, _wanted(machine, tile, core, address, value))
        if found.wanted is not None:
            break
    return found


def _wanted(machine: Machine, tile: Tile, core: Core, address: int, value: int) -> int | None:
    """Tries values in the polled word, stepping the core until just before it leaves its loop."""
    if address < tile.l1_size:
        word = tile.l1_words[address >> 2 :].view("u4")
        held = {int(each) + more & WORD for each in core.x for more in (0, 1)}
        candidates = [*range(value + 1, min(value + _FARTHEST_WORD, WORD)), *sorted(held)]
    elif registers.STREAMS <= address < registers.MOP_CONFIG:
        which = STREAM_COUNTS[tile.blackhole].index(address & 0xFFF)
        word = tile.streams[address >> 12 & 63, which:]
        candidates = [*range(value + 1, value + _FARTHEST_COUNT)]
    else:
        return None
    cores = cast(Ints, tile.cores)
    saved, counted = cores[core.index].copy(), machine.chip.instructions

    def trace(steps: int) -> Iterator[int]:
        cores[core.index] = saved
        for _ in range(steps):
            core.status = RUNNING
            machine.step(tile, core.index)
            yield int(core.at.pc)

    try:
        loop = set(trace(_LONGEST_LOOP))
        for candidate in candidates:
            word[0] = candidate
            if any(pc not in loop for pc in trace(2 * len(loop))):
                return candidate
        return None
    except Violation:  # the loop follows the word as a pointer
        return None
    finally:
        word[0], cores[core.index], machine.chip.instructions = value, saved, counted
