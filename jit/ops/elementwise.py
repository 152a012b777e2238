"""Ops that work number by number."""

import numpy as np

from ttc.chips.formats import Format, as_format, bfp8
from ttc.kernels.binary import binary
from ttc.kernels.binary_sharded import binary_sharded
from ttc.kernels.broadcast import broadcast
from ttc.kernels.unary import unary
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Operand, Shape, Tensor, describe, refuse, result
from ttc.runtime.memory.mesh_tensor import MeshTensor
from ttc.runtime.memory.storage import shape_text


def add(a: Tensor, b: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """a + b, with NumPy's broadcasting."""
    return _binary("add", a, b, out, grid)


def sub(a: Tensor, b: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """a - b, with NumPy's broadcasting."""
    return _binary("sub", a, b, out, grid)


def mul(a: Tensor, b: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """a * b, with NumPy's broadcasting."""
    return _binary("mul", a, b, out, grid)


def exp(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """e to the power of each number."""
    return _unary("exp", x, None, out, grid)


def relu(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """maximum(x, 0)."""
    return _unary("relu", x, None, out, grid)


def gelu(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """x times the normal distribution function of x."""
    return _unary("gelu", x, None, out, grid)


def silu(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """x * sigmoid(x)."""
    return _unary("silu", x, None, out, grid)


def typecast(x: Tensor, format: object, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """The same numbers in another format, rounded as a block's `store` rounds them."""
    target = as_format(format)
    if target is None:
        refuse(f"{format!r:.80} is not a format", "give one such as `ttc.bf16`")
    return _unary("copy", x, target, out, grid)


def _binary(op: str, a: Tensor, b: Tensor, out: Tensor, grid: Grid | None) -> Tensor:
    a, b = describe("a", a), describe("b", b)
    if a.format != b.format:
        refuse(f"`a` is {a.format}, and `b` is {b.format}", "`ttc.ops.typecast` converts one")
    shapes = f"{shape_text(a.shape)} and {shape_text(b.shape)}"
    try:
        shape = np.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        refuse(f"the shapes {shapes} do not broadcast")
    if any(np.prod(x.shape[:-3]) not in (1, np.prod(shape[:-3])) for x in (a, b)):
        refuse(f"of {shapes}, the axes before the last three must be all alike, or all 1")
    out = _result(out, (a, b) if a.shape == shape else (b, a), shape, a.format)
    most, alike = largest_grid(a, grid), a.shape == b.shape
    kernel, cores = binary if alike else broadcast, grid_for(out.tiles, most)
    shards = a.shards if alike and a.shards == b.shards == out.shards and a.format != bfp8 else None
    if shards and shards.grid[0] <= most[0] and shards.grid[1] <= most[1]:
        kernel, cores = binary_sharded, shards.grid
    launch(kernel, cores, a, b, out, OP=op, FORMAT=a.format)
    return out.tensor


def _unary(name: str, x: Tensor, format: Format | None, out: Tensor, grid: Grid | None) -> Tensor:
    x = describe("x", x)
    out = _result(out, (x,), x.shape, format or x.format)
    cores = grid_for(x.tiles, largest_grid(x, grid))
    launch(unary, cores, x, out, FUNCTION=name, IN=x.format, OUT=out.format)
    return out.tensor


def _result(out: Tensor, operands: tuple[Operand, ...], shape: Shape, format: Format) -> Operand:
    """It is placed like the first operand. On a mesh, a new one is split as the operands are."""
    found = result(out, operands[0], shape, format)
    if out is None and isinstance(found.tensor, MeshTensor):
        cut = [x for x in operands if getattr(x.tensor, "split", None) is not None]
        axes = {x.tensor.split + len(shape) - len(x.shape) for x in cut}
        found.tensor.split = axes.pop() if len(axes) == 1 else None
    return found
