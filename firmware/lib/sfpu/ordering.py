"""Comparisons, minima and maxima of floats as IEEE 754 has them: NaN is unordered, and spreads.

The unit itself tests only a word's sign, and sorts NaNs beyond the infinities. The compiler drops
each test for a NaN that it can rule out.
"""

import math

from ttc.firmware.lib.sfpu.lanes import (
    Bits,
    Lanes,
    Number,
    as_bits,
    as_lanes,
    canonical,
    larger,
    later,
    pick,
    smaller,
)
from ttc.firmware.lib.sfpu.terms import SFPU, Condition, no_bits, top_bit
from ttc.lang.intrinsics import float_bits, is_constant

LEAST = 2.0**-126  # the smallest positive number


def is_nan(x: Lanes) -> Condition:
    """The lanes that hold a NaN of either sign."""
    return top_bit(Bits("nan_below_zero", x))


def keeping_nan(x: Lanes, result: Lanes) -> Lanes:
    """`result`, but NaN where `x` is."""
    return pick(is_nan(x), math.nan, result)


def less(a: Number, b: Number) -> Condition:
    """`a < b`."""
    if _is_plain(a) or _is_plain(b):
        return _below(a, b)
    left, right = as_lanes(a), as_lanes(b)
    return _precedes(left, right) & ~is_nan(left) & ~is_nan(right)


def less_equal(a: Number, b: Number) -> Condition:
    """`a <= b`."""
    if isinstance(b, (int, float)) and _is_plain(b):
        return _below(a, _next(b, 1))
    if isinstance(a, (int, float)) and _is_plain(a):
        return _below(_next(a, -1), b)
    left, right = as_lanes(a), as_lanes(b)
    return ~_precedes(right, left) & ~is_nan(left) & ~is_nan(right)


def equal(a: Lanes, b: Number) -> Condition:
    """`a == b`."""
    if isinstance(b, (int, float)) and is_constant(b) and abs(float(b)) >= LEAST:
        return no_bits(a.bits ^ as_lanes(b).bits)
    other = as_lanes(b)
    return no_bits(canonical(a).bits ^ canonical(other).bits) & ~is_nan(other)


def maximum(a: Number, b: Number) -> Lanes:
    """The larger, or NaN if either is."""
    if _is_plain(a) or _is_plain(b):
        x, bound = (b, a) if _is_plain(a) else (a, b)
        return later(lambda x, _: at_least(x, bound), as_lanes(x), steady=True)
    return later(lambda a, b, _: _maximum(a, b), as_lanes(a), as_lanes(b), steady=True)


def minimum(a: Number, b: Number) -> Lanes:
    """The smaller, or NaN if either is."""
    if _is_plain(a) or _is_plain(b):
        x, bound = (b, a) if _is_plain(a) else (a, b)
        return later(lambda x, _: pick(less(bound, x), bound, x), as_lanes(x), steady=True)
    return later(lambda a, b, _: _minimum(a, b), as_lanes(a), as_lanes(b), steady=True)


def at_least(x: Lanes, bound: Number) -> Lanes:
    """`maximum` with a constant, in a function that is being written out."""
    if SFPU.positive_nan:
        return larger(Lanes("positive_nan", x), bound)
    return pick(_is_negative(x) if bound == 0 else _below(x, bound), bound, x)


def _maximum(a: Lanes, b: Lanes) -> Lanes:
    if SFPU.positive_nan:
        return larger(Lanes("positive_nan", a), Lanes("positive_nan", b))
    lost = Lanes("minus_nan_below_zero", smaller(a, b))
    return pick(top_bit(lost), lost, larger(a, b))


def _minimum(a: Lanes, b: Lanes) -> Lanes:
    return keeping_nan(larger(a, b), smaller(a, b))


def _is_negative(x: Lanes) -> Condition:
    return top_bit(x) & ~top_bit(Lanes("minus_nan_below_zero", x))


def _below(a: Number, b: Number) -> Condition:
    return _is_negative(Lanes("subtract_apart", as_lanes(a), as_lanes(b)))


def _precedes(a: Lanes, b: Lanes) -> Condition:
    a, b = canonical(a), canonical(b)
    if SFPU.has_sfpgt:
        return top_bit(Bits("precedes", a, b))
    return ~no_bits(smaller(a, b).bits ^ b.bits)


def _is_plain(value: Number) -> bool:
    """Whether it is a constant whose difference from any number has the true sign."""
    if not isinstance(value, (int, float)) or not is_constant(value):
        return False
    return value == 0 or 2**-100 < abs(float(value)) < 2**127


def _next(value: float, direction: int) -> Number:
    """The fp32 number just above a plain constant, or for the direction -1, just below."""
    if value == 0:
        return direction * LEAST
    return as_bits(float_bits(float(value)) + (direction if value > 0 else -direction)).as_float()
