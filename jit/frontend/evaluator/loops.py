"""`for` and `while`. A `range` stays a loop; tuples and `ttc.unroll` are repeated."""

import ast
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NoReturn

from ttc.frontend import ir, limits
from ttc.frontend.bindings import assigned_names
from ttc.frontend.evaluator import expressions, integers, joins, operators, sequences, statements
from ttc.frontend.evaluator.context import Context, Jumped
from ttc.frontend.evaluator.joins import Join, Mismatch
from ttc.frontend.shrinking import Candidate
from ttc.frontend.values import SCALARS, SEQUENCES, Range, Unrolled, Unusable, parts, rebuild

Body = Callable[[Any], object]
_LOST = Unusable(
    "E0212",
    "is assigned in this loop, and only numbers can be carried from one round to the next",
    "assign it before this line in every round, or repeat the loop with `ttc.unroll`",
)


class _WrongGuess(Exception):
    """`total = 0` was taken for an `int`, and then met a `u32`."""


def execute_for(cx: Context, node: ast.For) -> None:
    iterable = sequences.iterable(cx, expressions.evaluate(cx, node.iter))
    finished = Join(cx)

    def body(item: Any) -> None:
        statements.assign(cx, node.target, item)
        _run_body(cx, node, finished)

    def whole() -> None:
        if type(iterable) is Unrolled and not cx.folding:
            _unroll(cx, node, iterable.items, body)
        else:
            walk(cx, iterable, body, _assigned_in(node))
        statements.execute_block(cx, node.orelse)

    finished.run(cx, whole)


def execute_while(cx: Context, node: ast.While) -> None:
    finished = Join(cx)

    def one_round(done: Join) -> None:
        joins.branch(cx, operators.condition(cx, node.test), lambda: None, lambda: done.jump(cx))
        _run_body(cx, node, finished)

    def rounds(done: Join) -> NoReturn:
        while cx.folding:
            one_round(done)
        _repeat(cx, _assigned_in(node), lambda: one_round(done), finite=False)

    def whole() -> None:
        done = Join(cx)
        done.run(cx, lambda: rounds(done))
        statements.execute_block(cx, node.orelse)

    finished.run(cx, whole)


def _run_body(cx: Context, node: ast.For | ast.While, finished: Join) -> None:
    frame, next_round = cx.frame, Join(cx)
    outer = frame.loops
    frame.loops = (*outer, (finished, next_round))
    next_round.run(cx, lambda: statements.execute_block(cx, node.body))
    frame.loops = outer


@lru_cache(maxsize=4096)
def _assigned_in(node: ast.For | ast.While) -> dict[str, bool]:
    return assigned_names([node.target if isinstance(node, ast.For) else node.test, *node.body])


def _unroll(cx: Context, node: ast.For, items: Any, body: Body) -> None:
    frame, file = cx.frame, cx.frame.file
    can_roll = not file.library and type(items) not in SEQUENCES
    rolled = can_roll and any(
        node.lineno <= line <= (node.iter.end_lineno or 0) and _same_file(cx, name)
        for name, line in cx.shared.options.roll
    )
    copies = sequences.items(cx, items, None if rolled else limits.UNROLL)
    hazards, outer = cx.shrinking.hazards, frame.copy

    def one_copy(item: Any) -> None:
        if not rolled and not file.library:
            frame.copy = cx.unrolled_rounds = cx.unrolled_rounds + 1
        body(item)

    try:
        walk(cx, items if rolled else copies, one_copy, _assigned_in(node))
    finally:
        frame.copy = outer
    candidate = Candidate("roll", "", file.name, node.lineno)
    if rolled:
        cx.shrinking.copies[candidate] += len(copies)
    elif can_roll:
        cx.shrinking.note(candidate, len(copies), hazards, leaks=True)


