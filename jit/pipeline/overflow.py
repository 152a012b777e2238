"""Explains an overflow: what takes the bytes, what the zones add, and what grew."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ttc.link.reader import read_executable
from ttc.pipeline.result import Image, Variant
from ttc.size.binary import parse_binary
from ttc.size.ledger import ledger
from ttc.size.limits import Limit
from ttc.size.views import view

UNNAMED_DATA = "tables and alignment"


class Weight(NamedTuple):
    """Bytes, and the line, variable, buffer or function that they are charged to."""

    label: str
    bytes: int
    file: str = ""
    line: int = 0
    copies: int = 1


class Explanation(NamedTuple):
    limit: Limit
    weights: tuple[Weight, ...]  # heaviest first; for a stack, in the order of the calls
    zones: dict[str, int]  # what each zone that is on adds, heaviest first
    nearest: Variant | None  # the most similar variant that fits
    growth: tuple[Weight, ...]  # against it, most first


def explain(variant: Variant, limit: Limit, siblings: Sequence[Variant]) -> Explanation:
    weights = _weights(variant, limit)
    zones = Counter[str]()
    for zone in variant.zones:
        if zone.on and zone.core in _cores_with_text_in(limit, variant):
            zones[zone.name] += zone.bytes
    nearest = _nearest(variant, limit, siblings)
    growth = []
    if nearest:
        before = {w.label: w.bytes for w in _weights(nearest, limit_named(nearest, limit.name))}
        changes = (w._replace(bytes=w.bytes - before.get(w.label, 0)) for w in weights)
        growth = _heaviest_first(change for change in changes if change.bytes > 0)
    return Explanation(limit, tuple(weights), dict(zones.most_common()), nearest, tuple(growth))


def limit_named(variant: Variant, name: str) -> Limit:
    return next(limit for limit in variant.limits if limit.name == name)


def _cores_with_text_in(limit: Limit, variant: Variant) -> list[str]:
    core, _, part = limit.name.partition(".")
    named = [core] if part == "text" else [term.label for term in limit.terms]
    return [c for c in named if c in variant.cores and (part == "text" or limit.name == "program")]


def _nearest(variant: Variant, limit: Limit, siblings: Sequence[Variant]) -> Variant | None:
    """Of those that differ in the fewest constants, the one that uses most of this limit."""

    def distance(other: Variant) -> tuple[int, int]:
        differing = sum(other.consts.get(name) != value for name, value in variant.consts.items())
        return differing, -limit_named(other, limit.name).used

    return min((other for other in siblings if other.ok), key=distance, default=None)


def _weights(variant: Variant, limit: Limit) -> list[Weight]:
    core, _, part = limit.name.partition(".")
    if limit.name == "l1":
        buffers = variant.interface.buffers
        return _heaviest_first(Weight(b.name, b.size, b.file, b.line) for b in buffers if b.size)
    if part == "stack":
        return [Weight(*frame) for frame in limit.terms]
    if part == "data":
        variables = read_executable(variant.cores[core].binary).variables
        named = [Weight(variable.name, variable.size) for variable in variables]
        rest = Weight(UNNAMED_DATA, limit.used - sum(weight.bytes for weight in named))
        return _heaviest_first(weight for weight in (*named, rest) if weight.bytes)
    if part == "firmware" or core == "erisc":
        return _rows([variant.firmware[core]], "function")
    return _rows([variant.cores[name] for name in _cores_with_text_in(limit, variant)], "line")


def _rows(images: list[Image], by: str) -> list[Weight]:
    """The ledger's rows for the code of these cores, summed over them."""
    binaries = [parse_binary(image.binary) for image in images]
    code = {
        (b.core, section.name) for b in binaries for section in b.sections if section.executable
    }
    entries = [entry for entry in ledger(*binaries) if (entry.core, entry.section) in code]
    weights: dict[str, Weight] = {}
    for row in view(entries, by):
        label = "outlined code" if row.label.startswith("OUTLINED_FUNCTION") else row.label
        _, size, _, _, copies = weights.get(label, Weight(label, 0))
        place = (row.file, row.line) if by == "line" else ("", 0)
        weights[label] = Weight(label, size + row.bytes, *place, max(copies, row.copies))
    return _heaviest_first(weights.values())


def _heaviest_first(weights: Iterable[Weight]) -> list[Weight]:
    return sorted(weights, key=lambda weight: -weight.bytes)
