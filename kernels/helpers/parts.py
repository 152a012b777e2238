"""A tensor cut into equal parts along an axis, one for each chip.

A part is not in one piece: it is a run of tiles for each index of the axes before that one. Its
own tiles are numbered from 0, as they would be in a tensor of the part's shape.
"""

import ttc
from ttc import Block, Tensor
from ttc.kernels.helpers.counting import split

Part = tuple[int, int]  # whose it is, and the tiles in each of its runs


def check_cut(whole: Tensor, part: Tensor, axis: int, folded: int) -> None:
    """That `part` has the shape of one part, and that no tile has numbers of two."""
    ttc.ensure(-4 <= axis <= -1, "axis is counted from the end, -1 to -4, and is not {0}", axis)
    for other in range(-4, 0):
        wanted = part.shape[other] * (ttc.chips() if other == axis else 1)
        message = "the larger tensor needs the length {0} on axis {1}"
        ttc.ensure(whole.shape[other] == wanted, message, wanted, other)
    length = part.shape[axis]
    ttc.ensure(axis < -2 or length % 32 == 0, "a part of {0} is not whole tiles", length)
    is_factor = folded == 1 or (folded > 1 and axis == -4 and length % folded == 0)
    ttc.ensure(is_factor, "folded must be 1, or a factor of axis -4, and is {0}", folded)


def run_of(part: Tensor, axis: int, folded: int) -> int:
    """The tiles in each run."""
    runs = max(folded, 1)
    for outer in range(-4, min(axis, -1)):
        runs *= part.tile_shape[outer]
    return split(part.tiles, runs)[0]


def read_part(whole: Tensor, part: Part, first: int, block: Block, count: int) -> None:
    """Fill `block` with `count` tiles of a part, from its tile `first` on."""
    index, left = _place(part, first)
    if count <= left:
        ttc.read(whole, index, block, count=count)
        return
    for i in range(count):
        ttc.read(whole, index, block[i])
        index, left = _next(part, index, left)


def write_part(block: Block, whole: Tensor, part: Part, first: int, count: int) -> None:
    """Write `count` tiles of `block` to a part, from its tile `first` on."""
    index, left = _place(part, first)
    if count <= left:
        ttc.write(block, whole, index, count=count)
        return
    for i in range(count):
        ttc.write(block[i], whole, index)
        index, left = _next(part, index, left)


def _place(part: Part, tile: int) -> tuple[int, int]:
    """The number in the whole tensor of a part's tile, and how much of its run is left."""
    owner, run = part
    runs_before, within = split(tile, run)
    return (runs_before * ttc.chips() + owner) * run + within, run - within


def _next(part: Part, index: int, left: int) -> tuple[int, int]:
    """The `_place` of the following tile, without a division."""
    _, run = part
    return (index + 1, left - 1) if left > 1 else (index + 1 + (ttc.chips() - 1) * run, run)
