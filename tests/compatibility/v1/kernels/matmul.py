"""out = a @ b, where a is (..., M, K), b is (K, N) and out is (..., M, N).

Each core makes its share of the output one tile at a time. The tile stays in Dst until its sum is
complete, and for that this kernel uses the lower layer, `ttc.metal`.
"""

import ttc
from ttc import CB, Const, Tensor, bf16, metal


@ttc.sweep(FIDELITY=[2, 3], FP32=[False, True])
@ttc.kernel(grid=(2, 2))
def matmul(
    a: Tensor,
    b: Tensor,
    out: Tensor,
    *,
    FIDELITY: Const[int] = 3,
    FP32: Const[bool] = True,
    DEPTH: Const[int] = 2,
) -> None:
    cb_a = CB(bf16, depth=DEPTH)
    cb_b = CB(bf16, depth=DEPTH)
    cb_out = CB(bf16, depth=DEPTH)
    inner, across = a.tile_shape[-1], b.tile_shape[-1]

    @ttc.reader
    def load() -> None:
        ttc.ensure(a.shape[-1] == b.shape[-2], "a needs as many columns as b has rows")
        ttc.ensure(b.tiles == inner * across, "b must be one matrix")
        ttc.ensure(out.shape[-4:] == (*a.shape[-4:-1], b.shape[-1]), "out has the wrong shape")
        for i in ttc.my_share(out.tiles):
            row, column = divmod(i, across)
            with ttc.zone("read"):
                for k in range(inner):
                    with cb_a.reserve() as x, cb_b.reserve() as y:
                        ttc.read(a, row * inner + k, x)
                        ttc.read(b, k * across + column, y)

    @ttc.compute(fidelity=FIDELITY, fp32_accumulate=FP32)
    def multiply() -> None:
        for _ in ttc.my_share(out.tiles):
            with ttc.zone("multiply"):
                metal.tile_regs_acquire()
                for _ in range(inner):
                    with cb_a.wait(), cb_b.wait():
                        metal.matmul_tiles(cb_a, cb_b, 0, 0, 0, transpose=False)
                metal.tile_regs_commit()
            with cb_out.reserve(), ttc.zone("pack"):
                metal.tile_regs_wait()
                metal.pack_tile(0, cb_out)
                metal.tile_regs_release()

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(out.tiles):
            with cb_out.wait() as z, ttc.zone("write"):
                ttc.write(z, out, i)
