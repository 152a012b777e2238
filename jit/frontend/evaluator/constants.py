"""Computing with constants under CPython, within bounds on their size."""

import math
import re
from collections.abc import Callable
from typing import Any

from ttc.frontend.evaluator import integers, widths
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import (
    NUMBERS,
    SCALARS,
    SEQUENCES,
    Generator,
    List,
    Record,
    Unrolled,
    View,
    describe,
    is_block,
    is_computed_block,
    is_constant,
    is_iterator,
    parts,
)
from ttc.ir import limits
from ttc.ir import nodes as ir

# Functions whose cost grows with the value of an argument, and the largest that each may get.
_COSTLY = {math.factorial: 500, math.comb: 4096, math.perm: 4096, round: limits.INTEGER_BITS}
UNCHECKED = (Generator, Record, Unrolled, View)  # other values are `bounded` as they are made
_SMALL = frozenset((*SCALARS, type(None)))
_NESTED = frozenset((list, tuple))
_DICT_VIEWS = frozenset(map(type, ({}.keys(), {}.values(), {}.items())))
_RAISED_BY_PYTHON = (ArithmeticError, LookupError, TypeError, ValueError)


def known(cx: Context, value: Any, kind: type, what: str) -> Any:
    """`value`, which must be a constant of this kind."""
    value = integers.number(known_value(cx, value, what))
    if not isinstance(value, kind):
        cx.fail("E0204", f"{what} must be of type `{kind.__name__}`, and is {describe(value)}")
    return value


def known_value(cx: Context, value: Any, what: str) -> Any:
    """`value`, which must be a constant, without its fixed width."""
    if not is_constant(value):
        help = "make it a `Const` parameter, or a loop variable of `ttc.unroll`"
        cx.fail("E0207", f"{what} must be known at compile time", help, deliberate=True)
    return integers.number(value)


def fold(cx: Context, symbol: str, a: float, b: float) -> Any:
    """`a symbol b` on plain numbers, which are as wide as Python's."""
    if isinstance(a, int) and isinstance(b, int) and b > limits.INTEGER_BITS // 64:
        growth = b if symbol == "<<" else b * (abs(a).bit_length() - 1) if symbol == "**" else 0
        if a and growth > limits.INTEGER_BITS:
            _too_large(cx)
    try:
        result = integers.ARITHMETIC[symbol](a, b)
    except _RAISED_BY_PYTHON as error:
        _would_raise(cx, error)
    if type(result) is int:
        if not -0x80000000 <= result <= 0x7FFFFFFF:
            widths.note(cx, widths.TOO_WIDE)
            bounded(cx, result)
        elif symbol == ">>" and a > 0x7FFFFFFF:  # by a run-time count, it would be unsigned
            widths.note(cx, widths.TOO_WIDE)
    elif type(result) is complex:
        cx.fail("E0203", "this gives a complex number, and kernels have none")
    return result


def join_or_repeat(cx: Context, symbol: str, a: Any, b: Any) -> Any:
    """`+` and `*` on tuples, lists and strings, or None where that is not what this is."""
    kinds = (str, *SEQUENCES)
    if symbol == "+" and type(a) is type(b) and type(a) in kinds:
        return bounded(cx, type(a)(a + b))
    items, times = (a, integers.number(b)) if type(a) in kinds else (b, integers.number(a))
    if symbol != "*" or type(items) not in kinds or type(times) not in (int, bool):
        return None
    if len(items) * times > limits.SEQUENCE_LENGTH:
        _too_large(cx)
    return bounded(cx, type(items)(items * max(0, min(times, limits.SEQUENCE_LENGTH))))


def guarded(cx: Context, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call a trusted function on constants. What it raises becomes an error at the line."""
    plain = [_as_python(argument) for argument in arguments]
    named = {name: _as_python(value) for name, value in keywords.items()}
    is_users = not cx.frame.file.library
    if is_users:
        _refuse_costly(cx, function, plain, named)
    try:
        result = function(*plain, **named)
    except _RAISED_BY_PYTHON as error:
        _would_raise(cx, error)
    return bounded(cx, from_python(result)) if is_users else from_python(result)


def _refuse_costly(cx: Context, function: Any, plain: list[Any], named: dict[str, Any]) -> None:
    given = [*(plain[1:] if function is round else plain), *named.values()]
    if function is not round and not is_math(function):
        return
    numbers = [n for each in given for n in (each if type(each) in _NESTED else [each])]
    if function is not round and not all(type(n) in (*NUMBERS, type(None)) for n in numbers):
        cx.fail("E0204", f"`{function.__name__}` takes numbers")  # or it could repeat a string
    whole = [abs(n) for n in numbers if type(n) is int]
    is_product = function in (math.prod, math.lcm)
    if max(whole, default=0) > _COSTLY.get(function, math.inf) or (
        is_product and sum(n.bit_length() for n in whole if n > 1) > 4 * limits.INTEGER_BITS
    ):
        _too_large(cx)


def is_math(function: Any) -> bool:
    """Whether it is a function of Python's `math`."""
    return getattr(function, "__module__", None) in ("math", "math.integer")


def formatted(cx: Context, value: Any, spec: str) -> str:
    """`format(value, spec)`, within a bound on its length."""
    if any(len(digits) > 3 for digits in re.findall(r"\d+", spec)):
        cx.fail("E0103", "a format's width and precision are limited to 999")
    return guarded(cx, format, value, spec)  # type: ignore[no-any-return]


def from_python(value: Any) -> Any:
    """A result of CPython's, as the evaluator holds it."""
    kind = type(value)
    if kind is list or (kind is tuple and not _NESTED.isdisjoint(map(type, value))):
        return (List if kind is list else tuple)(map(from_python, value))
    return View("dict", (tuple(value),)) if kind in _DICT_VIEWS else value


def _as_python(value: Any) -> Any:
    if type(value) in SEQUENCES:
        return (list if type(value) is List else tuple)(map(_as_python, value))
    return value.number if type(value) is ir.Literal else value


def bounded(cx: Context, value: Any) -> Any:
    """`value`, if it can be kept: it is not too large, and going through it does not use it up."""
    if type(value) is int:
        if value.bit_length() > limits.INTEGER_BITS:
            _too_large(cx)
        return value
    # Nested items count too: `t = (t, t)` doubles a tuple without making it longer.
    total, pending = 0, [value]
    for each in pending:
        if is_iterator(each):
            help = "write it where it is used, or wrap it in `tuple(...)`"
            cx.fail("E0203", "an iterator cannot be kept, since Python would use it up", help)
        if type(each) is str:
            total += len(each)
        elif (type(each) is not Record or is_computed_block(each)) and (inner := parts(each)):
            total += len(inner)
            pending += [part for part in inner if type(part) not in _SMALL]
        if total > limits.SEQUENCE_LENGTH:
            _too_large(cx, value)
    cx.step(total // 32)
    return value


def _would_raise(cx: Context, error: Exception) -> Any:
    cx.fail("E0210", f"this always raises {type(error).__name__}: {error}")


def _too_large(cx: Context, value: Any = None) -> Any:
    if is_block(value):
        cx.fail("E0365", "this expression is too large to store", "store parts of it in a `Local`")
    cx.fail(
        "E0103",
        "this constant would be too large",
        f"an integer may have {limits.INTEGER_BITS:,} bits, "
        f"and a tuple or a string {limits.SEQUENCE_LENGTH:,} items",
    )
