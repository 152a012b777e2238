"""out = the `x` of all chips, joined along an axis in the order of the ring.

Each chip sends its own part to the next, and then passes on what arrives, until it has seen every
part. What arrives is written to `out`, and read back from there to be passed on. Meanwhile the
workers copy the chip's own part.

    ttc run ttc.kernels.all_gather --arg out=64x128
"""

from __future__ import annotations

import ttc
from ttc import CB, Const, Format, Semaphore, Tensor, bf16, bfp4, bfp8, fp32, i32, u16, u32
from ttc.kernels.helpers.parts import check_cut, read_part, run_of, write_part
from ttc.kernels.helpers.ring import chip_before, ring_channel
from ttc.kernels.helpers.streams import BLOCK, length, my_blocks, read_blocks


@ttc.sweep(FORMAT=[bf16, bfp8, bfp4, fp32, i32, u32, u16])
@ttc.kernel
def all_gather(
    x: Tensor[FORMAT],
    out: Tensor[FORMAT],
    axis: int = -1,
    folded: int = 1,
    *,
    FORMAT: Const[Format] = bf16,
) -> None:
    """`axis` is -1 to -4. If axes before it were folded into it, `folded` is their product."""
    ring = ring_channel(FORMAT)
    cb_own = CB(FORMAT, (1, BLOCK))
    arrived = Semaphore()  # on the sender: the tiles that the receiver has written
    run = run_of(x, axis, folded)
    steps, blocks = range(ttc.chips() - 1), range(0, x.tiles, ring.shape[1])

    @ttc.sender
    def send() -> None:
        check_cut(out, x, axis, folded)
        for step in steps:
            part = chip_before(step), run
            for first in blocks:
                count = length(blocks, first)
                with ttc.zone("send"), ring.reserve(count=count) as block:
                    if step == 0:
                        ttc.read(x, first, block, count=count)
                    else:
                        arrived.wait((step - 1) * x.tiles + first + count)
                        read_part(out, part, first, block, count)

    @ttc.receiver
    def receive() -> None:
        for step in steps:
            part = chip_before(step + 1), run
            for first in blocks:
                count = length(blocks, first)
                with ttc.zone("receive"), ring.wait() as block:
                    write_part(block, out, part, first, count)
                if step < steps.stop - 1:  # the last part goes no further
                    arrived.inc(count, cores=ttc.SENDER)

    @ttc.reader
    def load() -> None:
        check_cut(out, x, axis, folded)
        read_blocks(x, my_blocks(x), cb_own)

    @ttc.writer
    def save() -> None:
        own = my_blocks(x)
        for first in own:
            with ttc.zone("write"), cb_own.wait() as block:
                write_part(block, out, (ttc.chip(), run), first, length(own, first))
