"""From a `Kernel` object to source that the compiler can read.

A kernel at the top of a file is built from that file. One in a notebook, or inside a function, has
no file that stands on its own: its imports, constants and helpers are in other cells, or are local
variables. So they are gathered from the live objects into one text, anew for each launch, and an
edited cell takes effect at once. A kernel keeps its line numbers.
"""

import inspect
import linecache
import math
import os
import symtable
from collections import ChainMap
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

import ttc
from ttc.chips.formats import Layout, as_format
from ttc.diagnostics import Error, Span
from ttc.lang.kernel import Kernel
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.result import Variant
from ttc.pipeline.source import Target
from ttc.runtime.caller import refuse

_TTC = "_ttc_"


class _Definition(NamedTuple):
    text: str  # at the left margin
    line: int
    names: tuple[str, ...]  # that it takes from outside


def build_kernel(builder: Builder, kernel: Kernel, options: Options) -> Variant:
    """Build a kernel from its file, or else from the live objects that it names."""
    target, left_out = _target_of(kernel)
    try:
        return builder.variant(target, options)
    except Error as error:
        if _text_at(error.diagnostic.span) not in left_out:
            raise
        note = (
            "from other cells and enclosing functions a kernel sees only numbers, strings, "
            "formats, tuples, lists or dicts of these, modules, and functions made with `def`"
        )
        raise Error(error.diagnostic._replace(notes=(*error.diagnostic.notes, note))) from None


def _text_at(span: Span | None) -> str:
    return linecache.getline(span.file, span.line)[span.column - 1 :][: span.width] if span else ""


def _target_of(kernel: Kernel) -> tuple[Target, set[str]]:
    """With the names whose values could not be written as source."""
    function = kernel.function
    assert isinstance(function, FunctionType)
    origin = function.__code__.co_filename
    if _is_top_of_a_file(function):
        return Target(origin, function.__name__), set()
    folder = os.path.dirname(origin) if os.path.isfile(origin) else ""
    gatherer = _Gatherer(folder)
    text = gatherer.module_for(function)
    # Excerpts in errors come from linecache, so each version of the text needs a name of its own.
    path = os.path.join(folder, f"<{function.__name__}-{sha256(text.encode()).hexdigest()[:6]}>")
    linecache.cache[path] = len(text), None, text.splitlines(keepends=True), path
    return Target(path, function.__name__, text), gatherer.left_out


class _Gatherer:
    """The kernel stands first in the text. The front end knows to define it last."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.abspath(folder)
        self._values: dict[str, object] = {}
        self._bindings = [f"import ttc as {_TTC}"]
        self._helpers: list[str] = []
        self.left_out: set[str] = set()

    def module_for(self, kernel: FunctionType) -> str:
        definition = _definition(kernel.__code__)
        self._gather(kernel)
        in_place = "\n" * (definition.line - 1) + definition.text
        return "\n".join([in_place, *self._bindings, *self._helpers, ""])

    def _gather(self, function: FunctionType) -> None:
        scope = ChainMap(_enclosing(function), function.__globals__)
        for name in _definition(function.__code__).names:
            if name not in scope:
                continue
            value = scope[name]
            if name not in self._values:
                self._values[name] = value
                self._define(name, value)
            elif self._values[name] is not value:
                message = f"`{function.__name__}` and its caller mean different things by `{name}`"
                help = "rename one, or move the kernel to the top level of a file"
                refuse("E0820", message, help)

    def _define(self, name: str, value: object) -> None:
        if statement := self._import(name, value):
            self._bindings.append(statement)
        elif literal := _literal(value):
            self._bindings.append(f"{name} = {literal}")
        elif isinstance(value, FunctionType) and value.__name__.isidentifier():
            text = _definition(value.__code__).text
            self._helpers.append(text.replace(f"def {value.__name__}(", f"def {name}(", 1))
            self._gather(value)
        else:
            self.left_out.add(name)

    def _import(self, name: str, value: object) -> str | None:
        if isinstance(value, ModuleType):
            return f"import {value.__name__} as {name}"
        if isinstance(value, int | float | str | None):
            return None
        for module in ttc.names, ttc.math, ttc.metal, math:
            for exported, known in vars(module).items():
                if known is value and not exported.startswith("_"):
                    source = module.__name__.removesuffix(".names")
                    return f"from {source} import {exported} as {name}"
        if isinstance(value, FunctionType) and _is_top_of_a_file(value):
            folder, file = os.path.split(os.path.abspath(value.__code__.co_filename))
            is_beside = folder == self._folder and file == f"{value.__module__}.py"
            if is_beside or value.__module__.startswith("ttc."):
                return f"from {value.__module__} import {value.__name__} as {name}"
        return None


def _is_top_of_a_file(function: FunctionType) -> bool:
    file = function.__code__.co_filename
    module_file = function.__globals__.get("__file__") or ""
    return (
        function.__qualname__ == function.__name__
        and os.path.basename(module_file) == os.path.basename(file)  # not a cell saved to a file
        and os.path.isfile(file)
    )


def _enclosing(function: FunctionType) -> dict[str, object]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            variables[name] = cell.cell_contents
    return variables


def _definition(code: CodeType) -> _Definition:
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    if not lines:
        message = f"Python has not kept the source of `{code.co_name}`, and ttc compiles source"
        help = "define it in a file or a notebook, not at the prompt or in `exec`"
        refuse("E0820", message, help)
    return _read_definition(tuple(lines), code.co_firstlineno)


@lru_cache(maxsize=256)
def _read_definition(lines: tuple[str, ...], line: int) -> _Definition:
    margin = lines[0].removesuffix(lines[0].lstrip())
    text = "".join(each.removeprefix(margin) for each in inspect.getblock(list(lines)))
    names, tables = set[str](), [symtable.symtable(text, "<kernel>", "exec")]
    for table in tables:
        names |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
        tables += table.get_children()
    return _Definition(text, line, tuple(sorted(names)))


def _literal(value: object) -> str | None:
    """Source for a constant. Anything else is left undefined, and reported if it is reached."""
    if isinstance(value, np.generic):
        value = value.item()
    named = value if isinstance(value, Layout) else as_format(value)
    if named is not None and not isinstance(value, int):
        return f"{_TTC}.{named.name}"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, bool | int | float | str | range):
        return repr(value)
    if isinstance(value, tuple | list):
        items = [_literal(item) for item in value]
        return None if None in items else f"({''.join(f'{item}, ' for item in items)})"
    if isinstance(value, dict):
        pairs = [(_literal(key), _literal(item)) for key, item in value.items()]
        if not any(None in pair for pair in pairs):
            return f"{{{', '.join(f'{key}: {item}' for key, item in pairs)}}}"
    return None
