"""Where paths meet: what differs between them becomes a variable, SSA's phi."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count, repeat
from operator import is_not
from typing import Any, NamedTuple, NoReturn

from ttc.frontend.evaluator import integers, shadows, widths
from ttc.frontend.evaluator.context import Context, PathTerminated
from ttc.frontend.values import (
    ABSENT,
    SCALARS,
    Poison,
    Record,
    describe,
    form,
    identity,
    is_lanes,
    parts,
    rebuild,
)
from ttc.ir import nodes as ir

LABELS = count(1)  # they depend on what this process has built before, and so reach no output
SOMETIMES_UNBOUND = Poison(
    "E0202",
    "is not assigned on every path that leads here",
    "give it a value before the branch or loop",
)


class Mismatch(Exception):
    """Values that no variable can hold in turn."""

    def poison(self) -> Poison:
        """The value to bind instead, which explains the mismatch if it is ever used."""
        first, second = self.args
        if type(first) is Poison or type(second) is Poison:
            return first if type(first) is Poison else second
        if type(first) in SCALARS and type(second) in SCALARS:
            help = "give it one type on every path, with a cast such as `u32(...)`"
        elif is_lanes(first):
            help = "lanes cannot vary at run time: loop with `ttc.unroll`, choose with `where`"
        else:
            help = "only numbers can differ at run time: use the value inside each branch"
        kinds = (describe(first), describe(second))
        other = "a different one" if kinds[0] == kinds[1] else kinds[1]
        return Poison("E0212", f"is {kinds[0]} on one path and {other} on another", help)


class _Arrival(NamedTuple):
    leave: ir.Break | None
    names: dict[str, Any]
    value: Any


class Join:
    """A point further on, which any number of paths may jump to."""

    __slots__ = ("arrivals", "block", "label", "open_cleanups", "start")

    def __init__(self, cx: Context) -> None:
        self.block = cx.code.block
        self.start = len(cx.code.block)
        self.open_cleanups = len(cx.frame.nesting.cleanups)
        self.arrivals: list[_Arrival] = []
        self.label = next(LABELS)

    def jump(self, cx: Context, value: Any = None) -> NoReturn:
        """End this path here, leaving the `with` blocks in between."""
        frame = cx.frame
        while len(frame.nesting.cleanups) > self.open_cleanups:
            *outer, cleanup = frame.nesting.cleanups
            frame.nesting = frame.nesting._replace(cleanups=tuple(outer))
            cleanup.leave()
        leave = None
        if self.arrivals or cx.code.block is not self.block or self._crossed(cx):
            leave = ir.Break(cx.site, self.label, [])
            cx.emit(leave)
        self.arrivals.append(_Arrival(leave, frame.names, value))
        raise PathTerminated

    def _crossed(self, cx: Context) -> bool:
        """Whether another path is still to be evaluated between here and the join."""
        return any(join.arrivals for join in cx.code.open_joins if join.label > self.label)

    def run(self, cx: Context, body: Callable[[], Any], merge_names: bool = True) -> Any:
        """Evaluate `body`, whose end is one more path, and go on from where they all meet."""
        frame = cx.frame
        node, nesting = frame.node, frame.nesting
        cx.code.open_joins.append(self)
        try:
            value = body()
            if not self.arrivals:
                return value
            self.jump(cx, value)
        except PathTerminated:
            if not self.arrivals:
                raise
        finally:
            cx.code.open_joins.pop()
        cx.frame = frame
        frame.node, frame.nesting = node, nesting
        return self._close(cx, merge_names)

    def _close(self, cx: Context, merge_names: bool) -> Any:
        first, *others = self.arrivals
        cx.frame.names = first.names
        if first.leave is None:
            return first.value
        self.block[self.start :] = [ir.Scope(self.label, self.block[self.start :])]
        if not others:
            return first.value
        names = cx.frame.names = dict(first.names)
        differing: set[str] = set()
        for other in others:
            names.update(other.names)
            differing.update(_differing(first.names, other.names))
        for name in [*filter(differing.__contains__, names)] if differing else ():
            values = [arrival.names.get(name, SOMETIMES_UNBOUND) for arrival in self.arrivals]
            names[name] = self._merge(cx, values, name) if merge_names else SOMETIMES_UNBOUND
        return self._merge(cx, [arrival.value for arrival in self.arrivals], None)

    def _merge(self, cx: Context, values: Sequence[Any], name: str | None) -> Any:
        try:
            pattern = widths.merged(cx, generalise(values), values, name)
        except Mismatch as mismatch:
            return mismatch.poison()
        after = cx.code.block
        for arrival, value in zip(self.arrivals, values, strict=True):
            assert arrival.leave is not None
            cx.code.block = arrival.leave.moves
            assign(cx, pattern, value)
        cx.code.block = after
        return read(cx, pattern)


def _differing(first: dict[str, Any], second: dict[str, Any]) -> Iterator[str]:
    """The names that do not hold the same on two paths. Most do, so no loop here is Python's."""
    for one, other in ((first, second), (second, first)):
        yield from compress(one, map(is_not, one.values(), map(other.get, one, repeat(ABSENT))))


