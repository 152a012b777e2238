"""A kernel is compiled from its files, so it cannot see `config.BLOCK = 8` in the running program.

Rather than run with a value that the program no longer holds, the launch is refused.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ttc.chips.formats import Format, Layout
from ttc.diagnostics import Diagnostic, Error
from ttc.lang.kernel import LOADED_AT, Kernel
from ttc.pipeline.builder import Builder
from ttc.pipeline.inputs import shortened
from ttc.pipeline.products import Job
from ttc.pipeline.result import Variant
from ttc.runtime.caller import caller

_COMPARED = (bool, int, float, str, Format, Layout)
_CLOCK_SLACK_SECONDS = 0.1  # the clock that stamps files lags


class FileConstant(NamedTuple):
    path: str
    name: str
    compiled: str  # as the build's inputs spell it
    namespace: Mapping[str, object]  # of the module that Python made from the file


def file_constants(builder: Builder, kernel: Kernel, variant: Variant) -> Iterator[FileConstant]:
    """The top-level constants that the build used, in the modules that this program has loaded."""
    for label, compiled in builder.recipe(Job(variant.target, variant.options)).inputs.items():
        file, _, name = label.rpartition(": ")
        path = variant.sources.get(file)
        if path and name.isidentifier() and (namespace := _namespace_of(path, kernel)):
            yield FileConstant(path, name, compiled, namespace)


def refuse_if_changed(constant: FileConstant, kernel: Kernel) -> None:
    path, name, compiled, namespace = constant
    value = namespace.get(name)
    value = value.item() if isinstance(value, np.generic) else value
    if not all(type(each) in _COMPARED for each in (value if type(value) is tuple else [value])):
        return
    if shortened(repr(value)) == compiled:
        return
    if max(os.path.getmtime(path), os.path.getctime(path)) > LOADED_AT - _CLOCK_SLACK_SECONDS:
        return  # an edit takes effect with no new import
    message = (
        f"`{name}` is {value!r:.60} in this program, but `{kernel.__name__}` is compiled "
        f"from {os.path.basename(path)}, which gives it another value"
    )
    help = f"assign it only once, or make it a `Const` parameter and pass `{name}=...` in the call"
    raise Error(Diagnostic("E0826", message, caller(), help))


def _namespace_of(path: str, kernel: Kernel) -> Mapping[str, object] | None:
    loaded = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    for namespace in (kernel.function.__globals__, *map(vars, loaded)):
        file = str(namespace.get("__file__"))
        if file.endswith(os.path.basename(path)) and os.path.abspath(file) == path:
            return namespace
    return None
