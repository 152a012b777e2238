"""A parsed linker script: lists and dicts that survive JSON, so that a cache can hold them.

A node is a list that starts with its kind. Statements have their line next:

    ["assign", line, name, expression, only_if_undefined]     `name` may be "."
    ["assert", line, expression, message]
    ["region", line, name, attributes, origin, length]
    ["output", line, name, options, statements]               options: see `Options`
    ["input", line, file_pattern, section_patterns, keep, sort]
    ["data", line, width, expression]

A section pattern is a glob, or a list of a glob and the files that it leaves out.

An expression is a number, ["symbol", name], ["call", function, *arguments], or an operator and
its operands: ["+", a, b], ["neg", a], ["?", condition, a, b].
"""

from typing import Any, TypeAlias, TypedDict

from ttc.diagnostics import Diagnostic, Error, Span

DISCARD = "/DISCARD/"

Node: TypeAlias = list[Any]
Expression: TypeAlias = int | Node


class Options(TypedDict, total=False):
    """What stands round an output section's braces."""

    address: Expression
    type: str  # NOLOAD or INFO
    load_address: Expression
    alignment: Expression
    region: str
    load_region: str


class Script(TypedDict):
    """A whole script."""

    file: str
    text: str  # as rendered, for excerpts in errors
    entry: str
    roots: list[str]  # symbols that the script names, which keep their sections
    statements: list[Node]


def script_error(
    script: Script, line: int, code: str, message: str, help: str | None = None
) -> Error:
    """A diagnostic at a line of the script."""
    lines = script["text"].split("\n")
    span = Span(script["file"], line, source=lines[line - 1] if 0 < line <= len(lines) else None)
    return Error(Diagnostic(code, message, span, help))
