"""The objects that stand for memory of this core: a circular buffer, or any address in L1."""

from typing import NamedTuple

from ttc.chips import formats
from ttc.chips.formats import TILE_SIDE, Format
from ttc.firmware.lib import dataflow
from ttc.firmware.lib.block import UNIT
from ttc.firmware.lib.cb import CB
from ttc.firmware.lib.hardware import MOVES_DATA
from ttc.firmware.lib.indexing import integer
from ttc.lang.intrinsics import constant, consume, refuse
from ttc.lang.scalars import Ptr, u32


class DataFormat:
    """The formats, under tt-metal's names."""

    Float32 = formats.fp32
    Tf32 = formats.tf32
    Float16_b = formats.bf16
    Bfp8_b = formats.bfp8
    Bfp4_b = formats.bfp4
    Int32 = formats.int32
    UInt32 = formats.uint32
    UInt16 = formats.uint16


class CircularBuffer:
    """A `CB` with tt-metal's methods. A transfer leaves from its front, and arrives at its back."""

    WRITE_PTR = "write"
    READ_PTR = "read"

    _cb: CB

    def __init__(self, cb: CB) -> None:
        self._cb = dataflow.buffer_of(cb)

    def get_cb_id(self) -> CB:
        """The `CB`, for the calls that take a buffer's number in C++."""
        return self._cb

    def get_id(self) -> CB:
        """The same as `get_cb_id`."""
        return self._cb

    def reserve_back(self, pages: int) -> None:
        """Wait until there is room for `pages` tiles at the write pointer."""
        self._cb.reserve_back(pages)

    def push_back(self, pages: int) -> None:
        """Hand `pages` tiles to the consumer."""
        self._cb.push_back(pages)

    def wait_front(self, pages: int) -> None:
        """Wait until `pages` tiles have been pushed and not yet popped."""
        self._cb.wait_front(pages)

    def pop_front(self, pages: int) -> None:
        """Hand the room of `pages` tiles back to the producer."""
        self._cb.pop_front(pages)

    def pages_reservable_at_back(self, pages: int) -> bool:
        """Whether `reserve_back` would return at once."""
        return self._cb.pages_reservable_at_back(pages)

    def pages_available_at_front(self, pages: int) -> bool:
        """Whether `wait_front` would return at once."""
        return self._cb.pages_available_at_front(pages)

    def get_write_ptr(self) -> int:
        """The L1 address of the next tile to be pushed."""
        return dataflow.get_write_ptr(self._cb)

    def get_read_ptr(self) -> int:
        """The L1 address of the next tile to be popped."""
        return dataflow.get_read_ptr(self._cb)

    def get_tile_size(self) -> int:
        """The bytes of one tile."""
        return self._cb.format.tile_bytes

    def get_entry_size(self) -> int:
        """The bytes of one page, which is a tile."""
        return self._cb.format.tile_bytes

    def get_tile_hw(self) -> int:
        """The numbers in one tile."""
        return get_tile_hw(self._cb)

    def get_dataformat(self) -> Format:
        """The format of the tiles."""
        return self._cb.format


DataflowBuffer = CircularBuffer


class BufferView(NamedTuple):
    """One end of a buffer, whichever way a transfer goes."""

    buffer: CircularBuffer
    pointer: str


def use(buffer: CircularBuffer, *, pointer: str) -> BufferView:
    """A buffer's `WRITE_PTR` or its `READ_PTR`, as either end of a transfer."""
    known = CircularBuffer.WRITE_PTR, CircularBuffer.READ_PTR
    if not isinstance(buffer, CircularBuffer) or constant(pointer, "`pointer`") not in known:
        refuse("E0315", "`use` takes a `CircularBuffer`, and its `WRITE_PTR` or its `READ_PTR`")
    return BufferView(buffer, pointer)


class BufferInterface:
    """What tt-metal keeps about a buffer. As there, a compute thread counts 16 bytes as one."""

    _cb: CB

    def __init__(self, cb: CB) -> None:
        self._cb = cb

    @property
    def fifo_page_size(self) -> int:
        """The size of a tile."""
        return _scaled(self._cb.format.tile_bytes)

    @property
    def fifo_num_pages(self) -> int:
        """How many tiles the buffer holds."""
        if self._cb._shard is not None:
            refuse("E0315", "a buffer on a shard has no fixed size", "use the tensor's shape")
        return self._cb.pages

    @property
    def fifo_size(self) -> int:
        """The size of all its tiles."""
        return self.fifo_num_pages * self.fifo_page_size

    @property
    def fifo_limit(self) -> int:
        """The address just past its last tile."""
        return self.fifo_size + _scaled(self._cb._declared.address)

    @property
    def fifo_rd_ptr(self) -> int:
        """The address of the next tile to be popped."""
        return _scaled(dataflow.get_read_ptr(self._cb))

    @property
    def fifo_wr_ptr(self) -> int:
        """The address of the next tile to be pushed."""
        return _scaled(dataflow.get_write_ptr(self._cb))


def get_local_cb_interface(cb: CB) -> BufferInterface:
    """A buffer's `fifo_` fields, which can be read but not changed."""
    return BufferInterface(dataflow.buffer_of(cb))


def get_tile_hw(cb: CB) -> int:
    """The numbers in one of the buffer's tiles."""
    dataflow.buffer_of(cb)
    return TILE_SIDE * TILE_SIDE


class LocalMemory:
    """Elements in this core's L1, which can be indexed, or be the near end of a transfer."""

    _pointer: Ptr[int]

    def __init__(self, pointer: Ptr[int]) -> None:
        self._pointer = pointer

    def get_address(self) -> int:
        """The address of the first element."""
        return int(self._pointer)

    def get_unsafe_ptr(self) -> Ptr[int]:
        """A pointer to the first element."""
        return self._pointer

    def __getitem__(self, index: int) -> int:
        return self._pointer[index]

    def __setitem__(self, index: int, value: int) -> None:
        self._pointer[index] = value

    def __add__(self, elements: int) -> "LocalMemory":
        return LocalMemory(self._pointer + elements)


# A function, because a class would take `CoreLocalMem[u16](...)` and ignore the `u16`.
def CoreLocalMem(address: int | Ptr[int], *, element: type[int] = u32) -> LocalMemory:
    """The elements that start at an address of this core's L1."""
    return LocalMemory(Ptr[element](dataflow.l1_address(address)))  # type: ignore[valid-type]


def load_blocking(pointer: Ptr[int]) -> int:
    """Load an element, and wait for it, so that this RISC's earlier stores to it have landed."""
    value = pointer[0]
    consume(int(value))
    return value


def align(address: int, alignment: int) -> int:
    """Round up to a multiple of `alignment`, which is a power of two."""
    return (integer(address, "an address") - 1 | integer(alignment, "an alignment") - 1) + 1


def _scaled(size: int) -> int:
    return size if MOVES_DATA else size // UNIT
