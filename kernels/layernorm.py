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
    block_at,
    ends_span,
    is_kept,
    is_real,
    read_span,
    release,
    span_buffer,
    span_tiles,
    take,
    write_band,
)
from ttc.kernels.helpers.checks import check_rows
from ttc.math import bcast_cols, bcast_rows, col_index, recip, row_index, row_max, rsqrt, where

LARGEST = 1e19  # the square of any more is infinite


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
    SPAN, TALL = span_tiles(cb_x), cb_x.shape[0]
    cb_weights = CB(bf16, (2 * TALL, BLOCK), depth=1)  # a span of gamma, and one of beta below it
    cb_out = CB(bf16, (1, BLOCK))
    centred = Local(bf16, cb_x.shape)
    normal = Local(tf32, (1, BLOCK))
    real = Local(bf16, (1, BLOCK))  # 1, or 0 in a row of padding
    sums = Local(tf32, (1, 3))
    shifts = Local(bf16, (1, 2))  # minus the mean, and minus what that was rounded by
    scale = Local(tf32)
    fault = Local(bf16)  # 0, or infinity for a row with an infinity, a NaN or too large a number

    width, across = x.shape[-1], x.tile_shape[-1]
    bands = ttc.my_share(x.tiles // across)
    columns = range(0, across, BLOCK)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        check_rows(x, gamma, beta)
        kept = is_kept(cb_x, x)
        for band in bands:
            with ttc.zone("read"):
                for passes_left in range(0 if kept else 2, -1, -1):
                    for column in range(0, across, SPAN):
                        read_span(x, band, column, cb_x, padding=0)
                        if passes_left == 0 and (band == bands.start or not kept):
                            with cb_weights.reserve() as weights:
                                count = min(SPAN, across - column)
                                ttc.read(gamma, column, weights[:TALL, :], count=count)
                                ttc.read(beta, column, weights[TALL:, :], count=count)

    def centre(column: int) -> None:
        block = block_at(centred, column)
        block.store(take(cb_x, column) + bcast_cols(shifts[0]) + bcast_cols(shifts[1]))
        release(cb_x, column, x)
        if width < 32 * (column + BLOCK):
            block.store(where(col_index() < width - 32 * column, block, 0.0))

    @ttc.compute(fp32_accumulate=True)
    def normalise() -> None:
        total, peaks, squares = sums[0], sums[1], sums[2]
        for band in bands:
            fault.store(is_real(x, band))  # only lent: one tile is quicker to mask than a block
            real.store(bcast_cols(fault))
            sums.store(0.0)
            for column in columns:
                with ttc.zone("mean"):  # a product keeps every bit of a sum, and `row_sum` only 11
                    block = take(cb_x, column)
                    total.store(total + block @ real.T)
                    peaks.store(peaks + row_max(block))
                    release(cb_x, column, x, again=True)
            for part in range(2):
                shifts[part].store(total * recip(-width))
                total.store(total + shifts[part] * width)  # the packers add with all 24 bits

            for column in columns:
                with ttc.zone("variance"):  # each row times itself is on the diagonal
                    centre(column)
                    block = block_at(centred, column)
                    squares.store(squares + block @ block.T)
            # Infinities can cancel in a sum, or miss a maximum, but not both.
            fault.store(where(abs(shifts[0]) + abs(peaks) < LARGEST, 0.0, math.inf))
            squares.store(where(row_index() == col_index(), squares, 0.0))
            scale.store(rsqrt(row_max(squares) * recip(width) + EPSILON + fault))

            for column in columns:
                with cb_out.reserve() as result, ttc.zone("scale"):
                    if not is_kept(cb_x, x):
                        centre(column)
                    normal.store(block_at(centred, column) * bcast_cols(scale))
                    cb_weights.wait_front(2 * SPAN)
                    weights = cb_weights.front()
                    scaled = normal * bcast_rows(block_at(weights[:TALL, :], column))
                    bias = real * bcast_rows(block_at(weights[TALL:, :], column))
                    result.store(bcast_cols(fault) + scaled + bias)
                    if not is_kept(cb_x, x) and ends_span(cb_x, column, x):
                        cb_weights.pop_front(2 * SPAN)

    @ttc.writer
    def save() -> None:
        for band in bands:
            with ttc.zone("write"):
                write_band(cb_out, out, band)
