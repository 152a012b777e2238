"""The records of a 32-bit little-endian ELF file, for the files that ttc itself makes.

`struct` reads them in microseconds; pyelftools would cost more than the rest of the link.
"""

from struct import Struct
from typing import NamedTuple

IDENT = b"\x7fELF\x01\x01\x01".ljust(16, b"\0")
FILE_HEADER = Struct("<16sHHIIIIIHHHHHH")
SECTION_HEADER = Struct("<10I")
PROGRAM_HEADER = Struct("<8I")
SYMBOL = Struct("<IIIBBH")
RELOCATION = Struct("<IIi")

MAX_IMAGE = 4 << 20  # bytes that a program may load: well over any chip's L1

ET_EXEC, EM_RISCV = 2, 243
SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_NOBITS = 1, 2, 3, 4, 8
SHT_RISCV_ATTRIBUTES = 0x70000003
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR = 1, 2, 4
SHN_ABS = 0xFFF1
STT_NOTYPE, STT_OBJECT, STT_FUNC = 0, 1, 2
PT_LOAD = 1
PF_X, PF_W, PF_R = 1, 2, 4


class RawSection(NamedTuple):
    """A section's header and its contents."""

    name: str
    type: int
    flags: int
    size: int
    info: int
    alignment: int
    data: bytes


class RawSymbol(NamedTuple):
    """An entry of the symbol table."""

    name: str
    value: int
    size: int
    type: int
    exported: bool
    section: int


def read_sections(elf: bytes) -> list[RawSection]:
    """Every section, in the order of their headers."""
    header = FILE_HEADER.unpack_from(elf)
    start, count, names_index = header[6], header[12], header[13]
    rows = list(SECTION_HEADER.iter_unpack(elf[start : start + count * SECTION_HEADER.size]))
    names = rows[names_index][4]
    return [
        RawSection(
            _string(elf, names + name),
            kind,
            flags,
            size,
            info,
            max(alignment, 1),
            b"" if kind == SHT_NOBITS else elf[offset : offset + size],
        )
        for name, kind, flags, _, offset, size, _, info, alignment, _ in rows
    ]


def read_symbols(sections: list[RawSection]) -> list[RawSymbol]:
    """The symbol table, in its own order."""
    table = next(section.data for section in sections if section.type == SHT_SYMTAB)
    names = next(section.data for section in sections if section.name == ".strtab")
    return [
        RawSymbol(_string(names, name), value, size, info & 15, info > 15, section)
        for name, value, size, info, _, section in SYMBOL.iter_unpack(table)
    ]


def _string(data: bytes, start: int) -> str:
    return data[start : data.index(0, start)].decode(errors="replace")


def terminated(text: str) -> bytes:
    """`text` as ELF and DWARF store a string."""
    return text.encode(errors="replace").replace(b"\0", b"?") + b"\0"


def align(value: int, alignment: int) -> int:
    """`value` rounded up to a multiple of `alignment`."""
    return value + -value % alignment
