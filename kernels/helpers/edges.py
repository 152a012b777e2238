"""The edges of a tensor, for kernels that take any shape.

A tensor's padding may hold anything, NaN included. So a kernel fills or masks whatever of it could
reach a result, and pays for that on the edge tiles alone.
"""

import ttc
from ttc import Block, Tensor
from ttc.math import Expression, col_index, row_index


def tiles(length: int) -> int:
    """How many tiles hold `length` numbers side by side."""
    return (length + 31) // 32


def extent_from(tensor: Tensor, index: int) -> tuple[int, int]:
    """The rows and columns that the tensor has, from the corner of tile number `index` on."""
    down, across = divmod(index, tensor.tile_shape[-1])
    return tensor.shape[-2] - 32 * (down % tensor.tile_shape[-2]), tensor.shape[-1] - 32 * across


def inside(rows: int, columns: int) -> Expression:
    """Which elements of a block lie in its first `rows` rows and `columns` columns."""
    return (row_index() < rows) & (col_index() < columns)


def read_run(tensor: Tensor, first: int, block: Block, count: int) -> None:
    for i in range(count):
        ttc.read(tensor, first + i, block[i // block.shape[1], i % block.shape[1]])


def write_run(block: Block, tensor: Tensor, first: int, count: int) -> None:
    for i in range(count):
        ttc.write(block[i // block.shape[1], i % block.shape[1]], tensor, first + i)


def read_clipped(tensor: Tensor, row: int, column: int, block: Block) -> None:
    """As `ttc.read` from one matrix, with zeros for all that the matrix lacks."""
    down, across = tensor.tile_shape[-2:]
    for i in range(min(block.shape[0], down - row)):
        count = min(block.shape[1], across - column)
        read_run(tensor, (row + i) * across + column, block[i, :], count)
    ttc.fill_padding(block, tensor.shape[-2] - 32 * row, tensor.shape[-1] - 32 * column)


def write_clipped(block: Block, tensor: Tensor, row: int, column: int) -> None:
    """As `ttc.write` to one matrix, without the tiles that the matrix lacks."""
    down, across = tensor.tile_shape[-2:]
    for i in range(min(block.shape[0], down - row)):
        count = min(block.shape[1], across - column)
        write_run(block[i, :], tensor, (row + i) * across + column, count)
