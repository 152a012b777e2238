"""A linked Tensix ELF, from ttc or from tt-metal: what it loads, and what it may load."""

import io
import json
import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section as Header
from elftools.elf.sections import SymbolTableSection

from ttc.chips.chip import L1_ALIGNMENT, WORMHOLE
from ttc.diagnostics import Diagnostic, Error, Span
from ttc.link.elf import MAX_IMAGE, STT_FUNC, SYMBOL
from ttc.link.limits.model import Limit
from ttc.link.reader import parse_notes
from ttc.link.unit import NOTES_SCHEMA, NOTES_SECTION, Notes
from ttc.size.read.metal import is_firmware, risc_of

MAGIC = b"\x7fELF"
MAX_FILE_BYTES = 64 << 20  # all of L1 is 1.5 MB; the rest of a real file is debug information
_MOST_SECTIONS = 1000  # and the longest name of one
_FLAGS_OFFSET, _FLAG_RVC = 36, 1  # e_flags, in the header
_FAMILIES = {b"w": "wormhole", b"b": "blackhole"}  # by the first letter of either spelling


class Symbol(NamedTuple):
    """A name for an address."""

    name: str
    address: int
    size: int  # 0 for a label


class Section(NamedTuple):
    """A section that takes memory on the device."""

    name: str
    address: int
    size: int
    executable: bool
    contents: bytes  # empty if it is only zeroed
    symbols: tuple[Symbol, ...]

    @property
    def end(self) -> int:
        """The address after its last byte."""
        return self.address + self.size

    def word(self, address: int) -> int:
        """The 32 bits at an address within it."""
        offset = address - self.address
        return int.from_bytes(self.contents[offset : offset + 4], "little")


class Binary(NamedTuple):
    """One RISC's ELF."""

    path: str
    risc: str
    arch: str | None  # None if the file does not say
    firmware: bool
    sections: tuple[Section, ...]
    limits: tuple[Limit, ...]  # those that the file itself states
    notes: Notes | None  # only ttc writes these
    elf: bytes

    @property
    def text(self) -> int:
        """The bytes of its code."""
        return sum(section.size for section in self.sections if section.executable)

    @property
    def data(self) -> int:
        """The bytes of its other sections."""
        return sum(section.size for section in self.sections if not section.executable)

    @property
    def is_compressed(self) -> bool:
        """Whether it has RISC-V's 16-bit instructions, where a Tensix has its own words."""
        return bool(self.elf[_FLAGS_OFFSET] & _FLAG_RVC)

    @property
    def loaded(self) -> int:
        """Its share of the kernel config buffer: text and initialised data, aligned."""
        stored = sum(len(section.contents) for section in self.sections)
        return stored + -stored % L1_ALIGNMENT

    @property
    def usage(self) -> tuple[Limit, Limit]:
        """Its text and its data, against all of L1: more than that cannot have been linked."""
        code = "firmware" if self.firmware else "text"
        return (
            Limit(self.risc, code, self.text, WORMHOLE.l1_size, of_firmware=self.firmware),
            Limit(self.risc, "data", self.data, WORMHOLE.l1_size, of_firmware=self.firmware),
        )


