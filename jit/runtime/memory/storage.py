"""How a tensor is cut into pages and dealt out to banks: everything about it but its address."""

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ttc.chips import noc as network
from ttc.chips.chip import Chip
from ttc.chips.formats import FORMATS, LAYOUTS, TILE_SIDE, TILED, Format, Layout, as_format
from ttc.chips.noc import Bank, Coordinate, Placement
from ttc.diagnostics import suggest
from ttc.runtime.caller import refuse
from ttc.runtime.memory import tiles
from ttc.runtime.memory.tiles import Array, Bytes

MEMORIES = ("dram", "l1")
SHARDINGS = ("height", "width", "block")


class Storage(NamedTuple):
    """The pages of one tensor, and their banks."""

    shape: tuple[int, ...]
    format: Format
    layout: Layout
    memory: str
    shard: str | None
    placement: Placement
    page_bytes: int
    row_pages: int  # pages in a row of tiles; in a row of elements if row-major
    pages: int
    banks: tuple[Bank, ...]  # those that hold pages, in the order of `Placement.locate`
    slots: int  # pages in the fullest bank
    grid: Coordinate | None  # the cores that it was dealt out over, if it is in L1
    shard_shape: tuple[int, int] | None  # in tiles

    @property
    def padded_shape(self) -> tuple[int, ...]:
        """With the last two axes in whole tiles."""
        return _padded(self.shape)

    @property
    def bank_bytes(self) -> int:
        """What it takes of every bank."""
        return self.slots * self.page_bytes

    def starts(self, address: int) -> list[tuple[Coordinate, int]]:
        """The node and the address at which each bank holds a tensor that has this address."""
        return [(node, offset + address) for node, offset in self.banks]

    def scatter(self, array: Array) -> Bytes:
        """What each bank holds of `array`: one row of `bank_bytes` for each of `banks`."""
        rows, columns = (1, 1, *self.shape)[-2:]
        planes = array.reshape(-1, rows, columns)
        padded = np.zeros((len(planes), self.padded_shape[-2], self._stored_columns), array.dtype)
        padded[:, :rows, :columns] = planes
        matrix = padded.reshape(-1, self._stored_columns)
        pages = tiles.tilize(matrix) if self.layout == TILED else matrix.reshape(self.pages, -1)
        banks = np.zeros((len(self.banks), self.slots, self.page_bytes), np.uint8)
        banks[self._slots_of_pages()] = tiles.encode(pages, self.format)
        return banks.reshape(len(self.banks), -1)

    def gather(self, banks: Bytes) -> Array:
        """The array that `scatter` dealt out, without its padding."""
        pages = banks.reshape(len(self.banks), self.slots, self.page_bytes)[self._slots_of_pages()]
        numbers = tiles.decode(pages, self.format)
        if self.layout == TILED:
            numbers = tiles.untilize(numbers, self._stored_columns)
        rows, columns = (1, 1, *self.shape)[-2:]
        planes = numbers.reshape(-1, self.padded_shape[-2], self._stored_columns)
        return planes[:, :rows, :columns].reshape(self.shape).copy()

    @property
    def _stored_columns(self) -> int:
        """More than the padded shape's, where the last shard of a row-major row is not full."""
        if self.layout == TILED:
            return self.row_pages * TILE_SIDE
        return self.row_pages * self.page_bytes // self.format.element_bytes

    def _slots_of_pages(self) -> tuple[Any, Any]:
        every_page: Any = np.arange(self.pages)
        return self.placement.locate(every_page)


def plan_storage(
    shape: object,
    format: object,
    layout: Layout,
    memory: str | None,
    shard: str | None,
    grid: Coordinate | None,
    chip: Chip,
) -> Storage:
    """Check a request for a tensor, and lay it out. `grid` holds it if it is in L1."""
    shape, format = check_shape(shape), _check_format(format, layout)
    memory = memory or ("l1" if shard or grid is not None else "dram")
    _check_choice("memory", memory, MEMORIES)
    grid = grid if grid is None else check_grid(grid, chip)
    if memory != "l1" and (shard or grid):
        refuse("E0810", "only a tensor in L1 can be sharded or have a grid", "leave `memory` out")
    grid, noc = grid or chip.grid, chip.noc
    *leading, rows, columns = _padded(shape)
    height, width = math.prod(leading) * rows // TILE_SIDE, columns // TILE_SIDE  # in tiles
    down = across = 1
    if shard is not None:
        _check_choice("shard", shard, SHARDINGS)
        count = grid[0] * grid[1]
        across, down = {"height": (1, count), "width": (count, 1), "block": grid}[shard]
    shard_height, shard_width = _ceiling(height, down), _ceiling(width, across)
    down, across = _ceiling(height, shard_height), _ceiling(width, shard_width)

    if layout == TILED:
        page_bytes, row_pages, pages = format.tile_bytes, width, height * width
        shard_pages = shard_height, shard_width
    else:
        page_bytes = shard_width * TILE_SIDE * format.element_bytes
        row_pages, pages = across, height * TILE_SIDE * across
        shard_pages = shard_height * TILE_SIDE, 1

    if shard is None:
        placement = network.in_dram(noc) if memory == "dram" else network.in_l1(grid)
        bank_count, slots = min(pages, placement.columns), _ceiling(pages, placement.columns)
    else:
        # Blocks keep their rows and columns on the grid, also when too few to fill its width.
        used = (across, down) if shard == "block" else grid
        placement = network.sharded(row_pages, shard_pages, used)
        bank_count, slots = down * across, math.prod(shard_pages)

    if memory == "dram":
        banks = tuple(map(noc.dram_bank, range(bank_count)))
    else:
        cores = (divmod(number, placement.grid_width) for number in range(bank_count))
        banks = tuple(Bank(noc.worker(x, y)) for y, x in cores)
    paging = placement, page_bytes, row_pages, pages, banks, slots
    in_l1 = grid if memory == "l1" else None, (shard_height, shard_width) if shard else None
    return Storage(shape, format, layout, memory, shard, *paging, *in_l1)


