"""From a `Kernel` object to source that the compiler can read.

A kernel at the top of a file is built from that file. One in a notebook, or inside a function, has
no file that stands on its own: its imports, constants and helpers are in other cells, or are local
variables. So they are gathered from the live objects into one text, anew for each launch, and an
edited cell takes effect at once. The kernel keeps the line numbers that it has in its cell.
"""

import ast
import inspect
import linecache
import math
import os
import sys
from functools import lru_cache
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

import ttc
from ttc.chips.formats import Format, Layout, int32
from ttc.diagnostics import Diagnostic, Error
from ttc.lang.kernel import Kernel
from ttc.pipeline.source import Target
from ttc.runtime.caller import caller


class _Definition(NamedTuple):
    text: str  # at the left margin
    line: int
    names: tuple[str, ...]  # every name that it mentions


def target_of(kernel: Kernel) -> Target:
    function = kernel.function
    assert isinstance(function, FunctionType)
    if _is_top_of_a_file(function):
        return Target(function.__code__.co_filename, function.__name__)
    definition = _definition(function.__code__)
    statements = {function.__name__: "\n" * (definition.line - 1) + definition.text}
    _gather(function, statements)
    text = "\n".join(statements.values()) + "\n"
    # Excerpts in errors come from linecache, so each version of the text needs a name of its own.
    name = f"<{function.__name__}-{sha256(text.encode()).hexdigest()[:6]}>"
    origin = function.__code__.co_filename
    path = os.path.join(os.path.dirname(origin), name) if os.path.isfile(origin) else name
    linecache.cache[path] = len(text), None, text.splitlines(keepends=True), path
    return Target(path, function.__name__, text)


def _is_top_of_a_file(function: FunctionType) -> bool:
    file = function.__code__.co_filename
    is_its_module = os.path.basename(function.__globals__.get("__file__") or "")
    return (
        function.__qualname__ == function.__name__
        and is_its_module == os.path.basename(file)  # some notebooks save each cell to a file
        and os.path.isfile(file)
    )


@lru_cache(maxsize=256)
def _read_definition(code: CodeType, file: str, lines: tuple[str, ...]) -> _Definition:
    margin = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    text = "".join(line.removeprefix(margin) for line in lines)
    names = {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}
    return _Definition(text, code.co_firstlineno, tuple(sorted(names - set(code.co_varnames))))


def _definition(code: CodeType) -> _Definition:
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    if not lines:
        message = f"Python has not kept the source of `{code.co_name}`, and ttc compiles source"
        help = "define it in a file or a notebook, not at the prompt or in `exec`"
        raise Error(Diagnostic("E0820", message, caller(), help))
    return _read_definition(code, code.co_filename, tuple(inspect.getblock(lines)))


def _gather(function: FunctionType, statements: dict[str, str]) -> None:
    """Add a statement for each name that `function` takes from outside, and so on for helpers."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    enclosing = {name: cell.cell_contents for name, cell in cells}
    for name in _definition(function.__code__).names:
        scope = enclosing if name in enclosing else function.__globals__
        if name in statements or name not in scope:
            continue
        value = scope[name]
        if statement := _import(name, value):
            statements[name] = statement
        elif isinstance(value, FunctionType) and value.__name__.isidentifier():
            alias = f"{name} = {value.__name__}" if name != value.__name__ else ""
            statements[name] = _definition(value.__code__).text + alias
            _gather(value, statements)
        elif literal := _literal(value):
            statements[name] = f"{name} = {literal}"
            if "_formats." in literal:
                statements["_formats"] = "import ttc as _formats"


def _import(name: str, value: object) -> str | None:
    if isinstance(value, ModuleType):
        return f"import {value.__name__} as {name}"
    for module in ttc.names, ttc.math, ttc.metal, math:
        exported = next((key for key, known in vars(module).items() if known is value), None)
        if exported and not exported.startswith("_") and not isinstance(value, int | float | str):
            return f"from {module.__name__.removesuffix('.names')} import {exported} as {name}"
    if isinstance(value, FunctionType) and _is_top_of_a_file(value):
        home = sys.modules.get(value.__module__)
        if home and value.__module__ != "__main__" and "." not in value.__module__:
            return f"from {value.__module__} import {value.__name__} as {name}"
    return None


def _literal(value: object) -> str | None:
    """Source for a constant. Anything else is left undefined, and reported if it is reached."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Format | Layout) or getattr(value, "tile_format", None) is int32:
        return f"_formats.{getattr(value, 'name', 'i32')}"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, bool | int | float | str | range):
        return repr(value)
    if isinstance(value, tuple | list):
        items = [_literal(item) for item in value]
        return None if None in items else f"({''.join(f'{item}, ' for item in items)})"
    return None
