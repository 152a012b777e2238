"""`ttc.read_row` and `ttc.write_row`: one row of numbers, between any two layouts.

In a tile, a row lies in two pieces of 16 numbers, one in each of two faces. In a block float, each
piece also has a byte among the tile's exponents.
"""

from ttc.abi import tensor_words
from ttc.chips.chip import L1_ALIGNMENT
from ttc.chips.formats import FACE_SIDE, ROW_MAJOR, TILE_SIDE, Format, Layout
from ttc.chips.noc import PAGE_ALIGNMENT, Request
from ttc.firmware.lib import noc as network
from ttc.firmware.lib import pages
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.elements import EXPONENT_BYTES
from ttc.firmware.lib.hardware import RISC
from ttc.firmware.lib.indexing import at_most, checked_index, integer
from ttc.firmware.lib.nodes import NETWORK
from ttc.firmware.lib.tensor import AXES, Tensor
from ttc.firmware.lib.transfer import check_operands
from ttc.firmware.lib.watcher import check
from ttc.lang.intrinsics import load, refuse, reserve, store, writes_argument
from ttc.lang.kernel import func, unroll
from ttc.lang.scalars import Const, u32

Row = int | tuple[int, ...]


def read_row(
    tensor: Tensor,
    index: Row,
    block: Block,
    row: int = 0,
    *,
    column: int = 0,
    count: int | None = None,
) -> None:
    """Fill one `row` of `block` from the tensor's row `index`, or `(..., row)`.

    It takes the block's width, or `count` tiles, from the tensor's tile column `column` on.
    """
    check_operands("`ttc.read_row(tensor, index, block)`", tensor, block, fills=True)
    _move(Request.READ, tensor, _padded_row(tensor, index), column, block, row, count)


def write_row(
    block: Block,
    tensor: Tensor,
    index: Row,
    row: int = 0,
    *,
    column: int = 0,
    count: int | None = None,
) -> None:
    """Write one `row` of `block` to the tensor's row `index`, and leave its other rows alone."""
    check_operands("`ttc.write_row(block, tensor, index)`", tensor, block)
    writes_argument(tensor._offset)
    block._readable()
    _move(Request.WRITE, tensor, _padded_row(tensor, index), column, block, row, count)
    if block._role != "waited":
        network.await_writes()


def _padded_row(tensor: Tensor, index: Row) -> int:
    """The row's number among all of the tensor's, those of its padding included."""
    shape, given = tensor.shape, index if isinstance(index, tuple) else (index,)
    if not 1 <= len(given) < AXES:
        refuse("E0315", f"a row has 1 to {AXES - 1} coordinates `(..., row)`")
    number = 0
    for axis in unroll(range(-1 - len(given), -1)):
        extent = shape[axis]
        if axis == -1 - len(given):  # the first coordinate counts through the axes before it too
            for outer in unroll(range(-AXES, axis)):
                extent *= shape[outer]
        number = number * extent + _inside(given[axis + 1], extent, axis)
    plane, row = divmod(u32(number), u32(shape[-2]))
    return int(plane) * tensor.tile_shape[-2] * TILE_SIDE + int(row)


def _inside(coordinate: int, extent: int, axis: int) -> int:
    at = integer(coordinate, "a row's coordinate")
    what = "row {0}" if axis == -2 else f"index {{0}} on axis {axis}"
    check(lambda: 0 <= at < extent, f"there is no {what} in a tensor that has {{1}}", at, extent)
    return at


def _move(
    request: str, tensor: Tensor, line: int, column: int, block: Block, row: int, count: int | None
) -> None:
    on, format = network.chosen(None), block.format
    network.use(request, on)
    tiles, first = at_most(count, block.shape[1], "columns"), integer(column, "`column`")
    row = checked_index(row, block.shape[0] * TILE_SIDE, "row")
    width = tensor.tile_shape[-1]
    message = "this row, from tile column {0} on, lies outside a tensor that has {1}"
    check(lambda: not tiles or 0 <= first <= width - tiles, message, first, width)
    if block.layout == ROW_MAJOR:
        size = TILE_SIDE * format.element_bytes
        local = block.address + row * block._stride * size
        if tensor.layout == ROW_MAJOR:
            span = first * size, tiles * size, local, block._stride * size
            pages.move_rows(request, on, tensor._words, line, 1, *span)
            return
    else:
        local = block._tile_line((row >> 5) * block._stride)
    layouts = tensor.layout, block.layout
    _move_pieces(request, on, format, *layouts, tensor._words, line, first, tiles, local, row & 31)


