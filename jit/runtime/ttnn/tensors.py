"""A tensor of ttnn's as ttc describes it to a kernel, or the reason why it cannot."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import ttnn

from ttc.abi import tensor_words
from ttc.chips import formats
from ttc.chips import noc as network
from ttc.chips.chip import L1_ALIGNMENT, Chip
from ttc.chips.formats import ROW_MAJOR, TILE_SIDE, TILED, Format, Layout
from ttc.chips.noc import Coordinate, Placement
from ttc.runtime.arguments import Mismatch
from ttc.runtime.ttnn.chip import require_open

FORMATS = {
    ttnn.bfloat16: formats.bf16,
    ttnn.float32: formats.fp32,
    ttnn.bfloat8_b: formats.bfp8,
    ttnn.bfloat4_b: formats.bfp4,
    ttnn.int32: formats.int32,
    ttnn.uint32: formats.uint32,
    ttnn.uint16: formats.uint16,
}
LAYOUTS = {ttnn.TILE_LAYOUT: TILED, ttnn.ROW_MAJOR_LAYOUT: ROW_MAJOR}
_SHARDINGS = {
    ttnn.TensorMemoryLayout.HEIGHT_SHARDED: "height",
    ttnn.TensorMemoryLayout.WIDTH_SHARDED: "width",
    ttnn.TensorMemoryLayout.BLOCK_SHARDED: "block",
}
_INTERLEAVE = "move it with `ttnn.to_memory_config(tensor, ttnn.DRAM_MEMORY_CONFIG)`"


class Described(NamedTuple):
    """Everything about a tensor but its address."""

    shape: tuple[int, ...]
    padded_shape: tuple[int, ...]
    format: Format
    layout: Layout
    memory: str
    shard: str | None
    placement: Placement
    page_bytes: int  # from one page to the next in a bank
    row_pages: int
    grid: Coordinate | None  # the cores that hold its shards

    @property
    def lacks_padding(self) -> bool:
        """It has fewer rows, or shorter ones, than it would have on ttc's own runtime."""
        if self.layout == TILED:
            return False
        row_bytes = self.padded_shape[-1] * self.format.element_bytes
        rows = (1, 1, *self.shape)[-2]
        return rows != self.padded_shape[-2] or self.page_bytes * self.row_pages < row_bytes

    def words(self, address: int) -> tuple[int, ...]:
        """The argument words for such a tensor at `address`."""
        return tensor_words.describe(
            address, self.page_bytes, self.row_pages, self.shape, self.placement
        )


