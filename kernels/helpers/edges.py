"""The edges of a tensor, for kernels that take any shape.

A tensor's padding may hold anything, NaN included. So a kernel fills or masks whatever of it could
reach a result, and pays for that on the edge tiles alone.
"""

import ttc
from ttc import Block, Tensor, u32
from ttc.math import Expression, col_index, row_index, where


def tiles(length: int) -> int:
    """How many tiles hold `length` numbers side by side."""
    return (length + 31) // 32


def extent_from(tensor: Tensor, index: int) -> tuple[int, int]:
    """The rows and columns that the tensor has, from the corner of tile number `index` on."""
    down, across = divmod(index, tensor.tile_shape[-1])
    return tensor.shape[-2] - 32 * (down % tensor.tile_shape[-2]), tensor.shape[-1] - 32 * across


def strips_of(tensor: Tensor, width: int) -> int:
    """How many strips of `width` tiles cover the tensor. The last of a row may be shorter."""
    across = tensor.tile_shape[-1]
    return tensor.tiles // across * ((across + width - 1) // width)


def strip_at(tensor: Tensor, width: int, strip: int) -> tuple[int, int, int]:
    """The row and the column of a strip's first tile, and its length."""
    across = tensor.tile_shape[-1]
    row, part = divmod(u32(strip), u32((across + width - 1) // width))  # unsigned takes less code
    return int(row), int(part) * width, min(width, across - int(part) * width)


def store_inside(tile: Block, value: Expression, tensor: Tensor, index: int) -> None:
    """Store `value` as tile number `index` of the tensor, with zeros for its padding."""
    rows, columns = 32, 32
    if tensor.shape[-2] % 32 or tensor.shape[-1] % 32:
        rows, columns = extent_from(tensor, index)
    if rows >= 32 and columns >= 32:
        tile.store(value)
    else:
        tile.store(where((row_index() < rows) & (col_index() < columns), value, 0))


def read_clipped(tensor: Tensor, row: int, column: int, block: Block) -> None:
    """As `ttc.read` from one matrix, with zeros for all that the matrix lacks."""
    ttc.read(tensor, (row, column), block, count=_tiles_inside(tensor, row, column, block))
    ttc.fill_padding(block, tensor.shape[-2] - 32 * row, tensor.shape[-1] - 32 * column)


def write_clipped(block: Block, tensor: Tensor, row: int, column: int) -> None:
    """As `ttc.write` to one matrix, without the tiles that the matrix lacks."""
    ttc.write(block, tensor, (row, column), count=_tiles_inside(tensor, row, column, block))


def _tiles_inside(tensor: Tensor, row: int, column: int, block: Block) -> tuple[int, int]:
    rows, columns = max(tensor.tile_shape[-2] - row, 0), max(tensor.tile_shape[-1] - column, 0)
    return min(block.shape[0], rows), min(block.shape[1], columns)
