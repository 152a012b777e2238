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
from ttc.kernels.helpers.checks import check_rows
from ttc.math import (
    bcast_cols,
    bcast_rows,
    col_index,
    recip,
    row_index,
    row_max,
    row_sum,
    rsqrt,
    where,
)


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
    normal = Local(tf32, (1, BLOCK))
    sums = Local(tf32, (1, 2))
    scale = Local(tf32)
    fault = Local(tf32)  # 0, or infinity for a row that had an infinity or a NaN

    width, across = x.shape[-1], x.tile_shape[-1]
    bands = ttc.my_share(x.tiles // across)
    columns = range(0, across, BLOCK)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        check_rows(x, gamma)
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
        total, squares = sums[0], sums[1]
        for _ in bands:
            sums.store(0.0)
            for column in columns:
                with ttc.zone("squares"):  # each row times itself is on the diagonal
                    block = take(cb_x, column)
                    squares.store(squares + block @ block.T)
                    # Only to find a bad row: infinities can cancel in a sum, or miss a maximum.
                    total.store(total + (abs(row_sum(block)) + abs(row_max(block))))
                    release(cb_x, column, x, again=True)
            squares.store(where(row_index() == col_index(), squares, 0.0))
            squares.store(row_sum(squares))
            sound = total + squares < LIMIT
            scale.store(where(sound, rsqrt(squares * recip(width) + EPSILON), 0.0))
            fault.store(where(sound, 0.0, math.inf))

            for column in columns:
                with cb_out.reserve() as result, ttc.zone("scale"):
                    normal.store(take(cb_x, column) * bcast_cols(scale))
                    result.store(normal * bcast_rows(take(cb_gamma, column)) + bcast_cols(fault))
                    release(cb_x, column, x)
                    release(cb_gamma, column, x, again=True)

    @ttc.writer
    def save() -> None:
        for band in bands:
            with ttc.zone("write"):
                write_band(cb_out, out, band)
