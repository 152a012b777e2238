"""Ops over the last axis."""

import math

from ttc.chips.formats import bf16
from ttc.kernels.layernorm import layernorm as layernorm_kernel
from ttc.kernels.rmsnorm import rmsnorm as rmsnorm_kernel
from ttc.kernels.rmsnorm_row import LONGEST, rmsnorm_row
from ttc.kernels.softmax import softmax as softmax_kernel
from ttc.lang.kernel import Kernel
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Tensor, ceiling, describe, result


def softmax(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """exp(x), divided by its sum over each row."""
    return _over_rows(softmax_kernel, x, {}, out, grid)


def layernorm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    *,
    epsilon: float = 1e-5,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """Each row with the mean 0 and the variance 1, then times `gamma` and plus `beta`."""
    weights = {"gamma": gamma, "beta": beta}
    return _over_rows(layernorm_kernel, x, weights, out, grid, EPSILON=epsilon)


def rmsnorm(
    x: Tensor, gamma: Tensor, *, epsilon: float = 1e-5, out: Tensor = None, grid: Grid | None = None
) -> Tensor:
    """Each row divided by its root mean square, then times `gamma`."""
    row = describe("x", x)
    if row.shape[-1:] != (math.prod(row.shape),) or row.shape[-1] > LONGEST or out is x:
        return _over_rows(rmsnorm_kernel, x, {"gamma": gamma}, out, grid, EPSILON=epsilon)
    out = result(out, row, row.shape, bf16)
    # More cores would write sooner, but each reads the whole row.
    cores = grid_for(min(ceiling(row.tiles, 4), 8), largest_grid(row, grid))
    launch(rmsnorm_row, cores, row, describe("gamma", gamma), out, EPSILON=epsilon)
    return out.tensor


def _over_rows(
    kernel: Kernel,
    x: Tensor,
    weights: dict[str, Tensor],
    out: Tensor,
    grid: Grid | None,
    **consts: float,
) -> Tensor:
    x, rows = describe("x", x), [describe(*each) for each in weights.items()]
    out = result(out, x, x.shape, bf16)
    matrices, down, across = x.tile_shape
    # Starting a block costs about as much as one more tile in it, and the last may be part empty.
    block = min((8, 4, 2, 1), key=lambda tiles: ceiling(across, tiles) * (tiles + 1))
    keep = 32
    if 32 < across <= 128 and not x.in_l1:  # the buffers for these rows take most of L1
        block, keep = 8, 128
    cores = grid_for(matrices * down, largest_grid(x, grid))
    launch(kernel, cores, x, *rows, out, BLOCK=block, KEEP=keep, **consts)
    return out.tensor
