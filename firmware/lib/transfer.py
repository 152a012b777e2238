"""`ttc.read`, `ttc.write` and `ttc.send`: blocks to and from tensors and other cores.

A read, and a write from a waited block, only start the transfer: the end of the block's `with`
waits for it. Any other transfer waits at once.
"""

from ttc.chips.formats import ROW_MAJOR, TILE_SIDE, Format, Layout
from ttc.chips.noc import LINKED, Request
from ttc.firmware.lib import noc as network
from ttc.firmware.lib import nodes, pages
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.grid import Cores, spans
from ttc.firmware.lib.hardware import ON_ETHERNET
from ttc.firmware.lib.indexing import at_most, integer
from ttc.firmware.lib.ring import EthernetCore
from ttc.firmware.lib.semaphore import Semaphore
from ttc.firmware.lib.shared_exponents import check_shared_exponents
from ttc.firmware.lib.slot import Slot
from ttc.firmware.lib.tensor import AXES, Tensor
from ttc.firmware.lib.watcher import check
from ttc.lang.intrinsics import TARGET, is_constant, refuse, store, writes_argument
from ttc.lang.kernel import unroll
from ttc.lang.scalars import u32

Position = int | tuple[int, ...]
Count = int | tuple[int, int] | None
_FLAT_INDEX = "an index that is not a tuple `(..., row, column)`"


def read(
    tensor: Tensor, index: Position, block: Block, *, count: Count = None, noc: int | None = None
) -> None:
    """Fill `block` with the tiles from a flat `index` on, or from `(..., row, column)` on.

    With `count`, fill only that many tiles of it, or only its first `(rows, columns)`.
    """
    check_operands("`ttc.read(tensor, index, block)`", tensor, block, fills=True)
    _move(Request.READ, network.chosen(noc), tensor, index, block, count)


def write(
    block: Block, tensor: Tensor, index: Position, *, count: Count = None, noc: int | None = None
) -> None:
    """Write `block` to the tiles from a flat `index` on, or from `(..., row, column)` on.

    With `count`, write only that many tiles of it, or only its first `(rows, columns)`.
    """
    check_operands("`ttc.write(block, tensor, index)`", tensor, block)
    writes_argument(tensor._offset)
    if block._role != "waited":
        network.await_reads()
    _move(Request.WRITE, network.chosen(noc), tensor, index, block, count)
    check_shared_exponents(block, tensor, index, count)
    if block._role != "waited":
        network.await_writes(network.chosen(noc))


def send(
    block: Block,
    into: Block | Slot,
    cores: Cores,
    *,
    count: int | None = None,
    signal: tuple[Semaphore, int] | None = None,
    noc: int | None = None,
) -> None:
    """Copy `block` to where `into` is on each of `cores=(xs, ys)`, and wait until it has landed.

    With `count`, copy only that many tiles. `signal=(semaphore, value)` then sets the semaphore on
    each of those cores, by a packet that is linked to the data.

    From an Ethernet thread to workers, `into` is a `CB.slot`. To `cores=ttc.SENDER` it is a
    `Channel.slot`.
    """
    network.require_interface("`ttc.send`")
    size, on = _sent_bytes(block, into, count), network.chosen(noc)
    _check_place(into, cores)
    if isinstance(cores, EthernetCore):
        block._readable()
        word = 0 if signal is None else _stage_signal(signal, on_ethernet=True)
        _send_to_one(block, cores._node(), into.address, size, word, on)
        return
    (xs, ys), (x, y) = spans(cores), host.core()
    block._readable()
    word = 0 if signal is None else _stage_signal(signal, on_ethernet=False)
    first = nodes.worker_node(xs.start, ys.start)
    if isinstance(cores[0], int) and isinstance(cores[1], int):
        _send_to_one(block, first, into.address, size, word, on)
        return
    # No multicast comes back to its sender: tt-metal has seen such ones hang.
    inside = not ON_ETHERNET and xs.start <= x < xs.stop and ys.start <= y < ys.stop
    if inside and block.address != into.address:
        network.write(block.address, host.own_node(), into.address, size, on)
    if others := len(xs) * len(ys) - int(inside):
        rectangle = nodes.rectangle(first, nodes.worker_node(xs.stop - 1, ys.stop - 1), on)
        link = 0 if signal is None else LINKED
        network.multicast(block.address, rectangle, into.address, size, others, link, on)
        if signal is not None:
            network.multicast(host.INLINE_WORDS, rectangle, word, 4, others, 0, on)
    network.await_writes(on)
    if signal is not None and inside:
        signal[0].set(signal[1])


