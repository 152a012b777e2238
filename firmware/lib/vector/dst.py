"""Where lanes come from and go to: the tiles of Dst, counted from the one that is selected.

Only TRISC1 may call these. The vector unit works on 32 numbers at once: the even or the odd
columns of four rows of a face. A tile takes 32 such rounds.
"""

from ttc.chips import isa
from ttc.chips.walks import TILE_ROWS
from ttc.firmware.lib.compute.engine import IDLE, dst_is_fp32, stall
from ttc.firmware.lib.vector.lanes import Bits, Lanes, Number, Term, as_lanes
from ttc.lang.intrinsics import is_constant, native

ROUNDS = 32
DST_ROWS = 1024


def read_lanes(dst: int) -> Lanes:
    """Tile `dst`. In a write of several tiles, it steps along with the tile that is written."""
    return Lanes("load_fp32" if dst_is_fp32() else "load_bf16", details=_address(dst))


def write_lanes(value: Number, dst: int, tiles: int = 1, origin: tuple[int, int] = (0, 0)) -> None:
    """Compute `value` for every element of `tiles` tiles from `dst` on, and put it there.

    For `lane_index`, the tiles lie side by side, and the first element is at `origin`.
    """
    if dst_is_fp32():
        store = Term("store_fp32", as_lanes(value), details=_address(dst))
    else:  # the store alone would truncate
        store = Term("store_bf16", rounded_to_bf16(as_lanes(value)), details=_address(dst))
    stall(isa.BLOCK_VECTOR, IDLE.matrix)
    native("lanes.loop:run", store, tiles * ROUNDS, lambda axis: _index(axis, tiles, origin))
    stall(isa.BLOCK_MATRIX | isa.BLOCK_CONFIG, IDLE.vector)
    isa.SETRWC(counters=isa.DST_COUNTER)


def rounded_to_bf16(value: Lanes) -> Lanes:
    return Lanes("round", value)


def lane_index(axis: int) -> Lanes:
    """Each element's row (axis 0) or column (axis 1)."""
    return Lanes("index", details=(axis,))


def _address(dst: int) -> tuple[int]:
    return (dst * TILE_ROWS & DST_ROWS - 1,)


def _index(axis: int, tiles: int, origin: tuple[int, int]) -> Lanes:
    # This is 64 * round + 2 * lane. From bit 1 up, it holds: the pair of columns (3 bits), the row
    # among four (2), odd columns, the group of four rows (2), right face, lower face, the tile.
    position = Bits("position")
    upper = position >> 5
    if axis == 0:
        index = position >> 4 & 3 | upper & 12 | upper >> 1 & 16
    else:
        odd_and_tile = 1 if is_constant(tiles) and tiles == 1 else 0xFFE1
        index = upper & 16 | upper >> 1 & odd_and_tile | position & 14
    if not is_constant(origin[axis]):
        return (index + Bits("scalar", details=(origin[axis],))).to_float()
    return (index + origin[axis] if origin[axis] else index).to_float()
