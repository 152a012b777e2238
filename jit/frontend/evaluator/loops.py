"""`for` and `while`. A `range` stays a loop; tuples and `ttc.unroll` are repeated."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn

from ttc.frontend.bindings import assigned_names
from ttc.frontend.evaluator import (
    expressions,
    integers,
    loop_carried,
    operators,
    phi,
    sequences,
    statements,
)
from ttc.frontend.evaluator.context import Context
from ttc.frontend.shrinking import Candidate
from ttc.frontend.values import Range, Unrolled
from ttc.ir import limits
from ttc.ir import nodes as ir

Body = Callable[[Any], object]


def execute_for(cx: Context, node: ast.For) -> None:
    """A `for` statement, with its `else`."""
    iterable = sequences.iterable(cx, expressions.evaluate(cx, node.iter))
    finished = phi.Join(cx)

    def body(item: Any) -> None:
        statements.assign(cx, node.target, item)
        _run_body(cx, node, finished)

    def whole() -> None:
        if type(iterable) is Unrolled and not cx.mode.folding:
            _unroll(cx, node, iterable.items, body)
        else:
            walk(cx, iterable, body, _assigned_in(node))
        statements.execute_block(cx, node.orelse)

    finished.run(cx, whole)


def execute_while(cx: Context, node: ast.While) -> None:
    """A `while` statement. It runs at compile time only while folding."""
    finished = phi.Join(cx)

    def one_round(done: phi.Join) -> None:
        phi.branch(cx, operators.condition(cx, node.test), lambda: None, lambda: done.jump(cx))
        _run_body(cx, node, finished)

    def rounds(done: phi.Join) -> NoReturn:
        while cx.mode.folding:
            one_round(done)
        loop_carried.repeat(cx, _assigned_in(node), lambda: one_round(done), finite=False)

    def whole() -> None:
        done = phi.Join(cx)
        done.run(cx, lambda: rounds(done))
        statements.execute_block(cx, node.orelse)

    finished.run(cx, whole)


def _run_body(cx: Context, node: ast.For | ast.While, finished: phi.Join) -> None:
    frame, next_round = cx.frame, phi.Join(cx)
    outer = frame.nesting
    frame.nesting = outer._replace(loops=(*outer.loops, (finished, next_round)))
    next_round.run(cx, lambda: statements.execute_block(cx, node.body))
    frame.nesting = outer


@lru_cache(maxsize=4096)
def _assigned_in(node: ast.For | ast.While) -> dict[str, bool]:
    return assigned_names([node.target if isinstance(node, ast.For) else node.test, *node.body])


def _unroll(cx: Context, node: ast.For, items: Any, body: Body) -> None:
    frame, file = cx.frame, cx.frame.file
    can_roll = not file.library and not sequences.is_listed(items)
    rolled = can_roll and any(
        node.lineno <= line <= (node.iter.end_lineno or 0) and _same_file(cx, name)
        for name, line in cx.shared.options.roll
    )
    copies = sequences.known_length(cx, items, limits.SEQUENCE_LENGTH if rolled else limits.UNROLL)
    before, outer = cx.shrinking.width_dependent, frame.copy

    def one_copy(item: Any) -> None:
        if not rolled and not file.library:
            frame.copy = cx.unrolled_rounds = cx.unrolled_rounds + 1
        body(item)

    try:
        walk(cx, items if rolled else Unrolled(items), one_copy, _assigned_in(node))
    finally:
        frame.copy = outer
    candidate = Candidate("roll", "", file.name, node.lineno)
    if rolled:
        cx.shrinking.copies[candidate] += copies
    elif can_roll:
        cx.shrinking.note(candidate, copies, before, leaks=True)


def _same_file(cx: Context, given: str) -> bool:
    """The cache knows a file by its name from the kernel's folder, so only that is compared."""
    ours, theirs = (
        [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        for name in (cx.frame.file.name, given)
    )
    return all(a == b for a, b in zip(reversed(ours), reversed(theirs), strict=False))


def walk(cx: Context, iterable: Any, body: Body, assigned: dict[str, bool]) -> None:
    """Run `body` on each item. `assigned` is what it may bind, as `assigned_names` gives it."""
    if cx.mode.folding or type(iterable) is Unrolled or sequences.is_listed(iterable):
        for item in sequences.each(cx, iterable):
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
    non_negative = integers.is_non_negative(start) and (
        upward is True or integers.is_non_negative(stop)
    )
    if isinstance(stop, ir.Literal) and stop.number == -1 and upward is False:
        non_negative = True
    counter = ir.Variable(start.type, non_negative)
    done = phi.Join(cx)

    def leave_unless(more: Any) -> None:
        phi.branch(cx, more, lambda: None, lambda: done.jump(cx))

    def one_round() -> None:
        index = phi.read(cx, counter)
        body(index)
        leave_unless(_has_next(cx, index, stop, step, upward, known))
        addition = "add nsw" if start.type.signed else "add"
        phi.assign(cx, counter, cx.compute(addition, start.type, index, _as(cx, step, start)))

    def rounds() -> NoReturn:
        leave_unless(
            phi.branch(
                cx,
                upward,
                lambda: integers.compare(cx, "<", start, stop),
                lambda: integers.compare(cx, ">", start, stop),
            )
        )
        phi.assign(cx, counter, start)
        loop_carried.repeat(cx, assigned, one_round, finite=True)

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

    return phi.branch(
        cx,
        upward,
        lambda: further_than(there, here, stride),
        lambda: further_than(here, there, integers.arithmetic(cx, "-", 0, stride)),
    )
