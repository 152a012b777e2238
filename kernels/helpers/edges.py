"""Blocks that hang over the edge of a tensor, for kernels that take any shape.

A corner is `(plane, row, column)` in tiles, where `plane` counts through all the leading axes.
"""

import ttc
from ttc import Block, Tensor
from ttc.math import Expression, col_index, row_index

Corner = tuple[int, int, int]


def tiles_inside(tensor: Tensor, corner: Corner, block: Block) -> tuple[int, int]:
    """How many of the block's rows and columns of tiles the tensor has."""
    _, row, column = corner
    rows = min(block.shape[0], tensor.tile_shape[-2] - row)
    return rows, min(block.shape[1], tensor.tile_shape[-1] - column)


def read_clipped(tensor: Tensor, corner: Corner, block: Block) -> None:
    """As `ttc.read`, with zeros for the tiles that the tensor lacks."""
    plane, row, column = corner
    rows, columns = tiles_inside(tensor, corner, block)
    if rows < block.shape[0] or columns < block.shape[1]:
        block.clear()
    for i in range(rows):
        for j in range(columns):
            ttc.read(tensor, (plane, row + i, column + j), block[i, j])


def write_clipped(block: Block, tensor: Tensor, corner: Corner) -> None:
    """As `ttc.write`, without the tiles that the tensor lacks."""
    plane, row, column = corner
    rows, columns = tiles_inside(tensor, corner, block)
    for i in range(rows):
        for j in range(columns):
            ttc.write(block[i, j], tensor, (plane, row + i, column + j))


def inside(tensor: Tensor, row: int, column: int) -> Expression:
    """Which elements of a block at this tile are the tensor's own, and not padding."""
    rows_left, columns_left = tensor.shape[-2] - 32 * row, tensor.shape[-1] - 32 * column
    return (row_index() < rows_left) & (col_index() < columns_left)
