"""Layer normalisation over the last axis, of any length.

There are three passes over a band of 32 rows: for the means, for the variances about them, and
for the result. Taking the variance from the mean of squares would save one, and would cancel
badly for rows that lie far from zero.

    ttc run ttc.kernels.layernorm --arg gamma=1x64 --arg beta=1x64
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
from ttc.math import bcast_cols, bcast_rows, col_index, relu, row_sum, rsqrt, square, where


@ttc.sweep(BLOCK=[1, 2, 4, 8], EPSILON=[1e-5, 1e-6, 1e-12])
@ttc.sweep(BLOCK=[8], KEEP=[128], EPSILON=[1e-5, 1e-6, 1e-12])
@ttc.kernel
def layernorm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    out: Tensor,
    *,
    EPSILON: Const[float] = 1e-5,
    BLOCK: Const[int] = 4,
    KEEP: Const[int] = 32,
) -> None:
    """BLOCK tiles are taken at a time. Rows of up to KEEP tiles are read only once."""
    cb_x = span_buffer(KEEP, BLOCK)
    cb_gamma = span_buffer(KEEP, BLOCK, depth=1)
    cb_beta = span_buffer(KEEP, BLOCK, depth=1)
    cb_out = CB(bf16, (1, BLOCK))
    work = Local(tf32, (1, BLOCK))
    fault = Local(bf16, (1, BLOCK))  # 0, or infinity in a row that had an infinity or a NaN
    mean = Local(bf16)  # roughly: the matrix unit could not subtract all of an fp32
    rest = Local(tf32)  # of the mean
    spread = Local(tf32)
    scale = Local(tf32)
    shift = Local(tf32)

    width, across = x.shape[-1], x.tile_shape[-1]
    bands = ttc.my_share(x.tiles // across)
    columns = range(0, across, BLOCK)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        check_row(gamma, x)
        check_row(beta, x)
        kept = is_kept(cb_x, x)
        for band in bands:
            with ttc.zone("read"):
                for passes_left in range(0 if kept else 2, -1, -1):
                    for column in range(0, across, span_tiles(cb_x)):
                        read_span(x, band, column, cb_x, padding=0)
                        if passes_left == 0 and (band == bands.start or not kept):
                            read_span(gamma, 0, column, cb_gamma)
                            read_span(beta, 0, column, cb_beta)

    @ttc.compute(fp32_accumulate=True)
    def normalise() -> None:
        for _ in bands:
            rest.store(0.0)
            for column in columns:
                with ttc.zone("mean"):
                    rest.store(rest + row_sum(take(cb_x, column)))
                release(cb_x, column, x)
            mean.store(rest / width)

            rest.store(0.0)
            spread.store(0.0)
            for column in columns:
                with ttc.zone("variance"):
                    work.store(take(cb_x, column) - bcast_cols(mean))
                    if width < 32 * (column + BLOCK):
                        work.store(where(col_index() < width - 32 * column, work, 0.0))
                    rest.store(rest + row_sum(work))
                    work.store(work * work)
                    spread.store(spread + row_sum(work))
                release(cb_x, column, x)
            finite = abs(mean) + spread < LIMIT
            variance = relu(spread / width - square(rest / width))
            scale.store(where(finite, rsqrt(variance + EPSILON), 0.0))
            shift.store(where(finite, rest * scale / -width, 0.0))
            spread.store(where(finite, 0.0, math.inf))
            fault.store(bcast_cols(spread))

            for column in columns:
                with cb_out.reserve() as result, ttc.zone("scale"):
                    work.store(take(cb_x, column) - bcast_cols(mean))
                    work.store(work * bcast_cols(scale) + bcast_cols(shift))
                    gains, biases = take(cb_gamma, column), take(cb_beta, column)
                    result.store(work * bcast_rows(gains) + (fault + bcast_rows(biases)))
                release(cb_x, column, x, again=False)
                release(cb_gamma, column, x)
                release(cb_beta, column, x)

    @ttc.writer
    def save() -> None:
        for band in bands:
            with ttc.zone("write"):
                write_band(cb_out, out, band)
