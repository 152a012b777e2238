"""`ttc profile`: run a script, and report on every kernel that it launches."""

import argparse
import os
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from importlib.machinery import PathFinder
from itertools import compress, islice
from pathlib import Path

from ttc.cli.terminal import Terminal, counted, plain, short_path
from ttc.diagnostics import Diagnostic, Error, Span
from ttc.observe.cycles.reasons import Verdict
from ttc.observe.logs import profiler_folder
from ttc.observe.report.files import FILES, write_report
from ttc.observe.report.journal import new_journal
from ttc.observe.report.summary import Summary
from ttc.observe.script import Request
from ttc.options.selector import Selector

_ROWS = 20
_EXPLAINED = 5  # ops
_OP_COLUMNS = (
    "device",
    "kernel",
    "grid",
    "calls",
    "hits",
    "bytes",
    "mean cycles",
    "share",
    "bound",
    "shapes",
)


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.usage = "ttc profile [options] (SCRIPT.py | -m MODULE) [ARGS...]"
    add = parser.add_argument
    add("script", nargs=argparse.REMAINDER, metavar="SCRIPT.py", help="and its arguments")
    add("-m", dest="module", nargs=argparse.REMAINDER, help="a module to run, and its arguments")
    add(
        "-o", dest="output", metavar="DIR", help="the report's folder (default: generated/profiler)"
    )
    add("--profile", metavar="SEL", help="the zones to record (default: TTC_PROFILE, or all)")
    add("--profile-sync", action="store_true", help="time when work finishes, not when issued")
    add("--no-calls", action="store_true", help="leave the script's Python calls untraced")


def run(args: argparse.Namespace) -> int:
    """Gives the script's exit status."""
    words = _words(args)
    selector = Selector.chosen(args.profile or None, default="all")
    folder = Path(args.output) if args.output else profiler_folder()
    journal = new_journal(folder)
    is_module = args.module is not None
    request = Request(
        str(journal), selector, args.profile_sync, not args.no_calls, is_module, words
    )
    status = _wait_for(request.command())
    ending = _ending(status)
    summary = write_report(journal, " ".join(words), ending)
    _print_summary(Terminal(), summary, ending, folder)
    if status == 0 and summary.calls:
        selector.check({(key.zone, key.risc) for key in summary.zones})
    return status if status >= 0 else 128 - status


def _words(args: argparse.Namespace) -> list[str]:
    words: list[str] = [*(args.module or ()), *args.script]
    words = words[1:] if words[:1] == ["--"] else words
    if not words:
        help = "as in `ttc profile model.py` or `ttc profile -m pytest tests`"
        raise Error(Diagnostic("E1000", "name a script or a module to run", help=help))
    if args.module is None and not os.path.isfile(words[0]):
        raise Error(Diagnostic("E1000", f"there is no script `{words[0]}`", Span(words[0])))
    if args.module is not None and not _is_module(words[0].partition(".")[0]):
        raise Error(Diagnostic("E1000", f"there is no module `{words[0]}`"))
    return words


def _is_module(name: str) -> bool:
    from importlib.util import find_spec

    return bool(name and (PathFinder.find_spec(name, [os.getcwd()]) or find_spec(name)))


def _wait_for(command: list[str]) -> int:
    """This process outlives the script to write the report, however the script is ended."""
    with subprocess.Popen(command) as child:
        handlers = {
            signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN),  # the terminal tells both
            signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: child.terminate()),
        }
        try:
            return child.wait()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)


def _ending(status: int) -> str | None:
    if status == 0:
        return None
    how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
    return f"The script {how}. The report holds the ops that had finished."


