"""Mixtral's gate: how much each token takes from each expert.

`logits` and `out` are (..., tokens, experts). Each row of `out` is the softmax of that row's `k`
largest logits, and is exactly 0 for the other experts. Of equal logits, the first wins.

    ttc run ttc.kernels.moe_gate --arg logits=64x8 --arg out=64x8 --arg k=2
"""

import math

import ttc
from ttc import CB, Const, Local, Tensor, bf16, tf32
from ttc.kernels.helpers.bands import LIMIT, is_real, write_band
from ttc.kernels.helpers.edges import tiles
from ttc.math import Lanes, apply, bcast_cols, col_index, exp, recip, row_max, row_sum, where


def power_if_chosen(logit: Lanes, rest: Lanes, top: Lanes) -> Lanes:
    """A product, so that a NaN spoils its row whether or not it was chosen."""
    return exp(logit - top) * (rest < logit)


@ttc.sweep(EXPERTS=[32, 64, 128, 256])
@ttc.kernel
def moe_gate(logits: Tensor, out: Tensor, k: int, *, EXPERTS: Const[int] = 32) -> None:
    """EXPERTS is the most that there may be."""
    assert EXPERTS <= 256, "bf16 holds no larger count exactly"
    WIDE = tiles(EXPERTS)
    cb_logits = CB(bf16, (1, WIDE))
    cb_out = CB(bf16, (1, WIDE))
    rest = Local(bf16, (1, WIDE))  # the logits, with -inf for each that has been chosen
    marks = Local(bf16, (1, WIDE))
    powers = Local(tf32, (1, WIDE))
    top, first, fault = Local(bf16), Local(bf16), Local(bf16)
    total, scale = Local(tf32), Local(tf32)

    across = logits.tile_shape[-1]
    bands = ttc.my_share(logits.tiles // across)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == logits.shape, "out needs the shape of logits")
        ttc.ensure(logits.shape[-1] <= EXPERTS, "EXPERTS must be at least the number of experts")
        ttc.ensure(0 < k <= logits.shape[-1], "k must be from 1 to the number of experts")
        for band in bands:
            with ttc.zone("read"), cb_logits.reserve() as block:
                ttc.read(logits, band * across, block, count=across)
                ttc.fill_padding(block, columns=logits.shape[-1], value=-math.inf)

    def choose_one() -> None:
        """The largest logits get marks that fall from left to right, so one mark is highest."""
        top.store(row_max(rest))
        marks.store(where(rest >= bcast_cols(top), 32 * WIDE - col_index(), 0.0))
        first.store(row_max(marks))
        rest.store(where(marks == bcast_cols(first), -math.inf, rest))

    @ttc.compute(fp32_accumulate=True)
    def weigh() -> None:
        for band in bands:
            with cb_logits.wait() as block, cb_out.reserve() as weights:
                with ttc.zone("choose"):
                    rest.store(block)
                    for _ in range(k):
                        choose_one()
                with ttc.zone("softmax"):
                    top.store(row_max(block))
                    powers.store(apply(power_if_chosen, block, rest, bcast_cols(top)))
                    total.store(row_sum(powers))
                    scale.store(where(is_real(logits, band), recip(total), 0.0))
                    fault.store(where((total > 0.5) & (total < LIMIT), 0.0, math.inf))
                    weights.store(powers * bcast_cols(scale) + bcast_cols(fault))

    @ttc.writer
    def save() -> None:
        for band in bands:
            with ttc.zone("write"):
                write_band(cb_out, out, band)