def read_binary(path: str | Path) -> Binary:
    """Open any file that a user names. One that is no sound Tensix ELF is refused."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe would be waited for
        raise _refusal("E0501", "this is not a regular file", str(path))
    try:
        with open(path, "rb") as file:
            elf = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise _refusal("E0501", f"cannot read this file: {error.strerror}", str(path)) from None
    if len(elf) > MAX_FILE_BYTES:
        raise _refusal("E0503", f"over {MAX_FILE_BYTES >> 20} MB, so not a Tensix ELF", str(path))
    return parse_binary(elf, str(path))


def parse_binary(elf: bytes, path: str = "") -> Binary:
    """`path` is for messages, and names the RISC of an ELF that does not name it itself."""
    if not elf.startswith(MAGIC):
        problem = "this is not an ELF file" if elf else "this file is empty"
        raise _refusal("E0502", problem, path, "build it again")
    try:
        return _parse(ELFFile(io.BytesIO(elf)), elf, path)
    except Error:
        raise
    except Exception as error:  # pyelftools reports damage with exceptions of every kind
        problem = f"this ELF is truncated or damaged ({str(error)[:100] or type(error).__name__})"
        raise _refusal("E0502", problem, path, "build or copy it again") from None


def _parse(file: ELFFile, elf: bytes, path: str) -> Binary:
    _check_header(file, len(elf), path)
    headers = list(_headers(file))
    contents = {
        header.name: elf[header["sh_offset"] : header["sh_offset"] + header["sh_size"]]
        for header in headers
        if header.name in (NOTES_SECTION, ".segments", ".phdrs", ".debug_str")
    }
    sections = _within_reason(_sections(headers, elf) if headers else _segments(file, elf), path)
    if NOTES_SECTION in contents:
        notes = _notes(contents[NOTES_SECTION], path)
        binary = Binary(
            path, notes.core, notes.arch, notes.kernel is None, sections, (), notes, elf
        )
        stated = [(binary.text, notes.limits["text"]), (binary.data, notes.limits["data"])]
    else:
        risc, arch = risc_of(Path(path)), _arch_from(contents.get(".debug_str", b""))
        binary = Binary(path, risc, arch, is_firmware(Path(path)), sections, (), None, elf)
        stated = _metal_limits(file, contents)
    pairs = zip(binary.usage, stated, strict=False)
    return binary._replace(limits=(*(x._replace(used=n, limit=most) for x, (n, most) in pairs),))


def _check_header(file: ELFFile, length: int, path: str) -> None:
    if (file["e_machine"], file.elfclass, file.little_endian) != ("EM_RISCV", 32, True):
        machine = f"{file.elfclass}-bit {file.get_machine_arch()}"
        raise _refusal("E0503", f"this ELF is for {machine}; a Tensix core is 32-bit RISC-V", path)
    if file["e_type"] != "ET_EXEC":
        problem = "this ELF is not a linked program"
        raise _refusal("E0503", problem, path, "give the linked file, such as trisc1/trisc1.elf")
    needed = file["e_shoff"] + file["e_shnum"] * file["e_shentsize"]
    if needed > length:
        raise ValueError(f"it has {length} bytes of at least {needed}")


def _headers(file: ELFFile) -> Iterator[Header]:
    for number, header in enumerate(file.iter_sections()):
        if max(number, len(header.name)) > _MOST_SECTIONS:
            raise ValueError("it has more sections, or longer names, than any linked program")
        yield header


def _within_reason(sections: Iterable[Section], path: str) -> tuple[Section, ...]:
    kept, stored = [], 0
    for section in sections:
        kept.append(section)
        stored += len(section.contents)
        if stored > MAX_IMAGE:
            problem = f"this ELF loads more than {MAX_IMAGE >> 20} MB, which no Tensix core can"
            raise _refusal("E0503", problem, path)
    return tuple(kept)


def _notes(section: bytes, path: str) -> Notes:
    if json.loads(section)["schema"] > NOTES_SCHEMA:
        problem = f"a newer ttc wrote this ELF: this one reads schema {NOTES_SCHEMA}"
        raise _refusal("E0502", problem, path, "upgrade ttc, or build it again")
    notes = parse_notes(section)
    typed: list[tuple[Sequence[object], tuple[type, ...]]] = [
        ((notes.arch, notes.core, notes.kernel or "", notes.runtime), (str, str, str, str)),
        *((piece, (int, int)) for piece in notes.wrapper),
        *((mark, (int, str, str, str, int)) for mark in notes.marks),
        *((span, (str, str, int, int)) for span in notes.spans),
        *((size, (str, int)) for size in (*notes.zones.items(), *notes.limits.items())),
    ]
    for values, types in typed:
        if tuple(map(type, values)) != types:
            raise ValueError(f"a field of its {NOTES_SECTION} section has the wrong type")
        if any(isinstance(value, int) and abs(value) >> 32 for value in values):
            raise ValueError(f"a number in its {NOTES_SECTION} section has more than 32 bits")
    return notes


def _sections(headers: list[Header], elf: bytes) -> Iterator[Section]:
    tables = (header for header in headers if isinstance(header, SymbolTableSection))
    symbols = next((_symbols(table, elf) for table in tables if table.name == ".symtab"), {})
    for index, section in enumerate(headers):
        flags, size = section["sh_flags"], section["sh_size"]
        if flags & SH_FLAGS.SHF_ALLOC and size:
            stored = section["sh_type"] != "SHT_NOBITS"
            contents = _cut(elf, section["sh_offset"], size) if stored else b""
            executable = stored and bool(flags & SH_FLAGS.SHF_EXECINSTR)
            within = tuple(symbols.get(index, ()))
            yield Section(section.name, section["sh_addr"], size, executable, contents, within)


def _segments(file: ELFFile, elf: bytes) -> Iterator[Section]:
    """What is left to go by when even the section headers were stripped."""
    for segment in file.iter_segments("PT_LOAD"):
        address, stored = segment["p_vaddr"], segment["p_filesz"]
        executable = bool(segment["p_flags"] & 1)
        if stored:
            contents = _cut(elf, segment["p_offset"], stored)
            yield Section(
                ".text" if executable else ".data", address, stored, executable, contents, ()
            )
        if segment["p_memsz"] > stored:
            yield Section(".bss", address + stored, segment["p_memsz"] - stored, False, b"", ())


def _cut(elf: bytes, offset: int, size: int) -> bytes:
    if offset + size > len(elf):
        raise ValueError(f"it has {len(elf)} bytes of at least {offset + size}")
    return elf[offset : offset + size]


def _symbols(table: SymbolTableSection, elf: bytes) -> dict[int, list[Symbol]]:
    """The functions, variables and labels of each section, by its index."""
    rows, names = (_cut(elf, h["sh_offset"], h["sh_size"]) for h in (table, table.stringtable))
    found: dict[int, list[Symbol]] = {}
    budget = 8 * len(elf)  # names share their tails, but only so far
    for start, address, size, info, _, section in SYMBOL.iter_unpack(rows):
        name = names[start : names.find(0, start)].decode(errors="replace")
        if (budget := budget - len(name)) < 0:
            raise ValueError("the names of its symbols overlap")
        if info & 15 <= STT_FUNC and name and (size or name[0] not in "$."):
            found.setdefault(section, []).append(Symbol(name, address, size))
    return found


def _metal_limits(file: ELFFile, contents: dict[str, bytes]) -> list[tuple[int, int]]:
    """Bytes used and allowed, for text and then data, as tt-metal's loader checks them."""
    loads = [(load["p_vaddr"], load["p_memsz"]) for load in file.iter_segments("PT_LOAD")]
    if ".segments" in contents:
        sizes = dict(loads)
        regions = struct.iter_unpack("<III", contents[".segments"])
        # The loader drops what lies between a segment's start and its second address.
        return [(max(sizes.get(at, 0) - (kept - at), 0), limit) for at, kept, limit in regions]
    limits = struct.iter_unpack("<I", contents.get(".phdrs", b""))
    return [(size, limit) for (_, size), (limit,) in zip(loads, limits, strict=False)]


def _arch_from(debug_strings: bytes) -> str | None:
    """GCC records its command line beside the debug information."""
    flag = re.search(rb" -m(?:cpu=tt-)?(wh|bh|wormhole|blackhole)\b", debug_strings)
    return _FAMILIES[flag[1][:1]] if flag else None


def _refusal(code: str, message: str, path: str, help: str | None = None) -> Error:
    return Error(Diagnostic(code, message, Span(path) if path else None, help))
