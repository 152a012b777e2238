"""u32 and u16 in Dst, where the SFPU takes both for i32.

u32 has the same bits. u16 passes through SrcA and the packers as if it were a bf16, whose fields
the hardware reorders: its low byte is taken for the exponent, and the next seven bits for the rest.
"""

from ttc.chips.formats import Format, int32, uint16, uint32
from ttc.firmware.lib.sfpu.conversions import truncate
from ttc.firmware.lib.sfpu.dst import read_lanes
from ttc.firmware.lib.sfpu.integers import Integers, as_integers, maximum, minimum, where
from ttc.firmware.lib.sfpu.lanes import Bits, Lanes, Number, as_bits, as_lanes
from ttc.lang.intrinsics import is_constant


def read_words(tile: int) -> Bits:
    """The 32 bits that a tile of Dst holds, whatever they mean."""
    words = read_lanes(tile, int32)
    return words._whole if isinstance(words, Integers) else words.bits


def read_as(tile: int, format: Format | None) -> Lanes:
    """As `read_lanes`. Where a float is wanted of a u32, its top bit counts as 2 ** 31."""
    if format != uint32:
        return read_lanes(tile, format)
    words = read_words(tile)
    return Integers(words, number=(words >> 16).to_float() * 65536 + (words & 0xFFFF).to_float())


def from_u16(words: Bits) -> Bits:
    """The number that a u16 has become on its way through SrcA."""
    return words >> 31 << 15 | words >> 8 & 0x7F00 | words >> 23 & 0xFF


def as_stored(value: Number, format: Format) -> Integers:
    """The words to pack as u32 or u16. Integers wrap, and floats are held to the range."""
    if isinstance(value, int) and is_constant(value):
        value = Integers(as_bits(int(value) & 0xFFFFFFFF))
    whole = as_integers(value)
    words = _held(as_lanes(value), format)._as_i32() if whole is None else whole._whole
    if format == uint16:
        words = words >> 15 << 31 | (words & 0x7F00) << 8 | (words & 0xFF) << 23
    return Integers(words)


def _held(x: Lanes, format: Format) -> Lanes:
    small = maximum(Integers(x._as_i32()), 0)
    if format == uint16:
        return minimum(small, 0xFFFF)
    return where(x >= 2.0**32, -1, where(x >= 2.0**31, Integers(truncate(x)), small))
