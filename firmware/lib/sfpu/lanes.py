"""Lane operations: what one number goes through on the vector unit, said for all of them at once.

Operators compute nothing. They build an expression, which dst.py hands to the compiler.
"""

from __future__ import annotations

from typing import TypeAlias

import ttc
from ttc.firmware.lib.compute.engine import dst_is_fp32
from ttc.lang.intrinsics import constant, exact_if_constant, float_bits, is_constant, refuse
from ttc.lang.kernel import unroll
from ttc.lang.scalars import i64, u32, u64

SIGN = 0x80000000
_OPPOSITE = {
    "negative": "not negative",
    "not negative": "negative",
    "zero": "not zero",
    "not zero": "zero",
}


class Term:
    """An operation that ttc.frontend.sfpu knows, on other terms and on plain numbers."""

    __lanes__: tuple[str, tuple[Term, ...], tuple[object, ...]]  # see `ttc.lang.planning`

    def __init__(self, op: str, *operands: Term, details: tuple[object, ...] = ()) -> None:
        self.__lanes__ = op, operands, details

    def __bool__(self) -> bool:
        refuse(
            "E0382",
            "lanes have no single truth value",
            help="choose with `where(test, a, b)`, and combine tests with `&`, `|` and `~`",
        )


class Lanes(Term):
    """An fp32 number in each lane. The other operand may be a constant or a run-time scalar."""

    def __add__(self, other: Number) -> Lanes:
        return Lanes("add", self, as_lanes(other))

    def __radd__(self, other: Number) -> Lanes:
        return self + other

    def __sub__(self, other: Number) -> Lanes:
        return self + -as_lanes(other)

    def __rsub__(self, other: Number) -> Lanes:
        return -self + other

    def __mul__(self, other: Number) -> Lanes:
        return Lanes("multiply", self, as_lanes(other))

    def __rmul__(self, other: Number) -> Lanes:
        return self * other

    def __truediv__(self, other: Number) -> Lanes:
        exact_if_constant(other)
        if isinstance(other, (int, float)) and is_constant(other) and other != 0:
            return self * (1 / other)
        return self * recip(other)

    def __rtruediv__(self, other: Number) -> Lanes:
        return recip(self) * other

    def __pow__(self, other: Number) -> Lanes:
        return ttc.math.power(self, other)  # found late, since it is written in lanes

    def __rpow__(self, other: Number) -> Lanes:
        return as_lanes(other) ** self

    def __neg__(self) -> Lanes:
        return Lanes("negate", self)

    def __abs__(self) -> Lanes:
        return Lanes("absolute", self)

    def __lt__(self, other: Number) -> Mask:
        return _less(self, other)

    def __gt__(self, other: Number) -> Mask:
        return _less(other, self)

    def __le__(self, other: Number) -> Mask:
        return ~_less(other, self)

    def __ge__(self, other: Number) -> Mask:
        return ~_less(self, other)

    def __eq__(self, other: Number) -> Mask:  # type: ignore[override]
        if _is_ordinary(other):
            return self.bits == as_lanes(other).bits
        if _is_zero(other):
            return (self + 0).bits == 0
        return (self + 0).bits == (as_lanes(other) + 0).bits

    def __ne__(self, other: Number) -> Mask:  # type: ignore[override]
        return ~(self == other)

    def __invert__(self) -> Mask:
        mask = as_mask(self)
        if len(mask._tests) == 1:
            return Mask((_OPPOSITE[mask._tests[0]],), mask._tested)
        return Mask(mask._tests, mask._tested, not mask._inverted)

    def __and__(self, other: Number) -> Mask:
        left, right = _all_of(as_mask(self)), _all_of(as_mask(other))
        return Mask(left._tests + right._tests, left._tested + right._tested)

    def __or__(self, other: Number) -> Mask:
        return ~(~self & ~as_mask(other))

    def __rand__(self, other: float) -> Mask:
        return self & other

    def __ror__(self, other: float) -> Mask:
        return self | other

    @property
    def bits(self) -> Bits:
        """The same 32 bits, as an integer."""
        return Bits("reinterpret", self)

    @property
    def exponent(self) -> Bits:
        """The exponent as it is stored: 127 for numbers from 1 up to 2."""
        return Bits("exponent", self)

    @property
    def mantissa(self) -> Bits:
        """The 23 bits of the fraction."""
        return Bits("mantissa", self)

    def with_exponent(self, exponent: Bits | int) -> Lanes:
        """This number with the low 8 bits of `exponent` as its stored exponent."""
        if isinstance(exponent, int) and is_constant(exponent):
            return Lanes("set_exponent_to", self, details=(int(exponent) & 0xFF,))
        return Lanes("set_exponent", self, as_bits(exponent))

    def with_mantissa(self, mantissa: Bits | int) -> Lanes:
        """This number with the low 23 bits of `mantissa` as its fraction."""
        return Lanes("set_mantissa", self, as_bits(mantissa))

    def with_sign(self, other: Number) -> Lanes:
        """This magnitude with the sign of `other`."""
        return Lanes("copy_sign", self, as_lanes(other))


