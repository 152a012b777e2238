"""An override's `run`: the words of `ttc run` that say on what a kernel is timed."""

import argparse
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error
from ttc.support.quantities import parse_grid

_HELP = (
    'it takes --arg, --grid, --chips, --seed and -D, as in ["--arg", "x=256x256", "--grid", "2x2"]'
)
_FILE = re.compile(r"(.+\.npy)(:\w+)?")
_NUMBER_OR_SHAPE = re.compile(r"(?i)[-+]?(none|true|false|inf|nan|[\d.{][^/\\]*)")


class Run(NamedTuple):
    """How one kernel is launched. What is left out has the default that `ttc run` gives it."""

    arguments: Mapping[str, str] = {}
    grid: Coordinate | None = None
    chips: int | None = None
    seed: int = 0
    consts: Mapping[str, str] = {}

    @property
    def files(self) -> dict[str, str]:
        """The .npy file of each argument that is given as one."""
        found = {name: _FILE.fullmatch(text) for name, text in self.arguments.items()}
        return {name: match[1] for name, match in found.items() if match}

    def for_variant(self, consts: Mapping[str, object]) -> "Run":
        """With the variant's own value for each `{CONSTANT}`, so that one `run` serves a sweep."""

        def value(found: re.Match[str]) -> str:
            return str(consts.get(found[1], found[0]))

        filled = {name: re.sub(r"\{(\w+)\}", value, text) for name, text in self.arguments.items()}
        return self._replace(arguments=filled, consts={})

    def words(self) -> tuple[str, ...]:
        """All but the constants, in one spelling however they were written."""
        options = [("--arg", f"{name}={text}") for name, text in sorted(self.arguments.items())]
        options += [("--grid", "{}x{}".format(*self.grid))] if self.grid else []
        options += [("--chips", str(self.chips))] if self.chips is not None else []
        options += [("--seed", str(self.seed))] if self.seed else []
        return tuple(word for option in options for word in option)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(Diagnostic("E0702", f"in `run`, {message[:200]}", help=_HELP))


def parse_run(written: str | Sequence[str]) -> Run:
    """From a list of words, or from one line of them. An option may share a word with its value."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    add = parser.add_argument
    add("--arg", type=_pair, action="append", default=[])
    add("-D", type=_pair, action="append", default=[])
    add("--grid", type=parse_grid)
    add("--chips", type=int)
    add("--seed", type=int, default=0)
    # The gate always runs so, but these may come with a command that was pasted.
    add("--backend", choices=["sim"])
    add("--no-watcher", "--no-dprint", action="store_true")
    try:
        items = shlex.split(written) if isinstance(written, str) else written
    except ValueError as error:
        parser.error(str(error).lower())
    words = [word for item in items for word in _words(item.strip())]
    args = parser.parse_args(words)
    for name, text in args.arg:
        if not (_FILE.fullmatch(text) or _NUMBER_OR_SHAPE.fullmatch(text)):
            parser.error(f"--arg {name}: `{text}` is not a number, a shape or a .npy file")
    return Run(dict(args.arg), args.grid, args.chips, args.seed, dict(args.D))


def _words(item: str) -> list[str]:
    return item.split(maxsplit=1) if re.match(r"-[\w-]+\s", item) else [item]


def _pair(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"`{word}` is not NAME=VALUE")
    return name.strip(), value.strip()
