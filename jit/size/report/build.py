"""One build as a report sees it: binaries from anywhere, with their limits and their sources."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Span
from ttc.link.limits.model import Limit
from ttc.options.labels import host_label
from ttc.size.attribution.ledger import Entry, account
from ttc.size.read.binary import Binary
from ttc.size.read.conventions import Kind
from ttc.size.read.files import Reader, read_source
from ttc.size.read.sources import SourceMap
from ttc.size.read.wrapper import wrapper_in

Prices = Mapping[tuple[str, str], int]
"""For a RISC and a zone or an instrument, the bytes that it adds when it is on."""


class Build(NamedTuple):
    """The binaries of one variant."""

    name: str  # of the kernel; its variants share it
    label: str  # of this variant
    binaries: tuple[Binary, ...]
    limits: tuple[Limit, ...]
    read: Reader = read_source
    warnings: tuple[Diagnostic, ...] = ()


class Sheet(NamedTuple):
    """A build's ledger. It holds no ELF, so that a report can hold thousands."""

    name: str
    label: str
    arch: str | None
    entries: tuple[Entry, ...]
    limits: tuple[Limit, ...]
    zone_prices: Prices
    read: Reader
    warnings: tuple[Diagnostic, ...]

    @property
    def total(self) -> int:
        """The bytes of all its entries."""
        return sum(entry.size for entry in self.entries)

    @property
    def tightest(self) -> list[Limit]:
        """The limits, fullest first."""
        return sorted(self.limits, key=lambda limit: (limit.free >= 0, -fullness(limit)))


def fullness(limit: Limit) -> float:
    """The share of a limit that is used."""
    return limit.used / max(limit.limit, 1)


def measure(build: Build, *, sections_only: bool = False) -> Sheet:
    """`sections_only` skips the debug information, which takes nearly all of the time."""
    entries: list[Entry] = []
    problems: dict[str, Binary] = {}
    for binary in build.binaries:
        if sections_only:
            entries += _sections(binary)
            continue
        sources = SourceMap(binary)
        entries += account(binary, sources)
        if sources.problem:
            problems.setdefault(sources.problem, binary)
    prices = {
        (binary.risc, zone): price
        for binary in build.binaries
        for zone, price in (binary.notes.zones.items() if binary.notes else ())
    }
    hosts = (host_label(x.arch, x.notes and x.notes.runtime) for x in build.binaries if x.arch)
    arch = next(hosts, None)
    warnings = (*build.warnings, *(_coarser(*problem) for problem in problems.items()))
    named = tuple(entry._replace(build=build.label) for entry in entries)
    return Sheet(build.name, build.label, arch, named, build.limits, prices, build.read, warnings)


def largest_variants(sheets: Iterable[Sheet]) -> dict[tuple[str, str], tuple[Sheet, list[Entry]]]:
    """For each kernel name and RISC, the variant with the most bytes there, and those bytes."""
    largest: dict[tuple[str, str], tuple[int, Sheet, list[Entry]]] = {}
    for sheet in sheets:
        for risc in dict.fromkeys(entry.risc for entry in sheet.entries):
            entries = [entry for entry in sheet.entries if entry.risc == risc]
            size = sum(entry.size for entry in entries)
            if size > largest.get((sheet.name, risc), (-1,))[0]:
                largest[sheet.name, risc] = (size, sheet, entries)
    return {key: (sheet, entries) for key, (_, sheet, entries) in largest.items()}


def _sections(binary: Binary) -> Iterator[Entry]:
    for section in binary.sections:
        wrapper = wrapper_in(binary, section)
        edges = {section.address, section.end, *wrapper.edges(section.address, section.end)}
        for start, end in pairwise(sorted(edges)):
            kind, row = Kind.KERNEL if section.executable else Kind.DATA, section.name
            kind, row = (Kind.WRAPPER, Kind.WRAPPER.value) if wrapper[start] else (kind, row)
            yield Entry(binary.risc, section.name, start, end - start, kind, row=row)


def _coarser(problem: str, binary: Binary) -> Diagnostic:
    unit = "symbols" if any(section.symbols for section in binary.sections) else "sections"
    help = None if binary.notes else "tt-metal keeps source lines with TT_METAL_RISCV_DEBUG_INFO=1"
    message = f"bytes of {binary.risc} are charged to {unit}: {problem}"
    span = Span(binary.path) if binary.path else None
    return Diagnostic("E0507", message, span, help, severity="warning")
