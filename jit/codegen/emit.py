"""The structured IR -> LLVM IR, written as text: building it with llvmlite.ir is far slower."""

import re
from collections import Counter

from ttc.codegen.unit import Emitted
from ttc.diagnostics import Diagnostic, Error, Span
from ttc.frontend import ir
from ttc.link.unit import PLACEHOLDER_WIDTHS, PLACEHOLDERS_PER_WIDTH, Placeholder

_CONVERSIONS = ("zext", "sext", "trunc", "bitcast")
_DIVISIONS = ("udiv", "sdiv", "urem", "srem")

# While LLVM optimises, a placeholder is a call that it may neither merge nor reorder. As a store it
# would be merged with another branch's, into one store with a computed address.
_PRELUDE = """\
target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-elf"
declare void @ttc.word(i32) nomerge nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @ttc.use(i32, i32) nomerge nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @ttc.fault(i32) nomerge nounwind noreturn cold memory(inaccessiblemem: readwrite)
declare void @llvm.sideeffect()
attributes #0 = { minsize optsize nounwind norecurse null_pointer_is_valid "no-builtins" \
"no-jump-tables"="true" }
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "sites", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 2, !"Dwarf Version", i32 4}
!4 = !DISubroutineType(types: !5)
!5 = !{}
!6 = !{i32 0, i32 -2147483648}
!7 = !{!"llvm.loop.mustprogress"}
!8 = !{!"ttc"}
!9 = !{!"private", !8, i64 0}
!10 = !{!9, !9, i64 0}
!11 = !{!"device", !8, i64 0}
!12 = !{!11, !11, i64 0}
"""
_FIRST_FREE_METADATA = 13
_NATURAL = ", !range !6"
_INVARIANT = ", !invariant.load !5"
# No pointer reaches an array or a state word, so a device access never makes LLVM reload one.
_PRIVATE, _DEVICE = ", !tbaa !10", ", !tbaa !12"


def emit(module: ir.Module) -> Emitted:
    writer = _ModuleWriter(module)
    return Emitted(writer.text(), tuple(writer.sites), tuple(writer.placeholders))


def _type(of: ir.Type) -> str:
    return f"i{of.bits}"


def _result_type(function: ir.Function) -> str:
    types = [_type(result) for result in function.results]
    return "void" if not types else types[0] if len(types) == 1 else f"{{{', '.join(types)}}}"


class _ModuleWriter:
    def __init__(self, module: ir.Module) -> None:
        self.sites: dict[ir.Site, int] = {}
        self.placeholders: dict[Placeholder, int] = {}
        self.metadata: list[str] = []
        self.symbols: dict[object, str] = {}
        self.external: dict[str, None] = {}
        self._taken: Counter[str] = Counter()
        self.functions, self.users = _reachable(module)
        self.entry = module.functions[-1]
        for function in self.functions:
            if function.linkage == "exported":
                self.symbol(function)

    def text(self) -> str:
        bodies = [_FunctionWriter(self, function).text() for function in self.functions]
        variables = [
            self._variable(storage) for storage in self.users if not self.is_local(storage)
        ]
        external = [f"@{name} = external dso_local global i8" for name in self.external]
        return "\n".join((_PRELUDE, *variables, *external, *bodies, *self.metadata, ""))

    def is_local(self, storage: ir.Storage) -> bool:
        return storage.kind == "state" and self.users[storage] == {self.entry}

    def symbol(self, named: ir.Function | ir.Storage) -> str:
        if named not in self.symbols:
            name = re.sub(r"[^\w.]+", "_", named.name).strip("_.") or "unnamed"
            name = name.encode("ascii", "backslashreplace").decode().replace("\\", "_")
            if isinstance(named, ir.Function) and named.linkage == "exported":
                name = named.name
            elif name.startswith(("llvm.", "ttc.")) or self._taken[name]:
                self._taken[name] += 1
                name = f"{name.replace('.', '_')}.{self._taken[name]}"
            self._taken[name] += 1
            self.symbols[named] = f'@"{name}"'
        return self.symbols[named]

    def site_number(self, site: ir.Site) -> int:
        return self.sites.setdefault(site, len(self.sites) + 1)

    def add_metadata(self, text: str) -> str:
        name = f"!{_FIRST_FREE_METADATA + len(self.metadata)}"
        self.metadata.append(f"{name} = {text.replace('SELF', name)}")
        return name

    def placeholder_number(self, placeholder: Placeholder, site: ir.Site) -> int:
        number = self.placeholders.setdefault(placeholder, len(self.placeholders))
        limit = len(PLACEHOLDER_WIDTHS) * PLACEHOLDERS_PER_WIDTH
        if number >= limit:
            while site.caller:
                site = site.caller
            message = f"a core can have {limit:,} different Tensix words, marks and asserts"
            span = Span(site.file, site.line)
            raise Error(Diagnostic("E0103", message, span, "use `range` in place of `ttc.unroll`"))
        return number

    def _variable(self, storage: ir.Storage) -> str:
        element = _type(storage.element)
        items = ", ".join(f"{element} {number}" for number in storage.initial)
        contents = f"[{items}]" if any(storage.initial) else "zeroinitializer"
        kind = "constant" if storage.kind == "table" else "global"
        layout = (
            f"[{storage.length} x {element}] {contents}, align {min(storage.element.bits // 8, 4)}"
        )
        return f"{self.symbol(storage)} = internal {kind} {layout}"


