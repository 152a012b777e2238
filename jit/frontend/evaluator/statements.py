"""Statements: one function for each kind of node."""

import ast
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ttc.frontend.evaluator import (
    access,
    advice,
    calls,
    checks,
    constants,
    contents,
    expressions,
    functions,
    integers,
    loops,
    operators,
    phi,
    records,
    widths,
    with_blocks,
)
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import SCALAR_TYPES, SCALARS, List, describe, is_block
from ttc.ir import nodes as ir

_HOST_ONLY = "it is fine in host code that no kernel reaches"
_IMPORT = ("`import` in a function", "import at the top of the file")
_CONSTRUCTS = {
    "AsyncFunctionDef": ("`async def`", "a kernel's threads already run at the same time"),
    "Await": ("`await`", "a kernel's threads already run at the same time"),
    "ClassDef": ("`class`", "group values in a tuple"),
    "Delete": ("`del`", "remove it: an unused name takes no memory"),
    "Global": ("`global`", "return the new value, or keep it in a `ttc.array`"),
    "Import": _IMPORT,
    "ImportFrom": _IMPORT,
    "Match": ("`match`", "use `if` and `elif`"),
    "Nonlocal": ("`nonlocal`", "return the new value, or keep it in a `ttc.array`"),
    "Raise": ("`raise`", "use `assert`, which the watcher checks"),
    "Set": ("a set", "use a tuple"),
    "SetComp": ("a set", "use a tuple"),
    "TemplateStr": ("a t-string", "use an f-string"),
    "Try": ("`try`", "there are no exceptions on a core: test with `if`"),
    "TryStar": ("`try`", "there are no exceptions on a core: test with `if`"),
    "Yield": ("`yield`", "return a tuple, or pass the loop's body in as a function"),
    "YieldFrom": ("`yield from`", "return a tuple, or pass the loop's body in as a function"),
}


def execute_block(cx: Context, body: Sequence[ast.stmt]) -> None:
    """Execute statements in order."""
    frame = cx.frame
    outer = frame.node
    budget = cx.budget
    budget.steps -= len(body)
    if budget.steps < 0 or budget.expressions < 0:
        cx.step(0)
    for statement in body:
        frame.node = statement
        _EXECUTORS.get(type(statement), refuse_construct)(cx, statement)
    frame.node = outer


def refuse_construct(cx: Context, node: ast.AST) -> NoReturn:
    """Fail, since kernels do not have this piece of Python."""
    what, help = _CONSTRUCTS.get(type(node).__name__, ("this construct", _HOST_ONLY))
    cx.fail("E0203", f"a kernel cannot use {what}", help, node=node)


def assign(cx: Context, target: ast.expr, value: Any) -> None:
    """`target = value`."""
    if type(target) is ast.Name:
        if not cx.frame.file.library:
            is_scalar = type(value) in SCALARS
            value = (
                widths.reassigned(cx, target.id, value)
                if is_scalar
                else constants.bounded(cx, value)
            )
        cx.frame.names[target.id] = value
    elif isinstance(target, ast.Tuple | ast.List):
        _unpack(cx, target.elts, value)
    elif isinstance(target, ast.Subscript):
        owner = expressions.evaluate(cx, target.value)
        access.store_item(cx, owner, expressions.evaluate(cx, target.slice), value)
    elif isinstance(target, ast.Attribute):
        records.set_field(cx, expressions.evaluate(cx, target.value), target.attr, value)
    else:
        refuse_construct(cx, target)


def _unpack(cx: Context, targets: list[ast.expr], value: Any) -> None:
    if (
        type(value) is tuple
        and len(value) == len(targets)
        and ast.Starred not in map(type, targets)
    ):
        for position, target in enumerate(targets):
            assign(cx, target, value[position])
        return
    star = next((at for at, part in enumerate(targets) if isinstance(part, ast.Starred)), None)
    items = list(records.unpack(cx, value, len(targets) if star is None else None))
    if len(items) != len(targets) if star is None else len(items) < len(targets) - 1:
        cx.fail("E0210", f"this unpacks {len(items)} values into {len(targets)} names")
    if star is not None:
        rest = slice(star, star + len(items) - len(targets) + 1)
        items[rest] = [List(items[rest])]
    for target, item in zip(targets, items, strict=True):
        assign(cx, target.value if isinstance(target, ast.Starred) else target, item)


def assigned_value(cx: Context, node: ast.Assign | ast.AnnAssign) -> Any:
    """The right side of an assignment, typed as its annotation says."""
    assert node.value is not None
    frame = cx.frame
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    frame.assigning = (target, node.value)
    value = expressions.evaluate(cx, node.value)
    frame.assigning = None
    if type(node) is ast.AnnAssign and type(value) in SCALARS:
        return as_annotated(cx, value, functions.annotation(cx, node.annotation))
    return value


