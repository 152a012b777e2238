"""Elementary functions of lanes. docs/vector.md gives their measured errors.

Each has two polynomials, both minimax fits of the relative error: a short one that is enough for
a bf16 Dst, and a long one for fp32. The short ones' coefficients are fp16 numbers, because one
instruction loads those.
"""

import math

from ttc.firmware.lib.compute.engine import dst_is_fp32
from ttc.firmware.lib.sfpu.integers import truncate
from ttc.firmware.lib.sfpu.lanes import (
    Lanes,
    Number,
    as_lanes,
    maximum,
    minimum,
    polynomial,
    positive_recip,
    recip,
    where,
)
from ttc.lang.intrinsics import exact_if_constant, is_constant

LOG2_E = math.log2(math.e)
LN2 = math.log(2)
LN2_HEAD = 0.69140625  # so few bits that its multiples are exact
SQRT_HALF_BITS = 0x3F350000
ONE_BITS = 0x3F800000

# 2 ** (m - 1) for 1 <= m < 2. It is exactly 1 at 1, and stays below 2.
EXP2 = (29 / 64, 61 / 128, -1 / 128, 5 / 64)
# 2 * exp(r) for |r| <= ln(2) / 2.
TWICE_EXP = (2, 1.9999994, 0.99998295, 0.33335304, 0.083796315, 0.016578708)
# log(1 + f) / f for sqrt(1/2) <= 1 + f < sqrt(2).
LOG = (1, -257 / 512, 359 / 1024, -459 / 2048)
LOG_PRECISE = (
    *(1, -0.4999999, 0.33333948, -0.2500179, 0.19962162),
    *(-0.16569775, 0.14916366, -0.1431223, 0.0874537),
)
# 1 / sqrt(1 - e) for |e| <= 0.075.
RSQRT = (1, 1027 / 2048, 385 / 1024)
RSQRT_PRECISE = (1, 1 / 2, 3 / 8, 1285 / 4096, 281 / 1024)
# tanh(x) / x as a quotient of polynomials in x * x, up to where it rounds to 1.
TANH = (4, (1, 1365 / 16384), (1, 1701 / 4096, 869 / 131072))
TANH_PRECISE = (
    8.5,
    (1, 0.13415858, 0.003537077, 2.1299358e-05, 1.4332986e-08),
    (1, 0.46749184, 0.026034487, 0.00033537688, 8.1718827e-07),
)
# The normal distribution's tail beyond a, divided by exp(-a * a / 2), for 0 <= a <= 13.5.
TAIL = ((1 / 2, 565 / 2048, 1005 / 16384), (1, 1383 / 1024, 713 / 1024, 1259 / 8192))
TAIL_PRECISE = (
    (1 / 2, 0.43545863, 0.18111378, 0.03991211, 0.004007428),
    (1, 1.668802, 1.1937356, 0.46386468, 0.10005217, 0.01004499),
)


def exp(x: Lanes) -> Lanes:
    return _precise_exp(x) if dst_is_fp32() else _quick_exp(x)


def _quick_exp(x: Lanes) -> Lanes:
    # Between 512 and 1024, a mantissa is a number with 9 whole bits. Shifted to the top of the
    # word, those become an exponent, and only the fraction is left to put right.
    fixed = minimum(maximum(x, -88) * LOG2_E + (512 + 127), 512 + 255)
    rough = (fixed.bits << 9).as_float()
    return rough.with_mantissa(polynomial(rough.with_exponent(127), EXP2).bits)


def _precise_exp(x: Lanes) -> Lanes:
    # x = n * ln(2) + r. Adding 2 ** 23 rounds to a whole number, and leaves it in the low bits.
    offset = 2**23 + 126
    x = minimum(maximum(x, -87.5), 89)
    biased = x * LOG2_E + offset
    n = biased - offset
    r = x - n * LN2_HEAD - n * (LN2 - LN2_HEAD)
    return polynomial(r, TWICE_EXP) * (biased.bits << 23).as_float()


def log(x: Lanes) -> Lanes:
    result = _finite_log(x, LOG_PRECISE if dst_is_fp32() else LOG)
    return where(x < 0, math.nan, where(x == 0, -math.inf, where(x == math.inf, math.inf, result)))


def _finite_log(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    # x = 2 ** n * (1 + f), split at sqrt(1/2) rather than at 1 so that log(0.99) does not cancel.
    split = (x.bits + (ONE_BITS - SQRT_HALF_BITS)).as_float()
    n = split.exponent.to_float() - 127
    f = (split.mantissa + SQRT_HALF_BITS).as_float() - 1
    return n * LN2 + f * polynomial(f, coefficients)


def _root_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """A guess at 1 / sqrt(x), made by halving the exponent, and the factor that corrects it."""
    guess = (0x5F370000 - (x.bits >> 1)).as_float()
    return guess, polynomial(1 - x * guess * guess, RSQRT_PRECISE if dst_is_fp32() else RSQRT)


def sqrt(x: Lanes) -> Lanes:
    guess, correction = _root_parts(x)
    return where(x < 0, math.nan, x * guess * correction)


def rsqrt(x: Lanes) -> Lanes:
    guess, correction = _root_parts(x)
    result = where(x == math.inf, 0, guess * correction)
    return where(x < 0, math.nan, where(x == 0, math.inf, result))


def tanh(x: Lanes) -> Lanes:
    limit, above, below = TANH_PRECISE if dst_is_fp32() else TANH
    a = minimum(abs(x), limit)
    quotient = positive_recip(polynomial(a * a, below)) * polynomial(a * a, above)
    return minimum(a * quotient, 1).with_sign(x)


def sigmoid(x: Lanes) -> Lanes:
    return positive_recip(1 + exp(-x))


def silu(x: Lanes) -> Lanes:
    return maximum(x, -128) * sigmoid(x)  # -inf * 0 would be NaN


def gelu(x: Lanes) -> Lanes:
    above, below = TAIL_PRECISE if dst_is_fp32() else TAIL
    a = minimum(abs(x), 13.5)
    tail = positive_recip(polynomial(a, below)) * polynomial(a, above) * exp(a * a * -0.5)
    return relu(x) - a * tail


def relu(x: Lanes) -> Lanes:
    return maximum(x, 0)


def square(x: Lanes) -> Lanes:
    return x * x


def power(base: Number, y: Number) -> Lanes:
    exact_if_constant(y)
    x = as_lanes(base)
    known = isinstance(y, (int, float)) and is_constant(y)
    if isinstance(y, (int, float)) and known and abs(y) <= 64 and y == int(y):
        return _whole_power(x, int(y))
    # The logarithm's error is multiplied by y, so it is always the long one.
    magnitude = abs(x)
    logarithm = where(magnitude == math.inf, math.inf, _finite_log(magnitude, LOG_PRECISE))
    logarithm = where(magnitude == 0, -math.inf, logarithm)
    if isinstance(y, (int, float)) and known and math.isfinite(y) and y != int(y):
        return where(x < 0, math.nan, exp(logarithm * y))
    y = as_lanes(y)
    result = exp(where((y == 0) | (logarithm == 0), 0, logarithm * y))
    whole = truncate(minimum(abs(y), 2**24))
    result = result.with_sign((whole << 31 & x.bits).as_float())
    return where((x < 0) & (whole.to_float() != minimum(abs(y), 2**24)), math.nan, result)


def _whole_power(x: Lanes, n: int) -> Lanes:
    if n < 0:
        return _whole_power(recip(x), -n)
    if n < 2:
        return x if n else as_lanes(1)
    squares = _whole_power(x * x, n // 2)
    return squares * x if n % 2 else squares
