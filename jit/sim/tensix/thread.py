"""Issues each thread's instructions in order, as soon as what they wait for has happened.

An instruction takes effect at once when it issues, as on ttsim; its unit then stays busy for the
documented time. So a missing STALLWAIT changes the cycle estimate, and not the result.
"""

from ttc.sim.compiled import native
from ttc.sim.delays import delay
from ttc.sim.polling import wake_pollers
from ttc.sim.state import DRAINING, FIRST_THREAD, NEVER, QUEUE_FULL, RUNNING, Chip, Core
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
from ttc.sim.violations import Unmodelled

_WORK = (500, 500, 100, 200, 50, 5)  # by unit: host time, in RISC-V instructions


@native
def _passed_at(source: Source, bank: int, valid: int) -> int:
    return int(source.passed_at[bank]) if source.valid[bank] == valid else NEVER


@native
def _ready_at(core: Core, word: int, sources: int) -> int:
    """When the conditions of an instruction came true, or will; NEVER if that is not known yet."""
    code, tensix, ready = word >> 24, core.tensix, 0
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
        return NEVER if tensix.mutex and tensix.mutex != core.agent else 0
    empty = 0
    if code == op.STALLWAIT:
        bits = core.family.conditions
        engines = bits.unpacker_a, bits.unpacker_b, bits.packer, bits.matrix, bits.vector
        for unit in range(SCALAR):
            if word & engines[unit]:
                depth = core.timing.matrix_depth if unit == MATRIX else 0
                ready = max(ready, tensix.free_at[unit] + depth)
        sources, empty = word // bits.sources_full, word // bits.sources_empty
    for which in range(2):
        source = tensix.sources[which]
        if sources >> which & 1:
            ready = max(ready, _passed_at(source, source.reading, 1))
        if empty >> which & 1:
            ready = max(ready, _passed_at(source, source.filling, 0))
    return ready


@native
def _run_thread(chip: Chip, core: Core, thread: Thread, horizon: int) -> int:
    """Returns when it can next issue."""
    while thread.head != thread.tail:
        queued = thread.queue[thread.head & QUEUE_SIZE - 1]
        word, core.subject = queued.word, -1
        known = chip.encodings[word >> 24]
        if (
            word & ~known.allowed
            or ~word & known.required
            or not known.modes >> (word >> known.mode_shift & 15) & 1
        ):
            raise Unmodelled("this instruction, or these operands of it")
        unit = known.unit + (word >> 23 & 1 if known.unit == UNPACKER_A else 0)
        start = max(thread.clock, queued.pushed_at, _ready_at(core, word, known.sources))
        if unit != SCALAR:
            start = max(start, core.tensix.free_at[unit])
        if start >= horizon:
            return start
        thread.clock = start
        if unit == SCALAR:
            cycles = execute_control(chip, core, thread, word)
        elif unit == VECTOR:
            cycles = execute_vector(core, thread, word)
        elif unit == MATRIX:
            cycles = execute_matrix(core, thread, word)
        elif unit == PACKER:
            cycles = execute_packer(core, thread, word)
        else:
            cycles = execute_unpacker(core, thread, word)
        chip.work += _WORK[unit]
        core.tensix.free_at[unit] = start + cycles
        thread.done_at = max(thread.done_at, start + cycles)
        thread.clock = start + (cycles if unit == SCALAR else 1)
        thread.head += 1
        if unit in (SCALAR, PACKER):
            wake_pollers(core, start + cycles)
            thread.clock += delay(chip) >> 4
    thread.head = thread.tail = 0  # staying at the front of the queue spares the host's cache
    return NEVER


@native
def run_threads(chip: Chip, core: Core, horizon: int) -> int:
    """Runs the three threads until none can issue before `horizon`. Returns when one next can."""
    while True:
        soonest, work = NEVER, chip.work
        for index in range(3):
            thread, risc = core.tensix.threads[index], core.riscs[index + 1]
            if thread.head == thread.tail:
                continue
            core.agent = FIRST_THREAD + index
            soonest = min(soonest, _run_thread(chip, core, thread, horizon))
            left = thread.tail - thread.head
            if (risc.status == DRAINING and not left) or (
                risc.status == QUEUE_FULL and left <= STALL_DEPTH
            ):
                risc.status, risc.clock = RUNNING, max(risc.clock, thread.clock)
        if chip.work == work:
            return soonest
