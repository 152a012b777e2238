"""Explains an overflow: what takes the bytes, what the zones add, and what grew."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Span
from ttc.ir.interface import Buffer
from ttc.link.limits.model import Limit
from ttc.pipeline.result import Variant
from ttc.size.attribution.ledger import Entry, ledger
from ttc.size.read.binary import Section, parse_binary
from ttc.size.read.conventions import Kind
from ttc.size.report.views import by_line, view

_REMEDIES = {
    "text": "shorten the heaviest lines, or split the kernel",
    "program": "shorten the heaviest lines, or split the kernel",
    "data": "make an array smaller, or keep it in L1",
    "stack": "shorten the chain of calls, or keep fewer values alive across them",
}
_BUFFER_REMEDIES = {
    "cb": "make a buffer shallower or its blocks smaller",
    "channel": "make a channel shallower or its blocks smaller",
    "local": "give it a smaller shape or a narrower format",
    "library": "it is the library's, for the operation on that line",
}


class Weight(NamedTuple):
    """Bytes, and the line, variable, buffer or function that they are charged to."""

    label: str
    bytes: int
    file: str = ""
    line: int = 0
    copies: int = 1
    callers: tuple[str, ...] = ()


class Explanation(NamedTuple):
    """The account of one limit that a variant exceeds."""

    limit: Limit
    weights: tuple[Weight, ...]  # heaviest first; for a stack, in the order of the calls
    zones: dict[str, int]  # what each zone that is on adds, heaviest first
    instruments: dict[str, int]  # the bytes of asserts and of prints
    nearest: Variant | None  # the most similar variant that fits
    growth: tuple[Weight, ...]  # against it, most first


def explain(variant: Variant, limit: Limit, siblings: Sequence[Variant]) -> Explanation:
    """Why a variant is over a limit. `siblings` are its kernel's other variants."""
    entries = _entries(variant, limit)
    weights = _weights(variant, limit, entries)
    instruments = Counter[str]()
    for entry in entries if limit.bounds_code else ():
        if entry.kind in (Kind.ASSERTS, Kind.PRINTS):
            instruments[entry.kind] += entry.size
    zones = Counter[str]()
    for zone in variant.zones:
        if zone.on and zone.core in limit.code_of:
            zones[zone.name] += zone.bytes
    nearest = _nearest(variant, limit, siblings)
    growth = []
    if nearest:
        roomy = limit_named(nearest, limit.name)
        before = {w.label: w.bytes for w in _weights(nearest, roomy, _entries(nearest, roomy))}
        changes = (w._replace(bytes=w.bytes - before.get(w.label, 0)) for w in weights)
        growth = _heaviest_first(change for change in changes if change.bytes > 0)
    prices = dict(zones.most_common()), dict(instruments.most_common())
    return Explanation(limit, tuple(weights), *prices, nearest, tuple(growth))


def diagnostics(variants: Sequence[Variant]) -> Iterator[Diagnostic]:
    """An error for each limit that a variant is over.

    Finding an owner reads the ELFs, so that is done only for each kernel's worst variant.
    """
    worst = {each.target: each for each in sorted(variants, key=lambda v: -v.tightest.free)}
    for variant in variants:
        for limit in variant.overflows:
            message = (
                f"{variant.label} is {-limit.free:,} bytes over `{limit.name}` "
                f"on {variant.options.host}: it uses {limit.used:,} of {limit.limit:,}"
            )
            is_explained = variant is worst[variant.target]
            help = (
                advice(variant, limit, explain(variant, limit, ()).weights)
                if is_explained
                else None
            )
            notes = ("the search for fixes used up its budget",) * variant.search_ran_out
            span = Span(variant.target.path, variant.interface.line)
            yield Diagnostic("E0610", message, span, help, notes)


def is_firmwares(limit: Limit) -> bool:
    """Whether the firmware would be over this limit with no kernel at all."""
    return limit.of_firmware or limit.floor > limit.limit


def advice(variant: Variant, limit: Limit, weights: Sequence[Weight]) -> str:
    """What to change in the source, with the owner of the most bytes and its line."""
    if is_firmwares(limit):
        return "the firmware is over, not the kernel: raise the limit"
    if limit.part == "program" and not limit.code_of:
        return "only the run-time arguments count here: pass fewer, or make some `Const`"
    ours = [weight for weight in weights if weight.line and weight.file in variant.sources]
    ours = ours or [weight for weight in weights if weight.line]
    if not ours:
        return "the kernel's own lines take none of this: raise the limit, or switch zones off"
    most = max(ours, key=lambda weight: weight.bytes)
    location = f"{most.file}:{most.line}"
    owner = location if limit.bounds_code else f"`{most.label}` ({location})"
    return f"{owner} takes {most.bytes:,} bytes: {_remedy(variant, limit, most)}"


