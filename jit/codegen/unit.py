"""An object and the tables that were kept out of it -> what the linker takes."""

from typing import TYPE_CHECKING, NamedTuple

from ttc.ir.linkage import Placeholder
from ttc.link.unit import Frame, Origin, Unit
from ttc.support.recursion import deep_recursion

if TYPE_CHECKING:
    from ttc.ir.nodes import DebugLoc


class Emitted(NamedTuple):
    """LLVM IR as text. It names no file, line or Tensix word: only indices of these tables."""

    text: str
    sites: "tuple[DebugLoc, ...]"  # "line" n of the IR is sites[n - 1]
    placeholders: tuple[Placeholder, ...]


class Compiled(NamedTuple):
    """What LLVM makes of the text alone, and so what can be cached by its hash."""

    elf: bytes
    expected: tuple[int, ...]  # the placeholders that optimisation left


def to_unit(emitted: Emitted, compiled: Compiled) -> Unit:
    """An object with its placeholders, and the chain of calls behind each of its lines."""
    known: dict[int, Origin] = {id(None): ()}  # most sites share their callers

    def origin(site: "DebugLoc | None") -> Origin:
        if site and id(site) not in known:
            frame = Frame(site.function, site.file, site.line, 0, site.copy)
            known[id(site)] = (frame, *origin(site.caller))
        return known[id(site)]

    with deep_recursion():
        origins = tuple(map(origin, emitted.sites))
    return Unit(compiled.elf, emitted.placeholders, origins, tuple(compiled.expected))
