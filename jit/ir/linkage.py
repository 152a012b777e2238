"""What the front end, the code generator and the linker agree on: names, and placeholders."""

from typing import Literal, NamedTuple

KERNEL_ENTRY = "kernel_main"
FIRMWARE_ENTRY = "main"
LIBRARY_PREFIX = "ttc/firmware/"  # of the library's files; a user's are relative to the kernel file

# Frames that are no function. They say what the code beneath them is for.
ASSERT_FRAME = "<assert>"  # asserts, and the watcher's other checks and waypoints
PRINT_FRAME = "<print>"
SET_UP_FRAME = "<set-up>"  # engine set-up


FAILURES = ("check", "complaint", "fault")
"""The routines of the marks that stand for a failed check."""

POLL, STOP = "poll", "stop"
"""The routines of the marks at which a RISC may abandon a kernel that has failed elsewhere."""

BORROW = "borrow"
"""A mark that is never linked, which says that a thread uses the other's NoC."""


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
