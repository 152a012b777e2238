"""The line of the user's program that called into ttc, for errors to point at."""

import sys
from types import FrameType
from typing import NoReturn

from ttc.diagnostics import Diagnostic, Error, Span


def caller() -> Span | None:
    """The innermost frame outside ttc, or None under the `ttc` command."""
    frame: FrameType | None = sys._getframe(1)
    while frame and str(frame.f_globals.get("__name__")).startswith("ttc."):
        if frame.f_globals["__name__"].startswith("ttc.cli."):
            return None  # a command line asked, not a program
        frame = frame.f_back
    return Span(frame.f_code.co_filename, frame.f_lineno) if frame else None


def refuse(code: str, message: str, help: str | None = None, *notes: str) -> NoReturn:
    """Raise an error at that line."""
    raise Error(Diagnostic(code, message, caller(), help, notes)) from None
