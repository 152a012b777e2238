"""`ttc run`: build a kernel, launch it once, and say what it did."""

import argparse
import io
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from statistics import fmean
from typing import NoReturn

import numpy as np

from ttc.abi.model import THREAD_OF_RISC
from ttc.cli.build import show_fitting
from ttc.cli.options import add_build_options, build_from, builder_from, options_from, pairs
from ttc.cli.profile import print_verdict
from ttc.cli.terminal import Terminal, counted, plain, print_json, short_path
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.measure import TIMES_ONLY, Measurement, measure
from ttc.observe import session
from ttc.observe.cycles.explanation import Explainer, Explanation
from ttc.observe.cycles.reasons import PIPELINE, early_zone, role_of
from ttc.observe.logs import profiler_folder, watcher_log
from ttc.observe.records import OpRecord
from ttc.pipeline.command import on_disk
from ttc.pipeline.result import Result
from ttc.runtime.building import fit_for_launch
from ttc.runtime.inputs import DEFAULT_SHAPE, find_parameter
from ttc.runtime.memory.storage import shape_text
from ttc.runtime.memory.tiles import Array
from ttc.runtime.settings import BACKENDS, Settings
from ttc.support.quantities import parse_grid

_USES_SHOWN = 3  # for each RISC
_NOTABLE = 0.1  # of the op's time
_WATCHER_ADVICE = "--no-watcher --no-dprint first: checks and prints are among these cycles"


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("file", metavar="FILE[::KERNEL]", help="a kernel file, or a module")
    add_launch_options(parser)
    add("--save", metavar="NAME=F.npy", action="append", help="write a tensor to a file afterwards")
    add("--json", action="store_true", help="print one JSON object")
    add_build_options(parser)
    parser.set_defaults(dprint=True)


def add_launch_options(parser: argparse.ArgumentParser) -> None:
    """The options that say on what, and where, a kernel runs."""
    add = parser.add_argument
    values = f"a number; for a tensor, a .npy file or a shape of random data ({DEFAULT_SHAPE})"
    add("--arg", metavar="NAME=VALUE", action="append", help=values)
    add(
        "--grid", metavar="XxY", type=parse_grid, help="the cores to run on (default: the kernel's)"
    )
    mesh = "run on a mesh of N chips (default: 2 if the kernel has an Ethernet thread)"
    add("--chips", metavar="N", type=int, help=mesh)
    backends = f"{', '.join(BACKENDS)} (default: sim; ttsim if TT_METAL_SIMULATOR is set)"
    add("--backend", metavar="B", help=backends)
    add("--schedules", metavar="N", type=int, default=1, help="compare N interleavings on sim")
    add("--seed", metavar="N", type=int, default=0, help="of the random data and the schedule")
    add("--timeout", metavar="SECONDS", type=float, help="stop a kernel that takes longer")
    rules = "check the rules for silicon on sim (default: with the watcher)"
    add("--strict", action=argparse.BooleanOptionalAction, help=rules)


def settings_from(args: argparse.Namespace) -> Settings:
    """Those options, checked before anything is built. Strict mode waits for the watcher's."""
    settings = Settings(args.backend, args.seed, args.timeout, args.schedules, strict=args.strict)
    return settings._replace(chips=args.chips).checked()._replace(strict=args.strict)


