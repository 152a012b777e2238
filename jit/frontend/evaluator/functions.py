"""Defining a function, and calling it: folded, expanded in place, or as a real call."""

import ast
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ttc.diagnostics import Error
from ttc.frontend import bindings, syntax
from ttc.frontend.evaluator import (
    calls,
    closures,
    constants,
    expressions,
    integers,
    modules,
    phi,
    specialise,
    statements,
)
from ttc.frontend.evaluator.context import Context, NotConstant
from ttc.frontend.evaluator.frames import Frame
from ttc.frontend.shrinking import Candidate
from ttc.frontend.sources import SourceFile
from ttc.frontend.values import (
    SCALARS,
    Function,
    Subscripted,
    is_constant,
    is_lanes,
    is_plain,
    leaves,
)
from ttc.ir import limits

_NOT_FOLDED = object()


def define(cx: Context, node: ast.FunctionDef | ast.Lambda) -> Any:
    """The value of a `def` or a `lambda`, with its decorators applied."""
    frame = cx.frame
    function = Function(node, frame.file, frame if frame.name != "<module>" else None)
    function.position = frame.position
    if function.scope:
        function.defaults = _evaluate_defaults(cx, node)
    if not frame.file.library and (found := _refused_anywhere(node)):
        if isinstance(found, ast.Constant):
            expressions.evaluate(cx, found)
        statements.refuse_construct(cx, found)
    value: Any = function
    outer = frame.node
    for decorator in reversed(getattr(node, "decorator_list", ())):
        frame.node = decorator
        value = calls.call(cx, expressions.evaluate(cx, decorator), [value], {})
    frame.node = outer
    return value


@lru_cache(maxsize=1024)
def _refused_anywhere(node: ast.AST) -> ast.AST | None:
    """What changes a function's meaning even where it is never reached, or is too long to show."""
    for inner in syntax.walk(node):
        if type(inner) in (ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal):
            return inner
        if (
            type(inner) is ast.Constant
            and type(inner.value) is int
            and inner.value >> limits.INTEGER_BITS
        ):
            return inner
    return None


def defaults(cx: Context, function: Function) -> dict[str, Any]:
    """The default values of the function's parameters, by name."""
    if function.defaults is not None:
        return function.defaults
    file, node = function.file, function.node
    values = file.library_values if file.library else cx.shared.user_values
    key = (node, cx.target_key)
    if key not in values:
        values[key] = modules.at_top_level(
            cx, file, node, function.position, _evaluate_defaults, node
        )
    return values[key]  # type: ignore[return-value]


def _evaluate_defaults(cx: Context, node: ast.FunctionDef | ast.Lambda) -> dict[str, Any]:
    positional = (*node.args.posonlyargs, *node.args.args)
    pairs = (
        *zip(
            positional[len(positional) - len(node.args.defaults) :], node.args.defaults, strict=True
        ),
        *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
    )
    given = {name.arg: expressions.evaluate(cx, value) for name, value in pairs if value}
    return constants.bounded(cx, given)  # type: ignore[no-any-return]


def annotation(cx: Context, node: ast.expr | None) -> Any:
    """What an annotation names, or None. Python checks none, so one that we cannot read is fine."""
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        return None
    frame, outer = cx.frame, cx.frame.node
    try:
        if isinstance(node, ast.Subscript):
            return Subscripted(expressions.evaluate(cx, node.value), ())
        return expressions.evaluate(cx, node)
    except Error:
        return None
    finally:
        cx.frame, frame.node = frame, outer


local_names = lru_cache(maxsize=1024)(bindings.local_names)


def invoke(cx: Context, function: Function, arguments: dict[str, Any]) -> Any:
    """Call a user's helper, or a routine that the library shares, in whichever way suits it."""
    annotations = _annotations(cx, function)
    if function.file.library:
        if cx.mode.folding:
            return expand(cx, function, arguments)
        return specialise.call_shared(cx, function, arguments, annotations)
    _refuse_recursion(cx, function)
    for name, value in arguments.items():
        if type(value) in SCALARS:
            arguments[name] = statements.as_annotated(cx, value, annotations.get(name))
        elif type(value) in constants.UNCHECKED:
            constants.bounded(cx, value)
    if cx.mode.folding:
        return expand(cx, function, arguments)
    if (folded := _fold(cx, function, arguments)) is not _NOT_FOLDED:
        return folded
    if cx.mode.in_kernel_body:
        return expand(cx, function, arguments)
    if cx.mode.builds_lanes or any(map(is_lanes, arguments.values())):
        return _expand_on_lanes(cx, function, arguments)
    return _call_helper(cx, function, arguments, annotations)


