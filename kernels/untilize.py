"""A tiled tensor of any float format as a row-major bf16 one of the same shape."""

from __future__ import annotations

import ttc
from ttc import CB, ROW_MAJOR, Const, Format, Tensor, bf16, bfp8, fp32
from ttc.kernels.helpers.edges import strip_at, strips_of


@ttc.sweep(IN=[bf16, bfp8, fp32], WIDTH=[1, 4, 8])
@ttc.kernel(grid=(2, 2))
def untilize(
    x: Tensor[IN],
    out: Tensor[bf16, ROW_MAJOR],
    *,
    IN: Const[Format] = bf16,
    WIDTH: Const[int] = 1,
) -> None:
    """WIDTH tiles of a row go at a time, which makes longer writes."""
    cb_tiles = CB(IN, (1, WIDTH))
    cb_rows = CB(bf16, (1, WIDTH), layout=ROW_MAJOR)
    strips = ttc.my_share(strips_of(x, WIDTH))

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        for strip in strips:
            row, column, count = strip_at(x, WIDTH, strip)
            with ttc.zone("read"), cb_tiles.reserve() as tiles:
                ttc.read(x, (row, column), tiles, count=count)

    @ttc.compute
    def rearrange() -> None:
        for _ in strips:
            with cb_tiles.wait() as tiles, cb_rows.reserve() as rows, ttc.zone("untilize"):
                rows.store(ttc.math.untilize(tiles))

    @ttc.writer
    def save() -> None:
        for strip in strips:
            row, column, count = strip_at(x, WIDTH, strip)
            with ttc.zone("write"), cb_rows.wait() as rows:
                ttc.write(rows, out, (row, column), count=count)
