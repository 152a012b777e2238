"""The tile operations that carry out a plan, for one strip of the result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ttc.chips.formats import TILE_SIDE, Format, int32
from ttc.frontend.blocks import plan
from ttc.frontend.blocks.tree import BROADCASTS, Apply, Assignment, Node, Scalar, Stored
from ttc.frontend.emitter import Emitter
from ttc.frontend.library import Routine
from ttc.frontend.values import is_lanes


class Strip:
    """The `width` tiles of the result from (`row`, `column`) on. A slot has a Dst tile for each."""

    def __init__(self, emitter: Emitter, row: Any, column: Any, width: int) -> None:
        self.emitter, self.run = emitter, emitter.run
        self.row, self.column, self.width = row, column, width
        self.readers: dict[int, Callable[[int], Any]] = {}  # how the SFPU reads each slot

    def make(self, assignment: Assignment, steps: list[plan.Step], capacity: int) -> None:
        """Compute the strip in a half of Dst, and pack it."""
        self.run(Routine.TILE_REGS_ACQUIRE)
        for done, step in enumerate(steps, 1):
            if isinstance(step, plan.Fused):
                self._fuse(step, steps[done:], assignment.target.ref.format, capacity)
            else:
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
        format: Format | None = None
        match step:
            case plan.Clear():
                self.run(Routine.CLEAR, dst, self.width)
            case plan.Load(source=source):
                self._load(source, dst)
                format = plan.format_in_dst(source)
            case plan.Combine(symbol=symbol, left=left, right=right, accumulate=accumulate):
                strips = self._under(left), self._under(right)
                broadcast = BROADCASTS.get(right.view, 0)
                self.run(Routine.COMBINE, symbol, *strips, dst, self.width, broadcast, accumulate)
            case plan.Multiply():
                self._multiply(step, dst)
            case plan.Reduce(reduction=reduction):
                self._reduce(step, dst)
                format = plan.format_in_dst(reduction)
        self.readers[step.slot] = partial(_read_as, self.emitter, format)

    def _load(self, source: Stored, dst: int) -> None:
        if source.view == "tilize":
            tilize = Routine.TILIZE_WHOLE if source.whole else Routine.TILIZE
            self.run(tilize, source.block, self.row, self.column, dst, self.width)
        elif source.view in BROADCASTS:
            spread = Routine.SPREAD_WHOLE if source.whole else Routine.SPREAD
            self.run(spread, self._under(source), BROADCASTS[source.view], dst, self.width)
        elif source.whole:
            copy = Routine.TRANSPOSE_WHOLE if source.view == "T" else Routine.COPY_WHOLE
            self.run(copy, self._under(source), dst, self.width)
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
            arguments = kind, axis, self._at(operand, down, across), tile, count, lines
            if step.on_sfpu:
                self.run(Routine.REDUCE_WHOLE, *arguments, self.width)
            else:
                self.run(Routine.REDUCE, *arguments)

        self.emitter.loop(self.width, reduce_one)

    def _fuse(
        self, step: plan.Fused, later: list[plan.Step], stored_as: Format, capacity: int
    ) -> None:
        if self.emitter.target.risc != "trisc1":
            return
        free = set(range(step.slot, capacity // self.width))
        free -= {each.slot for each in later if plan.needs_zeros(each)} - {*step.inputs.values()}
        spare = tuple((slot - step.slot) * self.width for slot in sorted(free))
        origin = tuple(self.emitter.binary("*", n, TILE_SIDE) for n in (self.row, self.column))
        self.run(Routine.SELECT_TILE, step.slot * self.width)
        lanes = self._lanes(step)
        if not (later or stored_as.signed):
            lanes, stored_as = self.run(Routine.AS_STORED, lanes, stored_as), int32
        where = lanes, 0, self.width, origin
        if not later or plan.adds_to_dst(later[0]):
            self.run(Routine.WRITE_LANES, *where, None if later else stored_as, spare)
        else:
            read = self.run(Routine.SPILL_LANES, *where, spare)
            self.readers[step.slot] = partial(self.emitter.call, read)

    def _lanes(self, step: plan.Fused) -> Any:
        """The step's expression, as the library's terms of lanes."""
        known: dict[Node, Any] = {
            node: self.readers[slot]((slot - step.slot) * self.width)
            for node, slot in step.inputs.items()
        }
        return _as_terms(self.emitter, step.tree, known)

    def _under(self, source: Stored) -> Any:
        """The tiles of `source` that line up with this strip."""
        return self._at(source, self.row, self.column)

    def _at(self, source: Stored, row: Any, column: Any) -> Any:
        binary = self.emitter.binary
        down, across = _steps(source)
        first = binary("+", binary("*", row, down), binary("*", column, across))
        return self.run(Routine.STRIP, source.block, first, across)


def _read_as(emitter: Emitter, format: Format | None, tile: int) -> Any:
    return emitter.run(Routine.READ_AS, tile, format)


def _as_terms(emitter: Emitter, node: Node, known: dict[Node, Any]) -> Any:
    """A function may give a mere number, and operators must still treat that as a block."""
    if isinstance(node, Scalar):
        return node.value
    if node not in known:
        assert isinstance(node, Apply)
        operands = [_as_terms(emitter, operand, known) for operand in node.operands]
        if isinstance(node.function, str):
            known[node] = emitter.binary(node.function, *operands)
        else:
            result = emitter.call(node.function, *operands)
            known[node] = result if is_lanes(result) else emitter.run(Routine.AS_LANES, result)
    return known[node]


def _steps(source: Stored) -> tuple[int, int]:
    """How many tiles on in memory the next row and the next column of the view are."""
    stride = source.ref.stride
    if source.view == "T":
        return 1, stride
    rows, columns = source.shape
    return stride if rows else 0, 1 if columns else 0
