"""out = a + b, a - b or a * b, for tensors of one shape. It is add.py, made fast and general."""

from __future__ import annotations

import ttc
from ttc import CB, Block, Const, Format, Tensor, bf16, bfp4, bfp8, fp32, i32
from ttc.kernels.helpers.edges import store_inside
from ttc.kernels.helpers.streams import BLOCK, length, my_blocks, write_blocks
from ttc.math import Expression, apply

OPERATIONS = {"add": lambda x, y: x + y, "sub": lambda x, y: x - y, "mul": lambda x, y: x * y}


def operate(op: str, x: Block, y: Block) -> Expression:
    """On the vector unit, which knows infinities and NaNs. DRAM is slower than it anyway."""
    is_wide = x.format.tile_bytes > bf16.tile_bytes  # and so goes there unasked
    return OPERATIONS[op](x, y) if is_wide else apply(OPERATIONS[op], x, y)


@ttc.sweep(OP=["add", "sub", "mul"], FORMAT=[bf16, bfp8, fp32, i32])
@ttc.kernel(grid=(2, 2))
def binary(
    a: Tensor[FORMAT],
    b: Tensor[FORMAT],
    out: Tensor[FORMAT],
    *,
    OP: Const[str] = "add",
    FORMAT: Const[Format] = bf16,
) -> None:
    """`out` may be `a` or `b`."""
    cb_a = CB(FORMAT, (1, BLOCK))
    cb_b = CB(FORMAT, (1, BLOCK))
    cb_out = CB(FORMAT, (1, BLOCK))
    blocks = my_blocks(out)

    @ttc.reader
    def load() -> None:
        ttc.ensure(a.shape[-4:] == b.shape[-4:] == out.shape[-4:], "a, b and out need one shape")
        for first in blocks:
            with ttc.zone("read"), cb_a.reserve() as x, cb_b.reserve() as y:
                ttc.read(a, first, x, count=length(blocks, first))
                ttc.read(b, first, y, count=length(blocks, first))

    @ttc.compute(fp32_accumulate=FORMAT.tile_bytes > bf16.tile_bytes)
    def combine() -> None:
        for first in blocks:
            with cb_a.wait() as x, cb_b.wait() as y, cb_out.reserve() as z, ttc.zone(OP):
                for i in range(length(blocks, first)):
                    value = operate(OP, x[i], y[i])
                    if FORMAT in (bfp8, bfp4):  # its padding would share exponents with results
                        store_inside(z[i], value, out, first + i)
                    else:
                        z[i].store(value)

    @ttc.writer
    def save() -> None:
        write_blocks(cb_out, out, blocks)
