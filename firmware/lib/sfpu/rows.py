"""Work along the rows of a tile in Dst, with all 32 bits: reductions, and repeating a column.

A reduction combines its tiles number by number, and only at the end folds each row. A minimum or
a maximum is kept as a key: a word that the unit's own order ranks rightly, with NaN the winner.
The tiles come in `apart` tiles after the result's, and "argmax" keeps its columns as far again.
"""

from collections.abc import Callable

from ttc.chips import isa, sfpu_isa
from ttc.chips.addr_mods import FACE_ROWS
from ttc.chips.formats import TILE_SIDE, Format, int32
from ttc.firmware.lib.compute.dst import first_row, select_row, select_tile
from ttc.firmware.lib.compute.engine import IDLE, dst_is_fp32, stall
from ttc.firmware.lib.sfpu.dst import index, read_lanes, write_lanes
from ttc.firmware.lib.sfpu.integers import Integers
from ttc.firmware.lib.sfpu.lanes import (
    SIGN,
    Bits,
    Lanes,
    as_bits,
    canonical,
    larger,
    pick,
    pick_bits,
    smaller,
)
from ttc.firmware.lib.sfpu.ordering import keeping_nan
from ttc.firmware.lib.sfpu.terms import no_bits, top_bit
from ttc.lang.kernel import func, unroll

_QUARTERS = (0, 2, FACE_ROWS, FACE_ROWS + 2)  # of a row: even and odd columns, in each face
_ROW_LANES = 8


def begin_rows(kind: str, dst: int, apart: int, format: Format) -> None:
    """Start a "sum", "min", "max" or "argmax" of the rows of tiles in `format`."""
    select_tile(dst)
    _write(as_bits(0 if kind == "sum" else -1).as_float(), 0, format)
    if kind == "argmax":
        _write(as_bits(0).as_float(), 2 * apart, int32)


def take_rows(kind: str, dst: int, apart: int, position: int, format: Format) -> None:
    """Take in the tile at this `position` along the row."""
    select_tile(dst)
    best, new = _read(0, format), _read(apart, format)
    if kind == "sum":
        _write(_sum(best, new, format), 0, format)
        return
    winner = larger(best, _key(new, kind, format))
    if kind == "argmax":  # an equal number further on does not win
        column = pick(no_bits(winner.bits ^ best.bits), _read(2 * apart, int32), _column())
        _write(column, 2 * apart, int32, position * TILE_SIDE)
    _write(winner, 0, format)


def finish_rows(kind: str, dst: int, apart: int, format: Format) -> None:
    """Leave each row's result in its first column, and zeros in the others.

    The round that has the first column comes before the others of its rows, and reads them all.
    """
    select_tile(dst)
    parts = [_read(0, format, rows) for rows in _QUARTERS]
    if kind == "sum":
        result = _fold(lambda a, b: _sum(a, b, format), parts)
    elif kind == "argmax":
        best, beyond = _fold(larger, parts), as_bits(0xFFFF).as_float()
        columns = [
            pick(no_bits(parts[i].bits ^ best.bits), _read(2 * apart, int32, _QUARTERS[i]), beyond)
            for i in range(len(parts))
        ]
        result, format = _fold(smaller, columns), int32
    else:
        result = _number(_fold(larger, parts), kind, format)
    _write(pick(no_bits(_column()), result, 0), 0, format)


@func(inline=False)
def _spread_column(first: int) -> None:
    mode = 4 if dst_is_fp32() else 2
    stall(isa.STALL_SFPU, IDLE.fpu)
    sfpu_isa.SFPLOADI(vd=1, mod0=2, imm16=2 * _ROW_LANES - 1)
    sfpu_isa.SFPAND(vd=1, vc=15)  # which is 0 in the first lane of each row
    for rows in range(0, 2 * FACE_ROWS, 4):
        select_row(first + rows + (rows & FACE_ROWS))
        sfpu_isa.SFPLOAD(vd=0, mod0=mode)
        sfpu_isa.SFPSETCC(vc=1, mod1=2)
        for _ in unroll(range(_ROW_LANES - 1)):
            sfpu_isa.SFPSHFT2(vd=0, vc=0, mod1=3)
            sfpu_isa.SFPNOP()
        sfpu_isa.SFPENCC(imm2=3, mod1=10)
        for quarter in unroll(_QUARTERS):
            sfpu_isa.SFPSTORE(vd=0, mod0=mode, imm10=quarter)
    stall(isa.STALL_MATH | isa.STALL_CFG, IDLE.sfpu)


def spread_column(dst: int) -> None:
    """Repeat the first column of a tile in all of its columns."""
    isa.SETRWC(bit_mask=isa.DST_COUNTER)
    _spread_column(first_row(dst))


def _read(tile: int, format: Format, rows: int = 0) -> Lanes:
    """The words as they stand, whatever they mean."""
    lanes = read_lanes(tile, format, rows)
    return lanes._whole.as_float() if isinstance(lanes, Integers) else lanes


def _write(words: Lanes, tile: int, format: Format, column: int = 0) -> None:
    if dst_is_fp32():
        write_lanes(Integers(words.bits), tile, 1, (0, column), int32)
    else:
        write_lanes(Lanes("exact_in_bf16", words), tile, 1, (0, column), format)


def _column() -> Lanes:
    return index(1)._whole.as_float()


def _sum(a: Lanes, b: Lanes, format: Format) -> Lanes:
    return (a.bits + b.bits).as_float() if format == int32 else a + b


def _fold(combine: Callable[[Lanes, Lanes], Lanes], parts: list[Lanes]) -> Lanes:
    """In every lane, all the numbers of its row."""
    total = combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]))
    for distance in unroll((1, 2, 4)):
        turned = total
        for _ in unroll(range(distance)):
            turned = Lanes("rotate", turned)
        total = combine(total, turned)
    return total


def _key(words: Lanes, kind: str, format: Format) -> Lanes:
    if format == int32:
        return _reordered(~words.bits if kind == "min" else words.bits).as_float()
    return keeping_nan(words, canonical(-words if kind == "min" else words))


def _number(key: Lanes, kind: str, format: Format) -> Lanes:
    if format == int32:
        word = _reordered(key.bits)
        return (~word if kind == "min" else word).as_float()
    return 0 - key if kind == "min" else key


def _reordered(word: Bits) -> Bits:
    """From two's complement to the unit's order, or back."""
    return pick_bits(top_bit(word), word ^ SIGN - 1, word)
