"""Ops that move numbers and leave them as they are."""

from ttc.chips.formats import ROW_MAJOR, bf16
from ttc.kernels.tilize import tilize as tilize_kernel
from ttc.kernels.transpose import transpose as transpose_kernel
from ttc.kernels.untilize import untilize as untilize_kernel
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Operand, Tensor, ceiling, describe, result


def transpose(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """`x` with its last two axes swapped."""
    x = describe("x", x, axes=2)
    out = result(out, x, (*x.shape[:-2], x.shape[-1], x.shape[-2]), x.format)
    launch(transpose_kernel, grid_for(x.tiles, largest_grid(x, grid)), x, out, FORMAT=x.format)
    return out.tensor


def tilize(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """A row-major bf16 tensor as tiles, which are bf16 unless `out` has another float format."""
    x = describe("x", x, ROW_MAJOR)
    out = result(out, x, x.shape, bf16 if out is None else describe("out", out).format)
    width, cores = _strips(x, grid)
    launch(tilize_kernel, cores, x, out, OUT=out.format, WIDTH=width)
    return out.tensor


def untilize(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """Tiles of any float format as a row-major bf16 tensor."""
    x = describe("x", x)
    out = result(out, x, x.shape, bf16, ROW_MAJOR)
    width, cores = _strips(x, grid)
    launch(untilize_kernel, cores, x, out, IN=x.format, WIDTH=width)
    return out.tensor


def _strips(x: Operand, grid: Grid | None) -> tuple[int, Grid]:
    """A strip takes 32 transfers however wide it is, so it is as wide as the rows allow."""
    matrices, down, across = x.tile_shape
    width = 1 if across == 1 else 4 if across <= 4 else 8
    return width, grid_for(matrices * down * ceiling(across, width), largest_grid(x, grid))