def run(args: argparse.Namespace) -> int:
    """Gives the exit status."""
    settings, asked = settings_from(args), options_from(args)
    settings = settings._replace(logs_only_faults=not asked.watcher)
    args.watcher = args.watcher is not False  # on unless refused, but with a log only if asked for
    result = build_from(args, [args.file])
    _check_request(args, result)
    builder = builder_from(args)
    result = result._replace(variants=tuple(fit_for_launch(builder, v) for v in result.variants))
    outcomes, status, printed = [], result.status, io.StringIO()
    is_profiled = result.ok and asked.profile.timed
    selector = asked.profile if is_profiled else TIMES_ONLY  # every run is timed
    try:
        with (
            redirect_stdout(printed) if args.json else nullcontext(),
            session.profile("kernel", profiler_folder()) if is_profiled else nullcontext(),
        ):
            for variant in result.variants if result.ok else ():
                given = pairs(args.arg, "--arg", "a=64x128")
                outcomes.append(measure(variant, given, args.grid, settings, builder, selector))
                _save(outcomes[-1], args)
                if not args.json:
                    _show(Terminal(), outcomes[-1], settings)
    except Error as error:
        problem, status = error.diagnostic, error.status
        if status == ExitStatus.FAULT and args.watcher:
            log = f"watcher log: {short_path(watcher_log())}"
            problem = problem._replace(notes=(*problem.notes, log))
        result = result._replace(problems=(*result.problems, problem))

    if args.json:
        lines = printed.getvalue().splitlines()
        runs = [_as_json(outcome) for outcome in outcomes]
        print_json(on_disk(result).to_json() | {"ok": not status, "runs": runs, "prints": lines})
    else:
        if is_profiled and outcomes:
            Terminal().print(plain(f"profile: {short_path(profiler_folder())}"))
        sys.stdout.flush()
        _show_problems(Terminal(sys.stderr), result)
    return status


def _check_request(args: argparse.Namespace, result: Result) -> None:
    """Refuse now what would otherwise be found only after a long run."""
    kernels = list(dict.fromkeys(variant.kernel for variant in result.variants))
    if len(kernels) > 1:
        names = ", ".join(f"{args.file}::{kernel}" for kernel in kernels)
        _refuse(f"{args.file} holds {len(kernels)} kernels", f"name one: {names}")
    for name, file in pairs(args.save, "--save", "out=out.npy").items():
        if len(result.variants) > 1:
            _refuse("--save cannot keep the results of a whole sweep", "pick a variant with -D")
        if any(find_parameter(v, name, "--save").type != "Tensor" for v in result.variants):
            _refuse(f"--save: `{name}` is not a tensor")
        if Path(file).is_dir() or not Path(file).parent.is_dir():
            _refuse(f"--save: `{file}` cannot be a file", "give a name in a folder that exists")


def _save(outcome: Measurement, args: argparse.Namespace) -> None:
    for name, file in pairs(args.save, "--save", "out=out.npy").items():
        if name not in outcome.tensors:
            _refuse(f"--save: `{name}` was None in this run", f"give it with --arg {name}=64x64")
        try:
            with open(file, "wb") as stream:
                np.save(stream, outcome.tensors[name])
        except OSError as error:
            _refuse(f"--save: cannot write `{file}`: {error.strerror or error}")


def _show(terminal: Terminal, outcome: Measurement, settings: Settings) -> None:
    variant, record = outcome.variant, outcome.record
    chips = f"each of {outcome.chips} {variant.arch} chips" if outcome.chips else variant.arch
    where = f"{shape_text(record.call.grid)} cores of {chips} ({settings.backend_name})"
    terminal.print(f"{terminal.paint(variant.label, 'bold')} ran on {where}: {_time(outcome)}")
    if settings.schedules > 1:
        terminal.print(f"{settings.schedules:,} schedules gave the same bytes")
    rows = [
        (
            tensor.name,
            f"{shape_text(tensor.shape)} {tensor.format}",
            "changed" if tensor.name in outcome.changed else "",
            *(f"{figure:.5g}" for figure in _statistics(outcome.tensors[tensor.name])),
        )
        for tensor in record.call.tensors
    ]
    if rows:
        terminal.table(("tensor", "", "", "min", "mean", "max"), rows, (3, 4, 5), indent="  ")
    # Any other seed adds random delays, which would be most of the explanation.
    if not settings.seed and (why := Explainer().explain(record)):
        _show_why(terminal, why, variant.options.watcher)
    _show_zones(terminal, record)
    show_fitting(terminal, variant)
    if variant.options.watcher:
        stacks = ", ".join(f"{risc} {used}" for risc, used in _stack_use(record).items())
        terminal.print(terminal.paint(f"stack used, in bytes: {stacks or 'none'}", "dim"))
    if variant.options.watcher and not settings.logs_only_faults:
        terminal.print(terminal.paint(f"watcher log: {short_path(watcher_log())}", "dim"))


def _time(outcome: Measurement) -> str:
    device, options, cycles = outcome.record.device, outcome.variant.options, outcome.record.cycles
    if device.estimated and device.backend != "sim":
        return f"{cycles:,} ticks of ttsim's clock, which measures no time"
    remarks = ["an estimate"] * device.estimated + ["with the watcher on"] * options.watcher
    return ", ".join([f"{cycles:,} cycles", *remarks])


