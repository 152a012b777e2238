"""The size report as one HTML file that needs nothing else."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ttc.size.read.conventions import Kind
from ttc.size.read.files import line_text, source_lines
from ttc.size.report.build import Sheet, fullness
from ttc.size.report.views import LABELS, Change, Row, view
from ttc.support.pages import templates_in
from ttc.support.pages.listing import ListedLine, excerpt

TEMPLATES = Path(__file__).with_name("templates")
_ROWS_SHOWN = 100


class Listing(NamedTuple):
    """A source file, with each line's bytes."""

    file: str
    total: int
    riscs: list[str]
    heaviest: int
    lines: list[ListedLine]
    rows: dict[int, dict[str, Row]]  # by line and RISC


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
            shown = list(excerpt(file, text, lines))
            listings.append(Listing(file, sum(sizes), used, max(sizes), shown, lines))
    return sorted(listings, key=lambda listing: -listing.total)
