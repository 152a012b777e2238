"""TRISC2: tiles from Dst into L1.

Wormhole has four packers, which take a face each. Blackhole has one, which takes four rows at a
time. On both, the Y counter is the Dst row to read. To write rows, Y counts faces and Z rows.
"""

from ttc.chips import isa
from ttc.chips.addr_mods import FACE_ROWS, TILE_ROWS
from ttc.chips.formats import FACE_SIDE, TILE_SIDE, Format, bf16, fp32
from ttc.chips.registers import ALU_FORMAT_SPEC_REG2_Dstacc, Packer, Setting
from ttc.firmware.lib.compute.engine import (
    FEATURES,
    IDLE,
    WORDS,
    change_settings,
    dst_is_fp32,
    need,
    require_known,
    write_address,
)
from ttc.lang.intrinsics import forget, require, state
from ttc.lang.kernel import func, unroll
from ttc.lang.scalars import Const

PLAIN_FORMAT = (bf16, False, False)
SPAN = FACE_SIDE if FEATURES.packs_by_rows else FACE_SIDE**2  # numbers, for each reader of a PACR
ROWS_AT_ONCE = 4 if FEATURES.packs_by_rows else 0  # how far a PACR steps

# With this flag in the first packer's address, those of the others count from it.
_RELATIVE = 0 if FEATURES.packs_by_rows else 0x8000

_ADDING = "packer accumulation"
_NEXT_FACE, _NEXT_TILE, _NEXT_ROW = 1, 2, 3  # the AddrMods for writing rows


def prepare(format: Format, rows: bool = False) -> None:
    """Have the packers write `format`, as tiles or as `rows`."""
    require_known(format, unsigned=True)
    need("packers", set_format, (format, dst_is_fp32(), rows), PLAIN_FORMAT)
    if rows:
        require("packer AddrMods", _set_addr_mods)


def set_format(format: Format, wide: bool, rows: bool) -> None:
    """Write `format`, from a Dst that has 32 bits to a number if it is `wide`."""
    # A number is rounded as it is read from Dst, and converted again as it is written.
    read = format if format.kind == "integer" else fp32 if wide and format != bf16 else bf16
    # A tile of block floats starts with one line of exponents for each face.
    is_shared, lines = format.kind == "block float", FACE_SIDE**2 * format.bits // 8 // 16
    face_lines = 1 if is_shared else lines
    packers, row_bytes = WORDS.packers, FACE_SIDE * read.element_bytes
    change_settings(
        IDLE.packers,
        (ALU_FORMAT_SPEC_REG2_Dstacc, read.code),
        (WORDS.PCK_DEST_RD_CTRL_Read_32b_data, int(wide)),
        (WORDS.PCK0_ADDR_CTRL_XY_REG_0_Ystride, row_bytes * (FACE_ROWS if rows else 1)),
        *[(WORDS.PCK0_ADDR_CTRL_ZW_REG_0_Zstride, row_bytes)] * rows,
        *[change for packer in packers for change in _formats(packer, read, format)],
        *[(_low_byte(packers[i].L1_Dest_addr), i * face_lines - 1) for i in range(1, len(packers))],
        # From a face's line of exponents, past the others and the earlier faces, to its numbers.
        *[
            (_low_byte(packers[i].Exp_section_size), 4 - i + i * lines)
            for i in range(1, len(packers) * is_shared)
        ],
    )


def _formats(packer: Packer, read: Format, written: Format) -> tuple[tuple[Setting, int], ...]:
    return (packer.Out_data_format, written.code), (packer.In_data_format, read.code)


def _low_byte(setting: Setting) -> Setting:
    return Setting(setting.word, setting.shift, 8)


def set_accumulation(on: bool) -> None:
    """Choose between adding to what L1 holds, and replacing it."""
    flags = [
        flag for each in WORDS.packers for flag in (each.Pack_L1_Acc, each.Disable_pack_zero_flags)
    ]
    change_settings(IDLE.packers, *[(flag, int(on)) for flag in flags])


def accumulate(on: bool) -> None:
    """Have the packers add to what L1 holds, or replace it."""
    need(_ADDING, set_accumulation, (on,), (False,))


def chosen_accumulation() -> list[int]:
    """The kernel's own choice, which holds outside the stores of blocks."""
    return state("packers add")


def choose_accumulation(on: bool) -> None:
    """Change that choice."""
    chosen_accumulation()[0] = int(bool(on))
    forget(_ADDING)
    accumulate_as_chosen()


def accumulate_as_chosen() -> None:
    """As `accumulate`, by the kernel's choice. At the start of a kernel, the two agree."""
    need(_ADDING, _follow_choice, (), ())


def _follow_choice() -> None:
    if chosen_accumulation()[0]:
        set_accumulation(True)
    else:
        set_accumulation(False)


def set_span(count: int) -> None:
    """Choose how many numbers each reader of a PACR takes."""
    isa.SETADCXX(cnt_set_mask=isa.PACKERS, x_end2=count - 1)


def _read_from(row: int) -> None:
    isa.SETADC(cnt_set_mask=isa.PACKERS, dimension_index=isa.AXIS_Y, value=row)


@func(inline=False)
def pack_tile(row: int, line: int) -> None:
    """Write the tile that starts at this row of Dst to this line of L1."""
    _read_from(row)
    write_address(IDLE.packers, WORDS.packers[0].L1_Dest_addr, line, _RELATIVE)
    if FEATURES.packs_by_rows:
        count = TILE_ROWS // ROWS_AT_ONCE
        # The round that the mask picks is the PACR marked `last`.
        isa.MOP(loop_count=count - 1, zmask_lo16=1 << count - 1)
    else:
        isa.PACR(pack_sel=0b1111, last=1)


def _set_addr_mods() -> None:
    isa.SETC16(setc16_reg=WORDS.ADDR_MOD_PACK[_NEXT_FACE], setc16_value=1)
    isa.SETC16(setc16_reg=WORDS.ADDR_MOD_PACK[_NEXT_TILE], setc16_value=3)
    isa.SETC16(setc16_reg=WORDS.ADDR_MOD_PACK[_NEXT_ROW], setc16_value=1 << 4 | 1 << 12)


@func(inline=False)
def pack_rows(row: int, tiles: Const[int], line: int, pitch: Const[int], gaps: Const[bool]) -> None:
    """Write tiles that lie side by side as 32 long rows, `pitch` lines apart, 16 numbers at a time.

    Only if there are `gaps` between the rows does each need an address.
    """
    set_span(FACE_SIDE)
    for y in range(TILE_SIDE):
        if y % FACE_ROWS == 0:  # the lower faces come after both upper ones
            _read_from((row >> 4) + (y >> 3))
            isa.SETADCZW(cnt_set_mask=isa.PACKERS, bit_mask=isa.ALL_COUNTERS)
        if gaps or y == 0:
            write_address(IDLE.packers, WORDS.packers[0].L1_Dest_addr, line + y * pitch)
        for face in unroll(range(2 * tiles - 1)):
            isa.PACR(pack_sel=1, addr_mode=_NEXT_TILE if face % 2 else _NEXT_FACE)
        isa.PACR(pack_sel=1, addr_mode=_NEXT_ROW, last=int(gaps or y == TILE_SIDE - 1))
    isa.SETADCZW(cnt_set_mask=isa.PACKERS, bit_mask=isa.ALL_COUNTERS)
    set_span(SPAN)