def _send_to_one(block: Block, node: int, address: int, size: int, word: int, on: int) -> None:
    """`word` is the address of the semaphore to set, or the constant 0."""
    network.write(block.address, node, address, size, on)
    if not is_constant(word) or word:
        network.write(host.INLINE_WORDS, node, word, 4, on)
    network.await_writes(on)


def _check_place(into: Block | Slot, cores: Cores) -> None:
    """Workers and Ethernet cores have different buffers at the same addresses."""
    in_channel = into._in_channel if isinstance(into, Slot) else ON_ETHERNET
    if not isinstance(cores, EthernetCore):
        if in_channel:
            message = f"`{into._name}` is on the Ethernet cores, and this sends to workers"
            refuse("E0331", message, "send to a circular buffer's `slot(n)`")
    elif cores._thread != "sender":
        help = "write the tiles to a tensor, and tell it with a semaphore"
        refuse("E0331", "only the link fills the receiver's blocks", help)
    elif not (in_channel and isinstance(into, Slot)):
        refuse("E0331", "what is sent to `ttc.SENDER` goes into a channel's `slot(n)`")


def _sent_bytes(block: Block, into: Block | Slot, count: int | None) -> int:
    if not isinstance(block, Block) or not isinstance(into, (Block, Slot)):
        refuse("E0315", "`ttc.send(block, into, cores)` takes two blocks")
    if (block.format, block.layout, block.shape) != (into.format, into.layout, into.shape):
        refuse("E0316", f"this sends {_describe(block)} into {_describe(into)}")
    block._require_contiguous("sent")
    if isinstance(into, Block):
        into._require_contiguous("sent to")
    return counted_bytes(block.format, block.layout, block.tiles, count)


def counted_bytes(format: Format, layout: Layout, tiles: int, count: int | None) -> int:
    """What is sent of a block of so many `tiles`."""
    if count is not None and layout == ROW_MAJOR:
        refuse("E0312", "the tiles of a row-major block share its rows, so it is sent whole")
    return at_most(count, tiles, "tiles") * format.tile_bytes


def _stage_signal(signal: tuple[Semaphore, int], on_ethernet: bool) -> int:
    """Put the signal's value where the NoC can take it from. Gives the semaphore's address."""
    if not (isinstance(signal, tuple) and len(signal) == 2 and isinstance(signal[0], Semaphore)):
        refuse("E0315", "`signal` is a pair `(semaphore, value)`")
    network.await_writes()  # the word may be the source of an earlier one
    store(host.INLINE_WORDS, integer(signal[1], "a signal's value"))
    return signal[0]._signalled(on_ethernet)


def _describe(block: Block | Slot) -> str:
    return f"{block.shape[0]}x{block.shape[1]} tiles of {block.layout.name} {block.format.name}"


def check_operands(call: str, tensor: Tensor, block: Block, fills: bool = False) -> None:
    """Refuse what no transfer between a tensor and a block can do."""
    network.require_interface(call)
    if not isinstance(tensor, Tensor) or not isinstance(block, Block):
        help = (
            "a block comes from `with buffer.reserve() as block` or `with buffer.wait() as block`"
        )
        refuse("E0315", f"{call} takes a tensor and a block, in that order", help)
    if tensor.format != block.format:
        message = f"the tensor is {tensor.format.name}, but `{block._name}` is {block.format.name}"
        refuse("E0316", message, "a transfer copies bytes: only the compute thread converts")
    if fills and block._role == "waited":
        message = f"this reads into a block of `{block._name}` that was waited for, and so is full"
        refuse("E0315", message, "read into a block from `reserve()`")


def _check_layouts(tensor: Tensor, block: Block) -> None:
    if tensor.layout != block.layout:
        message = f"the tensor is {tensor.layout.name}, but `{block._name}` is {block.layout.name}"
        refuse("E0316", message, f"declare the buffer with `layout=ttc.{tensor.layout.name}`")


