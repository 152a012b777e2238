"""One function as LLVM IR, with its inlined callees written in place."""

from collections.abc import Callable
from typing import Any

from ttc.codegen.pressure import check_pressure
from ttc.codegen.tables import (
    CONSTANT_MEMORY,
    DEVICE_MEMORY,
    INVARIANT,
    NON_NEGATIVE,
    PRIVATE_MEMORY,
    Tables,
)
from ttc.ir import nodes as ir
from ttc.ir.linkage import Placeholder
from ttc.passes.inlining import InlinePlan

_CONVERSIONS = ("zext", "sext", "trunc")
_SLOTS_BEFORE_REUSE = 200  # for each one, LLVM goes through all the blocks that follow it
_DIVISIONS = ("udiv", "sdiv", "urem", "srem")


def write_function(tables: Tables, function: ir.Function) -> str:
    """The function's definition. What it shares with others is added to `tables`."""
    writer = _Writer(tables, function)
    parameters = ", ".join(f"i{p.type.bits} {writer.define(p)}" for p in function.parameters)
    writer.block(function.body)
    check_pressure(function, writer.lines)
    linkage = "dso_local" if function.linkage == "exported" else "internal"
    header = f"define {linkage} {_result_type(function)} {tables.symbol(function)}({parameters})"
    attributes = _attributes(tables.plan, function)
    end = ["unreachable"] if writer.is_open else []
    return "\n".join(
        (f"{header} {attributes} !dbg {writer.scope} {{", *writer.slots, *writer.lines, *end, "}")
    )


def _attributes(plan: InlinePlan, function: ir.Function) -> str:
    """Outlined code is called through t0 (x5), so far more is found if nothing else lives there.

    It is made after callers were told which registers each callee keeps, so only the entry, which
    nothing here calls, may have any.
    """
    if not plan.shares_repeats:
        return '"nooutline" #0'
    reserved = '"target-features"="+m,+reserve-x5" #0'
    return reserved if function is plan.functions[0] else f'"nooutline" {reserved}'


def _result_type(function: ir.Function) -> str:
    types = [f"i{result.bits}" for result in function.results]
    return "void" if not types else types[0] if len(types) == 1 else f"{{{', '.join(types)}}}"


def _volatility(memory: object) -> str:
    """Arrays are volatile too, so that LLVM keeps the width of each access: on Wormhole a narrow
    load may not see a wider store just before it."""
    is_free = isinstance(memory, ir.Element) and memory.storage.kind != "array"
    return "" if is_free else "volatile "


