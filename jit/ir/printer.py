"""The IR as text, for people. Nothing reads it back."""

from collections.abc import Callable, Collection, Iterable, Iterator

from ttc.ir import nodes as ir
from ttc.ir.linkage import LIBRARY_PREFIX, Placeholder

WordNamer = Callable[[int], str]
_COMMENT_COLUMN = 64


def format_functions(
    functions: Iterable[ir.Function], kept: Collection[ir.Function], word: WordNamer = hex
) -> str:
    """Each function. One that is not `kept` is marked as getting no symbol of its own."""
    printer = _Printer(word)
    return "\n".join(printer.function(function, function in kept) for function in functions)


def format_placeholder(placeholder: Placeholder, word: WordNamer = hex) -> str:
    """What the linker will put in: `word` names an instruction."""
    if placeholder.kind in ("mark", "zone"):
        return f"{placeholder.kind} {placeholder.routine} {placeholder.label!r}"
    return word(placeholder.word) if placeholder.kind == "word" else placeholder.kind


def format_location(site: ir.DebugLoc) -> str:
    """The user's innermost line and, if the code is the library's, the function that it is in."""
    users = site
    while users.caller and users.file.startswith(LIBRARY_PREFIX):
        users = users.caller
    file = users.file if users.file.isprintable() else repr(users.file)
    return f"{file}:{users.line}" + ("" if users is site else f" in {site.function}")


class _Printer:
    def __init__(self, word: WordNamer) -> None:
        self.word = word
        self.numbers: dict[str, dict[object, int]] = {}

    def numbered(self, prefix: str, thing: object) -> str:
        numbers = self.numbers.setdefault(prefix, {})
        return f"{prefix}{numbers.setdefault(thing, len(numbers))}"

    def name(self, thing: ir.Operand | ir.Variable | ir.Element | ir.Function) -> str:
        match thing:
            case ir.Literal(kind, number):
                return str(number) if -4096 < number < 4096 else hex(number % (1 << kind.bits))
            case ir.Element(storage, position):
                return f"{self.numbered(f'@{storage.name}.', storage)}[{self.name(position)}]"
            case ir.Function():
                return self.numbered(f"@{thing.name}.", thing).removesuffix(".0")
        return self.numbered("%" if isinstance(thing, ir.Value) else "$", thing)

    def names(self, operands: Iterable[ir.Operand]) -> str:
        return ", ".join(map(self.name, operands))

    def typed(self, values: Iterable[ir.Value]) -> str:
        return ", ".join(f"{self.name(value)}: {value.type.name}" for value in values)

    def memory(self, memory: ir.Operand | ir.Variable | ir.Element) -> str:
        return f"[{self.name(memory)}]" if isinstance(memory, ir.Operand) else self.name(memory)

    def function(self, function: ir.Function, is_kept: bool) -> str:
        results = ", ".join(result.name for result in function.results)
        heading = f"{function.linkage if is_kept else 'inlined'} {self.name(function)}"
        heading += f"({self.typed(function.parameters)}){results and ' -> '}{results}:"
        return "\n".join((heading, *self.block(function.body, "  "), ""))

    def block(self, body: ir.Block, indent: str) -> Iterator[str]:
        for statement in body:
            if isinstance(statement, ir.Break):
                yield from self.block(statement.moves, indent)
            line = indent + self.statement(statement)
            if not isinstance(statement, ir.Scope):
                line = f"{line:{_COMMENT_COLUMN}}  # {format_location(statement.site)}"
            yield line
            if isinstance(statement, ir.If):
                yield from self.block(statement.then, f"{indent}  ")
                yield from [f"{indent}else:"] if statement.otherwise else []
                yield from self.block(statement.otherwise, f"{indent}  ")
            elif isinstance(statement, ir.Loop | ir.Scope):
                yield from self.block(statement.body, f"{indent}  ")

    def statement(self, statement: ir.Statement) -> str:
        match statement:
            case ir.Op(_, result, operation, operands):
                return f"{self.typed([result])} = {operation} {self.names(operands)}"
            case ir.Load(_, result, source, fixed):
                return f"{self.typed([result])} = load{' fixed' * fixed} {self.memory(source)}"
            case ir.Store(_, target, value):
                return f"store {self.memory(target)}, {self.name(value)}"
            case ir.AddressOf(_, result, symbol):
                return f"{self.typed([result])} = address of {symbol}"
            case ir.Call(_, results, callee, arguments):
                call = f"call {self.name(callee)}({self.names(arguments)})"
                return f"{self.typed(results)} = {call}" if results else call
            case ir.RawInstruction(_, placeholder, operand):
                used = f" {self.name(operand)}" if operand else ""
                return format_placeholder(placeholder, self.word) + used
            case ir.ZoneMark(_, placeholder, zone):
                return format_placeholder(placeholder) + ("" if zone.has_work else " (dropped)")
            case ir.Require(_, key, set_up) | ir.Assume(_, key, set_up):
                state = self.name(set_up) if set_up else "unknown"
                return f"{type(statement).__name__.lower()} {key!r} = {state}"
            case ir.If(condition=condition):
                return f"if {self.name(condition)}:"
            case ir.Loop():
                return "loop:"
            case ir.Scope(label=label):
                return f"scope {self.numbered('s', label)}:"
            case ir.Break(label=label):
                return f"break {self.numbered('s', label)}"
            case ir.Return(results=returned):
                return f"return {self.names(returned)}".rstrip()
        return type(statement).__name__.lower()
