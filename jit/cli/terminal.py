"""Colour, width, bars and tables. A library for them would take longer to import than a hit."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import TextIO

from ttc.diagnostics import Diagnostic
from ttc.support import environment

SHORT_KEY = 12
"""How much of a key is shown. Commands take any unambiguous start of one."""

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_BLOCKS = "█░"
_GAP = "  "
_FOLDED = 20  # columns that the widest of a table keeps while others can be spared
_TIGHT = 0.9  # a bar this full turns yellow


class Painted(str):
    """Text in which the only control characters are a Terminal's own."""

    columns: int


class Terminal:
    """A stream to write to, with or without colour."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self.stream = stream or sys.stdout
        self.interactive = self.stream.isatty() and environment.TERM.text != "dumb"
        forced = environment.FORCE_COLOR.is_on
        self.colour = (self.interactive or forced) and not environment.NO_COLOR.text
        self.unicode = (getattr(self.stream, "encoding", None) or "utf").lower().startswith("utf")
        self.width = _width(self.stream)

    def print(self, text: str = "") -> None:
        """Write a line as it is. The user's words in it must have been through `plain`."""
        self.stream.write(text + "\n")

    def paint(self, text: str, style: str) -> Painted:
        """The text made safe to print, and styled if the stream shows colour."""
        text = plain(text)
        styled = f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and text else text
        return _painted(styled, _columns(text))

    def bar(self, used: int, limit: int, width: int = 20, style: str = "") -> Painted:
        """How full a limit is. Unless a style is given, its colour says so too."""
        share = used / limit if limit > 0 else float(used > 0)
        filled = min(width, max(round(share * width), used > 0))
        style = style or ("red" if used > limit else "yellow" if share >= _TIGHT else "green")
        full, empty = list(_BLOCKS if self.unicode else "#.")
        parts = self.paint(full * filled, style), self.paint(empty * (width - filled), "dim")
        return _painted("".join(parts), width)

    def table(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        right: Collection[int] = (),
        indent: str = "",
        spare: Iterable[Collection[int]] = (),
    ) -> None:
        """Aligned columns, of which those numbered in `right` hug the right. So do integers.

        A screen that is too narrow loses the groups of columns in `spare`, the first first.
        """
        rows = list(rows)
        numeric = {i for row in rows for i, cell in enumerate(row) if type(cell) is int}
        lines = [[_cell(cell) for cell in row] for row in rows]
        if any(header):
            lines.insert(0, [self.paint(title, "dim") for title in header])
        widths = {i: max(map(_columns, cells)) for i, cells in enumerate(zip(*lines, strict=True))}
        if self.interactive and widths:
            widths = _fitted(widths, self.width - len(indent), spare)
        for line in lines:
            text, end = indent, len(indent)
            for i, width in widths.items():
                cell = line[i]
                padding, end = " " * (width - _columns(cell)), end + width + len(_GAP)
                text += padding + cell if i in right or i in numeric else cell + padding
                text += _GAP if _columns(cell) <= width else "\n" + " " * end
            self.print(text.rstrip())

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        """Write an error or a warning, with its excerpts."""
        from ttc.diagnostics.render import render

        self.print(render(diagnostic, colour=self.colour))


def plain(text: str) -> str:
    """The text with control characters replaced, so that a name cannot drive the terminal."""
    if isinstance(text, Painted) or text.isprintable():
        return text
    return "".join(char if char.isprintable() else "\ufffd" for char in text)


def print_json(value: object) -> None:
    """One value on standard output: indented for a person, one line for a program."""
    indent = 2 if sys.stdout.isatty() else None
    try:
        text = json.dumps(value, indent=indent, allow_nan=False)
    except ValueError:  # a constant may be infinite, which JSON can only say as a string
        text = json.dumps(json.loads(json.dumps(value), parse_constant=str), indent=indent)
    sys.stdout.write(text + "\n")


def short_path(path: os.PathLike[str]) -> str:
    """From the working folder, if it is in there."""
    return os.fspath(path).removeprefix(os.path.join(os.getcwd(), ""))


def counted(count: int, noun: str) -> str:
    """As in `1 byte` and `2,048 bytes`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _fitted(widths: dict[int, int], room: int, spare: Iterable[Collection[int]]) -> dict[int, int]:
    """Narrow the widest column, if that is enough. A row breaks after a cell that is wider."""

    def left_for_widest() -> int:
        return room - sum(sorted(widths.values())[:-1]) - len(_GAP) * (len(widths) - 1)

    for group in spare:
        if left_for_widest() < min(max(widths.values()), _FOLDED):
            widths = {i: width for i, width in widths.items() if i not in group}
    widest, left = max(widths, key=widths.__getitem__), left_for_widest()
    return widths | {widest: left} if len(_GAP) <= left < widths[widest] else widths


def _cell(value: object) -> str:
    if isinstance(value, str):
        return plain(value)
    return f"{value:,}" if type(value) is int else plain(str(value))


def _painted(text: str, columns: int) -> Painted:
    painted = Painted(text)
    painted.columns = columns
    return painted


def _columns(text: str) -> int:
    if isinstance(text, Painted):
        return text.columns
    if text.strip(_BLOCKS).isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(char) else 1 + (east_asian_width(char) in "WF") for char in text)


def _width(stream: TextIO) -> int:
    try:
        columns = int(environment.COLUMNS.text or os.get_terminal_size(stream.fileno()).columns)
    except (OSError, ValueError):
        columns = 0
    return columns if columns > 0 else 100
