"""As binary.py, for tensors sharded alike: each core works on its shards where they lie.

An example:

    ttc run ttc.kernels.binary_sharded --arg a=64x64:block --arg b=64x64:block --arg out=64x64:block
"""

from __future__ import annotations

import ttc
from ttc import CB, Const, Format, Tensor, bf16, fp32, i32
from ttc.kernels.binary import OPERATIONS, operate


@ttc.sweep(OP=["add", "sub", "mul"], FORMAT=[bf16, fp32, i32])
@ttc.kernel
def binary_sharded(
    a: Tensor[FORMAT],
    b: Tensor[FORMAT],
    out: Tensor[FORMAT],
    *,
    OP: Const[str] = "add",
    FORMAT: Const[Format] = bf16,
) -> None:
    """Launch it on the tensors' grid. `out` may be `a` or `b`."""
    cb_a = CB(FORMAT, source=a)
    cb_b = CB(FORMAT, source=b)
    cb_out = CB(FORMAT, sink=out)

    @ttc.reader
    def check() -> None:
        ttc.ensure(a.shape[-4:] == b.shape[-4:] == out.shape[-4:], "a, b and out need one shape")
        for x in (a, b):
            alike = x.shard_shape == out.shard_shape and x.shard_grid == out.shard_grid
            ttc.ensure(alike, "a, b and out must be sharded alike")
        (columns, rows), (width, height) = out.shard_grid, ttc.grid()
        ttc.ensure(columns <= width and rows <= height, "the grid must have every shard")

    @ttc.compute(fp32_accumulate=bf16 != FORMAT)
    def combine() -> None:
        rows, columns = out.shard_shape
        with ttc.zone(OP):
            for _ in range(rows * columns):
                with cb_a.wait() as x, cb_b.wait() as y, cb_out.reserve() as z:
                    # The matrix unit is faster, and its sum with an infinity is still one.
                    z.store(operate(OP, x, y) if OP == "mul" else OPERATIONS[OP](x, y))