@func(inline=False)
def _move_pieces(
    request: Const[str],
    on: Const[int],
    format: Const[Format],
    theirs: Const[Layout],
    ours: Const[Layout],
    words: int,
    line: int,
    first: int,
    tiles: int,
    local: int,
    row: int,
) -> None:
    """`local` is where the row starts in a row-major block; else where its row of tiles does."""
    size, paging = FACE_SIDE * format.bits // 8, pages.paging_of(words)
    row_pages = pages.field(words, tensor_words.ROW_PAGES)
    if theirs == ROW_MAJOR and not host.PADS_ROWS:
        line = pages.stored_row(words, line)[0]
    for piece in range(2 * tiles):
        tile, half = piece >> 1, piece & 1
        if ours == ROW_MAJOR:
            here = local + piece * size
        else:
            here = local + tile * format.tile_bytes + _offset(format, row, half)
        if theirs == ROW_MAJOR:
            done, start = 0, (2 * first + piece) * size
            while done < size:  # a host that does not pad may end a page within a piece
                across, within = divmod(u32(start + done), u32(paging.page_bytes))
                if not host.PADS_ROWS and across >= row_pages:
                    return
                part = size if host.PADS_ROWS else min(size - done, paging.page_bytes - int(within))
                node, page = pages.locate(paging, line * row_pages + int(across), on)
                _move_bytes(request, on, node, page + int(within), here + done, part)
                done += part
            continue
        node, page = pages.locate(paging, (line >> 5) * row_pages + first + tile, on)
        _move_bytes(request, on, node, page + _offset(format, line & 31, half), here, size)
        if format.kind == "block float":
            exponent = local + tile * format.tile_bytes + _piece_number(row, half)
            _move_bytes(request, on, node, page + _piece_number(line & 31, half), exponent, 1)


def _piece_number(row: int, half: int) -> int:
    """Among a tile's 64, in the order in which they are stored."""
    return (row & FACE_SIDE) * 2 + half * FACE_SIDE + (row & FACE_SIDE - 1)


def _offset(format: Format, row: int, half: int) -> int:
    exponents = EXPONENT_BYTES if format.kind == "block float" else 0
    return exponents + _piece_number(row, half) * (FACE_SIDE * format.bits // 8)


@func(inline=False)
def _move_bytes(
    request: Const[str], on: Const[int], node: int, remote: int, local: int, size: int
) -> None:
    """At most 64. Those that the NoC cannot align go by way of a scratch line, and take a wait."""
    alignment = NETWORK.dram_read_alignment if request == Request.READ else L1_ALIGNMENT
    is_staged = (remote ^ local) & alignment - 1 != 0
    near = local
    if is_staged:
        near = reserve(f"rows of {RISC}", 2 * PAGE_ALIGNMENT).address + (remote & alignment - 1)
        network.await_responses(Request.WRITE, on)  # the line may be the source of a write
        if request == Request.WRITE:
            _copy(local, near, size)
    network.expect(request, 1, on, frees=True)
    if request == Request.WRITE:
        network.start_write(near, node, remote, size, on)
        return
    network.start_read(node, remote, near, size, on)
    if is_staged:
        network.await_reads(on)
        _copy(near, local, size)


def _copy(source: int, destination: int, size: int) -> None:
    """Whole words, or else one byte."""
    for done in range(0, size & ~3, 4):
        store(destination + done, load(source + done))
    if size == 1:
        byte, shift = load(source & ~3) >> (source & 3) * 8 & 0xFF, (destination & 3) * 8
        store(destination & ~3, load(destination & ~3) & ~(0xFF << shift) | byte << shift)
