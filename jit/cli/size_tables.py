"""Size reports in a terminal."""

import argparse
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from ttc.cli.terminal import Terminal, counted
from ttc.link.limits.model import Limit
from ttc.size.read.files import line_text, source_lines
from ttc.size.report.build import Prices, Sheet, fullness
from ttc.size.report.views import Change, view

_LIMITS_SHOWN = 4


def print_sheet(terminal: Terminal, sheet: Sheet, by: str, top: int, prices: Prices) -> None:
    """One build: each RISC's `top` rows, the prices, and the fullest limits."""
    chip = f" on {sheet.arch}" if sheet.arch else ""
    terminal.print(f"{terminal.paint(sheet.label, 'bold')}{chip}: {sheet.total:,} bytes by {by}")
    rows, excerpt = view(sheet.entries, by), _excerpts([sheet] if by == "line" else [])
    heaviest = max((row.bytes for row in rows), default=0)
    table: list[Sequence[Any]] = []
    for risc in dict.fromkeys(entry.risc for entry in sheet.entries):
        mine = [row for row in rows if row.core == risc]
        shown = mine[:top] if 0 < top < len(mine) - 1 else mine
        size = sum(row.bytes for row in mine)
        if by != "core":
            table.append(("",) * 5)
        table.append(
            (terminal.paint(risc, "bold"), terminal.paint(f"{size:,}", "bold"), "", "", "")
        )
        for row in shown:
            bar = terminal.paint(_bar(terminal, row.bytes / heaviest), "cyan")
            callers = f"from {', '.join(row.callers)}" if row.callers else ""
            remark = excerpt(row.file, row.line) or callers
            copies = f" ({row.copies} copies)" if row.copies > 1 else ""
            table.append(("", row.bytes, bar, row.label + copies, remark))
        if rest := mine[len(shown) :]:
            more = terminal.paint(f"{len(rest):,} more rows", "dim")
            table.append(("", sum(row.bytes for row in rest), "", more, ""))
    _print_fitted(terminal, table, keep_end=by == "inline")
    _print_prices(terminal, prices)
    _print_limits(terminal, sheet.tightest)


def _print_prices(terminal: Terminal, prices: Prices) -> None:
    riscs = list(dict.fromkeys(risc for risc, _ in prices))
    names = dict.fromkeys(name for _, name in prices)
    rows = [(name, *(prices.get((risc, name), "") for risc in riscs)) for name in names]
    if rows:
        terminal.print()
        terminal.table(("price when on", *riscs), rows)


def _print_limits(terminal: Terminal, tightest: list[Limit]) -> None:
    shown = [x for rank, x in enumerate(tightest) if rank < _LIMITS_SHOWN or x.free < 0]
    if shown:
        terminal.print()
        rows = [
            (x.name, terminal.bar(x.used, x.limit), x.used, x.limit, _free(terminal, x))
            for x in shown
        ]
        terminal.table(
            ("fullest limits", "", "used", "limit", "free"), rows, right={4}, spare=[{1}]
        )


def print_builds(terminal: Terminal, sheets: list[Sheet]) -> None:
    """A line for each build, the fullest first."""
    riscs = list(dict.fromkeys(entry.risc for sheet in sheets for entry in sheet.entries))
    rows = []
    for sheet in sorted(sheets, key=lambda sheet: -max(map(fullness, sheet.limits), default=0)):
        sizes = [sum(e.size for e in sheet.entries if e.risc == risc) or "" for risc in riscs]
        fullest = [(x.name, _free(terminal, x)) for x in sheet.tightest[:1]] or [("", "")]
        rows.append((sheet.label, *sizes, sheet.total, *fullest[0]))
    header = ("build", *riscs, "total", "fullest limit", "free")
    terminal.table(header, rows, right={len(riscs) + 3}, spare=[range(1, len(riscs) + 1)])
    total = sum(sheet.total for sheet in sheets)
    terminal.print(f"\n{counted(len(sheets), 'build')}, {total:,} bytes")


def print_changes(
    terminal: Terminal, sheets: list[Sheet], changes: list[Change], args: argparse.Namespace
) -> None:
    """What --diff found, the most growth first."""
    name = terminal.paint(sheets[0].label if len(sheets) == 1 else args.target, "bold")
    growth = sum(change.delta for change in changes)
    terminal.print(f"{name} against {terminal.paint(args.diff, 'bold')}: {growth:+,} bytes")
    groups: dict[str, list[Change]] = {}
    for change in changes:
        groups.setdefault(f"{change.build} {change.core}".strip(), []).append(change)
    excerpt = _excerpts(sheets if args.by in (None, "line") else [])
    table: list[Sequence[Any]] = []
    for title, group in sorted(groups.items(), key=lambda item: -sum(c.delta for c in item[1])):
        group.sort(key=lambda change: -abs(change.delta))
        shown = group[: args.top] if 0 < args.top < len(group) - 1 else group
        total = _signed(terminal, sum(change.delta for change in group))
        table += [("",) * 5, (terminal.paint(title, "bold"), total, "", "", "")]
        for change in shown:
            sizes, code = f"{change.old:,} -> {change.new:,}", excerpt(change.file, change.line)
            table.append(("", _signed(terminal, change.delta), sizes, change.label, code))
        if rest := group[len(shown) :]:
            more = terminal.paint(f"{len(rest):,} more rows", "dim")
            table.append(("", _signed(terminal, sum(c.delta for c in rest)), "", more, ""))
    _print_fitted(terminal, table, keep_end=args.by == "inline")
    if len(sheets) == 1:
        _print_limits(terminal, sheets[0].tightest)


def _print_fitted(terminal: Terminal, table: list[Sequence[Any]], keep_end: bool) -> None:
    """Rows that end in a label and a remark. The remark gives way first, then the label."""
    widths = (
        [max(_width(row[column]) for row in table) for column in range(4)] if table else [0] * 4
    )
    room = max(terminal.width - sum(widths[:3]) - 7, 24)
    left = room - min(widths[3], room) - 2
    fitted = [
        (*start, _clip(label, room, keep_end), terminal.paint(_clip(remark, left), "dim"))
        for *start, label, remark in table
    ]
    terminal.table((), fitted, right={1})


def _width(cell: object) -> int:
    return getattr(cell, "columns", len(f"{cell:,}" if isinstance(cell, int) else str(cell)))


def _clip(text: str, width: int, keep_end: bool = False) -> str:
    if _width(text) <= width:
        return text
    if width < 12:
        return ""
    start = (width - 3) // 3 if keep_end else width - 3
    return f"{text[:start]}...{text[len(text) - (width - 3 - start) :]}"


def _excerpts(sheets: list[Sheet]) -> Callable[[str, int], str]:
    @cache
    def lines(file: str) -> list[str]:
        return next(filter(None, (source_lines(sheet.read, file) for sheet in sheets)), [])

    return lambda file, line: " ".join(line_text(lines(file), line).split()) if line else ""


def _bar(terminal: Terminal, share: float) -> str:
    eighths = max(1, round(share * 64))
    if not terminal.unicode:
        return "#" * -(-eighths // 8)
    return "█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()


def _signed(terminal: Terminal, delta: int) -> str:
    return terminal.paint(f"{delta:+,}", "red" if delta > 0 else "green")


def _free(terminal: Terminal, limit: Limit) -> str:
    return f"{limit.free:,}" if limit.free >= 0 else terminal.paint(f"{-limit.free:,} over", "red")
