"""Names outside a function: closures, top-level definitions and builtins.

A module is never run. Each top-level name is evaluated when something reaches it, so host code
can share a file with kernels.
"""

import ast
import builtins
from functools import lru_cache
from typing import Any, NoReturn

from ttc.frontend.bindings import AFTER_EVERYTHING, Binding
from ttc.frontend.changes import Change
from ttc.frontend.evaluator import (
    advice,
    expressions,
    functions,
    imports,
    operators,
    records,
    statements,
)
from ttc.frontend.evaluator.builtin import python
from ttc.frontend.evaluator.context import Context, NotConstant
from ttc.frontend.evaluator.frames import Frame
from ttc.frontend.sources import SourceFile
from ttc.frontend.values import ABSENT, List, Poison, is_plain, parts
from ttc.ir.interface import Definition

_IN_PROGRESS = object()
_UNASSIGNED = Poison("E0202", "is read before it is assigned", "assign it above this line")


def local_name(frame: Frame | None, name: str) -> Any:
    """What a name holds in this frame or in those around it, or ABSENT."""
    while frame:
        if name in frame.names:
            return frame.names[name]
        function = None if frame.file.library else frame.function
        if function and name in functions.local_names(function.node):
            return _UNASSIGNED
        frame = frame.enclosing
    return ABSENT


def outer_name(cx: Context, name: str) -> Any:
    """A name that the current frame has not bound."""
    frame, file = cx.frame, cx.frame.file
    if (value := local_name(frame, name)) is not ABSENT:
        return value
    value = top_level(cx, file, name, frame.position)
    if value is ABSENT and (file.library or name not in python.LIBRARY_ONLY):
        value = python.BUILTINS.get(name, ABSENT)
    if value is not ABSENT:
        if frame.function:  # a module's frame moves on through the file
            frame.names_met[name] = value
        return value
    if name in file.bindings:
        return _UNASSIGNED._replace(help="move its definition up")
    if hasattr(builtins, name):
        cx.fail("E0203", f"a kernel cannot use Python's `{name}`", "it is fine in host code")
    cx.fail("E0201", f"`{name}` is not defined", advice.for_undefined(cx, name))


def top_level(cx: Context, file: SourceFile, name: str, position: int) -> Any:
    """What `name` holds once the module has run up to `position`."""
    values = file.library_values if file.library else cx.shared.user_values
    key = (file, name, position, cx.target_key)
    if key in values:
        return values[key]
    bindings = file.bindings.get(name, ())
    if "*" in file.bindings and not name.startswith("_"):
        bindings = sorted((*bindings, *file.bindings["*"]), key=lambda binding: binding.position)
    for binding in reversed(bindings):
        if binding.position < position:
            value = _cached(cx, file, name, binding)
            if value is not ABSENT:
                for change in file.changes.get(name, ()):
                    if _is_changed(value, change):
                        at_top_level(cx, file, change.node, position, _refuse_name, name)
                values[key] = value
                return value
    return ABSENT


def _is_changed(value: Any, change: Change) -> bool:
    if change.how == "global":
        return True
    if type(value) is SourceFile:  # at no depth, `helpers.update()` only calls a function
        return change.how == "in place" and change.depth > 0 and not value.library
    level = [value]
    for _ in range(change.depth):
        level = [part for each in level for part in parts(each) or ()]
    for each in level:
        level += each if type(each) is tuple else ()
    return any(type(each) in (List, dict) for each in level)


