"""Finds the checks that a launch's arguments decide, by symbolic execution of the IR.

Each point has two conditions on the arguments: one under which it is surely reached, and one
without which it cannot be. A check fails surely under the first, and where the two are the same
the device need not make it at all. Every loop is taken to end, and every other check to pass: a
launch in which one does not has failed anyway.
"""

from typing import NamedTuple

from ttc.ir import limits
from ttc.ir import nodes as ir
from ttc.ir.preconditions import Check, Preconditions
from ttc.passes.terms import FALSE, TRUE, Address, Known, Term, Terms

_DETAILS = {"check": 2, "fault": 0}  # the routines of checks, and the stores that precede each


class _Path(NamedTuple):
    surely: Term
    possibly: Term
    variables: dict[ir.Variable, Known]


class _OpenScope(NamedTuple):
    arrivals: list[_Path]
    escapes: list[_Path]  # that break out of a scope further out


class PreconditionFinder:
    """Collects those of one kernel, from the module of each of its RISCs."""

    def __init__(self, first_argument: ir.Function, argument_bytes: int) -> None:
        """`first_argument` returns where the arguments start, as the ABI's module finds that."""
        self.terms = Terms()
        self.argument_bytes = argument_bytes
        self.checks: dict[Check, None] = {}
        self.start: Address | None = None
        (start,) = _Execution(self, {}).call(first_argument, [], _Path(TRUE, TRUE, {}))
        self.start = _as_address(start)

    def add(self, module: ir.Module, *, remove: bool) -> None:
        """With `remove`, the module loses each check that is now wholly the host's."""
        checks: dict[ir.Function, dict[int, ir.Block]] = {}
        for function in module.functions:
            checks[function] = _checks_in(function.body, checks)
        execution, entry = _Execution(self, checks), module.functions[-1]
        execution.call(entry, [], _Path(TRUE, TRUE, {}), wants_results=False)
        for identity, block in checks[entry].items() if remove else ():
            if identity not in execution.undecided:
                at = next(at for at, statement in enumerate(block) if id(statement) == identity)
                gone = {identity, *map(id, _detail_stores(block, at))}
                block[:] = [statement for statement in block if id(statement) not in gone]

    def result(self) -> Preconditions:
        """The checks, in the order in which they were found."""
        roots = (term for check in self.checks for term in (check.fails, *check.details))
        steps, moved = self.terms.needed_for(term for term in roots if term is not None)
        checks = (
            check._replace(
                fails=moved[check.fails],
                details=tuple(None if term is None else moved[term] for term in check.details),
            )
            for check in self.checks
        )
        return Preconditions(steps, tuple(checks))

    def fixed_load(self, address: Address, bits: int) -> Known:
        """An argument; or else a word that may be the base of their address."""
        terms, start = self.terms, self.start
        if start and address.base == start.base:
            first = terms.number(start.offset) or 0
            offset = terms.apply("add", 32, address.offset, terms.constant(32, -first))
            number = terms.number(offset)
            # With no base, a computed address could as well be in a table of the firmware's.
            if start.base if number is None else number < self.argument_bytes:
                return terms.apply("argument", bits, offset)
        return Address(address, terms.constant(32, 0))


def _as_address(known: Known) -> Address | None:
    return Address(None, known) if isinstance(known, Term) else known


def _is_check(statement: ir.Statement) -> bool:
    return type(statement) is ir.RawInstruction and statement.placeholder.routine in _DETAILS


def _checks_in(
    block: ir.Block, callees: dict[ir.Function, dict[int, ir.Block]]
) -> dict[int, ir.Block]:
    """The `id` of each check that running `block` may reach, and the block that it stands in."""
    found = {}
    for statement in block:
        if _is_check(statement):
            found[id(statement)] = block
        elif type(statement) is ir.Call and isinstance(statement.callee, ir.Function):
            found.update(callees[statement.callee])
        for inner in ir.blocks_of(statement):
            found.update(_checks_in(inner, callees))
    return found


def _detail_stores(block: ir.Block, at: int) -> list[ir.Store]:
    """The stores by which the check at this position passes on the values in its message."""
    check, stores = block[at], list[ir.Store]()
    assert type(check) is ir.RawInstruction
    while at and len(stores) < _DETAILS[check.placeholder.routine]:
        statement = block[at := at - 1]
        if type(statement) is ir.Store and isinstance(statement.target, ir.Operand):
            stores.insert(0, statement)
    return stores


