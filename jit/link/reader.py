"""Reads an ELF that ttc linked, for loading it and for its stack bound."""

import json
from typing import NamedTuple

from ttc.link import elf
from ttc.link.unit import NOTES_SECTION, Mark, Notes, ZoneSpan


class Segment(NamedTuple):
    """Bytes to load, and where."""

    address: int
    load_address: int
    data: bytes
    memory_size: int  # what lies beyond `data` is zero
    executable: bool


class Extent(NamedTuple):
    """A function or a variable."""

    name: str
    address: int
    size: int


class Executable(NamedTuple):
    """What a linked ELF holds."""

    entry: int
    segments: tuple[Segment, ...]
    symbols: dict[str, int]  # the global ones
    notes: Notes
    functions: tuple[Extent, ...]  # by address
    variables: tuple[Extent, ...]

    def calls_to(self, check: int, call: int) -> tuple[int, ...]:
        """The stack at a failed check, from the call that `ra` was left by.

        That is the caller's, unless it is a call that the function had made itself.
        """
        for _, start, size in self.functions:
            if start <= check < start + size and not start <= call < start + size:
                return call, check
        return (check,)


def read_executable(data: bytes) -> Executable:
    """Nothing is checked: `ttc.size.read` is for files from elsewhere."""
    header = elf.FILE_HEADER.unpack_from(data)
    entry, start, count = header[4], header[5], header[10]
    table = data[start : start + count * elf.PROGRAM_HEADER.size]
    segments = tuple(
        Segment(address, load, data[offset : offset + size], memory_size, bool(flags & elf.PF_X))
        for _, offset, address, load, size, memory_size, flags, _ in (
            elf.PROGRAM_HEADER.iter_unpack(table)
        )
    )
    sections = elf.read_sections(data)
    symbols = sorted(elf.read_symbols(sections), key=lambda symbol: symbol.value)
    return Executable(
        entry,
        segments,
        {symbol.name: symbol.value for symbol in symbols if symbol.exported},
        parse_notes(next(section.data for section in sections if section.name == NOTES_SECTION)),
        tuple(Extent(x.name, x.value, x.size) for x in symbols if x.type == elf.STT_FUNC),
        tuple(Extent(x.name, x.value, x.size) for x in symbols if x.type == elf.STT_OBJECT),
    )


def parse_notes(data: bytes) -> Notes:
    """The contents of a `.ttc` section. Fields that a later ttc has added are passed over."""
    fields = json.loads(data)
    notes = Notes(**{name: fields[name] for name in Notes._fields if name in fields})
    return notes._replace(
        marks=tuple(Mark(*mark) for mark in notes.marks),
        spans=tuple(ZoneSpan(*span) for span in notes.spans),
        wrapper=tuple((start, size) for start, size in notes.wrapper),
    )
