"""Where lanes come from and go to: the tiles of Dst, counted from the one that is selected.

Only TRISC1 may call these. The vector unit works on 32 numbers at once: the even or the odd
columns of four rows of a face. A tile takes 32 such rounds.
"""

from ttc.chips import isa
from ttc.chips.addr_mods import TILE_ROWS
from ttc.firmware.lib.compute.engine import IDLE, dst_is_fp32, stall
from ttc.firmware.lib.sfpu.integers import Integers
from ttc.firmware.lib.sfpu.lanes import Bits, Lanes, Mask, Number, Term, as_lanes
from ttc.lang.intrinsics import is_constant
from ttc.lang.planning import run_lanes
from ttc.lang.scalars import u8, u16

ROUNDS = 32
DST_ROWS = 1024
BEYOND_ANY_BLOCK = 0xFFFF  # L1 has no room for a block with so many rows or columns


def read_lanes(dst: int) -> Lanes:
    """Tile `dst`. In a write of several tiles, it steps along with the tile that is written."""
    return Lanes("load_fp32" if dst_is_fp32() else "load_bf16", details=_address(dst))


def write_lanes(value: Number, dst: int, tiles: int = 1, origin: tuple[int, int] = (0, 0)) -> None:
    """Compute `value` for every element of `tiles` tiles from `dst` on, and put it there.

    For `Index`, the tiles lie side by side, and the first element is at `origin`.
    """
    if isinstance(value, Integers):  # as fp32, Blackhole would take small ones for denormals
        store = Term("store_i32", value, details=_address(dst))
    elif dst_is_fp32():
        store = Term("store_fp32", as_lanes(value), details=_address(dst))
    else:  # the store alone would truncate
        store = Term("store_bf16", rounded_to_bf16(as_lanes(value)), details=_address(dst))
    stall(isa.STALL_SFPU, IDLE.fpu)
    run_lanes(store, tiles * ROUNDS, lambda axis: _index(axis, origin[axis]))
    stall(isa.STALL_MATH | isa.STALL_CFG, IDLE.sfpu)
    isa.SETRWC(bit_mask=isa.DST_COUNTER)


def rounded_to_bf16(value: Lanes) -> Lanes:
    return Lanes("round", value)


class Index(Lanes):
    """Each element's row (axis 0) or column (axis 1) in its block.

    With integers and with each other, indices compare as integers, which takes half the code.
    """

    _whole: Bits

    def __init__(self, axis: int) -> None:
        self._whole = Bits("index", details=(axis,))
        Lanes.__init__(self, "convert", self._whole)

    def __lt__(self, other: Number) -> Mask:
        if isinstance(other, Index):
            return Mask(("negative",), (self._whole - other._whole,))
        if isinstance(other, int):
            bound = _short(int(min(max(_widened(other), 0), BEYOND_ANY_BLOCK)))
            return Mask(("negative",), (self._whole - bound,))
        return Lanes.__lt__(self, other)

    def __le__(self, other: Number) -> Mask:
        if isinstance(other, Index):
            return ~(other < self)
        if isinstance(other, int):
            return self < min(_widened(other), BEYOND_ANY_BLOCK) + 1
        return Lanes.__le__(self, other)

    def __gt__(self, other: Number) -> Mask:
        return ~(self <= other)

    def __ge__(self, other: Number) -> Mask:
        return ~(self < other)


def _widened(bound: int) -> int:
    return int(bound) if isinstance(bound, (u8, u16)) else bound


def _address(dst: int) -> tuple[int]:
    return (dst * TILE_ROWS & DST_ROWS - 1,)


def _index(axis: int, origin: int) -> Bits:
    # Twice a lane's number holds its pair of columns (bits 1-3) and its row among four (4-5). The
    # round's holds: odd columns (0), the four rows (1-2), right face (3), lower face (4), the tile.
    # Adding a bit a second time moves it up one place.
    lane, round_ = Bits("lane number"), Bits("round number")
    if axis == 0:
        index = (lane >> 4) + (round_ & 0b10110) + (round_ & 0b110)
    else:
        index = (lane & 0b1110) + (round_ & 0xFFE9) + (round_ & 0b1000)
    return index if is_constant(origin) and origin == 0 else index + _short(origin)


def _short(value: int) -> Bits:
    """A number that is known to fit 16 bits, which one instruction loads."""
    return Bits("number", details=(0, value))