def _cached(cx: Context, file: SourceFile, name: str, binding: Binding) -> Any:
    statement = binding.statement
    is_plain_import = binding.followed and not binding.guards and type(statement) is ast.ImportFrom
    if is_plain_import and (value := imports.from_library(cx, statement, name)) is not ABSENT:
        return value
    values = file.library_values if file.library else cx.shared.user_values
    # A function or a class is one object for all targets. A constant may depend on the target.
    is_definition = isinstance(binding.statement, ast.FunctionDef | ast.ClassDef)
    key = (binding.statement, name, None if is_definition and not binding.guards else cx.target_key)
    if key not in values:
        values[key] = _IN_PROGRESS
        try:
            value = at_top_level(
                cx, file, binding.statement, binding.position, _evaluate, name, binding
            )
        finally:
            del values[key]
        values[key] = value
        if not file.library:
            _note_reached(cx, file, name, binding.statement, value)
    if values[key] is _IN_PROGRESS:
        if isinstance(binding.statement, ast.ImportFrom):
            return ABSENT  # `from . import x` in a package means its submodule
        cx.fail("E0104", f"`{name}` is defined in terms of itself", "break the cycle of imports")
    return values[key]


def at_top_level(
    cx: Context, file: SourceFile, node: ast.AST, position: int, evaluate: Any, *arguments: Any
) -> Any:
    """`evaluate(cx, *arguments)` as if at this position in a module, where all must be constant."""
    frame = Frame("<module>", file, node, cx.frame)
    frame.position, frame.depth = position, cx.frame.depth
    causes = len(cx.shrinking.causes)  # no option makes these constants run-time
    outer, cx.frame = cx.frame, frame
    try:
        with cx.budget.apart(), cx.folding(in_kernel_body=False):
            return evaluate(cx, *arguments)
    except NotConstant:
        cx.frame = frame
        message = "this runs on the device, so it cannot stand at the top level of a file"
        cx.fail("E0207", message, "move it into the kernel", node=node)
    finally:
        cx.frame = outer
        del cx.shrinking.causes[causes:]


def class_constant(cx: Context, file: SourceFile, node: ast.expr) -> Any:
    """The value, for this target, of an assignment in one of the library's classes."""
    key = (node, cx.target_key)
    if key not in file.library_values:
        value = at_top_level(cx, file, node, AFTER_EVERYTHING, expressions.evaluate, node)
        file.library_values[key] = value
    return file.library_values[key]


def _evaluate(cx: Context, name: str, binding: Binding) -> Any:
    frame, statement = cx.frame, binding.statement
    for test, outcome, frame.position in binding.guards:
        if operators.condition(cx, test) is not outcome:
            return ABSENT
    frame.position = binding.position
    if not binding.followed:
        _refuse_binding(cx, name, statement)
    match statement:
        case ast.FunctionDef():
            return functions.define(cx, statement)
        case ast.ClassDef() if frame.file.library:
            return records.define(cx, statement)
        case ast.Import() | ast.ImportFrom():
            return imports.imported(cx, statement, name)
        case ast.Assign() | ast.AnnAssign():
            value = statements.assigned_value(cx, statement)
            for target in getattr(statement, "targets", None) or [statement.target]:  # type: ignore[union-attr]
                statements.assign(cx, target, value)
            return frame.names[name]
        case ast.AugAssign():
            return statements.updated(cx, expressions.evaluate(cx, statement.target), statement)
    statements.refuse_construct(cx, statement)


def _refuse_binding(cx: Context, name: str, statement: ast.AST) -> NoReturn:
    if isinstance(statement, ast.AsyncFunctionDef):
        statements.refuse_construct(cx, statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and node.id == name and not isinstance(node.ctx, ast.Load):
            cx.frame.node = node
            break
    _refuse_name(cx, name)


def _refuse_name(cx: Context, name: str) -> NoReturn:
    cx.fail(
        "E0106",
        f"a kernel uses `{name}`, and only running this code would tell its value",
        "assign it once, as a tuple if it is a list; or make it a `Const` parameter and use `-D`",
    )


def _note_reached(cx: Context, file: SourceFile, name: str, statement: ast.AST, value: Any) -> None:
    is_function = isinstance(statement, ast.FunctionDef)
    if is_function or (is_plain(value) and not isinstance(statement, ast.Import | ast.ImportFrom)):
        key = (file.name, name, is_function)
        text = _without_lines(statement) if is_function else repr(value)
        cx.shared.definitions[key] = Definition(*key, text)


_without_lines = lru_cache(maxsize=256)(ast.dump)