def reshaped(storage: Storage, shape: object, chip: Chip) -> Storage:
    """The same pages under another shape, in which one extent may be -1; or else an error."""
    extents, size = (
        list(shape) if isinstance(shape, Iterable) else [shape],
        math.prod(storage.shape),
    )
    if extents.count(-1) == 1:
        others = math.prod(check_shape([extent for extent in extents if extent != -1]))
        extents[extents.index(-1)] = max(size // others, 1)
    where = storage.memory, storage.shard, storage.grid
    new = plan_storage(extents, storage.format, storage.layout, *where, chip)
    change = f"a {shape_text(storage.shape)} tensor cannot become {shape_text(new.shape)}"
    if math.prod(new.shape) != size:
        refuse("E0810", f"{change}: the numbers of elements differ")
    if _order(new) != _order(storage):
        help = "keep the last axis, and either keep the rows or have a multiple of 32 in both"
        refuse("E0810", f"{change} without moving its data", help)
    return new


def _order(storage: Storage) -> tuple[int, ...]:
    """Two shapes put each element in the same byte exactly if this is the same for both."""
    rows, columns = (1, 1, *storage.shape)[-2:]
    if rows == 1 and columns % TILE_SIDE == 0 and storage.layout == TILED and not storage.shard:
        return ()  # the first rows of the tiles, one after another
    return (columns,) if rows % TILE_SIDE == 0 else (rows, columns)


def check_grid(grid: Any, chip: Chip) -> Coordinate:
    """`grid` as (x, y), or an error if the chip has no such grid."""
    try:
        x, y = map(operator.index, grid)
    except (TypeError, ValueError):
        message = f"a grid is two integers, (x, y), not {grid!r:.80}"
        refuse("E0823", message)
    if not (1 <= x <= chip.grid[0] and 1 <= y <= chip.grid[1]):
        message = "{}'s grids go from 1x1 to {}x{}, not {}x{}".format(chip.name, *chip.grid, x, y)
        refuse("E0823", message)
    return x, y


def shape_text(shape: Iterable[int]) -> str:
    """Such as 64x128."""
    return "x".join(map(str, shape)) or "scalar"


def _padded(shape: tuple[int, ...]) -> tuple[int, ...]:
    rows, columns = (_ceiling(extent, TILE_SIDE) * TILE_SIDE for extent in (1, 1, *shape)[-2:])
    return *shape[:-2], rows, columns


def _ceiling(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def check_shape(shape: Any) -> tuple[int, ...]:
    """`shape` as a tuple, or an error if no tensor can have it."""
    try:
        extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    except TypeError:
        refuse(
            "E0810", f"{shape!r:.80} is not a shape", "give a tuple of integers, such as (64, 128)"
        )
    if min(extents, default=1) < 1:
        refuse(
            "E0810", f"a tensor cannot have the shape {extents}", "every extent must be at least 1"
        )
    return extents


def _check_format(given: object, layout: Layout) -> Format:
    format = as_format(given)
    if format is None:
        formats = ", ".join(f"ttc.{name}" for name in FORMATS)
        refuse("E0810", f"{given!r:.80} is not a format", f"the formats are {formats}")
    if layout not in LAYOUTS.values():
        refuse(
            "E0810",
            f"{layout!r:.80} is not a layout",
            "the layouts are ttc.TILED and ttc.ROW_MAJOR",
        )
    if layout != TILED and not format.element_bytes:
        refuse(
            "E0810", f"{format.name} shares exponents within a tile, so it cannot be {layout.name}"
        )
    return format


def _check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        help = suggest(str(value), choices) or f"choose from {', '.join(choices)}"
        refuse("E0810", f"`{option}` cannot be {value!r:.80}", help)
