"""out = a @ b, where `a` is one row of activations, or a few: the product of a decoded token.

Each weight is used once, so all that matters is to keep DRAM busy. The cores share out the columns
of `b`, and their readers do nothing but stream those. Every core needs all of `a`, but only the
real rows of its tiles, which are few bytes. The writer fetches those, over the other NoC.

    ttc run ttc.kernels.matmul_row --arg a=1x64 --arg out=1x64
"""

from __future__ import annotations

import math

import ttc
from ttc import CB, Block, Const, Format, Local, Tensor, bf16, bfp4, bfp8, metal, tf32
from ttc.kernels.helpers.bands import LIMIT
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.counting import ceiling, every
from ttc.math import bcast_cols, recip, row_sum, rsqrt, where

MOST_ROWS = 4  # with more, it pays to multicast whole tiles
FACE_BYTES, FACE_ROW_BYTES = 512, 32  # those rows start each of a tile's first two faces
DEEP = 16  # the rows of tiles of `b` in a step
DST_TILES = 4


def read_rows(x: Tensor, column: int, count: int, block: Block) -> None:
    """The real rows of some tiles. Whatever the rest holds reaches only rows never written."""
    for i in range(count):
        source, size = x.get_noc_addr(column + i), x.shape[-2] * FACE_ROW_BYTES
        for face in 0, FACE_BYTES:
            metal.noc_async_read_one_packet(ttc.u64(source + face), block[i].address + face, size)


def clear_padding(tile: Block, rows: int, columns: int) -> None:
    """Zero the real rows past their `columns`. That is far less code than `ttc.fill_padding`."""
    if columns < 32:
        metal.noc_async_read_barrier()
    for column in range(columns, 32):
        numbers = ttc.Ptr[ttc.u16](tile.address + column // 16 * FACE_BYTES + column % 16 * 2)
        for row in range(rows):
            numbers[16 * row] = 0


@ttc.sweep(WEIGHTS=[bf16, bfp8, bfp4], FIDELITY=[1, 2, 3, 4])
@ttc.sweep(WEIGHTS=[bf16, bfp8, bfp4], RMSNORM=[1e-5, 1e-6])
@ttc.kernel(grid=(2, 2))
def matmul_row(
    a: Tensor,
    b: Tensor[WEIGHTS],
    out: Tensor,
    addend: Tensor | None = None,
    *,
    WEIGHTS: Const[Format] = bf16,
    FIDELITY: Const[int] = 3,
    RMSNORM: Const[float] = 0.0,
) -> None:
    """`a` is (M, K), with M at most 4, and `b` is (K, N). An `addend` has the shape of `out`.

    With RMSNORM, each row of `out` is divided by sqrt(mean(a * a) + RMSNORM). That is an RMSNorm
    of `a` before the product, if its gamma has been multiplied into the rows of `b`.
    """
    WIDE = DST_TILES - 1 if RMSNORM else DST_TILES  # the sums that stay in Dst
    # cb_a lies past what small kernels use of L1, and at one address with or without RMSNORM. Its
    # unused rows then tend to stay zero from launch to launch, and `sim` skips rows of zeros.
    cb_b = CB(WEIGHTS, (DEEP, DST_TILES), depth=2)
    cb_a = CB(bf16, (1, DEEP), depth=2)
    cb_out = CB(bf16, (1, WIDE), depth=1)
    if RMSNORM:
        cb_sums = CB(tf32, (1, WIDE + 1), depth=1)  # the last holds the squares
        scale = Local(tf32)

    inner, across = a.tile_shape[-1], out.tiles
    # At any time the cores read strips of columns that lie side by side, and so every bank of DRAM.
    (x, y), (width, height) = ttc.core(), ttc.grid()
    strip = min(ceiling(across, width * height), WIDE)
    columns = every(width * height * strip, (y * width + x) * strip, across)
    depths = range(0, inner, DEEP)

    @ttc.reader
    def stream() -> None:
        rows, length = a.shape[-2:]
        ttc.ensure(a.tiles == inner and rows <= MOST_ROWS, f"a may have only {MOST_ROWS} rows")
        ttc.ensure(b.shape[-4:-1] == (1, 1, length), "b must be one matrix of {0} rows", length)
        ttc.ensure(out.shape[-4:] == (1, 1, rows, b.shape[-1]), "out has the wrong shape")
        ttc.ensure(
            addend is None or addend.shape[-4:] == out.shape[-4:], "addend needs out's shape"
        )
        ttc.ensure(addend is None or not RMSNORM, "an addend would be normalised too")
        check_apart(out, a, b)
        for column in columns:
            for depth in depths:
                deep, wide = min(DEEP, inner - depth), min(strip, across - column)
                with ttc.zone("weights"), cb_b.reserve() as block:
                    ttc.read(b, (depth, column), block, count=(deep, wide))
                    ttc.fill_padding(block[deep - 1, :], rows=length - 32 * (depth + deep - 1))

    def normalise(wide: int) -> None:
        with cb_sums.wait() as sums, cb_out.reserve() as result, ttc.zone("normalise"):
            squares = row_sum(sums[wide])
            inverse = rsqrt(squares * recip(a.shape[-1]) + RMSNORM, approx=True)
            scale.store(where(squares < LIMIT, inverse, math.inf))
            for i in range(wide):
                result[i].store(sums[i] * bcast_cols(scale))

    @ttc.compute(fidelity=FIDELITY, fp32_accumulate=True)
    def multiply() -> None:
        for column in columns:
            wide = min(strip, across - column)
            metal.tile_regs_acquire()
            if addend is not None:
                with cb_a.wait():
                    for dst in range(wide):
                        metal.copy_tile(cb_a, dst, dst)
            for depth in depths:
                deep = min(DEEP, inner - depth)
                with cb_a.wait():
                    if RMSNORM:
                        for k in range(deep):
                            metal.mul_tiles(cb_a, cb_a, k, k, wide)
                    with cb_b.wait(), ttc.zone("multiply"):
                        for k in range(deep):
                            metal.matmul_block(cb_a, cb_b, k, k * DST_TILES, 0, False, wide, 1, 1)
            metal.tile_regs_commit()
            cb_packed = cb_sums if RMSNORM else cb_out
            with cb_packed.reserve():
                metal.tile_regs_wait()
                for dst in range(wide + bool(RMSNORM)):
                    metal.pack_tile(dst, cb_packed)
                metal.tile_regs_release()
            if RMSNORM:
                normalise(wide)

    @ttc.writer
    def fetch_and_save() -> None:
        for column in columns:
            wide = min(strip, across - column)
            if addend is not None:
                with ttc.zone("addend"), cb_a.reserve() as block:
                    read_rows(addend, column, wide, block)
            for depth in depths:
                deep = min(DEEP, inner - depth)
                last = a.shape[-1] - 32 * (depth + deep - 1)  # the real numbers in the last tile
                with ttc.zone("activations"), cb_a.reserve() as block:
                    read_rows(a, depth, deep, block)
                    clear_padding(block[deep - 1], a.shape[-2], last)
            with ttc.zone("write"), cb_out.wait() as result:
                for piece in range(2 * wide):
                    tile, face = piece // 2, piece % 2 * FACE_BYTES
                    source, size = result[tile].address + face, out.shape[-2] * FACE_ROW_BYTES
                    metal.noc_async_write_page(column + tile, out, source, size, face)
