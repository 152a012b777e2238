"""`ttc size`: where the bytes of a build go, or how two builds differ."""

import argparse
import copy
import os
import re
import shlex
import sys
from contextlib import suppress
from itertools import chain, islice

from ttc.cli import targets
from ttc.cli.main import Parser
from ttc.cli.options import add_build_options
from ttc.cli.size_tables import print_builds, print_changes, print_sheet
from ttc.cli.terminal import Terminal, plain, print_json
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Span
from ttc.size.report.build import Prices, Sheet, measure
from ttc.size.report.compare import compare
from ttc.size.report.views import LABELS, Change, view

_BUILDS_ON_A_PAGE = 64
_PIN = re.compile(r"[A-Za-z_]\w*=")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    add = parser.add_argument
    add("target", metavar="TARGET", help=targets.HELP)
    add("--by", choices=LABELS, help="the view (default: line; core for several builds)")
    add("--core", metavar="C", help="only this core")
    add("--firmware", action="store_true", help="count the firmware that the kernel runs under")
    add("--top", metavar="N", type=_count, default=12, help="rows for each core; 0 for all")
    add("--diff", metavar="OTHER", help="show the change from OTHER: a target, options, or both")
    add("--html", metavar="F", help="also write a self-contained page")
    add("--json", action="store_true", help="print one JSON object, with every row")
    add_build_options(parser, any_runtime=True)


def run(args: argparse.Namespace) -> int:
    """Report on the target. The status says whether it is within its limits."""
    sheets, by = _measure(args.target, args, args.by)
    base = _measure(*_other(args), by)[0] if args.diff is not None else None
    changes = compare(base, sheets, by) if base is not None else None
    warnings = [warning for sheet in (*sheets, *(base or ())) for warning in sheet.warnings]
    fits = all(limit.free >= 0 for sheet in sheets for limit in sheet.limits)
    if args.html:
        _write_page(args, sheets, by, changes)

    terminal = Terminal()
    if args.json:
        diagnostics = [warning.as_json() for warning in warnings]
        print_json(
            {"schema": 1, "ok": fits, **_json(sheets, by, changes), "diagnostics": diagnostics}
        )
    elif changes is not None:
        print_changes(terminal, sheets, changes, args)
    elif len(sheets) > 1 and by == "core":
        print_builds(terminal, sheets)
    else:
        measured = _instrument_prices(args) if by == "kind" and len(sheets) == 1 else {}
        for sheet in sheets:
            if sheet is not sheets[0]:
                terminal.print()
            prices = sheet.zone_prices if by == "zone" else measured
            print_sheet(terminal, sheet, by, args.top, prices)
    if args.html and not args.json:
        terminal.print(f"\nWrote {plain(args.html)}")
    for warning in () if args.json else warnings[:5]:
        Terminal(sys.stderr).diagnostic(warning)
    if len(warnings) > 5 and not args.json:
        Terminal(sys.stderr).print(f"and {len(warnings) - 5:,} more warnings, which --json lists")
    return ExitStatus.OK if fits else ExitStatus.OVER_LIMIT


def _measure(target: str, args: argparse.Namespace, by: str | None) -> tuple[list[Sheet], str]:
    builds = targets.builds_of(target, args)
    first = list(islice(builds, 2))
    by = by or ("core" if len(first) > 1 else "line")
    sheets: list[Sheet] = []
    for build in chain(first, builds):
        if args.html and len(sheets) == _BUILDS_ON_A_PAGE:
            message = f"a page holds at most {_BUILDS_ON_A_PAGE} builds, and `{target}` has more"
            raise Error(Diagnostic("E0504", message, help="name the folder of one kernel"))
        sheets.append(measure(build, sections_only=by == "core" and not args.html))
    if not any(sheet.entries for sheet in sheets):
        causes = [warning for sheet in sheets for warning in sheet.warnings]
        empty = Diagnostic("E0501", f"`{target}` loads no bytes", Span(target))
        raise Error(causes[0]._replace(severity="error") if causes else empty)
    return sheets, by


def _instrument_prices(args: argparse.Namespace) -> Prices:
    """What --watcher and --dprint add to a kernel. They change its code, so it is built again."""

    def sizes(instrument: str, on: bool) -> dict[str, int]:
        changed = argparse.Namespace(**vars(args) | {instrument: on, "fit": False, "output": None})
        builds = targets.builds_of(args.target, changed)
        return {x.risc: x.text + x.data for b in builds for x in b.binaries if not x.firmware}

    prices: dict[tuple[str, str], int] = {}
    for instrument in ("watcher", "dprint") if targets.is_source(args.target) else ():
        with suppress(Error):  # an assert or a print may hold a mistake that nothing else meets
            on, off = sizes(instrument, True), sizes(instrument, False)
            prices |= {(risc, f"--{instrument}"): on[risc] - off[risc] for risc in on}
    return prices


def _other(args: argparse.Namespace) -> tuple[str, argparse.Namespace]:
    """OTHER is read as more words of this command, so it need only say what differs."""
    try:
        words = [args.diff] if os.path.exists(args.diff.split("::")[0]) else shlex.split(args.diff)
    except ValueError as error:
        raise Error(Diagnostic("E0600", f"--diff: {str(error).lower()}")) from None
    while words and _PIN.match(words[0]) and not os.path.exists(words[0]):
        words = [*words[1:], f"-D{words[0]}"]
    parser = Parser(prog="ttc size", add_help=False)
    parser.add_argument("target", nargs="?", default=args.target)
    add_build_options(parser, any_runtime=True)
    other = parser.parse_args(words, copy.deepcopy(args))
    other.html = None
    return other.target, other


def _json(sheets: list[Sheet], by: str, changes: list[Change] | None) -> dict[str, object]:
    if changes is None:
        rows = [row._asdict() for row in view((e for sheet in sheets for e in sheet.entries), by)]
    else:
        rows = [change._asdict() | {"bytes": change.delta} for change in changes]
    limits = [
        {"build": sheet.label, "name": limit.name, "used": limit.used, "limit": limit.limit}
        for sheet in sheets
        for limit in sheet.limits
    ]
    return {"by": by, "total": sum(row["bytes"] for row in rows), "rows": rows, "limits": limits}


def _write_page(
    args: argparse.Namespace, sheets: list[Sheet], by: str, changes: list[Change] | None
) -> None:
    from ttc.size.report.page import render_page

    shown = [sheet for sheet in sheets if sheet.entries]
    title = shown[0].label if len(shown) == 1 else args.target
    page = render_page(title, shown, by, changes, args.diff or "")
    try:
        os.makedirs(os.path.dirname(args.html) or ".", exist_ok=True)
        with open(args.html, "w", encoding="utf-8", errors="replace") as file:
            file.write(page)
    except OSError as error:
        message = f"cannot write the page: {error.strerror}"
        raise Error(Diagnostic("E0506", message, Span(args.html))) from None


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise argparse.ArgumentTypeError("expected a number of rows, or 0 for all")
    return int(text)
