"""Ops that pick the largest numbers of each row."""

import math
from numbers import Integral

from ttc.chips.formats import TILE_SIDE, bf16, int32
from ttc.kernels.argmax import argmax as argmax_kernel
from ttc.kernels.helpers.selection import LEAST_SHARE
from ttc.kernels.topk import topk as topk_kernel
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Operand, Tensor, ceiling, describe, refuse, result


def argmax(x: Tensor, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """The column of each row's first maximum, as i32. The last axis stays, with a length of 1."""
    x = describe("x", x, axes=1)
    out = result(out, x, (*x.shape[:-1], 1), int32)
    cores, span = _teams(x, grid)
    launch(argmax_kernel, cores, x, out, SPAN=span)
    return out.tensor


def topk(
    x: Tensor, k: int, *, out: tuple[Tensor, Tensor] | None = None, grid: Grid | None = None
) -> tuple[Tensor, Tensor]:
    """Each row's `k` largest numbers, the largest first, and their columns as i32."""
    x = describe("x", x, axes=1)
    shape = (*x.shape[:-1], checked_count(k, x.shape[-1]))
    if out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
        refuse("`out` is two tensors here: the values, and their columns")
    given = out or (None, None)
    values, columns = result(given[0], x, shape, bf16), result(given[1], x, shape, int32)
    cores, span = _teams(x, grid)
    room = TILE_SIDE << (values.tile_shape[-1] - 1).bit_length()
    launch(topk_kernel, cores, x, values, columns, K=room, SPAN=span)
    return values.tensor, columns.tensor


def checked_count(k: object, length: int) -> int:
    """How many numbers to pick from a row of this length."""
    if not (isinstance(k, Integral) and 0 < int(k) <= length):
        refuse(f"`k` is a whole number from 1 to a row's length, {length:,}, not {k!r:.40}")
    return int(k)


def _teams(x: Operand, grid: Grid | None) -> tuple[Grid, int]:
    """The grid, and the span: short, if a core's first read would be much of its work."""
    most, rows, across = largest_grid(x, grid), math.prod(x.shape[:-1]), x.tile_shape[-1]
    size = max(min(most[0] * most[1] // rows, across // LEAST_SHARE), 1)
    return grid_for(rows * size, most), 32 if ceiling(across, size) > 128 else 8
