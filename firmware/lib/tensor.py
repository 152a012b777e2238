"""A tensor argument: its shape, and which bank holds each of its pages.

Only format and layout are compiled in. The rest is read from the argument's words, which
`ttc.abi.tensor_words.describe` makes, so one binary serves every shape and placement.
"""

from typing import Any, Generic, NoReturn, overload

from ttc.abi import tensor_words
from ttc.chips.formats import ROW_MAJOR, TILE_SIDE, TILED, Format, Layout, bf16
from ttc.firmware.lib import noc as network
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.indexing import integer
from ttc.firmware.lib.pages import Paging, field, locate, placement, stored_row
from ttc.firmware.lib.watcher import check
from ttc.lang.annotations import OfFormat, OfLayout
from ttc.lang.intrinsics import (
    TARGET,
    is_constant,
    load_fixed,
    raw_access,
    refuse,
    replace,
    tile_format,
)
from ttc.lang.kernel import func
from ttc.lang.scalars import Const, u32, u64

AXES = 4
_FROM_THE_END = "count from the end: `t.shape[-2:]` is a tuple of the last two extents"


class Shape:
    """A tensor's extents, at run time. It indexes, unpacks and compares as a tuple does."""

    _words: int
    _first: int

    def __init__(self, words: int, first: int) -> None:
        self._words = words
        self._first = first

    def __len__(self) -> int:
        return field(self._words, tensor_words.RANK)

    @overload
    def __getitem__(self, axis: int) -> int: ...

    @overload
    def __getitem__(self, axis: slice) -> tuple[int, ...]: ...

    def __getitem__(self, axis: int | slice) -> int | tuple[int, ...]:
        """Counted from the end, an axis that the tensor lacks has the extent 1."""
        if isinstance(axis, slice):
            return self._part(axis)
        if not isinstance(axis, int) or (is_constant(axis) and not -AXES <= axis < AXES):
            refuse("E0313", f"a shape takes one index, from -{AXES} to {AXES - 1}")
        if is_constant(axis) and axis < 0:
            return field(self._words, self._first + AXES + axis)
        index, rank = int(axis), len(self)
        message = "there is no axis {0} in a tensor of {1} axes"
        check(lambda: -AXES <= index < rank, message, index, rank)
        word = self._first + AXES + (index if index < 0 else index - rank)
        return load_fixed(self._words + 4 * word, non_negative=True)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Shape):
            return len(self) == len(other) and self[-AXES:] == other[-AXES:]
        if not isinstance(other, tuple) or not 1 <= len(other) <= AXES:
            refuse("E0313", f"a shape compares with a shape, or a tuple of 1 to {AXES} extents")
        return len(self) == len(other) and self[-len(other) :] == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __iter__(self) -> NoReturn:
        refuse("E0313", "only a launch knows how many axes this has", _FROM_THE_END)

    __printed__ = __iter__

    def __unpack__(self, count: int | None) -> tuple[int, ...]:
        """The last `count` extents. Any before them must be 1."""
        taken = AXES if count is None else count
        if taken > AXES:
            refuse("E0313", f"a shape has at most {AXES} axes; more are folded into the first")
        others = 1
        for axis in range(AXES - taken):
            others *= field(self._words, self._first + axis)
        message = f"this takes {taken} axes of a tensor that has more: those multiply to {{0}}"
        check(lambda: others == 1, message, others)
        return self[-taken:]

    def _part(self, axes: slice) -> tuple[int, ...]:
        start, stop = axes.start, axes.stop
        if not (
            is_constant(axes)
            and axes.step is None
            and start in range(-AXES, 0)
            and (stop is None or stop in range(-AXES, 0))
        ):
            refuse(
                "E0313", f"a shape's slice has constant bounds from -{AXES} to -1", _FROM_THE_END
            )
        end = self._words + 4 * (self._first + AXES)
        return tuple(
            [load_fixed(end + 4 * axis, non_negative=True) for axis in range(start, stop or 0)]
        )


