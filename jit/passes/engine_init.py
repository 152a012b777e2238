"""Places engine set-up, so that no kernel needs an init call: partial redundancy elimination.

Each operation has said, with `Require`, which state it needs of an engine. This pass follows what
each state may be along every path. Set-up is dropped where it is certain to have been done, moved
before a loop or a call that keeps it, and tested at run time only inside loops whose paths
disagree. (Leaving it to LLVM to fold a state variable keeps those tests in every loop.)
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from ttc.ir import nodes as ir
from ttc.ir.linkage import SET_UP_FRAME

_INHERITED = "whatever it was at the start"
# For each key, the set-ups that may have run last. None is an unknown one.
_Possible: TypeAlias = frozenset[ir.Function | str | None]
_State: TypeAlias = Mapping[str, _Possible]
_PLAIN = {ir.Op, ir.RawInstruction, ir.Load, ir.Store, ir.ZoneMark, ir.Barrier, ir.AddressOf}
_UNTOUCHED: _Possible = frozenset([_INHERITED])


class _Summary(NamedTuple):
    """What a loop's body or a function does to the state that it starts with."""

    kept: dict[str, ir.Require]  # needed first and still so at the end: best done beforehand
    end: _State | None


def place_engine_init(module: ir.Module) -> None:
    """Replace each `Require` and `Assume` of the module with the set-up that has to happen."""
    placer, initial = _Placer(), module.initial_state
    *helpers, entry = module.functions
    for function in module.functions:
        placer.find_inert(function.body)
    for function in helpers:
        summary = placer.functions[function] = placer.summarise(function.body)
        function.body = placer.rewrite(function.body, _holding(summary.kept))
    start = {key: frozenset([set_up]) for key, set_up in initial.items()}
    entry.body = placer.rewrite(entry.body, start)
    for function in module.functions:
        function.body = placer.expand(function.body)
    # A tested key's variable starts at zero, which is no set-up's number, unless this says so.
    assumed: ir.Block = [ir.Assume(entry.site, key, set_up) for key, set_up in initial.items()]
    entry.body[:0] = placer.expand(assumed)


def _holding(requirements: Mapping[str, ir.Require]) -> _State:
    return {key: frozenset([require.set_up]) for key, require in requirements.items()}


def _either(a: _State | None, b: _State | None) -> _State | None:
    if a is None or b is None or a is b:
        return b if a is None else a
    return {key: a.get(key, _UNTOUCHED) | b.get(key, _UNTOUCHED) for key in {**a, **b}}


def _after(before: _State, change: _State | None) -> _State | None:
    if change is None:
        return None
    changed = {
        key: (now - _UNTOUCHED) | before.get(key, _UNTOUCHED) if _INHERITED in now else now
        for key, now in change.items()
    }
    return {**before, **changed}


class _Test(NamedTuple):
    """Set-up that is needed only on some of the paths that lead here."""

    require: ir.Require


class _Walk:
    """One pass over a body, from a given state."""

    def __init__(self, placer: "_Placer") -> None:
        self.placer = placer
        self.first_needs: dict[str, list[ir.Require]] = {}
        self.left: dict[int | None, _State | None] = {}  # by label; None is the function's end
        self.loop_depth = 0
        self.tested: list[str] = []  # the keys of each `_Test`

    def block(self, body: ir.Block, state: _State | None) -> tuple[ir.Block, _State | None]:
        out: ir.Block = []
        inert = self.placer.inert
        for statement in body:
            if state is None or type(statement) in _PLAIN or id(statement) in inert:
                out.append(statement)
            else:
                state = self.statement(statement, state, out)
        return out, state

    def statement(self, statement: ir.Statement, state: _State, out: ir.Block) -> _State | None:
        after: _State | None = state
        match statement:
            case ir.Require():
                return self.require(statement, state, out)
            case ir.Assume(key=key, set_up=set_up):
                after = {**state, key: frozenset([set_up])}
            case ir.Call(callee=ir.Function() as callee):
                summary = self.placer.functions[callee]
                for require in summary.kept.values():
                    state = self.require(require._replace(site=statement.site), state, out)
                after = _after(state, summary.end)
            case ir.If():
                then, after_then = self.block(statement.then, state)
                otherwise, after_otherwise = self.block(statement.otherwise, state)
                statement = ir.If(statement.site, statement.condition, then, otherwise)
                after = _either(after_then, after_otherwise)
            case ir.Scope(label=label):
                body, after = self.block(statement.body, state)
                statement, after = ir.Scope(label, body), _either(after, self.left.pop(label, None))
            case ir.Loop():
                summary = self.placer.summarise(statement.body)
                for require in summary.kept.values():
                    state = self.require(require, state, out)
                self.loop_depth += 1
                body, _ = self.block(statement.body, _either(state, _after(state, summary.end)))
                self.loop_depth -= 1
                statement, after = statement._replace(body=body), None
            case ir.Break() | ir.Return():
                target = statement.label if isinstance(statement, ir.Break) else None
                self.left[target], after = _either(self.left.get(target), state), None
            case ir.Unreachable():
                after = None
        out.append(statement)
        return after

    def require(self, require: ir.Require, state: _State, out: ir.Block) -> _State:
        possible, needed = state.get(require.key, _UNTOUCHED), frozenset([require.set_up])
        if possible == needed:
            return state
        if _INHERITED in possible:
            self.first_needs.setdefault(require.key, []).append(require)
        # Outside a loop, doing it again is smaller than asking.
        is_tested = require.set_up in possible and self.loop_depth > 0
        self.tested += [require.key] * is_tested
        out.append(_Test(require) if is_tested else require)  # type: ignore[arg-type]
        return {**state, require.key: needed}


