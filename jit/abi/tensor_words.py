"""How a tensor argument is described to a kernel, under every ABI."""

from collections.abc import Sequence

from ttc.chips.noc import Placement

# The words of a tensor argument. Shapes have four axes: a smaller rank gets leading ones, and a
# larger one folds its leading axes into the first. A page is a tile; in a row-major tensor it is
# a row, padded to whole tiles, or the part of a row that lies in one shard.
ADDRESS = 0
PAGE_BYTES = 1
ROW_PAGES = 2  # pages in a row of tiles, or in a row of elements if row-major
TILES = 3
RANK = 4
SHAPE = 5
TILE_SHAPE = 9
PLACEMENT = 13  # the five fields of `Placement`
WORDS = 18


def describe(
    address: int, page_bytes: int, row_pages: int, shape: Sequence[int], placement: Placement
) -> tuple[int, ...]:
    """The words that describe a tensor of `shape` elements to a kernel."""
    *leading, planes, rows, columns = (1, 1, 1, *shape)
    batches = 1
    for extent in leading:
        batches *= extent
    tile_rows, tile_columns = -(-rows // 32), -(-columns // 32)
    tiles = batches * planes * tile_rows * tile_columns
    shapes = batches, planes, rows, columns, batches, planes, tile_rows, tile_columns
    return address, page_bytes, row_pages, tiles, min(len(shape), 4), *shapes, *placement


def placement_word(name: str) -> int:
    """Which of a tensor's words holds a field of its `Placement`."""
    return PLACEMENT + Placement._fields.index(name)
