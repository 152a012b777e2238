"""Between floats and i32, which is two's complement in Dst as it is in L1."""

from ttc.firmware.lib.sfpu.lanes import SIGN, Bits, Lanes, canonical, pick, pick_bits, smaller
from ttc.firmware.lib.sfpu.terms import Condition, top_bit


def from_i32(word: Bits) -> Lanes:
    """The nearest fp32 number."""
    size = magnitude(word)
    return pick(top_bit(size), 2**31, size.to_float()).with_sign(word.as_float())


def to_i32(x: Lanes) -> Bits:
    """Towards zero, like Python's `int`. What does not fit becomes the nearest end."""
    return held_to_i32(truncate(smaller(abs(x), 2**31)), top_bit(x))


def magnitude(word: Bits) -> Bits:
    """Of an i32, as an unsigned number."""
    return Bits("absolute_bits", word)


def held_to_i32(size: Bits, is_negative: Condition) -> Bits:
    """The i32 that has this sign and a magnitude of at most 2 ** 31, or else the largest."""
    return pick_bits(is_negative, 0 - size, pick_bits(top_bit(size), SIGN - 1, size))


def truncate(size: Lanes) -> Bits:
    """The whole part of a number from 0 up to 2 ** 32."""
    shifted = Bits("shift", Bits("significand", size), size.exponent - (127 + 23))
    return pick_bits(top_bit(size.exponent - 127), 0, shifted)


def floor(x: Lanes) -> Lanes:
    """The largest whole number that is not above `x`."""
    x = canonical(Lanes("at_full_precision", x))
    # Adding 2 ** 23 rounds to a whole number. From there on, every number is whole already.
    rounder = pick(top_bit(x.exponent - (127 + 23)), 2**23, 0).with_sign(x)
    nearest = x + rounder - rounder
    return nearest + pick(top_bit(x - nearest), -1, 0)
