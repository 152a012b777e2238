"""Tiles that go by once, in their order in the tensor, several for each barrier."""

import ttc
from ttc import CB, Tensor

BLOCK = 8  # tiles. More would lengthen the wait for the first, and gain nothing on the rest


def my_blocks(tensor: Tensor) -> range:
    """The first tile of each block in this core's share of the tensor."""
    share = ttc.my_share(tensor.tiles)
    return range(share.start, share.stop, BLOCK)


def length(blocks: range, first: int) -> int:
    """The tiles in one of `blocks`. The last may be short."""
    return min(blocks.step, blocks.stop - first)


def read_blocks(tensor: Tensor, blocks: range, cb: CB) -> None:
    """Push each of `blocks`."""
    for first in blocks:
        with ttc.zone("read"), cb.reserve() as block:
            ttc.read(tensor, first, block, count=length(blocks, first))


def write_blocks(cb: CB, tensor: Tensor, blocks: range) -> None:
    """Pop each of `blocks`."""
    for first in blocks:
        with ttc.zone("write"), cb.wait() as block:
            ttc.write(block, tensor, first, count=length(blocks, first))
