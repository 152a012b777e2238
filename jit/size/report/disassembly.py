"""A binary's code as text: RISC-V and Tensix instructions, with where each comes from."""

from collections.abc import Iterator
from typing import NamedTuple

from ttc.abi.archs import ARCHS
from ttc.chips import isa, riscv
from ttc.chips.instruction import PUSH_ADDRESS, pushed_form
from ttc.size.attribution.ledger import Entry, account
from ttc.size.read.binary import Binary, Section
from ttc.size.read.demangle import demangle
from ttc.size.read.ranges import RangeMap
from ttc.size.read.sources import SourceMap


class Line(NamedTuple):
    """One instruction."""

    address: int
    word: int
    text: str
    remark: str  # a jump's target, a mark's meaning, or the Tensix instruction that a store pushes
    tensix: bool
    entry: Entry


def disassemble(binary: Binary, arch: str) -> Iterator[Line]:
    """`arch` decides the fields of Tensix instructions, if the binary does not say."""
    family = ARCHS.get(binary.arch or arch, ARCHS[arch]).chip.family
    marks = {mark.address: mark for mark in binary.notes.marks} if binary.notes else {}
    entries = account(binary, SourceMap(binary))
    for section in (section for section in binary.sections if section.executable):
        owners = RangeMap[Entry | None](None)
        for entry in entries:
            if entry.section == section.name:
                owners.paint(entry.address, entry.address + entry.size, entry)
        names = {symbol.address: demangle(symbol.name) for symbol in section.symbols}
        words = dict(_instructions(section, binary.is_compressed))
        targets = {_target(riscv.decode(word), at) for at, word in words.items()}
        known: dict[int, int] = {}
        for address, word in words.items():
            if address in targets or address in names:
                known.clear()
            decoded = riscv.decode(word)
            is_short = binary.is_compressed and word & 3 != 3
            tensix = word != 0 and riscv.is_tensix(word) and not is_short
            if mark := marks.get(address):
                remark = f"{mark.routine} {mark.label}".strip()
            else:
                remark = names.get(_target(decoded, address)) or _pushed(decoded, known, family)
            if tensix:
                text = tensix_text(pushed_form(word), family)
            elif is_short:
                text = f".half {word:#06x}"
                known.clear()
            else:
                text = riscv.render(decoded, address) if decoded else f".word {word:#010x}"
            _follow_constants(decoded, known)
            owner = owners[address]
            assert owner is not None
            yield Line(address, word, text, remark, tensix, owner)


def _instructions(section: Section, is_compressed: bool) -> Iterator[tuple[int, int]]:
    address = section.address
    while address < section.end:
        word = section.word(address)
        size = 2 if is_compressed and word & 3 != 3 else 4
        yield address, word & (1 << 8 * size) - 1
        address += size


def tensix_text(word: int, family: str) -> str:
    """The name and the fields that are not zero. Bits of no known field are shown too."""
    instruction = isa.BY_OPCODE.get(word >> 24)
    if instruction is None or family not in instruction.fields:
        return f".ttinsn {word:#010x}"
    fields = instruction.decode(family, word)
    operands = [f"{name}={_number(value)}" for name, value in fields.items() if value]
    if rest := word ^ instruction.encode(family, **fields):
        operands.append(f"other={rest:#x}")
    return f"{instruction.name} {', '.join(operands)}".rstrip()


def _number(value: int) -> str:
    return str(value) if value < 256 else hex(value)


def _target(decoded: riscv.Decoded | None, address: int) -> int:
    return address + decoded.imm if decoded and decoded.form in ("jump", "branch") else -1


def _follow_constants(decoded: riscv.Decoded | None, known: dict[int, int]) -> None:
    """Track the registers that this basic block has loaded with constants."""
    if decoded is None:
        return
    if decoded.name in ("jal", "jalr") and decoded.rd != riscv.TP:
        known.clear()
    elif decoded.name == "lui":
        known[decoded.rd] = decoded.imm << 12
    elif decoded.name == "addi" and (decoded.rs1 in known or decoded.rs1 == riscv.ZERO):
        known[decoded.rd] = known.get(decoded.rs1, 0) + decoded.imm & riscv.WORD
    else:
        known.pop(decoded.rd, None)
    known.pop(riscv.ZERO, None)


def _pushed(decoded: riscv.Decoded | None, known: dict[int, int], family: str) -> str:
    if not decoded or decoded.name != "sw" or decoded.rs1 not in known:
        return ""
    if known[decoded.rs1] + decoded.imm != PUSH_ADDRESS:
        return ""
    word = known.get(decoded.rs2)
    return "push a computed Tensix word" if word is None else f"push {tensix_text(word, family)}"
