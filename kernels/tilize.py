"""A row-major tensor as a tiled one of the same shape, in the same format or another."""

from __future__ import annotations

import ttc
from ttc import CB, ROW_MAJOR, Const, Format, Tensor, bf16, bfp8, fp32
from ttc.kernels.helpers.edges import strip_at, strips_of


@ttc.sweep(OUT=[bf16, bfp8, fp32], WIDTH=[1, 4, 8])
@ttc.kernel(grid=(2, 2))
def tilize(
    x: Tensor[bf16, ROW_MAJOR],
    out: Tensor[OUT],
    *,
    OUT: Const[Format] = bf16,
    WIDTH: Const[int] = 1,
) -> None:
    """WIDTH tiles of a row go at a time, which makes longer reads."""
    cb_rows = CB(bf16, (1, WIDTH), layout=ROW_MAJOR)
    cb_tiles = CB(OUT, (1, WIDTH))
    strips = ttc.my_share(strips_of(out, WIDTH))

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        for strip in strips:
            row, column, count = strip_at(out, WIDTH, strip)
            with ttc.zone("read"), cb_rows.reserve() as rows:
                ttc.read(x, (row, column), rows, count=count)
                height = x.shape[-2] - 32 * (row % x.tile_shape[-2])
                ttc.fill_padding(rows, height, x.shape[-1] - 32 * column)

    @ttc.compute
    def rearrange() -> None:
        for _ in strips:
            with cb_rows.wait() as rows, cb_tiles.reserve() as tiles, ttc.zone("tilize"):
                tiles.store(ttc.math.tilize(rows))

    @ttc.writer
    def save() -> None:
        for strip in strips:
            row, column, count = strip_at(out, WIDTH, strip)
            with ttc.zone("write"), cb_tiles.wait() as tiles:
                for i in range(count):  # one at a time takes less code, and the reader is slower
                    ttc.write(tiles[i], out, (row, column + i))
