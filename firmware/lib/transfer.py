"""`ttc.read`, `ttc.write` and `ttc.send`: blocks to and from tensors and other cores.

A read, and a write from a waited block, only start the transfer: the end of the block's `with`
waits for it. Any other transfer waits at once.
"""

from ttc.abi import tensor_words
from ttc.chips.formats import ROW_MAJOR, TILE_SIDE
from ttc.chips.noc import INCLUDE_SENDER
from ttc.firmware.lib import noc, nodes
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.grid import Cores, spans
from ttc.firmware.lib.indexing import integer
from ttc.firmware.lib.tensor import AXES, Tensor, field, locate
from ttc.firmware.lib.watcher import check
from ttc.lang.intrinsics import TARGET, refuse, writes_argument
from ttc.lang.kernel import func, unroll
from ttc.lang.scalars import Const, u32

Position = int | tuple[int, ...]
_FLAT_INDEX = "an index that is not a tuple `(..., row, column)`"


def read(tensor: Tensor, index: Position, block: Block) -> None:
    """Fill `block` with the tiles from a flat `index` on, or from `(..., row, column)` on."""
    _check_operands("`ttc.read(tensor, index, block)`", tensor, block)
    if block._role == "waited":
        message = f"this reads into a block of `{block._name}` that was waited for, and so is full"
        refuse("E0315", message, "read into a block from `reserve()`")
    _move(True, tensor, index, block)


def write(block: Block, tensor: Tensor, index: Position) -> None:
    """Write `block` to the tiles from a flat `index` on, or from `(..., row, column)` on."""
    _check_operands("`ttc.write(block, tensor, index)`", tensor, block)
    writes_argument(tensor._offset)
    if block._role != "waited":
        noc.await_reads()
    _move(False, tensor, index, block)
    if block._role != "waited":
        noc.await_writes()


def send(block: Block, into: Block, cores: Cores) -> None:
    """Copy `block` to where `into` is on each of `cores=(xs, ys)`, and wait until it has landed."""
    noc.require_interface("`ttc.send`")
    if not isinstance(block, Block) or not isinstance(into, Block):
        refuse("E0315", "`ttc.send(block, into, cores)` takes two blocks")
    if (block.format, block.layout, block.shape) != (into.format, into.layout, into.shape):
        refuse("E0316", f"this sends {_describe(block)} into {_describe(into)}")
    block._require_contiguous("sent")
    into._require_contiguous("sent to")
    xs, ys = spans(cores)
    size = block.tiles * block.format.tile_bytes
    block._readable()
    first, receivers = nodes.worker_node(xs.start, ys.start), len(xs) * len(ys)
    if (isinstance(cores[0], int) and isinstance(cores[1], int)) or receivers == 1:
        noc.write(block.address, first, into.address, size)
    elif receivers:
        rectangle = nodes.rectangle(first, nodes.worker_node(xs.stop - 1, ys.stop - 1))
        noc.multicast(block.address, rectangle, into.address, size, receivers, INCLUDE_SENDER)
    noc.await_writes()


def _describe(block: Block) -> str:
    return f"{block.shape[0]}x{block.shape[1]} tiles of {block.layout.name} {block.format.name}"


def _check_operands(call: str, tensor: Tensor, block: Block) -> None:
    noc.require_interface(call)
    if not isinstance(tensor, Tensor) or not isinstance(block, Block):
        help = (
            "a block comes from `with buffer.reserve() as block` or `with buffer.wait() as block`"
        )
        refuse("E0315", f"{call} takes a tensor and a block, in that order", help)
    if tensor.format != block.format:
        message = f"the tensor is {tensor.format.name}, but `{block._name}` is {block.format.name}"
        refuse("E0316", message, "a transfer copies bytes: only the compute thread converts")
    if tensor.layout != block.layout:
        message = f"the tensor is {tensor.layout.name}, but `{block._name}` is {block.layout.name}"
        refuse("E0316", message, f"declare the buffer with `layout=ttc.{tensor.layout.name}`")


