"""Kernels that pass tiles round a ring, for the tests of what is reported about them."""

import ttc
from support.launching import line_of
from ttc import Channel, Const, Semaphore, Tensor, bf16


def at(ending):
    """FILE:LINE of the one line here that ends so."""
    return f"relays.py:{line_of(__file__, ending)}"


@ttc.kernel
def shift(
    x: Tensor,
    out: Tensor,
    short_chip: int = -1,
    fewer: int = 0,
    *,
    TILES: Const[int] = 1,
    DEPTH: Const[int] = 2,
):
    """To the next chip. The receiver of `short_chip` takes `fewer` blocks than it is sent."""
    link = Channel(bf16, (1, TILES), DEPTH)

    @ttc.sender
    def send():
        for i in range(0, x.tiles, TILES):
            with ttc.zone("send"), link.reserve() as block:  # sends
                ttc.read(x, i, block)

    @ttc.receiver
    def take():
        lacking = fewer * TILES if ttc.chip() == short_chip else 0
        for i in range(0, x.tiles - lacking, TILES):
            with ttc.zone("take"), link.wait() as block:  # takes
                ttc.write(block, out, i)


@ttc.kernel
def flood(blocks: int, *, TILES: Const[int] = 4, DEPTH: Const[int] = 4):
    """Nothing but the link."""
    link = Channel(bf16, (1, TILES), DEPTH)

    @ttc.sender
    def send():
        for _ in range(blocks):
            with link.reserve():  # floods
                pass

    @ttc.receiver
    def take():
        for _ in range(blocks):
            with link.wait():
                pass


@ttc.kernel(grid=(2, 1))
def baton(first: int, clumsy: int = -1):
    """Chip `first` sends one block. Every other chip has its workers pass it on when it arrives."""
    link, arrived, may_send = Channel(bf16), Semaphore(), Semaphore()

    @ttc.receiver
    def take():
        with link.wait():  # awaits the baton
            print("baton on chip", ttc.chip())
        arrived.inc(cores=(0, 0))  # wakes a worker

    @ttc.reader
    def load():
        if ttc.core()[0] == 0:
            print("waiting")
            if ttc.chip() != first:
                arrived.wait(1)  # awaits the receiver
            may_send.inc(cores=ttc.SENDER)

    @ttc.sender
    def send():
        may_send.wait(1)  # awaits the worker
        assert ttc.chip() != clumsy, "the baton was dropped"  # drops it
        with link.reserve():
            print("passing it on")
