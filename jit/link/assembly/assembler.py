"""A one-pass assembler for start-up code, in GNU syntax. llvmlite has none for RISC-V.

Every reference to a label becomes a relocation, so one pass is enough and the linker may relax.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from lark import Tree

from ttc.chips import riscv
from ttc.chips.instruction import inline_form
from ttc.diagnostics import Span
from ttc.link import elf
from ttc.link.assembly.instructions import assemble_instruction
from ttc.link.assembly.operands import Operand, Refusal, Value, constant, evaluate, name_of
from ttc.link.assembly.statements import Expander, Statement, split_statements
from ttc.link.grammar import parse
from ttc.link.sections import Kind, Object, Relocation, Section, Symbol
from ttc.link.unit import Frame

MAX_SECTION = 1 << 20  # bytes
MAX_SECTIONS = 64
_HELP = "docs/linking.md lists the instructions and directives that ttc assembles"
_WIDTHS = {".byte": 1, ".half": 2, ".word": 4}
_TYPES = {"@function": elf.STT_FUNC, "@object": elf.STT_OBJECT}


def assemble(text: str, file: str, symbols: Mapping[str, int] | None = None) -> Object:
    """`symbols` are constants that the text may use, as with as's --defsym."""
    assembler = _Assembler(file, symbols or {})
    for statement in Expander(assembler.condition).expand(split_statements(text, file)):
        assembler.run(statement)
    return assembler.finish()


@dataclass
class _Draft:
    """A section that is still being written."""

    name: str
    flags: int
    alignment: int
    data: bytearray = field(default_factory=bytearray)
    references: list[tuple[int, Kind, Value, Statement]] = field(default_factory=list)
    lines: dict[int, int] = field(default_factory=dict)
    may_shrink: bool = True  # not once the distance between two of its labels may have been used


@lru_cache(maxsize=1024)
def _parse(statement: Statement) -> list[Operand]:
    tree = parse("assembly", statement.text, Span(statement.file, statement.line), "E0420", _HELP)
    return [child for child in tree.children if isinstance(child, Tree)]


def _bounded(size: int) -> int:
    if not 0 <= size <= MAX_SECTION:
        raise Refusal(f"{size} is not between 0 and {MAX_SECTION:,}")
    return size


