"""tt-metal's data-movement functions, with its names and argument order.

A circular buffer is a `CB`, a semaphore a `Semaphore` or its address, a NoC address a `u64`. The
trailing `noc` is a constant, and by default the thread's own: 0 in the reader, 1 in the writer.
A `vc` is accepted and ignored: each kind of request keeps its one virtual channel.
"""

from ttc.chips.chip import L1_ALIGNMENT
from ttc.chips.formats import Format
from ttc.chips.noc import INCLUDE_SENDER, LINKED
from ttc.firmware.lib import noc as network
from ttc.firmware.lib import nodes
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.accessors import Pages, TensorAccessor, pages_of
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.cb import CB
from ttc.firmware.lib.hardware import poll, refresh_l1
from ttc.firmware.lib.indexing import integer
from ttc.firmware.lib.semaphore import Semaphore
from ttc.firmware.lib.tensor import noc_address
from ttc.firmware.lib.watcher import ensure, waypoint
from ttc.lang.intrinsics import (
    constant,
    raw_access,
    refuse,
    store,
    writes_argument,
)
from ttc.lang.scalars import Ptr, u32, u64

Word = int | Ptr[int] | Semaphore

# Circular buffers.


def cb_reserve_back(cb: CB, pages: int) -> None:
    """Wait until there is room for `pages` tiles at the write pointer."""
    buffer_of(cb).reserve_back(pages)


def cb_push_back(cb: CB, pages: int) -> None:
    """Hand `pages` tiles to the consumer, and move the write pointer past them."""
    buffer_of(cb).push_back(pages)


def cb_wait_front(cb: CB, pages: int) -> None:
    """Wait until `pages` tiles have been pushed and not yet popped."""
    buffer_of(cb).wait_front(pages)


def cb_pop_front(cb: CB, pages: int) -> None:
    """Hand the room of `pages` tiles back to the producer."""
    buffer_of(cb).pop_front(pages)


def cb_pages_available_at_front(cb: CB, pages: int) -> bool:
    """Whether `cb_wait_front` would return at once."""
    return buffer_of(cb).pages_available_at_front(pages)


def cb_pages_reservable_at_back(cb: CB, pages: int) -> bool:
    """Whether `cb_reserve_back` would return at once."""
    return buffer_of(cb).pages_reservable_at_back(pages)


def get_write_ptr(cb: CB) -> int:
    """The L1 address of the next tile to be pushed."""
    return buffer_of(cb).back().address


def get_read_ptr(cb: CB) -> int:
    """The L1 address of the next tile to be popped."""
    return buffer_of(cb).front().address


def get_tile_size(cb: CB) -> int:
    """The bytes of one of the buffer's tiles."""
    return buffer_of(cb).format.tile_bytes


def get_dataformat(cb: CB) -> Format:
    """The format of the buffer's tiles."""
    return buffer_of(cb).format


# Addresses.


def worker_core_from_logical_core(x: int, y: int) -> tuple[int, int]:
    """The NoC coordinate of a core. In tt-metal the host works it out, and passes it in."""
    return nodes.worker(int(x), int(y))


def get_noc_addr(
    x: Word, y: int | Pages | None = None, address: Word | None = None, noc: int | None = None
) -> u64:
    """Of `(x, y, address)`; of an `address` in this core; or of `(page, accessor, [offset])`."""
    on = _use(noc)
    if y is None:
        return noc_address(host.own_node(), _target(x))
    if not isinstance(y, int):
        return pages_of(y).get_noc_addr(x, 0 if address is None else address, on)  # type: ignore[arg-type]
    if address is None or not isinstance(x, int):
        refuse("E0315", "`get_noc_addr` takes (x, y, address), (page, accessor) or an address")
    return noc_address(nodes.node_at(int(x), int(y)), _target(address))


def get_noc_multicast_addr(
    x_start: int, y_start: int, x_end: int, y_end: int, address: Word, noc: int | None = None
) -> u64:
    """An address on each core of a rectangle. Its corners may come in either order on both NoCs."""
    on = _use(noc)
    xs, ys = (int(x_start), int(x_end)), (int(y_start), int(y_end))
    first, last = nodes.node_at(min(*xs), min(*ys)), nodes.node_at(max(*xs), max(*ys))
    return noc_address(nodes.rectangle(first, last, on), _target(address))


# Transfers.


