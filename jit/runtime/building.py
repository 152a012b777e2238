"""Building the kernel that a program calls, for either runtime."""

import os
import warnings
from collections.abc import Callable
from typing import Any

from ttc.lang.kernel import Kernel
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.command import cache_warnings
from ttc.pipeline.result import Variant
from ttc.runtime.constants import FileConstant, file_constants, refuse_if_changed
from ttc.runtime.notebook import build_kernel
from ttc.support.recent import Recent

_KERNELS_KEPT = 4096
_warned: dict[Any, Any] = {}


class Builds:
    """Gives a device the variant for each call."""

    def __init__(self, builder: Builder | None = None) -> None:
        self.builder = builder or Builder.shared()
        self._constants: Recent[object, tuple[FileConstant, ...]] = Recent(_KERNELS_KEPT)

    def variant(self, kernel: Kernel, options: Options) -> Variant:
        """The variant for a call, unless the program disagrees with the kernel's files."""
        variant = fit_for_launch(self.builder, build_kernel(self.builder, kernel, options))
        for warning in cache_warnings(self.builder):
            warnings.warn(f"{warning.message}; {warning.help}", stacklevel=2)
        for constant in self._constants_of(kernel, variant):
            refuse_if_changed(constant, kernel)
        return variant

    def freshness(self, kernel: Kernel, variant: Variant) -> Callable[[], bool]:
        """A quick test of whether `variant` would give the same again. It may err towards no."""
        paths, constants = list(variant.sources.values()), self._constants_of(kernel, variant)
        stamps = _stamps(paths)

        def is_current() -> bool:
            if variant.target.text is not None or _stamps(paths) != stamps:
                return False
            for constant in constants:
                refuse_if_changed(constant, kernel)
            return True

        return is_current

    def _constants_of(self, kernel: Kernel, variant: Variant) -> tuple[FileConstant, ...]:
        key = kernel.function, variant.key
        if (constants := self._constants.recall(key)) is None:
            constants = tuple(file_constants(self.builder, kernel, variant))
            self._constants.keep(key, constants)
            _show_warnings(variant)
        return constants


def fit_for_launch(builder: Builder, variant: Variant) -> Variant:
    """A launch is never refused for its zones' sake: it loses those that it must."""
    if variant.ok:
        return variant
    from ttc.pipeline.fixes import drop_zones, fit

    return fit(builder, variant) if variant.options.fit else drop_zones(builder, variant)


def _show_warnings(variant: Variant) -> None:
    """As Python's own, at the kernel's line: by default, once in a process."""
    for each in variant.warnings:
        text = f"[{each.code}] {each.message}" + (f"; {each.help}" if each.help else "")
        warnings.warn_explicit(text, UserWarning, each.file or "", each.line or 0, "ttc", _warned)


def _stamps(paths: list[str]) -> list[tuple[int, int]] | None:
    try:
        return [(found.st_ctime_ns, found.st_size) for found in map(os.stat, paths)]
    except OSError:
        return None
