"""A diagnostic as text, in the shape that rustc made familiar."""

from collections.abc import Callable

from ttc.diagnostics.model import Diagnostic, Span

Paint = Callable[[str, str], str]
_STYLES = {"error": "1;31", "warning": "1;33", "gutter": "1;34", "strong": "1", "help": "1;36"}
_EXCERPT_WIDTH = 160


def render(diagnostic: Diagnostic, *, colour: bool = False) -> str:
    """The headline, an excerpt with a caret for each location, then notes and help."""

    def paint(style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour else text

    spans = [label.span for label in diagnostic.related]
    spans += [diagnostic.span] if diagnostic.span else []
    margin = " " * max((len(str(span.line)) for span in spans), default=1)
    severity = diagnostic.severity
    headline = paint("strong", f": {printable(diagnostic.message)}")
    lines = [paint(severity, f"{severity}[{diagnostic.code}]") + headline]
    if diagnostic.span:
        lines += _excerpt(diagnostic.span, "^", "", margin, paint, severity)
    for span, message in diagnostic.related:
        lines += _excerpt(span, "-", message, margin, paint, "gutter")
    remarks = [("strong", "note", note) for note in diagnostic.notes]
    remarks += [("help", "help", diagnostic.help)] if diagnostic.help else []
    for style, word, text in remarks:
        indented = printable(text).replace("\n", f"\n{margin}{' ' * 9}")
        lines.append(f"{margin} {paint('gutter', '=')} {paint(style, word)}: {indented}")
    return "\n".join(lines)


def printable(text: str) -> str:
    """The text with control characters replaced, so that a file cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "\ufffd" for char in text)


def _excerpt(
    span: Span, underline: str, message: str, margin: str, paint: Paint, style: str
) -> list[str]:
    location = ":".join(str(part) for part in (span.file, span.line, span.column) if part)
    heading = f"{margin}{paint('gutter', '-->')} {printable(location)}"
    source = span.source if span.source is not None else _read_line(span.file, span.line)
    if not source:
        return [f"{heading}: {printable(message)}" if message else heading]
    column = span.column - 1 if span.column else len(source) - len(source.lstrip())
    width = span.width or (1 if span.column else len(source.strip()))
    start = column - _EXCERPT_WIDTH // 4 if column > _EXCERPT_WIDTH * 3 // 4 else 0
    shown = source[start : start + _EXCERPT_WIDTH].rstrip()
    indent = len(shown[: column - start].expandtabs(4))
    shown = shown.expandtabs(4)
    marker = f"{underline * max(1, min(width, len(shown) - indent))} {printable(message)}".rstrip()
    bar = paint("gutter", "|")
    return [
        heading,
        f"{paint('gutter', str(span.line).rjust(len(margin)))} {bar} {printable(shown)}",
        f"{margin} {bar} {' ' * indent}{paint(style, marker)}",
    ]


def _read_line(file: str, line: int) -> str:
    import linecache

    linecache.checkcache(file)
    return linecache.getline(file, line).rstrip("\r\n") if line else ""
