"""A relocatable ELF -> an `Object`, with every reference to a symbol of its own resolved."""

from collections.abc import Sequence

from ttc.diagnostics import Diagnostic, Error
from ttc.ir.linkage import KERNEL_ENTRY
from ttc.link import elf
from ttc.link.elf import RawSection, RawSymbol
from ttc.link.objects.line_program import read_rows
from ttc.link.sections import Kind, Object, Relocation, Section, Symbol
from ttc.link.unit import Origin

_R_OLD_CALL, _R_ALIGN, _R_RELAX = 18, 43, 51
_KINDS = {kind.value: kind for kind in Kind} | {_R_OLD_CALL: Kind.CALL}

_Entry = tuple[int, int, int]  # offset, symbol and type, addend


def read_object(data: bytes, file: str, origins: Sequence[Origin] = ()) -> Object:
    """The allocated sections of an object. With `origins`, its line numbers index them."""
    raw = elf.read_sections(data)
    # The code generator makes a kernel's entry local, which spares it from saving registers.
    symbols = [
        symbol._replace(exported=True) if symbol.name == KERNEL_ENTRY else symbol
        for symbol in elf.read_symbols(raw)
    ]
    entries: dict[int, list[_Entry]] = {
        section.info: list(elf.RELOCATION.iter_unpack(section.data))
        for section in raw
        if section.type == elf.SHT_RELA
    }
    allocated = [index for index, section in enumerate(raw) if section.flags & elf.SHF_ALLOC]
    renumbered = {old: new for new, old in enumerate(allocated)}
    named = [s for s in symbols if s.name and s.type <= elf.STT_FUNC and not _is_label(s.name)]
    lines = _read_lines(raw, symbols, entries, origins) if origins else {}
    sections = tuple(
        Section(
            raw[index].name,
            file,
            raw[index].flags & (elf.SHF_WRITE | elf.SHF_ALLOC | elf.SHF_EXECINSTR),
            raw[index].alignment,
            raw[index].size,
            None if raw[index].type == elf.SHT_NOBITS else raw[index].data,
            tuple(
                Symbol(x.name, x.value, x.size, x.type, x.exported)
                for x in named
                if x.section == index
            ),
            _read_relocations(entries.get(index, []), symbols, renumbered, file),
            tuple(lines.get(index, {}).items()),
        )
        for index in allocated
    )
    constants = {s.name: s.value for s in named if s.exported and s.section == elf.SHN_ABS}
    return Object(sections, constants)


def _is_label(name: str) -> bool:
    """Whether this is a compiler's temporary label, or a mapping symbol such as `$x`."""
    return name.startswith((".L", "$"))


def _read_relocations(
    entries: list[_Entry], symbols: list[RawSymbol], renumbered: dict[int, int], file: str
) -> tuple[Relocation, ...]:
    relaxable = {offset for offset, info, _ in entries if info & 0xFF == _R_RELAX}
    relocations = []
    for offset, info, addend in entries:
        number, symbol = info & 0xFF, symbols[info >> 8]
        # Two bytes of padding lie only between functions, where splitting them apart drops it.
        if number == _R_RELAX or (number == _R_ALIGN and addend == 2):
            continue
        if number not in _KINDS:
            raise Error(Diagnostic("E0432", f"{file} has a relocation of unknown type {number}"))
        target: int | str = symbol.name
        if symbol.section in renumbered:
            target, addend = renumbered[symbol.section], symbol.value + addend
        relocations.append(Relocation(offset, _KINDS[number], target, addend, offset in relaxable))
    return tuple(sorted(relocations, key=lambda relocation: relocation.offset))


def _read_lines(
    raw: list[RawSection],
    symbols: list[RawSymbol],
    entries: dict[int, list[_Entry]],
    origins: Sequence[Origin],
) -> dict[int, dict[int, Origin]]:
    """For each section, the origin that starts at each offset."""
    lines: dict[int, dict[int, Origin]] = {}
    table = ((), *origins)
    for index, section in enumerate(raw):
        if section.name != ".debug_line":
            continue
        operands: dict[int, list[tuple[int, int]]] = {}
        for offset, info, addend in entries.get(index, []):
            symbol = symbols[info >> 8]
            operands.setdefault(offset, []).append((symbol.section, symbol.value + addend))
        for owner, offset, line in read_rows(section.data, operands):
            lines.setdefault(owner, {})[offset] = table[line]
    return lines
