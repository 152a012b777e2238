"""out = exp(x), for tensors of one shape."""

import ttc
from ttc import CB, Const, Tensor, bf16
from ttc.math import col_index, row_index, where


@ttc.sweep(DEPTH=[2, 4])
@ttc.kernel(grid=(2, 2))
def exp(x: Tensor, out: Tensor, *, DEPTH: Const[int] = 2) -> None:
    cb_in = CB(bf16, depth=DEPTH)
    cb_out = CB(bf16, depth=DEPTH)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        for i in ttc.my_share(out.tiles):
            with cb_in.reserve() as tile, ttc.zone("read"):
                ttc.read(x, i, tile)

    @ttc.compute
    def exponentiate() -> None:
        for i in ttc.my_share(out.tiles):
            down, across = divmod(i, out.tile_shape[-1])
            rows = out.shape[-2] - 32 * (down % out.tile_shape[-2])
            columns = out.shape[-1] - 32 * across
            with cb_in.wait() as tile, cb_out.reserve() as z, ttc.zone("exp"):
                if rows >= 32 and columns >= 32:
                    z.store(ttc.math.exp(tile))
                else:  # exp(0) is 1, but the next kernel counts on padding being zero
                    inside = (row_index() < rows) & (col_index() < columns)
                    z.store(where(inside, ttc.math.exp(tile), 0))

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(out.tiles):
            with cb_out.wait() as z, ttc.zone("write"):
                ttc.write(z, out, i)
