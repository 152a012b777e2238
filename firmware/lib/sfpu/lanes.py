"""Lane operations: what one number goes through on the vector unit, said for all lanes at once.

The unit has no division and no comparison, so those operators are written in the others, in modules
that import this one. They are found late, through the package.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn, TypeAlias

from ttc.firmware.lib import sfpu
from ttc.firmware.lib.sfpu.terms import Condition, Term, no_bits
from ttc.lang.intrinsics import constant, float_bits, is_constant, refuse
from ttc.lang.kernel import unroll
from ttc.lang.scalars import i64, u32, u64

if TYPE_CHECKING:
    import ttc.firmware.lib.sfpu.blocks  # noqa: F401 (and with it the modules that are found late)
    from ttc.firmware.lib.sfpu.integers import Mask

SIGN = 0x80000000


class Lanes(Term):
    """An fp32 number in each lane. The other operand may be a constant or a run-time scalar."""

    def __add__(self, other: Number) -> Lanes:
        return Lanes("add", self, as_lanes(other))

    def __radd__(self, other: Number) -> Lanes:
        return self + other

    def __sub__(self, other: Number) -> Lanes:
        return Lanes("add", self, Lanes("negate", as_lanes(other)))

    def __rsub__(self, other: Number) -> Lanes:
        return Lanes("add", Lanes("negate", self), as_lanes(other))

    def __mul__(self, other: Number) -> Lanes:
        return Lanes("multiply", self, as_lanes(other))

    def __rmul__(self, other: Number) -> Lanes:
        return self * other

    def __truediv__(self, other: Number) -> Lanes:
        return sfpu.division.divide(self, other)

    def __rtruediv__(self, other: Number) -> Lanes:
        return sfpu.division.divide(other, self)

    def __pow__(self, other: Number) -> Lanes:
        return sfpu.functions.power(self, other)

    def __rpow__(self, other: Number) -> Lanes:
        return sfpu.functions.power(other, self)

    def __neg__(self) -> Lanes:
        return Lanes("negate", self)

    def __abs__(self) -> Lanes:
        return Lanes("absolute", self)

    def __lt__(self, other: Number) -> Mask:
        return sfpu.integers.Mask(sfpu.ordering.less(self, other))

    def __gt__(self, other: Number) -> Mask:
        return sfpu.integers.Mask(sfpu.ordering.less(other, self))

    def __le__(self, other: Number) -> Mask:
        return sfpu.integers.Mask(sfpu.ordering.less_equal(self, other))

    def __ge__(self, other: Number) -> Mask:
        return sfpu.integers.Mask(sfpu.ordering.less_equal(other, self))

    def __eq__(self, other: Number) -> Mask:  # type: ignore[override]
        return sfpu.integers.Mask(sfpu.ordering.equal(self, other))

    def __ne__(self, other: Number) -> Mask:  # type: ignore[override]
        return ~(self == other)

    def __invert__(self) -> Lanes:
        return sfpu.integers.Mask(~self._truth())

    def __and__(self, other: Number) -> Lanes:
        return sfpu.integers.Mask(self._truth() & truth(other))

    def __or__(self, other: Number) -> Lanes:
        return sfpu.integers.Mask(self._truth() | truth(other))

    def __xor__(self, other: Number) -> Lanes:
        return sfpu.integers.Mask(self._truth()) != sfpu.integers.Mask(truth(other))

    def __rand__(self, other: float) -> Lanes:
        return self & other

    def __ror__(self, other: float) -> Lanes:
        return self | other

    def __rxor__(self, other: float) -> Lanes:
        return self ^ other

    def __floordiv__(self, other: Number) -> Lanes:
        needs_integers("`//` and `%` take", "for floats, write `floor(x / y)`")

    def __lshift__(self, other: Number) -> Lanes:
        needs_integers("`<<` and `>>` take", "multiply by a power of two, or shift `.bits`")

    __rfloordiv__ = __floordiv__
    __mod__ = __floordiv__
    __rmod__ = __floordiv__
    __rlshift__ = __lshift__
    __rshift__ = __lshift__
    __rrshift__ = __lshift__

    def _truth(self) -> Condition:
        return ~no_bits(canonical(self))

    def _as_i32(self) -> Bits:
        return sfpu.conversions.to_i32(self)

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
            return Bits("add_small", self, details=(int(other),)) if other else self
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
        return sfpu.integers.Mask(no_bits(self ^ other))

    def __ne__(self, other: Bits | int) -> Mask:  # type: ignore[override]
        return ~(self == other)

    def as_float(self) -> Lanes:
        """The same 32 bits, as an fp32 number."""
        return Lanes("reinterpret", self)

    def to_float(self) -> Lanes:
        """The value of the low 31 bits, negative if the top bit is set."""
        return Lanes("convert", self)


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
    if is_constant(value) or isinstance(value, float):
        return Lanes("number", details=_halves(float_bits(float(value))))
    whole = max(as_int(value), 1 - SIGN)
    return as_bits(whole if whole >= 0 else -whole | SIGN).to_float()


def as_float(value: Number) -> Lanes:
    """As `as_lanes`, but integers too then have the operators of floats."""
    return Lanes("as_float", as_lanes(value))


def as_int(value: int) -> int:
    """A run-time integer as an `int`, if that is sure to hold it."""
    if isinstance(value, (u32, i64, u64)):
        message = "the vector unit takes an `int`, which may not hold this integer"
        refuse("E0383", message, help="cast it with `int(...)`")
    return int(value)


def as_bits(value: Bits | int) -> Bits:
    """The low 32 bits of `value` in every lane."""
    if isinstance(value, Bits):
        return value
    if not isinstance(value, int):
        refuse("E0383", "an operation on bits takes bits or an `int`", help="use `.bits`")
    return Bits("number", details=_halves(int(value)))


def truth(value: Number) -> Condition:
    """The lanes that are not zero."""
    if isinstance(value, int) and not is_constant(value):
        return ~no_bits(as_bits(as_int(value)))
    return as_lanes(value)._truth()


def pick(condition: Condition, chosen: Number, other: Number) -> Lanes:
    """`chosen` in the lanes of `condition`, and `other` in the rest."""
    return Lanes("where", as_lanes(chosen), as_lanes(other), condition)


def pick_bits(condition: Condition, chosen: Bits | int, other: Bits | int) -> Bits:
    """As `pick`, of words."""
    return Bits("where", as_bits(chosen), as_bits(other), condition)


def larger(a: Number, b: Number) -> Lanes:
    """The later in the unit's own order: -NaN, -inf, and so on to -0, 0, inf and NaN."""
    return Lanes("larger", as_lanes(a), as_lanes(b))