def _call_helper(
    cx: Context, function: Function, arguments: dict[str, Any], annotations: dict[str, Any]
) -> Any:
    is_outlined = function.name in cx.shared.options.outline
    start = cx.shrinking.mark()
    if function.inline is False or is_outlined:
        result = specialise.call_shared(cx, function, arguments, annotations)
    elif function.inline:
        result = expand(cx, function, arguments)
    else:
        result = specialise.call(cx, function, arguments, "inlinable")
    if function.inline is not False and isinstance(function.node, ast.FunctionDef):
        candidate = Candidate("outline", function.name, function.file.name, function.node.lineno)
        if is_outlined:
            cx.shrinking.note_applied(candidate, 1)
        else:
            cx.shrinking.note(candidate, 1, start, result is not None and is_constant(result))
    return result


def _expand_on_lanes(cx: Context, function: Function, arguments: dict[str, Any]) -> Any:
    """A function of lanes has no code to share, and its arguments would take long to compare."""
    with cx.in_mode(builds_lanes=True):
        return expand(cx, function, arguments)


def _annotations(cx: Context, function: Function) -> dict[str, Any]:
    if function.annotations is not None:
        return function.annotations
    frame = _frame(cx, function)
    frame.function = None  # they are evaluated outside the function
    signature = function.node.args
    parameters = (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)
    with cx.entering(frame):
        function.annotations = {each.arg: annotation(cx, each.annotation) for each in parameters}
    return function.annotations


def _refuse_recursion(cx: Context, function: Function) -> None:
    """One decorator's wrappers of two functions share their code, and may call each other."""
    for frame in cx.frame.stack():
        running = frame.function
        if running and running.node is function.node and closures.are_alike(cx, running, function):
            message = f"`{function.name}` calls itself, so its stack would have no bound"
            cx.fail("E0209", message, "write it as a loop")


def _frame(cx: Context, function: Function) -> Frame:
    frame = Frame(function.name, function.file, function.node, cx.frame)
    frame.function, frame.enclosing = function, function.scope
    file = function.file
    if file is cx.frame.file:
        frame.position = cx.frame.position
    elif not file.library:  # another file may call back into a module that has run only so far
        positions = (outer.position for outer in cx.frame.stack() if outer.file is file)
        frame.position = next(positions, frame.position)
    if file.library and frame.position == bindings.AFTER_EVERYTHING:
        key = (cx.target_key, function.node) if function.scope else cx.target_key
        frame.names_met = file.names_met.setdefault(key, frame.names_met)
    return frame


def expand(cx: Context, function: Function, arguments: dict[str, Any], root: bool = False) -> Any:
    """Evaluate the body here, with the arguments as they are."""
    caller, frame, body = cx.frame, _frame(cx, function), _body(function.node, function.file)
    if frame.depth > limits.CALL_DEPTH:
        message = f"calls nest deeper than the limit of {limits.CALL_DEPTH}"
        cx.fail("E0103", message, "flatten some of the helpers, or split the expression")
    frame.names, frame.is_root = arguments, root
    cx.frame = frame
    try:
        if not body.returns_early:
            return _run(cx, body)
        frame.returns = phi.Join(cx)
        return frame.returns.run(cx, partial(_run, cx, body), merge_names=False)
    finally:
        cx.frame = caller
        frame.returns = None  # or a closure that keeps the frame would keep all of its code too


class _Body(NamedTuple):
    statements: list[ast.stmt]  # without the docstring and the last `return`
    result: ast.expr | None
    returns_early: bool


@lru_cache(maxsize=4096)
def _body(node: ast.FunctionDef | ast.Lambda, file: SourceFile) -> _Body:
    if isinstance(node, ast.Lambda):
        return _Body([], node.body, False)
    body = file.body_of(node)[ast.get_docstring(node, clean=False) is not None :]
    result = body[-1].value if body and isinstance(body[-1], ast.Return) else None
    body = body[:-1] if result else body
    nested = list(body)
    for statement in nested:
        nested += [*getattr(statement, "body", ()), *getattr(statement, "orelse", ())]
    return _Body(body, result, ast.Return in map(type, nested))


def _run(cx: Context, body: _Body) -> Any:
    if body.statements:
        statements.execute_block(cx, body.statements)
    if body.result is None:
        return None
    cx.step()
    cx.frame.node = body.result
    return expressions.evaluate(cx, body.result)


def _fold(cx: Context, function: Function, arguments: dict[str, Any]) -> Any:
    """Try to run a call on constants to its end, loops included, as CPython would."""
    if not is_plain(tuple(arguments.values())):
        return _NOT_FOLDED
    key = (closures.flatten(cx, (function, arguments))[0], cx.target_key, cx.frame.position)
    if key in cx.shared.folded_calls:
        return cx.shared.folded_calls[key]
    try:
        with cx.folding(cx.mode.in_kernel_body):
            result = expand(cx, function, dict(arguments))
    except (NotConstant, Error):
        result = _NOT_FOLDED
    # What it captured and hands back, such as a run-time value, is good for this call alone.
    if result is _NOT_FOLDED or all(is_plain(integers.number(leaf)) for leaf in leaves(result)):
        cx.shared.folded_calls[key] = result
    return result
