"""The matrix unit: products, element-wise operations and pooling, from the sources into Dst."""

from ttc.sim.compiled import i32, inlined, native
from ttc.sim.state import Core
from ttc.sim.tensix import dst, moves, products
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.floats import ONE, rank
from ttc.sim.tensix.formats import FLOAT_FORMATS, TF32
from ttc.sim.tensix.rows import dst_row, set_rows, source_row, step_rows
from ttc.sim.tensix.sources import release_sources, source_format
from ttc.sim.tensix.state import SRC_A, SRC_B, Tensix, Thread
from ttc.sim.violations import Illegal, Unmodelled


@native
def _operand_format(core: Core, thread: Thread, which: int) -> int:
    format, config = source_format(core, thread, which, which), core.tensix.config
    if not FLOAT_FORMATS >> format & 1 or config.override_a or config.keep_denormals:
        raise Unmodelled("matrix arithmetic on integers, on denormals or in an overridden format")
    return format


@inlined
def _holds_anything(tensix: Tensix, first_b: int, row: int, count: int) -> bool:
    """Whether these rows of SrcB or of Dst are other than zero."""
    source, wide = tensix.sources[SRC_B], tensix.config.matrix_fp32
    cell, bits = dst.upper_row(row, wide), 0
    factors = source.bank_pairs[source.reading][8 * first_b :][: 8 * count]
    for index in range(8 * count):
        bits |= factors[index]
    upper = tensix.dst_quads[4 * cell :][: 4 * count]
    lower = tensix.dst_quads[4 * (cell | 8 * wide) :][: 4 * count]
    for index in range(4 * count):
        bits |= upper[index] | lower[index]
    cleared = tensix.dst_cleared[cell:][:count]
    for index in range(count):
        bits |= cleared[index]
    return bits != 0


@native
def _rows_in_use(tensix: Tensix, first_b: int, row: int, count: int) -> int:
    """A count of a product's rows after which the rest are zero in both SrcB and Dst.

    Those stay zero, and take no host time. A few rows of activations leave most of a tile so.
    """
    if count == 8 and _holds_anything(tensix, first_b + 4, row + 4, 4):
        return 8
    if _holds_anything(tensix, first_b + 1, row + 1, 3):
        return 4
    return 1 if _holds_anything(tensix, first_b, row, 1) else 0


@native
def _arithmetic(core: Core, thread: Thread, word: int) -> None:
    code, tensix, wide = word >> 24, core.tensix, core.tensix.config.matrix_fp32
    adds, by_matrix = code == op.ELWADD or code == op.ELWSUB, code == op.MVMUL or code == op.GAPOOL
    count, rows_a = 4 if code == op.GAPOOL else 8, 16 if by_matrix else 8
    phase = thread.fidelity + thread.config.fidelity_base & 3
    if adds and phase:
        raise Illegal("an addition outside the first fidelity phase")
    first_a, format_a = source_row(thread, SRC_A, 0, rows_a), _operand_format(core, thread, SRC_A)
    first_b, format_b = source_row(thread, SRC_B, 0, 8), _operand_format(core, thread, SRC_B)
    row, broadcasts = dst_row(thread, word, count), not by_matrix and word & 3 << 19 != 0
    if not adds and not broadcasts:
        count = _rows_in_use(tensix, first_b, row, count)
    if not count:
        return
    phase = products.WHOLE if adds else phase
    products.decode(tensix, SRC_A, first_a, rows_a if by_matrix else count, format_a, phase)
    products.decode(tensix, SRC_B, first_b, count, format_b, phase)
    if by_matrix:
        products.multiply_matrices(tensix, count)
    else:
        if broadcasts or code == op.ELWSUB:
            products.broadcast_b(tensix, word & 1 << 19, word & 1 << 20, code == op.ELWSUB)
        products.combine_elements(tensix, not adds)
    if adds and not word & 1 << 21:
        for index in range(128):
            tensix.values[index] = 0
    else:
        dst.read_rows(tensix, row, count, wide)
    products.accumulate(tensix, 16 * count, wide, core.family.miscounts_minus_one)
    dst.write_rows(tensix, row, count, wide)


@native
def _pool_maximum(core: Core, thread: Thread, word: int) -> None:
    """Each column's maximum over a row of Dst and sixteen of SrcA. A cleared row is the least."""
    tensix, wide = core.tensix, core.tensix.config.matrix_fp32
    a, b = tensix.sources[SRC_A], tensix.sources[SRC_B]
    face = a.banks[a.reading][16 * source_row(thread, SRC_A, 0, 16) :]
    scales = b.banks[b.reading][16 * source_row(thread, SRC_B, 0, 8) :]
    mask = -1 if _operand_format(core, thread, SRC_A) == TF32 else -0x10000
    row = dst_row(thread, word, 4)
    dst.read_rows(tensix, row, 1, wide)
    for column in range(16):
        if scales[column] != ONE:
            raise Unmodelled("a maximum scaled by anything but 1")
        best = -1 if tensix.dst_cleared[dst.upper_row(row, wide)] else tensix.values[column]
        best &= -0x2000 if wide else -0x10000
        for index in range(column, 256, 16):
            value = i32(face[index] & mask if face[index] & 0x7F800000 else 0)
            best = value if rank(value) > rank(best) else best
        tensix.values[column] = best
    for index in range(16, 64):
        tensix.values[index] = 0
    dst.write_rows(tensix, row, 4, wide)


@native
def execute_matrix(core: Core, thread: Thread, word: int) -> int:
    """Runs an instruction of the FPU. Returns the cycles taken."""
    code, tensix, steps = word >> 24, core.tensix, True
    pools = code == op.GMPOOL or code == op.GAPOOL
    if code == op.GMPOOL:
        _pool_maximum(core, thread, word)
    elif op.MVMUL <= code <= op.GAPOOL:
        _arithmetic(core, thread, word)
    elif code == op.MOVA2D or code == op.MOVB2D:
        moves.move_to_dst(core, thread, word)
    elif code == op.MOVD2A or code == op.MOVD2B:
        moves.move_from_dst(core, thread, word)
    elif code == op.MOVB2A:
        moves.move_b_to_a(tensix, thread, word)
    elif code == op.ZEROACC:
        steps = moves.clear_dst(core, thread, word)
    else:
        steps = False
        if code == op.SETRWC or code == op.INCRWC:
            set_rows(thread, word)
        elif code == op.TRNSPSRCB:
            moves.transpose_b(tensix)
        elif code == op.ZEROSRC:
            moves.clear_sources(tensix, word)
    if steps:
        bits = core.family.addr_mod_bits
        mode = word >> (15 if pools else 17 - bits) & (1 << bits) - 1
        step_rows(thread, mode, True)
    if code >= op.MVMUL:
        kept = 0 if code == op.CLEARDVALID else thread.config.keep_valid
        release_sources(tensix, thread, word >> 22 & 3, kept)
    return 1
