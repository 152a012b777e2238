"""Names outside a function: closures, top-level definitions, imports and builtins.

A module is never run. Each top-level name is evaluated when something reaches it, so host code
can share a file with kernels.
"""

import ast
import builtins
import hashlib
import math
import sys
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

import ttc
from ttc.diagnostics import suggest
from ttc.frontend import limits
from ttc.frontend.bindings import AFTER_EVERYTHING, Binding
from ttc.frontend.evaluator import (
    builtin_functions,
    constants,
    expressions,
    functions,
    operators,
    records,
    statements,
)
from ttc.frontend.evaluator.context import Context, Frame, NotConstant
from ttc.frontend.sources import SourceFile, own_module
from ttc.frontend.values import Foreign, Unusable, is_plain
from ttc.lang import intrinsics

_ABSENT = object()
_IN_PROGRESS = object()
_NATIVE_PACKAGES = ("ttc.chips", "ttc.lang", "ttc.link.unit")
_USE_A_CONST = (
    "building never runs the file: make this a `Const` parameter of the kernel, "
    "and set it with `-D NAME=VALUE` or in the call"
)


def outer_name(cx: Context, name: str) -> Any:
    """A name that the current frame has not bound."""
    frame: Frame | None = cx.frame
    file = cx.frame.file
    visible = []
    while frame:
        if name in frame.names:
            return frame.names[name]
        if (
            frame.function
            and not frame.file.library
            and name in functions.locals_of(frame.function)
        ):
            return Unusable("E0202", "is read before it is assigned", "assign it above this line")
        visible.append(frame.names)
        frame = frame.enclosing
    value = _top_level(cx, file, name, cx.frame.position)
    if value is _ABSENT:
        value = builtin_functions.BUILTINS.get(name, _ABSENT)
    if value is not _ABSENT:
        return value
    if name in file.bindings:
        return Unusable("E0202", "is read before it is assigned", "move its definition up")
    if hasattr(builtins, name):
        cx.fail("E0203", f"a kernel cannot use Python's `{name}`", "it is fine in host code")
    known = [*(key for names in visible for key in names), *file.bindings]
    help = suggest(name, [*known, *builtin_functions.BUILTINS])
    for module in ("ttc.names", "ttc.math", "ttc.metal"):
        if name in _own(module).bindings:
            help = f"add `from {module.removesuffix('.names')} import {name}`"
            break
    cx.fail("E0201", f"`{name}` is not defined", "add `import ttc`" if name == "ttc" else help)


def library_name(cx: Context, module: str, name: str) -> Any:
    return member(cx, _import(cx, module), name)


def member(cx: Context, module: SourceFile | ModuleType | Foreign, name: str) -> Any:
    if isinstance(module, Foreign):
        if module.name == "typing" and name == "TYPE_CHECKING":
            return False
        return _import(cx, f"{module.name}.{name}".lstrip("."), module.folder)
    if isinstance(module, SourceFile):
        value = _top_level(cx, module, name, AFTER_EVERYTHING)
        if value is _ABSENT and module.path.name == "__init__.py":
            value = _submodule(cx, module, name)
    elif module is ttc:
        names = _own("ttc.names")
        value = _top_level(cx, names, name, AFTER_EVERYTHING)
        if value is _ABSENT and name in ("math", "metal", "kernels", "firmware", "chips", "lang"):
            value = _import(cx, f"ttc.{name}")
        elif value is _ABSENT and name in vars(ttc)["_HOST"]:
            value = Foreign(f"ttc.{name}")
    else:
        value = _native_member(cx, module, name)
    if value is _ABSENT:
        _refuse_member(cx, module, name)
    return value


def _refuse_member(cx: Context, module: SourceFile | ModuleType, name: str) -> NoReturn:
    if isinstance(module, SourceFile):
        known, title = list(module.bindings), module.module or module.name
    elif module is ttc:
        known, title = [*_own("ttc.names").bindings, "math", "metal"], "ttc"
    else:
        known, title = dir(module), module.__name__
    help = suggest(name, (name for name in known if not name.startswith("_")))
    cx.fail("E0201", f"`{title}` has no `{name}`", help)


