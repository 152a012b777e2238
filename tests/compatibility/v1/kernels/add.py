"""out = a + b, for tensors of one shape."""

import ttc
from ttc import CB, Const, Tensor, bf16


@ttc.sweep(DEPTH=[2, 4])
@ttc.kernel(grid=(2, 2))
def add(a: Tensor, b: Tensor, out: Tensor, *, DEPTH: Const[int] = 2) -> None:
    cb_a = CB(bf16, depth=DEPTH)
    cb_b = CB(bf16, depth=DEPTH)
    cb_out = CB(bf16, depth=DEPTH)

    @ttc.reader
    def load() -> None:
        ttc.ensure(a.shape[-4:] == b.shape[-4:] == out.shape[-4:], "a, b and out need one shape")
        for i in ttc.my_share(out.tiles):
            with cb_a.reserve() as x, cb_b.reserve() as y, ttc.zone("read"):
                ttc.read(a, i, x)
                ttc.read(b, i, y)

    @ttc.compute
    def combine() -> None:
        for _ in ttc.my_share(out.tiles):
            with cb_a.wait() as x, cb_b.wait() as y, cb_out.reserve() as z, ttc.zone("add"):
                z.store(x + y)

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(out.tiles):
            with cb_out.wait() as z, ttc.zone("write"):
                ttc.write(z, out, i)
