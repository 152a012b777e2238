"""Checks the rules of the IR that the passes and the code generator rely on."""

from collections.abc import Iterable

from ttc.ir import nodes as ir
from ttc.ir.printer import format_location

# What has a value on every path to a point is a set of bits, one for each value and variable.
_UNREACHED = -1  # no path lacks anything


class InvalidIR(Exception):
    """A bug in ttc."""


def verify(module: ir.Module) -> None:
    """Raise `InvalidIR` at the first statement that breaks a rule."""
    earlier: set[ir.Function] = set()
    for function in module.functions:
        _Verifier(function, earlier).run()
        earlier.add(function)


def _widths(typed: Iterable[ir.Operand | ir.Variable]) -> list[int]:
    return [each.type.bits for each in typed]


class _Verifier:
    def __init__(self, function: ir.Function, earlier: set[ir.Function]) -> None:
        self.function, self.earlier = function, earlier
        self.site = function.site
        self.bits: dict[ir.Value | ir.Variable, int] = {}
        self.known = 0
        self.after_scope: dict[int, int] = {}  # for each open scope, from its breaks so far

    def run(self) -> None:
        self.define(*self.function.parameters)
        self.block(self.function.body)
        self.expect(self.known == _UNREACHED, "control runs off the end")

    def expect(self, holds: bool, problem: str) -> None:
        if not holds:
            raise InvalidIR(f"in {self.function.name}, at {format_location(self.site)}: {problem}")

    def define(self, *values: ir.Value | ir.Variable) -> None:
        for value in values:
            is_new = isinstance(value, ir.Variable) or value not in self.bits
            self.expect(is_new, "a value is assigned twice")
            self.known |= 1 << self.bits.setdefault(value, len(self.bits))

    def use(self, *operands: ir.Operand | ir.Variable | ir.Element | None) -> None:
        for operand in operands:
            if isinstance(operand, ir.Element):
                self.use(operand.position)
            elif isinstance(operand, ir.Literal):
                self.expect(operand.type.holds(operand.number), "a constant exceeds its type")
            elif operand is not None:
                is_known = self.known >> self.bits.get(operand, len(self.bits)) & 1
                self.expect(bool(is_known), "an operand is not assigned on every path")

    def block(self, body: ir.Block) -> None:
        for statement in body:
            self.site = getattr(statement, "site", self.site)
            self.statement(statement)

    def statement(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Op(_, result, operation, operands):
                self.use(*operands)
                self.expect(_fits(operation, result, operands), f"wrong types for {operation}")
                self.define(result)
            case ir.Load(_, result, source):
                self.use(source)
                self.access(source, result)
                self.define(result)
            case ir.Store(_, target, value):
                if isinstance(target, ir.Variable):
                    self.define(target)
                self.use(target, value)
                self.access(target, value)
            case ir.AddressOf(result=result):
                self.define(result)
            case ir.RawInstruction(operand=operand):
                self.use(operand)
            case ir.Call():
                self.call(statement)
            case ir.If(_, condition, then, otherwise):
                self.use(condition)
                self.expect(condition.type == ir.BOOL, "a condition is no bool")
                before = self.known
                self.block(then)
                after_then, self.known = self.known, before
                self.block(otherwise)
                self.known &= after_then
            case ir.Scope(label, body):
                self.after_scope[label] = _UNREACHED
                self.block(body)
                self.known &= self.after_scope.pop(label)
            case ir.Break(_, label, moves):
                self.expect(label in self.after_scope, "a break stands outside its scope")
                self.block(moves)
                self.after_scope[label] &= self.known
            case ir.Loop(body=body):
                self.block(body)
            case ir.Return(results=results):
                self.use(*results)
                self.expect(statement is self.function.body[-1], "a return is not the last")
                declared = [result.bits for result in self.function.results]
                self.expect(_widths(results) == declared, "wrong types are returned")
        if isinstance(statement, ir.Break | ir.Loop | ir.Return | ir.Unreachable):
            self.known = _UNREACHED

    def access(self, memory: ir.Operand | ir.Variable | ir.Element, value: ir.Operand) -> None:
        if isinstance(memory, ir.Operand):
            self.expect(memory.type.bits == 32, "an address does not have 32 bits")
        else:
            held = memory.type if isinstance(memory, ir.Variable) else memory.storage.element
            self.expect(held.bits == value.type.bits, "an access has the wrong width")

    def call(self, call: ir.Call) -> None:
        callee = call.callee
        self.use(*call.arguments)
        if isinstance(callee, ir.Function):
            self.expect(callee in self.earlier, "a callee does not come before its caller")
            signature = (_widths(callee.parameters), [result.bits for result in callee.results])
            given = (_widths(call.arguments), _widths(call.results))
            self.expect(given == signature, "a call does not match its callee")
        else:
            self.use(callee)
        self.define(*call.results)


def _fits(operation: str, result: ir.Value, operands: tuple[ir.Operand, ...]) -> bool:
    width, widths = result.type.bits, _widths(operands)
    match operation.split()[0], widths:
        case "bitcast", [source]:
            return source == width
        case "zext" | "sext", [source]:
            return source < width
        case "trunc", [source]:
            return source > width
        case "icmp", [left, right]:
            return left == right and width == 1
        case "select", _:
            return widths == [1, width, width]
    return widths == [width, width]
