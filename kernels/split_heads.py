"""Takes heads out of `x`, whose rows are tokens with their heads side by side.

`x` is (batch, tokens, n * size), and `out` is (batch, heads, tokens, size), as `sdpa` takes it.
With BY_TOKEN, `x` is (tokens, n * size) and `out` is (tokens, heads, size), as `sdpa_decode` takes
it. The heads are those from number `first` on, and their size is a multiple of 32.

    ttc run ttc.kernels.split_heads --arg out=2x64x32 --arg first=0
"""

import ttc
from ttc import CB, Const, Tensor, bf16
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.runs import groups_of, my_runs, run_in
from ttc.kernels.helpers.streams import BLOCK, length, my_blocks, write_blocks


def check(x: Tensor, out: Tensor, first: int, heads: int) -> None:
    """Stop the kernel unless `x` has so many heads from `first` on."""
    ttc.ensure(out.shape[-1] % 32 == 0, "a head must be a multiple of 32 numbers")
    has = x.shape[-1] // out.shape[-1]
    ttc.ensure(0 <= first <= has - heads, "x has {0} heads, and {1} are needed", has, first + heads)
    check_apart(out, x)


def move_tiles(x: Tensor, out: Tensor, first: int) -> None:
    """Each tile of `out` is a tile of `x`."""
    cb = CB(bf16, (1, BLOCK))
    blocks, (_, heads, bands, wide) = my_blocks(out), out.tile_shape[-4:]

    @ttc.reader
    def load() -> None:
        check(x, out, first, heads)
        ttc.ensure(x.shape[-4:-1] == (1, out.shape[-4], out.shape[-2]), "out needs x's tokens")
        for start in blocks:
            with ttc.zone("read"), cb.reserve() as block:
                for i in range(length(blocks, start)):
                    line, column = divmod(start + i, wide)
                    plane, band = divmod(line, bands)
                    batch, head = divmod(plane, heads)
                    ttc.read(x, (batch, band, (first + head) * wide + column), block[i])

    @ttc.writer
    def save() -> None:
        write_blocks(cb, out, blocks)


def move_rows(x: Tensor, out: Tensor, first: int) -> None:
    """Each row of a tile of `x` goes to another token's tile of `out`."""
    cb = CB(bf16, depth=4)
    tokens, heads, wide = x.shape[-2], out.shape[-2], out.tile_shape[-1]
    runs = my_runs(x.tile_shape[-2] * heads * wide, min(tokens, 32))

    @ttc.reader
    def load() -> None:
        check(x, out, first, heads)
        ttc.ensure(x.shape[-4:-1] == (1, *out.shape[-4:-2]), "out needs x's tokens")
        for group in groups_of(runs):
            band, column = divmod(group, heads * wide)
            with ttc.zone("read"), cb.reserve() as tile:
                ttc.read(x, (band, first * wide + column), tile)

    @ttc.writer
    def scatter() -> None:
        for group in groups_of(runs):
            line, column = divmod(group, wide)
            band, head = divmod(line, heads)
            with ttc.zone("scatter"), cb.wait() as tile:
                for row in run_in(runs, group, tokens - 32 * band):
                    ttc.write_row(tile, out, (32 * band + row, head), row, column=column)


@ttc.sweep(BY_TOKEN=[False, True])
@ttc.kernel(grid=(2, 2))
def split_heads(x: Tensor, out: Tensor, first: int, *, BY_TOKEN: Const[bool] = False) -> None:
    """The padding of `out` is that of `x`; with BY_TOKEN, it is left as it was."""
    (move_rows if BY_TOKEN else move_tiles)(x, out, first)
