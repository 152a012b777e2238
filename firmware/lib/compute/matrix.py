"""TRISC1: the matrix unit (FPU), from SrcA and SrcB into Dst.

Each routine does one tile, whose first Dst row it is given, along a walk of `ttc.chips.addr_mods`.
The caller has used `prepare` for that walk.
"""

from ttc.chips import addr_mods, isa, registers
from ttc.chips.addr_mods import FACE_ROWS, SPARE_MOD, TILE_ROWS, Walk
from ttc.chips.formats import bf16
from ttc.chips.instruction import Instruction
from ttc.firmware.lib.compute.dst import HALF_ROWS, select_row
from ttc.firmware.lib.compute.engine import (
    FEATURES,
    IDLE,
    WORDS,
    change_settings,
    dst_is_fp32,
    need,
    stall,
)
from ttc.lang.intrinsics import require
from ttc.lang.kernel import func, unroll
from ttc.lang.scalars import Const

BOTH_SOURCES = isa.SRC_A | isa.SRC_B
PLAIN_ADDR_MODS = addr_mods.ELEMENTWISE[0].addr_mods
_AFTER_MATMUL = len(addr_mods.MATMUL[0].visits)  # in the replay buffer
_TURNTABLE = 16  # the rows of SrcB that TRNSPSRCB transposes start here


def prepare_dst() -> None:
    """Have Dst in the format that the kernel chose."""
    need("Dst format", set_dst_format, (dst_is_fp32(),), (False,))


def prepare(walk: Walk) -> None:
    """Have the FPU ready for `walk`."""
    prepare_dst()
    need("AddrMods", set_addr_mods, (walk.addr_mods,), (PLAIN_ADDR_MODS,))


def set_dst_format(wide: bool) -> None:
    """Every format that we unpack reads rightly as bf16, and as tf32, so this one choice serves."""
    sources = registers.TF32 if wide else bf16.code
    change_settings(
        IDLE.fpu | IDLE.sfpu,
        (registers.ALU_FORMAT_SPEC_REG0_SrcA, sources),
        (registers.ALU_FORMAT_SPEC_REG1_SrcB, sources),
        (registers.ALU_ACC_CTRL_Fp32_enabled, int(wide)),
        (registers.ALU_ACC_CTRL_SFPU_Fp32_enabled, int(wide)),
    )


def set_addr_mods(values: tuple[int, ...]) -> None:
    """Say how far each AddrMod moves the counters of SrcA and SrcB."""
    for mod in unroll(range(len(values))):
        isa.SETC16(setc16_reg=WORDS.ADDR_MOD_AB[mod], setc16_value=values[mod])


def keep_denormals(on: bool) -> None:
    """Choose whether a move to Dst leaves a number that has no exponent as it is, or flushes it."""
    change_settings(IDLE.fpu, (registers.ALU_ACC_CTRL_Zero_Flag_disabled_src, int(on)))


def release(sources: int) -> None:
    """Hand SrcA, SrcB or both back to the unpackers."""
    isa.SETRWC(clear_ab_vld=sources)


def _await_sources(valid: int) -> None:
    """Moves out of Dst do not wait by themselves. A release under way would show the old bank."""
    stall(isa.STALL_MATH, IDLE.fpu | valid)


def _start_at(row: int) -> None:
    select_row(row)
    isa.SETRWC(bit_mask=isa.ALL_COUNTERS)


@func(inline=False)
def move_from_a(row: int, walk: Const[Walk]) -> None:
    """Copy SrcA to Dst."""
    _start_at(row)
    for dst, addr_mod in unroll(walk.visits):
        isa.MOVA2D(dst=dst, addr_mode=addr_mod, instr_mod=isa.MOVE_MANY)
    release(isa.SRC_A)


@func(inline=False)
def spread_from_b(row: int, walk: Const[Walk], mode: Const[int]) -> None:
    """Repeat a column, a row or a number of SrcB over the tile."""
    _start_at(row)
    for dst, addr_mod in unroll(walk.visits):
        isa.MOVB2D(dst=dst, addr_mode=addr_mod, instr_mod=mode)
    release(isa.SRC_B)


@func(inline=False)
def combine(
    row: int,
    instruction: Const[Instruction],
    broadcast: Const[int],
    accumulate: Const[int],
    passes: Const[int],
) -> None:
    """ELWADD, ELWSUB or ELWMUL of SrcA and SrcB."""
    _start_at(row)
    visits = addr_mods.ELEMENTWISE[broadcast].visits
    if passes > 1:  # a loop would be slower than the FPU
        isa.REPLAY(start_idx=_AFTER_MATMUL, len=len(visits), load_mode=1, execute_while_loading=1)
    for dst, addr_mod in unroll(visits):
        instruction(dst=dst, addr_mode=addr_mod, instr_mod19=broadcast, dest_accum_en=accumulate)
    for _ in unroll(range(passes - 1)):
        isa.REPLAY(start_idx=_AFTER_MATMUL, len=len(visits))
    release(BOTH_SOURCES)