def _reachable(module: ir.Module) -> tuple[list[ir.Function], dict[ir.Storage, set[ir.Function]]]:
    """The functions that can be called, the entry first, and which of them use each storage."""
    functions = [f for f in reversed(module.functions) if f.linkage == "exported"]
    seen = set(functions)
    users: dict[ir.Storage, set[ir.Function]] = {}
    for function in functions:
        for statement in ir.statements_in(function.body):
            match statement:
                case ir.Call(callee=ir.Function() as callee) if callee not in seen:
                    seen.add(callee)
                    functions.append(callee)
                case ir.Load(source=ir.Element(storage)) | ir.Store(target=ir.Element(storage)):
                    users.setdefault(storage, set()).add(function)
    return functions, users


class _FunctionWriter:
    def __init__(self, module: _ModuleWriter, function: ir.Function) -> None:
        self.module = module
        self.function = function
        self.lines: list[str] = []
        self.slots: list[str] = []
        self.names: dict[object, str] = {}
        self.count = 0
        self.is_open = True  # the current basic block has no terminator yet
        self.locations: dict[ir.Site, str] = {}
        line = module.site_number(function.site)
        self.scope = module.add_metadata(
            f'distinct !DISubprogram(name: "f", scope: !1, file: !1, line: {line}, '
            f"scopeLine: {line}, type: !4, spFlags: DISPFlagDefinition, unit: !0)"
        )

    def text(self) -> str:
        function = self.function
        parameters = ", ".join(f"{_type(p.type)} {self.define(p)}" for p in function.parameters)
        self.block(function.body)
        linkage = "dso_local" if function.linkage == "exported" else "internal"
        attributes = "#0" if function.linkage == "inlinable" else "noinline #0"
        symbol = self.module.symbol(function)
        header = f"define {linkage} {_result_type(function)} {symbol}({parameters}) {attributes}"
        end = ["unreachable"] if self.is_open else []
        return "\n".join((f"{header} !dbg {self.scope} {{", *self.slots, *self.lines, *end, "}"))

    def fresh(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def define(self, value: ir.Value) -> str:
        self.names[value] = name = self.fresh()
        return name

    def operand(self, operand: ir.Operand) -> str:
        return self.names[operand] if isinstance(operand, ir.Value) else str(operand.number)

    def typed(self, operand: ir.Operand) -> str:
        return f"i{operand.type.bits} {self.operand(operand)}"

    def write(self, site: ir.Site, instruction: str) -> None:
        location = self.locations.get(site)
        if location is None:
            line = self.module.site_number(site)
            location = self.module.add_metadata(f"!DILocation(line: {line}, scope: {self.scope})")
            self.locations[site] = location
        self.lines.append(f"{instruction}, !dbg {location}")

    def temporary(self, site: ir.Site, instruction: str) -> str:
        name = self.fresh()
        self.write(site, f"{name} = {instruction}")
        return name

    def end_block(self, site: ir.Site, terminator: str) -> None:
        self.write(site, terminator)
        self.is_open = False

    def start_block(self, label: str) -> None:
        if self.is_open:
            self.lines.append(f"br label {label}")
        self.lines.append(f"{label[1:]}:")
        self.is_open = True

    def block(self, body: ir.Block) -> None:
        for statement in body:
            if not self.is_open:
                self.start_block(self.fresh())
            match statement:
                case ir.Compute():
                    self.compute(statement)
                case ir.Load():
                    self.load(statement)
                case ir.Store(site, target, value):
                    volatile, pointer, tag = self.place(site, target)
                    self.write(site, f"store {volatile}{self.typed(value)}, ptr {pointer}{tag}")
                case ir.Insert(site, placeholder, operand):
                    self.placeholder(site, placeholder, operand)
                case ir.ZoneMark(site, placeholder, zone) if zone.has_work:
                    self.placeholder(site, placeholder, None)
                case ir.Call():
                    self.call(statement)
                case ir.AddressOf(site, result, symbol):
                    self.module.external[symbol] = None
                    self.write(site, f"{self.define(result)} = ptrtoint ptr @{symbol} to i32")
                case ir.Barrier(site):
                    self.write(site, "call void @llvm.sideeffect()")
                case _:
                    self.control(statement)

    def control(self, statement: ir.Statement) -> None:
        match statement:
            case ir.If(site, condition, then, otherwise):
                yes, no, after = self.fresh(), self.fresh(), self.fresh()
                self.end_block(site, f"br {self.typed(condition)}, label {yes}, label {no}")
                falls_through = False
                for label, body in ((yes, then), (no, otherwise)):
                    self.start_block(label)
                    self.block(body)
                    if self.is_open:
                        self.end_block(site, f"br label {after}")
                        falls_through = True
                if falls_through:
                    self.start_block(after)
            case ir.Loop(site, body, finite):
                self.start_block(head := self.fresh())
                self.block(body)
                if self.is_open:
                    facts = self.module.add_metadata("distinct !{SELF, !7}") if finite else ""
                    self.end_block(site, f"br label {head}{facts and f', !llvm.loop {facts}'}")
            case ir.Scope(label, body):
                self.names[label] = after = self.fresh()
                self.block(body)
                self.start_block(after)
            case ir.Leave(site, label, moves):
                self.block(moves)
                self.end_block(site, f"br label {self.names[label]}")
            case ir.Halt(site):
                self.end_block(site, "unreachable")
            case ir.Return(site, results):
                self.end_block(site, f"ret {self.returned(site, results)}")

    def returned(self, site: ir.Site, results: tuple[ir.Operand, ...]) -> str:
        if len(results) < 2:
            return self.typed(results[0]) if results else "void"
        bundle, filled = _result_type(self.function), "poison"
        for position, result in enumerate(results):
            insertion = f"insertvalue {bundle} {filled}, {self.typed(result)}, {position}"
            filled = self.temporary(site, insertion)
        return f"{bundle} {filled}"

    def compute(self, statement: ir.Compute) -> None:
        site, result, operation, operands = statement
        if operation in _CONVERSIONS:
            text = f"{operation} {self.typed(operands[0])} to {_type(result.type)}"
        elif operation == "select":
            text = f"select {', '.join(map(self.typed, operands))}"
        else:
            text = f"{operation} {self.typed(operands[0])}, {self.operand(operands[1])}"
        if operation in _DIVISIONS and isinstance(operands[1], ir.Value):
            # Dividing by zero gives some number. It must not give LLVM leave to delete code.
            text = f"freeze {_type(result.type)} {self.temporary(site, text)}"
        self.write(site, f"{self.define(result)} = {text}")

    def load(self, statement: ir.Load) -> None:
        site, result, source, fixed = statement
        volatile, pointer, tag = self.place(site, source)
        if fixed:
            is_natural = result.natural and result.type == ir.INT
            volatile, tag = "", tag + _INVARIANT + (_NATURAL if is_natural else "")
        self.write(
            site, f"{self.define(result)} = load {volatile}{_type(result.type)}, ptr {pointer}{tag}"
        )

    def place(
        self, site: ir.Site, place: ir.Operand | ir.Element | ir.Variable
    ) -> tuple[str, str, str]:
        """Whether an access is volatile, its pointer, and its metadata."""
        if isinstance(place, ir.Variable):
            return "", self.slot(place, place.type), ""
        if isinstance(place, ir.Literal):
            return "volatile ", f"inttoptr (i32 {place.number} to ptr)", _DEVICE
        if isinstance(place, ir.Value):
            return (
                "volatile ",
                self.temporary(site, f"inttoptr {self.typed(place)} to ptr"),
                _DEVICE,
            )
        storage, position = place
        if self.module.is_local(storage):
            return "", self.slot(storage, storage.element), ""
        array = f"{_type(storage.element)}, ptr {self.module.symbol(storage)}"
        pointer = self.temporary(site, f"getelementptr {array}, {self.typed(position)}")
        return "", pointer, f", align {min(storage.element.bits // 8, 4)}{_PRIVATE}"

    def slot(self, owner: ir.Variable | ir.Storage, of: ir.Type) -> str:
        if owner not in self.names:
            self.names[owner] = name = self.fresh()
            self.slots.append(f"{name} = alloca {_type(of)}")
            if isinstance(owner, ir.Storage):
                self.slots.append(f"store {_type(of)} {owner.initial[0]}, ptr {name}")
        return self.names[owner]

    def placeholder(self, site: ir.Site, placeholder: Placeholder, used: ir.Operand | None) -> None:
        number = self.module.placeholder_number(placeholder, site)
        if used is not None:
            self.write(site, f"call void @ttc.use(i32 {number}, {self.typed(used)})")
        else:
            routine = "fault" if placeholder.routine == "fault" else "word"
            self.write(site, f"call void @ttc.{routine}(i32 {number})")

    def call(self, statement: ir.Call) -> None:
        site, results, callee, arguments = statement
        if not isinstance(callee, ir.Function):
            self.write(site, f"notail call void {self.place(site, callee)[1]}()")
            return
        bundle = _result_type(callee)
        text = (
            f"call {bundle} {self.module.symbol(callee)}({', '.join(map(self.typed, arguments))})"
        )
        if len(results) < 2:
            self.write(site, f"{self.define(results[0])} = {text}" if results else text)
            return
        returned = self.temporary(site, text)
        for position, result in enumerate(results):
            self.write(
                site, f"{self.define(result)} = extractvalue {bundle} {returned}, {position}"
            )
