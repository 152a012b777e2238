"""Expressions: one function for each kind of node."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ttc.frontend.evaluator import (
    access,
    advice,
    calls,
    comprehensions,
    constants,
    functions,
    modules,
    operators,
    phi,
    records,
    stale_expressions,
    statements,
    widths,
)
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import (
    SEQUENCES,
    List,
    Poison,
    Record,
    Text,
    describe,
    is_constant,
    is_plain,
)
from ttc.ir import nodes as ir

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.MatMult: "@",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}
_UNBOUND = Poison("E0201", "is not defined", "")  # sends `evaluate` the long way round


def evaluate(cx: Context, node: ast.expr) -> Any:
    """The value of an expression. What must happen at run time is emitted on the way."""
    frame = cx.frame
    cx.budget.expressions -= 1
    if type(node) is ast.Name:  # half of all nodes
        names = frame.names
        value = names[node.id] if node.id in names else frame.names_met.get(node.id, _UNBOUND)
        if type(value) is not Poison:
            return value
    elif type(node) is ast.Constant and frame.file.library:
        return node.value
    elif node in frame.names_met:
        return frame.names_met[node]
    outer, frame.node = frame.node, node
    if type(node) is ast.Call:
        value = calls.evaluate_call(cx, node)
    else:
        value = _EVALUATORS.get(type(node), _unsupported)(cx, node)
    if type(value) is Poison:
        refuse_poison(cx, node, value)
    frame.node = outer
    return value


def _attribute(cx: Context, node: ast.Attribute) -> Any:
    base, frame = node.value, cx.frame
    owner = evaluate(cx, base)
    if type(owner) is Record:
        fields = owner.fields
        return fields[node.attr] if node.attr in fields else records.attribute(cx, owner, node.attr)
    value = access.attribute(cx, owner, node.attr)
    # An attribute of one of the library's top-level names, as `isa.NOP` is, never changes.
    name = base.id if type(base) is ast.Name else base
    if frame.file.library and name in frame.names_met and name not in frame.names:
        frame.names_met[node] = value
    return value


def refuse_poison(cx: Context, node: ast.expr, value: Poison) -> NoReturn:
    """Explain why this name or expression has no one value."""
    if not isinstance(node, ast.Name):
        cx.fail(value.code, f"this value {value.reason}", value.help, node=node)
    help = advice.for_shadowing(cx, node.id) if value.code == "E0202" else None
    cx.fail(value.code, f"`{node.id}` {value.reason}", help or value.help, node=node)


def evaluate_all(cx: Context, nodes: Sequence[ast.expr]) -> list[Any]:
    """The values from left to right, with starred ones unpacked."""
    values: list[Any] = []
    stores: list[int] = []  # into blocks, by the time that each value is evaluated
    frame = cx.frame
    is_users = not frame.file.library
    for node in nodes:
        if type(node) is ast.Name and not is_users:  # most arguments
            value = frame.names.get(node.id, _UNBOUND)
            values.append(evaluate(cx, node) if type(value) is Poison else value)
            continue
        if type(node) is ast.Starred:
            values += records.unpack(cx, evaluate(cx, node.value), None)
        else:
            values.append(evaluate(cx, node))
        if is_users:
            stores += [len(cx.overwrites)] * (len(values) - len(stores))
    if stores and stores[0] != stores[-1]:
        stale_expressions.check_operands(cx, values, stores)
    return values


def _unsupported(cx: Context, node: ast.expr) -> NoReturn:
    statements.refuse_construct(cx, node)


def _constant(cx: Context, node: ast.Constant) -> Any:
    kind = type(node.value)
    if kind is bytes or kind is complex:
        cx.fail("E0203", f"kernels have no `{kind.__name__}` values")
    return constants.bounded(cx, node.value)


def _name(cx: Context, node: ast.Name) -> Any:
    names = cx.frame.names
    return names[node.id] if node.id in names else modules.outer_name(cx, node.id)


def _named(cx: Context, node: ast.NamedExpr) -> Any:
    value = evaluate(cx, node.value)
    if cx.frame.function is None or cx.frame.name == "<comprehension>":
        cx.fail("E0203", "`:=` works only directly in a function's body", "assign on its own line")
    statements.assign(cx, node.target, value)
    return value


def _binary(cx: Context, node: ast.BinOp) -> Any:
    symbol, sides = SYMBOLS[type(node.op)], (node.left, node.right)
    if cx.frame.file.library:
        return operators.binary(cx, symbol, evaluate(cx, node.left), evaluate(cx, node.right))
    values = widths.operands(cx, symbol, evaluate_all(cx, sides), sides)
    return widths.noted(cx, operators.binary(cx, symbol, *values))


def _unary(cx: Context, node: ast.UnaryOp) -> Any:
    if type(node.op) is ast.Not:
        return operators.negate(cx, operators.condition(cx, node.operand))
    return widths.noted(cx, operators.unary(cx, SYMBOLS[type(node.op)], evaluate(cx, node.operand)))


def _boolean(cx: Context, node: ast.BoolOp) -> Any:
    outcome, last = type(node.op) is ast.Or, len(node.values) - 1
    position, value = 0, evaluate(cx, node.values[0])
    while type(value) is bool and position < last:  # no paths part yet
        if value is outcome:
            return value
        position += 1
        value = evaluate(cx, node.values[position])
    if position == last:
        return value
    decided = phi.Join(cx)

    def other_sides() -> Any:
        latest = value
        for side in node.values[position + 1 :]:
            _stop_if(cx, decided, latest, outcome)
            latest = evaluate(cx, side)
        return latest

    return decided.run(cx, other_sides)


def _stop_if(cx: Context, decided: phi.Join, value: Any, outcome: bool) -> None:
    truth = operators.truth(cx, value)
    stops = truth if outcome else operators.negate(cx, truth)
    phi.branch(cx, stops, lambda: decided.jump(cx, value), lambda: None)


def _compare(cx: Context, node: ast.Compare) -> Any:
    if len(node.ops) == 1:
        right = node.comparators[0]
        if type(right) is ast.Set and isinstance(node.ops[0], ast.In | ast.NotIn):
            left, value = evaluate(cx, node.left), _tuple(cx, right)  # only membership is asked
        elif cx.frame.file.library:
            left, value = evaluate(cx, node.left), evaluate(cx, right)
        else:
            left, value = evaluate_all(cx, (node.left, right))
            if type(node.ops[0]) in (ast.Eq, ast.NotEq):
                advice.check_equality(cx, left, value)
        return operators.compare(cx, SYMBOLS[type(node.ops[0])], left, value)
    left = evaluate(cx, node.left)
    decided = phi.Join(cx)

    def links() -> Any:
        previous, outcome = left, None
        for operator, comparator in zip(node.ops, node.comparators, strict=True):
            if outcome is not None:
                _stop_if(cx, decided, outcome, False)
            following = evaluate(cx, comparator)
            outcome = operators.compare(cx, SYMBOLS[type(operator)], previous, following)
            previous = following
        return outcome

    return decided.run(cx, links)


def _conditional(cx: Context, node: ast.IfExp) -> Any:
    test = operators.condition(cx, node.test)
    if type(test) is bool:
        return evaluate(cx, node.body if test else node.orelse)
    return phi.branch(cx, test, lambda: evaluate(cx, node.body), lambda: evaluate(cx, node.orelse))


def _tuple(cx: Context, node: ast.Tuple | ast.List | ast.Set) -> Any:
    items = (List if type(node) is ast.List else tuple)(evaluate_all(cx, node.elts))
    return items if cx.frame.file.library else constants.bounded(cx, items)


def _dict(cx: Context, node: ast.Dict) -> Any:
    pairs: list[Any] = []
    for key, value in zip(node.keys, node.values, strict=True):
        if key is not None:
            pairs.append((evaluate(cx, key), evaluate(cx, value)))
        elif type(merged := evaluate(cx, value)) is dict:
            pairs += merged.items()
        else:
            cx.fail("E0204", f"`**` takes a dict, and this is {describe(merged)}", node=value)
    return table(cx, pairs)


def table(cx: Context, pairs: Sequence[tuple[Any, Any]]) -> Any:
    """A dict, which may hold only constants."""
    if not is_constant(constants.bounded(cx, tuple(value for _, value in pairs))):
        cx.fail("E0207", "a dict may hold only what is known at compile time", "use a tuple")
    return {access.dict_key(cx, key): value for key, value in pairs}


def _f_string(cx: Context, node: ast.JoinedStr) -> Any:
    pieces: list[Any] = []
    for part in node.values:
        if not isinstance(part, ast.FormattedValue):
            pieces.append(evaluate(cx, part))
            continue
        value = evaluate(cx, part.value)
        spec = evaluate(cx, part.format_spec) if part.format_spec else ""
        if type(spec) is not str:
            cx.fail("E0207", "a format's width and precision must be known at compile time")
        if type(value) is ir.Literal and value.type != ir.FLOAT:
            value = value.number
        if is_plain(value):
            convert = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(part.conversion)
            pieces.append(constants.formatted(cx, convert(value) if convert else value, spec))
        elif part.conversion != -1 and spec:
            cx.fail("E0203", "a run-time value takes `!r` or a format, not both", "drop the `!r`")
        elif cx.in_library and type(value) not in (ir.Value, Text, Record, *SEQUENCES):
            pieces.append(describe(value))
        else:
            pieces.append((value, spec))
    if all(type(piece) is str for piece in pieces):
        return constants.bounded(cx, "".join(pieces))
    return constants.bounded(cx, Text(tuple(pieces)))


def _slice(cx: Context, node: ast.Slice) -> Any:
    return slice(
        *(evaluate(cx, part) if part else None for part in (node.lower, node.upper, node.step))
    )


_EVALUATORS: dict[type[ast.AST], Callable[[Context, Any], Any]] = {
    ast.Attribute: _attribute,
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.Constant: _constant,
    ast.Dict: _dict,
    ast.DictComp: lambda cx, node: comprehensions.evaluate(cx, node),
    ast.GeneratorExp: lambda cx, node: comprehensions.evaluate(cx, node),
    ast.IfExp: _conditional,
    ast.JoinedStr: _f_string,
    ast.Lambda: lambda cx, node: functions.define(cx, node),
    ast.List: _tuple,
    ast.ListComp: lambda cx, node: comprehensions.evaluate(cx, node),
    ast.Name: _name,
    ast.NamedExpr: _named,
    ast.Slice: _slice,
    ast.Subscript: lambda cx, node: access.subscript(
        cx, evaluate(cx, node.value), evaluate(cx, node.slice)
    ),
    ast.Tuple: _tuple,
    ast.UnaryOp: _unary,
}
