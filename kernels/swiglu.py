"""out = silu(gate) * up, the activation of a Llama's MLP.

The gate is the first columns of `gate`, and the input is the last columns of `up`. So one tensor
that holds both, side by side, can be given twice.
"""

import ttc
from ttc import CB, Const, Tensor, bf16
from ttc.kernels.helpers.streams import BLOCK, length, my_blocks, write_blocks
from ttc.math import silu


@ttc.sweep(DEPTH=[1, 2])
@ttc.kernel(grid=(2, 2))
def swiglu(gate: Tensor, up: Tensor, out: Tensor, *, DEPTH: Const[int] = 2) -> None:
    """`up` may be wider than `out` only by whole tiles."""
    cb_gate = CB(bf16, (1, BLOCK), DEPTH)
    cb_up = CB(bf16, (1, BLOCK), DEPTH)
    cb_out = CB(bf16, (1, BLOCK), DEPTH)
    blocks = my_blocks(out)

    @ttc.reader
    def load() -> None:
        across, unused = out.tile_shape[-1], up.shape[-1] - out.shape[-1]
        alike = gate.shape[-4:-1] == up.shape[-4:-1] == out.shape[-4:-1]
        ttc.ensure(alike, "gate, up and out need the same rows")
        ttc.ensure(gate.shape[-1] >= out.shape[-1] and unused >= 0, "out is wider than an input")
        ttc.ensure(unused % 32 == 0, "up must start at a multiple of 32 columns, not {0}", unused)
        for first in blocks:
            with ttc.zone("read"), cb_gate.reserve() as gates, cb_up.reserve() as ups:
                for i in range(length(blocks, first)):
                    row, column = divmod(first + i, across)
                    ttc.read(gate, (row, column), gates[i])
                    ttc.read(up, (row, unused // 32 + column), ups[i])

    @ttc.compute
    def activate() -> None:
        for first in blocks:
            with cb_gate.wait() as gates, cb_up.wait() as ups, cb_out.reserve() as z:
                for i in range(length(blocks, first)):
                    with ttc.zone("activate"):
                        z[i].store(silu(gates[i]) * ups[i])

    @ttc.writer
    def save() -> None:
        write_blocks(cb_out, out, blocks)
