"""Softmax over the last axis, of any length.

A band of 32 rows streams through three times: for each row's maximum, for the sum of its
exponentials, and to divide. Flash attention's running maximum would save a pass, but it reads the
sum back to rescale it, and over a long row that loses too many bits.
"""

import math

import ttc
from ttc import CB, Const, Local, Tensor, bf16, fp32
from ttc.kernels.helpers.edges import inside, read_clipped, write_clipped
from ttc.math import bcast_cols, exp, maximum, recip, row_max, row_sum, where


@ttc.sweep(BLOCK=[1, 4, 8])
@ttc.kernel
def softmax(x: Tensor, out: Tensor, *, BLOCK: Const[int] = 4) -> None:
    """`x` and `out` have the same shape. BLOCK is how many tiles of a band are taken at a time."""
    cb_x = CB(bf16, shape=(1, BLOCK))
    cb_out = CB(bf16, shape=(1, BLOCK))
    work = Local(fp32, (1, BLOCK))
    top = Local(bf16, (1, 1))
    total = Local(fp32, (1, 1))

    down, across = x.tile_shape[-2], x.tile_shape[-1]
    bands = ttc.my_share(x.tiles // across)
    columns = range(0, across, BLOCK)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        for band in bands:
            plane, row = divmod(band, down)
            for _ in range(3):
                for column in columns:
                    with cb_x.reserve() as block, ttc.zone("read"):
                        read_clipped(x, (plane, row, column), block)

    @ttc.compute(fp32_accumulate=True)
    def normalise() -> None:
        for band in bands:
            row = band % down
            top.store(-math.inf)
            for column in columns:
                with cb_x.wait() as block, ttc.zone("max"):
                    work.store(where(inside(x, row, column), block, -math.inf))
                    top.store(maximum(top, row_max(work)))

            total.store(0.0)
            for column in columns:
                with cb_x.wait() as block, ttc.zone("sum"):
                    work.store(where(inside(x, row, column), exp(block - bcast_cols(top)), 0.0))
                    total.store(total + row_sum(work))
            total.store(recip(total))

            for column in columns:
                with cb_x.wait() as block, cb_out.reserve() as result, ttc.zone("divide"):
                    shares = exp(block - bcast_cols(top)) * bcast_cols(total)
                    result.store(where(inside(x, row, column), shares, 0.0))

    @ttc.writer
    def save() -> None:
        for band in bands:
            plane, row = divmod(band, down)
            for column in columns:
                with cb_out.wait() as result, ttc.zone("write"):
                    write_clipped(result, out, (plane, row, column))
