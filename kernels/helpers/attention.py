"""What the two attention kernels share: their checks, their reads, and their care for bad rows."""

import math

import ttc
from ttc import Block, Tensor
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.edges import tiles
from ttc.math import Lanes, col_index, row_index, where

LOWEST = -1e18  # below every score, yet finite: infinity less infinity is not a number
HIDDEN = -1e20  # the score of a key that a query may not see

# The matrix unit takes an infinity or a NaN for about 3e38, so its products with them are huge
# but may be finite. Those would pass for a key that wins, or one that does not matter.
HUGE = 1e28


def check_shapes(
    queries: Tensor, keys: Tensor, values: Tensor, out: Tensor, head: int, in_tiles: bool = False
) -> None:
    """Stop the kernel unless the tensors go together, with heads of `head` numbers.

    With `in_tiles`, a head need only take as many tiles as that.
    """
    size = queries.shape[-1]
    agrees = tiles(size) == tiles(head) if in_tiles else size == head
    ttc.ensure(agrees, "heads have {0} numbers, but HEAD is {1}", size, head)
    ttc.ensure(keys.shape[-1] == size, "keys need the length of queries")
    ttc.ensure(values.shape == keys.shape, "values need the shape of keys")
    ttc.ensure(out.shape == queries.shape, "out needs the shape of queries")
    check_apart(out, keys, values)


def scale_of(queries: Tensor, wide: int) -> float:
    """1 / sqrt(the size of a head of `wide` tiles), from a table: a RISC has no floats."""
    sizes = range(32 * wide - 31, 32 * wide + 1)
    return tuple([1 / math.sqrt(size) for size in sizes])[(queries.shape[-1] - 1) % 32]


def read_chunk(
    tensor: Tensor, head: int, chunk: int, block: Block, length: int | None = None
) -> None:
    """Fill `block` with a chunk of one head, and with zeros past the head's first `length` rows."""
    tall, wide = block.shape
    rows = (tensor.shape[-2] if length is None else length) - 32 * tall * chunk
    first = (head * tensor.tile_shape[-2] + chunk * tall) * wide
    ttc.read(tensor, first, block, count=min(tiles(rows), tall) * wide)
    ttc.fill_padding(block, rows, tensor.shape[-1])


def hide(scores: Block, keys: int, lead: int | None = None) -> None:
    """Let the query in row i see only the first `keys` keys, and none after key `i + lead`."""
    for i in range(scores.shape[0]):
        for j in range(scores.shape[1]):
            tile, left = scores[i, j], keys - 32 * j
            ahead = 32 if lead is None else lead + 32 * (i - j)
            if left <= 0 or ahead <= -32:
                tile.store(HIDDEN)
                continue
            if left < 32:
                tile.store(where(col_index() < left, tile, HIDDEN))
            if ahead < 31:
                tile.store(where(col_index() - row_index() <= ahead, tile, HIDDEN))


def checked(weights: Lanes, scores: Lanes) -> Lanes:
    """A row's sum of `weights`; but NaN if its sum of `scores` is huge."""
    return where(abs(scores) < HUGE, weights, math.nan)


def share(acc: Lanes, inverse: Lanes) -> Lanes:
    """`acc * inverse`; but NaN where `acc` is huge."""
    return where(abs(acc) < HUGE, acc * inverse, math.nan)
