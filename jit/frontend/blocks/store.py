"""`block.store(value)`: the loops over strips, and the tile operations inside them."""

from typing import Any

from ttc.chips.formats import ROW_MAJOR, TILE_SIDE, fp32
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
from ttc.frontend.native import Emitter
from ttc.frontend.values import Record, is_lanes

_LIBRARY = "ttc.firmware.lib."


def store(emitter: Emitter, target: Record, value: object) -> None:
    capacity = _call(emitter, "compute.dst:dst_tiles")
    try:
        assignment = read_assignment(target, value)
        _check_layout(assignment)
        steps = plan.plan(converted(emitter, assignment), capacity)
        width = strip_width(assignment, steps, capacity)
    except Refusal as refusal:
        emitter.refuse(refusal.code, refusal.message, refusal.help)

    if any(read.block.fields["_role"] != "waited" for read in blocks_of(assignment.value)):
        _call(emitter, "compute.dst:await_packs")

    def make_row(row: Any) -> None:
        emitter.loop(
            range(0, columns, width),
            lambda column: _Strip(emitter, row, column, width).make(assignment, steps),
        )

    rows, columns = assignment.target.extent
    _call(emitter, "compute.tiles:begin_store", assignment.added)
    emitter.loop(rows, make_row)
    _call(emitter, "compute.tiles:end_store", assignment.added)
    _note_effects(emitter, assignment)


def _note_effects(emitter: Emitter, assignment: Assignment) -> None:
    target = assignment.target
    emitter.note_store(describe(target), lambda block: may_overlap(Stored(block), target))
    reads = [*blocks_of(assignment.value), *[target] * assignment.added]
    is_filled = not any(may_overlap(read, target) for read in reads)
    for block, fills in (*((read, False) for read in reads), (target, is_filled)):
        if block.block.fields["_role"] == "local":
            emitter.note_local(block.block.fields["_name"], is_filled=fills)


def declares_fp32(emitter: Emitter) -> bool:
    return fp32.name in emitter.declared_formats()


def _check_layout(assignment: Assignment) -> None:
    if assignment.untilized and assignment.target.block.fields["layout"] != ROW_MAJOR:
        message = f"`untilize` makes rows, and `{describe(assignment.target)}` holds tiles"
        raise Refusal("E0354", message, "declare its buffer with `layout=ttc.ROW_MAJOR`")


def _call(emitter: Emitter, path: str, *arguments: object, **keywords: object) -> Any:
    module, name = path.split(":")
    return emitter.call(emitter.lookup(_LIBRARY + module, name), *arguments, **keywords)


class _Strip:
    """The `width` tiles of the result from (`row`, `column`) on. A slot has a Dst tile for each."""

    def __init__(self, emitter: Emitter, row: Any, column: Any, width: int) -> None:
        self.emitter = emitter
        self.row, self.column, self.width = row, column, width

    def make(self, assignment: Assignment, steps: list[plan.Step]) -> None:
        _call(self.emitter, "compute.dst:tile_regs_acquire")
        for step in steps:
            self._run(step)
        _call(self.emitter, "compute.dst:tile_regs_commit")
        _call(self.emitter, "compute.dst:tile_regs_wait")
        if assignment.untilized:
            self._tiles("store_rows", 0, assignment.target.block, self.row, self.column, self.width)
        else:
            self._tiles("store", 0, self._under(assignment.target), self.width)
        _call(self.emitter, "compute.dst:tile_regs_release")

    def _run(self, step: plan.Step) -> None:
        dst = step.slot * self.width
        match step:
            case plan.Clear():
                self._tiles("clear", dst, self.width)
            case plan.Load(source=source):
                self._load(source, dst)
            case plan.Combine(symbol=symbol, left=left, right=right, accumulate=accumulate):
                strips = self._under(left), self._under(right)
                broadcast = BROADCASTS.get(right.view, 0)
                self._tiles("combine", symbol, *strips, dst, self.width, broadcast, accumulate)
            case plan.Multiply():
                self._multiply(step, dst)
            case plan.Reduce():
                self._reduce(step, dst)
            case plan.Fused():
                self._fuse(step, dst)

    def _load(self, source: Stored, dst: int) -> None:
        if source.view == "tilize":
            self._tiles("tilize", source.block, self.row, self.column, dst, self.width)
        elif source.view in BROADCASTS:
            self._tiles("spread", self._under(source), BROADCASTS[source.view], dst, self.width)
        else:
            self._tiles("copy", self._under(source), dst, self.width, source.view == "T")

    def _multiply(self, step: plan.Multiply, dst: int) -> None:
        left, right, _ = step.product
        strips = self._at(left, self.row, 0), self._at(right, 0, self.column)
        down, depth = _steps(right)[0], left.extent[1]
        self._tiles("multiply_along", *strips, down, depth, dst, self.width, right.view == "T")

    def _reduce(self, step: plan.Reduce, dst: int) -> None:
        kind, axis, operand, _ = step.reduction
        rows, columns = operand.extent

        def reduce_one(i: Any) -> None:
            down = self.row if axis == "row" else 0
            across = self.emitter.binary("+", self.column, i) if axis == "col" else 0
            count, lines = 1 if axis == "col" else columns, 1 if axis == "row" else rows
            tile = self.emitter.binary("+", dst, i)
            self._tiles("reduce", kind, axis, self._at(operand, down, across), tile, count, lines)

        self.emitter.loop(self.width, reduce_one)

    def _fuse(self, step: plan.Fused, dst: int) -> None:
        emitter = self.emitter
        if emitter.target.risc != "trisc1":
            return
        known = {
            node: _call(emitter, "sfpu.dst:read_lanes", slot * self.width - dst)
            for node, slot in step.inputs.items()
        }

        def as_lanes(result: Any) -> Any:
            """A function may give a mere number, and operators must still treat it as a block."""
            return result if is_lanes(result) else _call(emitter, "sfpu.lanes:as_lanes", result)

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
        _call(emitter, "compute.dst:select_tile", dst)
        _call(emitter, "sfpu.dst:write_lanes", lanes(step.tree), 0, self.width, origin)

    def _under(self, source: Stored) -> Any:
        """The tiles of `source` that line up with this strip."""
        return self._at(source, self.row, self.column)

    def _at(self, source: Stored, row: Any, column: Any) -> Any:
        binary = self.emitter.binary
        down, across = _steps(source)
        first = binary("+", binary("*", row, down), binary("*", column, across))
        return self._tiles("Strip", source.block, first, across)

    def _tiles(self, name: str, *arguments: object) -> Any:
        return _call(self.emitter, f"compute.tiles:{name}", *arguments)


def _steps(source: Stored) -> tuple[int, int]:
    """How many tiles on in memory the next row and the next column of the view are."""
    stride = source.block.fields["_stride"]
    if source.view == "T":
        return 1, stride
    rows, columns = source.shape
    return stride if rows else 0, 1 if columns else 0
