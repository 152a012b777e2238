"""Colour, width, bars and tables. Importing rich would more than double the time of a cache hit."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import TextIO

from ttc.diagnostics import Diagnostic

SHORT_KEY = 12
"""How much of a key is shown. Commands take any unambiguous start of one."""

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_BLOCKS = "█░"
_GAP = "  "
_TIGHT = 0.9  # a bar this full turns yellow


class Painted(str):
    """Text in which the only control characters are a Terminal's own."""

    columns: int


class Terminal:
    def __init__(self, stream: TextIO | None = None) -> None:
        self.stream = stream or sys.stdout
        self.interactive = self.stream.isatty() and os.environ.get("TERM") != "dumb"
        forced = os.environ.get("FORCE_COLOR", "") not in ("", "0")
        self.colour = (self.interactive or forced) and not os.environ.get("NO_COLOR")
        self.unicode = (getattr(self.stream, "encoding", None) or "utf").lower().startswith("utf")
        self.width = _width(self.stream)

    def print(self, text: str = "") -> None:
        """Write a line as it is. The user's words in it must have been through `plain`."""
        self.stream.write(text + "\n")

    def paint(self, text: str, style: str) -> Painted:
        text = plain(text)
        styled = f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and text else text
        return _painted(styled, _columns(text))

    def bar(self, used: int, limit: int, width: int = 20, style: str = "") -> Painted:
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
    ) -> None:
        """Aligned columns, of which those numbered in `right` hug the right. So do integers."""
        rows = list(rows)
        numeric = {i for row in rows for i, cell in enumerate(row) if type(cell) is int}
        lines = [[_cell(cell) for cell in row] for row in rows]
        if any(header):
            lines.insert(0, [self.paint(title, "dim") for title in header])
        widths = [max(map(_columns, column)) for column in zip(*lines, strict=True)]
        widths = self._narrowed(widths, len(indent))
        for line in lines:
            text, end = indent, len(indent)
            for i, (cell, width) in enumerate(zip(line, widths, strict=True)):
                padding, end = " " * (width - _columns(cell)), end + width + len(_GAP)
                text += padding + cell if i in right or i in numeric else cell + padding
                text += _GAP if _columns(cell) <= width else "\n" + " " * end
            self.print(text.rstrip())

    def _narrowed(self, widths: list[int], indent: int) -> list[int]:
        """To fit a screen the widest column shrinks, and a row goes on below a cell that juts."""
        excess = indent + sum(widths) + len(_GAP) * (len(widths) - 1) - self.width
        if not self.interactive or excess <= 0 or excess > max(widths, default=0) - len(_GAP):
            return widths
        widest = widths.index(max(widths))
        return [width - excess * (i == widest) for i, width in enumerate(widths)]

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        from ttc.diagnostics.render import render

        self.print(render(diagnostic, colour=self.colour))


def plain(text: str) -> str:
    """The text with control characters replaced, so that a name cannot drive the terminal."""
    if isinstance(text, Painted) or text.isprintable():
        return text
    return "".join(char if char.isprintable() else "\ufffd" for char in text)


def print_json(value: object) -> None:
    indent = 2 if sys.stdout.isatty() else None
    try:
        text = json.dumps(value, indent=indent, allow_nan=False)
    except ValueError:  # a constant may be infinite, which JSON can only say as a string
        text = json.dumps(json.loads(json.dumps(value), parse_constant=str), indent=indent)
    sys.stdout.write(text + "\n")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
        columns = int(os.environ.get("COLUMNS") or os.get_terminal_size(stream.fileno()).columns)
    except (OSError, ValueError):
        columns = 0
    return columns if columns > 0 else 100
