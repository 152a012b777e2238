"""Where lanes come from and go to: the tiles of Dst, counted from the one that is selected.

Only TRISC1 may call these. The vector unit works on 32 numbers at once: the even or the odd
columns of four rows of a face. A tile takes 32 such rounds.
"""

from collections.abc import Callable

from ttc.chips import isa
from ttc.chips.addr_mods import TILE_ROWS
from ttc.chips.formats import Format, int32
from ttc.firmware.lib.compute.engine import IDLE, dst_is_fp32, require_known, stall
from ttc.firmware.lib.sfpu.integers import Integers, Mask, as_integers
from ttc.firmware.lib.sfpu.lanes import Bits, Lanes, Number, as_lanes, later
from ttc.firmware.lib.sfpu.ordering import keeping_nan
from ttc.firmware.lib.sfpu.signed import short
from ttc.firmware.lib.sfpu.terms import Term, no_bits
from ttc.lang.intrinsics import is_constant
from ttc.lang.planning import run_lanes

ROUNDS = 32
DST_ROWS = 1024
LAST_INDEX = 0xFFFE  # L1 has no room for a block with more rows or columns


def read_lanes(dst: int, format: Format | None = None, rows: int = 0) -> Lanes:
    """Tile `dst`, which holds integers if `format` does, and otherwise floats.

    In a write of several tiles, it steps along with the tile that is written. `rows` reads so many
    rows of Dst further on: 2 for the odd columns, and 16 for the face to the right.
    """
    if format == int32:
        return Integers(Bits("load", details=(_address(dst, rows), "i32")))
    return Lanes("load", details=(_address(dst, rows), "fp32" if dst_is_fp32() else "bf16"))


def write_lanes(
    value: Number,
    dst: int,
    tiles: int = 1,
    origin: tuple[int, int] = (0, 0),
    format: Format | None = None,
    spare: tuple[int, ...] = (),
) -> None:
    """Compute `value` for every element of `tiles` tiles from `dst` on, and put it there.

    The result is to be packed as `format`, or with None, is a float for further work in Dst. For
    `index`, the tiles lie side by side, and the first element is at `origin`. The `spare` tiles
    may be overwritten, once they have been read.
    """
    wide = dst_is_fp32()
    if format is not None:
        require_known(format)
    stored: Term
    if format == int32:  # as fp32, Blackhole would take small ones for denormals
        whole = as_integers(value)
        stored, kind = (as_lanes(value) if whole is None else whole)._as_i32(), "i32"
    elif wide:
        stored, kind = as_lanes(value), "fp32"
    else:  # the store alone would truncate
        stored, kind = rounded_to_bf16(as_lanes(value), keep_nan=format is None), "bf16"
    precise = wide and (format is None or format.bits == 32)
    spills = tuple([_address(tile) for tile in spare])
    store = Term("store", stored, details=(_address(dst), kind, wide, precise, spills))
    stall(isa.STALL_SFPU, IDLE.fpu)
    run_lanes(store, tiles * ROUNDS, lambda axis: _index(axis, origin[axis]))
    stall(isa.STALL_MATH | isa.STALL_CFG, IDLE.sfpu)
    isa.SETRWC(bit_mask=isa.DST_COUNTER)


def spill_lanes(
    value: Lanes, dst: int, tiles: int, origin: tuple[int, int], spare: tuple[int, ...]
) -> Callable[[int], Lanes]:
    """Write a part of an expression. Gives the function that reads it back, of the same kind."""
    is_whole = isinstance(value, Integers) and not isinstance(value, Mask) and dst_is_fp32()
    write_lanes(value, dst, tiles, origin, int32 if is_whole else None, spare)
    if isinstance(value, Mask):
        return lambda tile: Mask(~no_bits(read_lanes(tile)))
    if isinstance(value, Integers):
        format = int32 if is_whole else None
        return lambda tile: Integers(read_lanes(tile, format)._as_i32(), value._low, value._high)
    return read_lanes


def rounded_to_bf16(value: Lanes, keep_nan: bool = True) -> Lanes:
    """The unit rounds NaN to an infinity. So do the packers, so a last result need not keep it."""
    if keep_nan:
        return later(lambda x, _: keeping_nan(x, Lanes("round", x)), value, steady=True)
    return Lanes("round", value)


def index(axis: int) -> Integers:
    """Each element's row (axis 0) or column (axis 1) in its block."""
    return Integers(Bits("index", details=(axis,)), 0, LAST_INDEX)


def _address(dst: int, rows: int = 0) -> int:
    return dst * TILE_ROWS + rows & DST_ROWS - 1


def _index(axis: int, origin: int) -> Bits:
    # Twice a lane's number holds its pair of columns (bits 1-3) and its row among four (4-5). The
    # round's holds: odd columns (0), the four rows (1-2), right face (3), lower face (4), the tile.
    # Adding a bit a second time moves it up one place.
    lane, round_ = Bits("lane number"), Bits("round number")
    if axis == 0:
        start, moving = lane >> 4, (round_ & 0b10110) + (round_ & 0b110)
    else:
        start, moving = lane & 0b1110, (round_ & 0xFFE9) + (round_ & 0b1000)
    return moving + (start if is_constant(origin) and origin == 0 else start + short(origin))
