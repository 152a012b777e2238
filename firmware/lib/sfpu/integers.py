"""Between numbers and i32, which is two's complement in Dst as it is in L1."""

from ttc.firmware.lib.sfpu.lanes import (
    SIGN,
    Bits,
    Lanes,
    Mask,
    Number,
    as_bits,
    as_lanes,
    minimum,
    where,
)

LARGEST = 2**31 - 128  # of the fp32 numbers that fit i32


class Integers(Lanes):
    """Lanes whose words are i32, on their way to Dst."""


def words_of_i32(words: Lanes) -> Bits:
    return words.bits


def words_to_i32(words: Bits | int) -> Integers:
    return Integers("reinterpret", as_bits(words))


def from_i32(words: Lanes) -> Lanes:
    bits = words.bits
    magnitude = where(Mask(("negative",), (bits,)), (0 - bits).as_float(), words).bits
    return where(bits == SIGN, 2**31, magnitude.to_float()).with_sign(words)


def to_i32(value: Number) -> Integers:
    """Towards zero, like Python's `int`. What does not fit becomes the nearest end."""
    x = as_lanes(value)
    whole = truncate(minimum(abs(x), 2**31))
    positive = where(x > LARGEST, (whole - 1).as_float(), whole.as_float())
    return Integers("reinterpret", where(x < 0, (0 - whole).as_float(), positive))


def truncate(magnitude: Lanes) -> Bits:
    """The whole part of a number from 0 up to 2 ** 32."""
    digits = magnitude.with_exponent(1).bits
    shifted = Bits("shift", digits, magnitude.exponent - (127 + 23))
    return where(magnitude < 1, 0, shifted.as_float()).bits
