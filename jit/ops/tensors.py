"""What an op needs to know of a tensor, on either runtime, and how it makes its result."""

import math
import sys
from typing import Any, NamedTuple, NoReturn

from ttc.chips.formats import TILE_SIDE, TILED, Format, Layout
from ttc.diagnostics import Diagnostic, Error
from ttc.runtime.arguments import Mismatch
from ttc.runtime.caller import caller
from ttc.runtime.memory.storage import shape_text
from ttc.runtime.memory.tensor import DeviceTensor

Tensor = Any  # ttc's or ttnn's
Grid = tuple[int, int]
Shape = tuple[int, ...]


class Shards(NamedTuple):
    kind: str
    grid: Grid
    placement: object = None  # under ttnn, shards on one grid can still differ in shape


class Operand(NamedTuple):
    """A tensor and its description."""

    tensor: Tensor
    shape: Shape
    format: Format
    layout: Layout
    in_l1: bool
    shards: Shards | None
    device_grid: Grid

    @property
    def tile_shape(self) -> tuple[int, int, int]:
        """The number of matrices, and the rows and columns of tiles in each."""
        *leading, rows, columns = 1, 1, *self.shape
        return math.prod(leading), ceiling(rows, TILE_SIDE), ceiling(columns, TILE_SIDE)

    @property
    def tiles(self) -> int:
        """How many tiles hold it."""
        return math.prod(self.tile_shape)


def ceiling(dividend: int, divisor: int) -> int:
    """The quotient, rounded up."""
    return -(-dividend // divisor)


def refuse(message: str, help: str | None = None, code: str = "E1200") -> NoReturn:
    """Raise an error at the line that called the op."""
    raise Error(Diagnostic(code, message, caller(), help))


def describe(name: str, tensor: Tensor, layout: Layout = TILED, axes: int = 0) -> Operand:
    """The op's parameter `name`, which must have this layout, and at least so many axes."""
    if isinstance(tensor, DeviceTensor):
        shards = Shards(tensor.shard, tensor.grid) if tensor.shard and tensor.grid else None
        in_l1, grid = tensor.memory == "l1", tensor.device.grid
        found = Operand(tensor, tensor.shape, tensor.format, tensor.layout, in_l1, shards, grid)
    elif type(tensor) is getattr(sys.modules.get("ttnn"), "Tensor", None):
        found = _of_ttnn(name, tensor)
    else:
        message = f"`{name}` is a {type(tensor).__name__}, not a tensor on a device"
        refuse(message, "pass `device.tensor(array)`")
    if found.layout != layout:
        help = f"`ttc.ops.{'tilize' if layout == TILED else 'untilize'}` converts it"
        refuse(f"`{name}` is {found.layout}, and this op takes it {layout}", help)
    if len(found.shape) < axes:
        refuse(f"`{name}` is {shape_text(found.shape)}, and needs at least {axes} axes")
    return found


def result(
    out: Tensor | None, like: Operand, shape: Shape, format: Format, layout: Layout = TILED
) -> Operand:
    """`out`, once checked; or a new tensor in the memory of `like`, sharded if it has its shape."""
    shards = like.shards if shape == like.shape else None
    if out is None and not isinstance(like.tensor, DeviceTensor):
        from ttc.runtime.ttnn.tensors import allocate

        out = allocate(
            like.tensor, shape, format, layout, is_sharded=bool(shards) and layout == like.layout
        )
    elif out is None:
        placement = {"shard": shards.kind, "grid": shards.grid} if shards else {}
        memory = "l1" if like.in_l1 else "dram"
        out = like.tensor.device.empty(shape, format, layout=layout, memory=memory, **placement)
    found = describe("out", out, layout)
    if (found.shape, found.format) != (shape, format):
        given, wanted = f"{shape_text(found.shape)} {found.format}", f"{shape_text(shape)} {format}"
        refuse(f"`out` is {given}, and the result is {wanted}")
    return found


def _of_ttnn(name: str, tensor: Tensor) -> Operand:
    from ttc.runtime.ttnn import launch, tensors

    chip = launch.host_of(tensor).abi.chip
    try:
        found = tensors.describe(tensor, chip)
    except Mismatch as mismatch:
        refuse(f"`{name}` {mismatch.args[0]}", mismatch.args[1])
    shards = (
        Shards(found.shard, found.grid, found.placement) if found.shard and found.grid else None
    )
    in_l1 = found.memory == "l1"
    return Operand(tensor, found.shape, found.format, found.layout, in_l1, shards, chip.grid)
