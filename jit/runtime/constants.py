"""A kernel is compiled from its files, so it cannot see `config.BLOCK = 8` in the running program.

Rather than run with a value or a function that the program does not hold, the launch is refused.
A file that has been edited is not compared: an edit takes effect with no new import.
"""

import inspect
import os
import re
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import NamedTuple, NoReturn

import numpy as np

from ttc.chips.formats import Format, Layout
from ttc.lang.kernel import LOADED_AT, Kernel
from ttc.pipeline.builder import Builder
from ttc.pipeline.inputs import shortened
from ttc.pipeline.products import Job
from ttc.pipeline.result import Variant
from ttc.pipeline.source import decode, read
from ttc.runtime.caller import refuse

_CLOCK_SLACK_SECONDS = 0.1  # the clock that stamps files lags


class _Module(NamedTuple):
    path: str
    text: str
    names: Mapping[str, object]


class FileConstant(NamedTuple):
    """A module's constant that a build has read."""

    name: str
    compiled: str  # as the build's inputs spell it
    home: _Module
    holder: _Module  # its home, or a module that has imported it from there


def file_constants(builder: Builder, kernel: Kernel, variant: Variant) -> Iterator[FileConstant]:
    """The top-level constants that the build used. Its functions are checked on the way."""
    modules = dict(_loaded_modules(kernel, variant))
    manifest = builder.manifest(Job(variant.target, variant.options))
    for file, name, is_function, compiled in manifest.definitions:
        if (home := modules.get(file)) is None:
            continue
        if is_function:
            _refuse_if_defined_again(name, home, kernel)
            continue
        imports = rf"(?m)^from \S+ import (\([^)]*|[\w, ]*)\b{name}\b(?! as)"
        for holder in modules.values():
            if holder is home or (name in holder.names and re.search(imports, holder.text)):
                yield FileConstant(name, compiled, home, holder)


def refuse_if_changed(constant: FileConstant, kernel: Kernel) -> None:
    """Refuse the launch if the program holds another value than its unedited file does."""
    name, compiled, home, holder = constant
    try:
        spelt = repr(_plain(holder.names[name]))
    except (KeyError, TypeError):
        return
    if shortened(spelt) != compiled and not _is_edited(home) and not _is_edited(holder):
        help = f"assign it only once, or make it a `Const` parameter and pass `{name}=...`"
        _refuse(f"`{name}` is {spelt:.60} in this program", "disagrees", home, kernel, help)


def _refuse_if_defined_again(name: str, home: _Module, kernel: Kernel) -> None:
    """A build takes a file's last definition, also for a launch that stands above it."""
    starts = [found.start() for found in re.finditer(rf"(?m)^def {name}\(", home.text)]
    if len(starts) < 2 or _is_edited(home):
        return
    is_kernel = name == kernel.__name__ and home.names is kernel.function.__globals__
    function = kernel if is_kernel else home.names.get(name)
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    if code and code.co_firstlineno <= home.text.count("\n", 0, starts[-2]) + 1:
        held = f"this launch means the `{name}` of line {code.co_firstlineno}"
        _refuse(held, "defines another below", home, kernel, "give each a name of its own")


def _refuse(held: str, differs: str, home: _Module, kernel: Kernel, help: str) -> NoReturn:
    file = os.path.basename(home.path)
    message = f"{held}, but `{kernel.__name__}` is compiled from {file}, which {differs}"
    refuse("E0826", message, help)


def _plain(value: object) -> object:
    """The value as the compiler holds it; TypeError for one that may be spelt differently."""
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) is tuple or type(value) is list:
        return type(value)(map(_plain, value))
    if type(value) is dict:
        return {_plain(key): _plain(item) for key, item in value.items()}
    if value is None or type(value) in (bool, int, float, str, Format, Layout):
        return value
    raise TypeError


def _is_edited(module: _Module) -> bool:
    changed = max(os.path.getmtime(module.path), os.path.getctime(module.path))
    return changed > LOADED_AT - _CLOCK_SLACK_SECONDS


def _loaded_modules(kernel: Kernel, variant: Variant) -> Iterator[tuple[str, _Module]]:
    """Those of the build's files that Python has run, by the build's names for them."""
    for file, path in variant.sources.items():
        for names in _namespaces(kernel):
            origin = str(names.get("__file__"))
            if origin.endswith(os.path.basename(path)) and os.path.abspath(origin) == path:
                yield file, _Module(path, decode(read(path) or b""), names)
                break


def _namespaces(kernel: Kernel) -> Iterator[Mapping[str, object]]:
    yield kernel.function.__globals__
    yield from (vars(each) for each in list(sys.modules.values()) if type(each) is ModuleType)