class Bits(Term):
    """An unsigned 32-bit integer in each lane, which wraps."""

    def __add__(self, other: Bits | int) -> Bits:
        if isinstance(other, int) and is_constant(other) and -2048 <= int(other) < 2048:
            return Bits("add_small", self, details=(int(other) & 0xFFF,))
        return Bits("add_bits", self, as_bits(other))

    def __radd__(self, other: int) -> Bits:
        return self + other

    def __sub__(self, other: Bits | int) -> Bits:
        if isinstance(other, int):
            return self + -int(other)
        return Bits("subtract_bits", self, as_bits(other))

    def __rsub__(self, other: int) -> Bits:
        return as_bits(other) - self

    def __and__(self, other: Bits | int) -> Bits:
        return Bits("and", self, as_bits(other))

    def __or__(self, other: Bits | int) -> Bits:
        return Bits("or", self, as_bits(other))

    def __xor__(self, other: Bits | int) -> Bits:
        return Bits("xor", self, as_bits(other))

    def __rand__(self, other: int) -> Bits:
        return self & other

    def __ror__(self, other: int) -> Bits:
        return self | other

    def __rxor__(self, other: int) -> Bits:
        return self ^ other

    def __invert__(self) -> Bits:
        return Bits("invert", self)

    def __lshift__(self, count: int) -> Bits:
        return _shift(self, count, 1)

    def __rshift__(self, count: int) -> Bits:
        return _shift(self, count, -1)

    def __eq__(self, other: Bits | int) -> Mask:  # type: ignore[override]
        return Mask(("zero",), (self if _is_zero(other) else self ^ other,))

    def __ne__(self, other: Bits | int) -> Mask:  # type: ignore[override]
        return ~(self == other)

    def as_float(self) -> Lanes:
        """The same 32 bits, as an fp32 number."""
        return Lanes("reinterpret", self)

    def to_float(self) -> Lanes:
        """The value of the low 31 bits, negative if the top bit is set."""
        return Lanes("convert", self)


class Mask(Lanes):
    """The lanes in which all of some tests pass, or if `inverted` the others: 1 there, else 0."""

    _tests: tuple[str, ...]
    _tested: tuple[Term, ...]
    _inverted: bool

    def __init__(
        self, tests: tuple[str, ...], tested: tuple[Term, ...], inverted: bool = False
    ) -> None:
        self._tests = tests
        self._tested = tested
        self._inverted = inverted
        choices = as_lanes(int(not inverted)), as_lanes(int(inverted))
        Lanes.__init__(self, "select", *choices, *tested, details=tests)


Number: TypeAlias = Lanes | float