def _remedy(variant: Variant, limit: Limit, most: Weight) -> str:
    if limit.part == "l1":
        kind = next(each.kind for each in buffers_under(variant, limit) if each.name == most.label)
        return _BUFFER_REMEDIES[kind]
    return _REMEDIES[limit.part]


def buffers_under(variant: Variant, limit: Limit) -> tuple[Buffer, ...]:
    """Those that fill the L1 of a worker or, for `erisc.l1`, that of an Ethernet core."""
    return variant.interface.channels if limit.risc else variant.interface.buffers


def limit_named(variant: Variant, name: str) -> Limit:
    """The variant's limit of that name."""
    return next(limit for limit in variant.limits if limit.name == name)


def _nearest(variant: Variant, limit: Limit, siblings: Sequence[Variant]) -> Variant | None:
    """Of those that differ in the fewest constants, the one that uses most of this limit."""

    def distance(other: Variant) -> tuple[int, int]:
        differing = sum(other.consts.get(name) != value for name, value in variant.consts.items())
        return differing, -limit_named(other, limit.name).used

    # A constant may decide whether a variant has an Ethernet thread, and so its limits.
    fitting = (x for x in siblings if x.ok and any(y.name == limit.name for y in x.limits))
    return min(fitting, key=distance, default=None)


def _entries(variant: Variant, limit: Limit) -> list[Entry]:
    """The part of the ledger that counts against a limit; for a stack, the code that uses it."""
    images = variant.firmware if limit.of_firmware else variant.cores
    riscs = [limit.risc] if limit.risc else limit.code_of
    binaries = [parse_binary(images[risc].binary) for risc in riscs if risc in images]
    abi = variant.options.abi
    is_shared = limit.part == "text" and (
        abi.shared_regions or abi.riscs[limit.risc].text_includes_data
    )
    has_image = limit.part in ("program", "firmware") or is_shared

    def counts(section: Section) -> bool:
        if limit.part == "data":
            return not section.executable
        return section.executable or (has_image and bool(section.contents))

    counted = {(b.risc, section.name) for b in binaries for section in filter(counts, b.sections)}
    return [entry for entry in ledger(*binaries) if (entry.risc, entry.section) in counted]


def _weights(variant: Variant, limit: Limit, entries: list[Entry]) -> list[Weight]:
    if limit.part == "l1":
        buffers = [Weight(b.name, b.size, b.file, b.line) for b in buffers_under(variant, limit)]
        rest = Weight("alignment", limit.used - sum(buffer.bytes for buffer in buffers))
        return _heaviest_first(weight for weight in (*buffers, rest) if weight.bytes)
    if limit.part == "stack":
        return [_frame(*term, variant, entries) for term in limit.terms]
    by = "line" if limit.bounds_code else "function"
    weights: dict[str, Weight] = {}
    for row in view(entries, by):  # one for each RISC: here they are summed
        so_far = weights.get(row.label, Weight(row.label, 0))
        row = row if by == "line" else row._replace(file="", line=0, callers=())
        copies, callers = max(so_far.copies, row.copies), (*so_far.callers, *row.callers)
        size, callers = so_far.bytes + row.bytes, tuple(sorted(set(callers), key=by_line))
        weights[row.label] = Weight(row.label, size, row.file, row.line, copies, callers)
    if limit.part == "data":
        return _heaviest_first(_declared(weight, variant) for weight in weights.values())
    return _heaviest_first(weights.values())


def _declared(weight: Weight, variant: Variant) -> Weight:
    """A variable at the line that makes it. Symbols of one name are numbered: `table.2`."""
    name = weight.label.partition(".")[0]
    for array in variant.interface.arrays:
        if (array.name, array.size) == (name, weight.bytes):
            return weight._replace(file=array.file, line=array.line)
    return weight


def _frame(symbol: str, size: int, variant: Variant, entries: list[Entry]) -> Weight:
    """A stack frame, under the name and at the line that its function has in the source."""
    code = [entry for entry in entries if entry.symbol == symbol and entry.chain]
    if not code:
        return Weight(symbol, size)
    frame = code[0].chain[0]
    line = frame.line if frame.file in variant.sources else 0
    return Weight(frame.function, size, frame.file, line)


def _heaviest_first(weights: Iterable[Weight]) -> list[Weight]:
    return sorted(weights, key=lambda weight: -weight.bytes)
