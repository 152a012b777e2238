"""Assembly text -> statements: comments, labels, conditions, repeats and macros."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Error, Span

MAX_TEXT = 64 << 10
MAX_STATEMENTS = 100_000  # once repeats and macros are expanded
MAX_NESTING = 32
MAX_LENGTH = 1000  # of a statement

_COMMENT = re.compile(r'("[^"\n]*")|/\*.*?(\*/|\Z)|(?:#|//)[^\n]*', re.DOTALL)
_LABEL = re.compile(r"\s*([A-Za-z_.$][\w.$]*|[0-9]{1,9}):", re.ASCII)
_CLOSERS = {".macro": ".endm", ".rept": ".endr", ".if": ".endif"}
_CLOSERS |= {".ifdef": ".endif", ".ifndef": ".endif"}
_ALTERNATIVES = (".else", ".elseif")


class Statement(NamedTuple):
    """A label with its colon, a directive or an instruction."""

    file: str
    line: int
    text: str

    @property
    def head(self) -> str:
        """The mnemonic or the directive."""
        return self.text.split(maxsplit=1)[0]

    @property
    def rest(self) -> str:
        """Its operands, as text."""
        return self.text[len(self.head) :].strip()

    def error(self, message: str, help: str | None = None) -> Error:
        """A diagnostic at this statement's line."""
        span = Span(self.file, self.line, source=self.text[:MAX_LENGTH])
        return Error(Diagnostic("E0420", message, span, help))


def split_statements(text: str, file: str) -> list[Statement]:
    """The labels, directives and instructions of a source, without its comments."""

    def uncomment(match: re.Match[str]) -> str:
        if match[2] == "":
            line = text.count("\n", 0, match.start()) + 1
            raise Statement(file, line, "/*").error("this comment is never closed")
        return match[1] or " " + "\n" * match[0].count("\n")

    if len(text) > MAX_TEXT:
        raise Statement(file, 0, "").error(f"assembly may have at most {MAX_TEXT:,} characters")
    statements = []
    for number, line in enumerate(_COMMENT.sub(uncomment, text).split("\n"), 1):
        for part in line.split(";"):
            while label := _LABEL.match(part):
                statements.append(Statement(file, number, f"{label[1]}:"))
                part = part[label.end() :]
            if part.strip():
                statements.append(Statement(file, number, part.strip()))
    return statements


class Expander:
    """Yields statements one at a time, so that a condition sees the symbols defined before it.

    `number` gives the value of the operand of `.if`, `.ifdef` and the like, or of `.rept`.
    """

    def __init__(self, number: Callable[[Statement], int]) -> None:
        self.number = number
        self.macros: dict[str, tuple[list[str], Sequence[Statement]]] = {}
        self.budget = MAX_STATEMENTS

    def expand(self, statements: Sequence[Statement], depth: int = 0) -> Iterator[Statement]:
        """The statements after conditions, repeats and macros are carried out."""
        index = 0
        while index < len(statements):
            statement = statements[index]
            self._spend(statement, 1, depth)
            if statement.head in _CLOSERS:
                arms = _arms(statements, index)
                self._spend(statement, sum(len(body) for _, body in arms) // 8, depth)
                yield from self._block(arms, depth + 1)
                index += sum(1 + len(body) for _, body in arms)
            elif statement.head in self.macros:
                yield from self.expand(self._instance(statement), depth + 1)
            elif statement.head in (*_CLOSERS.values(), *_ALTERNATIVES):
                raise statement.error(f"`{statement.head}` closes nothing")
            else:
                yield statement
            index += 1

    def _spend(self, statement: Statement, cost: int, depth: int) -> None:
        self.budget -= cost
        if self.budget < 0:
            raise statement.error(f"assembly may expand to at most {MAX_STATEMENTS:,} statements")
        if depth > MAX_NESTING:
            raise statement.error(f"blocks and macros may nest at most {MAX_NESTING} deep")
        if len(statement.text) > MAX_LENGTH:
            raise statement.error(f"a statement may have at most {MAX_LENGTH:,} characters")

    def _block(
        self, arms: list[tuple[Statement, Sequence[Statement]]], depth: int
    ) -> Iterator[Statement]:
        opening, body = arms[0]
        if opening.head == ".macro":
            name, *parameters = opening.rest.replace(",", " ").split() or [""]
            if not name or name in self.macros:
                raise opening.error("a macro needs a name of its own")
            self.macros[name] = parameters, body
        elif opening.head == ".rept":
            count = max(self.number(opening), 0)
            self._spend(opening, count, depth)
            for _ in range(count):
                yield from self.expand(body, depth)
        else:
            taken = (body for test, body in arms if test.head == ".else" or self.number(test))
            yield from self.expand(next(taken, ()), depth)

    def _instance(self, call: Statement) -> list[Statement]:
        """A macro's body, charged to the line that uses it."""
        parameters, body = self.macros[call.head]
        arguments = [part.strip() for part in call.rest.split(",")] if call.rest else []
        if len(arguments) != len(parameters):
            raise call.error(f"`{call.head}` takes {len(parameters)} arguments")
        values = dict(zip(parameters, arguments, strict=True))
        texts = (re.sub(r"\\(\w+)", lambda m: values.get(m[1], m[0]), line.text) for line in body)
        return [call._replace(text=text.strip()) for text in texts if text.strip()]


def _arms(
    statements: Sequence[Statement], start: int
) -> list[tuple[Statement, Sequence[Statement]]]:
    """The block that opens at `start`: each `.if`, `.elseif` or `.else`, and what it governs."""
    closer = _CLOSERS[statements[start].head]
    arms, opened, nesting = [], start, 0
    for index in range(start + 1, len(statements)):
        head = statements[index].head
        if nesting == 0 and (head == closer or (closer == ".endif" and head in _ALTERNATIVES)):
            if head != closer and statements[opened].head == ".else":
                raise statements[index].error(f"`{head}` cannot follow `.else`")
            arms.append((statements[opened], statements[opened + 1 : index]))
            opened = index
            if head == closer:
                return arms
        nesting += (_CLOSERS.get(head) == closer) - (head == closer)
    raise statements[start].error(f"`{statements[start].head}` has no `{closer}`")