class _Writer:
    def __init__(self, tables: Tables, function: ir.Function) -> None:
        self.tables = tables
        self.function = function
        self.scope = tables.subprogram(function.site)
        self.lines: list[str] = []
        self.slots: list[str] = []
        self.merging: set[object] = set()  # the variables of `Break`s, each of which is read once
        self.spare_slots: dict[str, list[str]] = {}  # that those have left, by type
        self.names: dict[object, str] = {}
        self.count = 0
        self.is_open = True  # the current basic block has no terminator yet
        self.call = 0  # the frame of the call that is being written in place
        self.frames: dict[int, int] = {}  # under that call, as `Tables.frame` keeps them
        self.locations: dict[int, str] = {}  # by frame
        # CSE: nothing is computed twice. Doing this here saves LLVM's slowest passes.
        self.computed: dict[str, str] = {}
        self.in_slot: dict[str, str] = {}  # what each state word is known to hold
        self.stored: list[str] = []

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

    def write(self, site: ir.DebugLoc, instruction: str) -> None:
        frame = self.frames.get(id(site)) or self.tables.frame(site, self.call, self.frames)
        location = self.locations.get(frame)
        if location is None:
            location = self.locations[frame] = self.tables.location(frame, self.scope)
        self.lines.append(f"{instruction}, !dbg {location}")

    def value(self, site: ir.DebugLoc, instruction: str) -> str:
        name = self.fresh()
        self.write(site, f"{name} = {instruction}")
        return name

    def pure(self, site: ir.DebugLoc, instruction: str) -> str:
        if instruction not in self.computed:
            self.computed[instruction] = self.value(site, instruction)
        return self.computed[instruction]

    def end_block(self, site: ir.DebugLoc, terminator: str) -> None:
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
            _WRITERS[type(statement)](self, statement)

    def nested(self, body: ir.Block) -> None:
        """A block that may be skipped or left early, so that what it computes ends with it."""
        computed, in_slot, start = len(self.computed), dict(self.in_slot), len(self.stored)
        self.block(body)
        while len(self.computed) > computed:
            self.computed.popitem()
        for slot in self.stored[start:]:
            in_slot.pop(slot, None)
        self.in_slot = in_slot

    def write_if(self, statement: ir.If) -> None:
        site, condition, then, otherwise = statement
        yes, no, after = self.fresh(), self.fresh(), self.fresh()
        self.end_block(site, f"br {self.typed(condition)}, label {yes}, label {no}")
        falls_through = False
        for label, body in ((yes, then), (no, otherwise)):
            self.start_block(label)
            self.nested(body)
            if self.is_open:
                self.end_block(site, f"br label {after}")
                falls_through = True
        if falls_through:
            self.start_block(after)

    def write_loop(self, statement: ir.Loop) -> None:
        self.start_block(head := self.fresh())
        for memory in self.stored_by(statement.body) if self.in_slot else ():
            self.in_slot.pop(self.names.get(memory, ""), None)
        self.nested(statement.body)
        if self.is_open:
            facts = f", !llvm.loop {self.tables.finite_loop()}" if statement.finite else ""
            self.end_block(statement.site, f"br label {head}{facts}")

    def stored_by(self, body: ir.Block) -> list[object]:
        stored: list[object] = []
        for statement in ir.statements_in(body):
            if type(statement) is ir.Store and isinstance(statement.target, ir.Element):
                stored.append(statement.target.storage)
            elif type(statement) is ir.Call and self.is_inlined(callee := statement.callee):
                stored += self.stored_by(callee.body)  # type: ignore[union-attr]
        return stored

    def write_scope(self, statement: ir.Scope) -> None:
        self.names[statement.label] = after = self.fresh()
        self.nested(statement.body)
        self.start_block(after)

    def write_break(self, statement: ir.Break) -> None:
        self.merging.update([move.target for move in statement.moves if type(move) is ir.Store])
        self.block(statement.moves)
        self.end_block(statement.site, f"br label {self.names[statement.label]}")

    def write_return(self, statement: ir.Return) -> None:
        site, results = statement
        returned = self.typed(results[0]) if results else "void"
        if len(results) > 1:
            bundle, filled = _result_type(self.function), "poison"
            for position, result in enumerate(results):
                filled = self.value(
                    site, f"insertvalue {bundle} {filled}, {self.typed(result)}, {position}"
                )
            returned = f"{bundle} {filled}"
        self.end_block(site, f"ret {returned}")

    def write_op(self, statement: ir.Op) -> None:
        site, result, operation, operands = statement
        if operation == "bitcast":  # LLVM's integers have no sign
            self.names[result] = self.operand(operands[0])
            return
        if operation in _CONVERSIONS:
            text = f"{operation} {self.typed(operands[0])} to i{result.type.bits}"
        elif operation == "select":
            text = f"select {', '.join(map(self.typed, operands))}"
        else:
            text = f"{operation} {self.typed(operands[0])}, {self.operand(operands[1])}"
        if operation in _DIVISIONS and isinstance(operands[1], ir.Value):
            # Dividing by zero gives some number. It must not give LLVM leave to delete code.
            text = f"freeze i{result.type.bits} {self.pure(site, text)}"
        self.names[result] = self.pure(site, text)

    def write_load(self, statement: ir.Load) -> None:
        site, result, source, fixed = statement
        kind = f"i{result.type.bits}"
        if isinstance(source, ir.Variable):
            self.names[result] = self.value(site, f"load {kind}, ptr {self.slot(source)}")
            if len(self.slots) > _SLOTS_BEFORE_REUSE and source in self.merging:
                self.spare_slots.setdefault(kind, []).append(self.names.pop(source))
        elif slot := self.slot(source):
            if slot not in self.in_slot:
                self.in_slot[slot] = self.value(site, f"load {kind}, ptr {slot}")
            self.names[result] = self.in_slot[slot]
        elif fixed:
            facts = INVARIANT + (
                NON_NEGATIVE if result.non_negative and result.type == ir.INT else ""
            )
            self.names[result] = self.pure(
                site, f"load {kind}, {self.pointer(site, source, CONSTANT_MEMORY)}{facts}"
            )
        else:
            volatile = _volatility(source)
            self.names[result] = self.value(
                site, f"load {volatile}{kind}, {self.pointer(site, source)}"
            )

    def write_store(self, statement: ir.Store) -> None:
        site, target, value = statement
        if slot := self.slot(target):
            self.write(site, f"store {self.typed(value)}, ptr {slot}")
            if isinstance(target, ir.Element):
                self.in_slot[slot] = self.operand(value)
                self.stored.append(slot)
        else:
            volatile = _volatility(target)
            self.write(site, f"store {volatile}{self.typed(value)}, {self.pointer(site, target)}")

    def slot(self, memory: ir.Operand | ir.Element | ir.Variable) -> str | None:
        """The stack slot of a variable or a local state word. LLVM makes it a register."""
        owner: ir.Variable | ir.Storage
        if isinstance(memory, ir.Variable):
            owner, kind = memory, f"i{memory.type.bits}"
        elif isinstance(memory, ir.Element) and self.tables.is_local(memory.storage):
            owner, kind = memory.storage, f"i{memory.storage.element.bits}"
        else:
            return None
        if owner not in self.names and owner in self.merging and self.spare_slots.get(kind):
            self.names[owner] = self.spare_slots[kind].pop()
        elif owner not in self.names:
            self.names[owner] = name = self.fresh()
            self.slots.append(f"{name} = alloca {kind}")
            if isinstance(owner, ir.Storage):
                self.slots.append(f"store {kind} {owner.initial[0]}, ptr {name}")
        return self.names[owner]

    def pointer(self, site: ir.DebugLoc, memory: Any, device: str = DEVICE_MEMORY) -> str:
        """The pointer operand of a load or a store, and what follows it."""
        if not isinstance(memory, ir.Element):
            return f"ptr {self.address(site, memory)}{device}"
        storage, position = memory
        array = f"i{storage.element.bits}, ptr {self.tables.symbol(storage)}"
        element = self.pure(site, f"getelementptr {array}, {self.typed(position)}")
        return f"ptr {element}, align {min(storage.element.bits // 8, 4)}{PRIVATE_MEMORY}"

    def address(self, site: ir.DebugLoc, address: ir.Operand) -> str:
        if isinstance(address, ir.Literal):
            return f"inttoptr (i32 {address.number} to ptr)"
        return self.pure(site, f"inttoptr {self.typed(address)} to ptr")

    def write_address_of(self, statement: ir.AddressOf) -> None:
        site, result, symbol = statement
        self.tables.external[symbol] = None
        self.names[result] = self.pure(site, f"ptrtoint ptr @{symbol} to i32")

    def write_zone_mark(self, statement: ir.ZoneMark) -> None:
        if statement.zone.has_work:
            self.placeholder(statement.site, statement.placeholder, None)

    def placeholder(
        self, site: ir.DebugLoc, placeholder: Placeholder, used: ir.Operand | None
    ) -> None:
        number = self.tables.placeholder_number(placeholder, site)
        if used is not None:
            self.write(site, f"call void @ttc.use(i32 {number}, {self.typed(used)})")
        else:
            routine = "fault" if placeholder.routine == "fault" else "word"
            self.write(site, f"call void @ttc.{routine}(i32 {number})")

    def is_inlined(self, callee: object) -> bool:
        return isinstance(callee, ir.Function) and callee not in self.tables.plan.functions

    def write_call(self, statement: ir.Call) -> None:
        site, results, callee, arguments = statement
        if not isinstance(callee, ir.Function):
            self.write(site, f"notail call void {self.address(site, callee)}()")
            return
        if self.is_inlined(callee):
            self.write_in_place(statement, callee)
            return
        bundle = _result_type(callee)
        text = (
            f"call {bundle} {self.tables.symbol(callee)}({', '.join(map(self.typed, arguments))})"
        )
        if not results:
            self.write(site, text)
            return
        returned = self.value(site, text)
        for position, result in enumerate(results):
            extraction = f"extractvalue {bundle} {returned}, {position}"
            self.names[result] = self.value(site, extraction) if len(results) > 1 else returned

    def write_in_place(self, call: ir.Call, callee: ir.Function) -> None:
        """A function returns only from its last statement, if at all."""
        outer = self.call, self.frames
        self.call, self.frames = self.tables.frame(call.site, *outer), {}
        self.names.update(zip(callee.parameters, map(self.operand, call.arguments), strict=True))
        last = callee.body[-1]
        if isinstance(last, ir.Return):
            self.block(callee.body[:-1])
            self.names.update(zip(call.results, map(self.operand, last.results), strict=True))
        else:
            self.block(callee.body)
        self.call, self.frames = outer


_WRITERS: dict[type, Callable[[_Writer, Any], None]] = {
    ir.AddressOf: _Writer.write_address_of,
    ir.Barrier: lambda writer, barrier: writer.write(barrier.site, "call void @llvm.sideeffect()"),
    ir.Call: _Writer.write_call,
    ir.Op: _Writer.write_op,
    ir.Unreachable: lambda writer, end: writer.end_block(end.site, "unreachable"),
    ir.If: _Writer.write_if,
    ir.RawInstruction: lambda writer, raw: writer.placeholder(*raw),
    ir.Break: _Writer.write_break,
    ir.Load: _Writer.write_load,
    ir.Loop: _Writer.write_loop,
    ir.Return: _Writer.write_return,
    ir.Scope: _Writer.write_scope,
    ir.Store: _Writer.write_store,
    ir.ZoneMark: _Writer.write_zone_mark,
}
