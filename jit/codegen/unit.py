"""An object and the tables that were kept out of it -> what the linker takes."""

from typing import NamedTuple

from ttc.ir.linkage import Placeholder
from ttc.link.unit import Origins, Unit


class Emitted(NamedTuple):
    """LLVM IR as text. It names no file, line or Tensix word: only indices of these tables."""

    text: str
    origins: Origins  # "line" n of the IR is the nth
    placeholders: tuple[Placeholder, ...]


class Compiled(NamedTuple):
    """What LLVM makes of the text alone, and so what can be cached by its hash."""

    elf: bytes
    expected: tuple[int, ...]  # the placeholders that optimisation left


def to_unit(emitted: Emitted, compiled: Compiled) -> Unit:
    """An object with its placeholders, and the chain of calls behind each of its lines."""
    return Unit(compiled.elf, emitted.placeholders, emitted.origins, tuple(compiled.expected))
