"""Elementary functions of lanes. docs/vector.md gives their measured errors.

Each has two polynomials, both minimax fits of the relative error: a short one that is enough for
bf16, and a long one for fp32. The short ones' coefficients are fp16 numbers, because one
instruction loads those. The compiler says which it needs, as `precise`.
"""

import math

from ttc.firmware.lib.sfpu.conversions import truncate
from ttc.firmware.lib.sfpu.division import (
    FULL,
    ROUGH,
    SHORT,
    positive_reciprocal,
    ratio,
    recip,
    reciprocal,
)
from ttc.firmware.lib.sfpu.lanes import (
    Bits,
    Lanes,
    Number,
    as_lanes,
    canonical,
    larger,
    later,
    pick,
    polynomial,
    smaller,
)
from ttc.firmware.lib.sfpu.ordering import LEAST, at_least, equal, keeping_nan, less
from ttc.firmware.lib.sfpu.terms import no_bits, top_bit
from ttc.lang.intrinsics import exact_if_constant, is_constant
from ttc.lang.kernel import unroll

LOG2_E = math.log2(math.e)
LN2 = math.log(2)
LN2_HEAD = 0.69140625  # so few bits that its multiples are exact
SQRT_HALF_BITS = 0x3F350000
ONE_BITS = 0x3F800000

# Pi in parts. The last has all that is left, and the others so few bits that multiples are exact.
PI = (25 / 8, 17 / 1024, -8.908910206884002e-06)
PI_PRECISE = (25 / 8, 17 / 1024, -75 / 2**23, 3.1786509424591713e-08)
LARGEST_ANGLE = 2**19

# 2 ** (f + 1) for |f| <= 1/2.
TWICE_EXP2_ROUGH = (2, 45 / 32, 123 / 256)
TWICE_EXP2 = (2, 355 / 256, 31 / 64, 1791 / 16384)
# 2 * exp(r) for |r| <= ln(2) / 2.
TWICE_EXP = (2, 2, 1, 0.33333066, 0.083334446, 0.016735176, 0.0027730535)
# (log(1 + f) - f) / (f * f) for sqrt(1/2) <= 1 + f < sqrt(2).
LOG = (-257 / 512, 1433 / 4096, -1829 / 8192)
LOG_PRECISE = (
    *(-0.4999999, 0.33333948, -0.2500179, 0.19962162),
    *(-0.16569775, 0.14916366, -0.1431223, 0.0874537),
)
# (1 / sqrt(1 - e) - 1) / e for |e| <= 0.075.
RSQRT_ROUGH = (1 / 2,)
RSQRT = (1027 / 2048, 385 / 1024)
RSQRT_PRECISE = (1 / 2, 3 / 8, 321 / 1024, 1129 / 4096)
# sin(r) / r as a polynomial in r * r, for |r| <= 1.66: the nearest multiple of pi may be missed.
SINE = (1, -85 / 512, 1989 / 262144)
SINE_PRECISE = (1, -0.16666655, 0.008332954, -0.00019801334, 2.5875886e-06)
# tanh(x) / x as a quotient of polynomials in x * x, up to 4, where it rounds to 1 in bf16.
TANH = (1, 679 / 8192), (1, 849 / 2048, 861 / 131072)
# tanh(x) / x as a polynomial in x * x, up to where exp takes over.
SMALL_FOR_TANH = 9 / 16
TANH_PRECISE = (1, -0.33332875, 0.13319063, -0.052564338, 0.016231727)
# The normal distribution's tail beyond a, divided by exp(-a * a / 2), for 0 <= a <= 13.5.
TAIL = ((1 / 2, 565 / 2048, 1005 / 16384), (1, 1383 / 1024, 713 / 1024, 1259 / 8192))
TAIL_PRECISE = (
    (1 / 2, 0.43545863, 0.18111378, 0.03991211, 0.004007428),
    (1, 1.668802, 1.1937356, 0.46386468, 0.10005217, 0.01004499),
)
# relu(x) less the function is a bump in a = |x|: a * (end - a) ** 2 * polynomial(a), up to its end.
GELU_BUMP = 3.375, (1567 / 2**15, -1483 / 2**16, 41 / 2**14)
SILU_BUMP = 7.5, (603 / 2**16, -427 / 2**17, 685 / 2**21)


def exp(x: Lanes, precise: bool) -> Lanes:
    """e ** x."""
    if precise:
        return _precise_exp(at_least(x, -87.5))
    return _exp2(at_least(_biased_log2(x), 0), TWICE_EXP2)


