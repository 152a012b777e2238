"""What the kernels that pass data round a ring of chips share."""

import ttc
from ttc import CB, Channel, Format
from ttc.kernels.helpers.counting import split

WORKER = 0, 0  # the core that adds, in a sum over chips
SLOTS = 4  # one block is being read, one sent, one written, and one's credit is on its way back
BOOKKEEPING = 64  # the most bytes that a slot takes beside its tiles


def ring_channel(format: Format) -> Channel:
    """A channel with the longest blocks that fit, since each block waits once for DRAM."""
    tiles = (Channel.ROOM // SLOTS - BOOKKEEPING) // format.tile_bytes
    return Channel(format, (1, tiles), depth=SLOTS)


def chip_before(places: int) -> int:
    """The chip that is `places` back round the ring. That may be up to two whole turns."""
    return split(ttc.chip() + 2 * ttc.chips() - places, ttc.chips())[1]


def check_sum() -> None:
    """For the sender. No other thread of a sum moves anything until a sender has."""
    ttc.ensure(ttc.grid() == (1, 1), "one core adds, so the grid must be (1, 1)")


def add_blocks(cb_a: CB, cb_b: CB, cb_sums: CB, count: int) -> None:
    """Add the first `count` tiles of the next block of each buffer."""
    with cb_a.wait() as a, cb_b.wait() as b, cb_sums.reserve() as sums, ttc.zone("add"):
        for i in range(count):
            sums[i].store(a[i] + b[i])
