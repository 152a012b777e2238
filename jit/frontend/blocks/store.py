"""`block.store(value)`: the choice of a plan, and the loops over strips."""

from typing import Any, NamedTuple

from ttc.chips.formats import fp32
from ttc.frontend.blocks import notes, plan
from ttc.frontend.blocks.emit import Strip
from ttc.frontend.blocks.integers import check_integers
from ttc.frontend.blocks.overlap import offsets
from ttc.frontend.blocks.reading import read_assignment
from ttc.frontend.blocks.strips import strip_width
from ttc.frontend.blocks.tree import (
    Apply,
    Assignment,
    Refusal,
    Stored,
    blocks_of,
)
from ttc.frontend.emitter import Emitter
from ttc.frontend.evaluator.context import Context
from ttc.frontend.library import Routine
from ttc.frontend.values import Record
from ttc.lang.planning import BlockRef

_WIDE_DST_TILES = 4


class _Way(NamedTuple):
    """A planned store. If there are several, the first whose `addend` is the target is taken."""

    assignment: Assignment
    steps: list[plan.Step]
    width: int
    addend: Stored | None


def store(emitter: Emitter, target: Record, value: object) -> None:
    """Plan `target.store(value)`, and emit this RISC's part of it."""
    capacity = emitter.run(Routine.DST_TILES)
    try:
        assignment, ways = _planned(emitter, target, value, capacity)
    except Refusal as refusal:
        emitter.refuse(refusal.code, refusal.message, refusal.help)
    _emit_first(emitter, ways, capacity)
    emitter.cx.note(notes.note_store, assignment)


def _planned(
    emitter: Emitter, target: Record, value: object, capacity: int
) -> tuple[Assignment, list[_Way]]:
    """Whole fp32 takes more of Dst. What fits only without it is still built, with a warning."""
    assignment = read_assignment(emitter, target, value, cut=False)
    check_integers(assignment, is_wide=capacity == _WIDE_DST_TILES)
    try:
        return assignment, _ways(assignment, capacity)
    except Refusal as refusal:
        ways = _ways(read_assignment(emitter, target, value, cut=True), capacity)
        message = f"this reads only 11 bits of its fp32 blocks; for all 24, {refusal.message}"
        emitter.cx.warn("E0367", message, refusal.help)
        return assignment, ways


def _ways(assignment: Assignment, capacity: int) -> list[_Way]:
    """In `t.store(t + e)` of 32-bit floats, the packers add `e` to `t`, which is then not read.

    That rounds differently, so it must not depend on whether the indices of slices are constants.
    """

    def way(planned: Assignment, addend: Stored | None = None) -> _Way:
        steps = plan.plan(planned.value, capacity, target.ref.format)
        return _Way(planned, steps, strip_width(planned, steps, capacity), addend)

    target, value, untilized, _ = assignment
    ways: list[_Way] = []
    is_wide = target.ref.format.code == fp32.code and not untilized
    if is_wide and isinstance(value, Apply) and value.function == "+":
        for addend, term in (value.operands, value.operands[::-1]):
            if isinstance(addend, Stored) and _may_coincide(addend, target):
                added = assignment._replace(value=term, added=True)
                if addend.block == target.block:
                    return [*ways, way(added)]
                ways.append(way(added, addend))
    return [*ways, way(assignment)]


def _may_coincide(a: Stored, b: Stored) -> bool:
    is_alike = (a.ref.buffer, a.ref.role, a.ref.shape) == (b.ref.buffer, b.ref.role, b.ref.shape)
    return is_alike and not a.view and not any(offsets(a.ref, b.ref))


def _emit_first(emitter: Emitter, ways: list[_Way], capacity: int) -> None:
    first, *rest = ways
    if first.addend is None:
        _emit(emitter, first, capacity)
        return
    emitter.branch(
        emitter.run(Routine.COINCIDE, first.addend.block, first.assignment.target.block),
        lambda: _emit(emitter, first, capacity),
        lambda: _emit_first(emitter, rest, capacity),
    )


def _emit(emitter: Emitter, way: _Way, capacity: int) -> None:
    assignment, steps, width, _ = way
    reads = [read.ref for read in blocks_of(assignment.value)]
    if any(read.role == "reserved" for read in reads):
        emitter.run(Routine.AWAIT_PACKS)
    locals = _bits_of(emitter, reads), _bits_of(emitter, [assignment.target.ref])
    if any(locals):
        emitter.run(Routine.ORDER_LOCALS, *locals)

    def make_row(row: Any) -> None:
        emitter.loop(
            range(0, columns, width),
            lambda column: Strip(emitter, row, column, width).make(assignment, steps, capacity),
        )

    rows, columns = assignment.target.extent
    emitter.run(Routine.ADD_WHEN_PACKING, assignment.added)
    emitter.loop(rows, make_row)


def _bits_of(emitter: Emitter, blocks: list[BlockRef]) -> int:
    """A bit for each `Local` among them. Eleven fit an instruction; later ones share those."""
    names = [block.name for block in blocks if block.role == "local"]
    return sum({1 << emitter.cx.ask(_number_of_local, name) % 11 for name in names})


def _number_of_local(cx: Context, name: str) -> int:
    return next(x.number for x in cx.shared.buffers if (x.kind, x.name) == ("local", name))
