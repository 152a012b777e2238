"""The edges of a tensor, for kernels that take any shape.

A tensor's padding may hold anything, NaN included. So a kernel fills or masks whatever of it could
reach a result, and pays for that on the edge tiles alone.
"""

import ttc
from ttc import Block, Tensor
from ttc.kernels.helpers.counting import split
from ttc.math import Expression, col_index, row_index, where

Corner = tuple[int, ...]
"""A block's first tile: (row, column), or (plane, row, column) if the tensor has more axes."""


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
    row, part = split(strip, (across + width - 1) // width)
    return row, part * width, min(width, across - part * width)


def store_inside(tile: Block, value: Expression, tensor: Tensor, index: int) -> None:
    """Store `value` as tile number `index` of the tensor, with zeros for its padding."""
    rows, columns = 32, 32
    if tensor.shape[-2] % 32 or tensor.shape[-1] % 32:
        rows, columns = extent_from(tensor, index)
    if rows >= 32 and columns >= 32:
        tile.store(value)
    else:
        tile.store(where(_within(rows, columns), value, 0))


def inside(tensor: Tensor, row: int, column: int) -> Expression:
    """Which elements of a block that starts at this tile are the tensor's own, and not padding."""
    return _within(tensor.shape[-2] - 32 * row, tensor.shape[-1] - 32 * column)


def _within(rows: int, columns: int) -> Expression:
    return (row_index() < rows) & (col_index() < columns)


def tiles_inside(tensor: Tensor, corner: Corner, block: Block) -> tuple[int, int]:
    """How many of the block's rows and columns of tiles the tensor has."""
    rows = max(tensor.tile_shape[-2] - corner[-2], 0)
    columns = max(tensor.tile_shape[-1] - corner[-1], 0)
    return min(block.shape[0], rows), min(block.shape[1], columns)


def read_clipped(tensor: Tensor, corner: Corner, block: Block) -> None:
    """As `ttc.read` from one matrix, with zeros for all that the matrix lacks."""
    ttc.read(tensor, corner, block, count=tiles_inside(tensor, corner, block))
    ttc.fill_padding(block, tensor.shape[-2] - 32 * corner[-2], tensor.shape[-1] - 32 * corner[-1])


def write_clipped(block: Block, tensor: Tensor, corner: Corner) -> None:
    """As `ttc.write` to one matrix, without the tiles that the matrix lacks."""
    ttc.write(block, tensor, corner, count=tiles_inside(tensor, corner, block))
