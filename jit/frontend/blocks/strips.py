"""How a block is cut to fit Dst: into strips of tiles that lie side by side.

Strips are made row by row, and the packers may write one while the next is being read. So a
store that reads its own target is safe only if no strip reads what an earlier one writes.
"""

from collections.abc import Iterator

from ttc.frontend.blocks.overlap import may_overlap, offsets
from ttc.frontend.blocks.plan import Multiply, Step, slots_used
from ttc.frontend.blocks.tree import (
    Apply,
    Assignment,
    Node,
    Product,
    Reduction,
    Stored,
    describe,
    needs_local,
)

# What the tile at (row, column) of the result reads of a block.
SAME_TILE, SAME_ROW, SAME_COLUMN, ANYWHERE = "tile", "row", "column", "anywhere"

_REACH_OF_VIEW = {"": SAME_TILE, "bcast_cols": SAME_ROW, "bcast_rows": SAME_COLUMN}
_REACH_OF_AXIS = {"row": SAME_ROW, "col": SAME_COLUMN, "block": ANYWHERE}


def strip_width(assignment: Assignment, steps: list[Step], capacity: int) -> int:
    """How many tiles of the result to make at a time."""
    target, value, untilized, _ = assignment
    rows, columns = target.extent
    fitting = [n for n in range(1, capacity // slots_used(steps) + 1) if columns % n == 0]

    # Single tiles take the least code. A product reuses its left tile along a strip, and
    # untilizing sets an address for each row of one, so those two are worth the loops.
    widest_first = untilized or any(isinstance(step, Multiply) for step in steps)
    risks = [
        reach if _aligned(block, target) and not untilized else ANYWHERE
        for block, reach in _reads(value)
        if may_overlap(block.ref, target.ref)
    ]
    for width in reversed(fitting) if widest_first else fitting:
        whole_rows = width == columns
        safe = {
            SAME_TILE: True,
            SAME_ROW: whole_rows,
            SAME_COLUMN: rows == 1,
            ANYWHERE: whole_rows and rows == 1,
        }
        if all(safe[reach] for reach in risks):
            return width
    why = f"it reads parts of `{describe(target)}` that would be overwritten by then"
    raise needs_local(_sized(value, target), why, target.ref.format)


def _reads(node: Node) -> Iterator[tuple[Stored, str]]:
    match node:
        case Stored():
            yield node, _REACH_OF_VIEW.get(node.view, ANYWHERE)
        case Apply():
            for operand in node.operands:
                yield from _reads(operand)
        case Product():
            yield node.left, SAME_ROW
            yield node.right, ANYWHERE if node.right.view else SAME_COLUMN
        case Reduction():
            yield node.operand, _REACH_OF_AXIS[node.axis]


def _aligned(block: Stored, target: Stored) -> bool:
    """Slices at run-time indices count as the same or apart, as in `x[i].store(x[i] + y)`."""
    return not any(offsets(block.ref, target.ref))


def _sized(node: Node, target: Stored) -> Node:
    return node if isinstance(node, Stored) else node._replace(shape=target.shape)