def as_lanes(value: Number) -> Lanes:
    """`value` in every lane."""
    if isinstance(value, Lanes):
        return value
    if not isinstance(value, (int, float)):
        refuse(
            "E0383",
            "a lane operation takes lanes or a number",
            help="convert bits with `.to_float()` or `.as_float()`; pass a block through `apply`",
        )
    if is_constant(value):
        return as_bits(float_bits(float(value))).as_float()
    if isinstance(value, float):
        return as_bits(float_bits(value)).as_float()
    if isinstance(value, (u32, i64, u64)):
        message = "the vector unit takes an `int`, which may not hold this integer"
        refuse("E0383", message, help="cast it with `int(...)`")
    whole = max(int(value), 1 - SIGN)
    return as_bits(whole if whole >= 0 else -whole | SIGN).to_float()


def as_bits(value: Bits | int) -> Bits:
    if isinstance(value, Bits):
        return value
    if not isinstance(value, int):
        refuse("E0383", "an operation on bits takes bits or an `int`", help="use `.bits`")
    return Bits("number", details=(int(value) >> 16 & 0xFFFF, int(value) & 0xFFFF))


def as_mask(value: Number) -> Mask:
    """A mask as it is; of a number, the lanes that are not zero."""
    return value if isinstance(value, Mask) else as_lanes(value) != 0


def where(condition: Number, chosen: Number, other: Number) -> Lanes:
    mask = as_mask(condition)
    choices = (other, chosen) if mask._inverted else (chosen, other)
    return Lanes("select", *[as_lanes(x) for x in choices], *mask._tested, details=mask._tests)


def maximum(a: Number, b: Number) -> Lanes:
    return Lanes("maximum", as_lanes(a), as_lanes(b))


def minimum(a: Number, b: Number) -> Lanes:
    return Lanes("minimum", as_lanes(a), as_lanes(b))


def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """By Horner's rule; the constant term comes first."""
    total = as_lanes(coefficients[-1])
    for index in unroll(range(len(coefficients) - 2, -1, -1)):
        total = total * x + coefficients[index]
    return total


def recip(x: Number) -> Lanes:
    return positive_recip(abs(as_lanes(x))).with_sign(x)


def positive_recip(x: Lanes) -> Lanes:
    # Subtracting the bits from these negates the exponent, and is within 5.1% between powers of 2.
    mirror = as_bits(0x7EF30000)
    x = minimum(x, mirror.as_float())
    guess = (mirror - x.bits).as_float()
    error = 1 - guess * x
    return guess * polynomial(error, (1,) * (6 if dst_is_fp32() else 3))  # 1 / (1 - error)


def _is_zero(value: Number | Bits) -> bool:
    return isinstance(value, (int, float)) and is_constant(value) and value == 0


def _is_ordinary(value: Number) -> bool:
    """Whether it is a constant from which no other number differs by a denormal, or by NaN."""
    return isinstance(value, (int, float)) and is_constant(value) and 2**-100 < abs(value) < 2**127


def _less(a: Number, b: Number) -> Mask:
    # Adding 0 turns -0 into 0, which the unit would otherwise take for the larger.
    if _is_zero(a) or _is_zero(b):
        return Mask(("negative",), ((-as_lanes(b) if _is_zero(a) else as_lanes(a)) + 0,))
    if _is_ordinary(a) or _is_ordinary(b):
        return Mask(("negative",), (as_lanes(a) - b,))
    left, right = as_lanes(a) + 0, as_lanes(b) + 0
    return minimum(left, right).bits != right.bits


def _all_of(mask: Mask) -> Mask:
    """The same lanes, as tests that must all pass."""
    return mask.bits != 0 if mask._inverted else mask


def _shift(value: Bits, count: int, direction: int) -> Bits:
    count = int(constant(count, "the distance of a shift of lanes"))
    if count < 0:
        refuse("E0383", "negative shift count")
    return (
        Bits("shift_by", value, details=(direction * count & 0xFFF,)) if count < 32 else as_bits(0)
    )
