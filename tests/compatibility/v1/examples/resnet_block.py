"""ResNet's basic block, checked against NumPy, traced and profiled.

    python examples/resnet_block.py [ARCH [BACKEND]]
    ttc profile -o report examples/resnet_block.py

The block is relu(conv(relu(conv(x) + b1)) + b2 + x). Batch normalisation is folded into the weights
and biases, as it is for inference.
"""

import sys

import numpy as np

import ttc
from ttc import CB, ROW_MAJOR, Const, Local, Tensor, bf16
from ttc.kernels.conv2d import conv2d
from ttc.math import bcast_rows, relu, tilize, untilize

SIDE, CHANNELS = 6, 64
TOLERANCE = 0.02  # of the largest value

Image = Tensor[bf16, ROW_MAJOR]


@ttc.kernel(grid=(2, 2))
def activate(x: Image, bias: Tensor, skip: Image, out: Image, *, SKIP: Const[bool] = True) -> None:
    """out = relu(x + bias + skip), on row-major pixels. `bias` is one row of channels."""
    cb_x = CB(bf16, layout=ROW_MAJOR)
    cb_skip = CB(bf16, layout=ROW_MAJOR)
    cb_bias = CB(bf16)
    cb_out = CB(bf16, layout=ROW_MAJOR)
    total = Local(bf16, (1, 1))
    shortcut = Local(bf16, (1, 1))

    @ttc.reader
    def load() -> None:
        for i in ttc.my_share(out.tiles):
            with cb_x.reserve() as pixels, cb_bias.reserve() as row, ttc.zone("read"):
                ttc.read(x, i, pixels)
                ttc.read(bias, i % bias.tiles, row)
            if SKIP:
                with cb_skip.reserve() as pixels:
                    ttc.read(skip, i, pixels)

    @ttc.compute
    def combine() -> None:
        for _ in ttc.my_share(out.tiles):
            with cb_x.wait() as pixels, cb_bias.wait() as row, ttc.zone("bias"):
                total.store(tilize(pixels))
                total.store(total + bcast_rows(row))
            if SKIP:
                with cb_skip.wait() as pixels, ttc.zone("skip"):
                    shortcut.store(tilize(pixels))
                    total.store(total + shortcut)
            with cb_out.reserve() as result, ttc.zone("relu"):
                total.store(relu(total))
                result.store(untilize(total))

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(out.tiles):
            with cb_out.wait() as result, ttc.zone("write"):
                ttc.write(result, out, i)


def block(x, w1, b1, w2, b2, hidden, out):
    conv2d[2, 2](x, w1, out)
    activate(out, b1, x, hidden, SKIP=False)
    conv2d[2, 2](hidden, w2, out)
    activate(out, b2, x, out)


def reference(x, w1, b1, w2, b2):
    def convolve(image, weights):
        padded = np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
        return np.einsum("nyxcij,ijco->nyxo", windows, weights)

    hidden = np.maximum(convolve(x, w1) + b1, 0)
    return np.maximum(convolve(hidden, w2) + b2 + x, 0)


def main(arch="wormhole", backend=None):
    random = np.random.default_rng(0)
    shape = 1, SIDE, SIDE, CHANNELS
    with ttc.open_device(arch, backend) as device, ttc.profile("all") as ops:
        x, hidden, out = (device.empty(shape, bf16, layout=ROW_MAJOR) for _ in range(3))
        parameters = []
        for _ in range(2):
            weights = random.normal(0, (9 * CHANNELS) ** -0.5, (3, 3, CHANNELS, CHANNELS))
            parameters += device.tensor(weights), device.tensor(random.normal(0, 0.5, CHANNELS))

        with device.capture() as trace:
            block(x, *parameters, hidden, out)

        for image in range(2):
            ttc.signpost(f"image {image}")
            x.write(random.normal(size=shape))
            trace.replay()
            expected = reference(x.numpy(), *(each.numpy() for each in parameters))
            error = abs(out.numpy() - expected).max() / abs(expected).max()
            print(f"image {image}: within {error:.1%} of NumPy")
            assert error < TOLERANCE

    print(f"{len(ops)} ops took {sum(op.cycles for op in ops):,} estimated cycles")
    return ops


if __name__ == "__main__":
    main(*sys.argv[1:])
