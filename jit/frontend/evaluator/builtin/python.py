"""Python's builtins, as far as a kernel has them, and the casts."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

from ttc.frontend.evaluator import (
    constants,
    integers,
    operators,
    records,
    sequences,
    shadows,
    widths,
)
from ttc.frontend.evaluator.builtin import printing
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import (
    NUMBERS,
    SCALAR_TYPES,
    SCALARS,
    Class,
    List,
    Pointer,
    Range,
    Record,
    Subscripted,
    Text,
    Unrolled,
    View,
    describe,
    is_constant,
    is_iterator,
    is_plain,
)
from ttc.ir import limits
from ttc.ir import nodes as ir
from ttc.lang import scalars

_ZERO: Any = ast.Constant(0)
CONSTANT_ONLY = (bin, chr, hex, ord, round)
LIBRARY_ONLY = {
    "NotImplemented",
    "classmethod",
    "hasattr",
    "iter",
    "property",
    "slice",
    "staticmethod",
}
_PYTHON_TYPES: dict[type, type] = {
    List: list,
    ir.Storage: list,
    Pointer: scalars.Ptr,
    Range: range,
    Text: str,
}


def _cast(to: type, cx: Context, value: Any = 0, /) -> Any:
    wanted = SCALAR_TYPES[to]
    if to is bool:
        return operators.truth(cx, value)
    if type(value) is Record and f"__{to.__name__}__" in value.cls.members:
        return records.call_method(cx, value, f"__{to.__name__}__")
    if type(value) is Pointer:
        value = value.address
    if type(value) in (str, *NUMBERS) or (to is float and type(value) is ir.Literal):
        value = constants.guarded(cx, float if to is float else int, value)
        if to is int or to is float:
            return value
    return integers.convert(cx, shadows.without(cx, value), wanted)


def _operands(cx: Context, values: Sequence[Any], are_arguments: bool) -> Sequence[Any]:
    """As for an operator. A constant that comes out of a sequence counts as named."""
    if cx.in_library:
        return values
    nodes = getattr(cx.frame.node, "args", []) if are_arguments else []
    return widths.operands(cx, "+", values, nodes if len(nodes) == len(values) else repeat(None))


def _divmod(cx: Context, a: Any, b: Any, /) -> tuple[Any, Any]:
    a, b = _operands(cx, (a, b), are_arguments=True)
    return operators.binary(cx, "//", a, b), operators.binary(cx, "%", a, b)


def _extreme(symbol: str, cx: Context, first: Any, /, *others: Any) -> Any:
    values = (first, *others) if others else sequences.items(cx, first)
    if not values:
        cx.fail("E0210", "this always raises ValueError: the sequence is empty")
    return operators.extreme(cx, symbol, _operands(cx, values, are_arguments=bool(others)))


def _sum(cx: Context, items: Any, /, start: Any = 0) -> Any:
    if type(start) is str:
        cx.fail("E0210", "this always raises TypeError: `sum` does not join strings")
    call = cx.frame.node
    given = (
        [*call.args[1:], *(each.value for each in call.keywords)] if type(call) is ast.Call else []
    )
    total, source = start, given[0] if given else _ZERO
    for item in sequences.each(cx, items):
        pair = (
            (total, item)
            if cx.in_library
            else widths.operands(cx, "+", (total, item), (source, None))
        )
        total, source = operators.binary(cx, "+", *pair), None
    return widths.noted(cx, total)


def _view(cx: Context, kind: str, sources: tuple[Any, ...], *more: Any) -> Any:
    sources = tuple(sequences.iterable(cx, source) for source in sources)
    if Unrolled in map(type, sources):
        cx.fail("E0203", "`ttc.unroll` must be outermost", f"write `ttc.unroll({kind}(...))`")
    return View(kind, (*sources, *more))


def _enumerate(cx: Context, iterable: Any, start: Any = 0) -> Any:
    sequences.require_integer(cx, start, "the start of `enumerate`")
    return _view(cx, "enumerate", (iterable,), sequences.widened(cx, start))


def _sized(cx: Context, value: Any) -> Any:
    if is_iterator(value):
        cx.fail("E0210", "this always raises TypeError: an iterator has no length")
    return value


def _zip(cx: Context, *sources: Any, strict: bool = False) -> Any:
    lengths = (sequences.known_length(cx, each, limits.ARRAY_LENGTH) for each in sources)
    if operators.truth(cx, strict) and len(set(lengths)) > 1:
        cx.fail("E0210", "this always raises ValueError: the lengths differ")
    return _view(cx, "zip", sources)


def _sorted(cx: Context, items: Any, /, *, reverse: bool = False) -> Any:
    values = sequences.items(cx, items)
    if not is_plain((*values, reverse)):
        cx.fail("E0207", "`sorted` takes only what is known at compile time")
    return constants.guarded(cx, sorted, values, reverse=reverse)


def _str(cx: Context, value: Any = "", /) -> Any:
    value = integers.number(value)
    return constants.bounded(cx, str(value)) if is_plain(value) else Text(((value, ""),))


def _isinstance(cx: Context, value: Any, kinds: Any, /) -> bool:
    if type(kinds) is tuple:
        return any(_isinstance(cx, value, kind) for kind in kinds)
    if type(kinds) is Subscripted:
        kinds = kinds.origin
    if type(kinds) is Class:
        return type(value) is Record and value.cls.derives_from(kinds)
    if kinds is None:
        return value is None
    if not isinstance(kinds, type):
        cx.fail("E0204", f"`isinstance` takes a type, and this is {describe(kinds)}")
    if type(value) in SCALARS and type(value) not in NUMBERS:
        return value.type == SCALAR_TYPES.get(kinds) or (kinds is int and value.type != ir.FLOAT)
    if type(value) in _PYTHON_TYPES:
        return kinds is _PYTHON_TYPES[type(value)]
    if type(value) is Record:
        return kinds is tuple and value.cls.is_tuple
    return isinstance(value, kinds) and (
        records.is_native(value) or kinds is not tuple or type(value) is tuple
    )


def _hasattr(cx: Context, value: Any, name: str, /) -> bool:
    if type(value) is Record:
        return name in value.fields or name in value.cls.members
    return is_constant(value) and hasattr(value, name)


def _describe(descriptor: type, cx: Context, function: Any, /) -> Any:
    return records.Described(descriptor, function)


HANDLERS: dict[object, Callable[..., Any]] = {
    **{scalar: partial(_cast, scalar) for scalar in SCALAR_TYPES if isinstance(scalar, type)},
    **{kind: partial(_describe, kind) for kind in (classmethod, property, staticmethod)},
    abs: lambda cx, value, /: operators.unary(cx, "abs", value),
    all: lambda cx, items, /: operators.search(cx, False, items, operators.truth),
    any: lambda cx, items, /: operators.search(cx, True, items, operators.truth),
    divmod: _divmod,
    enumerate: _enumerate,
    hasattr: _hasattr,
    isinstance: _isinstance,
    iter: lambda cx, items, /: sequences.iterable(cx, items),
    len: lambda cx, items, /: sequences.length(cx, _sized(cx, items)),
    list: lambda cx, items=(), /: constants.bounded(cx, List(sequences.items(cx, items))),
    max: partial(_extreme, ">"),
    min: partial(_extreme, "<"),
    pow: lambda cx, base, exp: operators.binary(cx, "**", base, exp),
    print: lambda cx, *values, sep=" ", end="\n": printing.emit_print(cx, values, sep, end),
    range: lambda cx, *bounds: sequences.make_range(cx, *bounds),
    reversed: lambda cx, items, /: _view(cx, "reversed", (_sized(cx, items),)),
    slice: lambda cx, first, /, *others: slice(first, *others[:2]),
    sorted: _sorted,
    str: _str,
    sum: _sum,
    tuple: lambda cx, items=(), /: constants.bounded(cx, sequences.items(cx, items)),
    zip: _zip,
}
BUILTINS: dict[str, Any] = {
    **{f.__name__: f for f in (*HANDLERS, *CONSTANT_ONLY, dict) if f.__module__ == "builtins"},  # type: ignore[attr-defined]
    "NotImplemented": NotImplemented,
}
