"""A tiled tensor of any float format as a row-major bf16 one of the same shape."""

from __future__ import annotations

import ttc
from ttc import CB, ROW_MAJOR, Const, Format, Tensor, bf16, bfp8, fp32


@ttc.sweep(IN=[bf16, bfp8, fp32])
@ttc.sweep(WIDTH=[4])
@ttc.kernel(grid=(2, 2))
def untilize(
    x: Tensor[IN],
    out: Tensor[bf16, ROW_MAJOR],
    *,
    IN: Const[Format] = bf16,
    WIDTH: Const[int] = 1,
) -> None:
    """WIDTH tiles go at a time, which makes longer writes. It must divide the tiles in a row."""
    cb_tiles = CB(IN, (1, WIDTH))
    cb_rows = CB(bf16, (1, WIDTH), layout=ROW_MAJOR)
    strips = x.tiles // WIDTH

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape == x.shape, "out needs the shape of x")
        ttc.ensure(x.tile_shape[-1] % WIDTH == 0, "WIDTH must divide the tiles in a row")
        for i in ttc.my_share(strips):
            with cb_tiles.reserve() as tiles, ttc.zone("read"):
                ttc.read(x, i * WIDTH, tiles)

    @ttc.compute
    def rearrange() -> None:
        for _ in ttc.my_share(strips):
            with cb_tiles.wait() as tiles, cb_rows.reserve() as rows, ttc.zone("untilize"):
                rows.store(ttc.math.untilize(tiles))

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(strips):
            with cb_rows.wait() as rows, ttc.zone("write"):
                ttc.write(rows, out, i * WIDTH)
