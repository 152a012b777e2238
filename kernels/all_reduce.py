"""out = the sum of the `x` of all chips, on every chip.

Read reduce_scatter.py and all_gather.py first: this is one after the other, in one launch. Each
part is summed once, on its way round the ring, and then copied round, so all chips get the same
bits. A part is any run of tiles here, and the last ones may be short or empty.
"""

from __future__ import annotations

import ttc
from ttc import CB, Const, Format, Semaphore, Tensor, bf16, fp32, i32
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.counting import ceiling
from ttc.kernels.helpers.ring import WORKER, add_blocks, check_sum, chip_before, ring_channel
from ttc.kernels.helpers.streams import length


@ttc.sweep(FORMAT=[bf16, fp32, i32])
@ttc.kernel
def all_reduce(x: Tensor[FORMAT], out: Tensor[FORMAT], *, FORMAT: Const[Format] = bf16) -> None:
    ring = ring_channel(FORMAT)
    cb_partial = CB(FORMAT, ring.shape)
    cb_own = CB(FORMAT, ring.shape)
    cb_sums = CB(FORMAT, ring.shape)
    # The tiles that the receiver and the worker have written, counted on the core that is next.
    arrived, summed = Semaphore(), Semaphore()
    hops, part_tiles = ttc.chips() - 1, ceiling(x.tiles, ttc.chips())

    def blocks_of(step: int) -> range:
        """Of the part that a chip sends at this step, having received it at the one before."""
        start = chip_before(step + 1) * part_tiles
        return range(start, min(start + part_tiles, x.tiles), ring.shape[1])

    def send_part(step: int, source: Tensor, ready: Semaphore | None, sent: int) -> int:
        """`ready` counts the tiles of `source` that may go, of which `sent` have."""
        blocks = blocks_of(step)
        for first in blocks:
            count = length(blocks, first)
            sent += count
            with ttc.zone("send"), ring.reserve(count=count) as block:
                if ready is not None:
                    ready.wait(sent)
                ttc.read(source, first, block, count=count)
        return sent

    @ttc.sender
    def send() -> None:
        check_sum()
        ttc.ensure(x.shape[-4:] == out.shape[-4:], "x and out need one shape")
        check_apart(out, x)
        send_part(0, x, None, 0)
        sums, copies = 0, 0
        for step in range(1, hops + 1):
            sums = send_part(step, out, summed, sums)
        for step in range(hops + 1, 2 * hops):
            copies = send_part(step, out, arrived, copies)

    @ttc.receiver
    def receive() -> None:
        for step in range(2 * hops):
            blocks = blocks_of(step + 1)
            for first in blocks:
                count = length(blocks, first)
                with ttc.zone("receive"), ring.wait() as block:
                    ttc.write(block, out, first, count=count)
                if step < hops:
                    arrived.inc(count, cores=WORKER)
                else:
                    arrived.inc(count, cores=ttc.SENDER)

    @ttc.reader
    def load() -> None:
        needed = 0
        for step in range(hops):
            blocks = blocks_of(step + 1)
            for first in blocks:
                count = length(blocks, first)
                needed += count
                arrived.wait(needed)
                with ttc.zone("read"), cb_partial.reserve() as partial, cb_own.reserve() as own:
                    ttc.read(out, first, partial, count=count)
                    ttc.read(x, first, own, count=count)

    @ttc.compute(fp32_accumulate=FORMAT in (fp32, i32))
    def add() -> None:
        for step in range(hops):
            blocks = blocks_of(step + 1)
            for first in blocks:
                add_blocks(cb_partial, cb_own, cb_sums, length(blocks, first))

    @ttc.writer
    def save() -> None:
        for step in range(hops):
            blocks = blocks_of(step + 1)
            for first in blocks:
                count = length(blocks, first)
                with ttc.zone("write"), cb_sums.wait() as sums:
                    ttc.write(sums, out, first, count=count)
                summed.inc(count, cores=ttc.SENDER)
