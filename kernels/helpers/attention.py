"""What the two attention kernels share: their checks, their reads, and their care for bad rows."""

import math

import ttc
from ttc import Block, Tensor
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.edges import tiles
from ttc.math import Lanes, where

LOWEST = -1e18  # below every score, yet finite: infinity less infinity is not a number
HIDDEN = -1e20  # the score of a key that a query may not see

# The matrix unit takes an infinity or a NaN for about 3e38, so its products with them are huge
# but may be finite. Those would pass for a key that wins, or one that does not matter.
HUGE = 1e28


def check_shapes(queries: Tensor, keys: Tensor, values: Tensor, out: Tensor, head: int) -> None:
    """Stop the kernel unless the tensors go together, with heads of as many tiles as `head`."""
    size = queries.shape[-1]
    ttc.ensure(tiles(size) == tiles(head), "heads have {0} numbers, but HEAD is {1}", size, head)
    ttc.ensure(keys.shape[-1] == size, "keys need the length of queries")
    ttc.ensure(values.shape == keys.shape, "values need the shape of keys")
    ttc.ensure(out.shape == queries.shape, "out needs the shape of queries")
    check_apart(out, keys, values)


def scale_of(queries: Tensor, wide: int) -> float:
    """1 / sqrt(the size of a head of `wide` tiles), from a table: a RISC has no floats."""
    sizes = range(32 * wide - 31, 32 * wide + 1)
    return tuple([1 / math.sqrt(size) for size in sizes])[(queries.shape[-1] - 1) % 32]


def read_chunk(tensor: Tensor, head: int, chunk: int, length: int, block: Block) -> None:
    """Fill `block` with a chunk of one head, and with zeros past the head's first `length` rows."""
    tall, wide = block.shape
    rows = length - 32 * tall * chunk
    first = (head * tensor.tile_shape[-2] + chunk * tall) * wide
    ttc.read(tensor, first, block, count=min(tiles(rows), tall) * wide)
    ttc.fill_padding(block, rows, tensor.shape[-1])


def running_total(total: Lanes, decay: Lanes, weights: Lanes, scores: Lanes) -> Lanes:
    """`total * decay + weights`; but NaN from the first chunk whose scores have a huge sum."""
    return where(abs(scores) < HUGE, total * decay + weights, math.nan)


def share(acc: Lanes, inverse: Lanes) -> Lanes:
    """`acc * inverse`; but NaN where `acc` is huge."""
    return where(abs(acc) < HUGE, acc * inverse, math.nan)
