"""Loads the two lark grammars, and words their syntax errors."""

from functools import cache
from importlib.resources import files

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from ttc.diagnostics import Diagnostic, Error, Span

MAX_DEPTH = 100  # of an expression, in operators
_MAX_LISTED = 4


@cache
def parser(name: str) -> Lark:
    """A parser for one of the linker's grammars."""
    grammar = files(f"ttc.link.{name}").joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


def parse(name: str, text: str, span: Span, code: str, help: str) -> Tree[Token]:
    """The tree of `text`, which starts at the line of `span`."""

    def refuse(message: str, line: int, column: int) -> Error:
        source = text.split("\n")[line - 1]
        at = Span(span.file, span.line + line - 1, column, 1, source)
        return Error(Diagnostic(code, message, at, help))

    try:
        tree = parser(name).parse(text)
    except UnexpectedInput as error:
        raise refuse(_describe(error, name), max(error.line, 1), max(error.column, 1)) from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        line = getattr(level[0].meta, "line", 1)
        raise refuse(f"this expression is more than {MAX_DEPTH} operators deep", line, 1)
    return tree


def _describe(error: UnexpectedInput, name: str) -> str:
    if isinstance(error, UnexpectedCharacters):
        return f"unexpected {error.char!r}"
    assert isinstance(error, UnexpectedToken)
    found = "end of text" if error.token.type == "$END" else f"`{error.token[:40]}`"
    wanted = sorted(error.accepts or error.expected)
    patterns = [parser(name).get_terminal(t).pattern for t in wanted if t != "$END"]
    if 0 < len(patterns) <= _MAX_LISTED and all(pattern.type == "str" for pattern in patterns):
        return f"expected {' or '.join(f'`{pattern.value}`' for pattern in patterns)}, not {found}"
    return f"unexpected {found}"
