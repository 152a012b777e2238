"""TRISC1: the matrix unit, from SrcA and SrcB into Dst.

Each routine does one tile, whose first Dst row it is given, along a walk of `ttc.chips.addr_mods`.
The caller has used `prepare` for that walk.
"""

from ttc.chips import addr_mods, isa, registers
from ttc.chips.addr_mods import FACE_ROWS, SPARE_MODE, TILE_ROWS, Walk
from ttc.chips.formats import bf16
from ttc.chips.instruction import Instruction
from ttc.firmware.lib.compute.dst import HALF_ROWS, select_row
from ttc.firmware.lib.compute.engine import IDLE, WORDS, change_settings, dst_is_fp32, need, stall
from ttc.lang.intrinsics import TARGET, encode
from ttc.lang.kernel import func, unroll
from ttc.lang.scalars import Const

BOTH_SOURCES = isa.SRC_A | isa.SRC_B
PLAIN_STEPS = addr_mods.ELEMENTWISE[0].steps

_TURNTABLE = 16  # the rows of SrcB that TRNSPSRCB transposes start here


def prepare_dst() -> None:
    need("Dst format", set_dst_format, (dst_is_fp32(),), (False,))


def prepare(walk: Walk) -> None:
    prepare_dst()
    need("address modes", set_steps, (walk.steps,), (PLAIN_STEPS,))


def set_dst_format(wide: bool) -> None:
    """Every format that we unpack reads rightly as bf16, and as tf32, so this one choice serves."""
    sources = registers.TF32 if wide else bf16.code
    change_settings(
        IDLE.matrix | IDLE.vector,
        (registers.SRC_A_FORMAT, sources),
        (registers.SRC_B_FORMAT, sources),
        (registers.WIDE_DST, 0b11 if wide else 0),
    )


def set_steps(steps: tuple[int, ...]) -> None:
    for mode in unroll(range(len(steps))):
        isa.SETC16(setc16_reg=WORDS.source_steps[mode], setc16_value=steps[mode])


def release(sources: int) -> None:
    isa.SETRWC(clear_ab_vld=sources)


def _await_sources(valid: int) -> None:
    """Moves out of Dst do not wait by themselves. A release under way would show the old bank."""
    stall(isa.BLOCK_MATRIX, IDLE.matrix | valid)


def _start_at(row: int) -> None:
    select_row(row)
    isa.SETRWC(bit_mask=isa.ALL_COUNTERS)


@func(inline=False)
def move_from_a(row: int, walk: Const[Walk]) -> None:
    _start_at(row)
    for dst, step in unroll(walk.visits):
        isa.MOVA2D(dst=dst, addr_mode=step, instr_mod=isa.MOVE_MANY)
    release(isa.SRC_A)


@func(inline=False)
def spread_from_b(row: int, walk: Const[Walk], mode: Const[int]) -> None:
    _start_at(row)
    for dst, step in unroll(walk.visits):
        isa.MOVB2D(dst=dst, addr_mode=step, instr_mod=mode)
    release(isa.SRC_B)


@func(inline=False)
def combine(
    row: int,
    instruction: Const[Instruction],
    broadcast: Const[int],
    accumulate: Const[int],
    passes: Const[int],
) -> None:
    _start_at(row)
    for _ in range(passes):
        for dst, step in unroll(addr_mods.ELEMENTWISE[broadcast].visits):
            instruction(dst=dst, addr_mode=step, instr_mod19=broadcast, dest_accum_en=accumulate)
    release(BOTH_SOURCES)


def record_matmuls() -> tuple[int, int]:
    """Fill the replay buffer with one pass of each matmul. Gives the words that replay them."""
    count = len(addr_mods.MATMUL[0].visits)
    isa.REPLAY(load_mode=1, start_idx=0, len=2 * count)
    for dst, step in unroll(addr_mods.MATMUL[0].visits + addr_mods.MATMUL[1].visits):
        isa.MVMUL(dst=dst, addr_mode=step)
    return encode(isa.REPLAY, start_idx=0, len=count), encode(
        isa.REPLAY, start_idx=count, len=count
    )


def multiply(row: int, transposed: bool, passes: int) -> None:
    """Dst += SrcB @ SrcA. SrcB stays, to be used again."""
    _start_at(row)
    isa.MOP(loop_count=passes - 1, zmask_lo16=0b1111 if transposed else 0)
    release(isa.SRC_A)


@func(inline=False)
def pool(row: int, instruction: Const[Instruction], walk: Const[Walk], passes: Const[int]) -> None:
    """Fold each face of SrcA into a row of Dst, weighted by SrcB's first row, which stays."""
    _start_at(row)
    for _ in range(passes):
        for dst, step in unroll(walk.visits):
            instruction(dst=dst, addr_mode=step, instr_mod19=1)
    release(isa.SRC_A)


@func(inline=False)
def rewrite_faces(row: int, trimmed: Const[bool], transposed: Const[bool]) -> None:
    """Pass each face of a tile through SrcB, which turns its cleared rows into true zeros.

    Pooling writes four rows, of which only the first is wanted: `trimmed` drops the rest.
    """
    _await_sources(IDLE.src_b_valid)
    for face in range(row, row + TILE_ROWS, FACE_ROWS):
        _start_at(face)
        _rewrite_face(trimmed, transposed)


def _rewrite_face(trimmed: bool, transposed: bool) -> None:
    for first in unroll(range(0, FACE_ROWS, 4)):
        taken = 4 if trimmed and first == 0 else first  # rows 4 to 7 are zeros
        isa.MOVD2B(dst=taken, src=_TURNTABLE + first, instr_mod=isa.MOVE_MANY, addr_mode=SPARE_MODE)
    if trimmed:
        isa.MOVD2B(src=_TURNTABLE, addr_mode=SPARE_MODE)
    if transposed:
        isa.TRNSPSRCB()
    for first in unroll(range(0, FACE_ROWS, 4)):
        isa.MOVB2D(dst=first, src=_TURNTABLE + first, instr_mod=isa.MOVE_FOUR, addr_mode=SPARE_MODE)


@func(inline=False)
def pool_second_face(row: int, instruction: Const[Instruction], passes: Const[int]) -> None:
    """Fold the first row of a tile's second face into the tile's first number, and clear it."""
    _await_sources(IDLE.src_a_valid | IDLE.src_b_valid)
    _start_at(row + FACE_ROWS)
    _rewrite_face(trimmed=True, transposed=True)
    for first in unroll(range(0, FACE_ROWS, 4)):
        isa.MOVD2A(dst=first, src=first, instr_mod=isa.MOVE_MANY, addr_mode=SPARE_MODE)
    isa.GATESRCRST(sources=BOTH_SOURCES)
    select_row(row)
    for _ in range(passes):
        instruction(addr_mode=addr_mods.LAST_MODE, instr_mod19=1)
        isa.SETRWC(bit_mask=isa.SRC_A)
    release(isa.SRC_A)
    clear_faces(row + FACE_ROWS, 1)


@func(inline=False)
def clear_faces(row: int, count: int) -> None:
    """Cleared rows read as 0 in a sum and as minus infinity in a maximum."""
    # ZEROACC counts in sixteens of 16-bit rows, of which a face of fp32 takes two.
    each, half = 2 if dst_is_fp32() else 1, row & HALF_ROWS
    first = (row - half >> 4) * each
    if TARGET.blackhole:
        select_row(half)
    else:
        first += half >> 4
    for sixteen in range(first, first + count * each):
        isa.ZEROACC(clear_mode=isa.CLEAR_SIXTEEN, dst=sixteen)
