"""Keeps a constant's width what it would be at run time, and notes where that cannot be.

A literal takes the type of what it meets, so `byte * 2` is a `u8`. A number that has a name in a
function is an `int`, as it would be if it were an argument or the counter of a run-time loop, so
`byte * k` is one too. Constants carry no type, and so the two are told apart by their syntax.
"""

import ast
from collections.abc import Iterable, Sequence
from typing import Any

from ttc.frontend import syntax
from ttc.frontend.bindings import mentioned_names
from ttc.frontend.evaluator import integers, modules
from ttc.frontend.evaluator.context import Context
from ttc.frontend.shrinking import Cause
from ttc.frontend.values import ABSENT
from ttc.ir import nodes as ir

PROMOTED = ir.INT._replace(provisional=True)
"""The type of a narrow value that has met a named constant."""

TOO_WIDE = "has a constant that a 32-bit `int` does not hold"
_TYPED = (ir.Value, ir.Literal)
_KEEP_LEFT_TYPE = ("<<", ">>", "**")


def is_named(cx: Context, node: ast.AST | None) -> bool:
    """Whether an expression uses a variable or a parameter. None is one that is not to be seen."""
    names = mentioned_names(node) if node else ()
    return node is None or any(modules.local_name(cx.frame, name) is not ABSENT for name in names)


def note(cx: Context, what: str) -> None:
    """What is being evaluated would give another result if its constants were run-time values."""
    if not cx.in_library and is_named(cx, cx.frame.node):
        cx.shrinking.causes.append(Cause(*cx.user_line(), what))


def noted(cx: Context, result: Any) -> Any:
    """`result`, of one of the user's operators. No way of compiling it may change its type."""
    if type(result) in (int, *_TYPED) and not cx.in_library:
        frames = (frame for frame in cx.frame.stack() if not frame.file.library)
        chain = tuple((frame.file.name, *_position(frame.node)) for frame in frames)
        name = "int" if type(result) is int or result.type == ir.BOOL else result.type.name
        cx.shrinking.types[chain, name] = None
        cx.shrinking.typed += name != "int"
    return result


def _position(node: Any) -> tuple[int, int, int]:
    return (
        (node.lineno, node.col_offset, node.end_col_offset)
        if hasattr(node, "lineno")
        else (0, 0, 0)
    )


def is_narrow(value: Any) -> bool:
    """Whether it is a `u8` or a `u16`."""
    return type(value) in _TYPED and 1 < value.type.bits < 32


def operands(
    cx: Context, symbol: str, values: Sequence[Any], nodes: Iterable[ast.expr | None]
) -> Sequence[Any]:
    """The operands of an operator, `min` or `max`: no longer narrow if one is a named constant."""
    constants = [pair for pair in zip(values, nodes, strict=False) if type(pair[0]) is int]
    if any(not ir.INT.holds(constant) and is_named(cx, node) for constant, node in constants):
        note(cx, TOO_WIDE)
    may_widen = symbol not in _KEEP_LEFT_TYPE and any(map(is_narrow, values))
    if may_widen and any(is_named(cx, node) for _, node in constants):
        return [
            integers.convert(cx, each, PROMOTED) if is_narrow(each) else each for each in values
        ]
    return values


def merged(cx: Context, pattern: Any, values: Sequence[Any], name: str | None) -> Any:
    """The pattern for a variable or, with no name, for a value that differs between paths."""
    if cx.in_library or type(pattern) is not ir.Variable or int not in map(type, values):
        return pattern
    if 1 < pattern.type.bits < 32 and not any(_is_literal(cx, e) for e in _sources(cx, name)):
        pattern.type = PROMOTED
    return pattern


def _sources(cx: Context, name: str | None) -> list[ast.expr]:
    """The expressions from which a merged value may have come."""
    node, function = cx.frame.node, cx.frame.function
    if name is None and isinstance(node, ast.IfExp | ast.BoolOp):
        return [node.body, node.orelse] if isinstance(node, ast.IfExp) else node.values
    found = []
    for each in syntax.walk(function.node) if function else ():
        match each:
            case ast.Assign(targets=[ast.Name(id=target)], value=value) if target == name:
                found.append(value)
            case ast.Return(value=ast.expr() as value) if name is None:
                found.append(value)
    return found


def _is_literal(cx: Context, node: ast.expr) -> bool:
    return not isinstance(node, ast.Call) and not is_named(cx, node)


def reassigned(cx: Context, name: str, value: Any) -> Any:
    """`crc = crc << 1 ^ POLYNOMIAL` leaves a narrow variable narrow, as it is meant to.

    Not so if it uses the counter of a loop, which must not depend on how the loop is compiled.
    """
    old = cx.frame.names.get(name)
    if not (type(value) in _TYPED and value.type == PROMOTED and is_narrow(old)):
        return value
    counters = {name for loop in cx.frame.nesting.loops for name in loop.counters}
    statement = cx.frame.node
    used = mentioned_names(statement.value if type(statement) is ast.Assign else statement)
    if type(statement) not in (ast.Assign, ast.AugAssign) or name not in used or counters & {*used}:
        return value
    assert old is not None
    narrow = old.type.name
    message = f"`{name}` stays a `{narrow}` only because an `int` on this line is a constant"
    cx.warn("E0217", message, f"write `{name} = {narrow}(...)`, or give the constant that type")
    note(cx, f"keeps `{name}` narrow")
    return integers.convert(cx, value, old.type)


def check_carried(cx: Context, name: str, entry: Any, pattern: Any) -> None:
    """Warn if a loop's narrow variable has been widened by a constant alone."""
    if is_narrow(entry) and type(pattern) is ir.Variable and pattern.type == PROMOTED:
        narrow = entry.type.name
        message = (
            f"`{name}` starts as a `{narrow}`, and a named constant in this loop makes it an `int`"
        )
        cx.warn("E0217", message, f"assign it `{narrow}(...)`, or give the constant that type")