def branch(
    cx: Context, condition: ir.Value | bool, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    """Evaluate one side or, if only run time can tell, both. Gives the value of the side taken."""
    if isinstance(condition, bool):
        return then() if condition else otherwise()
    join = Join(cx)

    def both() -> NoReturn:
        site = cx.site
        taken = cx.nested(lambda: join.jump(cx, then()))
        cx.emit(ir.If(site, condition, taken, cx.nested(lambda: join.jump(cx, otherwise()))))
        raise PathTerminated

    return join.run(cx, both)


def generalise(values: Sequence[Any]) -> Any:
    """A pattern for `values`: their common form, with a `Variable` wherever they differ."""
    first = values[0]
    if all(value is first for value in values):
        return first
    if is_lanes(first):
        raise Mismatch(first, next(value for value in values if value is not first))
    inner = parts(first)
    if inner is None:
        if all(parts(value) is None and identity(value) == identity(first) for value in values):
            return first
        return _variable_for(values)
    for value in values:
        if form(value) != form(first) or len(parts(value) or ()) != len(inner):
            raise Mismatch(first, value)
    columns = zip(*(parts(value) or () for value in values), strict=True)
    try:
        return rebuild(first, [generalise(column) for column in columns])
    except Mismatch:
        if type(first) is Record:  # its fields mean nothing to the user
            raise Mismatch(first, first) from None
        raise


def _variable_for(values: Sequence[Any]) -> ir.Variable:
    for value in values:
        if type(value) not in SCALARS:
            raise Mismatch(values[0], values[1] if value is values[0] else value)
    constants = [value for value in values if type(value) is int]
    typed = [value for value in values if type(value) is not int]
    common = None
    for value in typed:
        own = integers.type_of(value)
        assert own is not None
        common = integers.wider(common or own, own)
        if common is None:
            raise Mismatch(typed[0], value)
    if constants and common in (None, ir.BOOL):
        common = integers.smallest_type(*constants)
    for constant in constants:
        if common is None or (common != ir.FLOAT and not common.holds(constant)):
            raise Mismatch(constant, typed[0] if typed else constant)
    assert common is not None
    return shadows.variable_for(common, values, all(map(integers.is_non_negative, values)))


def assign(cx: Context, pattern: Any, value: Any) -> None:
    """Store the parts of `value` into the variables of a pattern."""
    if type(pattern) is ir.Variable:
        cx.emit(ir.Store(cx.site, pattern, integers.convert(cx, value, pattern.type)))
        if pattern.shadow and shadows.are_kept(cx):
            assign(cx, pattern.shadow, shadows.of(cx, value, pattern.type))
    elif pattern is not value:
        for inner, part in zip(parts(pattern) or (), parts(value) or (), strict=True):
            assign(cx, inner, part)


def read(cx: Context, pattern: Any) -> Any:
    """The value that the variables of a pattern now hold."""
    if type(pattern) is ir.Variable:
        result = ir.Value(pattern.type, pattern.non_negative)
        cx.emit(ir.Load(cx.site, result, pattern))
        if pattern.shadow and shadows.are_kept(cx):
            result.shadow = read(cx, pattern.shadow)
        return result
    inner = parts(pattern)
    return pattern if inner is None else rebuild(pattern, [read(cx, part) for part in inner])
