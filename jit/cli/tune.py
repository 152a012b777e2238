"""`ttc tune`: run every variant of a sweep, and name the fastest that fits."""

import argparse
import re
import shlex
import sys

from ttc.cli.options import add_build_options, build_from, builder_from, pairs, workers_from
from ttc.cli.run import add_launch_options, settings_from
from ttc.cli.terminal import Terminal, counted, plain, print_json
from ttc.diagnostics import Diagnostic, Error, Span
from ttc.options.table import OPTIONS
from ttc.tune.trials import Launch, Trial, Tuning, tune

_BAR_WIDTH = 16


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    add = parser.add_argument
    add("file", metavar="FILE[::KERNEL]", help="a kernel file, or a module")
    add_launch_options(parser)
    how_far = "by how much of the largest value results may differ (default: 2%%)"
    add("--tolerance", metavar="PERCENT", type=_percentage, default=0.02, help=how_far)
    add("--json", action="store_true", help="print one JSON object")
    add_build_options(parser)
    # The times must not depend on what the shell happens to export.
    parser.set_defaults(sweep=True, watcher=False, dprint=False, profile="off", backend="sim")


def run(args: argparse.Namespace) -> int:
    """Build the sweep, run it, and print cycles against bytes."""
    settings = settings_from(args)
    if settings.backend != "sim" and settings.is_simulated:
        message = "ttsim's clock measures no time, so it cannot rank variants"
        raise Error(Diagnostic("E0800", message, help="leave --backend out"))
    launch = Launch(pairs(args.arg, "--arg", "a=64x128"), args.grid, settings)
    result = build_from(args, [args.file], find_fixes=False)
    kernels = dict.fromkeys(variant.target for variant in result.variants)
    if len(kernels) > 1:
        message, names = f"{args.file} holds {len(kernels)} kernels", ", ".join(map(str, kernels))
        raise Error(Diagnostic("E0605", message, Span(args.file), f"name one: {names}"))
    with workers_from(args, "running") as workers:
        tuning = tune(result.variants, launch, args.tolerance, builder_from(args), workers)

    problems, status = (*result.problems, *tuning.problems), max(result.failure, tuning.status)
    if args.json:
        answer = {
            "best": tuning.best and dict(tuning.best.variant.consts),
            "rows": [trial.to_json() for trial in tuning.trials],
            "estimated": settings.is_simulated,
            "diagnostics": [problem.as_json() for problem in problems],
        }
        print_json({"schema": 1, "ok": not status, **answer})
        return status
    for problem in problems:
        Terminal(sys.stderr).diagnostic(problem)
    if tuning.trials:
        _show(Terminal(), tuning, settings.is_simulated)
    return status


def _show(terminal: Terminal, tuning: Tuning, is_estimate: bool) -> None:
    slowest = max(trial.cycles or 0 for trial in tuning.trials)
    rows = [
        (
            *(trial.variant.label, trial.bytes, trial.cycles or ""),
            terminal.bar(trial.cycles, slowest, _BAR_WIDTH, "cyan") if trial.cycles else "",
            *(trial.bound or "", _remark(terminal, trial)),
        )
        for trial in tuning.trials
    ]
    terminal.table(("", "bytes", "cycles", "", "bound", ""), rows, spare=[{3}, {4}])
    terminal.print()
    if (best := tuning.best) is None:
        terminal.print(terminal.paint("no variant both fits and runs", "red"))
        return
    variant, swept = best.variant, [trial.variant.consts for trial in tuning.trials]
    varied = {name: x for name, x in variant.consts.items() if any(c[name] != x for c in swept)}
    among = f"of {counted(len(swept), 'variant')} on {variant.arch}"
    time = f"{best.cycles:,} cycles{', an estimate' * is_estimate}"
    terminal.print(f"fastest {among}: {terminal.paint(variant.label, 'bold')}, {time}")
    if varied:
        terminal.print(plain(f"choose it with {shlex.join(OPTIONS['consts'].words(varied))}"))
    elif len(swept) == 1:
        terminal.print("to have more to choose from, list them in `@ttc.sweep(NAME=[...])`")


def _remark(terminal: Terminal, trial: Trial) -> str:
    if not trial.variant.ok:
        limit = trial.variant.tightest
        return terminal.paint(f"{counted(-limit.free, 'byte')} over {limit.name}", "red")
    if trial.error:
        return terminal.paint(f"stopped by {trial.error.diagnostic.code}", "red")
    if not trial.agrees:
        return terminal.paint("disagrees", "red")
    return terminal.paint("; ".join(trial.variant.notes), "yellow")


def _percentage(text: str) -> float:
    if not (match := re.fullmatch(r"\s*([0-9]{0,6}\.?[0-9]{1,9})\s*%?\s*", text)):
        raise argparse.ArgumentTypeError("expected a percentage, such as 2 or 0.5%")
    return float(match[1]) / 100
