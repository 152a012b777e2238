"""out = x with its last two axes swapped."""

from __future__ import annotations

import ttc
from ttc import CB, Const, Format, Tensor, bf16, bfp4, bfp8, fp32, i32
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.edges import store_inside
from ttc.kernels.helpers.streams import BLOCK, length, my_blocks, write_blocks


@ttc.sweep(FORMAT=[bf16, bfp8, fp32, i32])
@ttc.kernel(grid=(2, 2))
def transpose(x: Tensor[FORMAT], out: Tensor[FORMAT], *, FORMAT: Const[Format] = bf16) -> None:
    """A core makes a run of `out`, and so reads down the columns of `x`."""
    cb_x = CB(FORMAT, (1, BLOCK))
    cb_out = CB(FORMAT, (1, BLOCK))
    blocks = my_blocks(out)

    @ttc.reader
    def load() -> None:
        batch, planes, rows, columns = x.shape[-4:]
        ttc.ensure(out.shape[-4:] == (batch, planes, columns, rows), "out needs x's shape, turned")
        check_apart(out, x)
        for first in blocks:
            with ttc.zone("read"), cb_x.reserve() as block:
                for i in range(length(blocks, first)):
                    line, row = divmod(first + i, x.tile_shape[-2])
                    plane, column = divmod(line, x.tile_shape[-1])
                    ttc.read(x, (plane, row, column), block[i])

    @ttc.compute(fp32_accumulate=FORMAT.tile_bytes > bf16.tile_bytes)
    def turn() -> None:
        for first in blocks:
            with cb_x.wait() as block, cb_out.reserve() as z, ttc.zone("transpose"):
                for i in range(length(blocks, first)):
                    if FORMAT in (bfp8, bfp4):  # its padding would share exponents with results
                        store_inside(z[i], block[i].T, out, first + i)
                    else:
                        z[i].store(block[i].T)

    @ttc.writer
    def save() -> None:
        write_blocks(cb_out, out, blocks)