def _native_member(cx: Context, module: ModuleType, name: str) -> Any:
    value = _ABSENT if name.startswith("_") else getattr(module, name, _ABSENT)
    if value is intrinsics.TARGET:
        return cx.target
    if value is _ABSENT and hasattr(module, "__path__"):
        submodule = _import(cx, f"{module.__name__}.{name}")
        return _ABSENT if type(submodule) is Foreign else submodule
    if isinstance(value, ModuleType):
        return _import(cx, value.__name__)
    return constants.from_python(value)


def _own(name: str) -> SourceFile:
    file = own_module(name)
    assert file is not None
    return file


def _import(cx: Context, name: str, folder: Any = None) -> SourceFile | ModuleType | Foreign:
    """The module of this dotted name. One that is not source for a kernel is the host's."""
    if folder is None:
        if name in ("math", "ttc"):
            return math if name == "math" else ttc
        if name.startswith(_NATIVE_PACKAGES):
            try:
                return import_module(name)
            except ModuleNotFoundError:
                return Foreign(name)
        if name.startswith("ttc."):
            return own_module(name) or Foreign(name)
        if cx.in_library or name.partition(".")[0] in ("typing", "collections", "__future__"):
            return Foreign(name)
    sources = cx.shared.sources
    parts = name.split(".") if name else []
    return (sources and sources.module(parts, folder)) or Foreign(name, folder)


def _submodule(cx: Context, package: SourceFile, name: str) -> Any:
    if package.module:
        return own_module(f"{package.module}.{name}") or _ABSENT
    found = _import(cx, name, package.path.parent)
    return _ABSENT if type(found) is Foreign else found


def _imported_from(cx: Context, file: SourceFile, node: ast.ImportFrom) -> Any:
    if not node.level:
        return _import(cx, node.module or "")
    if file.module:
        package = file.module.split(".")[: -node.level + (file.path.name == "__init__.py") or None]
        return _import(cx, ".".join((*package, *filter(None, [node.module]))))
    folders = file.path.parents
    return _import(cx, node.module or "", folders[min(node.level, len(folders)) - 1])


def _top_level(cx: Context, file: SourceFile, name: str, position: int) -> Any:
    """What `name` holds once the module has run up to `position`."""
    values = file.library_values if file.library else cx.shared.user_values
    key = (file, name, position, cx.target_key)
    if key in values:
        return values[key]
    bindings = file.bindings.get(name, ())
    if "*" in file.bindings and not name.startswith("_"):
        bindings = sorted((*bindings, *file.bindings["*"]), key=lambda binding: binding.position)
    for binding in reversed(bindings):
        afar = binding.position == AFTER_EVERYTHING - 1
        if binding.position < position or afar:
            value = _cached(cx, file, name, binding)
            if value is not _ABSENT:
                values[key] = value
                return value
    return _ABSENT


def _cached(cx: Context, file: SourceFile, name: str, binding: Binding) -> Any:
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
            return _ABSENT  # `from . import x` in a package means its submodule
        cx.fail("E0104", f"`{name}` is defined in terms of itself", "break the cycle of imports")
    return values[key]


def at_top_level(
    cx: Context, file: SourceFile, node: ast.AST, position: int, evaluate: Any, *arguments: Any
) -> Any:
    """`evaluate(cx, *arguments)` as if at this place in a module, where all must be constant."""
    frame = Frame("<module>", file, node, cx.frame)
    frame.position, frame.depth = position, cx.frame.depth
    saved = (cx.folding, cx.steps_left, cx.shrinking.hazards, cx.in_kernel_body)
    cx.folding, cx.steps_left = True, min(cx.steps_left, limits.FOLDING_STEPS)
    budget, cx.in_kernel_body = cx.steps_left, False
    try:
        with cx.entering(frame):
            return evaluate(cx, *arguments)
    except NotConstant:
        with cx.entering(frame):
            message = "this needs a core to run on, so it cannot stand at the top of a file"
            cx.fail("E0207", message, "move it into the kernel", node=node)
    finally:
        spent = budget - cx.steps_left
        cx.folding, cx.steps_left, cx.shrinking.hazards, cx.in_kernel_body = saved
        cx.steps_left -= spent