def as_annotated(cx: Context, scalar: Any, annotation: Any) -> Any:
    """An annotation gives a constant its type, and must not contradict a value's own."""
    wanted = SCALAR_TYPES.get(annotation) if isinstance(annotation, type) else None
    own = integers.type_of(scalar)
    if wanted is None or annotation in (int, bool, float) or own == ir.FLOAT:
        return scalar
    if own and not own.provisional and integers.wider(own, wanted) != wanted:
        message = f"this is annotated `{wanted.name}`, and gets {describe(scalar)}"
        cx.fail("E0205", message, f"cast it with `{wanted.name}(...)`")
    return integers.exactly(cx, scalar, wanted)


def _assign(cx: Context, node: ast.Assign) -> None:
    frame, first = cx.frame, node.targets[0]
    if frame.file.library and type(first) is ast.Name and len(node.targets) == 1:
        frame.names[first.id] = expressions.evaluate(cx, node.value)
        return
    value = assigned_value(cx, node)
    for target in node.targets:
        if not cx.frame.file.library:
            advice.check_assignment(cx, target, value)
        assign(cx, target, value)


def _annotated_assign(cx: Context, node: ast.AnnAssign) -> None:
    if node.value is not None:
        assign(cx, node.target, assigned_value(cx, node))


def _augmented_assign(cx: Context, node: ast.AugAssign) -> None:
    target = node.target
    if isinstance(target, ast.Subscript):
        owner, index = expressions.evaluate_all(cx, (target.value, target.slice))
        access.store_item(cx, owner, index, updated(cx, access.subscript(cx, owner, index), node))
    else:
        assign(cx, target, updated(cx, expressions.evaluate(cx, target), node))


def updated(cx: Context, old: Any, node: ast.AugAssign) -> Any:
    """The value that an augmented assignment gives its target."""
    symbol = expressions.SYMBOLS[type(node.op)]
    if not cx.in_library and type(old) is List:
        cx.fail("E0203", "a list cannot change in a kernel", f"write `a = a {symbol} b`")
    if not cx.in_library and is_block(old):
        name = ast.unparse(node.target)
        help = f"write `{name}.store({name} {symbol} ...)`"
        cx.fail("E0203", f"`{symbol}=` would rebind the name, and leave the block as it is", help)
    values: Sequence[Any] = old, expressions.evaluate(cx, node.value)
    if not cx.in_library:
        values = widths.operands(cx, symbol, values, (node.target, node.value))
    return widths.noted(cx, operators.binary(cx, symbol, *values))


def _expression(cx: Context, node: ast.Expr) -> None:
    if type(node.value) is ast.Call:
        cx.frame.node = node.value
        value = calls.evaluate_call(cx, node.value)  # nobody reads it, so paths may disagree on it
    else:
        value = expressions.evaluate(cx, node.value)
    if value is not None and not cx.frame.file.library:
        advice.check_discarded(cx, node.value, value)


def _if(cx: Context, node: ast.If) -> None:
    test = operators.condition(cx, node.test)
    if isinstance(test, bool):
        if taken := node.body if test else node.orelse:
            execute_block(cx, taken)
        return
    sides = lambda: execute_block(cx, node.body), lambda: execute_block(cx, node.orelse)
    if cx.in_library:
        phi.branch(cx, test, *sides)
    else:
        contents.branch(cx, node, test, *sides)


def _return(cx: Context, node: ast.Return) -> None:
    value = expressions.evaluate(cx, node.value) if node.value else None
    assert cx.frame.returns is not None
    if cx.mode.in_kernel_body and cx.frame.is_root and cx.is_conditional:
        message = "outside its threads, a kernel cannot return on a run-time condition"
        cx.fail("E0115", message, "test the condition at the top of each thread")
    cx.frame.returns.jump(cx, value)


def _break_or_continue(cx: Context, node: ast.Break | ast.Continue) -> None:
    loop = cx.frame.nesting.loops[-1]
    (loop.next_round if isinstance(node, ast.Continue) else loop.finished).jump(cx)


def _define(cx: Context, node: ast.FunctionDef) -> None:
    cx.frame.names[node.name] = functions.define(cx, node)


_EXECUTORS: dict[type[ast.AST], Callable[[Context, Any], object]] = {
    ast.AnnAssign: _annotated_assign,
    ast.Assert: lambda cx, node: checks.execute_assert(cx, node),
    ast.Assign: _assign,
    ast.AugAssign: _augmented_assign,
    ast.Break: _break_or_continue,
    ast.Continue: _break_or_continue,
    ast.Expr: _expression,
    ast.For: lambda cx, node: loops.execute_for(cx, node),
    ast.FunctionDef: _define,
    ast.If: _if,
    ast.Pass: lambda cx, node: None,
    ast.Return: _return,
    ast.While: lambda cx, node: loops.execute_while(cx, node),
    ast.With: lambda cx, node: with_blocks.execute_with(cx, node),
}
