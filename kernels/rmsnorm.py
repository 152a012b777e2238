"""out = x / sqrt(mean(x * x) + EPSILON) * gamma, over the last axis, of any length.

It is layernorm.py without the means, so there are two passes over a band of 32 rows.

    ttc run ttc.kernels.rmsnorm --arg gamma=1x64
"""

import math

import ttc
from ttc import CB, Const, Local, Tensor, bf16, tf32
from ttc.kernels.helpers.bands import (
    LIMIT,
    is_kept,
    read_span,
    release,
    span_buffer,
    span_tiles,
    take,
    write_band,
)
from ttc.kernels.helpers.checks import check_row
from ttc.math import bcast_cols, bcast_rows, row_sum, rsqrt, where


@ttc.sweep(BLOCK=[1, 2, 4, 8], EPSILON=[1e-5, 1e-6])
@ttc.sweep(BLOCK=[8], KEEP=[128], EPSILON=[1e-5, 1e-6])
@ttc.kernel
def rmsnorm(
    x: Tensor,
    gamma: Tensor,
    out: Tensor,
    *,
    EPSILON: Const[float] = 1e-5,
    BLOCK: Const[int] = 4,
    KEEP: Const[int] = 32,
) -> None:
    """BLOCK tiles are taken at a time. Rows of up to KEEP tiles are read only once."""
    cb_x = span_buffer(KEEP, BLOCK)
    cb_gamma = span_buffer(KEEP, BLOCK, depth=1)
    cb_out = CB(bf16, (1, BLOCK))
    work = Local(tf32, (1, BLOCK))
    squares = Local(tf32)
    scale = Local(tf32)
    fault = Local(bf16)  # 0, or infinity for a row that had an infinity or a NaN

    width, across = x.shape[-1], x.tile_shape[-1]
    bands = ttc.my_share(x.tiles // across)
    columns = range(0, across, BLOCK)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        check_row(gamma, x)
        kept = is_kept(cb_x, x)
        for band in bands:
            with ttc.zone("read"):
                for passes_left in range(0 if kept else 1, -1, -1):
                    for column in range(0, across, span_tiles(cb_x)):
                        read_span(x, band, column, cb_x, padding=0)
                        if passes_left == 0 and (band == bands.start or not kept):
                            read_span(gamma, 0, column, cb_gamma)

    @ttc.compute(fp32_accumulate=True)
    def normalise() -> None:
        for _ in bands:
            squares.store(0.0)
            for column in columns:
                with ttc.zone("squares"):
                    block = take(cb_x, column)
                    work.store(block * block)
                    squares.store(squares + row_sum(work))
                release(cb_x, column, x)
            scale.store(rsqrt(squares / width + EPSILON))
            fault.store(where(squares < LIMIT, 0.0, math.inf))

            for column in columns:
                with cb_out.reserve() as result, ttc.zone("scale"):
                    work.store(take(cb_x, column) * bcast_cols(scale))
                    result.store(work * bcast_rows(take(cb_gamma, column)) + bcast_cols(fault))
                release(cb_x, column, x, again=False)
                release(cb_gamma, column, x)

    @ttc.writer
    def save() -> None:
        for band in bands:
            with ttc.zone("write"):
                write_band(cb_out, out, band)
