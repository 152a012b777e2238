"""Softmax over the last axis, of any length.

There are three passes over a band of 32 rows: for each row's maximum, for the sum of its
exponentials, and to divide. Flash attention's running maximum would save one, but a band that
stays in L1 keeps its exponentials too, and those are most of the work.
"""

import math

import ttc
from ttc import CB, Const, Local, Tensor, bf16, tf32
from ttc.kernels.helpers.bands import (
    LIMIT,
    block_at,
    is_kept,
    is_real,
    read_span,
    release,
    span_buffer,
    span_tiles,
    take,
    write_band,
)
from ttc.math import apply, bcast_cols, exp, maximum, recip, row_max, row_sum, where


@ttc.sweep(BLOCK=[1, 2, 4, 8])
@ttc.sweep(BLOCK=[8], KEEP=[128])
@ttc.kernel
def softmax(x: Tensor, out: Tensor, *, BLOCK: Const[int] = 4, KEEP: Const[int] = 32) -> None:
    """BLOCK tiles are taken at a time. Rows of up to KEEP tiles are read only once."""
    cb_x = span_buffer(KEEP, BLOCK)
    cb_out = CB(bf16, (1, BLOCK))
    powers = Local(bf16, cb_x.shape)
    top = Local(bf16)
    total = Local(tf32)
    scale = Local(tf32)
    fault = Local(bf16)  # 0, or infinity for a row that has no softmax

    across = x.tile_shape[-1]
    bands = ttc.my_share(x.tiles // across)
    columns = range(0, across, BLOCK)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        for band in bands:
            with ttc.zone("read"):
                for _ in range(1 if is_kept(cb_x, x) else 3):
                    for column in range(0, across, span_tiles(cb_x)):
                        read_span(x, band, column, cb_x, padding=-math.inf)

    def exponentiate(column: int) -> None:
        # The vector unit subtracts, since the matrix unit would take a NaN for a large number.
        shifted = take(cb_x, column), bcast_cols(top)
        block_at(powers, column).store(apply(lambda x, top: exp(x - top), *shifted))
        release(cb_x, column, x)

    @ttc.compute(fp32_accumulate=True)
    def normalise() -> None:
        for band in bands:
            top.store(-math.inf)
            for column in columns:
                with ttc.zone("max"):
                    top.store(maximum(top, row_max(take(cb_x, column))))
                    release(cb_x, column, x, again=True)

            total.store(0.0)
            for column in columns:
                with ttc.zone("sum"):
                    exponentiate(column)
                    total.store(total + row_sum(block_at(powers, column)))
            sound = (total > 0.5) & (total < LIMIT)
            scale.store(where(sound & is_real(x, band), recip(total), 0.0))
            fault.store(where(sound, 0.0, math.inf))

            for column in columns:
                with cb_out.reserve() as result, ttc.zone("divide"):
                    if not is_kept(cb_x, x):
                        exponentiate(column)
                    result.store(block_at(powers, column) * bcast_cols(scale) + bcast_cols(fault))

    @ttc.writer
    def save() -> None:
        for band in bands:
            with ttc.zone("write"):
                write_band(cb_out, out, band)
