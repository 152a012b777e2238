"""Issues each thread's instructions in order, as soon as what they wait for has happened.

An instruction takes effect at once when it issues, as on ttsim; its unit then stays busy for the
documented time. So a missing STALLWAIT changes the cycle estimate, and not the result.
"""

from ttc.sim import timing
from ttc.sim.compiled import native
from ttc.sim.delays import delay
from ttc.sim.polling import wake_pollers
from ttc.sim.state import DRAINING, FIRST_THREAD, QUEUE_FULL, RUNNING, Chip, Tile
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.control import execute_control, semaphore_of
from ttc.sim.tensix.expanders import STALL_DEPTH
from ttc.sim.tensix.matrix import execute_matrix
from ttc.sim.tensix.packer import execute_packer
from ttc.sim.tensix.state import (
    MATRIX,
    PACKER,
    QUEUE_SIZE,
    SCALAR,
    UNPACKER_A,
    VECTOR,
    Source,
    Thread,
)
from ttc.sim.tensix.unpacker import execute_unpacker
from ttc.sim.tensix.vector import execute_vector
from ttc.sim.timing import NEVER
from ttc.sim.violations import Unmodelled

# STALLWAIT's conditions on each chip: for each unit, and the first of the two for full sources.
_UNIT_CONDITIONS = ((2, 4, 0x78, 0x80, 0x4000), (2, 4, 8, 0x10, 0x800))
_FULL_CONDITION = (10, 7)
_WORK = (500, 500, 100, 200, 50, 5)  # by unit: host time, in RISC-V instructions


@native
def _passed_at(source: Source, bank: int, valid: int) -> int:
    return int(source.passed_at[bank]) if source.valid[bank] == valid else NEVER


@native
def _ready_at(tile: Tile, word: int, sources: int) -> int:
    """When the conditions of an instruction came true, or will; NEVER if that is not known yet."""
    code, tensix, ready = word >> 24, tile.tensix, 0
    if code == op.SEMWAIT:
        semaphore = tensix.semaphores[semaphore_of(word)]
        if word & 1:
            return semaphore.nonzero_since if semaphore.value else NEVER
        return semaphore.below_limit_since if semaphore.value < semaphore.limit else NEVER
    if code == op.UNPACR or (code == op.UNPACR_NOP and word & 7 != 7):
        source = tensix.sources[word >> 23 & 1]
        return _passed_at(
            source, source.filling if code == op.UNPACR or word & 32 else source.reading, 0
        )
    if code == op.ATGETM:
        return NEVER if tensix.mutex and tensix.mutex != tile.agent else 0
    empty = 0
    if code == op.STALLWAIT:
        for unit in range(SCALAR):
            if word & _UNIT_CONDITIONS[tile.blackhole][unit]:
                ready = max(
                    ready, tensix.free_at[unit] + (timing.MATRIX_DEPTH if unit == MATRIX else 0)
                )
        sources, empty = word >> _FULL_CONDITION[tile.blackhole], 0 if tile.blackhole else word >> 8
    for which in range(2):
        source = tensix.sources[which]
        if sources >> which & 1:
            ready = max(ready, _passed_at(source, source.reading, 1))
        if empty >> which & 1:
            ready = max(ready, _passed_at(source, source.filling, 0))
    return ready


@native
def _run_thread(chip: Chip, tile: Tile, thread: Thread, horizon: int) -> int:
    """Returns when it can next issue."""
    while thread.head != thread.tail:
        queued = thread.queue[thread.head & QUEUE_SIZE - 1]
        word, tile.subject = queued.word, -1
        known = chip.encodings[word >> 24]
        if (
            word & ~known.allowed
            or ~word & known.required
            or not known.modes >> (word >> known.mode_shift & 15) & 1
        ):
            raise Unmodelled("this instruction, or these operands of it")
        unit = known.unit + (word >> 23 & 1 if known.unit == UNPACKER_A else 0)
        start = max(thread.clock, queued.pushed_at, _ready_at(tile, word, known.sources))
        if unit != SCALAR:
            start = max(start, tile.tensix.free_at[unit])
        if start >= horizon:
            return start
        thread.clock = start
        if unit == SCALAR:
            cycles = execute_control(chip, tile, thread, word)
        elif unit == VECTOR:
            cycles = execute_vector(tile, thread, word)
        elif unit == MATRIX:
            cycles = execute_matrix(tile, thread, word)
        elif unit == PACKER:
            cycles = execute_packer(tile, thread, word)
        else:
            cycles = execute_unpacker(tile, thread, word)
        chip.work += _WORK[unit]
        tile.tensix.free_at[unit] = start + cycles
        thread.done_at = max(thread.done_at, start + cycles)
        thread.clock = start + (cycles if unit == SCALAR else 1)
        thread.head += 1
        if unit in (SCALAR, PACKER):
            wake_pollers(tile, start + cycles)
            thread.clock += delay(chip) >> 4
    thread.head = thread.tail = 0  # staying at the front of the queue spares the host's cache
    return NEVER


@native
def run_threads(chip: Chip, tile: Tile, horizon: int) -> int:
    """Runs the three threads until none can issue before `horizon`. Returns when one next can."""
    while True:
        soonest, work = NEVER, chip.work
        for index in range(3):
            thread, core = tile.tensix.threads[index], tile.cores[index + 1]
            if thread.head == thread.tail:
                continue
            tile.agent = FIRST_THREAD + index
            soonest = min(soonest, _run_thread(chip, tile, thread, horizon))
            left = thread.tail - thread.head
            if (core.status == DRAINING and not left) or (
                core.status == QUEUE_FULL and left <= STALL_DEPTH
            ):
                core.status, core.clock = RUNNING, max(core.clock, thread.clock)
        if chip.work == work:
            return soonest