class _Execution:
    """Of one module."""

    def __init__(
        self, finder: PreconditionFinder, checks: dict[ir.Function, dict[int, ir.Block]]
    ) -> None:
        self.finder, self.terms, self.checks = finder, finder.terms, checks
        self.values: dict[ir.Value, Known] = {}
        self.scopes: dict[object, _OpenScope] = {}
        self.undecided: set[int] = set()  # checks that the device must still make
        self.steps_left = limits.STEPS  # each call is followed anew, which can be exponential

    def known(self, operand: ir.Operand) -> Known:
        if isinstance(operand, ir.Literal):
            return self.terms.constant(operand.type.bits, operand.number)
        return self.values.get(operand)

    def call(
        self, function: ir.Function, arguments: list[Known], path: _Path, wants_results: bool = True
    ) -> list[Known]:
        checks, results = self.checks.get(function, {}), [None] * len(function.results)
        if path.surely == FALSE or self.steps_left < 0 or not (checks or wants_results):
            self.undecided.update(checks)
            return [*results]
        self.values.update(zip(function.parameters, arguments, strict=True))
        self.block(function.body, path._replace(variables={}))
        last = function.body[-1]
        return [*map(self.known, last.results)] if isinstance(last, ir.Return) else [*results]

    def block(self, body: ir.Block, path: _Path | None) -> _Path | None:
        """The path at its end, or None if there is none."""
        self.steps_left -= len(body)
        for at, statement in enumerate(body):
            if path is None:
                break
            if _is_check(statement):
                self.check(body, at, path)
            else:
                path = self.statement(statement, path)
        return path

    def check(self, body: ir.Block, at: int, path: _Path) -> None:
        mark = body[at]
        assert type(mark) is ir.RawInstruction
        if path.surely != path.possibly:
            self.undecided.add(id(mark))
        if path.surely != FALSE:
            values = (self.known(store.value) for store in _detail_stores(body, at))
            details = tuple(value if isinstance(value, Term) else None for value in values)
            said = mark.placeholder
            self.finder.checks[Check(path.surely, said.label, details, said.file, said.line)] = None

    def statement(self, statement: ir.Statement, path: _Path) -> _Path | None:
        match statement:
            case ir.Op(_, result, operation, operands):
                known = [self.known(operand) for operand in operands]
                self.values[result] = self.operate(operation, result.type.bits, known)
            case ir.Load(result=result):
                self.values[result] = self.load(statement, path)
            case ir.Store(_, ir.Variable() as variable, value):
                path.variables[variable] = self.known(value)
            case ir.AddressOf(_, result, symbol):
                self.values[result] = Address(symbol, self.terms.constant(32, 0))
            case ir.Call(_, results, ir.Function() as callee, arguments):
                returned = self.call(callee, [*map(self.known, arguments)], path, bool(results))
                self.values.update(zip(results, returned, strict=True))
            case ir.If(_, condition, then, otherwise):
                self.scopes[id(statement)] = _OpenScope([], [])
                for side, start in zip((then, otherwise), self.split(path, condition), strict=True):
                    self.arrive(id(statement), self.block(side, start))
                return self.merge(path, self.scopes.pop(id(statement)))
            case ir.Scope(label, body):
                self.scopes[label] = _OpenScope([], [])
                self.arrive(label, self.block(body, path))
                return self.merge(path, self.scopes.pop(label))
            case ir.Break(_, label, moves):
                self.arrive(label, self.block(moves, path))
            case ir.Loop(body=body):
                # With all that it changes unknown, one round stands for them all.
                for inner in ir.statements_in(body):
                    if type(inner) is ir.Store and isinstance(inner.target, ir.Variable):
                        path.variables[inner.target] = None
                self.block(body, path)
        return None if isinstance(statement, ir.Break | ir.Loop | ir.Unreachable) else path

    def operate(self, operation: str, bits: int, operands: list[Known]) -> Known:
        terms = [operand for operand in operands if isinstance(operand, Term)]
        if len(terms) == len(operands):
            return self.terms.apply(operation, bits, *terms)
        address = next((each for each in operands if isinstance(each, Address)), None)
        if address and operation == "add" and terms:
            return address._replace(offset=self.terms.apply("add", bits, address.offset, *terms))
        return None

    def load(self, load: ir.Load, path: _Path) -> Known:
        source, bits = load.source, load.result.type.bits
        if isinstance(source, ir.Variable):
            return path.variables.get(source)
        if not isinstance(source, ir.Element):
            address = _as_address(self.known(source))
            return self.finder.fixed_load(address, bits) if address and load.fixed else None
        if source.storage.kind != "table":
            return None
        table = [self.terms.constant(bits, number) for number in source.storage.initial]
        return self.operate("element", bits, [self.known(source.position), *table])

    def split(self, path: _Path, condition: ir.Operand) -> list[_Path]:
        """The paths on which the condition holds, and on which it does not."""
        holds, both = self.known(condition), self.terms.both
        if not isinstance(holds, Term):
            return [_Path(FALSE, path.possibly, dict(path.variables)) for _ in range(2)]
        return [
            _Path(both(path.surely, side), both(path.possibly, side), dict(path.variables))
            for side in (holds, self.terms.negation(holds))
        ]

    def arrive(self, label: object, path: _Path | None) -> None:
        """A path goes to the end of this scope, and so escapes those inside it."""
        for each, scope in reversed(self.scopes.items()) if path else ():
            assert path
            if each == label:
                scope.arrivals.append(path)
                return
            scope.escapes.append(path)

    def merge(self, start: _Path, scope: _OpenScope) -> _Path | None:
        """What enters a scope and does not escape it comes out at its end."""
        if not scope.arrivals:
            return None
        *others, last = scope.arrivals
        variables = dict(last.variables)
        for path in others:
            for variable, otherwise in variables.items():
                if (value := path.variables.get(variable)) != otherwise:
                    taken = path.surely if path.surely == path.possibly else None
                    choice = [taken, value, otherwise]
                    variables[variable] = self.operate("select", variable.type.bits, choice)
        surely = self.terms.unless(start.surely, (path.possibly for path in scope.escapes))
        possibly = self.terms.unless(start.possibly, (path.surely for path in scope.escapes))
        return _Path(surely, possibly, variables)
