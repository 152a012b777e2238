"""What the linker is given for one core, and what it notes in the ELF that it writes."""

from typing import Literal, NamedTuple

KERNEL_ENTRY = "kernel_main"
FIRMWARE_ENTRY = "main"
LIBRARY_PREFIX = "ttc/firmware/"  # of the library's files; a user's are relative to the kernel file

# Frames that are no function. They say what the code beneath them is for.
ASSERT_FRAME = "<assert>"  # asserts, and the watcher's other checks and waypoints
PRINT_FRAME = "<print>"
SET_UP_FRAME = "<set-up>"  # engine set-up


class Frame(NamedTuple):
    """A place in a function. In an origin, each frame but the first is the place of a call."""

    function: str
    file: str
    line: int
    column: int
    copy: int = 0  # differs for each unrolled iteration in this function; DWARF's discriminator


Origin = tuple[Frame, ...]
"""Where an instruction comes from: innermost frame first, its symbol's own function last."""


class Placeholder(NamedTuple):
    """What the linker puts in place of one store to the top 2 KiB of the address space.

    - "word": `word` as it is. A Tensix instruction is already in its inline form.
    - "use": `and zero, zero, rs`, where rs is the register that the store would have stored.
    - "mark": `jalr tp, __mark_<routine>(zero)`, always.
    - "zone": a mark too if the zone `label` is on, else nothing. Its routine is "begin" or "end",
      with "_sync" appended under --profile-sync.
    """

    kind: Literal["word", "use", "mark", "zone"]
    word: int = 0
    routine: str = ""
    label: str = ""
    file: str = ""  # the user's line that a mark or a zone belongs to
    line: int = 0
    last_line: int = 0  # of a zone's `with` statement


PLACEHOLDERS_PER_WIDTH = 2048
PLACEHOLDER_WIDTHS = (4, 2, 1)
"""Placeholder i is `sw` (then `sh`, then `sb`) to the address -1 - i % 2048, from `zero`."""


class Unit(NamedTuple):
    """One relocatable object from LLVM, and the tables that its numbers refer to.

    Its DWARF 4 .debug_line has one file, and "line" n stands for `origins[n - 1]`; 0 is no origin.
    Nothing else of its DWARF matters. Functions are in .text, variables in .data, .rodata, .bss
    or their small (.sdata) and per-symbol forms. The object may have been built with `+relax`.
    The linker gives each function a section of its own, `.text.<symbol>`, and drops unused ones.
    """

    elf: bytes
    placeholders: tuple[Placeholder, ...]
    origins: tuple[Origin, ...]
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
    marks: tuple[Mark, ...]
    zones: dict[str, int]  # every zone of this core, on or off, and its price in bytes
    spans: tuple[ZoneSpan, ...]  # of those zones
