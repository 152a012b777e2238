"""The elementwise functions of `ttc.math`. Each takes blocks, or inside `apply` lanes."""

from collections.abc import Callable
from typing import Any, TypeVar

from ttc.firmware.lib.compute.expression import Expression, lanewise
from ttc.firmware.lib.sfpu import functions, lanes
from ttc.firmware.lib.sfpu.dst import Index
from ttc.firmware.lib.sfpu.lanes import Lanes, Term, as_lanes

Elements = TypeVar("Elements", Expression, Lanes)


def apply(function: Callable[..., Lanes | float], *operands: Expression | float) -> Expression:
    """`function` of each element. It gets a block as `Lanes`, and a scalar as it is."""
    return lanewise(function, *operands)


def _each(function: Callable[..., Any], *operands: Any) -> Any:
    """`function` of lanes at once, or of blocks when they are stored."""
    on_lanes = [operand for operand in operands if isinstance(operand, Term)]
    return function(*operands) if on_lanes else lanewise(function, *operands)


def _unary(function: Callable[[Lanes], Lanes], x: Elements) -> Elements:
    if isinstance(x, Expression):
        return lanewise(function, x)
    result: Elements = _each(lambda value: function(as_lanes(value)), x)
    return result


def exp(x: Elements) -> Elements:
    """e to the power of each element; 0 for -inf."""
    return _unary(functions.exp, x)


def log(x: Elements) -> Elements:
    """The natural logarithm."""
    return _unary(functions.log, x)


def recip(x: Elements) -> Elements:
    """1 / x."""
    return _unary(lanes.recip, x)


def sqrt(x: Elements) -> Elements:
    """The square root."""
    return _unary(functions.sqrt, x)


def rsqrt(x: Elements) -> Elements:
    """1 / sqrt(x)."""
    return _unary(functions.rsqrt, x)


def tanh(x: Elements) -> Elements:
    """The hyperbolic tangent."""
    return _unary(functions.tanh, x)


def sigmoid(x: Elements) -> Elements:
    """1 / (1 + exp(-x))."""
    return _unary(functions.sigmoid, x)


def gelu(x: Elements) -> Elements:
    """x times the normal distribution function of x: the exact form, not the one with tanh."""
    return _unary(functions.gelu, x)


def silu(x: Elements) -> Elements:
    """x * sigmoid(x)."""
    return _unary(functions.silu, x)


def relu(x: Elements) -> Elements:
    """maximum(x, 0)."""
    return _unary(functions.relu, x)


def abs(x: Elements) -> Elements:
    """The magnitude."""
    return _unary(Lanes.__abs__, x)


def neg(x: Elements) -> Elements:
    """-x."""
    return _unary(Lanes.__neg__, x)


def square(x: Elements) -> Elements:
    """x * x."""
    return _unary(functions.square, x)


def power(x: Elements | float, y: Elements | float) -> Elements:
    """x to the power y. A constant whole `y` up to 64 is done by multiplying."""
    result: Elements = _each(functions.power, x, y)
    return result


def maximum(x: Elements | float, y: Elements | float) -> Elements:
    """The larger of each pair."""
    result: Elements = _each(lanes.maximum, x, y)
    return result


def minimum(x: Elements | float, y: Elements | float) -> Elements:
    """The smaller of each pair."""
    result: Elements = _each(lanes.minimum, x, y)
    return result


def where(condition: Elements, chosen: Elements | float, other: Elements | float) -> Elements:
    """`chosen` where `condition` holds, or is not zero; `other` elsewhere."""
    result: Elements = _each(lanes.where, condition, chosen, other)
    return result


def row_index() -> Expression:
    """Each element's row in the block that is being stored, from 0."""
    return lanewise(lambda: Index(0))


def col_index() -> Expression:
    """Each element's column in the block that is being stored, from 0."""
    return lanewise(lambda: Index(1))