def describe(tensor: Any, chip: Chip) -> Described:
    """Raises `Mismatch`."""
    format, layout = _encoding(tensor)
    shape, config = tuple(tensor.shape), tensor.memory_config()
    if 0 in shape:
        raise Mismatch(f"has the shape {shape}, and so no elements")
    *leading, rows, columns = (1, 1, *shape)
    padded = (*shape[:-2], *(-(-extent // TILE_SIDE) * TILE_SIDE for extent in (rows, columns)))
    expected = padded[-2:] if layout == TILED else (rows, columns)
    stored = (1, 1, *tensor.padded_shape)
    is_padded_to_shards = config.is_sharded() and layout == ROW_MAJOR
    if (
        math.prod(stored[:-2]) != math.prod(leading)
        or stored[-2] != expected[0]
        or (stored[-1] != expected[1] and not is_padded_to_shards)
    ):
        message = f"has the shape {shape}, but is padded to {tuple(tensor.padded_shape)}"
        raise Mismatch(message, "ttc takes tensors that are padded to whole tiles, and no further")

    memory = {ttnn.BufferType.DRAM: "dram", ttnn.BufferType.L1: "l1"}.get(config.buffer_type)
    if memory is None:
        raise Mismatch(f"is in {config.buffer_type}", _INTERLEAVE)
    page = (TILE_SIDE, TILE_SIDE) if layout == TILED else (1, columns)
    shard, grid = None, None
    if config.is_sharded():
        shard, shard_shape = _sharding(config, memory)
        page = page if layout == TILED else (1, shard_shape[1])
    row_pages = -(-columns // page[1])
    page_bytes = format.tile_bytes if layout == TILED else page[1] * format.element_bytes
    if shard:
        if page_bytes % L1_ALIGNMENT and row_pages > 1:
            message = f"has shards whose rows take {page_bytes} bytes"
            raise Mismatch(message, f"ttc needs a multiple of {L1_ALIGNMENT}")
        page_rows = math.prod(leading) * expected[0] // page[0]
        in_pages = shard_shape[0] // page[0], shard_shape[1] // page[1]
        grid = _shard_grid(config.shard_spec, shard, (page_rows, row_pages), in_pages)
        placement = network.sharded(row_pages, in_pages, grid)
    else:
        placement = network.in_dram(chip.noc) if memory == "dram" else network.in_l1(chip.grid)
    alignment = ttnn.get_dram_alignment() if memory == "dram" else ttnn.get_l1_alignment()
    page_bytes += -page_bytes % alignment
    return Described(
        shape, padded, format, layout, memory, shard, placement, page_bytes, row_pages, grid
    )


def allocate(
    like: Any, shape: Sequence[int], format: Format, layout: Layout, is_sharded: bool
) -> Any:
    """A new tensor in the memory of `like`: with its shards, or else interleaved."""
    require_open(like.device())
    config = like.memory_config()
    if not is_sharded:
        config = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.INTERLEAVED, config.buffer_type)
    dtype = next(dtype for dtype, ours in FORMATS.items() if ours == format)
    theirs = next(theirs for theirs, ours in LAYOUTS.items() if ours == layout)
    return ttnn.allocate_tensor_on_device(ttnn.Shape(shape), dtype, theirs, like.device(), config)


def _encoding(tensor: Any) -> tuple[Format, Layout]:
    if tensor.dtype not in FORMATS:
        known = ", ".join(each.name for each in FORMATS)
        raise Mismatch(f"is {tensor.dtype.name}", f"ttc takes {known}: use `ttnn.typecast`")
    layout, tile = LAYOUTS[tensor.layout], tensor.tile
    if layout == TILED and list(tile.tile_shape) != [TILE_SIDE, TILE_SIDE]:
        raise Mismatch("has tiles of {}x{}".format(*tile.tile_shape), "ttc takes tiles of 32x32")
    if layout == TILED and (tile.transpose_of_faces or tile.transpose_within_face):
        raise Mismatch("has transposed tiles", "make it with ttnn's default tile")
    return FORMATS[tensor.dtype], layout


def _sharding(config: Any, memory: str) -> tuple[str, tuple[int, int]]:
    if memory != "l1":
        raise Mismatch("is sharded in DRAM", _INTERLEAVE)
    if config.memory_layout not in _SHARDINGS or config.shard_spec is None:
        raise Mismatch("is sharded in N dimensions", _INTERLEAVE)
    rows, columns = config.shard_spec.shape
    return _SHARDINGS[config.memory_layout], (rows, columns)


def _shard_grid(spec: Any, kind: str, pages: tuple[int, int], shard: tuple[int, int]) -> Coordinate:
    """ttc deals shards out row by row, to a grid from (0, 0). See that ttnn has done the same."""
    down, across = (-(-extent // part) for extent, part in zip(pages, shard, strict=True))
    by_rows = spec.orientation == ttnn.ShardOrientation.ROW_MAJOR
    cores = [(core.x, core.y) for core in ttnn.corerange_to_cores(spec.grid, None, by_rows)]
    if kind == "block":
        line = len({core[not by_rows] for core in cores})
        cores = [core for number, core in enumerate(cores) if number % line < across]
    del cores[down * across :]
    width = 1 + max(x for x, _ in cores)
    if cores != [(number % width, number // width) for number in range(down * across)]:
        message = f"has its shards in {spec.orientation.name} order on the cores {spec.grid}"
        raise Mismatch(message, "ttc takes shards in ROW_MAJOR order, on a grid from (0, 0)")
    return width, -(-len(cores) // width)
