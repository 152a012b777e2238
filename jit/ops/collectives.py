"""Ops that move a tensor between the chips of a mesh, round their ring."""

import math
from numbers import Integral

from ttc.chips.formats import TILE_SIDE
from ttc.kernels.all_gather import all_gather as all_gather_kernel
from ttc.kernels.all_reduce import all_reduce as all_reduce_kernel
from ttc.kernels.reduce_scatter import reduce_scatter as reduce_scatter_kernel
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Operand, Shape, Tensor, describe, refuse, result
from ttc.runtime.memory.storage import shape_text
from ttc.runtime.mesh import Mesh

_COPIERS = 4  # cores, which copy a chip's own part sooner than any link can send it


def all_gather(
    x: Tensor, axis: int = -1, *, out: Tensor = None, grid: Grid | None = None
) -> Tensor:
    """The `x` of all chips, joined along `axis` in the order of `mesh.devices`, on every chip."""
    x, chips = _on_mesh(x)
    axis = _axis_of(x, axis)
    _check_whole_tiles(x.shape, axis)
    out = result(out, x, _with_length(x.shape, axis, x.shape[axis] * chips), x.format)
    cores = grid_for(min(x.tiles, _COPIERS), largest_grid(x, grid))
    launch(all_gather_kernel, cores, x, out, *_for_kernel(x.shape, axis), FORMAT=x.format)
    out.tensor.split = None
    return out.tensor


def reduce_scatter(
    x: Tensor, axis: int = -1, *, out: Tensor = None, grid: Grid | None = None
) -> Tensor:
    """The sum of the `x` of all chips, cut along `axis` into one part for each chip."""
    x, chips = _on_mesh(x)
    axis = _axis_of(x, axis)
    if x.shape[axis] % chips:
        message = f"axis {axis} of `x`, which is {shape_text(x.shape)}, does not cut into {chips}"
        refuse(f"{message} equal parts", "`ttc.ops.all_reduce` takes any shape")
    shape = _with_length(x.shape, axis, x.shape[axis] // chips)
    _check_whole_tiles(shape, axis)
    out = result(out, x, shape, x.format)
    cores = grid_for(1, largest_grid(x, grid))
    launch(reduce_scatter_kernel, cores, x, out, *_for_kernel(shape, axis), FORMAT=x.format)
    out.tensor.split = axis % len(shape)
    return out.tensor


def all_reduce(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """The sum of the `x` of all chips, with the same bits on every chip."""
    x, _ = _on_mesh(x)
    out = result(out, x, x.shape, x.format)
    launch(all_reduce_kernel, grid_for(1, largest_grid(x, grid)), x, out, FORMAT=x.format)
    out.tensor.split = None
    return out.tensor


def _on_mesh(tensor: Tensor) -> tuple[Operand, int]:
    """Its description on one chip, and the number of chips."""
    x = describe("x", tensor)
    if not isinstance(tensor.device, Mesh):
        refuse("`x` is not on a mesh", "make it with the `tensor` of `ttc.open_mesh(...)`")
    return x, len(tensor.device.devices)


def _axis_of(x: Operand, axis: int) -> int:
    """Counted from the end."""
    rank = len(x.shape)
    if isinstance(axis, bool) or not isinstance(axis, Integral) or not -rank <= axis < rank:
        refuse(f"`x` is {shape_text(x.shape)}, and has no axis {axis!r:.40}")
    return int(axis) % rank - rank


def _with_length(shape: Shape, axis: int, length: int) -> Shape:
    return *shape[:axis], length, *shape[axis:][1:]


def _check_whole_tiles(part: Shape, axis: int) -> None:
    if axis >= -2 and part[axis] % TILE_SIDE:
        what = "columns" if axis == -1 else "rows"
        message = f"each chip's part is {shape_text(part)}, and its {what} are not whole tiles"
        refuse(
            message, f"pad them to a multiple of {TILE_SIDE}, or use an axis before the last two"
        )


def _for_kernel(shape: Shape, axis: int) -> tuple[int, int]:
    """The kernels' `axis` and `folded`: a kernel sees all axes before the last three as one."""
    return (axis, 1) if axis > -4 else (-4, math.prod(shape[:axis]))
