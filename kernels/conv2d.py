"""ResNet's convolution: 3x3, with a border of one zero pixel.

It is a sum of nine matrix products, one for each tap of the filter. The reader gathers the pixels
that a tap sees from 32 neighbouring places, one to a row, and those multiply the tap's weights.
"""

import ttc
from ttc import CB, ROW_MAJOR, Block, Const, Local, Tensor, bf16, fp32
from ttc.kernels.edges import read_clipped, write_clipped
from ttc.math import tilize, untilize
from ttc.metal import noc_async_read

TILE_ROW_BYTES = 32 * 2


@ttc.sweep(STRIDE=[1, 2], IN=[1, 2], OUT=[2, 4])
@ttc.kernel
def conv2d(
    x: Tensor[bf16, ROW_MAJOR],
    weights: Tensor,
    out: Tensor[bf16, ROW_MAJOR],
    *,
    STRIDE: Const[int] = 1,
    IN: Const[int] = 2,
    OUT: Const[int] = 2,
) -> None:
    """`x` and `out` are (image, height, width, channel), and `weights` is (3, 3, in, out).

    A step takes IN tiles of input channels to OUT tiles of output channels.
    """
    cb_pixels = CB(bf16, shape=(1, IN), layout=ROW_MAJOR)
    cb_weights = CB(bf16, shape=(IN, OUT))
    cb_out = CB(bf16, shape=(1, OUT), layout=ROW_MAJOR)
    patch = Local(bf16, (1, IN))
    total = Local(fp32, (1, OUT))

    height, width = x.shape[-3], x.shape[-2]
    runs_across = out.tile_shape[-2]
    runs = ttc.my_share(out.tiles // out.tile_shape[-1])  # of 32 pixels in one line of `out`
    inputs = range(0, x.tile_shape[-1], IN)
    outputs = range(0, out.tile_shape[-1], OUT)

    def gather(line: int, run: int, tap: int, channels: int, pixels: Block) -> None:
        image, y = divmod(line, out.shape[-3])
        y = y * STRIDE + tap // 3 - 1
        first_page = (image * height + y) * x.tile_shape[-2] * 32
        size = min(IN, x.tile_shape[-1] - channels) * TILE_ROW_BYTES
        pixels.clear()
        for i in range(min(32, out.shape[-2] - 32 * run)):
            column = (32 * run + i) * STRIDE + tap % 3 - 1
            if 0 <= y < height and 0 <= column < width:
                source = x.get_noc_addr(first_page + column, channels * TILE_ROW_BYTES)
                noc_async_read(source, pixels.address + i * IN * TILE_ROW_BYTES, size)

    @ttc.reader
    def load() -> None:
        for number in runs:
            line, run = divmod(number, runs_across)
            for filters in outputs:
                for tap in range(9):
                    for channels in inputs:
                        with cb_pixels.reserve() as pixels, ttc.zone("gather"):
                            gather(line, run, tap, channels, pixels)
                        with cb_weights.reserve() as block, ttc.zone("weights"):
                            read_clipped(weights, (tap, channels, filters), block)

    @ttc.compute(fp32_accumulate=True)
    def convolve() -> None:
        for _ in range(len(runs) * len(outputs)):
            total.store(0.0)
            for _ in range(9 * len(inputs)):
                with cb_pixels.wait() as pixels, ttc.zone("tilize"):
                    patch.store(tilize(pixels))
                with cb_weights.wait() as block, ttc.zone("matmul"):
                    total.store(total + patch @ block)
            with cb_out.reserve() as result, ttc.zone("untilize"):
                result.store(untilize(total))

    @ttc.writer
    def save() -> None:
        for number in runs:
            line, run = divmod(number, runs_across)
            for filters in outputs:
                with cb_out.wait() as result, ttc.zone("write"):
                    write_clipped(result, out, (line, run, filters))
