"""Mistakes that are valid Python but never what was meant, and help for the common errors."""

import ast
from collections.abc import Iterable
from typing import Any

from ttc.chips.formats import Format, Layout
from ttc.diagnostics import suggest
from ttc.frontend import library
from ttc.frontend.bindings import mentioned_names
from ttc.frontend.evaluator import imports, modules
from ttc.frontend.evaluator.builtin import python
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.frames import Frame
from ttc.frontend.values import (
    ABSENT,
    SCALARS,
    SEQUENCES,
    Function,
    List,
    Method,
    Record,
    ZoneName,
    describe,
    is_block,
    is_computed_block,
    is_stored_block,
)

_SET_UP = {"init", "uninit", "reconfig", "startup"}


def check_assignment(cx: Context, target: ast.expr, value: Any) -> None:
    """`out = a + b`, as in NumPy, would push the block with nothing in it."""
    if not isinstance(target, ast.Name):
        return
    old: Any = cx.frame.names.get(target.id)
    is_lost = _is_reserved(cx, old) and not _is_reserved(cx, value)
    if is_lost and library.block_ref(cx, old).guard in cx.entered():
        message = f"this rebinds the name `{target.id}`, and puts nothing in its block"
        fill = (
            f"{target.id}.store(...)" if cx.thread == "compute" else f"ttc.read(..., {target.id})"
        )
        cx.fail("E0203", message, f"write `{fill}`")


def _is_reserved(cx: Context, value: Any) -> bool:
    return is_stored_block(value) and library.block_ref(cx, value).role == "reserved"


def check_discarded(cx: Context, node: ast.expr, value: Any) -> None:
    """Refuse an expression statement that only looks as if it did something."""
    if is_computed_block(value):
        message = "a block expression is computed only when it is stored, and this one is dropped"
        cx.fail("E0203", message, "write `block.store(...)` around it")
    if type(value) is ZoneName or (type(value) is Record and "__enter__" in value.cls.members):
        cx.fail("E0203", "this does nothing by itself", "open a block with it: `with ...:`")
    if not isinstance(node, ast.Call) and (type(value) in (Function, Method) or callable(value)):
        cx.fail("E0203", "this names a function, and does not call it", "add `()`")


def check_equality(cx: Context, a: Any, b: Any) -> None:
    """Python would say False, as to `ttc.core() == 0`, and so a branch would vanish."""
    for one, other in ((a, b), (b, a)):
        if type(one) in (Format, Layout) and type(other) is str:
            help: str | None = f"compare it with `ttc.{one.name}` or the like, without quotes"
        elif type(one) in SEQUENCES and type(other) in SCALARS:
            help = "compare it with a tuple, or pick one of its items"
        elif type(one) is Record and type(other) in SCALARS and "__eq__" not in one.cls.members:
            is_count = library.is_a(one, library.Routine.SEMAPHORE)
            help = "to wait for a count, call `wait(n)`" if is_count else None
        else:
            continue
        cx.fail("E0204", f"{describe(a)} and {describe(b)} are never equal", help)


def check_threads_are_marked(cx: Context, kernel: Function) -> None:
    """Refuse an unused function that looks like a thread without its decorator."""
    used = mentioned_names(kernel.node)
    for node in kernel.node.body if isinstance(kernel.node, ast.FunctionDef) else ():
        match node:
            case ast.FunctionDef(name, ast.arguments(args=[]), decorator_list=[]) if (
                name not in used
            ):
                help = "put `@ttc.reader`, `@ttc.compute` or `@ttc.writer` above it, or remove it"
                cx.fail("E0114", f"`{name}` is not a thread, and nothing calls it", help, node=node)


def home_of(name: str) -> str | None:
    """The module of ttc's that has this name."""
    for module in ("ttc.names", "ttc.math", "ttc.metal"):
        if name in imports.own(module).bindings:
            return module.removesuffix(".names")
    return None


def for_undefined(cx: Context, name: str) -> str | None:
    """Help for a name that is not defined: an import to add, or the nearest name."""
    if name in ("math", "ttc"):
        return f"add `import {name}`"
    if home := home_of(name):
        return f"add `from {home} import {name}`"
    known = [*cx.frame.file.bindings, *sorted(python.BUILTINS.keys() - python.LIBRARY_ONLY)]
    frame: Frame | None = cx.frame
    while frame:
        known, frame = [*frame.names, *known], frame.enclosing
    return nearest(name, known)


def nearest(name: str, known: Iterable[str]) -> str | None:
    """As `suggest`, but a call that only sets an engine up is never offered for an operation."""
    wants_set_up = any(part in name for part in ("ini", "nit", "inti", "conf", "start"))
    return suggest(name, (n for n in known if wants_set_up or _SET_UP.isdisjoint(n.split("_"))))


def for_shadowing(cx: Context, name: str) -> str | None:
    """For a name that has no value, because assigning to it hid that of an enclosing function."""
    outer = modules.local_name(cx.frame.enclosing, name)
    if outer is ABSENT or cx.frame.function is None:
        return None
    if is_block(outer):
        return f"to change the block, write `{name}.store(...)`, and do not assign to `{name}`"
    return f"assigning to `{name}` in `{cx.frame.name}` hides the outer one: use another name"


def for_host_function(path: str) -> str | None:
    """Help for a function of NumPy's or PyTorch's that `ttc.math` has too."""
    package, name = path.partition(".")[0], path.rpartition(".")[2]
    if package in ("numpy", "torch") and home_of(name) == "ttc.math":
        return f"for blocks, use `ttc.math.{name}`"
    return None


def for_indexing(owner: Any) -> str | None:
    """Help for something that cannot be indexed."""
    if library.is_a(owner, library.Routine.TENSOR):
        return "bring its tiles into a block with `ttc.read(tensor, index, block)`"
    return None


def for_attribute(owner: Any, name: str) -> str | None:
    """Help for an attribute that arrays and lists have elsewhere."""
    reductions = [f"{axis}_{name}" for axis in ("row", "col", "block")] if is_block(owner) else []
    if found := [f"`{each}`" for each in reductions if home_of(each)]:
        listed = " or ".join(filter(None, (", ".join(found[:-1]), found[-1])))
        return f"use {listed} of `ttc.math`"
    if is_block(owner) and home_of(name) == "ttc.math":
        return f"use `ttc.math.{name}(...)`"
    if is_block(owner) and name in ("to", "astype"):
        return "store it into a block of that format"
    if type(owner) in (tuple, List) and hasattr(list, name):
        return "a list cannot change in a kernel: use a comprehension, or `ttc.array`"
    return None
