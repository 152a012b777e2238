"""Ops over the last axis."""

from ttc.chips.formats import bf16
from ttc.kernels.layernorm import layernorm as layernorm_kernel
from ttc.kernels.rmsnorm import rmsnorm as rmsnorm_kernel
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
    return _over_rows(rmsnorm_kernel, x, {"gamma": gamma}, out, grid, EPSILON=epsilon)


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
