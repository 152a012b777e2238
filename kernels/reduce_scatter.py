"""out = this chip's part of the sum of the `x` of all chips, which is cut along an axis.

The sum of each part starts on the chip after its owner, and goes once round the ring. On each chip
the receiver writes it to `out`, one worker adds that chip's numbers to it there, and the sender
takes it on. The last sum to arrive is the chip's own, and stays.

    ttc run ttc.kernels.reduce_scatter --arg x=64x128
"""

from __future__ import annotations

import ttc
from ttc import CB, Const, Format, Semaphore, Tensor, bf16, fp32, i32
from ttc.kernels.helpers.parts import check_cut, read_part, run_of
from ttc.kernels.helpers.ring import WORKER, add_blocks, check_sum, chip_before, ring_channel
from ttc.kernels.helpers.streams import length


@ttc.sweep(FORMAT=[bf16, fp32, i32])
@ttc.kernel
def reduce_scatter(
    x: Tensor[FORMAT],
    out: Tensor[FORMAT],
    axis: int = -1,
    folded: int = 1,
    *,
    FORMAT: Const[Format] = bf16,
) -> None:
    """`axis` is -1 to -4. If axes before it were folded into it, `folded` is their product."""
    ring = ring_channel(FORMAT)
    cb_partial = CB(FORMAT, ring.shape)
    cb_own = CB(FORMAT, ring.shape)
    cb_sums = CB(FORMAT, ring.shape)
    # The tiles that the sender, the receiver and the worker are done with. Each tells the next.
    taken, arrived, summed = Semaphore(), Semaphore(), Semaphore()
    run = run_of(out, axis, folded)
    steps, blocks = range(ttc.chips() - 1), range(0, out.tiles, ring.shape[1])

    @ttc.sender
    def send() -> None:
        check_sum()
        check_cut(x, out, axis, folded)
        for step in steps:
            for first in blocks:
                count = length(blocks, first)
                with ttc.zone("send"), ring.reserve(count=count) as block:
                    if step == 0:
                        read_part(x, (chip_before(1), run), first, block, count)
                    else:
                        summed.wait((step - 1) * out.tiles + first + count)
                        ttc.read(out, first, block, count=count)
                taken.inc(count, cores=ttc.RECEIVER)

    @ttc.receiver
    def receive() -> None:
        for step in steps:
            for first in blocks:
                count = length(blocks, first)
                with ttc.zone("receive"), ring.wait() as block:
                    taken.wait(step * out.tiles + first + count)  # the last sum has left `out`
                    ttc.write(block, out, first, count=count)
                arrived.inc(count, cores=WORKER)

    @ttc.reader
    def load() -> None:
        for step in steps:
            part = chip_before(step + 2), run
            for first in blocks:
                count = length(blocks, first)
                arrived.wait(step * out.tiles + first + count)
                with ttc.zone("read"), cb_partial.reserve() as partial, cb_own.reserve() as own:
                    ttc.read(out, first, partial, count=count)
                    read_part(x, part, first, own, count)

    @ttc.compute(fp32_accumulate=FORMAT in (fp32, i32))
    def add() -> None:
        for _ in steps:
            for first in blocks:
                add_blocks(cb_partial, cb_own, cb_sums, length(blocks, first))

    @ttc.writer
    def save() -> None:
        for _ in steps:
            for first in blocks:
                count = length(blocks, first)
                with ttc.zone("write"), cb_sums.wait() as sums:
                    ttc.write(sums, out, first, count=count)
                summed.inc(count, cores=ttc.SENDER)
