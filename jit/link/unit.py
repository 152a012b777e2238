"""What the linker is given for one RISC, and what it notes in the ELF that it writes."""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.ir.linkage import Placeholder


class Frame(NamedTuple):
    """A location in a function. In an origin, each frame but the first is that of a call."""

    function: str
    file: str
    line: int
    column: int
    copy: int = 0  # differs for each unrolled iteration in this function; DWARF's discriminator


Origin = tuple[Frame, ...]
"""Where an instruction comes from: innermost frame first, its symbol's own function last."""


class Origins(NamedTuple):
    """A list of origins. Most of them share their outer frames, which stand here only once."""

    frames: tuple[Frame, ...] = ()
    callers: tuple[int, ...] = ()
    """For each frame, the number of the next one out. They count from 1, and 0 is none."""
    innermost: tuple[int, ...] = ()
    """For each origin, the number of its first frame."""

    def expand(self) -> list[Origin]:
        """Each origin, with all of its frames."""
        chains: list[Origin] = [()]
        for frame, caller in zip(self.frames, self.callers, strict=True):
            chains.append((frame, *chains[caller]))
        return [chains[number] for number in self.innermost]


class Unit(NamedTuple):
    """One relocatable object from LLVM, and the tables that its numbers refer to.

    Its DWARF 4 .debug_line has one file, and "line" n stands for the nth of `origins`; 0 is none.
    Nothing else of its DWARF matters. Functions are in .text, variables in .data, .rodata, .bss
    or their small (.sdata) and per-symbol forms. The object may have been built with `+relax`.
    The linker gives each function a section of its own, `.text.<symbol>`, and drops unused ones.
    """

    elf: bytes
    placeholders: tuple[Placeholder, ...]
    origins: Origins
    expected: tuple[int, ...] = ()  # placeholders in the optimised IR: each must be in the object


class Mark(NamedTuple):
    """One `jalr tp` in a linked ELF. A routine sees `address + 4` in tp."""

    address: int
    routine: str
    label: str
    file: str
    line: int


class ZoneSpan(NamedTuple):
    """The lines of one `with ttc.zone(label)`."""

    label: str
    file: str
    line: int
    last_line: int


NOTES_SECTION = ".ttc"
NOTES_SCHEMA = 1


class Notes(NamedTuple):
    """What an ELF says about itself, as JSON in its non-allocated `.ttc` section."""

    schema: int
    arch: str
    core: str
    kernel: str | None  # None in firmware
    limits: dict[str, int]  # "text" and "data": the bytes that this binary may take
    marks: tuple[Mark, ...] = ()
    zones: Mapping[str, int] = {}  # every zone of this RISC, on or off, and its price in bytes
    spans: tuple[ZoneSpan, ...] = ()  # of those zones
    runtime: str = "native"
    wrapper: tuple[tuple[int, int], ...] = ()  # under tt-metal: each piece's address and size