def rough_exp(x: Lanes, scale: float = 1) -> Lanes:
    """exp(x * scale), approximately."""
    return _exp2(larger(_biased_log2(x, scale), 0), TWICE_EXP2_ROUGH)


def _biased_log2(x: Lanes, scale: float = 1) -> Lanes:
    """Of exp(x * scale). A scalar that `x` was multiplied by joins the factor at no cost."""
    return Lanes("scale", x, as_lanes(scale * LOG2_E)) + 126


def _exp2(biased: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """2 ** (biased - 126). The rounding stops at 255, which as an exponent is infinity."""
    whole = Bits("round_to_byte", biased)
    return polynomial(biased - whole.to_float(), coefficients) * (whole << 23).as_float()


def _precise_exp(x: Lanes, small: Lanes | None = None) -> Lanes:
    """exp(x + small) from -87.5 up, as 2 ** n * exp(r)."""
    whole = Bits("round_to_byte", (x if small is None else small + x) * LOG2_E + 126)
    n = whole.to_float() - 126
    r = n * -LN2_HEAD + x
    r = n * (LN2_HEAD - LN2) + (r if small is None else small + r)
    return polynomial(r, TWICE_EXP) * (whole << 23).as_float()


def log(x: Lanes, precise: bool) -> Lanes:
    """The natural logarithm."""
    x = canonical(x)
    return pick(top_bit(x), math.nan, _log_of_size(x, LOG_PRECISE if precise else LOG))


def _log_of_size(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    # x = 2 ** n * (1 + f), split at sqrt(1/2) rather than at 1 so that log(0.99) does not cancel.
    split = (x.bits + (ONE_BITS - SQRT_HALF_BITS)).as_float()
    unless_finite = x * LEAST * LEAST  # which adds nothing, unless it is infinity or NaN
    n = unless_finite + split.exponent.to_float() - 127
    f = (split.mantissa + SQRT_HALF_BITS).as_float() - 1
    return pick(no_bits(x), -math.inf, n * LN2 + (f * f * polynomial(f, coefficients) + f))


def _over_root(top: Number, x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """top / sqrt(x), from a guess that is made by halving the exponent."""
    guess = (0x5F370000 - (x.bits >> 1)).as_float()
    error = 1 - guess * x * guess
    return guess * top * (error * polynomial(error, coefficients)) + guess * top


def sqrt(x: Lanes, precise: bool) -> Lanes:
    """The square root."""
    x = canonical(x)
    return pick(top_bit(x), math.nan, _over_root(x, x, RSQRT_PRECISE if precise else RSQRT))


def rsqrt(x: Lanes, precise: bool) -> Lanes:
    """1 / sqrt(x)."""
    flushed = canonical(x)
    result = _over_root(1, flushed, RSQRT_PRECISE if precise else RSQRT)
    result = pick(equal(flushed, math.inf), 0, result)
    return pick(top_bit(flushed), math.nan, pick(no_bits(flushed), math.inf, result)).with_sign(x)


def rough_rsqrt(x: Lanes) -> Lanes:
    """1 / sqrt(x), approximately, for a finite `x` above 0."""
    return _over_root(1, x, RSQRT_ROUGH)


def sin(x: Lanes, precise: bool) -> Lanes:
    """The sine, or NaN beyond `LARGEST_ANGLE`."""
    return _sine(x, 0, precise)


def cos(x: Lanes, precise: bool) -> Lanes:
    """The cosine, or NaN beyond `LARGEST_ANGLE`."""
    return _sine(x, 0.5, precise)


def _sine(x: Lanes, shift: float, precise: bool) -> Lanes:
    """sin(x + shift * pi), by Cody and Waite's reduction."""
    r = canonical(x)
    rounder = 1.5 * 2**23  # adding it rounds to a whole number, and leaves that in the low bits
    turns = r * (1 / math.pi)
    biased = (turns + shift if shift else turns) + rounder
    n = biased - rounder - shift if shift else biased - rounder
    for part in unroll(PI_PRECISE if precise else PI):
        r = n * -part + r
    size = smaller(abs(r) * polynomial(r * r, SINE_PRECISE if precise else SINE), 1)
    result = size.with_sign((biased.bits << 31 ^ r.bits).as_float())
    return pick(top_bit(as_lanes(LARGEST_ANGLE).bits - abs(x).bits), math.nan, result)


def tanh(x: Lanes, precise: bool) -> Lanes:
    """The hyperbolic tangent."""
    if precise:
        a = smaller(abs(x), 16)
        far = 1 - ratio(as_lanes(2), _precise_exp(a + a) + 1, True)
        size = pick(top_bit(a - SMALL_FOR_TANH), a * polynomial(a * a, TANH_PRECISE), far)
    else:
        a = smaller(abs(x), 4)
        inverse = reciprocal(polynomial(a * a, TANH[1]), SHORT + 2)
        size = smaller(a * polynomial(a * a, TANH[0]) * inverse, 1)
    return keeping_nan(x, size.with_sign(x))


def sigmoid(x: Lanes, precise: bool) -> Lanes:
    """1 / (1 + exp(-x))."""
    if precise:
        inverse = positive_reciprocal(1 + _precise_exp(larger(-x, -87.5)), FULL)
    else:
        inverse = positive_reciprocal(1 + _exp2(larger(_biased_log2(x, -1), 0), TWICE_EXP2), SHORT)
    return keeping_nan(x, inverse)


def rough_sigmoid(x: Lanes) -> Lanes:
    """The sigmoid, approximately."""
    return positive_reciprocal(1 + rough_exp(x, -1), ROUGH)


def silu(x: Lanes, precise: bool) -> Lanes:
    """x * sigmoid(x)."""
    return larger(x, -128) * sigmoid(x, precise)  # -inf * 0 would be NaN


def rough_silu(x: Lanes) -> Lanes:
    """SiLU, approximately."""
    return _relu_less_bump(x, *SILU_BUMP)


def gelu(x: Lanes, precise: bool) -> Lanes:
    """x times the normal distribution function of x."""
    above, below = TAIL_PRECISE if precise else TAIL
    a = smaller(abs(x), 13.5)
    scale = ratio(polynomial(a, above), polynomial(a, below), precise)
    if precise:
        # The square of 12 bits is exact, and exp would magnify the rounding of a longer one.
        head = (a.bits & -4096).as_float()
        bell = _precise_exp(larger(head * head * -0.5, -87.5), (head - a) * (head + a) * 0.5)
    else:
        bell = _exp2(larger(_biased_log2(a * a, -0.5), 0), TWICE_EXP2)
    return at_least(x, 0) - a * (scale * bell)


def rough_gelu(x: Lanes) -> Lanes:
    """GELU, approximately."""
    return _relu_less_bump(x, *GELU_BUMP)


def _relu_less_bump(x: Lanes, end: float, coefficients: tuple[float, ...]) -> Lanes:
    a = smaller(abs(x), end)
    left = end - a
    return a * left * left * polynomial(a, tuple([-c for c in coefficients])) + larger(x, 0)


def power(base: Number, y: Number) -> Lanes:
    """`base ** y`, with the special cases of C's `pow`."""
    exact_if_constant(y)
    x = Lanes("at_dst_precision", as_lanes(base))
    known = float(y) if isinstance(y, (int, float)) and is_constant(y) else math.nan
    if math.isfinite(known) and known != int(known):
        return later(lambda x, precise: _fractional_power(x, known, precise), x)
    if abs(known) <= 64:
        return _whole_power(x, int(known))
    return later(_power, x, as_lanes(y))


def _logarithm_for_power(x: Lanes) -> Lanes:
    return _log_of_size(canonical(abs(x)), LOG_PRECISE)  # its error is multiplied by the exponent


def _fractional_power(x: Lanes, y: float, precise: bool) -> Lanes:
    is_undefined = less(x, 0) & ~equal(x, -math.inf)
    return pick(is_undefined, math.nan, exp(_logarithm_for_power(x) * y, precise))


def _power(x: Lanes, y: Lanes, precise: bool) -> Lanes:
    logarithm = _logarithm_for_power(x)
    result = exp(pick(equal(y, 0) | equal(logarithm, 0), 0, logarithm * y), precise)
    size = keeping_nan(y, smaller(abs(y), 2**24))
    whole = truncate(size)
    result = result.with_sign((whole << 31 & x.bits).as_float())
    is_undefined = less(x, 0) & ~equal(x, -math.inf) & ~equal(size, whole.to_float())
    return pick(is_undefined, math.nan, result)


def _whole_power(x: Lanes, n: int) -> Lanes:
    if n < 0:
        return _whole_power(Lanes("at_dst_precision", recip(x)), -n)
    if n < 2:
        return x if n else as_lanes(1)
    squares = _whole_power(x * x, n // 2)
    return squares * x if n % 2 else squares
