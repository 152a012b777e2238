"""Operations on tiles that keep every bit of fp32 and of integers, which the FPU would not.

The unpacker writes such tiles straight into Dst, and the SFPU does the rest there. As in `tiles`,
each operation works on a strip. Some overwrite spare tiles, which are `apart` tiles further on.
"""

from collections.abc import Callable
from typing import Any

from ttc.chips import addr_mods, isa
from ttc.chips.formats import FACE_SIDE, TILE_SIDE, Format, fp32, int32, uint16
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.compute import matrix, tiles, unpack
from ttc.firmware.lib.compute.dst import first_row, lend_dst, select_tile
from ttc.firmware.lib.compute.engine import COMPUTING, UNPACKING, dst_is_fp32
from ttc.firmware.lib.compute.tiles import Strip
from ttc.firmware.lib.compute.unpack import Faces
from ttc.firmware.lib.compute.unsigned import from_u16, read_words
from ttc.firmware.lib.sfpu import blocks, rows
from ttc.firmware.lib.sfpu.dst import read_lanes, write_lanes
from ttc.firmware.lib.sfpu.integers import Integers
from ttc.firmware.lib.sfpu.lanes import Bits

_PER_LINE = 4  # numbers in 16 bytes of L1
_FIRST_ROW = Faces(right=unpack.FACE_SIZE // _PER_LINE, below=0, row_length=0)
_COMBINED: dict[str, Callable[..., Any]] = {
    "sum": lambda a, b: a + b,
    "max": blocks.maximum,
    "min": blocks.minimum,
}
_NOT_ZERO = 1 << 30  # a bit of the exponent: the FPU flushes numbers that have none


def is_whole(format: Format) -> bool:
    """Whether Dst can hold more of such a number than the FPU takes."""
    return format.kind == "integer" or (format == fp32 and dst_is_fp32())


def copy(source: Strip, dst: int, count: int = 1, faces: Faces | None = None) -> None:
    """Bring tiles into Dst, through SrcA if that loses nothing."""
    if not is_whole(source.block.format):
        tiles.copy(source, dst, count)
    elif source.block.format == uint16:
        _widen(lambda: tiles.copy(source, dst, count), dst, count)
    else:
        tiles.check_tiles(source.block, integers=True)
        for i in range(count):
            _load(source.block.format, source.line(i), dst, i, faces)


def tilize(source: Block, down: int, across: int, dst: int, count: int = 1) -> None:
    """As `copy`, from a block that holds rows. The strip starts at tile (`down`, `across`)."""
    if not is_whole(source.format):
        tiles.tilize(source, down, across, dst, count)
        return
    if source.format == uint16:
        _widen(lambda: tiles.tilize(source, down, across, dst, count), dst, count)
        return
    tiles.check_rows(source)
    width = source._stride * TILE_SIDE
    faces = Faces(FACE_SIDE // _PER_LINE, FACE_SIDE * width // _PER_LINE, row_length=width)
    first = source._tile_line(down * source._stride)
    for i in range(count):
        _load(source.format, first + (across + i) * (TILE_SIDE // _PER_LINE), dst, i, faces)


def spread(source: Strip, broadcast: int, dst: int, count: int) -> None:
    """Fill each tile with its source's first column, first row or first number."""
    if source.block.format == uint16:
        _widen(lambda: tiles.spread(source, broadcast, dst, count), dst, count)
        return
    copy(source, dst, count, None if broadcast == tiles.COLUMNS else _FIRST_ROW)
    if COMPUTING and broadcast != tiles.ROWS:
        for i in range(count):
            rows.spread_column(dst + i)


def transpose(source: Strip, dst: int, count: int) -> None:
    """Bring the transposes of tiles into Dst, over as many spare tiles after them."""
    copy(source, dst, count)
    for i in range(count):
        _turn(dst + i, count, source.block.format)


def reduce(
    kind: str, axis: str, source: Strip, dst: int, count: int, lines: int, apart: int
) -> None:
    """As `tiles.reduce`, but also the "min", and the "argmax" of each row."""
    format = int32 if source.block.format.kind == "integer" else source.block.format
    if axis == "row":
        _fold_rows(kind, dst, apart, format, source, count)
        return
    # The tiles are combined number by number. The SFPU folds only rows, so columns are turned.
    total, other = (dst + apart, -apart) if axis == "col" else (dst, apart)
    copy(source, total)
    for n in range(1, lines * count):
        copy(source.moved(n // count * source.block._stride + n % count), total + other)
        if COMPUTING:
            select_tile(total)
            combined = _COMBINED[kind](read_lanes(0, format), read_lanes(other, format))
            write_lanes(combined, 0, format=format if format == int32 else None)
    if axis == "col":
        _turn(total, other, format)
    _fold_rows(kind, total + other, -other, format)
    _turn(total + other, -other, format)
    if axis == "block":
        _fold_rows(kind, total, other, format)


def _load(format: Format, line: int, dst: int, position: int, faces: Faces | None) -> None:
    if COMPUTING:
        matrix.prepare_dst()
        lend_dst(first_row(dst, position))
    if UNPACKING:
        unpack.unpack_to_dst(format, line, faces)


def _widen(load: Callable[[], None], dst: int, count: int) -> None:
    """Make i32 of the u16 that `load` brings through the sources, since Dst cannot take it."""
    if COMPUTING:
        matrix.keep_denormals(True)
    load()
    if COMPUTING:
        matrix.keep_denormals(False)
        select_tile(dst)
        write_lanes(Integers(from_u16(read_words(0))), 0, count, format=int32)


def _fold_rows(
    kind: str, dst: int, apart: int, format: Format, source: Strip | None = None, count: int = 1
) -> None:
    """Reduce each row of the spare tile into `dst`, or of `source`, which passes through it."""
    if COMPUTING:
        matrix.prepare_dst()
        rows.begin_rows(kind, dst, apart, format)
    for i in range(count):
        if source is not None:
            copy(source.moved(i), dst + apart)
        if COMPUTING:
            rows.take_rows(kind, dst, apart, i, format)
    if COMPUTING:
        rows.finish_rows(kind, dst, apart, format)


def _turn(tile: int, apart: int, format: Format) -> None:
    """Transpose a tile of Dst. Only SrcB can do that, and 32 bits go through it in two halves."""
    if UNPACKING:
        unpack.unpack_ones()  # only to get a bank of SrcB
    if COMPUTING:
        matrix.prepare(addr_mods.POOL["row"])  # for its spare AddrMod
        if is_whole(format):
            _turn_halves(tile, apart)
        else:
            matrix.transpose_tile(first_row(tile))
        matrix.release(isa.SRC_B)


def _turn_halves(tile: int, apart: int) -> None:
    select_tile(tile)
    _write_words(read_words(0) << 16 >> 3 | _NOT_ZERO, apart)
    _write_words(read_words(0) >> 3 | _NOT_ZERO, 0)
    matrix.transpose_tile(first_row(tile))
    matrix.transpose_tile(first_row(tile + apart))
    select_tile(tile)
    _write_words(read_words(0) << 3 | read_words(apart) << 3 >> 16, 0)


def _write_words(words: Bits, offset: int) -> None:
    write_lanes(Integers(words), offset, format=int32)
