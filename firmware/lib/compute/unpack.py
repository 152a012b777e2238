"""TRISC0: tiles from L1 into SrcA and SrcB, or Dst.

Each source has two banks. An unpacker fills one and hands it to the FPU, which gives it
back when it is done. L1 is addressed in lines: a byte address divided by 16, less one.
"""

from typing import NamedTuple

from ttc.chips import isa
from ttc.chips.formats import FACE_SIDE, TILE_SIDE, Format, bf16, fp32, uint16
from ttc.chips.registers import TF32
from ttc.firmware.lib.compute.dst import borrow_dst, lent_row, return_dst
from ttc.firmware.lib.compute.engine import (
    IDLE,
    WORDS,
    change_settings,
    dst_is_fp32,
    need,
    require_known,
    write_address,
)
from ttc.lang.intrinsics import consume, encode, load, require, reserve, store
from ttc.lang.kernel import func
from ttc.lang.scalars import Const

A, B = 0, 1  # the unpackers, by the source that each fills
FACE_SIZE = FACE_SIDE * FACE_SIDE
TILE_SIZE = TILE_SIDE * TILE_SIDE

PLAIN_FORMAT = (bf16.code, bf16.code, False)
PLAIN_ROWS = (FACE_SIZE, 0)
BY_ADDRESS = 4  # lets an unpacker reach all four faces of SrcA

_FINISHED = (IDLE.unpacker_a, IDLE.unpacker_b)
_TWO_ONES = 0x3F803F80  # in bf16


def prepare(unpacker: int, format: Format, transposed: bool = False, width: int = 0) -> None:
    """Set an unpacker up for tiles, or for rows that are `width` numbers long."""
    require_known(format, unsigned=True)
    # The sources have 19 bits to a number, so fp32 is cut short on its way in.
    held = format.code if format.code != fp32.code else TF32 if dst_is_fp32() else bf16.code
    wanted = (unpacker, format.code, held, transposed)
    need(f"unpacker {unpacker}", set_format, wanted, (unpacker, *PLAIN_FORMAT))
    if unpacker == A:
        rows = (
            (width, FACE_SIDE * (2 if held in (bf16.code, uint16.code) else 4))
            if width
            else PLAIN_ROWS
        )
        need("unpacker rows", set_rows, rows, PLAIN_ROWS)


def set_format(unpacker: int, stored: int, held: int, transposed: bool) -> None:
    """Convert from the format that is `stored` in L1 to the one `held` in the registers."""
    words = WORDS.unpackers[unpacker]
    change_settings(
        _FINISHED[unpacker],
        (words.InDataFormat, stored),
        (words.Out_data_format, held),
        (words.Haloize_mode, int(transposed)),
    )


def set_rows(length: int, bytes_in_source: int) -> None:
    """Say how many numbers a row has in L1, and how far apart rows land in SrcA."""
    change_settings(
        IDLE.unpacker_a,
        (WORDS.THCON_SEC0_REG5_Tile_x_dim_cntx0, length),
        (WORDS.UNP0_ADDR_CTRL_XY_REG_1_Ystride, bytes_in_source),
    )


def set_span(unpacker: int, first: int, count: int) -> None:
    """Choose the numbers of a row that one UNPACR moves."""
    isa.SETADCXX(cnt_set_mask=isa.UNPACKER_A << unpacker, x_start=first, x_end2=first + count - 1)


@func(inline=False)
def unpack_tile(unpacker: Const[int], line: int) -> None:
    """Fill a bank of the unpacker's source from this line of L1, and hand it to the FPU."""
    write_address(_FINISHED[unpacker], WORDS.unpackers[unpacker].Base_address, line)
    isa.UNPACR(unpack_block_selection=unpacker, set_dat_valid=1, ovrd_thread_id=1, last=1)


def unpack_row(format: Format, line: int, row: int) -> None:
    """Fill only as much of SrcB as a broadcast of its first row reads, with this row of a tile."""
    prepare(B, format)
    set_span(B, 0, FACE_SIZE + FACE_SIDE)
    unpack_tile(B, line + (row + (row & FACE_SIDE)) * format.element_bytes)
    set_span(B, 0, TILE_SIZE)


def start_of_row(row: int) -> int:
    """What unpacker A is told, to start at this row of SrcA or Dst. It takes off four."""
    return (row + 4) * FACE_SIDE


