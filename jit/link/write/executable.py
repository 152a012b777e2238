"""Writes the executable ELF: segments, sections, symbols, and sections that are not loaded."""

import re
from collections.abc import Iterator, Mapping, Sequence
from struct import pack

from ttc.link import elf
from ttc.link.elf import align, terminated
from ttc.link.place.placement import Output, Placement
from ttc.link.sections import Section, Symbol

_MAX_GAP = 4096  # between two sections of one segment
_SEGMENT_ALIGNMENT = 4
_RUNS = re.compile(rb"d+|x+")
_KIND_OF_WORD = b"dddx" * 64  # by its first byte
_ARCHITECTURE = b"\x04\x10\x05rv32i2p1_m2p0\0"  # a 16-byte aligned stack, and the instruction set
_FILE_TAG = pack("<BI", 1, 5 + len(_ARCHITECTURE)) + _ARCHITECTURE
_ATTRIBUTES = b"A" + pack("<I", 10 + len(_FILE_TAG)) + b"riscv\0" + _FILE_TAG


class _Strings:
    def __init__(self) -> None:
        self.data = bytearray(1)

    def add(self, text: str) -> int:
        start = len(self.data)
        self.data += terminated(text)
        return start


def group_segments(placement: Placement) -> list[list[Output]]:
    """The output sections that are not empty, in runs that one copy and one clearing can load."""
    segments: list[list[Output]] = []
    for output in sorted(placement.outputs.values(), key=lambda output: output.address):
        if not output.size:
            continue
        if segments and _follows(segments[-1][-1], output):
            segments[-1].append(output)
        else:
            segments.append([output])
    return segments


def _follows(last: Output, output: Output) -> bool:
    distance = output.address - last.address
    if last.region != output.region or not 0 <= distance - last.size <= _MAX_GAP:
        return False
    loaded_alike = last.has_bytes and output.load_address - last.load_address == distance
    return loaded_alike or not output.has_bytes


def write_elf(
    placement: Placement,
    sections: Sequence[Section],
    contents: Mapping[int, bytes],
    entry: int,
    extras: Mapping[str, bytes],
) -> bytes:
    """`contents` are the input sections' final bytes; `extras` become sections of their own."""
    segments = group_segments(placement)
    body = bytearray(elf.FILE_HEADER.size + len(segments) * elf.PROGRAM_HEADER.size)
    names = _Strings()
    headers = [elf.SECTION_HEADER.pack(*[0] * 10)]
    program_headers = []
    for segment in segments:
        first, last = segment[0], segment[-1]
        body += bytes((first.address - len(body)) % _SEGMENT_ALIGNMENT)
        start, flags = len(body), elf.PF_R
        for output in segment:
            offset = start + output.address - first.address
            if output.has_bytes:
                body += bytes(offset - len(body)) + _bytes_of(output, placement, contents)
            kind = elf.SHT_PROGBITS if output.has_bytes else elf.SHT_NOBITS
            where = output.flags, output.address, offset, output.size
            # An address that the script gives outright may be less aligned than what it holds.
            alignment = min(output.alignment, output.address & -output.address or output.alignment)
            name = names.add(output.name)
            headers.append(elf.SECTION_HEADER.pack(name, kind, *where, 0, 0, alignment, 0))
            flags |= elf.PF_X if output.flags & elf.SHF_EXECINSTR else 0
            flags |= elf.PF_W if output.flags & elf.SHF_WRITE else 0
        sizes = len(body) - start, last.address + last.size - first.address
        addresses = first.address, first.load_address
        program_headers.append(
            elf.PROGRAM_HEADER.pack(elf.PT_LOAD, start, *addresses, *sizes, flags, 4)
        )

    def add(name: int, kind: int, data: bytes, link: int = 0, info: int = 0) -> None:
        alignment, entry_size = (4, elf.SYMBOL.size) if kind == elf.SHT_SYMTAB else (1, 0)
        body.extend(bytes(-len(body) % alignment))
        where = 0, 0, len(body), len(data)
        headers.append(
            elf.SECTION_HEADER.pack(name, kind, *where, link, info, alignment, entry_size)
        )
        body.extend(data)

    add(names.add(".riscv.attributes"), elf.SHT_RISCV_ATTRIBUTES, _ATTRIBUTES)
    for title, data in extras.items():
        add(names.add(title), elf.SHT_PROGBITS, data)
    outputs = [output for segment in segments for output in segment]
    table, strings, locals_count = _symbol_table(list(_symbols(placement, outputs, sections)))
    add(names.add(".symtab"), elf.SHT_SYMTAB, table, len(headers) + 1, locals_count)
    add(names.add(".strtab"), elf.SHT_STRTAB, strings)
    last_name = names.add(".shstrtab")
    add(last_name, elf.SHT_STRTAB, bytes(names.data))

    table_start = align(len(body), 4)
    front = elf.FILE_HEADER.pack(
        *(elf.IDENT, elf.ET_EXEC, elf.EM_RISCV, 1, entry, elf.FILE_HEADER.size, table_start, 0),
        *(elf.FILE_HEADER.size, elf.PROGRAM_HEADER.size, len(segments)),
        *(elf.SECTION_HEADER.size, len(headers), len(headers) - 1),
    ) + b"".join(program_headers)
    body[: len(front)] = front
    return bytes(body).ljust(table_start, b"\0") + b"".join(headers)


def _bytes_of(output: Output, placement: Placement, contents: Mapping[int, bytes]) -> bytearray:
    data = bytearray(output.size)
    pieces = [(placement.addresses[index], contents[index]) for index in output.inputs]
    for address, piece in (*pieces, *output.literals):
        data[address - output.address : address - output.address + len(piece)] = piece
    return data


def _symbols(
    placement: Placement, outputs: list[Output], sections: Sequence[Section]
) -> Iterator[tuple[Symbol, int]]:
    """Each symbol, with its address for its offset, and the number of its ELF section."""
    absolute = dict(placement.symbols)
    for number, output in enumerate(outputs, 1):
        for index in output.inputs:
            for symbol in (*sections[index].symbols, *_mapping_symbols(sections[index])):
                address = placement.addresses[index] + symbol.offset
                yield symbol._replace(offset=address), number
                if symbol.exported:
                    del absolute[symbol.name]
    for name, value in sorted(absolute.items()):
        yield Symbol(name, value & 0xFFFFFFFF, 0, elf.STT_NOTYPE, True), elf.SHN_ABS


def _mapping_symbols(section: Section) -> Iterator[Symbol]:
    """`$d` and `$x` round Tensix words, which objdump would take for compressed instructions."""
    if section.executable and section.data:
        for run in _RUNS.finditer(section.data[::4].translate(_KIND_OF_WORD)):
            yield Symbol("$" + chr(run[0][0]), 4 * run.start(), 0, elf.STT_NOTYPE, False)


def _symbol_table(symbols: list[tuple[Symbol, int]]) -> tuple[bytes, bytes, int]:
    """The table, its strings, and how many local symbols it starts with."""
    names = _Strings()
    rows = [
        elf.SYMBOL.pack(names.add(name), address, size, exported << 4 | kind, 0, number)
        for (name, address, size, kind, exported), number in sorted(
            symbols, key=lambda row: row[0].exported
        )
    ]
    locals_count = 1 + sum(not symbol.exported for symbol, _ in symbols)
    return bytes(elf.SYMBOL.size) + b"".join(rows), bytes(names.data), locals_count