class Tensor(Generic[OfFormat, OfLayout]):
    """A kernel's parameter. `Tensor[format, layout]` says what it takes: by default tiled bf16."""

    format: Format
    layout: Layout
    _offset: int  # among the arguments
    _optional: bool

    def __init__(self, format: Format, layout: Layout, offset: int) -> None:
        self.format = format
        self.layout = layout
        self._offset = offset
        self._optional = False

    def __optional__(self) -> "Tensor":
        return replace(self, _optional=True)

    def __is_none__(self) -> bool:
        """For None, the host gives words that are all zero."""
        return self._optional and self.tiles == 0

    @property
    def _words(self) -> int:
        return host.argument_address(self._offset)

    def __class_getitem__(cls, _: object) -> Any:
        return cls

    @staticmethod
    def __argument__(offset: int, *subscripts: Any) -> tuple["Tensor", int, Format, Layout]:
        layouts = [given for given in subscripts if given in (TILED, ROW_MAJOR)]
        formats = [tile_format(given) for given in subscripts if given not in (TILED, ROW_MAJOR)]
        if len(layouts) > 1 or len(formats) > 1:
            refuse("E0314", "a tensor has one format and one layout: `Tensor[bf16, ROW_MAJOR]`")
        format, layout = formats[0] if formats else bf16, layouts[0] if layouts else TILED
        if layout == ROW_MAJOR and not format.element_bytes:
            refuse("E0314", f"{format.name} exists only in tiles", "leave out `ROW_MAJOR`")
        return Tensor(format, layout, offset), 4 * tensor_words.WORDS, format, layout

    @property
    def shape(self) -> Shape:
        """Its shape in elements, without padding."""
        return Shape(self._words, tensor_words.SHAPE)

    @property
    def tile_shape(self) -> Shape:
        """As `shape`, with the last two axes in tiles."""
        return Shape(self._words, tensor_words.TILE_SHAPE)

    @property
    def tiles(self) -> int:
        """How many tiles it has, padding included."""
        return field(self._words, tensor_words.TILES)

    @property
    def address(self) -> int:
        """Where the tensor starts in each of its banks."""
        raw_access("base", self._offset)
        return self._base

    @property
    def _base(self) -> int:
        return field(self._words, tensor_words.ADDRESS)

    @property
    def page_bytes(self) -> int:
        """The size of a tile; if row-major, of a padded row or its part in one shard."""
        if self.layout == TILED:
            return self.format.tile_bytes
        return field(self._words, tensor_words.PAGE_BYTES)

    @property
    def shard_shape(self) -> tuple[int, int]:
        """The rows and columns of tiles in each shard, the last one's padding included.

        It is (0, 0) if the tensor is interleaved.
        """
        rows = placement(self._words, "shard_rows")
        columns = placement(self._words, "shard_columns")
        if self.layout == TILED:
            return rows, columns
        width = self.page_bytes // (TILE_SIDE * self.format.element_bytes)
        return rows // TILE_SIDE, columns * width

    @property
    def shard_grid(self) -> tuple[int, int]:
        """The smallest grid, as columns and rows of cores, that has all the shards; else (0, 0)."""
        shard_rows, width = (
            placement(self._words, "shard_rows"),
            placement(self._words, "grid_width"),
        )
        if shard_rows == 0:
            return 0, 0
        rows = self.tile_shape[-2]
        if self.layout == ROW_MAJOR:
            rows = rows * TILE_SIDE if host.PADS_ROWS else self.shape[-2]
        rows *= self.shape[-4] * self.shape[-3]
        shards = (rows + shard_rows - 1) // shard_rows * placement(self._words, "shards_across")
        return min(shards, width), (shards + width - 1) // width

    def overlaps(self, other: "Tensor") -> bool:
        """Whether the launch was given one tensor for both."""
        if not isinstance(other, Tensor):
            refuse("E0315", "`overlaps` takes another tensor")
        in_l1 = [placement(each._words, "grid_width") != 0 for each in (self, other)]
        return self._base == other._base and not self.__is_none__() and in_l1[0] == in_l1[1]

    def get_noc_addr(self, page: int, offset: int = 0, noc: int | None = None) -> u64:
        """The NoC address of a page, for `ttc.metal`."""
        network.require_interface("`get_noc_addr`")
        page, start = integer(page, "a page"), self._base + integer(offset, "an offset")
        page = stored_page(self, page, self._base, self.page_bytes)
        return page_address(self._words, page, start, self.page_bytes, network.chosen(noc))


def stored_page(tensor: Tensor, page: int, base: int, page_bytes: int) -> int:
    """The host's number for `page`, if it is one of the tensor's own. The watcher checks those."""
    raw_access("pages", tensor._offset)
    other = base != tensor._base or page_bytes != tensor.page_bytes
    if TARGET.watcher:
        rows = tensor.tile_shape[-4] * tensor.tile_shape[-3] * tensor.tile_shape[-2]
        pages = rows * field(tensor._words, tensor_words.ROW_PAGES)
        pages *= TILE_SIDE if tensor.layout == ROW_MAJOR else 1
        message = "there is no page {0} in a tensor that has {1}"
        check(lambda: other or 0 <= page < pages, message, page, pages)
    if host.PADS_ROWS or tensor.layout == TILED or other:
        return page
    step = field(tensor._words, tensor_words.ROW_PAGES)
    row, across = divmod(u32(page), u32(step))
    return stored_row(tensor._words, int(row))[0] * step + int(across)


def noc_address(node: int, address: int) -> u64:
    """A location as tt-metal passes it round: the node word above the address."""
    return u64(u64(u32(node)) << 32 | u64(u32(address)))


@func(inline=False)
def page_address(words: int, page: int, base: int, page_bytes: int, on: Const[int]) -> u64:
    """The NoC address of a page, if the pages started at `base` and had this size."""
    paging = Paging(words, placement(words, "grid_width"), base, page_bytes)
    return noc_address(*locate(paging, page, on))