class _Placer:
    def __init__(self) -> None:
        self.inert: dict[int, ir.Scope] = {}  # by their `id`s
        self.functions: dict[ir.Function, _Summary] = {}
        self.summaries: dict[int, tuple[ir.Block, _Summary]] = {}
        self.variables: dict[str, ir.Storage] = {}  # of the keys that are tested somewhere
        self.numbers: dict[ir.Function | None, int] = {None: 0}

    def find_inert(self, body: ir.Block) -> set[int | None]:
        """Note the scopes that no state matters to. Gives the labels that `body` breaks to, and
        None if it does anything else of concern."""
        concerns: set[int | None] = set()
        for statement in body:
            if type(statement) in _PLAIN:
                continue
            if type(statement) is ir.Break:
                concerns.add(statement.label)
            elif type(statement) is ir.Scope:
                inner = self.find_inert(statement.body)
                if inner == {statement.label}:
                    self.inert[id(statement)] = statement
                concerns |= inner - {statement.label}
            elif type(statement) is ir.If or type(statement) is ir.Loop:
                concerns.update(*map(self.find_inert, ir.blocks_of(statement)))
            else:
                concerns.add(None)
        return concerns

    def summarise(self, body: ir.Block) -> _Summary:
        """`end` is the state at a function's return, or where a loop goes round."""
        if id(body) not in self.summaries:
            walk = _Walk(self)
            _, end = walk.block(body, {})
            end = end if end is not None or None not in walk.left else walk.left[None]
            kept = {
                key: needs[0]
                for key, needs in walk.first_needs.items()
                if all(need.set_up is needs[0].set_up for need in needs)
                and (end or {}).get(key, _UNTOUCHED) <= {needs[0].set_up, _INHERITED}
            }
            self.summaries[id(body)] = (body, _Summary(kept, end))
        return self.summaries[id(body)][1]

    def rewrite(self, body: ir.Block, start: _State) -> ir.Block:
        """`body` with only the set-up that has to happen."""
        walk = _Walk(self)
        rewritten, _ = walk.block(body, start)
        for key in walk.tested:
            self.variables[key] = ir.Storage(f"set_up.{key}", "state", ir.INT, 1, (0,))
        return rewritten

    def expand(self, body: ir.Block) -> ir.Block:
        """`body` with calls in place of what is left of `Require` and `Assume`."""
        out: ir.Block = []
        for statement in body:
            if type(statement) in _PLAIN or id(statement) in self.inert:
                out.append(statement)
            elif isinstance(statement, _Test):
                out += self._tested(statement.require)
            elif isinstance(statement, ir.Require):
                out += self._performed(statement)
            elif isinstance(statement, ir.Assume):
                out += self._recorded(statement)
            else:
                for inner in ir.blocks_of(statement):
                    inner[:] = self.expand(inner)
                out.append(statement)
        return out

    def _tested(self, require: ir.Require) -> ir.Block:
        site, current, differs = _charged(require.site), ir.Value(ir.INT), ir.Value(ir.BOOL)
        return [
            ir.Load(site, current, self._variable(require.key)),
            ir.Op(site, differs, "icmp ne", (current, self._number(require.set_up))),
            ir.If(site, differs, self._performed(require), []),
        ]

    def _performed(self, require: ir.Require) -> ir.Block:
        return [ir.Call(_charged(require.site), (), require.set_up, ()), *self._recorded(require)]

    def _recorded(self, change: ir.Require | ir.Assume) -> ir.Block:
        if change.key not in self.variables:
            return []
        variable = self._variable(change.key)
        return [ir.Store(_charged(change.site), variable, self._number(change.set_up))]

    def _variable(self, key: str) -> ir.Element:
        return ir.Element(self.variables[key], ir.Literal(ir.INT, 0))

    def _number(self, set_up: ir.Function | None) -> ir.Literal:
        return ir.Literal(ir.INT, self.numbers.setdefault(set_up, len(self.numbers)))


def _charged(site: ir.DebugLoc) -> ir.DebugLoc:
    return ir.DebugLoc(SET_UP_FRAME, site.file, site.line, 0, site)
