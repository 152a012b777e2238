"""out[..., i, :] = table[ids[..., i], :], which takes tokens to their vectors.

An id that the table lacks stops the kernel.

    ttc run ttc.kernels.embedding --arg ids=1x64
"""

from __future__ import annotations

import ttc
from ttc import CB, ROW_MAJOR, Const, Tensor, bf16, i32
from ttc.kernels.helpers.edges import strip_at, strips_of


@ttc.sweep(WIDTH=[1, 8])
@ttc.kernel(grid=(2, 2))
def embedding(
    ids: Tensor[i32], table: Tensor[bf16, ROW_MAJOR], out: Tensor, *, WIDTH: Const[int] = 8
) -> None:
    """`ids` is (tokens,) or (batch, tokens). A job is WIDTH tiles of 32 tokens' rows."""
    cb_ids = CB(i32, depth=1)
    cb_rows = CB(bf16, (1, WIDTH), layout=ROW_MAJOR)
    cb_tiles = CB(bf16, (1, WIDTH))
    strips = ttc.my_share(strips_of(out, WIDTH))

    @ttc.reader
    def gather() -> None:
        (batch, tokens), (known, width) = ids.shape[-2:], table.shape[-2:]
        ttc.ensure(ids.shape[-4:-2] == table.shape[-4:-2] == (1, 1), "ids and table have two axes")
        ttc.ensure(out.shape[-4:] == (1, batch, tokens, width), "out needs a row for each id")
        for strip in strips:
            row, column, count = strip_at(out, WIDTH, strip)
            line, band = divmod(row, out.tile_shape[-2])
            with cb_ids.reserve() as tile:  # an item of a reserved block would wait for each row
                ttc.read_row(ids, line, tile, column=band)
            with ttc.zone("gather"), cb_ids.wait() as tile, cb_rows.reserve() as rows:
                for i in range(min(tokens - 32 * band, 32)):
                    id = tile.item(i)
                    ttc.ensure(0 <= id < known, "id {0} is not in a table of {1} rows", id, known)
                    ttc.read_row(table, id, rows, i, column=column, count=count)
                ttc.fill_padding(rows, tokens - 32 * band, width - 32 * column)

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
                ttc.write(tiles, out, (row, column), count=count)