def _move(
    request: str, on: int, tensor: Tensor, index: Position, block: Block, count: Count
) -> None:
    _check_layouts(tensor, block)
    network.use(request, on)
    words, is_flat = tensor._words, tensor.layout != ROW_MAJOR and not isinstance(index, tuple)
    if is_flat and block._contiguous and not isinstance(count, tuple):
        rows, columns = 1, at_most(count, block.tiles, "tiles")
    else:
        rows, columns = _extent(block, count)
    if is_flat:
        first, pitch, tiles = integer(index, _FLAT_INDEX), columns, rows * columns
        moved = f"{tiles} tiles" if is_constant(tiles) else "too many tiles"
        message = f"this moves {moved} from number {{0}} of a tensor that has {{1}}"
        check(lambda: not tiles or 0 <= first <= tensor.tiles - tiles, message, first, tensor.tiles)
    else:
        row, column = _corner(tensor, index, (rows, columns))
        first, pitch = row * tensor.tile_shape[-1] + column, tensor.tile_shape[-1]
    if tensor.layout == ROW_MAJOR:
        width = TILE_SIDE * block.format.element_bytes
        pitch = block._stride * width
        # Without padding, the rows of one plane do not run on into the next.
        bands, lines = (1, rows * TILE_SIDE) if host.PADS_ROWS else (rows, TILE_SIDE)
        for band in range(bands):
            span = column * width, columns * width, block.address + band * TILE_SIDE * pitch, pitch
            pages.move_rows(request, on, words, (row + band) * TILE_SIDE, lines, *span)
    elif block.tiles == 1 and count is None:
        pages.move_tile(request, on, words, first, block.address)
    else:
        for down in range(rows):
            local = block._tile_line(down * block._stride)
            pages.move_tiles(request, on, words, first + down * pitch, local, columns)


def _extent(block: Block, count: Count) -> tuple[int, int]:
    """The rows and columns of tiles that `count` picks."""
    rows, columns = block.shape
    if count is not None and not isinstance(count, tuple) and 1 in block.shape:
        count = (None, count) if rows == 1 else (count, None)  # type: ignore[assignment]
    if count is None:
        return rows, columns
    if not isinstance(count, tuple) or len(count) != 2:
        refuse("E0315", f"the `count` of this {rows}x{columns} block is a pair `(rows, columns)`")
    return at_most(count[0], rows, "rows"), at_most(count[1], columns, "columns")


def _corner(tensor: Tensor, index: Position, extent: tuple[int, int]) -> tuple[int, int]:
    """The block's first tile, as a row (with the leading axes flattened) and a column."""
    if not isinstance(index, tuple):
        index = divmod(u32(integer(index, _FLAT_INDEX)), u32(tensor.tile_shape[-1]))
    if not 2 <= len(index) <= AXES:
        refuse("E0315", f"a tile has 2 to {AXES} coordinates `(..., row, column)`")
    coordinates = [integer(given, "a tile's coordinate") for given in index]
    if TARGET.watcher and extent[0] and extent[1]:
        _check_inside(tensor, coordinates, extent)
    row = coordinates[0]
    for axis in unroll(range(1 - len(index), -1)):
        row = row * tensor.tile_shape[axis] + coordinates[axis]
    return row, coordinates[-1]


def _check_inside(tensor: Tensor, coordinates: list[int], lengths: tuple[int, int]) -> None:
    """The first coordinate counts through all the axes before it too."""
    for axis in unroll(range(-len(coordinates), 0)):
        extent = tensor.tile_shape[axis]
        if axis == -len(coordinates):
            for outer in unroll(range(-AXES, axis)):
                extent *= tensor.tile_shape[outer]
        _check_span(coordinates[axis], (1, 1, *lengths)[axis], extent, axis)


def _check_span(start: int, length: int, extent: int, axis: int) -> None:
    what = (f"index {{0}} on axis {axis}", "tile row {0}", "tile column {0}")[max(axis + 3, 0)]
    units = ("entries on that axis", "tile rows", "tile columns")[max(axis + 3, 0)]
    block = f"a block of length {length}" if is_constant(length) else "the counted part of a block"
    message = f"{block} at {what} lies outside a tensor that has {{1}} {units}"
    check(lambda: 0 <= start <= extent - length, message, start, extent)
