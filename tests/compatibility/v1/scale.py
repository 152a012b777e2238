"""A program as it was written against the first release. Do not edit it."""

import numpy as np

import ttc
from ttc import CB, Const, Tensor, bf16, metal
from ttc.math import relu


@ttc.sweep(DEPTH=[1, 2])
@ttc.kernel(grid=(1, 1))
def scale(x: Tensor, out: Tensor, factor: float, *, DEPTH: Const[int] = 2):
    cb_x, cb_out = CB(bf16, depth=DEPTH), CB(bf16, depth=DEPTH)

    @ttc.reader
    def load():
        for i in ttc.my_share(x.tiles):
            metal.cb_reserve_back(cb_x, 1)
            metal.noc_async_read_page(i, x, metal.get_write_ptr(cb_x))
            metal.noc_async_read_barrier()
            metal.cb_push_back(cb_x, 1)

    @ttc.compute
    def multiply():
        for _ in ttc.my_share(x.tiles):
            with cb_x.wait() as tile, cb_out.reserve() as result, ttc.zone("multiply"):
                result.store(relu(tile * factor))

    @ttc.writer
    def save():
        for i in ttc.my_share(x.tiles):
            with cb_out.wait() as result:
                ttc.write(result, out, i)


if __name__ == "__main__":
    with ttc.open_device(arch="wormhole", backend="sim") as device:
        x, out = device.tensor(np.array([[-1.0, 2.0]]), bf16), device.empty((1, 2))
        ttc.signpost("start")
        scale(x, out, 3.0)
        with device.capture() as trace:
            scale(out, out, 0.5)
        trace.replay()
        assert out.numpy().tolist() == [[0.0, 3.0]]