def class_constant(cx: Context, file: SourceFile, node: ast.expr) -> Any:
    key = (node, cx.target_key)
    if key not in file.library_values:
        value = at_top_level(cx, file, node, AFTER_EVERYTHING, expressions.evaluate, node)
        file.library_values[key] = value
    return file.library_values[key]


def _evaluate(cx: Context, name: str, binding: Binding) -> Any:
    frame, statement = cx.frame, binding.statement
    for test, outcome, frame.position in binding.guards:
        if operators.condition(cx, test) is not outcome:
            return _ABSENT
    frame.position = binding.position
    if not binding.followed:
        _refuse_binding(cx, name, statement)
    match statement:
        case ast.FunctionDef():
            return functions.define(cx, statement)
        case ast.ClassDef() if frame.file.library:
            return records.define(cx, statement)
        case ast.Import():
            alias = _alias(statement, name)
            return _import(cx, alias.name if alias.asname else name)
        case ast.ImportFrom(names=[ast.alias(name="*")]):
            return _star_member(cx, _imported_from(cx, frame.file, statement), name)
        case ast.ImportFrom():
            frame.node = alias = _alias(statement, name)
            return member(cx, _imported_from(cx, frame.file, statement), alias.name)
        case ast.Assign() | ast.AnnAssign():
            value = statements.assigned_value(cx, statement)
            for target in getattr(statement, "targets", None) or [statement.target]:  # type: ignore[union-attr]
                statements.assign(cx, target, value)
            return frame.names[name]
        case ast.AugAssign():
            return statements.updated(cx, expressions.evaluate(cx, statement.target), statement)
    statements.refuse_construct(cx, statement)


def _alias(statement: ast.Import | ast.ImportFrom, name: str) -> ast.alias:
    aliases = reversed(statement.names)
    return next(alias for alias in aliases if name == (alias.asname or alias.name.split(".")[0]))


def _star_member(cx: Context, module: Any, name: str) -> Any:
    module = _own("ttc.names") if module is ttc else module
    if isinstance(module, ModuleType):
        return _native_member(cx, module, name)
    if not isinstance(module, SourceFile):
        message = f"this could bind `{name}`, and only running `{module.name}` would tell"
        cx.fail("E0106", message, "import the names that you need")
    exported = _top_level(cx, module, "__all__", AFTER_EVERYTHING)
    if isinstance(exported, tuple) and name not in exported:
        return _ABSENT
    return _top_level(cx, module, name, AFTER_EVERYTHING)


def _refuse_binding(cx: Context, name: str, statement: ast.AST) -> NoReturn:
    if isinstance(statement, ast.AsyncFunctionDef):
        statements.refuse_construct(cx, statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and node.id == name and not isinstance(node.ctx, ast.Load):
            statement = node
            break
    cx.fail(
        "E0106",
        f"a kernel uses `{name}`, and only running this code would tell its value",
        "assign it once at the top of the file, or make it a `Const` parameter and use `-D`",
        node=statement,
    )


def refuse_host_value(cx: Context, value: Foreign) -> NoReturn:
    package = value.name.partition(".")[0]
    message = f"`{value.name}` is host code, and a kernel reaches it"
    if package in sys.stdlib_module_names or package in ("ttc", "numpy", "torch", "pytest"):
        cx.fail("E0105", message, _USE_A_CONST)
    message = f"`{value.name}` is in no file beside the kernel or under the repository's root"
    cx.fail("E0104", message, f"check the import. If it is an installed package: {_USE_A_CONST}")


def _note_reached(cx: Context, file: SourceFile, name: str, statement: ast.AST, value: Any) -> None:
    if isinstance(statement, ast.FunctionDef):
        note_function(cx, file, statement)
    elif is_plain(value) and not isinstance(statement, ast.Import | ast.ImportFrom):
        text = repr(value)
        cx.shared.reached[f"{file.name}: {name}"] = text if len(text) <= 60 else _digest(text)


def note_function(cx: Context, file: SourceFile, node: ast.FunctionDef) -> None:
    cx.shared.reached[f"{file.name}: {node.name}()"] = _digest_of_code(node)


@lru_cache(maxsize=256)
def _digest_of_code(node: ast.FunctionDef) -> str:
    return _digest(ast.dump(node))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