def smaller(a: Number, b: Number) -> Lanes:
    """The earlier in that order."""
    return Lanes("smaller", as_lanes(a), as_lanes(b))


def canonical(x: Lanes) -> Lanes:
    """`x + 0`, which makes 0 of -0 and of denormals, and is never merged with another sum."""
    return Lanes("canonical", x)


def later(function: Callable[..., Lanes], *operands: Term, steady: bool = False) -> Lanes:
    """`function(*operands, precise)`, once the compiler knows whether fp32's precision is needed.

    A `steady` function does not magnify the relative errors of its operands.
    """
    operands = tuple([as_float(x) if isinstance(x, Lanes) else x for x in operands])
    return Lanes("steady function" if steady else "function", *operands, details=(function,))


def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """The polynomial in x with these coefficients, of which the constant term comes first."""
    total = as_lanes(coefficients[-1])
    for index in unroll(range(len(coefficients) - 2, -1, -1)):
        total = total * x + coefficients[index]
    return total


def needs_integers(subject: str, help: str) -> NoReturn:
    """Refuse an operator that only integers have."""
    refuse("E0385", f"{subject} integers that fit i32, and this has another number", help)


def _halves(word: int) -> tuple[int, int]:
    return word >> 16 & 0xFFFF, word & 0xFFFF


def _shift(value: Bits, count: int, direction: int) -> Bits:
    count = int(constant(count, "the distance of a shift of lanes"))
    if count < 0:
        refuse("E0383", "negative shift count")
    if count == 0:
        return value
    return Bits("shift_by", value, details=(direction * count,)) if count < 32 else as_bits(0)
