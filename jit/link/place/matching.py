"""Decides which statement of the script takes each input section, and drops unused sections."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ttc.link.place.resolve import exported_symbols, reachable
from ttc.link.script.model import DISCARD, Script, script_error
from ttc.link.sections import Section


class Assignment(NamedTuple):
    """The sections that stay, by their index."""

    inputs: dict[tuple[int, int], list[int]]  # by the numbers of output section and statement
    neighbourhood: dict[int, str]  # the region that each is in, or else its output section


def assign_sections(script: Script, sections: Sequence[Section]) -> Assignment:
    """As in GNU ld, the first pattern that matches a section takes it."""
    taken: dict[tuple[int, int], list[int]] = {}
    neighbourhood: dict[int, str] = {}
    free = list(range(len(sections)))
    kept: list[int] = []
    for outer, statement in enumerate(script["statements"]):
        if statement[0] != "output":
            continue
        _, _, name, options, body = statement
        for inner, node in enumerate(body):
            if node[0] != "input":
                continue
            _, _, file, patterns, keep, sort = node
            chosen = [n for n in free if _matches(sections[n], file, patterns)]
            free = sorted(set(free).difference(chosen))
            if name == DISCARD or options.get("type") == "INFO":
                continue
            if sort == "name":
                chosen.sort(key=lambda n: sections[n].name)
            elif sort == "alignment":
                chosen.sort(key=lambda n: -sections[n].alignment)
            elif sort == "priority":
                chosen.sort(key=lambda n: _priority(sections[n].name))
            taken[outer, inner] = chosen
            neighbourhood.update(dict.fromkeys(chosen, options.get("region", name)))
            kept += chosen if keep else []

    exported = exported_symbols(sections)
    named = [exported[name][0] for name in script["roots"] if name in exported]
    live = reachable(sections, kept + named)
    for index in sorted(live.difference(neighbourhood)):
        name, file = sections[index].name, sections[index].file
        fate = "does not place" if index in free else "discards"
        family = "." + name.lstrip(".").partition(".")[0]
        hint = f"add `*({family} {family}.*)` to an output section"
        message = f"the script {fate} {name}, which {file} needs"
        raise script_error(script, 0, "E0404", message, hint)
    return Assignment(
        {key: [n for n in chosen if n in live] for key, chosen in taken.items()},
        {index: home for index, home in neighbourhood.items() if index in live},
    )


def _matches(section: Section, file: str, patterns: list[str | list[str]]) -> bool:
    def takes(glob: str, *excluded: str) -> bool:
        return _glob(section.name, glob) and not any(_glob(section.file, x) for x in excluded)

    return _glob(section.file, file) and any(
        _glob(section.name, each) if isinstance(each, str) else takes(*each) for each in patterns
    )


def _priority(name: str) -> tuple[int, str]:
    """The number that ends a name such as `.init_array.00100`."""
    number = name.rpartition(".")[2]
    return int(number) if number.isdecimal() else 1 << 16, name


def _glob(name: str, pattern: str) -> bool:
    # Nearly every pattern is a name or a prefix, and fnmatch would compile a regex for each.
    stem = pattern.removesuffix("*")
    if "*" in stem or "?" in stem or "[" in stem:
        return fnmatchcase(name, pattern)
    return name == stem if stem == pattern else name.startswith(stem)