class Faces(NamedTuple):
    """Where the four faces of a tile are in L1, if not one after another."""

    right: int  # lines from a left face to the right one
    below: int  # and from an upper face to the lower one
    row_length: int  # numbers from one row of a face to the next; 0 repeats the first


@func(inline=False)
def unpack_to_dst(format: Const[Format], line: int, faces: Const[Faces | None]) -> None:
    """A tile of 32-bit numbers straight into Dst, at the row that `lend_dst` names."""
    prepare(A, format, width=0 if faces is None else faces.row_length or FACE_SIZE)
    _fill_dst(True, lent_row())
    if faces is None:
        write_address(IDLE.unpacker_a, WORDS.unpackers[A].Base_address, line)
        borrow_dst()
        isa.UNPACR(ovrd_thread_id=1, last=1)
    else:
        borrow_dst()
        _gather(line, faces)
    return_dst()
    _fill_dst(False, 0)
    # Erratum TEN-3868: until an unpack to SrcA follows, only such an unpack may hand a bank over.
    # Ours are handed over no other way, but the state outlasts the kernel, on both chips.
    if format != fp32:
        prepare(A, fp32)
    set_span(A, 0, FACE_SIDE)
    isa.UNPACR(ovrd_thread_id=1, last=1)
    set_span(A, 0, TILE_SIZE)


def _gather(line: int, faces: Faces) -> None:
    set_span(A, 0, FACE_SIDE)
    for face in range(4):
        start = line + (face & 1) * faces.right + (face >> 1) * faces.below
        write_address(IDLE.unpacker_a, WORDS.unpackers[A].Base_address, start)
        for _ in range(FACE_SIDE):
            isa.UNPACR(ch0_y_inc=min(faces.row_length, 1), ch1_y_inc=1, ovrd_thread_id=1, last=1)
        isa.SETADC(cnt_set_mask=isa.UNPACKER_A, dimension_index=isa.AXIS_Y, value=0)
    isa.SETADCXY(cnt_set_mask=isa.UNPACKER_A, bit_mask=isa.BOTH_Y)


def _fill_dst(on: bool, row: int) -> None:
    change_settings(IDLE.unpacker_a, (WORDS.unpackers[A].Unpack_if_sel_cntx0, int(on)))
    isa.SETC16(setc16_reg=WORDS.SRCA_SET, setc16_value=0 if on else BY_ADDRESS)
    write_address(IDLE.unpacker_a, WORDS.THCON_SEC0_REG5_Dest_cntx0_address, start_of_row(row))


def half_row_word() -> int:
    """What this thread's MOP repeats: 16 numbers into SrcA, then down a row at both ends."""
    return encode(isa.UNPACR, ch0_y_inc=1, ch1_y_inc=1, ovrd_thread_id=1, last=1)


@func(inline=False)
def unpack_rows(line: int) -> None:
    """32 rows of 32 numbers into SrcA: their left halves, then their right halves.

    The hardware's own mode for this differs between the chips, and on Blackhole leaves a tile
    that only the packer can put right. This way the tile can be computed on.
    """
    write_address(IDLE.unpacker_a, WORDS.unpackers[A].Base_address, line)
    set_span(A, 0, FACE_SIDE)
    isa.MOP(loop_count=TILE_SIDE - 1)
    isa.SETADC(cnt_set_mask=isa.UNPACKER_A, dimension_index=isa.AXIS_Y, value=0)
    set_span(A, FACE_SIDE, FACE_SIDE)
    isa.MOP(loop_count=TILE_SIDE - 2)
    isa.UNPACR(set_dat_valid=1, ovrd_thread_id=1, last=1)
    isa.SETADCXY(cnt_set_mask=isa.UNPACKER_A, bit_mask=isa.BOTH_Y)
    set_span(A, 0, TILE_SIZE)


def unpack_ones() -> None:
    """Put ones in SrcB's first row: the weights of a plain sum or maximum."""
    address = reserve("ones", 2 * FACE_SIDE).address
    require("ones", _write_ones, address)
    prepare(B, bf16)
    set_span(B, 0, FACE_SIDE)
    unpack_tile(B, address // 16 - 1)
    set_span(B, 0, TILE_SIZE)


def _write_ones(address: int) -> None:
    last = address + 2 * FACE_SIDE - 4
    for word in range(address, last + 4, 4):
        store(word, _TWO_ONES)
    consume(load(last))  # the stores must land before the unpacker looks
