"""A tensor argument: its shape, and which bank holds each of its pages.

Only format and layout are compiled in. The rest is read from the argument's words, which
`ttc.chips.mailbox.tensor_words` makes, so one binary serves every shape and placement.
"""

from typing import Any, Generic

from ttc.chips import mailbox
from ttc.chips.formats import ROW_MAJOR, TILED, Format, Layout, bf16
from ttc.firmware.lib import noc
from ttc.firmware.lib.watcher import check
from ttc.lang.annotations import OfFormat, OfLayout
from ttc.lang.intrinsics import is_constant, load, load_fixed, refuse, tile_format
from ttc.lang.kernel import func
from ttc.lang.scalars import u32, u64

AXES = 4


class Shape:
    """A tensor's extents, at run time. It indexes and unpacks as a tuple does."""

    words: int
    first: int

    def __init__(self, words: int, first: int) -> None:
        self.words = words
        self.first = first

    def __len__(self) -> int:
        return field(self.words, mailbox.TENSOR_RANK)

    def __getitem__(self, axis: int) -> int:
        """Counted from the end, an axis that the tensor lacks has the extent 1."""
        if not isinstance(axis, int) or (is_constant(axis) and not -AXES <= axis < AXES):
            refuse("E0313", f"a shape takes one index, from -{AXES} to {AXES - 1}")
        rank = len(self)
        message = "there is no axis {0} in a tensor of {1} axes"
        check(lambda: axis >= -AXES and (axis < 0 or axis < rank), message, axis, rank)
        place = self.first + AXES + (axis if axis < 0 else axis - rank)
        return load_fixed(self.words + 4 * place, natural=True)

    def __unpack__(self, count: int | None) -> tuple[int, ...]:
        """The last `count` extents. Any before them must be 1."""
        taken = AXES if count is None else count
        if taken > AXES:
            refuse("E0313", f"a shape has at most {AXES} axes; more are folded into the first")
        others = 1
        for axis in range(AXES - taken):
            others *= field(self.words, self.first + axis)
        message = f"this takes {taken} axes of a tensor that has more: those multiply to {{0}}"
        check(lambda: others == 1, message, others)
        return tuple([self[axis] for axis in range(-taken, 0)])


class Tensor(Generic[OfFormat, OfLayout]):
    """A kernel's parameter. `Tensor[format, layout]` says what it takes: by default tiled bf16."""

    format: Format
    layout: Layout
    words: int  # the L1 address of the argument

    def __init__(self, format: Format, layout: Layout, words: int) -> None:
        self.format = format
        self.layout = layout
        self.words = words

    def __class_getitem__(cls, _: object) -> Any:
        return cls

    @staticmethod
    def __argument__(address: int, *subscripts: Any) -> tuple["Tensor", int, Format, Layout]:
        layouts = [given for given in subscripts if given in (TILED, ROW_MAJOR)]
        formats = [tile_format(given) for given in subscripts if given not in (TILED, ROW_MAJOR)]
        if len(layouts) > 1 or len(formats) > 1:
            refuse("E0314", "a tensor has one format and one layout: `Tensor[bf16, ROW_MAJOR]`")
        format, layout = formats[0] if formats else bf16, layouts[0] if layouts else TILED
        if layout == ROW_MAJOR and not format.element_bytes:
            refuse("E0314", f"{format.name} exists only in tiles", "leave out `ROW_MAJOR`")
        return Tensor(format, layout, address), 4 * mailbox.TENSOR_WORDS, format, layout

    @property
    def shape(self) -> Shape:
        """In elements, without padding."""
        return Shape(self.words, mailbox.TENSOR_SHAPE)

    @property
    def tile_shape(self) -> Shape:
        """As `shape`, with the last two axes in tiles."""
        return Shape(self.words, mailbox.TENSOR_TILE_SHAPE)

    @property
    def tiles(self) -> int:
        return field(self.words, mailbox.TENSOR_TILES)

    @property
    def address(self) -> int:
        """Where the tensor starts in each of its banks."""
        return field(self.words, mailbox.TENSOR_ADDRESS)

    @property
    def page_bytes(self) -> int:
        """The size of a tile; if row-major, of a padded row or its part in one shard."""
        if self.layout == TILED:
            return self.format.tile_bytes
        return field(self.words, mailbox.TENSOR_PAGE_BYTES)

    def get_noc_addr(self, page: int, offset: int = 0) -> u64:
        """The NoC address of a page, for `ttc.metal`."""
        noc.require_interface("`get_noc_addr`")
        return page_address(self.words, int(page), self.address + int(offset), self.page_bytes)


def field(words: int, index: int) -> int:
    return load_fixed(words + 4 * index, natural=index != mailbox.TENSOR_ADDRESS)


def noc_address(tile: int, address: int) -> u64:
    """A place as tt-metal passes it round: the tile word above the address."""
    return u64(u64(u32(tile)) << 32 | u64(u32(address)))


@func(inline=False)
def page_address(words: int, page: int, base: int, page_bytes: int) -> u64:
    tile, slot = locate(words, page)
    return noc_address(tile, base + slot * page_bytes)


def locate(words: int, page: int) -> tuple[int, int]:
    """The tile that holds `page`, and its slot there: `Placement.locate`, on the device."""
    row, column = divmod(u32(page), _placement(words, "columns"))
    shard_columns = _placement(words, "shard_columns")
    if shard_columns == 0:
        return noc.dram_tile(int(column)), int(row)
    down, row = divmod(row, _placement(words, "shard_rows"))
    across, column = divmod(column, shard_columns)
    shard = down * _placement(words, "shards_across") + across
    y, x = divmod(shard, _placement(words, "grid_width"))
    return noc.worker_tile(int(x), int(y)), int(row * shard_columns + column)


def _placement(words: int, name: str) -> u32:
    """A volatile load: hoisted out of a loop, the five would cost more in spills than they save."""
    return u32(load(words + 4 * mailbox.placement_word(name)))
