"""What a RISC can do with a run-time `float`, by integer operations on its fp32 bits."""

import math
import struct
from typing import Any

from ttc.frontend.evaluator import integers, operators, widths
from ttc.frontend.evaluator.context import Context
from ttc.ir import nodes as ir

_MAGNITUDE, _INFINITY = 0x7FFFFFFF, 0x7F800000
TOO_FINE = "has a constant that a 32-bit `float` does not hold"


def is_float(scalar: Any) -> bool:
    """Whether it is a float of 32 bits, as opposed to one of Python's."""
    return type(scalar) in (ir.Value, ir.Literal) and scalar.type == ir.FLOAT


def rounded(number: float) -> float:
    """The nearest fp32."""
    return as_number(ir.Literal(ir.FLOAT, integers.float_bits(number)))


def as_number(constant: Any) -> float:
    """A constant of any type, as Python's number."""
    if is_float(constant):
        return float(struct.unpack("<f", struct.pack("<I", constant.number))[0])
    return integers.number(constant)  # type: ignore[no-any-return]


def compare(cx: Context, symbol: str, a: Any, b: Any) -> Any:
    """IEEE's comparison: the zeros are equal, and NaN is unequal to everything."""
    if symbol == "!=":
        return operators.negate(cx, compare(cx, "==", a, b))
    if not is_float(a):
        return compare(cx, operators.MIRRORED[symbol], b, a)
    if not is_float(b):
        if type(b) is ir.Value:
            integers.refuse_float(cx)
        exact = integers.number(b)
        b = rounded(exact)
        # A float means the fp32 that an argument would be, unless it is beyond all of them.
        if b != exact and (isinstance(exact, int) or b == 0 or math.isinf(b)):
            if symbol == "==":
                return False
            symbol = symbol[0] + "=" * ((b < exact) == (symbol[0] == "<"))
    (left, left_is_number), (right, right_is_number) = _ordered(cx, a), _ordered(cx, b)
    are_numbers = operators.binary(cx, "&", left_is_number, right_is_number)
    holds = operators.binary(cx, "&", operators.compare(cx, symbol, left, right), are_numbers)
    return operators.truth(cx, holds)


def unary(cx: Context, symbol: str, value: Any) -> Any:
    """`-`, `+` and "abs", which only touch the sign."""
    if symbol == "~":
        integers.refuse_float(cx)
    operator, mask = {"-": ("^", ~_MAGNITUDE), "abs": ("&", _MAGNITUDE), "+": ("|", 0)}[symbol]
    bits = integers.convert(cx, operators.binary(cx, operator, _bits(cx, value), mask), ir.INT)
    return cx.compute("bitcast", ir.FLOAT, bits)


def note_comparison(cx: Context, symbol: str, a: float, b: float) -> None:
    """Constants are compared, which as run-time values would have been rounded first."""
    holds = integers.COMPARISONS[symbol]
    if not cx.in_library and holds(a, b) != holds(rounded(a), rounded(b)):
        widths.note(cx, TOO_FINE)


def _bits(cx: Context, value: Any) -> Any:
    if type(value) is ir.Value:
        return cx.compute("bitcast", ir.INT, value)
    return ir.INT.wrap(value.number if type(value) is ir.Literal else integers.float_bits(value))


def _ordered(cx: Context, value: Any) -> tuple[Any, Any]:
    """An integer that sorts as the float does, and whether the float is no NaN."""
    bits = _bits(cx, value)
    magnitude = operators.binary(cx, "&", bits, _MAGNITUDE)
    sign = operators.binary(cx, ">>", bits, 31)
    ordered = operators.binary(cx, "-", operators.binary(cx, "^", magnitude, sign), sign)
    return ordered, operators.compare(cx, "<=", magnitude, _INFINITY)
