"""Puts each token's heads side by side. It undoes split_heads.py.

`x` is (batch, heads, tokens, size), and `out` is (batch, tokens, heads * size). With BY_TOKEN, `x`
is (tokens, heads, size) and `out` is (tokens, heads * size). The size is a multiple of 32.

    ttc run ttc.kernels.join_heads --arg x=2x64x32
"""

import ttc
from ttc import CB, Const, Tensor, bf16
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.runs import groups_of, my_runs, run_in
from ttc.kernels.helpers.streams import BLOCK, length, my_blocks, write_blocks


def check(x: Tensor, out: Tensor, batch: int, tokens: int, heads: int) -> None:
    """Stop the kernel unless `out` has the shape for so many heads of `x`."""
    ttc.ensure(x.shape[-1] % 32 == 0, "a head must be a multiple of 32 numbers")
    wanted = 1, batch, tokens, heads * x.shape[-1]
    ttc.ensure(out.shape[-4:] == wanted, "out needs a row of all the heads for each token")
    check_apart(out, x)


def move_tiles(x: Tensor, out: Tensor) -> None:
    """Each tile of `out` is a tile of `x`."""
    cb = CB(bf16, (1, BLOCK))
    blocks, (_, heads, bands, wide) = my_blocks(out), x.tile_shape[-4:]

    @ttc.reader
    def load() -> None:
        check(x, out, x.shape[-4], x.shape[-2], heads)
        for start in blocks:
            with ttc.zone("read"), cb.reserve() as block:
                for i in range(length(blocks, start)):
                    piece, column = divmod(start + i, wide)
                    line, head = divmod(piece, heads)
                    batch, band = divmod(line, bands)
                    ttc.read(x, (batch, head, band, column), block[i])

    @ttc.writer
    def save() -> None:
        write_blocks(cb, out, blocks)


def move_rows(x: Tensor, out: Tensor) -> None:
    """Each row of a tile of `x` goes to another head's tile of `out`."""
    cb = CB(bf16, depth=4)
    heads, (bands, wide) = x.shape[-2], x.tile_shape[-2:]
    runs = my_runs(x.tiles, min(heads, 32))

    @ttc.reader
    def load() -> None:
        check(x, out, x.shape[-4], x.shape[-3], heads)
        for group in groups_of(runs):
            with ttc.zone("read"), cb.reserve() as tile:
                ttc.read(x, group, tile)

    @ttc.writer
    def scatter() -> None:
        for group in groups_of(runs):
            line, column = divmod(group, wide)
            token, band = divmod(line, bands)
            with ttc.zone("scatter"), cb.wait() as tile:
                for row in run_in(runs, group, heads - 32 * band):
                    ttc.write_row(tile, out, token, row, column=(32 * band + row) * wide + column)


@ttc.sweep(BY_TOKEN=[False, True])
@ttc.kernel(grid=(2, 2))
def join_heads(x: Tensor, out: Tensor, *, BY_TOKEN: Const[bool] = False) -> None:
    """The padding of `out` is that of `x`; with BY_TOKEN, it is left as it was."""
    (move_rows if BY_TOKEN else move_tiles)(x, out)
