"""What a Tensix instruction waits for, besides its engine: its conditions, and earlier results."""

from ttc.sim.accounting import state as causes
from ttc.sim.compiled import native
from ttc.sim.state import NEVER, Core
from ttc.sim.strict.lregs import late_lregs, lregs_read
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.control import semaphore_of
from ttc.sim.tensix.state import DST, DST_ROWS, MATRIX, SCALAR, VECTOR, Source, Thread

# What a wait for each unit is charged to.
CAUSE_OF_UNIT = (
    causes.UNPACK,
    causes.UNPACK,
    causes.PACK,
    causes.MATRIX,
    causes.VECTOR,
    causes.ISSUE,
)


@native
def _passed_at(source: Source, bank: int, valid: int) -> int:
    return int(source.passed_at[bank]) if source.valid[bank] == valid else NEVER


@native
def conditions_met_at(core: Core, thread: Thread, word: int, sources: int) -> int:
    """When an instruction's conditions came true, or will; NEVER if that is not known yet.

    Leaves in `thread.cause` what the last of them waits for.
    """
    code, tensix, ready = word >> 24, core.tensix, 0
    thread.cause = causes.SRC
    if code == op.SEMWAIT:
        semaphore, thread.cause = tensix.semaphores[semaphore_of(word)], causes.DST
        if word & 1:
            return semaphore.nonzero_since if semaphore.value else NEVER
        return semaphore.below_limit_since if semaphore.value < semaphore.limit else NEVER
    if code == op.UNPACR or (code == op.UNPACR_NOP and word & 7 != 7):
        source = tensix.sources[word >> 23 & 1]
        bank = source.filling if code == op.UNPACR or word & 32 else source.reading
        return _passed_at(source, bank, 0)
    if code == op.ATGETM:
        thread.cause = causes.ISSUE
        return NEVER if tensix.mutex and tensix.mutex != core.agent else 0
    bits, empty = core.family.conditions, 0
    if code == op.STALLWAIT:
        sources, empty = word // bits.sources_full, word // bits.sources_empty
    for which in range(2):
        source = tensix.sources[which]
        if sources >> which & 1:
            ready = max(ready, _passed_at(source, source.reading, 1))
        if empty >> which & 1:
            ready = max(ready, _passed_at(source, source.filling, 0))
    engines = bits.unpacker_a, bits.unpacker_b, bits.packer, bits.matrix, bits.vector
    for unit in range(SCALAR if code == op.STALLWAIT else 0):
        idle_at = tensix.free_at[unit] + (core.timing.matrix_depth if unit == MATRIX else 0)
        if word & engines[unit] and idle_at > ready:
            ready, thread.cause = idle_at, CAUSE_OF_UNIT[unit]
    return ready


@native
def _dst_block(thread: Thread, word: int) -> int:
    return int((word & 1023) + thread.rows[DST] + thread.config.dst_offset & DST_ROWS - 1) >> 3


@native
def operands_ready_at(core: Core, thread: Thread, word: int, unit: int) -> int:
    """When the engine's own earlier results, of which this instruction reads one, are ready."""
    code, tensix = word >> 24, core.tensix
    if unit == MATRIX and (op.MVMUL <= code <= op.GAPOOL or code in (op.MOVD2A, op.MOVD2B)):
        return int(tensix.dst_ready_at[_dst_block(thread, word)])
    if unit == VECTOR and tensix.late_lregs & lregs_read(word):
        return tensix.lregs_ready_at
    return 0


@native
def delay_results(core: Core, thread: Thread, word: int, unit: int) -> None:
    """For an instruction that issues now, before it has stepped any counter."""
    code, tensix = word >> 24, core.tensix
    if unit == MATRIX and (op.MVMUL <= code <= op.GAPOOL or code in (op.MOVA2D, op.MOVB2D)):
        tensix.dst_ready_at[_dst_block(thread, word)] = thread.clock + core.timing.dst_reuse
    elif unit == VECTOR and late_lregs(word):
        tensix.late_lregs = late_lregs(word)
        tensix.lregs_ready_at = thread.clock + core.timing.sfpu_multiply
