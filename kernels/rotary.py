"""Rotary position embedding, as Hugging Face's Llama has it.

A row of `x` is a token's heads, side by side. Number i of a head's first half and number i of its
second are a point in the plane, which turns by the angle of `cos[token, i]` and `sin[token, i]`.
Only the first `heads` turn, so `x` may be queries, keys and values together.

    ttc run ttc.kernels.rotary --arg cos=64x32 --arg sin=64x32 --arg heads=1
"""

import ttc
from ttc import CB, Const, Local, Tensor, bf16
from ttc.kernels.helpers.runs import groups_of, my_runs, run_in


@ttc.sweep(DEPTH=[2, 4])
@ttc.kernel(grid=(2, 2))
def rotary(
    x: Tensor, cos: Tensor, sin: Tensor, out: Tensor, heads: int, *, DEPTH: Const[int] = 4
) -> None:
    """`cos` and `sin` have half a head in a row, which must be whole tiles. `out` may be `x`."""
    cb_angles = CB(bf16, (1, 2))
    cb_x = CB(bf16, (1, 2), DEPTH)
    cb_out = CB(bf16, (1, 2), DEPTH)
    minus_sin = Local(bf16)

    half, across = cos.tile_shape[-1], x.tile_shape[-1]
    all_heads = max(across // (2 * half), 1)
    runs = my_runs(x.tiles // across * half, all_heads)  # a group is the heads that share angles

    def first_tile(group: int, head: int) -> int:
        band, column = divmod(group, half)
        return band * across + 2 * half * head + column

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        ttc.ensure(cos.shape == sin.shape, "sin needs the shape of cos")
        ttc.ensure(cos.shape[-4:-1] == (1, 1, x.shape[-2]), "cos needs a row for each token of x")
        ttc.ensure(cos.shape[-1] % 32 == 0, "a head must be a multiple of 64 numbers")
        ttc.ensure(x.shape[-1] == 2 * all_heads * cos.shape[-1], "x must be whole heads")
        ttc.ensure(0 <= heads <= all_heads, "x has {1} heads, and not {0}", heads, all_heads)
        for group in groups_of(runs):
            with ttc.zone("read_angles"), cb_angles.reserve() as angles:
                ttc.read(cos, group % cos.tiles, angles[0])
                ttc.read(sin, group % cos.tiles, angles[1])
            for head in run_in(runs, group, all_heads):
                with ttc.zone("read"), cb_x.reserve() as pair:
                    ttc.read(x, first_tile(group, head), pair[0])
                    ttc.read(x, first_tile(group, head) + half, pair[1])

    @ttc.compute(fp32_accumulate=True, fidelity=3)
    def turn() -> None:
        for group in groups_of(runs):
            with cb_angles.wait() as angles:
                minus_sin.store(-angles[1])
                for head in run_in(runs, group, all_heads):
                    with cb_x.wait() as pair, cb_out.reserve() as z, ttc.zone("turn"):
                        if head < heads:
                            z[0].store(pair[0] * angles[0] + pair[1] * minus_sin)
                            z[1].store(pair[1] * angles[0] + pair[0] * angles[1])
                        else:
                            z.store(pair)

    @ttc.writer
    def save() -> None:
        for group in groups_of(runs):
            for head in run_in(runs, group, all_heads):
                with ttc.zone("write"), cb_out.wait() as pair:
                    ttc.write(pair[0], out, first_tile(group, head))
                    ttc.write(pair[1], out, first_tile(group, head) + half)
