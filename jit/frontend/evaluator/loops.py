"""`for` and `while`. A `range` stays a loop; tuples and `ttc.unroll` are repeated."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from typing import Any, NoReturn

from ttc.frontend.bindings import assigned_names, is_used_outside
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
from ttc.frontend.evaluator.frames import Nesting, OpenLoop
from ttc.frontend.shrinking import Candidate
from ttc.frontend.values import Range, Unrolled, is_constant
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
        elif not (cx.in_library or cx.mode.folding) and _has_one_round(cx, iterable):
            _one_round(cx, node, iterable, body)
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
    outer, loop = frame.nesting, OpenLoop(finished, next_round, _counters(node), _assigned_in(node))
    frame.nesting = Nesting((*outer.loops, loop), outer.cleanups, outer.charge)
    next_round.run(cx, lambda: statements.execute_block(cx, node.body))
    frame.nesting = outer


@lru_cache(maxsize=4096)
def _assigned_in(node: ast.For | ast.While) -> dict[str, bool]:
    return assigned_names([node.target if isinstance(node, ast.For) else node.test, *node.body])


@lru_cache(maxsize=4096)
def _counters(node: ast.For | ast.While) -> dict[str, bool]:
    return assigned_names([node.target] if isinstance(node, ast.For) else [])


_leaks = lru_cache(maxsize=1024)(is_used_outside)


def _has_one_round(cx: Context, iterable: Any) -> bool:
    is_known = is_constant(iterable) and not sequences.is_listed(iterable)
    return is_known and sequences.length(cx, iterable) == 1


def _one_round(cx: Context, node: ast.For, iterable: Any, body: Body) -> None:
    """One round needs no loop, unless its constants would mean something else in a longer one."""
    candidate = Candidate("loop", "", cx.frame.file.name, node.lineno)
    if candidate in cx.kept_loops:
        walk(cx, iterable, body, _assigned_in(node), is_kept=True)
    else:
        with _noted(cx, node, candidate, 1):
            walk(cx, iterable, body, _assigned_in(node))


def _unroll(cx: Context, node: ast.For, items: Any, body: Body) -> None:
    frame, file = cx.frame, cx.frame.file
    can_roll = not file.library and not sequences.is_listed(items)
    rolled = can_roll and any(
        node.lineno <= line <= (node.iter.end_lineno or 0) and _same_file(cx, name)
        for name, line in cx.shared.options.roll
    )
    copies = sequences.known_length(cx, items, limits.SEQUENCE_LENGTH if rolled else limits.UNROLL)
    candidate, outer = Candidate("roll", "", file.name, node.lineno), frame.copy
    if rolled:
        cx.shrinking.note_applied(candidate, copies)
        walk(cx, items, body, _assigned_in(node))
        return

    def numbered(item: Any) -> None:
        if not file.library:
            frame.copy = cx.unrolled_rounds = cx.unrolled_rounds + 1
        body(item)

    try:
        with _noted(cx, node, candidate, copies) if can_roll else nullcontext():
            walk(cx, Unrolled(items), numbered, {})
    finally:
        frame.copy = outer


@contextmanager
def _noted(cx: Context, node: ast.For, candidate: Candidate, copies: int) -> Iterator[None]:
    start, function = cx.shrinking.mark(), cx.frame.function
    try:
        yield
    finally:
        cx.shrinking.note(candidate, copies, start, not function or _leaks(node, function.node))


def _same_file(cx: Context, given: str) -> bool:
    """The cache knows a file by its name from the kernel's folder, so only that is compared."""
    ours, theirs = (
        [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        for name in (cx.frame.file.name, given)
    )
    return all(a == b for a, b in zip(reversed(ours), reversed(theirs), strict=False))


def walk(
    cx: Context, iterable: Any, body: Body, assigned: dict[str, bool], is_kept: bool = False
) -> None:
    """Run `body` on each item. `assigned` is what it may bind, as `assigned_names` gives it.

    A loop that `is_kept` stays one even if it has a single round.
    """
    if cx.mode.folding or type(iterable) is Unrolled or sequences.is_listed(iterable):
        for item in sequences.each(cx, iterable):
            body(item)
    elif type(iterable) is Range:
        _count(cx, iterable, body, assigned, is_kept)
    else:
        positions = Range(0, sequences.length(cx, iterable), 1)
        _count(cx, positions, lambda at: body(sequences.item(cx, iterable, at)), assigned, is_kept)


def _count(
    cx: Context, bounds: Range, body: Body, assigned: dict[str, bool], is_kept: bool
) -> None:
    """A loop with its test at the bottom, so that what the body binds is known after it."""
    known = sequences.known_range(bounds)
    if known is not None and not known[1:] and not is_kept:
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
