"""The text of a GNU ld script -> a `Script`."""

import re
from typing import Any

from lark import Token, Transformer, v_args
from lark.tree import Meta

from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.link.arithmetic import MASK, read_number
from ttc.link.grammar import parse
from ttc.link.script.model import Expression, Node, Script, script_error

_HELP = "docs/linking.md lists the part of GNU ld's language that ttc reads"
_WIDTHS = {"BYTE": 1, "SHORT": 2, "LONG": 4, "QUAD": 8}
_ORDERS = {"SORT_BY_ALIGNMENT": "alignment", "SORT_BY_INIT_PRIORITY": "priority", "SORT_NONE": None}
_SCALES = {"k": 1 << 10, "m": 1 << 20}
# Without this, some of ld's words would be read as the names of files or of symbols.
_UNREAD = re.compile(
    r'/\*.*?\*/|"[^"]*"|(?P<comment>/\*|//|#)|(?<![\w.$])(?P<word>'
    "INCLUDE|INPUT|GROUP|SEARCH_DIR|STARTUP|FILEHDR|OVERLAY|INSERT|NOCROSSREFS|FILL|"
    "SUBALIGN|ALIGN_WITH_INPUT|INPUT_SECTION_FLAGS|"
    r"SQUAD|CONSTRUCTORS)(?![\w.$])",
    re.DOTALL,
)

_Option = tuple[str, Any]


def parse_script(text: str, file: str, default_entry: str = "_start") -> Script:
    """A script in GNU ld's language, as plain data that can be cached."""
    _refuse_unread(text, file)
    builder = _Builder()
    statements = builder.transform(parse("script", text, Span(file, 1), "E0401", _HELP))
    entry = builder.entry_point or default_entry
    script = Script(
        file=file, text=text, entry=entry, roots=[entry, *builder.roots], statements=statements
    )
    for name in (name for name in builder.segments_used if name not in builder.segments):
        message, hint = f"PHDRS has no segment `{name}`", suggest(name, builder.segments)
        raise script_error(script, name.line or 0, "E0403", message, hint)
    return script


def _refuse_unread(text: str, file: str) -> None:
    found = next((match for match in _UNREAD.finditer(text) if match.lastgroup), None)
    if found is None:
        return
    if found["word"]:
        message, help = f"ttc does not read GNU ld's `{found[0]}`", _HELP
    elif found[0] == "/*":
        message, help = "this comment is never closed", "end it with `*/`"
    else:
        message = f"unexpected `{found[0]}`"
        help = "a comment is `/* ... */`; in place of the C preprocessor there is `{% if %}`"
    *above, before = text[: found.start()].split("\n")
    source = text.split("\n")[len(above)]
    span = Span(file, len(above) + 1, len(before) + 1, len(found[0]), source)
    raise Error(Diagnostic("E0401", message, span, help))


def _flatten(children: tuple[Node | None, ...]) -> list[Node]:
    """Statements in order, with those of MEMORY and SECTIONS among the rest."""
    nodes: list[Node] = []
    for child in filter(None, children):
        nodes += child[1:] if child[0] == "group" else [child]
    return nodes


@v_args(inline=True)
class _Builder(Transformer[Token, list[Node]]):
    """A method for each rule of grammar.lark."""

    def __init__(self) -> None:
        super().__init__(visit_tokens=False)
        self.entry_point: str | None = None
        self.roots: dict[str, None] = {}
        self.aliases: dict[str, str] = {}  # of memory regions
        self.segments = {"NONE"}
        self.segments_used: list[Token] = []

    def start(self, *children: Node | None) -> list[Node]:
        return _flatten(children)

    def sections(self, *children: Node | None) -> Node:
        return ["group", *_flatten(children)]

    memory = sections

    def entry(self, name: Token) -> None:
        self.entry_point = name.value

    def extern(self, *names: Token) -> None:
        self.roots.update(dict.fromkeys(name.value for name in names))

    def target(self, *_names: Token) -> None:
        """There is only one architecture and one format."""

    def region(
        self, name: Token, attributes: Token | None, origin: Expression, length: Expression
    ) -> Node:
        return ["region", name.line, name.value, str(attributes or ""), origin, length]

    def alias(self, alias: Token, region: Token) -> None:
        self.aliases[alias.strip('"')] = self._region(region)

    def _region(self, name: str) -> str:
        return self.aliases.get(name, str(name))

    def phdr(self, name: Token, *_type_and_flags: object) -> None:
        """Only its name matters. Segments follow from the addresses, as the loader needs them."""
        self.segments.add(name.value)

    def phdrs(self, *_each: None) -> None:
        """Each has been noted."""

    def segment(self, name: Token) -> None:
        self.segments_used.append(name)

    def output(self, name: Token, *parts: _Option | None) -> Node:
        options = dict(filter(None, parts))
        body = options.pop("body")
        return ["output", name.line, name.value, options, body]

    def address(self, value: Expression) -> _Option:
        return "address", value

    def type(self, word: Token) -> _Option:
        return "type", "NOLOAD" if "NOLOAD" in word else "INFO"

    def load_address(self, value: Expression) -> _Option:
        return "load_address", value

    def alignment(self, value: Expression) -> _Option:
        return "alignment", value

    def region_name(self, name: Token) -> _Option:
        return "region", self._region(name)

    def load_region(self, name: Token) -> _Option:
        return "load_region", self._region(name)

    def body(self, *children: Node) -> _Option:
        return "body", list(children)

    def input(self, file: Token, *patterns: Token | Node | tuple[str | None, str]) -> Node:
        order = next((p[0] for p in patterns if isinstance(p, tuple)), None)
        globs = [p[1] if isinstance(p, tuple) else getattr(p, "value", p) for p in patterns]
        return ["input", file.line, file.value, globs, False, order]

    def sorted(self, how: Token, pattern: Token) -> tuple[str | None, str]:
        return _ORDERS.get(how, "name"), pattern.value

    def excluding(self, *patterns: Token) -> Node:
        *files, section = (pattern.value for pattern in patterns)
        return [section, *files]

    def keep(self, node: Node) -> Node:
        return [*node[:4], True, node[5]]

    def data(self, width: Token, value: Expression) -> Node:
        return ["data", width.line, _WIDTHS[width], value]

    def assignment(self, name: Token, operator: Token, value: Expression) -> Node:
        if operator != "=":
            value = [operator[:-1], ["symbol", name.value], value]
        return ["assign", name.line, name.value, value, False]

    def provide(self, node: Node) -> Node:
        return [*node[:4], True]

    def hidden(self, node: Node) -> Node:
        return node

    @v_args(meta=True, inline=True)
    def check(self, meta: Meta, condition: Expression, message: Token) -> Node:
        return ["assert", meta.line, condition, message[1:-1]]

    def choice(self, *operands: Expression) -> Node:
        return ["?", *operands]

    def binary(self, left: Expression, operator: Token, right: Expression) -> Node:
        return [operator.value, left, right]

    def unary(self, operator: Token, operand: Expression) -> Expression:
        return (
            operand if operator == "+" else ["neg" if operator == "-" else operator.value, operand]
        )

    def number(self, digits: Token) -> int:
        scale = _SCALES.get(digits[-1].lower(), 1)
        return read_number(digits[:-1] if scale > 1 else digits) * scale & MASK

    def symbol(self, name: Token) -> Node:
        self.roots[name.value] = None
        return ["symbol", name.value]

    def call(self, function: Token, *arguments: Expression) -> Node:
        match function, arguments:
            case "ORIGIN" | "LENGTH", [["symbol", name]]:
                arguments = (["symbol", self._region(name)],)
        return ["call", function.value, *arguments]
