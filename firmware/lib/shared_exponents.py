"""The watcher's check that a tensor's padding has not taken over the exponents of bfp8.

Sixteen numbers of a row share the exponent of the largest. If that one is padding, as the infinity
that `recip` makes of a zero, the tensor's own numbers beside it lose their bits.
"""

from ttc.chips.formats import FACE_SIDE, TILE_SIDE
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.elements import load_element
from ttc.firmware.lib.tensor import Tensor
from ttc.firmware.lib.watcher import check
from ttc.lang.intrinsics import TARGET, float_bits

_SIXTEENFOLD = 4 << 23  # added to the bits of a float
_MESSAGE = (
    "the padding of tile row {0}, column {1} is so large that it wipes out the numbers that share "
    "its bfp8 exponents: make it zero with `where` before storing"
)


def check_shared_exponents(
    block: Block, tensor: Tensor, index: int | tuple[int, ...], count: int | tuple[int, int] | None
) -> None:
    """Before `block`, or `count` tiles of it, are written to `tensor` at `index`."""
    if not (TARGET.watcher and block.format.kind == "block float"):
        return
    high, wide = tensor.tile_shape[-2], tensor.tile_shape[-1]
    moved = block.shape if count is None else count
    pitch = int(moved[1]) if isinstance(moved, tuple) else block.shape[1]
    for n in range(int(moved[0]) * pitch if isinstance(moved, tuple) else int(moved)):
        down, across = divmod(n, pitch)
        if isinstance(index, tuple):
            row, column = int(index[-2]) + down, int(index[-1]) + across
        else:
            row, column = divmod(int(index) + n, wide)
        rows = min(tensor.shape[-2] - row % high * TILE_SIDE, TILE_SIDE)
        columns = tensor.shape[-1] - column * TILE_SIDE
        if 0 < columns < TILE_SIDE and columns != FACE_SIDE:
            _check_tile(block[down, across], rows, columns, row, column)


def _check_tile(tile: Block, rows: int, columns: int, row: int, column: int) -> None:
    own, padding = 0, 0
    for y in range(rows):
        for x in range((columns | FACE_SIDE - 1) + 1):
            magnitude = load_element(tile, y, x) & 0x7FFFFFFF
            if x < columns:
                own = max(own, magnitude)
            else:
                padding = max(padding, magnitude)
    # Numbers that are all zero may have been wiped out, or be right: those are held against 1.
    check(lambda: padding - _SIXTEENFOLD <= (own or float_bits(1.0)), _MESSAGE, row, column)
