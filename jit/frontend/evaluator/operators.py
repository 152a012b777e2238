"""Operators on values of any kind: folded, emitted, or handed to a record's special methods."""

import ast
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ttc.chips.formats import Format
from ttc.frontend.evaluator import (
    access,
    constants,
    expressions,
    floats,
    imports,
    integers,
    phi,
    records,
    sequences,
    shadows,
    widths,
)
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import (
    NUMBERS,
    SCALARS,
    SEQUENCES,
    Class,
    Function,
    Pointer,
    Range,
    Record,
    Text,
    View,
    describe,
    identity,
    is_plain,
)
from ttc.ir import nodes as ir

T = TypeVar("T")
_METHODS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "<<": "lshift",
    ">>": "rshift",
    "&": "and",
    "|": "or",
    "^": "xor",
    "@": "matmul",
    "==": "eq",
    "!=": "ne",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
}
MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_COMPARABLE = (int, str, bool)
_UNARY_METHODS = {"-": "__neg__", "+": "__pos__", "~": "__invert__", "abs": "__abs__"}


def binary(cx: Context, symbol: str, a: Any, b: Any) -> Any:
    """`a symbol b`, for an arithmetic or bitwise operator."""
    left, right = type(a), type(b)
    if left in NUMBERS and right in NUMBERS:
        return constants.fold(cx, symbol, a, b)
    if left in SCALARS and right in SCALARS:
        if float in (left, right) and ir.Value not in (left, right):
            return constants.fold(cx, symbol, floats.as_number(a), floats.as_number(b))
        result = integers.arithmetic(cx, symbol, a, b)
        return (
            shadows.after(cx, symbol, a, b, result)
            if cx.target.dprint and shadows.are_kept(cx)
            else result
        )
    method = _METHODS[symbol]
    result = _special(cx, (a, f"__{method}__", b), (b, f"__r{method}__", a))
    if result is not NotImplemented:
        return result
    if left is Pointer and right in SCALARS and symbol in ("+", "-"):
        offset = binary(cx, "*", integers.convert(cx, b, ir.INT), a.element.bits // 8)
        return Pointer(a.element, binary(cx, symbol, a.address, offset))
    if symbol == "|" and cx.in_library and (b is None or isinstance(b, type | Class)):
        return (a, b)  # a union of types, which is all that `isinstance` needs of one
    if (joined := constants.join_or_repeat(cx, symbol, a, b)) is not None:
        return joined
    imports.refuse_if_host(cx, a, b)
    help = "use an f-string" if left is str and symbol == "%" else None
    cx.fail("E0204", f"`{symbol}` is not defined for {describe(a)} and {describe(b)}", help)


def unary(cx: Context, symbol: str, value: Any) -> Any:
    """`-`, `+`, `~` or "abs" of a value."""
    kind = type(value)
    if kind in (int, bool) or (kind is float and symbol != "~"):
        result = getattr(value + 0 if kind is bool else value, _UNARY_METHODS[symbol])()
        if kind is int and not (ir.INT.holds(value) and ir.INT.holds(result)):
            widths.note(cx, widths.TOO_WIDE)
        return result
    if kind is Record and _UNARY_METHODS[symbol] in value.cls.members:
        return records.call_method(cx, value, _UNARY_METHODS[symbol])
    if kind not in (ir.Value, ir.Literal):
        cx.fail("E0204", f"`{symbol}` is not defined for {describe(value)}")
    if value.type == ir.FLOAT:
        return floats.unary(cx, symbol, value)
    if symbol == "~":
        return binary(cx, "^", value, -1)
    if symbol == "+" or (symbol == "abs" and integers.is_non_negative(value)):
        return binary(cx, "+", value, 0)
    negated = binary(cx, "-", 0, value)
    if symbol == "-":
        return negated
    return integers.select(cx, integers.compare(cx, "<", value, 0), negated, value)


def compare(cx: Context, symbol: str, a: Any, b: Any) -> Any:
    """`a symbol b`, for a comparison, `is` or `in`."""
    left, right = type(a), type(b)
    if left is right and left in _COMPARABLE and symbol in integers.COMPARISONS:
        return integers.COMPARISONS[symbol](a, b)
    if symbol in ("is", "is not"):
        same = _same_object(cx, a, b)
        return same if symbol == "is" else negate(cx, same)
    if symbol in ("in", "not in"):
        found = _contains(cx, b, a)
        return found if symbol == "in" else negate(cx, found)
    if left in NUMBERS and right in NUMBERS:
        if float in (left, right):
            floats.note_comparison(cx, symbol, a, b)
        return integers.COMPARISONS[symbol](a, b)
    if left in SCALARS and right in SCALARS:
        if floats.is_float(a) or floats.is_float(b):
            return floats.compare(cx, symbol, a, b)
        if float in (left, right) and ir.Value not in (left, right):
            return compare(cx, symbol, integers.number(a), integers.number(b))
        return integers.compare(cx, symbol, a, b)
    mirrored = f"__{_METHODS[MIRRORED[symbol]]}__"
    result = _special(cx, (a, f"__{_METHODS[symbol]}__", b), (b, mirrored, a))
    if result is not NotImplemented:
        return result
    if symbol == "!=":
        return negate(cx, truth(cx, compare(cx, "==", a, b)))
    if symbol == "==":
        return _equal(cx, a, b)
    if left is right and left in SEQUENCES and is_plain(a) and is_plain(b):
        return constants.guarded(cx, integers.COMPARISONS[symbol], a, b)
    cx.fail("E0204", f"`{symbol}` is not defined for {describe(a)} and {describe(b)}")


def _special(cx: Context, *attempts: tuple[Any, str, Any]) -> Any:
    for receiver, method, other in attempts:
        if type(receiver) is Record and method in receiver.cls.members:
            result = records.call_method(cx, receiver, method, other)
            if result is not NotImplemented:
                return result
    return NotImplemented


def _same_object(cx: Context, a: Any, b: Any) -> ir.Value | bool:
    if not cx.frame.file.library:
        imports.refuse_if_host(cx, a, b)
    if a is None or b is None:
        other = b if a is None else a
        if type(other) is Record and "__is_none__" in other.cls.members:
            return truth(cx, records.call_method(cx, other, "__is_none__"))
        return a is b
    a, b = getattr(a, "tile_format", a), getattr(b, "tile_format", b)  # `ttc.i32` is a format too
    singletons = (type, Class, Function, ir.Storage)
    if any(type(side) in singletons or side is NotImplemented for side in (a, b)):
        return a is b
    if type(a) is type(b) is bool or cx.in_library or records.is_native(a) or records.is_native(b):
        return a is b or identity(a) == identity(b)
    cx.fail("E0203", "`is` compares only with `None` and with formats in a kernel", "use `==`")


def _equal(cx: Context, a: Any, b: Any) -> Any:
    imports.refuse_if_host(cx, a, b)
    if a is None or b is None:
        return _same_object(cx, a, b)
    left, right = type(a), type(b)
    is_opaque = {left, right} & {Text, Range, View, ir.Storage} or (left is Pointer) != (
        right is Pointer
    )
    if is_opaque:
        cx.fail("E0203", f"{describe(a)} and {describe(b)} cannot be compared in a kernel")
    if left is right is Record:
        if a.cls is not b.cls:
            return False
        a, b = tuple(a.fields.values()), tuple(b.fields.values())
    elif left is right is dict:
        if a.keys() != b.keys():
            return False
        a, b = tuple(a.values()), tuple(b[key] for key in a)
    elif left is right is Pointer:
        return compare(cx, "==", a.address, b.address)
    elif left is not right or left not in SEQUENCES:
        format_a, format_b = (getattr(side, "tile_format", side) for side in (a, b))
        return bool(format_a == format_b) and type(format_a) is type(format_b)
    if len(a) != len(b):
        return False
    return first_to_be(cx, False, [("==", x, y) for x, y in zip(a, b, strict=True)], _holds)


def _contains(cx: Context, container: Any, member: Any) -> Any:
    if type(container) is str and type(member) is str:
        return member in container
    is_simple = type(container) is tuple and type(member) in (str, Format, int)
    if is_simple and {*map(type, container)} == {type(member)}:
        return member in container
    if type(container) is Range and type(member) in SCALARS:
        start, stop, step = container

        def within(before: str, after: str) -> Any:
            tests: tuple[Callable[[], Any], ...] = (
                lambda: compare(cx, before, start, member),
                lambda: compare(cx, after, member, stop),
                lambda: compare(
                    cx, "==", binary(cx, "%", member, step), binary(cx, "%", start, step)
                ),
            )
            return first_to_be(cx, False, tests, lambda cx, test: truth(cx, test()))

        upward = compare(cx, ">", step, 0)
        return phi.branch(cx, upward, lambda: within("<=", "<"), lambda: within(">=", ">"))
    if type(container) is dict and is_plain(member):
        return access.dict_key(cx, member) in container
    if type(container) is str:
        cx.fail("E0204", f"`in` looks for a `str` in a `str`, and this is {describe(member)}")
    return search(cx, True, container, lambda cx, each: _holds(cx, ("==", member, each)))


def search(
    cx: Context, wanted: bool, iterable: Any, test: Callable[[Context, Any], ir.Value | bool]
) -> Any:
    """As `first_to_be`, of a kernel's own items, which are computed only as far as needed."""
    if type(iterable) in SEQUENCES:
        return first_to_be(cx, wanted, sequences.items(cx, iterable), test)
    decided = phi.Join(cx)

    def test_each() -> bool:
        for item in sequences.each(cx, iterable):
            outcome = test(cx, item)
            stops = outcome if wanted else negate(cx, outcome)
            phi.branch(cx, stops, lambda: decided.jump(cx, wanted), lambda: None)
        return not wanted

    return decided.run(cx, test_each)


def first_to_be(
    cx: Context, wanted: bool, items: Sequence[T], test: Callable[[Context, T], ir.Value | bool]
) -> Any:
    """`any` (True) or `all` (False) of the items, which are tested only as far as needed."""
    outcome: ir.Value | bool = not wanted
    tested = 0
    while outcome is (not wanted) and tested < len(items):  # no paths part yet
        outcome = test(cx, items[tested])
        tested += 1
    if outcome is wanted or tested == len(items):
        return outcome
    decided = phi.Join(cx)

    def test_the_rest() -> ir.Value | bool:
        latest = outcome
        for item in items[tested:]:
            if not isinstance(latest, bool):
                stops = latest if wanted else negate(cx, latest)
                phi.branch(cx, stops, lambda: decided.jump(cx, wanted), lambda: None)
            latest = test(cx, item)
            if latest is wanted:
                break
        return latest

    return decided.run(cx, test_the_rest)


def _holds(cx: Context, comparison: tuple[str, Any, Any]) -> ir.Value | bool:
    return truth(cx, compare(cx, *comparison))


def extreme(cx: Context, symbol: str, values: Sequence[Any]) -> Any:
    """`min` ("<") or `max` (">")."""
    best = values[0]
    for value in values[1:]:
        kinds = {type(best), type(value)}
        if kinds.issubset(SCALARS) and not kinds.issubset(NUMBERS):
            best = _extreme_scalar(cx, symbol, best, value)
        elif type(better := compare(cx, symbol, value, best)) is not bool:
            help = "for blocks, use `ttc.math.minimum` or `ttc.math.maximum`"
            cx.fail("E0204", f"{describe(best)} and {describe(value)} have no order", help)
        elif better:
            best = value
    return best


def _extreme_scalar(cx: Context, symbol: str, best: Any, value: Any) -> Any:
    types = {integers.type_of(best), integers.type_of(value)}
    if ir.FLOAT in types or (shadows.are_kept(cx) and shadows.are_needed(ir.INT, (best, value))):
        return phi.branch(cx, compare(cx, symbol, value, best), lambda: value, lambda: best)
    return integers.extreme(cx, symbol, best, value)


def truth(cx: Context, value: Any) -> ir.Value | bool:
    """`bool(value)`."""
    kind = type(value)
    if kind is bool:
        return value  # type: ignore[no-any-return]
    if kind is ir.Value or kind is ir.Literal:
        if value.type == ir.FLOAT:
            return floats.compare(cx, "!=", value, 0)  # type: ignore[no-any-return]
        result = integers.convert(cx, value, ir.BOOL)
        return bool(result.number) if isinstance(result, ir.Literal) else result
    if kind is Record and "__bool__" in value.cls.members:
        return truth(cx, records.call_method(cx, value, "__bool__"))
    if kind is Range or (kind is Record and "__len__" in value.cls.members):
        return truth(cx, sequences.length(cx, value))
    if kind is Pointer or kind is Text or (kind is Record and not cx.in_library):
        cx.fail("E0204", f"{describe(value)} is neither true nor false")
    imports.refuse_if_host(cx, value)
    return bool(value)


def negate(cx: Context, value: ir.Value | bool) -> ir.Value | bool:
    """`not value`, of a truth value."""
    if isinstance(value, bool):
        return not value
    return cx.compute("xor", ir.BOOL, value, ir.Literal(ir.BOOL, 1))


def condition(cx: Context, node: ast.expr) -> ir.Value | bool:
    """The truth of an expression. Here the sides of `and` and `or` need no common type."""
    if type(node) is ast.BoolOp:
        return first_to_be(cx, type(node.op) is ast.Or, node.values, condition)  # type: ignore[no-any-return]
    value = expressions.evaluate(cx, node)
    return value if type(value) is bool else truth(cx, value)
