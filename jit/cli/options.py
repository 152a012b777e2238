"""The options that every command that builds takes."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ttc.cli.terminal import Terminal
from ttc.diagnostics import Diagnostic, Error
from ttc.options.model import Options
from ttc.options.table import OPTIONS, Option
from ttc.pipeline.builder import Builder
from ttc.pipeline.command import build_all
from ttc.pipeline.result import Result
from ttc.pipeline.source import Target
from ttc.pipeline.workers import Workers

_MAX_PROCESSES = 1024
_REDRAW_SECONDS = 0.1


def add_build_options(parser: argparse.ArgumentParser, *, any_runtime: bool = False) -> None:
    """All but `--json`. A command that launches what it builds has only ttc's own runtime."""
    add = parser.add_argument_group("build options").add_argument
    for option in OPTIONS.values():
        if any_runtime or option.name not in ("runtime", "l1_base"):
            add(option.flag, dest=option.name, help=option.help, **_how_to_parse(option))
    add("-o", dest="output", metavar="DIR", help="write DIR/<kernel>/<key>/<core>.elf")
    add("-j", dest="jobs", metavar="N", type=_processes, help="work in N processes")
    add("--scheduler", metavar="ADDRESS", help="build on the Dask cluster at ADDRESS")
    add("--no-cache", action="store_true", help="neither read nor write the build cache")


def _how_to_parse(option: Option) -> dict[str, Any]:
    if option.form in ("switch", "toggle"):
        is_switch = option.form == "switch"
        return {"action": "store_true" if is_switch else argparse.BooleanOptionalAction}
    return {
        "action": "append" if option.form in ("list", "pairs") else "store",
        "metavar": option.metavar,
    }


def options_from(args: argparse.Namespace) -> Options:
    """The build options of a command line. The environment decides those that it leaves out."""
    given = {name: getattr(args, name, None) for name in OPTIONS}
    for option in OPTIONS.values():
        if option.form == "pairs":
            given[option.name] = pairs(given[option.name], option.flag, option.example)
    return Options.from_environment(**given)


def builder_from(args: argparse.Namespace) -> Builder:
    """A builder that heeds --no-cache."""
    return Builder(cache=not args.no_cache)


@contextmanager
def workers_from(args: argparse.Namespace, doing: str = "building") -> Iterator[Workers]:
    """With a progress bar on standard error, if that is a terminal."""
    terminal = Terminal(sys.stderr)
    if not terminal.interactive:
        yield Workers(args.jobs, args.scheduler, say=terminal.print)
        return
    try:
        yield Workers(args.jobs, args.scheduler, _progress_bar(terminal, doing), terminal.print)
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def build_from(
    args: argparse.Namespace,
    files: Sequence[str],
    builder: Builder | None = None,
    *,
    find_fixes: bool = True,
) -> Result:
    """Build each FILE[::KERNEL]. The caller shows the result's `problems`."""
    targets = [Target.parse(file) for file in files]
    with workers_from(args) as workers:
        options, builder = options_from(args), builder or builder_from(args)
        return build_all(targets, options, builder, workers, args.output, find_fixes=find_fixes)


def _progress_bar(terminal: Terminal, doing: str) -> Callable[[int, int], None]:
    drawn = time.monotonic()

    def draw(done: int, total: int) -> None:
        nonlocal drawn
        if total > 1 and time.monotonic() - drawn > _REDRAW_SECONDS:
            drawn = time.monotonic()
            bar = terminal.bar(done, total, min(30, terminal.width // 3), "cyan")
            print(f"\r{doing} {bar} {done}/{total}\x1b[K", end="", file=sys.stderr, flush=True)

    return draw


def pairs(words: Sequence[str] | None, option: str, example: str) -> dict[str, str]:
    """The NAME=VALUE words of a repeated option. For a name that repeats, the last wins."""
    pairs = {}
    for word in words or ():
        name, equals, value = word.partition("=")
        if not (name.strip() and equals):
            message = f"{option} {word}: expected a name, `=` and a value"
            raise Error(Diagnostic("E0602", message, help=f"as in {option} {example}"))
        pairs[name.strip()] = value
    return pairs


def _processes(text: str) -> int:
    if not (text.isdecimal() and len(text) < 9 and 0 < int(text) <= _MAX_PROCESSES):
        raise argparse.ArgumentTypeError(f"expected a number from 1 to {_MAX_PROCESSES}")
    return int(text)
