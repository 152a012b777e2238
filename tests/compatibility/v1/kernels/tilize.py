"""A row-major tensor as a tiled one of the same shape, in the same format or another."""

from __future__ import annotations

import ttc
from ttc import CB, ROW_MAJOR, Const, Format, Tensor, bf16, bfp8, fp32


@ttc.sweep(OUT=[bf16, bfp8, fp32])
@ttc.sweep(WIDTH=[4])
@ttc.kernel(grid=(2, 2))
def tilize(
    x: Tensor[bf16, ROW_MAJOR],
    out: Tensor[OUT],
    *,
    OUT: Const[Format] = bf16,
    WIDTH: Const[int] = 1,
) -> None:
    """WIDTH tiles go at a time, which makes longer reads. It must divide the tiles in a row."""
    cb_rows = CB(bf16, (1, WIDTH), layout=ROW_MAJOR)
    cb_tiles = CB(OUT, (1, WIDTH))
    strips = out.tiles // WIDTH

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        ttc.ensure(x.tile_shape[-1] % WIDTH == 0, "WIDTH must divide the tiles in a row")
        for i in ttc.my_share(strips):
            with cb_rows.reserve() as rows, ttc.zone("read"):
                ttc.read(x, i * WIDTH, rows)

    @ttc.compute
    def rearrange() -> None:
        for _ in ttc.my_share(strips):
            with cb_rows.wait() as rows, cb_tiles.reserve() as tiles, ttc.zone("tilize"):
                tiles.store(ttc.math.tilize(rows))

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(strips):
            with cb_tiles.wait() as tiles, ttc.zone("write"):
                ttc.write(tiles, out, i * WIDTH)
