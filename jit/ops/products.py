"""Matrix products and convolutions, and the rule that cuts a product into blocks."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ttc.chips.formats import ROW_MAJOR, bf16
from ttc.kernels.conv2d import conv2d as conv2d_kernel
from ttc.kernels.matmul_blocks import WIDEST, matmul_blocks
from ttc.kernels.matmul_row import MOST_ROWS, matmul_row
from ttc.ops import elementwise
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Tensor, ceiling, describe, refuse, result
from ttc.runtime.memory.storage import shape_text

# Rough costs in Wormhole's cycles, which only rank one tiling against another.
_PASS, _UNPACKING = 17, 42  # a product of two tiles takes its passes or its unpacking
_TILE_OVER_A_LINK = 75
_TILE_FROM_DRAM, _TILE_TO_DRAM = 10, 15  # with all of its channels at work
_LATENCY = 800  # of a read, or of a multicast and its handshake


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
    add: Tensor = None,
    rmsnorm: float = 0.0,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """a @ b, plus `add` if given. `b` is one matrix, or has the leading axes of `a`.

    With an epsilon as `rmsnorm`, `a` is first divided by its root mean square.
    """
    a, b = describe("a", a, axes=1), describe("b", b, axes=2)
    (planes, down, inner), (matrices, _, across) = a.tile_shape, b.tile_shape
    if a.shape[-1] != b.shape[-2] or (matrices > 1 and a.shape[:-2] != b.shape[:-2]):
        help = "`a` is (..., M, K), and `b` is (K, N) or has the same leading axes"
        refuse(f"{shape_text(a.shape)} cannot be multiplied by {shape_text(b.shape)}", help)
    if fidelity not in (1, 2, 3, 4):
        refuse(f"the fidelity is 1, 2, 3 or 4, not {fidelity!r:.40}")
    lacking = (1,) * (len(b.shape) - max(len(a.shape), 2))
    shape, most = (*lacking, *a.shape[:-1], b.shape[-1]), largest_grid(a, grid)
    addend = None if add is None else describe("add", add)
    is_row = planes == 1 and (1, *a.shape)[-2] <= MOST_ROWS
    if rmsnorm and (addend or not is_row):
        message = f"`rmsnorm` takes at most {MOST_ROWS} rows, and no `add`"
        refuse(message, "call `ttc.ops.rmsnorm` first")
    if addend and not (is_row and addend.tiles == across and addend.shape[-2:] == shape[-2:]):
        made = matmul(a.tensor, b.tensor, fidelity, fp32_accumulate, grid=grid)
        return elementwise.add(made, add, out=out, grid=grid)
    out = result(out, a, shape, bf16)
    consts = {"WEIGHTS": b.format, "FIDELITY": fidelity}
    if is_row:
        # DRAM's answers come down the grid's columns, so it takes as many of those as it can.
        cores = ceiling(across, ceiling(across, most[0] * most[1]))
        grid = min(cores, most[0]), ceiling(cores, most[0])
        launch(matmul_row, grid, a, b, out, addend, **consts, RMSNORM=rmsnorm)
        return out.tensor
    extents = matrices, down * planes // matrices, across
    room = 16 if a.in_l1 or b.in_l1 or out.in_l1 else 64
    deepest = room if fp32_accumulate else 8  # a longer sum would lose too much in a Dst of bf16
    grid, m, n, k = choose_tiling(extents, inner, most, room, deepest, fidelity)
    room = 16 if max(m * n, m * k, k * n) <= 16 else room
    launch(matmul_blocks, grid, a, b, out, m, n, k, **consts, FP32=fp32_accumulate, ROOM=room)
    return out.tensor


@lru_cache(maxsize=1024)
def choose_tiling(
    extents: tuple[int, int, int], inner: int, most: Grid, room: int, deepest: int, passes: int
) -> Tiling:
    """The quickest blocks for a result of `extents`: its matrices, rows and columns of tiles."""
    matrices, down, across = extents
    costs = {}
    for n in range(1, min(WIDEST, across) + 1):
        jobs_across = ceiling(across, n * most[0])
        width = ceiling(across, n * jobs_across)
        for m in range(1, min(room // n, 2 * WIDEST, down) + 1):
            fewest = ceiling(inner, min(room // max(m, n), deepest))
            jobs = matrices * jobs_across, ceiling(down, m)
            for steps, height in product((fewest, 2 * fewest), range(1, most[1] + 1)):
                tiling = Tiling((width, height), m, n, ceiling(inner, steps))
                costs[tiling] = _cycles(tiling, *jobs, inner, passes)
    return min(costs, key=costs.__getitem__)


def _cycles(tiling: Tiling, job_columns: int, jobs_down: int, inner: int, passes: int) -> int:
    """A job takes the longest of its arithmetic, its reader's work, and DRAM's for all cores."""
    (width, height), m, n, k = tiling
    is_tall, steps = jobs_down >= height, ceiling(inner, k)
    rounds = ceiling(jobs_down * job_columns, height)
    if is_tall:
        rounds = ceiling(jobs_down, height) * job_columns
    a_tiles, b_tiles = m * inner, n * inner
    if steps <= 2 and jobs_down > 2 * height:  # `b` stays in its buffer
        b_tiles = b_tiles * 2 * height // (steps * jobs_down)
    dram = (a_tiles * height + b_tiles * width * (1 if is_tall else height)) * _TILE_FROM_DRAM
    read = max(a_tiles, b_tiles) if is_tall and min(width, height) > 1 else a_tiles + b_tiles
    sent = a_tiles * (width > 1) + b_tiles * (is_tall and height > 1)
    reader = max(dram, read * _TILE_OVER_A_LINK) + sent * _TILE_OVER_A_LINK + 2 * steps * _LATENCY
    arithmetic = m * n * inner * max(passes * _PASS, _UNPACKING)
    writing = max(m * n * width * height * _TILE_TO_DRAM, m * (n * _TILE_OVER_A_LINK + _LATENCY))
    job = max(arithmetic, reader + (writing // 2 if rounds > 1 else 0), dram + writing)
    # Nothing hides the first step's transfers, nor the last job's writing.
    return rounds * job + min(arithmetic, reader) // steps + writing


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
