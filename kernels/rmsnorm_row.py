"""As rmsnorm.py, for the one row of a decoded token.

That row is a thirty-second of its tiles, in pieces of 16 numbers. So the pieces are gathered into a
few tiles of their own: their order matters neither to a sum, nor to a product with `gamma` gathered
alike. Every core sums the whole row, and writes its share of the result.

    ttc run ttc.kernels.rmsnorm_row --arg x=1x64 --arg gamma=1x64 --arg out=1x64
"""

import math

import ttc
from ttc import CB, Block, Const, Local, Tensor, bf16, metal, tf32
from ttc.kernels.helpers.bands import LIMIT
from ttc.kernels.helpers.checks import check_apart, check_rows
from ttc.math import apply, bcast_scalar, block_sum, recip, rsqrt, square, where

FACE_BYTES = 512
PITCH = 64  # bytes from one gathered piece to the next, as reads from DRAM must be aligned
GATHERED = bf16.tile_bytes // (2 * PITCH)  # the tiles whose first rows fit one
LONGEST = 16384


def piece(x: Tensor, tile: int, half: int, block: Block) -> tuple[int, int]:
    """Where in `block` half of a tile's first row is gathered, and its bytes without padding."""
    size = 2 * min(x.shape[-1] - 32 * tile - 16 * half, 16)
    return block.address + (2 * tile + half) * PITCH, size


def gather(x: Tensor, tiles: range, block: Block) -> None:
    """Start reading the first rows of some tiles."""
    for tile in tiles:
        page = x.get_noc_addr(tile)
        for half in (0, 1):
            address, size = piece(x, tile, half, block)
            if size > 0:
                metal.noc_async_read_one_packet(ttc.u64(page + half * FACE_BYTES), address, size)


@ttc.sweep(EPSILON=[1e-5, 1e-6])
@ttc.kernel
def rmsnorm_row(x: Tensor, gamma: Tensor, out: Tensor, *, EPSILON: Const[float] = 1e-5) -> None:
    """`x`, `gamma` and `out` are one row of at most 16,384 numbers."""
    shape = 1, LONGEST // 32 // GATHERED
    cb_x, cb_gamma, cb_out = CB(bf16, shape, 1), CB(bf16, shape, 1), CB(bf16, shape, 1)
    squares, total, scale = Local(tf32), Local(tf32), Local(tf32)

    mine = ttc.my_share(x.tiles)
    gathered = range((x.tiles + GATHERED - 1) // GATHERED)

    @ttc.reader
    def load() -> None:
        check_rows(x, x, gamma, out)
        ttc.ensure(x.shape[-1] <= LONGEST, f"the row may have {LONGEST} numbers")
        check_apart(out, x)
        with ttc.zone("gather"), cb_x.reserve() as block:
            for i in gathered:
                block[i].clear()
            gather(x, range(x.tiles), block)

    @ttc.compute
    def normalise() -> None:
        squares.store(0.0)
        with cb_x.wait() as row, cb_gamma.wait() as gains, cb_out.reserve() as result:
            with ttc.zone("squares"):
                for i in gathered:
                    squares.store(squares + square(row[i]))
                total.store(block_sum(squares))
                mean = total * recip(x.shape[-1])
                scale.store(where(abs(total) < LIMIT, rsqrt(mean + EPSILON, approx=True), math.nan))
            with ttc.zone("scale"):
                for i in range(mine.start // GATHERED, (mine.stop + GATHERED - 1) // GATHERED):
                    factors = row[i], gains[i], bcast_scalar(scale)
                    result[i].store(apply(lambda x, gain, scale: x * gain * scale, *factors))

    @ttc.writer
    def save() -> None:
        with cb_gamma.reserve() as block:
            gather(gamma, mine, block)
        with ttc.zone("scatter"), cb_out.wait() as result:
            for number in range(2 * mine.start, 2 * mine.stop):
                tile, half = divmod(number, 2)
                address, size = piece(out, tile, half, result)
                if size > 0:
                    metal.noc_async_write_page(tile, out, address, size, half * FACE_BYTES)
