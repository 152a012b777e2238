"""Deletes words: the marks of zones that are off, and the second half of each near call.

A general linker relaxes whatever happens to be in range, so one added word can change the size of
distant code. Here each decision follows from where a section goes and never from a code address,
which is what makes a zone's price exact. Nothing is relaxed against gp: firmware keeps its
position in the zone buffer there.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from ttc.chips import riscv
from ttc.link.sections import Kind, Relocation, Section


def relax(sections: Sequence[Section], neighbourhood: Mapping[int, str]) -> tuple[Section, ...]:
    """Shrink each section. Calls become `jal` between sections of the same `neighbourhood`."""
    edited = [_edit(section, index, neighbourhood) for index, section in enumerate(sections)]
    cuts = [deleted for _, deleted in edited]
    return tuple(_shrink(section, deleted, cuts) for section, deleted in edited)


def _edit(
    section: Section, index: int, neighbourhood: Mapping[int, str]
) -> tuple[Section, list[int]]:
    """The section with its short calls written in, and the offsets of the words to delete."""
    # Code that asks for more than word alignment would lose it.
    if index not in neighbourhood or section.data is None or section.alignment > 4:
        return section, []
    code = bytearray(section.data)
    kept, deleted = [], []
    for relocation in section.relocations:
        offset, kind, target, addend, relaxable = relocation
        near = isinstance(target, int) and neighbourhood[target] == neighbourhood[index]
        if kind is Kind.DROP:
            deleted.append(offset)
        elif kind is Kind.CALL and relaxable and near:
            link = int.from_bytes(code[offset + 4 : offset + 8], "little") >> 7 & 31
            code[offset : offset + 4] = riscv.encode("jal", rd=link).to_bytes(4, "little")
            kept.append(Relocation(offset, Kind.JAL, target, addend))
            deleted.append(offset + 4)
        else:
            kept.append(relocation)
    return section._replace(data=bytes(code), relocations=tuple(kept)), sorted(deleted)


def _moved(offset: int, deleted: list[int]) -> int:
    """Where `offset` ends up. What pointed at a deleted word points at the word after it."""
    return offset - 4 * bisect_left(deleted, offset)


def _shrink(section: Section, deleted: list[int], cuts: list[list[int]]) -> Section:
    relocations = tuple(
        Relocation(
            _moved(offset, deleted),
            kind,
            target,
            _moved(addend, cuts[target]) if isinstance(target, int) else addend,
        )
        for offset, kind, target, addend, _ in section.relocations
    )
    if not deleted:
        return section._replace(relocations=relocations)
    assert section.data is not None
    bounds = zip([0, *(offset + 4 for offset in deleted)], [*deleted, section.size], strict=True)
    code = b"".join(section.data[start:end] for start, end in bounds)
    symbols = []
    for symbol in section.symbols:
        start, end = _moved(symbol.offset, deleted), _moved(symbol.offset + symbol.size, deleted)
        symbols.append(symbol._replace(offset=start, size=end - start))
    lines = {_moved(offset, deleted): origin for offset, origin in section.lines}
    lines.pop(len(code), None)
    return section._replace(
        size=len(code),
        data=code,
        symbols=tuple(symbols),
        relocations=relocations,
        lines=tuple(lines.items()),
        marks=tuple((_moved(offset, deleted), mark) for offset, mark in section.marks),
    )
