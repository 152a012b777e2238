"""A program as it was written against the second release. Do not edit it."""

import numpy as np

import ttc
from ttc import CB, Const, Tensor, bf16


@ttc.sweep(DEPTH=[1, 2])
@ttc.kernel
def pass_on(x: Tensor, out: Tensor, *, DEPTH: Const[int] = 2):
    link = ttc.Channel(bf16, depth=DEPTH)

    @ttc.sender
    def send():
        for i in range(x.tiles):
            with ttc.zone("send"), link.reserve() as block:
                ttc.read(x, i, block)

    @ttc.receiver
    def receive():
        for i in range(x.tiles):
            with link.wait() as block:
                ttc.write(block, out, i)


@ttc.kernel
def copy(x: Tensor, out: Tensor):
    staging = CB(bf16)

    @ttc.reader
    def load():
        for i in range(x.tiles):
            with staging.reserve() as tile:
                ttc.read(x, i, tile)

    @ttc.writer
    def save():
        for i in range(x.tiles):
            with staging.wait() as tile:
                ttc.write(tile, out, i)


if __name__ == "__main__":
    with ttc.open_mesh("wormhole", chips=2, backend="sim") as mesh:
        x, out = mesh.tensor(np.array([[1.0], [2.0]]), bf16, split=0), mesh.empty((1, 1))
        with mesh.capture() as trace:
            pass_on(x, out)
            total = ttc.ops.all_reduce(out)
        trace.replay()
        assert out.numpy(chip=0).tolist() == [[2.0]] and total.numpy().tolist() == [[3.0]]
