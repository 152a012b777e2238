"""A linked binary, and the figures that the pipeline needs without opening it."""

from typing import NamedTuple

FIRMWARE_END, FIRMWARE_DATA_END = "__firmware_end", "__firmware_data_end"  # among its exports


class Term(NamedTuple):
    """One part of a sum of bytes, such as a function's frame in a chain of calls."""

    label: str
    bytes: int


class Wrapped(NamedTuple):
    """What the C++ and the launcher need to know of a binary that is linked for tt-metal."""

    size: int  # of the wrapper's text, with the room that is left for C++
    is_launched: bool
    has_semaphores: bool
    can_fail: bool
    records: bool
    clobbers: tuple[str, ...]
    assembly: str


class Linked(NamedTuple):
    """One RISC's ELF, with its sizes."""

    elf: bytes
    text: int
    data: int  # .bss included
    load_bytes: int  # what it takes of L1: its text, and the image of its data
    data_end: int  # in private RAM: how far down the stack can grow
    zones: dict[str, int]  # each zone's price, whether it is on or off
    exports: dict[str, int]  # firmware only: the symbols that a kernel is linked against
    text_free: int | None  # left in the script's region for text, if it has one; may be negative
    data_free: int | None
    # These two are ttc.link.limits.stack's to fill in.
    stack: tuple[Term, ...] = ()  # the deepest chain of calls, from the firmware's entry
    stack_under_kernel: tuple[Term, ...] = ()  # firmware only: its frames while a kernel runs
    wrapped: Wrapped | None = None

    @property
    def wrapper(self) -> int:
        """The bytes of its text that are not the kernel's own."""
        return self.wrapped.size if self.wrapped else 0
