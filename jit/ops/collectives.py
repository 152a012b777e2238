"""Ops that move a tensor between the chips of a mesh, round their ring.

The ring's kernels take tiled tensors, and parts that share no tile. Any other tensor is repacked on
its own chip, before or after the ring. Parts that would share tiles cross it as a *stack*, in which
each is a matrix of its own: (matrices, chips, rows, columns).
"""

import math
from numbers import Integral

from ttc.chips.formats import FACE_SIDE, TILE_SIDE, TILED, bf16
from ttc.kernels.all_gather import all_gather as all_gather_kernel
from ttc.kernels.all_reduce import all_reduce as all_reduce_kernel
from ttc.kernels.reduce_scatter import reduce_scatter as reduce_scatter_kernel
from ttc.kernels.repack import STRIP, repack
from ttc.ops.elementwise import typecast
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Operand, Shape, Tensor, ceiling, describe, refuse, result
from ttc.runtime.memory.storage import shape_text
from ttc.runtime.mesh import Mesh

_COPIERS = 4  # cores, which copy a chip's own part sooner than any link can send it


def all_gather(
    x: Tensor, axis: int = -1, *, out: Tensor = None, grid: Grid | None = None
) -> Tensor:
    """The `x` of all chips, joined along `axis` in the order of `mesh.devices`, on every chip."""
    x, chips = _on_mesh(x)
    axis, most = _axis_of(x, axis), largest_grid(x, grid)
    if axis == -1 and x.format.kind == "block float" and x.shape[-1] % FACE_SIDE:
        message = f"{x.shape[-1]} columns of {x.format} cannot be joined without rounding"
        refuse(message, f"{FACE_SIDE} share an exponent; `ttc.ops.typecast` makes them bf16")
    out = result(out, x, _with_length(x.shape, axis, x.shape[axis] * chips), x.format, x.layout)
    part, axis = _apart(_tiled(x, most), axis)
    whole = _tiled_like(out, _with_length(part.shape, axis, part.shape[axis] * chips))
    cores = grid_for(min(part.tiles, _COPIERS), most)
    launch(all_gather_kernel, cores, part, whole, *_for_kernel(part.shape, axis), FORMAT=x.format)
    return _finish(whole, out, None, most)


def reduce_scatter(
    x: Tensor, axis: int = -1, *, out: Tensor = None, grid: Grid | None = None
) -> Tensor:
    """The sum of the `x` of all chips, cut along `axis` into one part for each chip."""
    x, chips = _on_mesh(x)
    axis, most = _axis_of(x, axis), largest_grid(x, grid)
    if x.shape[axis] % chips:
        message = f"axis {axis} of `x`, which is {shape_text(x.shape)}, does not cut into {chips}"
        refuse(f"{message} equal parts", "`ttc.ops.all_reduce` takes any shape")
    out = result(out, x, _with_length(x.shape, axis, x.shape[axis] // chips), x.format, x.layout)
    sums, split = _tiled_like(out, out.shape), axis % len(x.shape)
    part, axis = _apart(sums, axis)
    whole = _tiled(x, most, _with_length(part.shape, axis, part.shape[axis] * chips))
    arguments = whole, part, *_for_kernel(part.shape, axis)
    launch(reduce_scatter_kernel, (1, 1), *arguments, FORMAT=x.format)
    return _finish(sums, out, split, most)


def all_reduce(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """The sum of the `x` of all chips, with the same bits on every chip."""
    x, _ = _on_mesh(x)
    most, out = largest_grid(x, grid), result(out, x, x.shape, x.format, x.layout)
    sums = _tiled_like(out, out.shape)
    launch(all_reduce_kernel, (1, 1), _tiled(x, most), sums, FORMAT=x.format)
    return _finish(sums, out, None, most)


def _on_mesh(tensor: Tensor) -> tuple[Operand, int]:
    """Its description on one chip, and the number of chips."""
    if not isinstance(getattr(tensor, "device", None), Mesh):
        refuse("`x` is not on a mesh", "make it with the `tensor` of `ttc.open_mesh(...)`")
    return describe("x", tensor, tensor.layout), len(tensor.device.devices)


def _axis_of(x: Operand, axis: int) -> int:
    """Counted from the end."""
    rank = len(x.shape)
    if isinstance(axis, bool) or not isinstance(axis, Integral) or not -rank <= axis < rank:
        refuse(f"`x` is {shape_text(x.shape)}, and has no axis {axis!r:.40}")
    return int(axis) % rank - rank


def _with_length(shape: Shape, axis: int, length: int) -> Shape:
    return *shape[:axis], length, *shape[axis:][1:]


def _for_kernel(shape: Shape, axis: int) -> tuple[int, int]:
    """The kernels' `axis` and `folded`: a kernel sees all axes before the last three as one."""
    return (axis, 1) if axis > -4 else (-4, math.prod(shape[:axis]))


def _apart(part: Operand, axis: int) -> tuple[Operand, int]:
    """The part and the axis for the ring. If parts would share tiles, it is seen as a stack."""
    if axis < -2 or part.shape[axis] % TILE_SIDE == 0:
        return part, axis
    *leading, rows, columns = 1, *part.shape
    return describe("x", part.tensor.reshape(math.prod(leading), 1, rows, columns)), -3


def _tiled_like(operand: Operand, shape: Shape) -> Operand:
    """The operand itself if it is tiled and has this shape, and otherwise a tensor that is so."""
    if (operand.layout, operand.shape) == (TILED, shape):
        return operand
    return result(None, operand, shape, operand.format)


def _tiled(x: Operand, most: Grid, shape: Shape | None = None) -> Operand:
    """The numbers of `x` as tiles, of its own shape or of that of a stack."""
    tiles = _tiled_like(x, shape or x.shape)
    if tiles is not x:
        _repack(x, tiles, most)
    return tiles


def _finish(made: Operand, out: Operand, split: int | None, most: Grid) -> Tensor:
    if made is not out:
        _repack(made, out, most)
    out.tensor.split = split
    return out.tensor


def _repack(x: Operand, out: Operand, most: Grid) -> None:
    if x.format.kind == "block float":  # a number cannot move without its neighbours' exponent
        wide = result(None, out, out.shape, bf16)
        _repack(describe("x", typecast(x.tensor, bf16, grid=most)), wide, most)
        typecast(wide.tensor, out.format, out=out.tensor, grid=most)
        return
    cores = grid_for(math.prod(out.shape[:-1]) * ceiling(out.tile_shape[2], STRIP), most)
    launch(repack, cores, x, out, FORMAT=x.format, IN=x.layout, OUT=out.layout)
