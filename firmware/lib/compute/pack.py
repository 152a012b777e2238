"""TRISC2: tiles from Dst into L1.

Wormhole has four packers, which take a face each. Blackhole has one, which takes four rows at a
time. On both, the Y counter is the Dst row to read.
"""

from ttc.chips import isa
from ttc.chips.addr_mods import FACE_ROWS, TILE_ROWS
from ttc.chips.formats import FACE_SIDE, TILE_SIDE, Format, bf16, bfp8, fp32, int32
from ttc.chips.registers import PACK_READ_FORMAT, Setting
from ttc.firmware.lib.compute.engine import (
    IDLE,
    WORDS,
    change_settings,
    dst_is_fp32,
    need,
    write_address,
)
from ttc.lang.intrinsics import TARGET
from ttc.lang.kernel import func

PLAIN_FORMAT = (bf16, False)
SPAN = FACE_SIDE if TARGET.blackhole else FACE_SIDE * FACE_SIDE  # numbers, for each PACR's reader
ROWS_AT_ONCE = 4 if TARGET.blackhole else 0  # how far a PACR steps

# With this flag in the first packer's address, those of the others count from it.
_RELATIVE = 0 if TARGET.blackhole else 0x8000


def prepare(format: Format) -> None:
    need("packers", set_format, (format, dst_is_fp32()), PLAIN_FORMAT)


def set_format(format: Format, wide: bool) -> None:
    # A number is rounded as it is read from Dst, and converted again as it is written.
    read = int32 if format == int32 else fp32 if wide and format != bf16 else bf16
    # A bfp8 tile starts with one line of exponents for each face.
    face_lines = 1 if format == bfp8 else format.tile_bytes // 4 // 16
    packers = WORDS.packers
    change_settings(
        IDLE.packers,
        (PACK_READ_FORMAT, read.code),
        (WORDS.pack_wide, int(wide)),
        (WORDS.pack_stride, FACE_SIDE * read.element_bytes),
        *[(Setting(packer.formats, 4, 8), read.code << 4 | format.code) for packer in packers],
        *[(Setting(packers[i].address, 0, 8), i * face_lines - 1) for i in range(1, len(packers))],
    )


def set_accumulation(on: bool) -> None:
    """Choose between adding to what L1 holds, and replacing it."""
    flags = [flag for packer in WORDS.packers for flag in packer.accumulate]
    change_settings(IDLE.packers, *[(flag, int(on)) for flag in flags])


def set_span(count: int) -> None:
    isa.SETADCXX(cnt_set_mask=isa.PACKERS, x_end2=count - 1)


def _read_from(row: int) -> None:
    isa.SETADC(cnt_set_mask=isa.PACKERS, dimension_index=isa.AXIS_Y, value=row)


@func(inline=False)
def pack_tile(row: int, line: int) -> None:
    _read_from(row)
    write_address(IDLE.packers, WORDS.packers[0].address, line, _RELATIVE)
    if TARGET.blackhole:
        count = TILE_ROWS // ROWS_AT_ONCE
        isa.MOP(
            loop_count=count - 1, zmask_lo16=1 << count - 1
        )  # the skipped one is the PACR marked `last`
    else:
        isa.PACR(pack_sel=0b1111, last=1)


@func(inline=False)
def pack_rows(row: int, tiles: int, line: int, lines_per_row: int) -> None:
    """Write tiles that lie side by side as 32 long rows, 16 numbers at a time."""
    set_span(FACE_SIDE)
    for y in range(TILE_SIDE):
        write_address(IDLE.packers, WORDS.packers[0].address, line + y * lines_per_row)
        first = row + y + (y & FACE_ROWS)  # the lower faces come after both upper ones
        last = first + (tiles - 1) * TILE_ROWS
        for left in range(first, last + 1, TILE_ROWS):
            _read_from(left)
            isa.PACR(pack_sel=1)
            _read_from(left + FACE_ROWS)
            isa.PACR(pack_sel=1, last=int(left == last))
    set_span(SPAN)
