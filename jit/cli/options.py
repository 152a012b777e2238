"""The options that every command that builds takes."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ttc.abi.archs import ARCHS
from ttc.cli.terminal import Terminal
from ttc.diagnostics import Diagnostic, Error
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.command import build_all
from ttc.pipeline.result import Result
from ttc.pipeline.source import Target
from ttc.pipeline.workers import Workers
from ttc.support.quantities import parse_bytes

_MAX_PROCESSES = 1024
_REDRAW_SECONDS = 0.1


def add_build_options(parser: argparse.ArgumentParser) -> None:
    """All but `--json`, which each command adds for itself."""
    add = parser.add_argument_group("build options").add_argument
    switch = argparse.BooleanOptionalAction
    add("--arch", metavar="A", help=f"the chip: {', '.join(ARCHS)} (default: wormhole)")
    add("-D", dest="defines", metavar="NAME=VALUE", action="append", help="pin a constant")
    add("--sweep", action="store_true", help="build every variant that @ttc.sweep lists")
    add("--profile", metavar="SEL", help="zones: off, kernel, all, or globs such as all,-qk@trisc1")
    add("--profile-sync", action="store_true", help="time when work finishes, not when issued")
    add("--watcher", action=switch, help="compile asserts and the watcher's checks in")
    add("--dprint", action=switch, help="compile prints in")
    add("--fit", action="store_true", help="on an overflow, apply the fix that loses least")
    add("--roll", metavar="FILE:LINE", action="append", help="keep an unrolled loop as a loop")
    add(
        "--outline",
        metavar="NAME",
        action="append",
        help="call a helper, or all `repeated-code`, instead of copying it",
    )
    add("--limit", metavar="NAME=BYTES", action="append", help="set a limit: trisc1.text=17K")
    add("--linker-script", metavar="F", help="link the kernels with this GNU ld script or template")
    add("-o", dest="output", metavar="DIR", help="write DIR/<kernel>/<key>/<core>.elf")
    add("-j", dest="jobs", metavar="N", type=_processes, help="build in N processes")
    add("--scheduler", metavar="ADDRESS", help="build on the Dask cluster at ADDRESS")
    add("--no-cache", action="store_true", help="neither read nor write the build cache")


def options_from(args: argparse.Namespace) -> Options:
    limits = pairs(args.limit, "--limit", "trisc1.text=17K")
    options = Options.from_environment(
        arch=args.arch,
        consts=pairs(args.defines, "-D", "DEPTH=4"),
        sweep=args.sweep,
        profile=args.profile,
        profile_sync=args.profile_sync,
        watcher=args.watcher,
        dprint=args.dprint,
        fit=args.fit,
        roll=tuple(args.roll or ()),
        outline=tuple(args.outline or ()),
        limits={name: parse_bytes(size, f"--limit {name}") for name, size in limits.items()},
        linker_script=args.linker_script,
    )
    options.check()
    return options


def builder_from(args: argparse.Namespace) -> Builder:
    return Builder(cache=not args.no_cache)


@contextmanager
def workers_from(args: argparse.Namespace) -> Iterator[Workers]:
    """With a progress bar on standard error, if that is a terminal."""
    terminal = Terminal(sys.stderr)
    if not terminal.interactive:
        yield Workers(args.jobs, args.scheduler)
        return
    try:
        yield Workers(args.jobs, args.scheduler, _progress_bar(terminal))
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def build_from(
    args: argparse.Namespace, files: Sequence[str], *, find_fixes: bool = True
) -> Result:
    """Build each FILE[::KERNEL]. The caller shows the result's `problems`."""
    targets = [Target.parse(file) for file in files]
    with workers_from(args) as workers:
        options, builder = options_from(args), builder_from(args)
        return build_all(targets, options, builder, workers, args.output, find_fixes=find_fixes)


def _progress_bar(terminal: Terminal) -> Callable[[int, int], None]:
    drawn = time.monotonic()

    def draw(done: int, total: int) -> None:
        nonlocal drawn
        if total > 1 and time.monotonic() - drawn > _REDRAW_SECONDS:
            drawn = time.monotonic()
            bar = terminal.bar(done, total, min(30, terminal.width // 3), "cyan")
            print(f"\rbuilding {bar} {done}/{total}\x1b[K", end="", file=sys.stderr, flush=True)

    return draw


def pairs(words: Sequence[str] | None, option: str, example: str) -> dict[str, str]:
    pairs = {}
    for word in words or ():
        name, equals, value = word.partition("=")
        if not (name.strip() and equals):
            message = f"{option} {word}: expected a name, `=` and a value"
            raise Error(Diagnostic("E0602", message, help=f"as in {option} {example}"))
        pairs[name.strip()] = value
    return pairs


def _processes(text: str) -> int:
    if not (
        text.isascii() and text.isdigit() and len(text) < 9 and 0 < int(text) <= _MAX_PROCESSES
    ):
        raise argparse.ArgumentTypeError(f"expected a number from 1 to {_MAX_PROCESSES}")
    return int(text)