def noc_async_read(
    source: u64, destination: Word, size: int, noc: int | None = None, vc: int = 0
) -> None:
    """Start copying `size` bytes from a NoC address into this core's L1."""
    on = _use(noc)
    network.read(*split(source), l1_address(destination), integer(size, "a size"), on)


def noc_async_write(
    source: Word, destination: u64, size: int, noc: int | None = None, vc: int = 0
) -> None:
    """Start copying `size` bytes from this core's L1 to a NoC address."""
    raw_access("write")
    on = _use(noc)
    network.write(l1_address(source), *split(destination), integer(size, "a size"), on)


def noc_async_read_page(
    page: int, accessor: Pages, destination: Word, offset: int = 0, noc: int | None = None
) -> None:
    """Start reading a page's size in bytes, from `offset` of that page."""
    pages = pages_of(accessor)
    noc_async_read(pages.get_noc_addr(page, offset, noc), destination, pages.page_bytes, noc)


def noc_async_write_page(
    page: int, accessor: Pages, source: Word, size: int = 0, offset: int = 0, noc: int | None = None
) -> None:
    """A `size` of 0 is the whole page."""
    pages = pages_of(accessor)
    if isinstance(pages, TensorAccessor):
        writes_argument(pages._tensor._offset)
    noc_async_write(source, pages.get_noc_addr(page, offset, noc), size or pages.page_bytes, noc)


def noc_async_write_tile(page: int, accessor: Pages, source: Word, noc: int | None = None) -> None:
    """Start writing a whole page."""
    noc_async_write_page(page, accessor, source, noc=noc)


def noc_async_write_multicast(
    source: Word,
    destination: u64,
    size: int,
    receivers: int,
    linked: bool = False,
    noc: int | None = None,
    vc: int = 0,
) -> None:
    """Write to the cores of a rectangle, but not to this one. `receivers` is how many those are."""
    on, size, receivers = _use(noc), integer(size, "a size"), _receivers(receivers)
    network.multicast(l1_address(source), *split(destination), size, receivers, _link(linked), on)


def noc_async_write_multicast_loopback_src(
    source: Word,
    destination: u64,
    size: int,
    receivers: int,
    linked: bool = False,
    noc: int | None = None,
) -> None:
    """Write to the cores of a rectangle, this one too."""
    on, size, receivers = _use(noc), integer(size, "a size"), _receivers(receivers)
    rectangle, address = split(destination)
    first, last = nodes.corners(rectangle, on)
    # tt-metal has seen a loopback hang with no other receiver, and with the sender outside.
    if first == last == host.own_node() and receivers == 1:
        network.write(l1_address(source), first, address, size, on)
        return
    flags = _link(linked) | (INCLUDE_SENDER if nodes.encloses(first, last, host.own_node()) else 0)
    network.multicast(l1_address(source), rectangle, address, size, receivers, flags, on)


def noc_inline_dw_write(
    destination: u64, value: int, byte_mask: int = 0xF, noc: int | None = None, vc: int = 0
) -> None:
    """Write one word. It goes by way of L1, since Blackhole's inline writes to L1 are unsafe."""
    on = _use(noc)
    if constant(byte_mask, "the byte mask") not in (1, 2, 3, 4, 6, 7, 8, 12, 14, 15):
        refuse("E0315", "the byte mask must pick neighbouring bytes of one word")
    picked = [byte for byte in range(4) if byte_mask >> byte & 1]
    node, address = split(destination)
    source = host.INLINE_WORDS + (address & 12)
    network.await_writes_sent()
    store(source, integer(value, "the word"))
    network.write(source + picked[0], node, address + picked[0], len(picked), on)


def noc_async_read_barrier(noc: int | None = None) -> None:
    """Wait until all this thread's reads have arrived."""
    _use(noc)
    network.await_reads(noc)


def noc_async_write_barrier(noc: int | None = None) -> None:
    """Wait until all this thread's writes have landed."""
    _use(noc)
    network.await_writes(noc)


def noc_async_writes_flushed(noc: int | None = None) -> None:
    """Wait until all this thread's writes have left, so that their sources may be changed."""
    _use(noc)
    network.await_writes_sent(noc)


def noc_async_atomic_barrier(noc: int | None = None) -> None:
    """Wait until all this thread's increments have been done."""
    _use(noc)
    network.await_atomics(noc)


