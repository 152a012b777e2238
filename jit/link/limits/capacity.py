"""What counts against a kernel's text and data, and how much room there is for each."""

from typing import NamedTuple

from ttc.abi.model import Abi
from ttc.chips.chip import L1_ALIGNMENT
from ttc.link.linked import Linked, Term

ARGUMENTS, WRAPPER = "run-time arguments", "wrapper"


class Room(NamedTuple):
    """A capacity, and the terms that count against it."""

    terms: tuple[Term, ...]
    capacity: int

    @property
    def used(self) -> int:
        """The sum of the terms."""
        return sum(term.bytes for term in self.terms)


def rooms(abi: Abi, risc: str, firmware: Linked, kernel: Linked) -> dict[str, Room]:
    """For "text" and "data". A linker script's regions may lower them, but not raise them."""
    memory = abi.riscs[risc]
    terms = [Term("kernel text", kernel.text - kernel.wrapper), Term(WRAPPER, kernel.wrapper)]
    capacity = memory.text_limit
    if memory.text_includes_data:
        terms.append(Term("data image", kernel.load_bytes - kernel.text))
    elif abi.shared_regions:
        terms += [
            Term("data image", kernel.load_bytes - kernel.text),
            Term("firmware", firmware.load_bytes),
        ]
    elif memory.text_includes_firmware:
        capacity -= firmware.load_bytes
    text = Room(tuple(terms), capacity)
    variables = Term("variables and tables", kernel.data)
    data = Room((variables,), memory.data.size - memory.stack - firmware.data)
    data = _within(data, memory.data.end - memory.stack - kernel.data_end)  # gaps count
    return {"text": _within(text, kernel.text_free), "data": _within(data, kernel.data_free)}


def aligned(size: int) -> int:
    """What something takes of the kernel config buffer."""
    return size + -size % L1_ALIGNMENT


def _within(room: Room, free_in_region: int | None) -> Room:
    if free_in_region is None:
        return room
    return room._replace(capacity=max(min(room.capacity, room.used + free_in_region), 0))
