"""The size report as one HTML file that needs nothing else."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from ttc.size.read.conventions import Kind
from ttc.size.read.files import line_text, source_lines
from ttc.size.report.build import Sheet, fullness
from ttc.size.report.views import LABELS, Change, Row, view
from ttc.support.pages import templates_in

TEMPLATES = Path(__file__).with_name("templates")
_CONTEXT = 4  # lines shown on each side of one that has bytes
_SHOWN_WHOLE = 160  # if the lines with bytes span no more, those between them are shown too
_ROWS_SHOWN = 100


class SourceLine(NamedTuple):
    number: int
    code: Markup
    rows: dict[str, Row]  # by core
    after_gap: bool


class Listing(NamedTuple):
    file: str
    total: int
    cores: list[str]
    heaviest: int
    lines: list[SourceLine]


def render_page(
    title: str, sheets: Sequence[Sheet], by: str, changes: Sequence[Change] | None, base: str
) -> str:
    """With `changes`, the page opens with what differs from `base`."""
    lines_of = cache(lambda file: source_lines(sheets[0].read, file))
    return (
        templates_in(TEMPLATES)
        .get_template("size.html")
        .render(
            title=title,
            builds=[_build(sheet) for sheet in sheets],
            views=[name for name in LABELS if name != "core"],
            by="line" if by == "core" else by,
            changes=changes and sorted(changes, key=lambda c: -abs(c.delta))[:_ROWS_SHOWN],
            source_of=lambda change: line_text(lines_of(change.file), change.line),
            growth=sum(change.delta for change in changes or ()),
            changed=len(changes or ()),
            most_rows=_ROWS_SHOWN,
            base=base,
            kinds=list(Kind),
            fullness=fullness,
        )
    )


def _build(sheet: Sheet) -> dict[str, Any]:
    views = {by: view(sheet.entries, by) for by in LABELS}
    listings = _listings(sheet, views["line"])
    numbers = {listing.file: number for number, listing in enumerate(listings)}
    kinds, riscs = Counter[Kind](), Counter[str]()
    for entry in sheet.entries:
        kinds[entry.kind] += entry.size
        riscs[entry.risc] += entry.size
    cells = {
        by: [
            [row.core, row.label, row.bytes, list(Kind).index(row.kind), row.copies, anchor]
            for row in rows
            for anchor in [f"{numbers[row.file]}-{row.line}" if row.file in numbers else ""]
        ]
        for by, rows in views.items()
    }
    return {
        "sheet": sheet,
        "kinds": kinds.most_common(),
        "cores": riscs,
        "cells": cells,
        "listings": listings,
        "named": [row for row in views["line"] if row.file not in numbers],
    }


def _listings(sheet: Sheet, rows: list[Row]) -> list[Listing]:
    files: dict[str, dict[int, dict[str, Row]]] = {}
    for row in (row for row in rows if row.line):
        riscs = files.setdefault(row.file, {}).setdefault(row.line, {})
        other = riscs.get(row.core)  # a line can own both code and a variable
        riscs[row.core] = other._replace(bytes=other.bytes + row.bytes) if other else row
    order = list(dict.fromkeys(entry.risc for entry in sheet.entries))
    listings = []
    for file, lines in files.items():
        charged = [row for riscs in lines.values() for row in riscs.values()]
        sizes = [row.bytes for row in charged]
        used = [risc for risc in order if any(row.core == risc for row in charged)]
        if text := source_lines(sheet.read, file):
            shown = list(_excerpt(_highlight(file, text), lines))
            listings.append(Listing(file, sum(sizes), used, max(sizes), shown))
    return sorted(listings, key=lambda listing: -listing.total)


def _excerpt(code: list[Markup], charged: dict[int, dict[str, Row]]) -> Iterator[SourceLine]:
    everything = range(1, len(code) + 1)
    near = {line + step for line in charged for step in range(-_CONTEXT, _CONTEXT + 1)}
    if max(charged) - min(charged) <= _SHOWN_WHOLE:
        near.update(range(min(charged), max(charged)))
    shown = {*charged, *near.intersection(everything)}
    for number in sorted(shown):
        text = code[number - 1] if number in everything else Markup()
        after_gap = number > 1 and number - 1 not in shown
        yield SourceLine(number, text, charged.get(number, {}), after_gap)


def _highlight(file: str, lines: list[str]) -> list[Markup]:
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    language = {".py": "python", ".S": "gas"}.get(Path(file).suffix, "cpp")
    lexer = get_lexer_by_name(language, stripnl=False)
    marked = highlight("\n".join(lines) + "\n", lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
    if len(marked) != len(lines):  # Pygments also ends a line at a lone carriage return
        return [escape(line) for line in lines]
    return [Markup(line) for line in marked]
