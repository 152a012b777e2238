"""Exact products and quotients of 32-bit words, from a unit that multiplies 24 bits at most.

Each operand comes with the number of its low bits that may be set, and narrow ones take less code.
"""

from ttc.firmware.lib.sfpu.conversions import truncate
from ttc.firmware.lib.sfpu.lanes import Bits, Lanes, as_bits, as_lanes, pick_bits
from ttc.firmware.lib.sfpu.terms import SFPU, top_bit
from ttc.lang.kernel import unroll

# Three products of 11 bits by 11 or 10 add up to less than 2 ** 23, so fp32 holds them exactly.
_PIECE = 11
_ONE_STEP = 18  # the bits of a dividend whose estimated quotient is at most 1 short
_SHORTFALL = 1 - 2**-21  # more than all the roundings of an estimate, which so is never too large


def product(a: Bits, a_bits: int, b: Bits, b_bits: int) -> Bits:
    """The low 32 bits of `a * b`."""
    if SFPU.has_sfpmul24:
        return _by_integers(a, a_bits, b, b_bits)
    if a_bits + b_bits <= 23:
        return (a.to_float() * b.to_float() + 2**23).mantissa
    left, right = _pieces(a, a_bits), _pieces(b, b_bits)
    total = as_bits(0)
    for place in unroll(range(min(len(left) + len(right) - 1, 3))):
        column = as_lanes(2**23)  # which leaves a whole sum in the low bits
        for i in unroll(range(max(place + 1 - len(right), 0), min(place + 1, len(left)))):
            column = left[i] * right[place - i] + column
        total = total + (column.bits << _PIECE * place) if place else column.mantissa
    return total


def quotient(a: Bits, a_bits: int, b: Bits, b_bits: int, inverse: Lanes) -> tuple[Bits, Bits]:
    """`divmod` of numbers up to 2 ** 31, given 1 / b to fp32's precision.

    An estimate in floats leaves a remainder that is exact, and whose quotient has 11 bits.
    """
    inverse = inverse * _SHORTFALL
    if a_bits <= _ONE_STEP:
        whole = truncate(a.to_float() * inverse)
        rest = a - product(whole, a_bits, b, b_bits)
    else:
        first = truncate((a >> 1).to_float() * inverse * 2)  # the cast takes 31 bits
        rest = a - product(first, a_bits, b, b_bits)
        second = truncate(rest.to_float() * inverse)
        whole, rest = first + second, rest - product(second, _PIECE, b, b_bits)
    is_done = top_bit(rest - b)
    return pick_bits(is_done, whole, whole + 1), pick_bits(is_done, rest, rest - b)


def _pieces(word: Bits, bits: int) -> tuple[Lanes, ...]:
    starts = range(0, max(bits, 1), _PIECE)
    shifted = [(word >> start, start + _PIECE >= bits) for start in starts]
    return tuple([(x if is_top else x & 2**_PIECE - 1).to_float() for x, is_top in shifted])


def _by_integers(a: Bits, a_bits: int, b: Bits, b_bits: int) -> Bits:
    """SFPMUL24 gives the low or the high 23 bits of the product of its operands' low 23."""
    low = Bits("multiply_23", a, b, details=(0,))
    if a_bits + b_bits <= 23:
        return low
    high = Bits("multiply_23", a, b, details=(1,))
    for x, bits, y in unroll(((a, a_bits, b), (b, b_bits, a))):
        if bits > 23:
            high = high + Bits("multiply_23", x >> 23, y, details=(0,))
    return low + (high << 23)
