"""A fused op of ttc's between two stock ops of ttnn: the MLP of a Llama, with its SwiGLU.

    python examples/ttnn_op.py
    ttc profile examples/ttnn_op.py

It needs ttnn and a device for it. docs/ttnn.md says how to have one without a card.
"""

import numpy as np
import ttnn

import ttc
from ttc import CB, Tensor, bf16
from ttc.math import silu


@ttc.kernel
def swiglu(both: Tensor, out: Tensor):
    """`both` is the gate and then the input, side by side. Each is as wide as `out`."""
    cb_gate, cb_up, cb_out = CB(bf16), CB(bf16), CB(bf16)
    width = out.tile_shape[-1]

    @ttc.reader
    def load():
        ttc.ensure(both.shape[-1] == 64 * width, "`both` must be twice as wide as `out`")
        ttc.ensure(both.tiles == 2 * out.tiles, "`both` and `out` must have the same rows")
        for i in ttc.my_share(out.tiles):
            row, column = divmod(i, width)
            with cb_gate.reserve() as gate, cb_up.reserve() as up:
                ttc.read(both, (row, column), gate)
                ttc.read(both, (row, width + column), up)

    @ttc.compute
    def activate():
        for _ in ttc.my_share(out.tiles):
            with (
                cb_gate.wait() as gate,
                cb_up.wait() as up,
                cb_out.reserve() as z,
                ttc.zone("activate"),
            ):
                z.store(silu(gate) * up)

    @ttc.writer
    def save():
        for i in ttc.my_share(out.tiles):
            with cb_out.wait() as result:
                ttc.write(result, out, i)


def main():
    random = np.random.default_rng(0)
    x = random.standard_normal((40, 64))
    w_in, w_out = random.standard_normal((64, 256)) / 8, random.standard_normal((128, 64)) / 11

    device = ttnn.open_device(device_id=0)

    def on_device(array):
        values, shape = array.ravel().tolist(), list(array.shape)
        return ttnn.Tensor(values, shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, device)

    both = ttnn.matmul(on_device(x), on_device(w_in))
    hidden = ttnn.empty([40, 128], ttnn.bfloat16, ttnn.TILE_LAYOUT, device)
    swiglu[2, 2](both, hidden)
    result = np.array(ttnn.from_device(ttnn.matmul(hidden, on_device(w_out))).to_list())
    ttnn.close_device(device)

    gate, up = np.split(x @ w_in, 2, axis=-1)
    expected = (gate / (1 + np.exp(-gate)) * up) @ w_out
    error = np.abs(result - expected).max() / np.abs(expected).max()
    print(f"the result {'agrees' if error < 0.05 else 'disagrees'} with NumPy, to {error:.1%}")


if __name__ == "__main__":
    main()
