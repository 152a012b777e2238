"""Replaces the stores that stand in for what LLVM cannot emit: Tensix words and marks.

Each is one word before and at most one word after, so no branch that LLVM found in range can fall
out of it, and a zone's price is 4 bytes for each of its marks whatever else is on.
"""

from collections.abc import Callable
from struct import iter_unpack, pack
from typing import NoReturn

from ttc.chips import riscv
from ttc.diagnostics import Diagnostic, Error
from ttc.ir.linkage import PLACEHOLDER_WIDTHS, PLACEHOLDERS_PER_WIDTH, Placeholder
from ttc.link.objects.functions import split_functions
from ttc.link.objects.outlined import loses_return_address
from ttc.link.objects.relocatable import read_object
from ttc.link.sections import Kind, Object, Relocation, Section
from ttc.link.unit import Unit

MARK_PREFIX = "__mark_"
_ABSOLUTE_MARK = riscv.encode("jalr", rd=riscv.TP), Kind.MARK
_RELATIVE_MARK = riscv.encode("jal", rd=riscv.TP), Kind.JAL
_BANK_OF_FUNCT3 = {width // 2: bank for bank, width in enumerate(PLACEHOLDER_WIDTHS)}
_STORE_BELOW_ZERO = 0x800F807F, 0x80000000 | riscv.STORE  # a mask, and what it must leave
_ORDINARY = {
    *(riscv.LOAD, riscv.STORE, riscv.OP, riscv.OP_IMM, riscv.LUI, riscv.AUIPC),
    *(riscv.BRANCH, riscv.JAL, riscv.JALR),
}
_REPORT = "this is a fault in ttc or in this version of llvmlite; please report it"

Routine = Callable[[Placeholder], str | None]
"""The routine that a mark or a zone calls, or None to leave it out."""


def load_unit(
    unit: Unit, file: str, routine: Routine, *, has_fence: bool, is_relative: bool = False
) -> Object:
    """The object of `unit`, a section for each function, with its placeholders filled in.

    With `is_relative`, the mark routines are linked in too, and not found in the firmware.
    """
    source = split_functions(read_object(unit.elf, file, unit.origins.expand()))
    if lost := loses_return_address(source.sections):
        message = f"{lost.name} of {file} calls code that overwrites its return address"
        raise Error(Diagnostic("E0434", message, help=_REPORT))
    sections = []
    arrived: set[int] = set()
    for section in source.sections:
        if section.executable:
            found = _find(section, unit, has_fence)
            arrived.update(found.values())
            placeholders = {at: unit.placeholders[n] for at, n in found.items()}
            section = _fill(section, placeholders, routine, is_relative)
        sections.append(section)
    for index in unit.expected:
        if index not in arrived:
            kind = unit.placeholders[index].kind
            message = f"placeholder {index} (a {kind}) did not reach {file}"
            raise Error(Diagnostic("E0431", message, help=_REPORT))
    return Object(tuple(sections), source.constants)


def _find(section: Section, unit: Unit, has_fence: bool) -> dict[int, int]:
    """The index of the placeholder at each offset. Refuses words that the cores must not meet."""

    def refuse(code: str, message: str, offset: int) -> NoReturn:
        where = f"{section.name} of {section.file}"
        raise Error(Diagnostic(code, f"{message} in {where}", section.span_at(offset), _REPORT))

    assert section.data is not None
    if section.size % 4:
        refuse("E0430", "LLVM emitted a compressed instruction", 0)
    mask, pattern = _STORE_BELOW_ZERO
    found = {}
    for number, (word,) in enumerate(iter_unpack("<I", section.data)):
        if word & mask == pattern:
            below = 0xFFF - (word >> 20 & 0xFE0 | word >> 7 & 31)
            index = _BANK_OF_FUNCT3[word >> 12 & 3] * PLACEHOLDERS_PER_WIDTH + below
            if index >= len(unit.placeholders):
                refuse("E0431", f"the store to {-1 - below} is no placeholder", number * 4)
            if word >> 20 & 31 and unit.placeholders[index].kind != "use":
                refuse("E0431", f"placeholder {index} was merged with another store", number * 4)
            found[number * 4] = index
        elif word & 0x7F not in _ORDINARY:
            decoded = riscv.decode(word)
            if riscv.is_tensix(word):
                refuse("E0430", "LLVM emitted a compressed instruction", number * 4)
            if not (decoded and decoded.name == "fence" and has_fence):
                name = decoded.name if decoded else f"{word:#010x}"
                refuse("E0430", f"LLVM emitted `{name}`, which this chip cannot run,", number * 4)
    return found


def _fill(
    section: Section, found: dict[int, Placeholder], routine: Routine, is_relative: bool
) -> Section:
    assert section.data is not None
    code = bytearray(section.data)
    relocations, marks = [], []
    for offset, placeholder in found.items():
        if placeholder.kind == "word":
            word = placeholder.word
        elif placeholder.kind == "use":
            stored = int.from_bytes(code[offset : offset + 4], "little") >> 20 & 31
            word = riscv.encode("and", rs2=stored)
        else:
            word, kind = _RELATIVE_MARK if is_relative else _ABSOLUTE_MARK
            name = routine(placeholder)
            if name is None:
                relocations.append(Relocation(offset, Kind.DROP, ""))
            else:
                relocations.append(Relocation(offset, kind, MARK_PREFIX + name))
            marks.append((offset, placeholder))
        code[offset : offset + 4] = pack("<I", word)
    return section._replace(
        data=bytes(code), relocations=(*section.relocations, *relocations), marks=tuple(marks)
    )
