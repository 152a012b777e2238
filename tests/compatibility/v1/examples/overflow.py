"""A kernel that fits until it is profiled: Newton-Schulz steps towards an orthogonal matrix.

The loop is unrolled, so each step brings its own code and its own marks. docs/overflow.md builds
it against a tight limit, and reads the report.
"""

import ttc
from ttc import CB, Const, Local, Tensor, bf16


@ttc.sweep(STEPS=[2, 4, 6, 8])
@ttc.kernel
def orthogonalise(x: Tensor, out: Tensor, *, STEPS: Const[int] = 8) -> None:
    """Each 32x32 tile of `x` is a matrix whose singular values are between 0 and 1."""
    cb_x = CB(bf16)
    cb_out = CB(bf16)
    estimate = Local(bf16, (1, 1))
    gram = Local(bf16, (1, 1))
    cubed = Local(bf16, (1, 1))

    @ttc.reader
    def load() -> None:
        for i in ttc.my_share(x.tiles):
            with cb_x.reserve() as tile, ttc.zone("read"):
                ttc.read(x, i, tile)

    @ttc.compute
    def iterate() -> None:
        for _ in ttc.my_share(x.tiles):
            with cb_x.wait() as tile, ttc.zone("start"):
                estimate.store(tile)
            for _step in ttc.unroll(range(STEPS)):
                with ttc.zone("products"):
                    gram.store(estimate @ estimate.T)
                    cubed.store(gram @ estimate)
                with ttc.zone("update"):
                    estimate.store(estimate * 1.5 - cubed * 0.5)
            with cb_out.reserve() as result:
                result.store(estimate)

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(x.tiles):
            with cb_out.wait() as result, ttc.zone("write"):
                ttc.write(result, out, i)
