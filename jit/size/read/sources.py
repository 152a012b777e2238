"""Address -> source: the chain of inlined calls behind each byte, read from DWARF."""

import io
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from elftools.dwarf.die import DIE
from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

from ttc.link.unit import Frame
from ttc.size.read.binary import Binary
from ttc.size.read.conventions import conventions_of
from ttc.size.read.demangle import demangle
from ttc.size.read.line_files import file_names, text
from ttc.size.read.ranges import RangeMap

Chain = tuple[Frame, ...]
"""Outermost function first. Each frame but the last is the location of a call."""

_DW_OP_ADDR = 3
_LONGEST_REFERENCE_CHAIN = 8
_NOWHERE = Frame("", "", 0, 0)


class _Scope(NamedTuple):
    """One function's body, or one inlined copy of it."""

    calls: Chain
    function: str


class SourceMap:
    """The debug information of one binary. Where it is absent or damaged, chains are empty."""

    def __init__(self, binary: Binary) -> None:
        self._binary = binary
        # ttc's discriminators number the iterations of `unroll`. GCC's number basic blocks.
        self._numbers_copies = binary.notes is not None
        self._clear()
        self._last_entry = 0
        self._files: dict[int, dict[int, str]] = {}  # by the offset of a unit
        self.problem: str | None = None
        try:
            self._read(ELFFile(io.BytesIO(binary.elf)))
        except Exception:  # pyelftools reports damage with exceptions of every kind
            self._clear()
            self.problem = "its debug information is damaged"

    def chain(self, address: int) -> Chain:
        """The calls that lead to the byte at an address."""
        scope, location = self._scopes[address], self._locations[address]
        if scope is None:
            return (location,) if location.line else ()
        return (*scope.calls, location._replace(function=scope.function))

    def user_frame(self, address: int) -> Frame | None:
        """The innermost frame that has a line and is not the device library's."""
        chain = self.chain(address)
        depth = conventions_of(self._binary).user_depth(chain)
        return chain[depth - 1] if depth else None

    def edges(self, start: int, end: int) -> list[int]:
        """The addresses between `start` and `end` at which the chain may change."""
        return self._scopes.edges(start, end) + self._locations.edges(start, end)

    def _clear(self) -> None:
        self._scopes = RangeMap[_Scope | None](None)
        self._locations = RangeMap(_NOWHERE)

    def _read(self, file: ELFFile) -> None:
        if file.get_section_by_name(".debug_info") is None:
            self.problem = "it has no debug information"
            return
        if any(
            section.compressed and section.data_size > 1 << 28 for section in file.iter_sections()
        ):
            raise ValueError("an implausibly large section")
        dwarf = file.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
        for unit in dwarf.iter_CUs():
            top = unit.get_top_DIE()
            # Under LTO most units only declare things, and are read when something refers to them.
            if "DW_AT_low_pc" in top.attributes or "DW_AT_ranges" in top.attributes:
                self._read_lines(unit)
                self._read_scopes(top, None, self._files_of(unit))

    def _files_of(self, unit: Any) -> dict[int, str]:
        if unit.cu_offset not in self._files:
            self._files[unit.cu_offset] = file_names(unit)
        return self._files[unit.cu_offset]

    def _read_lines(self, unit: Any) -> None:
        files, program = self._files_of(unit), unit.dwarfinfo.line_program_for_CU(unit)
        sequence: list[Any] = []
        for entry in program.get_entries() if program else ():
            if entry.state is None:
                continue
            sequence.append(entry.state)
            if entry.state.end_sequence:
                for row, after in pairwise(sequence if self._is_code(sequence[0].address) else ()):
                    copy = row.discriminator if self._numbers_copies else 0
                    location = Frame("", files.get(row.file, ""), row.line, row.column, copy)
                    self._locations.paint(row.address, after.address, location)
                sequence = []

    def _read_scopes(self, parent: DIE, outer: _Scope | None, files: dict[int, str]) -> None:
        for die in parent.iter_children():
            if die.offset <= self._last_entry:
                raise ValueError("an entry's sibling lies behind it")
            self._last_entry, scope = die.offset, outer
            if die.tag == "DW_TAG_subprogram":
                scope = _Scope((), _name(die))
            elif die.tag == "DW_TAG_inlined_subroutine" and outer:
                file, line, column = (_number(die, name) for name in _CALL_SITE)
                copy = _number(die, "DW_AT_GNU_discriminator") if self._numbers_copies else 0
                call = Frame(outer.function, files.get(file, ""), line, column, copy)
                scope = _Scope((*outer.calls, call), _name(die))
            elif die.tag == "DW_TAG_variable":
                self._read_variable(die)
            for start, end in _ranges(die) if scope is not outer else ():
                if self._is_code(start):
                    self._scopes.paint(start, end, scope)
            if die.has_children:
                self._read_scopes(die, scope, files)

    def _read_variable(self, die: DIE) -> None:
        location = die.attributes.get("DW_AT_location")
        code = location.value if location and isinstance(location.value, list) else []
        declared = _holder(die, "DW_AT_decl_line") if code[:1] == [_DW_OP_ADDR] else None
        if declared is None or len(code) != 5:
            return
        address = int.from_bytes(code[1:], "little")
        named = _holder(die, "DW_AT_decl_file") or declared
        file = self._files_of(named.cu).get(_number(named, "DW_AT_decl_file"), "")
        location = Frame("", file, _number(declared, "DW_AT_decl_line"), 0)
        for section in self._binary.sections:
            for symbol in () if section.executable else section.symbols:
                if symbol.address == address:
                    self._locations.paint(address, address + symbol.size, location)

    def _is_code(self, address: int) -> bool:
        """False for a function that the linker discarded: its DWARF stays, at address 0."""
        sections = self._binary.sections
        return any(part.executable and part.address <= address < part.end for part in sections)


_REFERENCES = ("DW_AT_abstract_origin", "DW_AT_specification")
_CALL_SITE = ("DW_AT_call_file", "DW_AT_call_line", "DW_AT_call_column")


def _number(die: DIE, name: str) -> int:
    return int(die.attributes[name].value) if name in die.attributes else 0


def _holder(die: DIE, name: str) -> DIE | None:
    """The entry that holds an attribute of `die`: itself, or a declaration that it refers to."""
    for _ in range(_LONGEST_REFERENCE_CHAIN):
        if name in die.attributes:
            return die
        links = [link for link in _REFERENCES if link in die.attributes]
        if not links:
            break
        die = die.get_DIE_from_attribute(links[0])
    return None


def _name(die: DIE) -> str:
    for attribute in ("DW_AT_linkage_name", "DW_AT_name"):
        if holder := _holder(die, attribute):
            return demangle(text(holder.attributes[attribute].value))
    return ""


def _ranges(die: DIE) -> Iterator[tuple[int, int]]:
    if high := die.attributes.get("DW_AT_high_pc"):
        start = _number(die, "DW_AT_low_pc")
        yield start, high.value + (0 if high.form.startswith("DW_FORM_addr") else start)
    elif "DW_AT_ranges" in die.attributes and (lists := die.dwarfinfo.range_lists()):
        unit: Any = die.cu
        base = _number(unit.get_top_DIE(), "DW_AT_low_pc")
        for entry in lists.get_range_list_at_offset(_number(die, "DW_AT_ranges"), unit):
            if isinstance(entry, BaseAddressEntry):
                base = entry.base_address
            else:
                offset = 0 if entry.is_absolute else base
                yield offset + entry.begin_offset, offset + entry.end_offset
