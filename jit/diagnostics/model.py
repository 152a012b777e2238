"""What an error says: a code, a location, the cause, and what to do about it."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Literal, NamedTuple


class ExitStatus(IntEnum):
    """When several apply, the highest wins."""

    OK = 0
    OVER_LIMIT = 1
    BAD_INPUT = 2
    FAULT = 3
    BUG = 70


class Span(NamedTuple):
    """A location in a file. Lines and columns count from 1, in characters; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    width: int = 0
    source: str | None = None  # the text of the line; read from the file when it is None


class Label(NamedTuple):
    """A second location that matters to a diagnostic, such as a caller or a declaration."""

    span: Span
    message: str


class Diagnostic(NamedTuple):
    """One error or warning."""

    code: str
    message: str
    span: Span | None = None
    help: str | None = None
    notes: tuple[str, ...] = ()
    related: tuple[Label, ...] = ()
    severity: Literal["error", "warning"] = "error"

    @property
    def file(self) -> str | None:
        """The file that it points at, if any."""
        return self.span.file if self.span else None

    @property
    def line(self) -> int | None:
        """The line, from 1, if it points at one."""
        return (self.span.line or None) if self.span else None

    @property
    def column(self) -> int | None:
        """The column, from 1, if it points at one."""
        return (self.span.column or None) if self.span else None

    def as_json(self) -> dict[str, object]:
        """As `--json` gives it. Related locations become notes."""
        return {
            "code": self.code,
            "severity": self.severity,
            "file": self.file,
            "line": self.line,
            "column": self.column,
            "message": self.message,
            "notes": [
                *(f"{at.file}:{at.line}: {message}" for at, message in self.related),
                *self.notes,
            ],
            "help": self.help,
        }


class Error(Exception):
    """Bad input, or a fault on the device. Any other exception is a bug in ttc."""

    __module__ = "ttc"  # so that a traceback gives its public name
    dependencies: Mapping[str, str | None] = {}  # the files that a failed build had looked for

    def __init__(self, diagnostic: Diagnostic, status: ExitStatus = ExitStatus.BAD_INPUT) -> None:
        super().__init__(diagnostic, status)
        self.diagnostic = diagnostic
        self.status = status

    def __str__(self) -> str:
        from ttc.diagnostics.render import render

        return render(self.diagnostic)


def suggest(name: str, known: Iterable[str]) -> str | None:
    """Help that offers the known name nearest to a misspelt one, if any is near."""
    from difflib import get_close_matches

    by_spelling = {candidate.lower().lstrip("-"): candidate for candidate in sorted(known)}
    typed = name.lower().lstrip("-")[:80]
    close = get_close_matches(typed, by_spelling)
    nearest = [each for each in close if sorted(each) == sorted(typed)] or close  # swapped letters
    return f"did you mean `{by_spelling[nearest[0]]}`?" if nearest else None
