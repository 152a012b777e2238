"""Matrix products and convolutions, and the rule that cuts a product into blocks."""

from functools import lru_cache
from typing import NamedTuple

from ttc.chips.formats import ROW_MAJOR, bf16
from ttc.kernels.conv2d import conv2d as conv2d_kernel
from ttc.kernels.matmul_blocks import WIDEST, matmul_blocks
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Tensor, ceiling, describe, refuse, result
from ttc.runtime.memory.storage import shape_text

# Rough costs in cycles, which only rank one tiling against another.
_PRODUCT = 50  # of two tiles
_TILE_OVER_A_LINK = 70
_TILE_OF_DRAM = 10  # with all of its channels at work
_STEP = 1000  # the latency of a read and a handshake

_DEEPEST = 8  # tiles in a step. More would lose accuracy in a Dst of bf16


class Tiling(NamedTuple):
    """A grid for `matmul_blocks`, and then its run-time arguments."""

    grid: Grid
    m: int
    n: int
    k: int


def matmul(
    a: Tensor,
    b: Tensor,
    fidelity: int = 3,
    fp32_accumulate: bool = True,
    *,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """a @ b, where `b` is bf16 or bfp8, and is one matrix or has the leading axes of `a`."""
    a, b = describe("a", a, axes=1), describe("b", b, axes=2)
    (planes, down, inner), (matrices, _, across) = a.tile_shape, b.tile_shape
    if a.shape[-1] != b.shape[-2] or (matrices > 1 and a.shape[:-2] != b.shape[:-2]):
        help = "`a` is (..., M, K), and `b` is (K, N) or has the same leading axes"
        refuse(f"{shape_text(a.shape)} cannot be multiplied by {shape_text(b.shape)}", help)
    lacking = (1,) * (len(b.shape) - max(len(a.shape), 2))
    out = result(out, a, (*lacking, *a.shape[:-1], b.shape[-1]), bf16)
    extents = matrices, down * planes // matrices, across
    room = 16 if a.in_l1 or b.in_l1 or out.in_l1 else 64
    cores, m, n, k = choose_tiling(extents, inner, largest_grid(a, grid), room)
    room = 16 if max(m * n, m * k, k * n) <= 16 else room
    consts = {"WEIGHTS": b.format, "FIDELITY": fidelity, "FP32": fp32_accumulate, "ROOM": room}
    launch(matmul_blocks, cores, a, b, out, m, n, k, **consts)
    return out.tensor


@lru_cache(maxsize=1024)
def choose_tiling(extents: tuple[int, int, int], inner: int, most: Grid, room: int) -> Tiling:
    """The quickest blocks for a result of `extents`: its matrices, rows and columns of tiles."""
    matrices, down, across = extents
    costs = {}
    for n in range(1, min(WIDEST, across) + 1):
        jobs_across = ceiling(across, n * most[0])
        width = ceiling(across, n * jobs_across)
        for m in range(1, min(room // n, WIDEST, down) + 1):
            k = ceiling(inner, ceiling(inner, min(room // max(m, n), _DEEPEST)))
            for height in range(1, most[1] + 1):
                tiling = Tiling((width, height), m, n, k)
                costs[tiling] = _cycles(tiling, matrices * jobs_across, ceiling(down, m), inner)
    return min(costs, key=costs.__getitem__)


def _cycles(tiling: Tiling, job_columns: int, jobs_down: int, inner: int) -> int:
    """A job takes the longest of its arithmetic, its transfers, and DRAM's work for all cores."""
    (width, height), m, n, k = tiling
    is_tall = jobs_down >= height
    rounds = ceiling(jobs_down, height) * job_columns
    if not is_tall:
        rounds = ceiling(jobs_down * job_columns, height)
    steps = ceiling(inner, k)
    arithmetic = m * n * (inner + steps) * _PRODUCT
    reading = (m * height + n * width * (1 if is_tall else height)) * inner * _TILE_OF_DRAM
    transfers = max(reading, (m + n) * inner * _TILE_OVER_A_LINK) + steps * _STEP
    writing = m * n * width * height * _TILE_OF_DRAM
    # Nothing hides the first step's transfers, nor the last job's writing.
    job = max(arithmetic, transfers, reading + writing)
    return rounds * job + min(arithmetic, transfers) // steps + writing


def conv2d(
    x: Tensor, weights: Tensor, stride: int = 1, *, out: Tensor = None, grid: Grid | None = None
) -> Tensor:
    """A 3x3 convolution with a border of one zero pixel, at a stride of 1 or 2.

    `x` and the result are row-major (image, height, width, channel); `weights` is (3, 3, in, out).
    """
    x, weights = describe("x", x, ROW_MAJOR, axes=3), describe("weights", weights, axes=4)
    if stride not in (1, 2):
        refuse(f"the stride is 1 or 2, not {stride!r:.40}")
    *images, height, width, _ = x.shape
    shape = (*images, ceiling(height, stride), ceiling(width, stride), weights.shape[-1])
    out = result(out, x, shape, bf16, ROW_MAJOR)
    lines, down, across = out.tile_shape
    block = 4 if across > 2 else across  # each block of channels gathers the pixels again
    cores = grid_for(lines * down * ceiling(across, block), largest_grid(x, grid))
    launch(conv2d_kernel, cores, x, weights, out, STRIDE=stride, BLOCK=block)
    return out.tensor
