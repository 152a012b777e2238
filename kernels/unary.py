"""out = f(x), from any format into any other. It is exp.py, made fast and general."""

from __future__ import annotations

from collections.abc import Callable

import ttc
from ttc import CB, Const, Format, Tensor, bf16, bfp4, bfp8, fp32, i32
from ttc.kernels.helpers.edges import store_inside
from ttc.kernels.helpers.streams import BLOCK, length, my_blocks, read_blocks, write_blocks
from ttc.math import Expression, exp, gelu, relu, silu

FUNCTIONS: dict[str, Callable[[Expression], Expression]] = {
    "copy": lambda x: x,
    "exp": exp,
    "gelu": gelu,
    "relu": relu,
    "silu": silu,
}
ACTIVATIONS = ("exp", "gelu", "relu", "silu")


@ttc.sweep(FUNCTION=ACTIVATIONS)
@ttc.sweep(FUNCTION=ACTIVATIONS, IN=[bfp8], OUT=[bfp8])
@ttc.sweep(FUNCTION=ACTIVATIONS, IN=[fp32], OUT=[fp32])
@ttc.sweep(IN=[bf16, bfp8, fp32, i32], OUT=[bf16, bfp8, fp32, i32])
@ttc.sweep(IN=[bfp4])
@ttc.sweep(OUT=[bfp4])
@ttc.kernel(grid=(2, 2))
def unary(
    x: Tensor[IN],
    out: Tensor[OUT],
    *,
    FUNCTION: Const[str] = "copy",
    IN: Const[Format] = bf16,
    OUT: Const[Format] = bf16,
) -> None:
    """`out` may be `x`."""
    cb_x = CB(IN, (1, BLOCK))
    cb_out = CB(OUT, (1, BLOCK))
    blocks = my_blocks(out)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        read_blocks(x, blocks, cb_x)

    @ttc.compute(fp32_accumulate=max(IN.tile_bytes, OUT.tile_bytes) > bf16.tile_bytes)
    def evaluate() -> None:
        for first in blocks:
            with cb_x.wait() as block, cb_out.reserve() as z, ttc.zone(FUNCTION):
                for i in range(length(blocks, first)):
                    value = FUNCTIONS[FUNCTION](block[i])
                    # exp(0) is 1, and the padding of a block float shares exponents with results.
                    if FUNCTION == "exp" or OUT in (bfp8, bfp4):
                        store_inside(z[i], value, out, first + i)
                    else:
                        z[i].store(value)

    @ttc.writer
    def save() -> None:
        write_blocks(cb_out, out, blocks)
