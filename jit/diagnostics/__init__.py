"""Errors are data: `model` holds them, `render` prints them and `codes/` explains them."""

from ttc.diagnostics.model import Diagnostic, Error, ExitStatus, Label, Span, suggest

__all__ = ["Diagnostic", "Error", "ExitStatus", "Label", "Span", "suggest"]