def _print_summary(terminal: Terminal, summary: Summary, ending: str | None, folder: Path) -> None:
    terminal.print()
    if summary.calls:
        total, unit = f"{summary.ns / 1000:,.1f} us", "of kernel time"
        unit += " (estimated)" * summary.estimated
        if summary.has_ticks:
            total, unit = f"{summary.cycles:,} ticks", "of ttsim's clock, which measures no time"
        devices = counted(len({device.id for device in summary.devices}), "device")
        headline = f"{counted(summary.calls, 'op')} on {devices}: {total}"
        terminal.print(f"{terminal.paint(headline, 'bold')} {unit}\n")
        _print_ops(terminal, summary)
        _print_reasons(terminal, summary)
        _print_zones(terminal, summary)
    else:
        terminal.print("No profiled kernel was launched.\n")
    for text in filter(None, (ending, *summary.losses())):
        terminal.print(terminal.paint(text, "yellow"))
    for text in summary.caveats():
        terminal.print(terminal.paint(text, "dim"))
    terminal.print(f"Wrote {plain(short_path(folder))}: {', '.join(FILES)}")
    sys.stdout.flush()


def _print_ops(terminal: Terminal, summary: Summary) -> None:
    names, rows = summary.short_names(), []
    for key, op in summary.slowest_ops():
        times = (round(op.cycles / op.calls), f"{op.ns / max(summary.ns, 1):.1%}")
        counts = (op.calls, op.hits, op.bytes)
        rows.append(
            (key.device, names[key.kernel], key.grid, *counts, *times, op.bound, key.shapes)
        )
    needless = {
        "device": len({key.devices for key in summary.ops}) == 1,
        "bound": not summary.examples,
    }
    kept = [not needless.get(title) for title in _OP_COLUMNS]
    header = _in_units(summary, compress(_OP_COLUMNS, kept))
    shown = [[*compress(row, kept)] for row in rows[:_ROWS]]
    spare = [{header.index(title)} for title in ("hits", "bytes", "grid")]
    terminal.table(header, shown, right={header.index("share")}, spare=spare)
    _print_rest(terminal, len(rows))


def _print_reasons(terminal: Terminal, summary: Summary) -> None:
    names, explanations = summary.short_names(), summary.explanations(_EXPLAINED)
    for key, explanation in explanations:
        terminal.print(plain(f"{names[key.kernel]} on {key.cores}  {key.shapes}".rstrip()))
        print_verdict(terminal, explanation.verdict, indent="  ")
    if explanations:
        terminal.print()


def print_verdict(terminal: Terminal, verdict: Verdict, indent: str = "") -> None:
    """The bound and its reason in a line, and then what to try."""
    bound = terminal.paint(f"{verdict.bound}-bound", "bold")
    terminal.print(f"{indent}{bound}, by estimate: {plain(verdict.reason)}")
    for advice in verdict.advice:
        terminal.print(f"{indent}  try {plain(advice)}")


def _print_zones(terminal: Terminal, summary: Summary) -> None:
    names, rows = summary.short_names(), []
    alike = Counter((op.kernel, op.shapes) for op in summary.ops)
    for (op, name, risc), zone in summary.slowest_zones():
        times = zone.visits, round(zone.mean) if zone.visits else "", zone.share_text
        where = f" on {op.grid} of device {op.device}" if alike[op.kernel, op.shapes] > 1 else ""
        rows.append((names[op.kernel], name, risc, zone.bytes, *times, op.shapes + where))
    if rows:
        header = "kernel", "zone", "core", "bytes", "passes", "mean cycles", "of its core", "shapes"
        terminal.table(_in_units(summary, header), rows[:_ROWS], right={5, 6}, spare=({3}, {4}))
        for text in islice(summary.early_zones(), _EXPLAINED):
            terminal.print(terminal.paint(text, "yellow"))
        _print_rest(terminal, len(rows))


def _in_units(summary: Summary, titles: Iterable[str]) -> list[str]:
    return [title.replace("cycles", "ticks") if summary.has_ticks else title for title in titles]


def _print_rest(terminal: Terminal, rows: int) -> None:
    if rows > _ROWS:
        terminal.print(terminal.paint(f"and {rows - _ROWS:,} more, in {FILES[-1]}", "dim"))
    terminal.print()
