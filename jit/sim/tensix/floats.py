"""Arithmetic on the bits of fp32 values, as the vector unit and the packers do it."""

import numpy as np

from ttc.sim.native import SIGN, WORD, i32, leading_zeros, native

ONE = 0x3F800000
INFINITY = 0x7F800000
NAN = 0x7FC00000
MAGNITUDE = 0x7FFFFFFF
FRACTION = 0x7FFFFF


@native
def rank(value: int) -> int:
    """An integer that sorts as the float does, with NaNs beyond the infinities."""
    return i32(value ^ MAGNITUDE if value & SIGN else value)


@native
def flushed(value: int) -> int:
    return value & WORD if value & INFINITY else value & SIGN


@native
def _significand(value: int) -> int:
    return value & FRACTION | 0x800000 if value & INFINITY else 0


@native
def _align(value: int, bits: int) -> int:
    """Shifts right. Lost bits leave a sticky one, unless nothing else is left."""
    bits = min(bits, 40)
    kept = value >> bits
    return kept | (1 if (kept != 0) & (kept << bits != value) else 0)


@native
def _exceptional(a: int, b: int, c: int, blackhole: int) -> int:
    """What `a * b + c` gives when an operand or the product is not finite. For a NaN, Wormhole
    gives this pattern with bits of an ordinary sum mixed in."""
    sign, larger = (a ^ b) & SIGN, max(a & MAGNITUDE, b & MAGNITUDE)
    invalid = larger > INFINITY or (larger == INFINITY and not (a & INFINITY and b & INFINITY))
    overflows = not blackhole and (a >> 23 & 255) + (b >> 23 & 255) - 127 >= 255
    if invalid or ((larger == INFINITY or overflows) and c == sign ^ SIGN | INFINITY):
        return NAN if blackhole else sign | INFINITY | 1
    if c & MAGNITUDE > INFINITY:
        return NAN if blackhole else c & SIGN | INFINITY | 1
    return c if c & MAGNITUDE == INFINITY else sign | INFINITY


@native
def multiply_add(a: int, b: int, c: int, blackhole: int) -> int:
    """The product keeps three guard bits, so this is neither fused nor two roundings."""
    sign, nan = (a ^ b) & SIGN, 0
    product = _significand(a) * _significand(b)
    product = product >> 20 | (1 if product & 0xFFFFF else 0)
    addend = _significand(c) << 3
    exponent, c_exponent = (a >> 23 & 255) + (b >> 23 & 255) - 127, c >> 23 & 255
    if max(a >> 23 & 255, b >> 23 & 255, c_exponent, exponent) >= 255:
        nan = _exceptional(a, b, c, blackhole)
        if not nan & 1:
            return nan
        exponent = min(exponent, 255)
    zero = sign & c if blackhole else nan
    if product == 0 or exponent < 0:
        if not nan:
            return c if addend else zero
        product = exponent = 0

    top = max(exponent, c_exponent)
    product, addend = _align(product, top - exponent), _align(addend, top - c_exponent)
    total = abs(product + (addend if c & SIGN == sign else -addend))
    if total == 0:
        return zero
    sign = sign if product >= addend else c & SIGN
    excess = 37 - leading_zeros(total)
    exponent = top + excess
    if exponent >= 255:
        return nan if nan else sign | INFINITY
    if exponent <= 0 and blackhole:
        excess, exponent = excess + 1, 0
    sticky = 1 if (excess > 0) & (total & (excess | 1 if blackhole else 1) != 0) else 0
    total = total << max(-excess, 0) >> max(excess, 0) | sticky
    result = (exponent << 23) + (total >> 3 & FRACTION)
    result += 1 if (total & 7) + (result & 1) > 4 else 0
    if exponent < 0 or result <= FRACTION:
        return sign if blackhole else nan
    return (nan if nan else sign) | result


@native
def add_fp32(a: int, b: int) -> int:
    total = np.int32(flushed(a)).view(np.float32) + np.int32(flushed(b)).view(np.float32)
    return NAN if np.isnan(total) else flushed(int(np.float32(total).view(np.int32)))


@native
def _as_double(value: int) -> int:
    """The bits of a double. An exponent of 255 with a fraction is only a large number here."""
    magnitude = flushed(value) & MAGNITUDE
    if magnitude:
        magnitude = 0x7FF << 52 if magnitude == INFINITY else (magnitude << 29) + (896 << 52)
    return (value & SIGN) << 32 | magnitude


@native
def add_bf16(held: int, value: int) -> int:
    """Accumulates onto a bf16 in L1, where a NaN outweighs everything finite."""
    a, b = _as_double(held), _as_double(value)
    if held & MAGNITUDE > INFINITY:
        a = (held & SIGN) << 32 | (0x7FF << 52) - 1
    total = np.int64(a).view(np.float64) + np.int64(b).view(np.float64)
    if np.isnan(total):
        return NAN
    bits = int(np.float64(total).view(np.int64))
    sign, magnitude = bits >> 32 & SIGN, (bits & 0x7FFFFFFFFFFFFFFF) - (896 << 52)
    if magnitude < 1 << 52:
        return sign
    return sign | min(magnitude + (1 << 44) - 1 + (magnitude >> 45 & 1) >> 45 << 16, INFINITY)
