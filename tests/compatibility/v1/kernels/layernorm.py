"""Layer normalisation over the last axis, of any length.

A band of 32 rows streams through three times: for the means, for the variances about them, and
for the result. Taking the variance from the mean of squares would save a pass, and would cancel
badly for rows that lie far from zero.
"""

import ttc
from ttc import CB, Const, Local, Tensor, bf16, fp32
from ttc.kernels.helpers.edges import inside, read_clipped, write_clipped
from ttc.math import bcast_cols, bcast_rows, relu, row_sum, rsqrt, square, where


@ttc.sweep(BLOCK=[1, 4, 8])
@ttc.kernel
def layernorm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    out: Tensor,
    *,
    EPSILON: Const[float] = 1e-5,
    BLOCK: Const[int] = 4,
) -> None:
    """`gamma` and `beta` are one row as long as those of `x`. BLOCK tiles are taken at a time."""
    cb_x = CB(bf16, shape=(1, BLOCK))
    cb_weights = CB(bf16, shape=(2, BLOCK))
    cb_out = CB(bf16, shape=(1, BLOCK))
    work = Local(fp32, (1, BLOCK))
    mean = Local(bf16, (1, 1))  # roughly: the matrix unit could not subtract all of an fp32
    rest = Local(fp32, (1, 1))  # of the mean
    spread = Local(fp32, (1, 1))

    width = x.shape[-1]
    down, across = x.tile_shape[-2], x.tile_shape[-1]
    bands = ttc.my_share(x.tiles // across)
    columns = range(0, across, BLOCK)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        ttc.ensure(gamma.shape[-1] == beta.shape[-1] == width, "each column needs a weight")
        for band in bands:
            plane, row = divmod(band, down)
            for passes_left in range(2, -1, -1):
                for column in columns:
                    with cb_x.reserve() as block, ttc.zone("read"):
                        read_clipped(x, (plane, row, column), block)
                    if passes_left == 0:
                        with cb_weights.reserve() as weights:
                            read_clipped(gamma, (0, 0, column), weights[0])
                            read_clipped(beta, (0, 0, column), weights[1])

    @ttc.compute(fp32_accumulate=True)
    def normalise() -> None:
        for band in bands:
            row = band % down
            rest.store(0.0)
            for _ in columns:
                with cb_x.wait() as block, ttc.zone("mean"):
                    rest.store(rest + row_sum(block))
            mean.store(rest / width)

            rest.store(0.0)
            spread.store(0.0)
            for column in columns:
                with cb_x.wait() as block, ttc.zone("variance"):
                    work.store(where(inside(x, row, column), block - bcast_cols(mean), 0.0))
                    rest.store(rest + row_sum(work))
                    work.store(work * work)
                    spread.store(spread + row_sum(work))
            rest.store(rest / width)
            spread.store(rsqrt(relu(spread / width - square(rest)) + EPSILON))

            for column in columns:
                with (
                    cb_x.wait() as block,
                    cb_weights.wait() as weights,
                    cb_out.reserve() as result,
                    ttc.zone("scale"),
                ):
                    work.store((block - bcast_cols(mean) - bcast_cols(rest)) * bcast_cols(spread))
                    scaled = work * bcast_rows(weights[0]) + bcast_rows(weights[1])
                    result.store(where(inside(x, row, column), scaled, 0.0))

    @ttc.writer
    def save() -> None:
        for band in bands:
            plane, row = divmod(band, down)
            for column in columns:
                with cb_out.wait() as result, ttc.zone("write"):
                    write_clipped(result, out, (plane, row, column))
