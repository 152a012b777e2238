"""As binary.py, with NumPy's broadcasting: an axis of length 1 in `a` or `b` is repeated."""

from __future__ import annotations

import ttc
from ttc import CB, Block, Const, Format, Local, Tensor, bf16, bfp8, fp32, i32
from ttc.kernels.binary import operate
from ttc.kernels.helpers.edges import store_inside
from ttc.kernels.helpers.streams import BLOCK, length, my_blocks, write_blocks
from ttc.math import bcast_cols, bcast_rows, bcast_scalar


def tile_under(x: Tensor, out: Tensor, index: int) -> int:
    """The tile of `x` that goes into tile number `index` of `out`."""
    found, step = 0, 1
    for axis in ttc.unroll(range(-1, -5, -1)):
        index, along = divmod(index, out.tile_shape[axis])
        if x.shape[axis] > 1:
            found += along * step
            step *= x.tile_shape[axis]
    return found


def spread(tile: Block, x: Tensor, into: Block) -> None:
    """Repeat a tile's first row or column, if that is all that `x` has."""
    rows, columns = x.shape[-2:]
    if rows > 1 and columns > 1:
        into.store(tile)
    elif rows > 1:
        into.store(bcast_cols(tile))
    elif columns > 1:
        into.store(bcast_rows(tile))
    else:
        into.store(bcast_scalar(tile))


@ttc.sweep(OP=["add", "sub", "mul"], FORMAT=[bf16, bfp8, fp32, i32])
@ttc.kernel(grid=(2, 2))
def broadcast(
    a: Tensor[FORMAT],
    b: Tensor[FORMAT],
    out: Tensor[FORMAT],
    *,
    OP: Const[str] = "add",
    FORMAT: Const[Format] = bf16,
) -> None:
    """`out` may be `a` or `b`, if that has its shape."""
    cb_a = CB(FORMAT, (1, BLOCK))
    cb_b = CB(FORMAT, (1, BLOCK))
    cb_out = CB(FORMAT, (1, BLOCK))
    left = Local(bf16 if bfp8 == FORMAT else FORMAT)
    right = Local(left.format)
    blocks = my_blocks(out)

    @ttc.reader
    def load() -> None:
        for axis in ttc.unroll(range(-4, 0)):
            short, long = min(a.shape[axis], b.shape[axis]), max(a.shape[axis], b.shape[axis])
            ttc.ensure(
                short in (1, long) and out.shape[axis] == long, "the shapes do not broadcast"
            )
        for first in blocks:
            with ttc.zone("read"), cb_a.reserve() as x, cb_b.reserve() as y:
                for i in range(length(blocks, first)):
                    ttc.read(a, tile_under(a, out, first + i), x[i])
                    ttc.read(b, tile_under(b, out, first + i), y[i])

    @ttc.compute(fp32_accumulate=FORMAT not in (bf16, bfp8))
    def combine() -> None:
        for first in blocks:
            with cb_a.wait() as x, cb_b.wait() as y, cb_out.reserve() as z, ttc.zone(OP):
                for i in range(length(blocks, first)):
                    spread(x[i], a, left)
                    spread(y[i], b, right)
                    store_inside(z[i], operate(OP, left, right), out, first + i)

    @ttc.writer
    def save() -> None:
        write_blocks(cb_out, out, blocks)