def _same_file(cx: Context, given: str) -> bool:
    """The cache knows a file by its name from the kernel's folder, so only that is compared."""
    ours, theirs = (
        [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        for name in (cx.frame.file.name, given)
    )
    return all(a == b for a, b in zip(reversed(ours), reversed(theirs), strict=False))


def walk(cx: Context, iterable: Any, body: Body, assigned: dict[str, bool]) -> None:
    """Run `body` on each item. `assigned` is what it may bind, as `assigned_names` gives it."""
    if type(iterable) is Unrolled:
        iterable = iterable.items
    if type(iterable) in SEQUENCES or cx.folding:
        for item in sequences.items(cx, iterable):
            body(item)
    elif type(iterable) is Range:
        _count(cx, iterable, body, assigned)
    else:
        positions = Range(0, sequences.length(cx, iterable), 1)
        _count(cx, positions, lambda at: body(sequences.item(cx, iterable, at)), assigned)


def _count(cx: Context, bounds: Range, body: Body, assigned: dict[str, bool]) -> None:
    """A loop with its test at the bottom, so that what the body binds is known after it."""
    known = sequences.known_range(bounds)
    if known is not None and not known[1:]:
        for item in sequences.items(cx, bounds):
            body(item)
        return
    start, stop, step = sequences.typed_bounds(cx, bounds)
    upward = operators.compare(cx, ">", step, 0)
    natural = integers.is_natural(start) and (upward is True or integers.is_natural(stop))
    if isinstance(stop, ir.Literal) and stop.number == -1 and upward is False:
        natural = True
    counter = ir.Variable(start.type, natural)
    done = Join(cx)

    def leave_unless(more: Any) -> None:
        joins.branch(cx, more, lambda: None, lambda: done.jump(cx))

    def one_round() -> None:
        index = joins.read(cx, counter)
        body(index)
        leave_unless(_has_next(cx, index, stop, step, upward, known))
        addition = "add nsw" if start.type.signed else "add"
        joins.assign(cx, counter, cx.compute(addition, start.type, index, _as(cx, step, start)))

    def rounds() -> NoReturn:
        leave_unless(
            joins.branch(
                cx,
                upward,
                lambda: integers.compare(cx, "<", start, stop),
                lambda: integers.compare(cx, ">", start, stop),
            )
        )
        joins.assign(cx, counter, start)
        _repeat(cx, assigned, one_round, finite=True)

    done.run(cx, rounds)


def _as(cx: Context, scalar: Any, like: ir.Operand) -> ir.Operand:
    return integers.convert(cx, scalar, like.type)


def _has_next(
    cx: Context, index: ir.Value, stop: ir.Operand, step: Any, upward: Any, known: range | None
) -> Any:
    """Whether another round follows. `index + step` may wrap, so it is never ordered."""
    stride = integers.number(step)
    if known is not None or stride in (1, -1):
        end = stop if known is None else _as(cx, known[-1] + known.step, stop)
        following = cx.compute("add", index.type, index, _as(cx, step, stop))
        if known is None or abs(known[-1] + known.step - known.start) < 1 << index.type.bits:
            return integers.compare(cx, "!=", following, end)
    unsigned = ir.U64 if index.type.bits == 64 else ir.U32
    here, there, stride = (integers.convert(cx, part, unsigned) for part in (index, stop, step))

    def further_than(a: Any, b: Any, distance: Any) -> Any:
        return integers.compare(cx, ">", integers.arithmetic(cx, "-", a, b), distance)

    return joins.branch(
        cx,
        upward,
        lambda: further_than(there, here, stride),
        lambda: further_than(here, there, integers.arithmetic(cx, "-", 0, stride)),
    )


def _repeat(
    cx: Context, assigned: dict[str, bool], one_round: Callable[[], None], finite: bool
) -> NoReturn:
    """Emit a loop. What a round changes is carried in variables, whose types are first guessed."""
    frame = cx.frame
    entry = {name: frame.names.get(name, joins.SOMETIMES_UNBOUND) for name in assigned}
    patterns = {name: _first_guess(entry[name], is_read) for name, is_read in assigned.items()}
    arrivals = [(join, len(join.arrivals)) for join in cx.open_joins]
    guessed_wrong = True

    def guess_again(name: str, other: ir.Type) -> None:
        if other.holds(entry[name]):
            patterns[name] = ir.Variable(other)
            raise _WrongGuess(patterns)

    def attempt() -> None:
        nonlocal guessed_wrong
        at_head = {name: joins.read(cx, pattern) for name, pattern in patterns.items()}
        frame.names.update(at_head)
        for name, value in at_head.items():
            if type(value) is not ir.Value:
                continue
            if type(entry[name]) is int and value.type == ir.INT:
                cx.guessed_types[value] = partial(guess_again, name)
            elif type(entry[name]) is ir.Value and entry[name] in cx.guessed_types:
                cx.guessed_types[value] = cx.guessed_types[entry[name]]
        one_round()
        for name, pattern in patterns.items():
            if type(pattern) is not Unusable and not _fits(pattern, frame.names[name]):
                guessed_wrong = True
                patterns[name] = _second_guess(entry[name], pattern, frame.names[name])
        for name, pattern in patterns.items():
            if not guessed_wrong and type(pattern) is not Unusable:
                joins.assign(cx, pattern, frame.names[name])

    while guessed_wrong:
        guessed_wrong = False
        for join, count in arrivals:
            del join.arrivals[count:]
        known_guesses = dict(cx.guessed_types)
        try:
            body = cx.nested(attempt)
        except _WrongGuess as wrong:
            if wrong.args[0] is not patterns:
                raise
            guessed_wrong = True
        finally:
            cx.guessed_types = known_guesses
    for name, pattern in patterns.items():
        if type(pattern) is not Unusable:
            joins.assign(cx, pattern, entry[name])
    cx.emit(ir.Loop(cx.site, body, finite))
    raise Jumped


def _first_guess(value: Any, is_read: bool) -> Any:
    """Numbers are taken to change, even in tuples; the constant parts of records are not."""
    kind = type(value)
    if kind in SCALARS:
        guess = integers.type_of(value) or integers.smallest_type(value)
        return ir.Variable(guess) if guess else value
    if kind in SEQUENCES:
        guesses = [_first_guess(part, is_read) for part in value]
        return _LOST if _LOST in guesses else rebuild(value, guesses)
    return value if is_read or kind is Unusable else _LOST


def _fits(pattern: Any, value: Any) -> bool:
    try:
        return _types(joins.generalise([_sample(pattern), value])) == _types(pattern)
    except Mismatch:
        return False


def _second_guess(entry: Any, pattern: Any, value: Any) -> Any:
    """A pattern that also holds `value`: wider than the last, so that guessing ends."""
    try:
        return _any_sign(joins.generalise([_sample(pattern), value]))
    except Mismatch as mismatch:
        # A constant that was taken for an `int` may start a variable of another type.
        own = integers.type_of(value) if type(value) in SCALARS else None
        if type(entry) is int and _types(pattern) == [ir.INT] and own and own.holds(entry):
            return ir.Variable(own)
        return mismatch.unusable()


def _sample(pattern: Any) -> Any:
    return _map_variables(pattern, lambda variable: ir.Value(variable.type))


def _any_sign(pattern: Any) -> Any:
    return _map_variables(pattern, lambda variable: ir.Variable(variable.type))


def _map_variables(pattern: Any, change: Callable[[ir.Variable], Any]) -> Any:
    if type(pattern) is ir.Variable:
        return change(pattern)
    inner = parts(pattern)
    if inner is None:
        return pattern
    return rebuild(pattern, [_map_variables(part, change) for part in inner])


def _types(pattern: Any) -> Sequence[ir.Type | None]:
    inner = parts(pattern)
    if inner is None:
        return [pattern.type if type(pattern) is ir.Variable else None]
    return [found for part in inner for found in _types(part)]
