"""Arithmetic on the bits of fp32 values, as the vector unit and the packers do it."""

import numpy as np

from ttc.sim.compiled import SIGN, WORD, i32, inlined, leading_zeros, native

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
    """With a denormal made a zero of its sign."""
    return value & WORD if value & INFINITY else value & SIGN


@native
def _significand(value: int) -> int:
    return i32(value & FRACTION | 0x800000) if value & INFINITY else i32(0)


@native
def _align(value: int, bits: int) -> int:
    """Shifts right. Lost bits leave a sticky one, unless nothing else is left."""
    value, bits = i32(value), min(i32(bits), i32(31)) & 31
    kept = i32(value >> bits)
    return i32(kept | ((kept != 0) & (i32(kept << bits) != value)))


@native
def _exceptional(a: int, b: int, c: int, canonical: int) -> int:
    """What `a * b + c` gives when an operand or the product is not finite. For a NaN, Wormhole
    gives this pattern with bits of an ordinary sum mixed in."""
    sign, larger = (a ^ b) & SIGN, max(a & MAGNITUDE, b & MAGNITUDE)
    invalid = larger > INFINITY or (larger == INFINITY and not (a & INFINITY and b & INFINITY))
    overflows = not canonical and (a >> 23 & 255) + (b >> 23 & 255) - 127 >= 255
    if invalid or ((larger == INFINITY or overflows) and c == sign ^ SIGN | INFINITY):
        return NAN if canonical else sign | INFINITY | 1
    if c & MAGNITUDE > INFINITY:
        return NAN if canonical else c & SIGN | INFINITY | 1
    return c if c & MAGNITUDE == INFINITY else sign | INFINITY


@inlined
def multiply_add(a: int, b: int, c: int, nan: int, canonical: int) -> int:
    """`a * b + c` for finite operands, with `nan` 0. The product keeps three guard bits, so this
    is neither fused nor two roundings. It has no branches, so that it can be vectorised."""
    product = _significand(a) * _significand(b)
    product, addend = i32(product >> 20 | (product & 0xFFFFF != 0)), i32(_significand(c) << 3)
    exponent = min(i32((a >> 23 & 255) + (b >> 23 & 255) - 127), i32(255))
    vanishes = (product == 0) | (exponent < 0)
    product, exponent = i32(0 if vanishes else product), i32(0 if vanishes else exponent)
    top = max(exponent, i32(c >> 23 & 255))
    product, aligned = _align(product, top - exponent), _align(addend, top - (c >> 23 & 255))
    total = abs(i32(product + (-aligned if (a ^ b ^ c) & SIGN else aligned)))
    sign = i32((a ^ b if i32(product) >= i32(aligned) else c) & SIGN)

    excess = i32(5 - leading_zeros(total))
    exponent = i32(top + excess)
    lifted = (exponent <= 0) & (canonical != 0)  # there a denormal may yet round up to a normal
    excess, exponent = i32(excess + lifted), i32(0 if lifted else exponent)
    sticky = (excess > 0) & (i32(total & (excess | 1 if canonical else 1)) != 0)
    left, right = max(i32(-excess), i32(0)) & 31, max(excess, i32(0)) & 31
    normal = i32(i32(total << left) >> right | sticky)
    result = i32((exponent << 23) + (normal >> 3 & FRACTION))
    result = i32(result + (i32((normal & 7) + (result & 1)) > 4))

    underflows = (exponent < 0) | (result <= FRACTION)
    result = i32((sign if canonical else nan) if underflows else (nan if nan else sign) | result)
    result = i32((nan if nan else sign | INFINITY) if exponent >= 255 else result)
    result = i32(((a ^ b) & c & SIGN if canonical else nan) if total == 0 else result)
    return i32(c) if vanishes & (addend != 0) & (nan == 0) else result


@native
def is_exceptional(a: int, b: int, c: int) -> bool:
    """Whether `a * b + c` has an operand or a product that is not finite."""
    first, second = a >> 23 & 255, b >> 23 & 255
    return max(first, second, c >> 23 & 255, first + second - 127) >= 255


@native
def multiply_add_exceptional(a: int, b: int, c: int, canonical: int) -> int:
    """`a * b + c` where `is_exceptional` holds."""
    result = _exceptional(a, b, c, canonical)
    return multiply_add(a, b, c, result, canonical) if result & 1 else result


@native
def add_fp32(a: int, b: int) -> int:
    """Accumulates onto an fp32 in L1."""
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
