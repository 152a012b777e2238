"""`block.store(value)`: the loops over strips, and the tile operations inside them."""

from typing import Any

from ttc.chips.formats import ROW_MAJOR, TILE_SIDE
from ttc.frontend.blocks import plan
from ttc.frontend.blocks.integers import converted
from ttc.frontend.blocks.strips import may_overlap, strip_width
from ttc.frontend.blocks.tree import (
    BROADCASTS,
    Apply,
    Assignment,
    Node,
    Refusal,
    Scalar,
    Stored,
    blocks_of,
    describe,
    read_assignment,
)
from ttc.frontend.library import Routine
from ttc.frontend.native import Emitter
from ttc.frontend.values import Record, is_lanes


def store(emitter: Emitter, target: Record, value: object) -> None:
    """Plan `target.store(value)`, and emit this RISC's part of it."""
    capacity = emitter.run(Routine.DST_TILES)
    try:
        assignment = read_assignment(emitter, target, value)
        _check_layout(assignment)
        steps = plan.plan(converted(emitter, assignment), capacity)
        width = strip_width(assignment, steps, capacity)
    except Refusal as refusal:
        emitter.refuse(refusal.code, refusal.message, refusal.help)

    if any(read.ref.role != "waited" for read in blocks_of(assignment.value)):
        emitter.run(Routine.AWAIT_PACKS)

    def make_row(row: Any) -> None:
        emitter.loop(
            range(0, columns, width),
            lambda column: _Strip(emitter, row, column, width).make(assignment, steps),
        )

    rows, columns = assignment.target.extent
    emitter.run(Routine.BEGIN_STORE, assignment.added)
    emitter.loop(rows, make_row)
    emitter.run(Routine.END_STORE, assignment.added)
    _note_effects(emitter, assignment)


def _note_effects(emitter: Emitter, assignment: Assignment) -> None:
    target = assignment.target
    emitter.note_store(describe(target), lambda block: may_overlap(block, target.ref))
    reads = [*blocks_of(assignment.value), *[target] * assignment.added]
    is_filled = not any(may_overlap(read.ref, target.ref) for read in reads)
    for block, fills in (*((read, False) for read in reads), (target, is_filled)):
        if block.ref.role == "local":
            emitter.note_local(block.ref.name, is_filled=fills)


def _check_layout(assignment: Assignment) -> None:
    if assignment.untilized and assignment.target.ref.layout != ROW_MAJOR:
        message = f"`untilize` makes rows, and `{describe(assignment.target)}` holds tiles"
        raise Refusal("E0354", message, "declare its buffer with `layout=ttc.ROW_MAJOR`")


class _Strip:
    """The `width` tiles of the result from (`row`, `column`) on. A slot has a Dst tile for each."""

    def __init__(self, emitter: Emitter, row: Any, column: Any, width: int) -> None:
        self.emitter, self.run = emitter, emitter.run
        self.row, self.column, self.width = row, column, width

    def make(self, assignment: Assignment, steps: list[plan.Step]) -> None:
        """Compute the strip in a half of Dst, and pack it."""
        self.run(Routine.TILE_REGS_ACQUIRE)
        for step in steps:
            self._step(step)
        self.run(Routine.TILE_REGS_COMMIT)
        self.run(Routine.TILE_REGS_WAIT)
        if assignment.untilized:
            self.run(
                Routine.STORE_ROWS, 0, assignment.target.block, self.row, self.column, self.width
            )
        else:
            self.run(Routine.STORE, 0, self._under(assignment.target), self.width)
        self.run(Routine.TILE_REGS_RELEASE)

    def _step(self, step: plan.Step) -> None:
        dst = step.slot * self.width
        match step:
            case plan.Clear():
                self.run(Routine.CLEAR, dst, self.width)
            case plan.Load(source=source):
                self._load(source, dst)
            case plan.Combine(symbol=symbol, left=left, right=right, accumulate=accumulate):
                strips = self._under(left), self._under(right)
                broadcast = BROADCASTS.get(right.view, 0)
                self.run(Routine.COMBINE, symbol, *strips, dst, self.width, broadcast, accumulate)
            case plan.Multiply():
                self._multiply(step, dst)
            case plan.Reduce():
                self._reduce(step, dst)
            case plan.Fused():
                self._fuse(step, dst)

    def _load(self, source: Stored, dst: int) -> None:
        if source.view == "tilize":
            self.run(Routine.TILIZE, source.block, self.row, self.column, dst, self.width)
        elif source.view in BROADCASTS:
            self.run(Routine.SPREAD, self._under(source), BROADCASTS[source.view], dst, self.width)
        else:
            self.run(Routine.COPY, self._under(source), dst, self.width, source.view == "T")

    def _multiply(self, step: plan.Multiply, dst: int) -> None:
        left, right, _ = step.product
        strips = self._at(left, self.row, 0), self._at(right, 0, self.column)
        down, depth = _steps(right)[0], left.extent[1]
        self.run(Routine.MULTIPLY_ALONG, *strips, down, depth, dst, self.width, right.view == "T")

    def _reduce(self, step: plan.Reduce, dst: int) -> None:
        kind, axis, operand, _ = step.reduction
        rows, columns = operand.extent

        def reduce_one(i: Any) -> None:
            down = self.row if axis == "row" else 0
            across = self.emitter.binary("+", self.column, i) if axis == "col" else 0
            count, lines = 1 if axis == "col" else columns, 1 if axis == "row" else rows
            tile = self.emitter.binary("+", dst, i)
            self.run(
                Routine.REDUCE, kind, axis, self._at(operand, down, across), tile, count, lines
            )

        self.emitter.loop(self.width, reduce_one)

    def _fuse(self, step: plan.Fused, dst: int) -> None:
        emitter = self.emitter
        if emitter.target.risc != "trisc1":
            return
        known = {
            node: emitter.run(Routine.READ_LANES, slot * self.width - dst)
            for node, slot in step.inputs.items()
        }

        def as_lanes(result: Any) -> Any:
            """A function may give a mere number, and operators must still treat it as a block."""
            return result if is_lanes(result) else emitter.run(Routine.AS_LANES, result)

        def lanes(node: Node) -> Any:
            if isinstance(node, Scalar):
                return node.value
            if node not in known:
                assert isinstance(node, Apply)
                operands = [lanes(operand) for operand in node.operands]
                if isinstance(node.function, str):
                    known[node] = emitter.binary(node.function, *operands)
                else:
                    known[node] = as_lanes(emitter.call(node.function, *operands))
            return known[node]

        origin = tuple(emitter.binary("*", tile, TILE_SIDE) for tile in (self.row, self.column))
        emitter.run(Routine.SELECT_TILE, dst)
        emitter.run(Routine.WRITE_LANES, lanes(step.tree), 0, self.width, origin)

    def _under(self, source: Stored) -> Any:
        """The tiles of `source` that line up with this strip."""
        return self._at(source, self.row, self.column)

    def _at(self, source: Stored, row: Any, column: Any) -> Any:
        binary = self.emitter.binary
        down, across = _steps(source)
        first = binary("+", binary("*", row, down), binary("*", column, across))
        return self.run(Routine.STRIP, source.block, first, across)


def _steps(source: Stored) -> tuple[int, int]:
    """How many tiles on in memory the next row and the next column of the view are."""
    stride = source.ref.stride
    if source.view == "T":
        return 1, stride
    rows, columns = source.shape
    return stride if rows else 0, 1 if columns else 0
