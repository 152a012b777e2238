"""Issues each thread's instructions in order, as soon as what they wait for has happened.

An instruction takes effect at once when it issues, as on ttsim; its unit then stays busy for the
documented time. So a missing STALLWAIT changes the cycle estimate, and not the result.
"""

from ttc.sim.accounting.charging import charge
from ttc.sim.accounting.state import Account
from ttc.sim.compiled import native
from ttc.sim.delays import delay
from ttc.sim.polling import wake_pollers
from ttc.sim.state import (
    DRAINING,
    FIRST_THREAD,
    NEVER,
    POLLING,
    QUEUE_FULL,
    RUNNING,
    Chip,
    Core,
    Risc,
)
from ttc.sim.strict.engines import check_tensix
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.control import execute_control
from ttc.sim.tensix.expanders import STALL_DEPTH
from ttc.sim.tensix.matrix import execute_matrix
from ttc.sim.tensix.packer import execute_packer
from ttc.sim.tensix.stalls import (
    CAUSE_OF_UNIT,
    conditions_met_at,
    delay_results,
    operands_ready_at,
)
from ttc.sim.tensix.state import (
    MATRIX,
    PACKER,
    QUEUE_SIZE,
    SCALAR,
    UNPACKER_A,
    VECTOR,
    Thread,
)
from ttc.sim.tensix.unpacker import execute_unpacker
from ttc.sim.tensix.vector import execute_vector
from ttc.sim.violations import Unmodelled

_WORK = (500, 500, 100, 200, 50, 5)  # by unit: host time, in RISC-V instructions
_MVMUL_FLOPS = 2 * 8 * 16 * 16


@native
def _execute(chip: Chip, core: Core, thread: Thread, word: int, unit: int) -> int:
    """Returns the cycles for which the unit is busy."""
    chip.work += _WORK[unit]
    if unit == SCALAR:
        return execute_control(chip, core, thread, word)
    delay_results(core, thread, word, unit)
    if unit == VECTOR:
        return execute_vector(core, thread, word)
    if unit == MATRIX:
        return execute_matrix(core, thread, word)
    if unit == PACKER:
        return execute_packer(core, thread, word)
    return execute_unpacker(core, thread, word)


@native
def _count_matrix_work(account: Account, thread: Thread, word: int, stalled: int) -> None:
    account.dst_stalls += stalled
    if word >> 24 == op.MVMUL:
        account.matrix_passes += _MVMUL_FLOPS
        if not thread.fidelity + thread.config.fidelity_base & 3:
            account.matrix_flops += _MVMUL_FLOPS


@native
def _count_busy(account: Account, unit: int, start: int, end: int) -> None:
    if unit < PACKER:  # the two unpackers count as one engine
        start = max(start, account.unpacking_until)
        end = account.unpacking_until = max(start, end)
    account.busy[CAUSE_OF_UNIT[unit]] += end - start


@native
def _run_thread(chip: Chip, core: Core, risc: Risc, thread: Thread, horizon: int) -> int:
    """Returns when it can next issue. Lets its TRISC go on as soon as there is room."""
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
        free = max(thread.clock, 0 if unit == SCALAR else core.tensix.free_at[unit])
        ready = max(free, queued.pushed_at, conditions_met_at(core, thread, word, known.sources))
        start = max(ready, operands_ready_at(core, thread, word, unit))
        if start >= horizon:
            thread.cause = thread.cause if ready > free else CAUSE_OF_UNIT[unit]
            return start
        if core.strict.on:
            check_tensix(core, risc.index - 1, word)
        if risc.account.stage and unit == MATRIX:
            _count_matrix_work(risc.account, thread, word, start - ready)
        thread.clock = start
        end = core.tensix.free_at[unit] = start + _execute(chip, core, thread, word, unit)
        if end > thread.done_at:
            thread.done_at, thread.done_by = end, CAUSE_OF_UNIT[unit]
        held = core.timing.unpack_start if word >> 24 == op.UNPACR else 1
        thread.clock = end if unit == SCALAR else start + held
        thread.head += 1
        if unit in (SCALAR, PACKER) and word >> 24 != op.NOP:
            wake_pollers(core, end)
            thread.clock += delay(chip) >> 4
        if risc.account.stage and unit != SCALAR:
            _count_busy(risc.account, unit, ready, end)
        if risc.account.stage and risc.status in (DRAINING, QUEUE_FULL, POLLING):
            at = thread.pushes[queued.push]
            charge(chip, core, risc, at, CAUSE_OF_UNIT[unit], free)
            charge(chip, core, risc, at, thread.cause, ready)
            charge(chip, core, risc, at, CAUSE_OF_UNIT[unit], thread.clock)
        left = thread.tail - thread.head
        if (risc.status == DRAINING and not left) or (
            risc.status == QUEUE_FULL and left <= STALL_DEPTH
        ):
            risc.status, risc.clock = RUNNING, max(risc.clock, thread.clock)
    thread.head = thread.tail = thread.next_push = (
        0  # the front of the queue is in the host's cache
    )
    return NEVER


@native
def run_threads(chip: Chip, core: Core, horizon: int) -> int:
    """Runs the three threads until none can issue before `horizon`. Returns when one next can."""
    while True:
        soonest, work = NEVER, chip.work
        for index in range(3):
            thread = core.tensix.threads[index]
            if thread.head != thread.tail:
                core.agent, risc = FIRST_THREAD + index, core.riscs[index + 1]
                soonest = min(soonest, _run_thread(chip, core, risc, thread, horizon))
        if chip.work == work:
            return soonest
