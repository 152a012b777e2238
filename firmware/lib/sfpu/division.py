"""Reciprocals and quotients of floats."""

import math

from ttc.firmware.lib.sfpu.lanes import (
    Lanes,
    Number,
    as_bits,
    as_float,
    as_lanes,
    canonical,
    larger,
    later,
    pick,
    polynomial,
    smaller,
)
from ttc.firmware.lib.sfpu.ordering import is_nan, keeping_nan
from ttc.firmware.lib.sfpu.terms import SFPU
from ttc.lang.intrinsics import exact_if_constant, is_constant

ROUGH, SHORT, FULL = 7, 12, 25  # correct bits: for an approximate result, for bf16, and for fp32

# Subtracting the bits from these negates the exponent, and is within 5.1% between powers of 2.
_MIRROR = 0x7EF30000
_GUESSED_BITS = 7.4 if SFPU.has_sfparecip else 4.29
_CORRECTABLE = 14  # so many bits that one correction of the quotient leaves only rounding


def reciprocal(x: Lanes, bits: int) -> Lanes:
    """1 / x to so many bits, for an `x` that is neither 0 nor near the end of the range."""
    guess = _guess(x)
    return guess * _series(1 - guess * x, bits)


def positive_reciprocal(x: Lanes, bits: int) -> Lanes:
    """As `reciprocal`, for any `x` from 0 to infinity."""
    if SFPU.has_sfparecip:
        return _guess(x) * _series(smaller(1 - _guess(x) * x, 1), bits)  # 0 * inf is a positive NaN
    return reciprocal(smaller(x, as_bits(_MIRROR).as_float()), bits)


def ratio(top: Lanes, bottom: Lanes, precise: bool) -> Lanes:
    """top / bottom, for a `bottom` that `reciprocal` takes."""
    if not precise:
        return top * reciprocal(bottom, SHORT)
    inverse = reciprocal(bottom, _CORRECTABLE)
    quotient = top * inverse
    return (quotient * -bottom + top) * inverse + quotient


def rough_recip(x: Lanes) -> Lanes:
    """1 / x, approximately."""
    return _signed_reciprocal(x, ROUGH)


def recip(x: Lanes) -> Lanes:
    """1 / x."""
    return later(_recip, x, steady=True)


def divide(a: Number, b: Number) -> Lanes:
    """a / b. In fp32, a quotient that the format holds comes out exactly."""
    exact_if_constant(b)
    divisor = float(b) if isinstance(b, (int, float)) and is_constant(b) else math.nan
    if not 2**-120 < abs(divisor) < 2**120:
        return later(_divide, as_lanes(a), as_lanes(b), steady=True)
    if abs(math.frexp(divisor)[0]) == 0.5:
        return as_float(a) * (1 / divisor)

    def by_constant(a: Lanes, precise: bool) -> Lanes:
        return _divide(a, as_lanes(divisor), True) if precise else a * (1 / divisor)

    return later(by_constant, as_lanes(a), steady=True)


def _guess(x: Lanes) -> Lanes:
    return Lanes("rough_reciprocal", x) if SFPU.has_sfparecip else (_MIRROR - x.bits).as_float()


def _series(error: Lanes, bits: float) -> Lanes:
    """1 / (1 - error), for the error of a guess."""
    return polynomial(error, (1,) * math.ceil(bits / _GUESSED_BITS))


def _signed_reciprocal(x: Lanes, bits: int) -> Lanes:
    if SFPU.has_sfparecip:
        return positive_reciprocal(x, bits)
    size = canonical(abs(x)) if bits > ROUGH else abs(x)  # a denormal's guess would be too small
    return positive_reciprocal(size, bits).with_sign(x)


def _recip(x: Lanes, precise: bool) -> Lanes:
    if precise:
        return _divide(as_lanes(1), x, True)
    return keeping_nan(x, _signed_reciprocal(x, SHORT))


def _divide(a: Lanes, b: Lanes, precise: bool) -> Lanes:
    # The significands are divided apart from the powers of two, so that nothing overflows early.
    quotient = ratio(a.with_exponent(127), b.with_exponent(128), precise)
    # Zeros and infinities give 0 or infinity here, so the products treat them as IEEE 754 says.
    up, down = Lanes("copy_exponent", as_lanes(0), a), Lanes("copy_exponent", as_lanes(0), ~b.bits)
    scaled = larger(up, down) * quotient * smaller(up, down)
    return pick(is_nan(a) | is_nan(b), math.nan, scaled)
