"""`ttc gate`: check that a merge keeps every kernel within its limits and budgets."""

import argparse
import os
import sys
from tempfile import TemporaryDirectory
from typing import Any

from ttc.cli.options import add_build_options, builder_from, options_from, workers_from
from ttc.cli.terminal import Terminal, plain, print_json
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.gate import coverage, git, github, trees
from ttc.gate.baseline import read_baseline
from ttc.gate.check import check
from ttc.gate.comparison import Request
from ttc.gate.settings import load
from ttc.gate.summary import commands, details, headline, remarks, summarise, table, weight
from ttc.gate.verdict import Report, Verdict
from ttc.support import environment

_TABLE_ROWS = 24
_DETAILS = 10
_SPARE_COLUMNS = {4, 5}, {8}, {3}  # used and limit; all cores; worst


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    add = parser.add_argument
    add("files", nargs="*", metavar="PATH", help="files, folders or globs (default: the settings')")
    add("--base", metavar="REF", help="compare the merge of the work into REF with REF")
    add("--baseline", metavar="REPORT.json", help="judge growth against this saved --json")
    add("--metal", metavar="DIR", help="gate the C++ kernels in this tt-metal cache folder")
    add("--metal-base", metavar="DIR|REPORT.json", help="the base's cache, or its saved --json")
    add("--ops", metavar="CSV", help="tt-metal's op CSV, to check `program` from")
    add("--markdown", metavar="F", help="also write the report as Markdown")
    add("--json", action="store_true", help="print one JSON object")
    add_build_options(parser, any_runtime=True)
    # The verdict must not depend on what the shell happens to export.
    parser.set_defaults(watcher=False, dprint=False)


def run(args: argparse.Namespace) -> int:
    """Check, and write the report in each form that is wanted."""
    try:
        report = _check(args)
    except Error as error:  # a gate that could not run still owes its reports
        report = Report((), (error.diagnostic,))

    if args.markdown is not None:
        os.makedirs(os.path.dirname(args.markdown) or ".", exist_ok=True)
        with open(args.markdown, "w", encoding="utf-8") as stream:
            stream.write(github.markdown(report))
    if args.json:
        print_json(report.to_json())
    else:
        _show(Terminal(), report, is_saved=args.base is None)
    if environment.GITHUB_ACTIONS.text == "true":
        # The runner reads both streams, and standard output may be the JSON's.
        for line in github.annotations(report):
            print(line, file=sys.stderr if args.json else sys.stdout)
        if summary := environment.GITHUB_STEP_SUMMARY.text:
            with open(summary, "a", encoding="utf-8") as stream:
                stream.write(github.markdown(report))
    return report.status


def _check(args: argparse.Namespace) -> Report:
    runtime = "metal" if args.metal and args.l1_base else args.runtime
    given = vars(args) | {"profile": args.profile or "off", "runtime": runtime}
    options = options_from(argparse.Namespace(**given))
    policy: dict[str, Any] = {"limits": options.limits}
    policy |= {} if args.arch is None else {"archs": (args.arch,)}
    policy |= {} if args.runtime is None else {"runtimes": (args.runtime,)}
    policy |= {} if args.profile is None else {"profiles": (options.profile,)}
    if args.metal is not None:
        return _check_metal(args, policy, options.l1_base)
    if args.metal_base is not None or args.ops is not None:
        raise Error(Diagnostic("E0600", "--metal-base and --ops go with --metal DIR"))
    baseline = None if args.baseline is None else read_baseline(args.baseline)
    with workers_from(args, "checking") as workers:
        asked = (*args.files,), args.base, options, policy
        return check(Request(*asked, builder_from(args), workers, args.output, baseline))


def _check_metal(args: argparse.Namespace, policy: dict[str, Any], l1_base: int | None) -> Report:
    """`--base` gives only the settings and the waivers here: tt-metal did the building."""
    from ttc.gate.metal import MetalRequest, check_metal

    if args.files:
        raise Error(Diagnostic("E0600", "--metal gates a whole cache, and takes no PATH"))
    if args.metal_base is not None and args.baseline is not None:
        raise Error(Diagnostic("E0600", "give --metal-base or --baseline, and not both"))
    repository = git.repository(os.getcwd())
    waivers: tuple[git.Waiver, ...] = ()
    if args.base is None:
        settings = load(repository.root if repository else os.getcwd())
    elif repository is None:
        raise Error(Diagnostic("E0703", "--base needs git, and a repository around this folder"))
    else:
        commit = git.resolve(repository, args.base)
        waivers = git.waivers(repository, commit)
        with TemporaryDirectory(prefix="ttc-gate-") as scratch:
            settings = load(trees.extract(repository, commit, scratch).root)
    base = args.baseline if args.metal_base is None else args.metal_base
    request = MetalRequest(args.metal, base, args.ops, settings, policy, waivers, l1_base)
    report = check_metal(request)
    return report._replace(problems=(*report.problems, *coverage.misplaced_settings(repository)))


def _show(terminal: Terminal, report: Report, is_saved: bool) -> None:
    """`is_saved` says that any base is a saved one, and not a revision with commits since."""

    def verdict(verdict: Verdict) -> str:
        style = "red" if verdict.fails else "green" if verdict is Verdict.OK else "yellow"
        return terminal.paint(verdict, style)

    summaries = summarise(report)
    titles, rows, rest = table(report, summaries, _TABLE_ROWS)
    if rows:
        painted = [(verdict(each), *cells) for each, cells in rows]
        terminal.table(("", *titles), painted, range(4, len(titles) + 1), spare=_SPARE_COLUMNS)
    if rest:
        terminal.print(terminal.paint(rest, "dim"))

    explained = details(report)
    for row, title in explained[:_DETAILS]:
        terminal.print(f"\n{verdict(row.verdict)} {terminal.paint(title, 'bold')}")
        terminal.print(f"  {plain(row.reason)}")
        lines = [(weight(line), line.core, line.label) for line in row.lines]
        terminal.table((), lines, right={0}, indent="    ")
        for command in commands(row):
            terminal.print(f"  {plain(command)}")
    if explained[_DETAILS:]:
        terminal.print(f"\nand {len(explained) - _DETAILS:,} more; --json lists them all")
    if any(row.verdict in (Verdict.GREW, Verdict.SLOWER) for row in report.rows):
        waiving = f"put a line `{git.WAIVER}: why` in a commit message"
        terminal.print(f"\nTo accept this, {'save the baseline again' if is_saved else waiving}.")

    if rows:
        terminal.print()
    sys.stdout.flush()
    for problem in report.problems:
        Terminal(sys.stderr).diagnostic(problem)
    for remark in remarks(report):
        terminal.print(plain(remark))
    style = "green" if report.status == ExitStatus.OK else "red"
    terminal.print(terminal.paint(headline(report, summaries), style))
