"""The elementwise functions of `ttc.math`. Each takes blocks, or inside `apply` lanes."""

from collections.abc import Callable
from typing import Any, TypeVar

from ttc.firmware.lib.compute.expression import Expression, lanewise
from ttc.firmware.lib.sfpu import conversions, division, functions, integers, ordering
from ttc.firmware.lib.sfpu.dst import index
from ttc.firmware.lib.sfpu.integers import Integers, Mask, as_integers
from ttc.firmware.lib.sfpu.lanes import Lanes, Number, as_float, as_lanes, later
from ttc.firmware.lib.sfpu.terms import Term
from ttc.lang.intrinsics import constant

Elements = TypeVar("Elements", Expression, Lanes)


def apply(function: Callable[..., Lanes | float], *operands: Expression | float) -> Expression:
    """`function` of each element. It gets a block as `Lanes`, and a scalar as it is."""
    return lanewise(function, *operands)


def _each(function: Callable[..., Any], *operands: Any) -> Any:
    """`function` of lanes at once, or of blocks when they are stored."""
    on_lanes = [operand for operand in operands if isinstance(operand, Term)]
    return function(*operands) if on_lanes else lanewise(function, *operands)


def _unary(function: Callable[[Lanes], Lanes], x: Elements | float) -> Elements:
    result: Elements = _each(lambda value: function(_typed(value)), x)
    return result


def _typed(value: Number) -> Lanes:
    whole = as_integers(value)
    return as_lanes(value) if whole is None else whole


def _real(
    x: Elements | float,
    function: Callable[[Lanes, bool], Lanes],
    rough: Callable[[Lanes], Lanes] | None = None,
    approx: bool = False,
) -> Elements:
    """A function of floats, which converts an integer first."""
    if rough is not None and constant(approx, "`approx`"):
        return _unary(lambda x: rough(as_float(x)), x)
    return _unary(lambda x: later(function, x), x)


def exp(x: Elements | float, *, approx: bool = False) -> Elements:
    """e to the power of each element; 0 for -inf. With `approx`, quicker and within 0.21%."""
    return _real(x, functions.exp, functions.rough_exp, approx)


def log(x: Elements | float) -> Elements:
    """The natural logarithm."""
    return _real(x, functions.log)


def recip(x: Elements | float, *, approx: bool = False) -> Elements:
    """1 / x. With `approx`, quicker and within 0.6%, for an x that is not 0."""
    if constant(approx, "`approx`"):
        return _unary(lambda x: division.rough_recip(as_float(x)), x)
    return _unary(division.recip, x)


def sqrt(x: Elements | float) -> Elements:
    """The square root."""
    return _real(x, functions.sqrt)


def rsqrt(x: Elements | float, *, approx: bool = False) -> Elements:
    """1 / sqrt(x). With `approx`, quicker and within 0.21%, for a finite x above 0."""
    return _real(x, functions.rsqrt, functions.rough_rsqrt, approx)


def sin(x: Elements | float) -> Elements:
    """The sine of an angle in radians; NaN if its magnitude is above 524,288."""
    return _unary(lambda x: later(functions.sin, Lanes("at_full_precision", x)), x)


def cos(x: Elements | float) -> Elements:
    """The cosine of an angle in radians; NaN if its magnitude is above 524,288."""
    return _unary(lambda x: later(functions.cos, Lanes("at_full_precision", x)), x)


def tanh(x: Elements | float) -> Elements:
    """The hyperbolic tangent."""
    return _real(x, functions.tanh)


def sigmoid(x: Elements | float, *, approx: bool = False) -> Elements:
    """1 / (1 + exp(-x)). With `approx`, quicker and within 0.8%."""
    return _real(x, functions.sigmoid, functions.rough_sigmoid, approx)


def gelu(x: Elements | float, *, approx: bool = False) -> Elements:
    """GELU in its exact form, with erf. With `approx`, quicker and off by at most 0.0035."""
    return _real(x, functions.gelu, functions.rough_gelu, approx)


def silu(x: Elements | float, *, approx: bool = False) -> Elements:
    """x * sigmoid(x). With `approx`, quicker and off by at most 0.0045."""
    return _real(x, functions.silu, functions.rough_silu, approx)


def relu(x: Elements | float) -> Elements:
    """maximum(x, 0)."""
    return _unary(lambda x: integers.maximum(x, 0), x)


def abs(x: Elements | float) -> Elements:
    """The magnitude."""
    return _unary(lambda x: x.__abs__(), x)


def neg(x: Elements | float) -> Elements:
    """-x."""
    return _unary(lambda x: -x, x)


def square(x: Elements | float) -> Elements:
    """x * x."""
    return _unary(lambda x: x * x, x)


def floor(x: Elements | float) -> Elements:
    """The largest whole number that is not above x. A float stays a float."""
    return _unary(lambda x: x if isinstance(x, Integers) else conversions.floor(x), x)


def isnan(x: Elements | float) -> Elements:
    """1 where x is NaN, and 0 elsewhere."""
    return _unary(lambda x: Mask(ordering.is_nan(x)), x)


def power(x: Elements | float, y: Elements | float) -> Elements:
    """x to the power y. A constant whole `y` up to 64 is done by multiplying."""
    result: Elements = _each(lambda x, y: _typed(x) ** y, x, y)
    return result


def maximum(x: Elements | float, y: Elements | float) -> Elements:
    """The larger of each pair, or NaN if either is."""
    result: Elements = _each(integers.maximum, x, y)
    return result


def minimum(x: Elements | float, y: Elements | float) -> Elements:
    """The smaller of each pair, or NaN if either is."""
    result: Elements = _each(integers.minimum, x, y)
    return result


def clamp(x: Elements | float, low: Elements | float, high: Elements | float) -> Elements:
    """`minimum(maximum(x, low), high)`, as NumPy's `clip`."""
    return minimum(maximum(x, low), high)


def where(condition: Elements, chosen: Elements | float, other: Elements | float) -> Elements:
    """`chosen` where `condition` holds, or is not zero; `other` elsewhere."""
    result: Elements = _each(integers.where, condition, chosen, other)
    return result


def row_index() -> Expression:
    """Each element's row in the block that is being stored, as an integer from 0."""
    return lanewise(lambda: index(0))


def col_index() -> Expression:
    """Each element's column in the block that is being stored, as an integer from 0."""
    return lanewise(lambda: index(1))
