"""Lets `print` show Python's `True` or `3`, where one variable holds an `int` or a `float` too.

Such a variable has a shadow: the number as it was before it was converted, or `NONE` on a path
where it was not. Only `print` can tell the difference, so there are none when prints are off.
"""

from collections.abc import Sequence
from typing import Any

from ttc.frontend.evaluator import integers
from ttc.frontend.evaluator.context import Context
from ttc.ir import nodes as ir

NONE = ir.Literal(ir.I64, ir.I64.lowest)


def are_kept(cx: Context) -> bool:
    """Whether the code being evaluated has them."""
    return cx.target.dprint and not cx.in_library


def are_needed(kind: ir.Type, values: Sequence[Any]) -> bool:
    """Whether any of `values` would print differently as a value of this type."""
    return any(_is_converted(value, kind) or getattr(value, "shadow", None) for value in values)


def variable_for(kind: ir.Type, values: Sequence[Any], non_negative: bool = False) -> ir.Variable:
    """A variable to hold each of `values` in turn."""
    variable = ir.Variable(kind, non_negative)
    if are_needed(kind, values):
        variable.shadow = ir.Variable(ir.I64)
    return variable


def _is_converted(value: Any, kind: ir.Type) -> bool:
    if kind == ir.FLOAT:
        return type(value) is int and ir.I64.holds(value)
    return kind != ir.BOOL and integers.type_of(value) == ir.BOOL


def of(cx: Context, value: Any, kind: ir.Type) -> ir.Operand:
    """The shadow of `value`, once it is converted to this type."""
    if _is_converted(value, kind):
        return integers.convert(cx, value, ir.I64)
    return getattr(value, "shadow", None) or NONE


def without(cx: Context, value: Any) -> Any:
    """`value` as a cast or an operator gives it."""
    if type(value) is not ir.Value or not value.shadow:
        return value
    return cx.compute("bitcast", value.type, value, non_negative=value.non_negative)


def after(cx: Context, symbol: str, a: Any, b: Any, result: Any) -> Any:
    """The result of an operator, which is a `bool` only if it is bitwise and both operands are."""
    result = without(cx, result)
    if symbol in ("&", "|", "^") and type(result) is ir.Value and result.type != ir.BOOL:
        sides = [of(cx, side, result.type) for side in (a, b)]
        if NONE not in sides:
            are_bools = integers.compare(cx, ">=", integers.arithmetic(cx, "|", *sides), 0)
            result.shadow = integers.select(
                cx, are_bools, integers.convert(cx, result, ir.I64), NONE
            )
    return result