def _show_why(terminal: Terminal, why: Explanation, is_watched: bool) -> None:
    account, cycles = why.account, why.record.cycles
    verdict = why.verdict
    if is_watched and verdict.bound in ("issue", "latency"):
        verdict = verdict._replace(advice=(_WATCHER_ADVICE, *verdict.advice))
    print_verdict(terminal, verdict)
    dram = f"{account.dram_bytes:,} bytes, {why.figures.dram_share:.0%} of the peak"
    names = {"dram": "DRAM bank", "noc": "NoC link"}
    loads = (f"{names.get(name, name)} {share:.0%}" for name, share in account.loads.items())
    terminal.print(f"  DRAM: {dram}; busiest: {', '.join(loads)}")
    rows = []
    for risc in PIPELINE:
        uses = [use for use in why.lines if use.risc == risc]
        shown = [use for use in uses[:_USES_SHOWN] if use.cycles >= _NOTABLE * cycles]
        parts = [(use.cycles, use.cause.text, str(use.location)) for use in shown]
        if rest := sum(use.cycles for use in uses[len(shown) :]):
            parts.append((rest, "the rest", ""))
        for number, (spent, *what) in enumerate(parts):
            whose = ("", "") if number else (role_of(risc), risc)
            rows.append((*whose, spent, f"{spent / cycles:.0%}", *what))
    terminal.table(("thread", "", "cycles", "", "spent on", "at"), rows, right={3}, indent="  ")


def _show_zones(terminal: Terminal, record: OpRecord) -> None:
    times = _zone_times(record)
    rows = [(*key, len(each), sum(each) // len(each), max(each)) for key, each in times.items()]
    if rows:
        terminal.table(("zone", "core", "count", "mean", "max"), rows, indent="  ")
    if (
        any(THREAD_OF_RISC[risc] == "compute" for _, risc, *_ in rows)
        and not record.call.profile_sync
    ):
        terminal.print("on a TRISC, a zone times the issue of work; --profile-sync waits for it")
    for zone, risc, barrier in record.account.tails if record.account else ():
        terminal.print(plain(early_zone(zone, fmean(times[zone, risc]), barrier)))
    if lost := record.zones_lost:
        terminal.print(f"{counted(lost, 'zone')} found the buffer full, and went unrecorded")


def _show_problems(terminal: Terminal, result: Result) -> None:
    for problem in result.problems:
        terminal.diagnostic(problem)
    if not all(variant.ok for variant in result.variants):
        from ttc.cli.overflow import report

        report(terminal, result.variants)


def _as_json(outcome: Measurement) -> dict[str, object]:
    record = outcome.record
    return {
        "key": record.call.key,
        "backend": record.device.backend,
        "grid": record.call.grid,
        "chips": outcome.chips or 1,
        "cycles": record.cycles,
        "bound": record.bound,
        "dram_bytes": record.dram_bytes,
        "why": (why := Explainer().explain(record)) and why.as_json(),
        "estimated": record.device.estimated,
        "stack_used": _stack_use(record) if outcome.variant.options.watcher else None,
        "changed": sorted(outcome.changed),
        "zones": [
            {"name": zone, "core": risc, "cycles": times}
            for (zone, risc), times in _zone_times(record).items()
        ],
    }


def _statistics(array: Array) -> Sequence[float]:
    with np.errstate(all="ignore"):
        return array.min(), array.mean(dtype=np.float64), array.max()


def _stack_use(record: OpRecord) -> dict[str, int]:
    deepest: dict[str, int] = defaultdict(int)
    for run in record.runs:
        deepest[run.core] = max(deepest[run.core], run.stack_used)
    return deepest


def _zone_times(record: OpRecord) -> dict[tuple[str, str], list[int]]:
    times = defaultdict(list)
    for run in record.runs:
        for visit in run.visits:
            times[visit.zone, run.core].append(visit.end - visit.start)
    return times


def _refuse(message: str, help: str | None = None) -> NoReturn:
    raise Error(Diagnostic("E0840", message, help=help))