def noc_async_full_barrier(noc: int | None = None) -> None:
    """Wait for all this thread's reads, writes and increments."""
    noc_async_read_barrier(noc)
    network.await_writes(noc)
    network.await_atomics(noc)


def invalidate_l1_cache() -> None:
    """Put this in a loop that polls L1 through a `Ptr`: Blackhole has a data cache."""
    refresh_l1()


# Semaphores.


def get_semaphore(semaphore: Semaphore) -> int:
    """The semaphore's L1 address, which is the same on every core."""
    if not isinstance(semaphore, Semaphore):
        refuse("E0315", "`get_semaphore` takes a `Semaphore`", "declare one outside the threads")
    return semaphore.address


def noc_semaphore_wait(semaphore: Word, value: int) -> None:
    """Wait until this core's count equals `value`."""
    waypoint("NSW")
    while poll(l1_address(semaphore)) != integer(value, "a count") and not host.is_stopping():
        pass
    host.end_wait()
    waypoint("NSD")


def noc_semaphore_wait_min(semaphore: Word, value: int) -> None:
    """Wait until this core's count, taken as unsigned, is at least `value`."""
    waypoint("NSMW")
    while (
        u32(poll(l1_address(semaphore))) < u32(integer(value, "a count")) and not host.is_stopping()
    ):
        pass
    host.end_wait()
    waypoint("NSMD")


def noc_semaphore_set(semaphore: Word, value: int) -> None:
    """Set this core's count."""
    store(_target(semaphore), integer(value, "a count"))


def noc_semaphore_inc(
    destination: u64, increment: int, noc: int | None = None, vc: int = 0
) -> None:
    """Start adding to the count at a NoC address, atomically."""
    on = _use(noc)
    node, address = split(destination)
    # The request, which boot filled in, names the first word of sixteen bytes.
    message = "a semaphore's address is a multiple of 16, and this is {0:#x}"
    ensure(address % L1_ALIGNMENT == 0, message, address)
    network.add(node, address, integer(increment, "the increment"), on)


def noc_semaphore_set_remote(source: Word, destination: u64, noc: int | None = None) -> None:
    """Start copying this core's word at `source` to a NoC address."""
    noc_async_write(source, destination, 4, noc)


def noc_semaphore_set_multicast(
    source: Word,
    destination: u64,
    receivers: int,
    linked: bool = False,
    noc: int | None = None,
    vc: int = 0,
) -> None:
    """Start copying the word at `source` to the other cores of a rectangle."""
    noc_async_write_multicast(source, destination, 4, receivers, linked, noc)


def noc_semaphore_set_multicast_loopback_src(
    source: Word, destination: u64, receivers: int, linked: bool = False, noc: int | None = None
) -> None:
    """Start copying the word at `source` to the cores of a rectangle, this one too."""
    noc_async_write_multicast_loopback_src(source, destination, 4, receivers, linked, noc)


# Older names, and forms that C++ needs only to be fast.

noc_async_read_one_packet = noc_async_read
noc_async_read_tile = noc_async_read_page
noc_async_write_one_packet = noc_async_write


def buffer_of(cb: CB) -> CB:
    """`cb`, or an error if it is not a buffer."""
    if not isinstance(cb, CB):
        help = "pass a `ttc.CB`, declared outside the threads, or the `get_id()` of an object"
        refuse("E0315", "this takes a circular buffer", help)
    return cb


def l1_address(word: Word) -> int:
    """The address of a number, a pointer or a semaphore."""
    if isinstance(word, (CB, Block)):
        help = "pass `get_write_ptr(cb)`, `get_read_ptr(cb)` or `block.address`"
        refuse("E0315", "this takes an address in L1", help)
    return word.address if isinstance(word, Semaphore) else int(word)


def _target(word: Word) -> int:
    return word._signalled() if isinstance(word, Semaphore) else l1_address(word)


def split(address: u64) -> tuple[int, int]:
    """The node word of a NoC address, and the address in that node."""
    if not isinstance(address, u64):
        refuse("E0315", "this takes a NoC address, a `u64`", "make one with `get_noc_addr`")
    return int(u32(address >> 32)), int(u32(address))


def _link(linked: bool) -> int:
    return LINKED if constant(linked, "`linked`") else 0


def _receivers(count: int) -> int:
    return integer(count, "the number of receivers")


def _use(noc: int | None) -> int:
    network.require_interface("this")
    return network.chosen(noc)
