"""The hidden layer of all experts at once: silu(gate) * up, times each token's weight for each.

`gate`, `up` and `out` are (..., tokens, experts * size), with the experts side by side, and `size`
is whole tiles. `weights` is (..., tokens, experts), as `moe_gate` makes it. Where a weight is 0 the
result is 0, whatever that expert made of the token. So one product with the experts' last matrices,
stacked, adds up the chosen experts.

    ttc run ttc.kernels.moe_swiglu --arg weights=64x2
"""

import ttc
from ttc import CB, Const, Local, Tensor, bf16
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.edges import extent_from
from ttc.math import Lanes, apply, bcast_cols, col_index, row_sum, silu, where


def weighted(gate: Lanes, up: Lanes, weight: Lanes) -> Lanes:
    """One number of the result."""
    return where(weight == 0, 0.0, silu(gate) * up * weight)


@ttc.sweep(BLOCK=[1, 8])
@ttc.kernel(grid=(2, 2))
def moe_swiglu(
    gate: Tensor, up: Tensor, weights: Tensor, out: Tensor, *, BLOCK: Const[int] = 8
) -> None:
    """A job is up to BLOCK tiles, side by side, of one expert."""
    cb_gate, cb_up, cb_out = CB(bf16, (1, BLOCK)), CB(bf16, (1, BLOCK)), CB(bf16, (1, BLOCK))
    cb_weights = CB(bf16)
    masked, weight = Local(bf16), Local(bf16)

    experts, across = weights.shape[-1], out.tile_shape[-1]
    size = across // experts
    parts = len(range(0, size, BLOCK))
    jobs = ttc.my_share(out.tiles // across * experts * parts)

    def locate(job: int) -> tuple[int, int, int, int]:
        """Its band of 32 tokens, its expert, its first tile, and how many tiles it has."""
        run, part = divmod(job, parts)
        band, expert = divmod(run, experts)
        return band, expert, run * size + part * BLOCK, min(BLOCK, size - part * BLOCK)

    @ttc.reader
    def load() -> None:
        ttc.ensure(gate.shape == out.shape and up.shape == out.shape, "out needs the shape of both")
        ttc.ensure(weights.shape[-4:-1] == out.shape[-4:-1], "each token needs a row of weights")
        ttc.ensure(out.shape[-1] == 32 * size * experts, "each expert needs whole tiles of a row")
        check_apart(out, weights)
        for job in jobs:
            band, expert, first, count = locate(job)
            with (
                ttc.zone("read"),
                cb_gate.reserve() as gates,
                cb_up.reserve() as ups,
                cb_weights.reserve() as tile,
            ):
                ttc.read(weights, band * weights.tile_shape[-1] + expert // 32, tile)
                ttc.read(gate, first, gates, count=count)
                ttc.read(up, first, ups, count=count)
                ttc.fill_padding(tile, rows=extent_from(out, first)[0])

    @ttc.compute(fp32_accumulate=True)
    def activate() -> None:
        for job in jobs:
            _, expert, _, count = locate(job)
            with cb_weights.wait() as tile, ttc.zone("pick"):
                masked.store(where(col_index() == expert % 32, tile, 0.0))
                weight.store(row_sum(masked))
            with cb_gate.wait() as gates, cb_up.wait() as ups, cb_out.reserve() as result:
                for i in range(count):
                    with ttc.zone("swiglu"):
                        result[i].store(apply(weighted, gates[i], ups[i], bcast_cols(weight)))

    @ttc.writer
    def save() -> None:
        for job in jobs:
            _, _, first, count = locate(job)
            with ttc.zone("write"), cb_out.wait() as result:
                ttc.write(result, out, first, count=count)
