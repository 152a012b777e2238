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
    places = exported_places(sections)

    def resolve(relocation: Relocation, base: int) -> Relocation:
        offset, kind, target, addend, relaxable = relocation
        if isinstance(target, int):
            return (
                Relocation(offset, kind, target + base, addend, relaxable) if base else relocation
            )
        if target not in places:
            return relocation
        index, start = places[target]
        return Relocation(offset, kind, index, start + addend, relaxable)

    resolved = tuple(
        section._replace(relocations=tuple(resolve(r, base) for r in section.relocations))
        for section, base in zip(sections, bases, strict=True)
    )
    return Object(resolved, {k: v for source in objects for k, v in source.constants.items()})


def exported_places(sections: Sequence[Section]) -> dict[str, tuple[int, int]]:
    """The section and offset of each global symbol."""
    places: dict[str, tuple[int, int]] = {}
    for index, section in enumerate(sections):
        for symbol in section.symbols:
            if not symbol.exported:
                continue
            if symbol.name in places:
                files = f"{sections[places[symbol.name][0]].file} and {section.file}"
                message = f"`{symbol.name}` is defined twice, in {files}"
                raise Error(Diagnostic("E0410", message, section.span_at(symbol.offset)))
            places[symbol.name] = index, symbol.offset
    return places


def reachable(sections: Sequence[Section], roots: Iterable[int]) -> set[int]:
    live = set(roots)
    pending = list(live)
    while pending:
        for relocation in sections[pending.pop()].relocations:
            target = relocation.target
            if isinstance(target, int) and target not in live:
                live.add(target)
                pending.append(target)
    return live