def _move(reading: bool, tensor: Tensor, index: Position, block: Block) -> None:
    rows, columns = block.shape
    if tensor.layout == ROW_MAJOR:
        row, column = _corner(tensor, index, block)
        width = TILE_SIDE * block.format.element_bytes
        for line in range(rows * TILE_SIDE):
            local = block.address + line * block._stride * width
            first = row * TILE_SIDE + line
            _move_row(reading, tensor._words, first, column * width, local, columns * width)
        return
    if isinstance(index, tuple):
        row, column = _corner(tensor, index, block)
        first, pitch = row * tensor.tile_shape[-1] + column, tensor.tile_shape[-1]
    else:
        first, pitch = integer(index, _FLAT_INDEX), columns
        message = f"this moves {block.tiles} tiles from number {{0}} of a tensor that has {{1}}"
        check(lambda: 0 <= first <= tensor.tiles - block.tiles, message, first, tensor.tiles)
        if block._contiguous:
            rows, columns = 1, block.tiles
    for down in range(rows):
        for across in range(columns):
            local = block._tile_line(down * block._stride + across)
            _move_tile(reading, tensor._words, first + down * pitch + across, local)


def _corner(tensor: Tensor, index: Position, block: Block) -> tuple[int, int]:
    """The block's first tile, as a row (with the leading axes flattened) and a column."""
    if not isinstance(index, tuple):
        index = divmod(u32(integer(index, _FLAT_INDEX)), u32(tensor.tile_shape[-1]))
    if not 2 <= len(index) <= AXES:
        refuse("E0315", f"a tile has 2 to {AXES} coordinates `(..., row, column)`")
    coordinates = [integer(given, "a tile's coordinate") for given in index]
    if TARGET.watcher:
        _check_inside(tensor, coordinates, block)
    row = coordinates[0]
    for axis in unroll(range(1 - len(index), -1)):
        row = row * tensor.tile_shape[axis] + coordinates[axis]
    return row, coordinates[-1]


def _check_inside(tensor: Tensor, coordinates: list[int], block: Block) -> None:
    """The first coordinate counts through all the axes before it too."""
    for axis in unroll(range(-len(coordinates), 0)):
        extent = tensor.tile_shape[axis]
        if axis == -len(coordinates):
            for outer in unroll(range(-AXES, axis)):
                extent *= tensor.tile_shape[outer]
        _check_span(coordinates[axis], (1, 1, *block.shape)[axis], extent, axis)


def _check_span(start: int, length: int, extent: int, axis: int) -> None:
    what = (f"index {{0}} on axis {axis}", "tile row {0}", "tile column {0}")[max(axis + 3, 0)]
    message = f"a block of length {length} at {what} lies outside a tensor that has {{1}}"
    check(lambda: 0 <= start <= extent - length, message, start, extent)


def _move_part(reading: bool, words: int, page: int, offset: int, local: int, size: int) -> None:
    node, slot = locate(words, page)
    page_bytes = field(words, tensor_words.PAGE_BYTES)
    remote = field(words, tensor_words.ADDRESS) + slot * page_bytes + offset
    if reading:
        noc.read_packet(node, remote, local, size)
    else:
        noc.write_packet(local, node, remote, size)


@func(inline=False)
def _move_tile(reading: Const[bool], words: int, page: int, local: int) -> None:
    _move_part(reading, words, page, 0, local, field(words, tensor_words.PAGE_BYTES))


@func(inline=False)
def _move_row(
    reading: Const[bool], words: int, row: int, offset: int, local: int, size: Const[int]
) -> None:
    """Move `size` bytes from `offset` of a row. A packet ends where a page does."""
    left = size
    while True:
        page_bytes = u32(field(words, tensor_words.PAGE_BYTES))
        across, within = divmod(u32(offset), page_bytes)
        part = min(left, int(page_bytes - within))
        if size > nodes.NETWORK.largest_packet:
            part = min(part, nodes.NETWORK.largest_packet)
        page = row * field(words, tensor_words.ROW_PAGES) + int(across)
        _move_part(reading, words, page, int(within), local, part)
        offset, local, left = offset + part, local + part, left - part
        if left == 0:
            return
