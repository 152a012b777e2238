"""Kernels that stream as tt-metal's plainest do: one tile for each barrier, in buffers of two."""

import ttc
from ttc import CB, Tensor, bf16


@ttc.kernel
def add(a: Tensor, b: Tensor, out: Tensor) -> None:
    left, right, sums = CB(bf16), CB(bf16), CB(bf16)

    @ttc.reader
    def load() -> None:
        for i in ttc.my_share(out.tiles):
            with left.reserve() as x, right.reserve() as y:
                ttc.read(a, i, x)
                ttc.read(b, i, y)

    @ttc.compute
    def combine() -> None:
        for _ in ttc.my_share(out.tiles):
            with left.wait() as x, right.wait() as y, sums.reserve() as z:
                z.store(x + y)

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(out.tiles):
            with sums.wait() as z:
                ttc.write(z, out, i)


@ttc.kernel
def transpose(x: Tensor, out: Tensor, side: int) -> None:
    """Of a square, whose side is in tiles."""
    tiles, turned = CB(bf16), CB(bf16)

    @ttc.reader
    def load() -> None:
        for i in ttc.my_share(out.tiles):
            with tiles.reserve() as tile:
                ttc.read(x, i % side * side + i // side, tile)

    @ttc.compute
    def turn() -> None:
        for _ in ttc.my_share(out.tiles):
            with tiles.wait() as tile, turned.reserve() as z:
                z.store(tile.T)

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(out.tiles):
            with turned.wait() as z:
                ttc.write(z, out, i)