@func(inline=False)
def _load_replay(walk: Const[Walk]) -> None:
    isa.REPLAY(load_mode=1, len=len(walk.visits))
    for dst, addr_mod in unroll(walk.visits):
        isa.MVMUL(dst=dst, addr_mode=addr_mod)


def multiply(row: int, walk: Walk, passes: int) -> None:
    """Dst += SrcB @ SrcA. SrcB stays, to be used again."""
    require("replay buffer", _load_replay, walk)
    _start_at(row)
    for _ in unroll(range(passes)):
        isa.REPLAY(len=len(walk.visits))
    release(isa.SRC_A)


@func(inline=False)
def pool(row: int, instruction: Const[Instruction], walk: Const[Walk], passes: Const[int]) -> None:
    """Fold each face of SrcA into a row of Dst, weighted by SrcB's first row, which stays."""
    _start_at(row)
    for _ in range(passes):
        for dst, addr_mod in unroll(walk.visits):
            instruction(dst=dst, addr_mode=addr_mod, instr_mod19=1)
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


@func(inline=False)
def transpose_tile(row: int) -> None:
    """Transpose a tile within Dst. Of each number, only what SrcB can hold is left."""
    rewrite_faces(row, False, True)
    _start_at(row + FACE_ROWS)  # the second and the third face change places
    for first in unroll(range(0, 2 * FACE_ROWS, 4)):
        isa.MOVD2B(dst=first, src=first, instr_mod=isa.MOVE_MANY, addr_mode=SPARE_MOD)
    for first in unroll(range(0, 2 * FACE_ROWS, 4)):
        isa.MOVB2D(dst=first, src=first ^ FACE_ROWS, instr_mod=isa.MOVE_FOUR, addr_mode=SPARE_MOD)


def _rewrite_face(trimmed: bool, transposed: bool) -> None:
    for first in unroll(range(0, FACE_ROWS, 4)):
        taken = 4 if trimmed and first == 0 else first  # rows 4 to 7 are zeros
        isa.MOVD2B(dst=taken, src=_TURNTABLE + first, instr_mod=isa.MOVE_MANY, addr_mode=SPARE_MOD)
    if trimmed:
        isa.MOVD2B(src=_TURNTABLE, addr_mode=SPARE_MOD)
    if transposed:
        isa.TRNSPSRCB()
    for first in unroll(range(0, FACE_ROWS, 4)):
        isa.MOVB2D(dst=first, src=_TURNTABLE + first, instr_mod=isa.MOVE_FOUR, addr_mode=SPARE_MOD)


@func(inline=False)
def pool_second_face(row: int, instruction: Const[Instruction], passes: Const[int]) -> None:
    """Fold the first row of a tile's second face into the tile's first number, and clear it."""
    _await_sources(IDLE.src_a_valid | IDLE.src_b_valid)
    _start_at(row + FACE_ROWS)
    _rewrite_face(trimmed=True, transposed=True)
    for first in unroll(range(0, FACE_ROWS, 4)):
        isa.MOVD2A(dst=first, src=first, instr_mod=isa.MOVE_MANY, addr_mode=SPARE_MOD)
    isa.GATESRCRST(reset_srca_gate_control=1, reset_srcb_gate_control=1)
    select_row(row)
    for _ in range(passes):
        instruction(addr_mode=addr_mods.LAST_MOD, instr_mod19=1)
        isa.SETRWC(bit_mask=isa.SRC_A)
    release(isa.SRC_A)
    clear_faces(row + FACE_ROWS, 1)


@func(inline=False)
def clear_faces(row: int, count: int) -> None:
    """Cleared rows read as 0 in a sum and as minus infinity in a maximum."""
    # ZEROACC counts in sixteens of 16-bit rows, of which a face of fp32 takes two.
    each, half = 2 if dst_is_fp32() else 1, row & HALF_ROWS
    first = (row - half >> 4) * each
    if FEATURES.zeroacc_is_relative:
        select_row(half)
    else:
        first += half >> 4
    for sixteen in range(first, first + count * each):
        isa.ZEROACC(clear_mode=isa.CLEAR_SIXTEEN, dst=sixteen)
