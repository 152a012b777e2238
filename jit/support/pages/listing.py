"""Source text for a page, highlighted, and cut to the lines that matter."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup, escape

_CONTEXT = 4  # lines shown on each side of one that is wanted
_SHOWN_WHOLE = 160  # if the wanted lines span no more, those between them are shown too


class ListedLine(NamedTuple):
    """One line, and whether lines were left out before it."""

    number: int
    code: Markup
    after_gap: bool


def excerpt(file: str, text: list[str], wanted: Collection[int]) -> Iterator[ListedLine]:
    """The wanted lines of a file, in order, with those round them."""
    code = _highlight(file, text)
    everything = range(1, len(code) + 1)
    near = {line + step for line in wanted for step in range(-_CONTEXT, _CONTEXT + 1)}
    if max(wanted) - min(wanted) <= _SHOWN_WHOLE:
        near.update(range(min(wanted), max(wanted)))
    shown = {*wanted, *near.intersection(everything)}
    for number in sorted(shown):
        after_gap = number > 1 and number - 1 not in shown
        yield ListedLine(number, code[number - 1] if number in everything else Markup(), after_gap)


def _highlight(file: str, lines: list[str]) -> list[Markup]:
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    language = {".py": "python", ".S": "gas"}.get(Path(file).suffix, "cpp")
    lexer = get_lexer_by_name(language, stripnl=False)
    marked = highlight("\n".join(lines) + "\n", lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
    if len(marked) != len(lines):  # Pygments also ends a line at a lone carriage return
        return [escape(line) for line in lines]
    return [Markup(line) for line in marked]