class _Assembler:
    def __init__(self, file: str, predefined: Mapping[str, int]) -> None:
        self.file = file
        self.drafts: list[_Draft] = []
        self.current = self._section(".text", None)
        self.values = {name: Value(number) for name, number in predefined.items()}
        self.labels: set[str] = set()
        self.numbered: Counter[int] = Counter()  # how often each of `1:`, `2:`, ... has been seen
        self.exported: set[str] = set()
        self.types: dict[str, int] = {}
        self.sizes: dict[str, int] = {}
        self.mentioned: set[int] = set()  # the sections of the labels in this statement so far

    @property
    def draft(self) -> _Draft:
        return self.drafts[self.current]

    def run(self, statement: Statement) -> None:
        head, start, draft = statement.head, len(self.draft.data), self.draft
        self.mentioned.clear()
        try:
            if statement.text == head and head.endswith(":"):
                self._label(head[:-1])
            elif head.startswith("."):
                self._directive(statement, _parse(statement))
            else:
                for word in assemble_instruction(head, _parse(statement), self._look_up):
                    if word.kind:
                        self._refer(word.kind, word.target, statement)
                    self._emit(word.bits, 4)
        except Refusal as refusal:
            raise statement.error(*refusal.args) from None
        if len(draft.data) > start:
            draft.lines[start] = statement.line

    def condition(self, statement: Statement) -> int:
        try:
            operands = _parse(statement)
            if len(operands) != 1:
                raise Refusal(f"`{statement.head}` takes one operand")
            if statement.head in (".ifdef", ".ifndef"):
                return (name_of(operands[0]) in self.values) == (statement.head == ".ifdef")
            return self._constant(operands[0])
        except Refusal as refusal:
            raise statement.error(*refusal.args) from None

    def finish(self) -> Object:
        constants = {
            name: value.number & riscv.WORD
            for name, value in self.values.items()
            if name in self.exported and value.base is None
        }
        return Object(tuple(map(self._finish_section, range(len(self.drafts)))), constants)

    def _look_up(self, name: str) -> Value:
        value = self._value_of(name)
        if isinstance(value.base, int):
            self.drafts[value.base].may_shrink &= value.base not in self.mentioned
            self.mentioned.add(value.base)
        return value

    def _value_of(self, name: str) -> Value:
        if name == ".":
            return Value(len(self.draft.data), self.current)
        if name[0].isdigit():
            number = int(name[:-1])
            name = f".L{number}:{self.numbered[number] + (name[-1] == 'f')}"
        return self.values.get(name, Value(0, name))

    def _constant(self, operand: Operand) -> int:
        return constant(evaluate(operand, self._look_up))

    def _label(self, name: str) -> None:
        if name.isdigit():
            self.numbered[int(name)] += 1
            name = f".L{int(name)}:{self.numbered[int(name)]}"
        if name in self.values:
            raise Refusal(f"`{name}` is already defined")
        self.values[name] = self._look_up(".")
        self.labels.add(name)

    def _directive(self, statement: Statement, operands: list[Operand]) -> None:
        match statement.head, operands:
            case ".text" | ".data" | ".bss", []:
                self.current = self._section(statement.head, None)
            case ".section", [name, *more]:
                self.current = self._section(name_of(name), name_of(more[0]) if more else None)
            case ".globl" | ".global", [_, *_]:
                self.exported.update(map(name_of, operands))
            case ".type", [name, kind] if name_of(kind) in _TYPES:
                self.types[name_of(name)] = _TYPES[name_of(kind)]
            case ".size", [name, size]:
                # The linker keeps a size right when it shortens a call.
                self.sizes[name_of(name)] = _bounded(constant(evaluate(size, self._value_of)))
            case ".equ" | ".set", [name, value] if name_of(name) not in self.labels:
                self.values[name_of(name)] = evaluate(value, self._look_up)
            case ".byte" | ".half" | ".word", _:
                for operand in operands:
                    self._datum(evaluate(operand, self._look_up), statement)
            case ".ttinsn", [word]:
                self._emit(inline_form(self._constant(word) & riscv.WORD), 4)
            case ".zero", [size]:
                self._append(bytes(_bounded(self._constant(size))))
            case ".balign", [alignment]:
                self._align(_bounded(self._constant(alignment)))
            case _:
                raise Refusal(f"`{statement.head[:40]}` is unknown, or misused here", _HELP)

    def _section(self, name: str, letters: str | None) -> int:
        for index, draft in enumerate(self.drafts):
            if draft.name == name:
                return index
        if len(self.drafts) == MAX_SECTIONS:
            raise Refusal(f"there may be at most {MAX_SECTIONS} sections")
        if letters is None:
            letters = "x" if name.startswith(".text") else "" if name.startswith(".rodata") else "w"
        flags = elf.SHF_ALLOC | elf.SHF_WRITE * ("w" in letters)
        flags |= elf.SHF_EXECINSTR * ("x" in letters)
        self.drafts.append(_Draft(name, flags, 4 if "x" in letters else 1))
        return len(self.drafts) - 1

    def _align(self, alignment: int) -> None:
        if alignment.bit_count() != 1:
            raise Refusal(f"{alignment} is not a power of two")
        self.draft.alignment = max(self.draft.alignment, alignment)
        gap = -len(self.draft.data) % alignment
        filler = riscv.NOP if self.draft.flags & elf.SHF_EXECINSTR else 0
        self._append(bytes(gap % 4) + filler.to_bytes(4, "little") * (gap // 4))

    def _datum(self, value: Value, statement: Statement) -> None:
        width = _WIDTHS[statement.head]
        if value.base is not None and width == 4 and not value.half:
            self._refer(Kind.WORD, value, statement)
            self._emit(0, width)
        elif -(1 << 8 * width - 1) <= constant(value) < 1 << 8 * width:
            self._emit(value.number % (1 << 8 * width), width)
        else:
            raise Refusal(f"{value.number} does not fit `{statement.head}`")

    def _refer(self, kind: Kind, target: Value, statement: Statement) -> None:
        self.draft.references.append((len(self.draft.data), kind, target, statement))

    def _emit(self, bits: int, width: int) -> None:
        self._append(bits.to_bytes(width, "little"))

    def _append(self, data: bytes) -> None:
        self.draft.data += data
        if len(self.draft.data) > MAX_SECTION:
            raise Refusal(f"a section may have at most {MAX_SECTION:,} bytes")

    def _finish_section(self, index: int) -> Section:
        draft = self.drafts[index]
        symbols = tuple(
            Symbol(
                *(name, value.number, self.sizes.get(name, 0)),
                *(self.types.get(name, elf.STT_NOTYPE), name in self.exported),
            )
            for name, value in self.values.items()
            if name in self.labels and value.base == index and not name.startswith(".L")
        )
        starts = {0: draft.name} | {s.offset: s.name for s in symbols if s.type == elf.STT_FUNC}
        lines, function = [], ""
        for offset, line in draft.lines.items():
            function = starts.get(offset, function)
            lines.append((offset, (Frame(function, self.file, line, 0),)))
        is_zero = draft.name.startswith((".bss", ".sbss")) and not any(draft.data)
        return Section(
            *(draft.name, self.file, draft.flags, draft.alignment, len(draft.data)),
            None if is_zero and not draft.references else bytes(draft.data),
            symbols,
            tuple(self._relocation(draft, *reference) for reference in draft.references),
            tuple(lines),
        )

    def _relocation(
        self, draft: _Draft, offset: int, kind: Kind, to: Value, statement: Statement
    ) -> Relocation:
        later = self.values.get(to.base) if isinstance(to.base, str) else None
        target, addend = (later.base, later.number + to.number) if later else (to.base, to.number)
        if target is None:
            raise statement.error(f"`{to.base}` is used before it is defined")
        if isinstance(target, str) and target.startswith(".L"):
            raise statement.error("there is no such label")
        return Relocation(offset, kind, target, addend, draft.may_shrink)
