"""ResNet's convolution: 3x3, with a border of one zero pixel.

It is done as a matrix product. For a run of 32 output pixels, the reader lays the nine pixels
around each one side by side in a row, 32 channels at a time. Those rows multiply the weights of the
nine taps, stacked in the same order.

    ttc run ttc.kernels.conv2d --arg x=1x8x8x32 --arg weights=3x3x32x32 --arg out=1x8x8x32
"""

import ttc
from ttc import CB, ROW_MAJOR, Block, Const, Local, Tensor, bf16, fp32
from ttc.math import tilize, untilize
from ttc.metal import noc_async_read

TAPS = 9
PIXEL_BYTES = 32 * 2  # of 32 channels


@ttc.sweep(STRIDE=[1, 2], BLOCK=[1, 2, 4])
@ttc.kernel
def conv2d(
    x: Tensor[bf16, ROW_MAJOR],
    weights: Tensor,
    out: Tensor[bf16, ROW_MAJOR],
    *,
    STRIDE: Const[int] = 1,
    BLOCK: Const[int] = 2,
) -> None:
    """`x` and `out` are (image, height, width, channel), and `weights` is (3, 3, in, out).

    BLOCK is how many tiles of output channels are made at a time.
    """
    cb_pixels = CB(bf16, shape=(1, TAPS), layout=ROW_MAJOR)
    cb_weights = CB(bf16, shape=(TAPS, BLOCK))
    cb_out = CB(bf16, shape=(1, BLOCK), layout=ROW_MAJOR)
    patch = Local(bf16, (1, TAPS))
    total = Local(fp32, (1, BLOCK))

    inputs, outputs = x.tile_shape[-1], out.tile_shape[-1]
    groups = len(range(0, outputs, BLOCK))
    jobs = ttc.my_share(out.tiles // outputs * groups)

    def gather(run: int, channels: int, pixels: Block) -> None:
        line, part = divmod(run, out.tile_shape[-2])
        image, y = divmod(line, out.shape[-3])
        pages_across = (inputs * PIXEL_BYTES - 1) // x.page_bytes + 1  # more than 1 if sharded
        shard, offset = divmod(channels * PIXEL_BYTES, x.page_bytes)
        pixels.clear()
        for slot in range(TAPS * min(32, out.shape[-2] - 32 * part)):
            row = y * STRIDE + slot // 3 % 3 - 1
            column = (32 * part + slot // TAPS) * STRIDE + slot % 3 - 1
            if 0 <= row < x.shape[-3] and 0 <= column < x.shape[-2]:
                pixel = (image * x.shape[-3] + row) * x.tile_shape[-2] * 32 + column
                source = x.get_noc_addr(pixel * pages_across + shard, offset)
                noc_async_read(source, pixels.address + slot * PIXEL_BYTES, PIXEL_BYTES)

    @ttc.reader
    def load() -> None:
        ttc.ensure(weights.shape[-2] == x.shape[-1], "weights need a row for each input channel")
        ttc.ensure(weights.shape[-1] == out.shape[-1], "weights need a column for each output")
        height, width = (x.shape[-3] - 1) // STRIDE + 1, (x.shape[-2] - 1) // STRIDE + 1
        ttc.ensure(out.shape[-4:-1] == (x.shape[-4], height, width), "out needs x's size / STRIDE")
        for job in jobs:
            run, first = job // groups, job % groups * BLOCK
            for channels in range(inputs):
                with cb_pixels.reserve() as pixels, ttc.zone("gather"):
                    gather(run, channels, pixels)
                with cb_weights.reserve() as block, ttc.zone("weights"):
                    for tap in range(TAPS):
                        for i in range(min(BLOCK, outputs - first)):
                            ttc.read(weights, (tap, channels, first + i), block[tap, i])

    @ttc.compute(fp32_accumulate=True)
    def convolve() -> None:
        for _ in jobs:
            total.store(0.0)
            for _ in range(inputs):
                with cb_pixels.wait() as pixels, ttc.zone("tilize"):
                    patch.store(tilize(pixels))
                with cb_weights.wait() as block, ttc.zone("matmul"):
                    total.store(total + patch @ block)
            with cb_out.reserve() as result, ttc.zone("untilize"):
                result.store(untilize(total))

    @ttc.writer
    def save() -> None:
        for job in jobs:
            run, first = job // groups, job % groups * BLOCK
            with cb_out.wait() as result, ttc.zone("write"):
                for i in range(min(BLOCK, outputs - first)):
                    ttc.write(result[i], out, (run, first + i))
