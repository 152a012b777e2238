"""`ttc explain`: what an error code means."""

import argparse
import textwrap
from importlib.resources import files

import tomli

from ttc.cli.terminal import Terminal, print_json
from ttc.diagnostics import Diagnostic, Error, ExitStatus

_WIDEST = 100


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    parser.add_argument("code", nargs="?", metavar="CODE", help="without one, list them all")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    """Print one code's explanation, or every code's title."""
    known = explanations()
    if args.code is not None:
        code = "E" + args.code.strip("[] ").upper().removeprefix("E").zfill(4)
        if code not in known:
            help = "`ttc explain` lists them all"
            raise Error(Diagnostic("E0600", f"there is no error code `{args.code}`", help=help))
        known = {code: known[code]}

    terminal = Terminal()
    if args.json:
        codes = [{"code": code, **entry} for code, entry in known.items()]
        print_json({"schema": 1, "ok": True, "codes": codes})
    elif args.code is None:
        terminal.table((), [(code, entry["title"]) for code, entry in known.items()])
    else:
        terminal.print(terminal.paint(f"{code}: {known[code]['title']}", "bold"))
        for paragraph in known[code]["text"].strip("\n").split("\n\n"):
            terminal.print(f"\n{_filled(paragraph, min(terminal.width, _WIDEST))}")
    return ExitStatus.OK


def explanations() -> dict[str, dict[str, str]]:
    """The `title` and `text` of every code, in order."""
    found: dict[str, dict[str, str]] = {}
    for file in (files("ttc.diagnostics") / "codes").iterdir():
        if file.name.endswith(".toml"):
            found |= tomli.loads(file.read_text(encoding="utf-8"))
    return dict(sorted(found.items()))


def _filled(paragraph: str, width: int) -> str:
    """Code and tables are indented, and keep their lines."""
    if any(line.startswith(" ") for line in paragraph.splitlines()):
        return paragraph
    return textwrap.fill(paragraph, width, break_long_words=False, break_on_hyphens=False)
