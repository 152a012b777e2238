"""Gives each of LLVM's functions a section, and each of its branches a relocation.

LLVM will not outline from a function that has a section of its own, so all code arrives in one
`.text`. It also resolves most branches itself. Once both are undone, functions can be dropped and
ordered, and words deleted, by looking at relocations alone.
"""

from bisect import bisect_left, bisect_right
from struct import iter_unpack

from ttc.chips import riscv
from ttc.link.elf import STT_FUNC
from ttc.link.sections import Kind, Object, Relocation, Section, Symbol


def split_functions(source: Object) -> Object:
    """The object with a section for each function."""
    pieces: list[tuple[int, int, Section]] = []  # the old section, the start in it, the new one
    for index, section in enumerate(source.sections):
        if section.executable:
            functions = [s for s in section.symbols if s.type == STT_FUNC]
            for function in sorted(functions, key=lambda symbol: symbol.offset):
                pieces.append((index, function.offset, _cut_out(section, index, function)))
        else:
            pieces.append((index, 0, section))
    starts = [(index, start) for index, start, _ in pieces]

    def retarget(relocation: Relocation, own: int) -> Relocation:
        offset, kind, target, addend, relaxable = relocation
        if isinstance(target, str):
            return relocation
        index, start, section = pieces[own]
        # A branch to an empty last block points just past its own function.
        if kind is not Kind.CALL and target == index and 0 <= addend - start <= section.size:
            return Relocation(offset, kind, own, addend - start, relaxable)
        new = bisect_right(starts, (target, max(addend, 0))) - 1
        return Relocation(offset, kind, new, addend - starts[new][1], relaxable)

    sections = tuple(
        section._replace(relocations=tuple(retarget(r, own) for r in section.relocations))
        for own, (_, _, section) in enumerate(pieces)
    )
    return Object(sections, source.constants)


def _cut_out(text: Section, index: int, function: Symbol) -> Section:
    """One function of `text`. Its relocations still name their targets as they were."""
    assert text.data is not None
    start, end = function.offset, function.offset + function.size
    code = text.data[start:end]
    known = {
        offset - start: Relocation(offset - start, kind, target, addend, relax or kind is Kind.CALL)
        for offset, kind, target, addend, relax in text.relocations
        if start <= offset < end
    }
    first, last = bisect_left(text.lines, (start,)), bisect_left(text.lines, (end,))
    return text._replace(
        name=f".text.{function.name}",
        alignment=4,
        size=function.size,
        data=code,
        symbols=(function._replace(offset=0),),
        relocations=(*known.values(), *_resolved_references(code, index, start, known)),
        lines=tuple((offset - start, origin) for offset, origin in text.lines[first:last]),
    )


def _resolved_references(
    code: bytes, index: int, start: int, known: dict[int, Relocation]
) -> list[Relocation]:
    found = []
    words = [word for (word,) in iter_unpack("<I", code[: len(code) & ~3])]
    for number, word in enumerate(words):
        opcode = word & 0x7F
        if opcode not in (riscv.BRANCH, riscv.JAL, riscv.AUIPC) or number * 4 in known:
            continue
        if opcode == riscv.BRANCH:
            kind, distance = Kind.BRANCH, riscv.branch_offset(word)
        elif opcode == riscv.JAL:
            kind, distance = Kind.JAL, riscv.jump_offset(word)
        else:  # in the static code model, auipc only ever starts a call
            low = riscv.signed(words[number + 1] >> 20, 12)
            kind, distance = Kind.CALL, riscv.signed(word & ~0xFFF) + low
        found.append(Relocation(number * 4, kind, index, start + number * 4 + distance, True))
    return found
