"""Joins objects into one list of sections, and finds which of them anything uses."""

from collections.abc import Iterable, Sequence

from ttc.diagnostics import Diagnostic, Error
from ttc.link.sections import Object, Relocation, Section


def merge(objects: Sequence[Object]) -> Object:
    """One object, in which only the symbols that none of them defines are still names."""
    sections: list[Section] = []
    bases = []
    for source in objects:
        bases += [len(sections)] * len(source.sections)
        sections += source.sections
    exported = exported_symbols(sections)

    def resolve(relocation: Relocation, base: int) -> Relocation:
        offset, kind, target, addend, relaxable = relocation
        if isinstance(target, int):
            return (
                Relocation(offset, kind, target + base, addend, relaxable) if base else relocation
            )
        if target not in exported:
            return relocation
        index, start = exported[target]
        return Relocation(offset, kind, index, start + addend, relaxable)

    resolved = tuple(
        section._replace(relocations=tuple(resolve(r, base) for r in section.relocations))
        for section, base in zip(sections, bases, strict=True)
    )
    return Object(resolved, {k: v for source in objects for k, v in source.constants.items()})


def exported_symbols(sections: Sequence[Section]) -> dict[str, tuple[int, int]]:
    """The section and offset of each global symbol."""
    exported: dict[str, tuple[int, int]] = {}
    for index, section in enumerate(sections):
        for symbol in section.symbols:
            if not symbol.exported:
                continue
            if symbol.name in exported:
                files = f"{sections[exported[symbol.name][0]].file} and {section.file}"
                message = f"`{symbol.name}` is defined twice, in {files}"
                raise Error(Diagnostic("E0410", message, section.span_at(symbol.offset)))
            exported[symbol.name] = index, symbol.offset
    return exported


def reachable(sections: Sequence[Section], roots: Iterable[int]) -> set[int]:
    """The sections that the roots refer to, however indirectly, and the roots."""
    live = set(roots)
    pending = list(live)
    while pending:
        for relocation in sections[pending.pop()].relocations:
            target = relocation.target
            if isinstance(target, int) and target not in live:
                live.add(target)
                pending.append(target)
    return live
