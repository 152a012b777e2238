"""What the page shows of why an op took its time, shaped for its template."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ttc.chips.activity import ENGINES
from ttc.observe.cycles.account import Cause
from ttc.observe.cycles.explanation import Explanation
from ttc.observe.cycles.figures import figures_of, peaks_of
from ttc.observe.cycles.lines import Location
from ttc.observe.report.summary import Summary
from ttc.support.pages.listing import ListedLine, excerpt

_WORTH_LISTING = 0.01  # of the op's cycles, in one file


class Gauge(NamedTuple):
    """How much of one resource the op used."""

    bound: str
    title: str
    share: float
    remark: str


class Cell(NamedTuple):
    """The cycles of one RISC at one line."""

    cycles: int
    group: str  # of its largest cause
    causes: str


class Listing(NamedTuple):
    """A source file, with each line's bytes and cycles."""

    file: str
    lines: list[tuple[ListedLine, int, dict[str, Cell]]]  # with its bytes, and its cells by RISC


def gauges(why: Explanation) -> Iterator[Gauge]:
    """One for each thing that could bound the op."""
    account, figures, loads = why.account, why.figures, why.account.loads
    moved = f"{account.dram_bytes:,} bytes, {figures.dram_gb_per_s:,.0f} GB/s"
    yield Gauge("", "DRAM, of its peak", figures.dram_share, moved)
    bank = f"bank {account.busiest_bank}" if account.dram_bytes else ""
    yield Gauge("dram", "Busiest bank", loads["dram"], bank)
    yield Gauge("noc", "Busiest NoC link", loads["noc"], account.link)
    if account.ethernet:
        sent = f"{account.ethernet.bytes_sent:,} bytes, {figures.link_gb_per_s:,.1f} GB/s"
        yield Gauge("ethernet", "Ethernet link", loads["ethernet"], sent)
    for engine in ENGINES if why.record.workers else ():
        title = Cause(engine).text.removeprefix("the ").capitalize()
        mean = account.engines[engine] / why.record.cycles
        yield Gauge(
            engine, title, loads[engine], f"{mean:.0%} on the average core" if mean >= 0.005 else ""
        )
    yield Gauge("issue", "Busiest RISC", loads["issue"], "its own instructions")


def listings(why: Explanation) -> Iterator[Listing]:
    """The kernel's files, the one with most cycles first."""
    causes = defaultdict[Location, dict[str, list[tuple[Cause, int]]]](dict)
    files = Counter[str]()
    for risc, location, cause, cycles in why.lines:
        causes[location].setdefault(risc, []).append((cause, cycles))
        files[location.file] += cycles
    for file, cycles in files.most_common():
        if (
            file
            and cycles >= _WORTH_LISTING * why.record.cycles
            and (text := why.source.text(file))
        ):
            wanted = {at.line for at in (*causes, *why.source.bytes) if at.file == file}
            lines = [
                (line, why.source.bytes[at], {r: _cell(each) for r, each in causes[at].items()})
                for line in excerpt(file, text, wanted)
                for at in [Location(file, line.number)]
            ]
            yield Listing(file, lines)


def unlisted(why: Explanation, shown: Iterable[Listing]) -> dict[str, Cell]:
    """The cycles that are at no line of these listings, so that each column still adds up."""
    files = {listing.file for listing in shown}
    rest = defaultdict[str, Counter[Cause]](Counter)
    for risc, location, cause, cycles in why.lines:
        if location.file not in files:
            rest[risc][cause] += cycles
    return {risc: _cell(causes.most_common()) for risc, causes in rest.items()}


def _cell(causes: list[tuple[Cause, int]]) -> Cell:
    text = "\n".join(f"{cycles:,}  {cause.text}" for cause, cycles in causes)
    return Cell(sum(cycles for _, cycles in causes), causes[0][0].group, text)


def chip_map(why: Explanation) -> dict[str, object]:
    """For the script that draws the NoCs."""
    detail, cycles = why.detail, why.record.cycles
    links = [
        (link.noc, *link.physical, link.way, link.bytes, round(link.busy / cycles, 3))
        for link in detail.links
    ]
    return {"torus": detail.torus, "sites": detail.sites, "links": links}


def rooflines(summary: Summary, most: int) -> list[dict[str, object]]:
    """For the script that draws them: one for each chip, with a point for each op."""
    names, charts = summary.short_names(), {}
    points = defaultdict[str, list[object]](list)
    for row, (key, record) in enumerate(summary.slowest_examples()[:most]):
        peaks, per_second = peaks_of(record.device), record.device.clock_mhz / 1e6
        charts[key.arch] = {
            "arch": key.arch,
            "dram": peaks.dram_bytes * per_second,
            "roofs": [
                ("matrix unit, LoFi", peaks.matrix_flops * per_second),
                ("matrix unit, HiFi4", peaks.matrix_flops / 4 * per_second),
                ("vector unit", peaks.vector_flops * per_second),
            ],
            "points": points[key.arch],
        }
        if record.account and (figures := figures_of(record, record.account)).flops:
            share = summary.ops[key].ns / summary.ns
            at = figures.flops_per_byte, figures.tflops_per_s
            points[key.arch].append((row, names[key.kernel], key.shapes, record.bound, share, *at))
    return [chart for arch, chart in charts.items() if points[arch]]
