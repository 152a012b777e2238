"""Lanes of i32, with NumPy's meaning: sums and products wrap, and `//` rounds down.

They are floats too, converted where a float operation takes them. Each knows the bounds of its
values, so that an index or a mask needs none of the code that guards against overflow.
"""

from __future__ import annotations

from ttc.firmware.lib.sfpu import ordering, signed
from ttc.firmware.lib.sfpu.conversions import from_i32, magnitude
from ttc.firmware.lib.sfpu.lanes import (
    Bits,
    Lanes,
    Number,
    as_bits,
    as_int,
    as_lanes,
    larger,
    later,
    needs_integers,
    pick,
    pick_bits,
    smaller,
    truth,
)
from ttc.firmware.lib.sfpu.signed import HIGHEST, LOWEST, Span
from ttc.firmware.lib.sfpu.terms import Condition, no_bits
from ttc.lang.intrinsics import exact_if_constant, is_constant, refuse, warn
from ttc.lang.scalars import u8, u16


class Integers(Lanes):
    """An i32 in each lane, from `low` to `high`. Bounds that i32 cannot hold say that it wraps."""

    _whole: Bits
    _low: int
    _high: int

    def __init__(
        self, whole: Bits, low: int = LOWEST, high: int = HIGHEST, number: Lanes | None = None
    ) -> None:
        if low < LOWEST or high > HIGHEST:
            low, high = LOWEST, HIGHEST
        self._whole = whole
        self._low = low
        self._high = high
        if number is None:
            number = whole.to_float() if low >= 0 else later(lambda x, _: from_i32(x), whole)
        self.__lanes__ = number.__lanes__

    def __add__(self, other: Number) -> Lanes:
        b = self._partner(other)
        if b is None:
            return Lanes.__add__(self, other)
        whole = self._whole + (b._low if b._low == b._high else b._whole)
        return Integers(whole, self._low + b._low, self._high + b._high)

    def __sub__(self, other: Number) -> Lanes:
        b = self._partner(other)
        if b is None:
            return Lanes.__sub__(self, other)
        whole = self._whole - (b._low if b._low == b._high else b._whole)
        return Integers(whole, self._low - b._high, self._high - b._low)

    def __rsub__(self, other: Number) -> Lanes:
        a = self._partner(other)
        return Lanes.__rsub__(self, other) if a is None else a - self

    def __mul__(self, other: Number) -> Lanes:
        b = self._partner(other)
        if b is None:
            return Lanes.__mul__(self, other)
        return Integers(*signed.multiply(self._span, b._span))

    def __truediv__(self, other: Number) -> Lanes:
        b = as_integers(other)
        quotient = Lanes.__truediv__(self, other)
        return quotient if b is None else _Quotient(quotient, self, b)

    def __rtruediv__(self, other: Number) -> Lanes:
        a = as_integers(other)
        return Lanes.__rtruediv__(self, other) if a is None else a / self

    def __floordiv__(self, other: Number) -> Lanes:
        return Integers(*signed.floor_divide(self._span, _needed(other, "`//`")._span))

    def __rfloordiv__(self, other: Number) -> Lanes:
        return _needed(other, "`//`") // self

    def __mod__(self, other: Number) -> Lanes:
        return Integers(*signed.remainder(self._span, _needed(other, "`%`")._span))

    def __rmod__(self, other: Number) -> Lanes:
        return _needed(other, "`%`") % self

    def __lshift__(self, other: Number) -> Lanes:
        return Integers(*signed.shift_left(self._span, _needed(other, "`<<`")._span))

    def __rlshift__(self, other: Number) -> Lanes:
        return _needed(other, "`<<`") << self

    def __rshift__(self, other: Number) -> Lanes:
        return Integers(*signed.shift_right(self._span, _needed(other, "`>>`")._span))

    def __rrshift__(self, other: Number) -> Lanes:
        return _needed(other, "`>>`") >> self

    def __pow__(self, other: Number) -> Lanes:
        n = as_integers(other)
        if n is None:
            return Lanes.__pow__(self, other)
        exact_if_constant(other)
        if n._low != n._high or n._low < 0:
            return _Power(Lanes.__pow__(self, other))
        if n._low < 2:
            return self if n._low else Integers(as_bits(1), 1, 1)
        squares = (self * self) ** (n._low // 2)
        return squares * self if n._low % 2 else squares

    def __rpow__(self, other: Number) -> Lanes:
        power = Lanes.__rpow__(self, other)
        return power if as_integers(other) is None else _Power(power)

    def __neg__(self) -> Lanes:
        return Integers(0 - self._whole, -self._high, -self._low)

    def __abs__(self) -> Lanes:
        if self._low >= 0:
            return self
        return Integers(magnitude(self._whole), 0, max(-self._low, self._high))

    def __invert__(self) -> Lanes:
        return Integers(~self._whole, ~self._high, ~self._low)

    def __and__(self, other: Number) -> Lanes:
        b = _pattern(other)
        if b is None:
            return Lanes.__and__(self, other)
        highs = [x._high for x in (self, b) if x._low >= 0]
        return Integers(self._whole & b._whole, 0 if highs else LOWEST, min([*highs, HIGHEST]))

    def __or__(self, other: Number) -> Lanes:
        b = _pattern(other)
        return Lanes.__or__(self, other) if b is None else self._merged(self._whole | b._whole, b)

    def __xor__(self, other: Number) -> Lanes:
        b = _pattern(other)
        return Lanes.__xor__(self, other) if b is None else self._merged(self._whole ^ b._whole, b)

    def __lt__(self, other: Number) -> Mask:
        if isinstance(other, Integers):
            return Mask(signed.less(self._span, other._span))
        if isinstance(other, int):
            return Mask(signed.below(self._span, _scalar(other), or_equal=False))
        return Lanes.__lt__(self, other)

    def __le__(self, other: Number) -> Mask:
        if isinstance(other, Integers):
            return ~(other < self)
        if isinstance(other, int):
            return Mask(signed.below(self._span, _scalar(other), or_equal=True))
        return Lanes.__le__(self, other)

    def __gt__(self, other: Number) -> Mask:
        return ~(self <= other) if isinstance(other, (Integers, int)) else Lanes.__gt__(self, other)

    def __ge__(self, other: Number) -> Mask:
        return ~(self < other) if isinstance(other, (Integers, int)) else Lanes.__ge__(self, other)

    def __eq__(self, other: Number) -> Mask:  # type: ignore[override]
        b = as_integers(other)
        if b is not None:
            return Mask(no_bits(self._whole ^ b._whole))
        return Mask(truth(0)) if isinstance(other, int) else Lanes.__eq__(self, other)

    @property
    def _span(self) -> Span:
        return Span(self._whole, self._low, self._high)

    def _partner(self, other: Number) -> Integers | None:
        """The other side of `+`, `-` or `*`. Beside a whole i32, an unsigned constant wraps too."""
        return _pattern(other) if self._low == LOWEST else as_integers(other)

    def _merged(self, whole: Bits, other: Integers) -> Integers:
        bits = max(signed.width(self._span), signed.width(other._span))
        return Integers(whole, 0, (1 << bits) - 1)

    def _truth(self) -> Condition:
        return ~no_bits(self._whole)

    def _as_i32(self) -> Bits:
        return self._whole


class Mask(Integers):
    """1 in the lanes of a condition, and 0 in the rest. Masks combine as bools do."""

    _condition: Condition

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        Integers.__init__(self, pick_bits(condition, 1, 0), 0, 1, pick(condition, 1, 0))

    def __invert__(self) -> Mask:
        return Mask(~self._condition)

    def __and__(self, other: Number) -> Lanes:
        return Lanes.__and__(self, other) if _is_bool(other) else Integers.__and__(self, other)

    def __or__(self, other: Number) -> Lanes:
        return Lanes.__or__(self, other) if _is_bool(other) else Integers.__or__(self, other)

    def __xor__(self, other: Number) -> Lanes:
        return self != other if _is_bool(other) else Integers.__xor__(self, other)

    def _truth(self) -> Condition:
        return self._condition


class _Quotient(Lanes):
    """`a / b` of integers. It is a float, but stored as i32 it loses none of its 31 bits."""

    _dividend: Integers
    _divisor: Integers

    def __init__(self, number: Lanes, dividend: Integers, divisor: Integers) -> None:
        self.__lanes__ = number.__lanes__
        self._dividend = dividend
        self._divisor = divisor

    def _as_i32(self) -> Bits:
        return signed.truncating_divide(self._dividend._span, self._divisor._span)


class _Power(Lanes):
    """`a ** b` of integers where `b` is no constant from 0 up, which is computed in floats."""

    def __init__(self, number: Lanes) -> None:
        warn("E0386", _INEXACT_POWER, _POWER_HELP)
        self.__lanes__ = number.__lanes__

    def _as_i32(self) -> Bits:
        refuse("E0353", _INEXACT_POWER, _POWER_HELP)


_INEXACT_POWER = "a power of integers is exact only if its exponent is a constant from 0 up"
_POWER_HELP = "write `1 << n` for a power of two, or bring in a float, as in `2.0 ** n`"


def as_integers(value: Number) -> Integers | None:
    """`value` in every lane, if it is an integer that fits i32."""
    if not isinstance(value, int):
        return value if isinstance(value, Integers) else None
    whole = _scalar(value)
    if is_constant(whole):
        low, high = whole, whole
    elif isinstance(value, (bool, u8, u16)):
        low, high = 0, 1 if isinstance(value, bool) else 0xFFFF
    else:
        low, high = LOWEST, HIGHEST
    return (
        Integers(as_bits(whole), low, high, as_lanes(value)) if LOWEST <= low <= HIGHEST else None
    )


def where(condition: Number, chosen: Number, other: Number) -> Lanes:
    """A choice of two integers is an integer, and one of two masks a mask."""
    test, a, b = truth(condition), as_integers(chosen), as_integers(other)
    if a is None or b is None:
        return pick(test, chosen, other)
    whole = pick_bits(test, a._whole, b._whole)
    if _is_bool(chosen) and _is_bool(other):
        return Mask(~no_bits(whole))
    number = pick(test, a, b) if isinstance(chosen, int) and isinstance(other, int) else None
    return Integers(whole, min(a._low, b._low), max(a._high, b._high), number)


def maximum(x: Number, y: Number) -> Lanes:
    """Of two integers, an integer."""
    a, b = as_integers(x), as_integers(y)
    if a is None or b is None:
        return ordering.maximum(x, y)
    if _is_bool(x) and _is_bool(y):
        return Lanes.__or__(a, b)
    return Integers(_sorted(a, b)[1], max(a._low, b._low), max(a._high, b._high))


def minimum(x: Number, y: Number) -> Lanes:
    """Of two integers, an integer."""
    a, b = as_integers(x), as_integers(y)
    if a is None or b is None:
        return ordering.minimum(x, y)
    if _is_bool(x) and _is_bool(y):
        return Lanes.__and__(a, b)
    return Integers(_sorted(a, b)[0], min(a._low, b._low), min(a._high, b._high))


def _sorted(a: Integers, b: Integers) -> tuple[Bits, Bits]:
    if a._low >= 0 or b._low >= 0:  # the unit's order is wrong only between two negative words
        words = a._whole.as_float(), b._whole.as_float()
        return smaller(*words).bits, larger(*words).bits
    is_less = signed.less(a._span, b._span)
    return pick_bits(is_less, a._whole, b._whole), pick_bits(is_less, b._whole, a._whole)


def _scalar(value: int) -> int:
    """As an `int`. A constant loses its type, so that bounds made of it do not wrap."""
    return int(float(value)) if is_constant(value) else as_int(value)


def _pattern(value: Number) -> Integers | None:
    """As `as_integers`, but a constant may also be 32 bits written without a sign."""
    if isinstance(value, int) and is_constant(value) and HIGHEST < _scalar(value) < 2**32:
        return as_integers(_scalar(value) - 2**32)
    return as_integers(value)


def _needed(value: Number, operator: str) -> Integers:
    integers = as_integers(value)
    if integers is None:
        needs_integers(f"{operator} takes", "for floats, write `floor(x / y)` or multiply")
    return integers


def _is_bool(value: Number) -> bool:
    return isinstance(value, (Mask, bool))
