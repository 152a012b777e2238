"""The linker's one intermediate form: sections that carry their own symbols and references."""

from bisect import bisect_right
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from ttc.diagnostics import Span
from ttc.ir.linkage import Placeholder
from ttc.link.elf import SHF_EXECINSTR
from ttc.link.unit import Origin


class Kind(IntEnum):
    """How a relocation changes its word. Below 256 these are the RISC-V psABI's numbers."""

    WORD = 1
    BRANCH = 16
    JAL = 17
    CALL = 19  # auipc, then jalr
    HI20 = 26
    LO12_I = 27
    LO12_S = 28
    MARK = 256  # the whole address goes into the immediate of `jalr tp, N(zero)`
    DROP = 257  # the word is to be deleted


class Relocation(NamedTuple):
    """A reference from `offset` to `addend` bytes past a section's start, or past a symbol."""

    offset: int
    kind: Kind
    target: int | str  # a section's index, or the name of a symbol that is defined elsewhere
    addend: int = 0
    relaxable: bool = False


class Symbol(NamedTuple):
    """A name for an offset within its section."""

    name: str
    offset: int
    size: int
    type: int
    exported: bool


class Section(NamedTuple):
    """An input section."""

    name: str
    file: str  # what a script's file pattern is matched against
    flags: int
    alignment: int
    size: int
    data: bytes | None  # None when it is all zero and takes no room in the file
    symbols: tuple[Symbol, ...] = ()
    relocations: tuple[Relocation, ...] = ()
    lines: tuple[tuple[int, Origin], ...] = ()  # by offset; each holds until the next; () is none
    marks: tuple[tuple[int, Placeholder], ...] = ()  # by offset, zones that are off included

    @property
    def executable(self) -> bool:
        """Whether it holds code."""
        return bool(self.flags & SHF_EXECINSTR)

    def span_at(self, offset: int) -> Span | None:
        """The outermost source line of the code at `offset`, for an error."""
        index = bisect_right(self.lines, offset, key=lambda row: row[0])
        origin = self.lines[index - 1][1] if index else ()
        return Span(origin[-1].file, origin[-1].line, origin[-1].column) if origin else None


class Object(NamedTuple):
    """What one compiled or assembled file gives the linker."""

    sections: tuple[Section, ...]
    constants: Mapping[str, int]  # global symbols that are in no section
