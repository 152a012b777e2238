"""The ends of a transfer, and how each, with its `Args`, gives an address."""

from typing import NamedTuple

from ttc.firmware.lib import dataflow
from ttc.firmware.lib.accessors import InterleavedPages, Pages, TensorAccessor, pages_of
from ttc.firmware.lib.cb import CB
from ttc.firmware.lib.dataflow import Word
from ttc.firmware.lib.indexing import integer
from ttc.firmware.lib.objects.memory import BufferView, CircularBuffer, LocalMemory
from ttc.firmware.lib.tensor import Tensor
from ttc.lang.intrinsics import constant, refuse, writes_argument
from ttc.lang.kernel import unroll
from ttc.lang.scalars import u64


class Args(NamedTuple):
    """What C++ puts in braces, such as `{.page_id = i}`. A field that is left out is 0."""

    page_id: int | None = None
    offset_bytes: int | None = None
    noc_x: int | None = None
    noc_y: int | None = None
    addr: Word | None = None
    bank_id: int | None = None
    noc_x_start: int | None = None
    noc_y_start: int | None = None
    noc_x_end: int | None = None
    noc_y_end: int | None = None
    vc: int | None = None
    trid: int | None = None


_CORNERS = "noc_x_start", "noc_y_start", "noc_x_end", "noc_y_end"
_FIELDS = "page_id", "offset_bytes", "noc_x", "noc_y", "addr", "bank_id", *_CORNERS, "vc", "trid"


class UnicastEndpoint:
    """An address on any node: `Args(noc_x=, noc_y=, addr=)`."""

    def get_noc_unicast_addr(self, x: int, y: int, address: Word, noc: int | None = None) -> u64:
        """The same as `get_noc_addr`."""
        return dataflow.get_noc_addr(x, y, address, noc)


class MulticastEndpoint:
    """An address on each core of a rectangle: `Args` has its four coordinates, and `addr`."""

    def get_noc_multicast_addr(
        self,
        x_start: int,
        y_start: int,
        x_end: int,
        y_end: int,
        address: Word,
        noc: int | None = None,
    ) -> u64:
        """The same as the function `get_noc_multicast_addr`."""
        return dataflow.get_noc_multicast_addr(x_start, y_start, x_end, y_end, address, noc)


class AllocatorBankType:
    """The memories that have banks."""

    L1 = "L1"
    DRAM = "DRAM"


class AllocatorBank:
    """An address in a bank of DRAM or of L1: `Args(bank_id=, addr=)`."""

    _dram: bool

    def __init__(self, bank_type: str) -> None:
        if constant(bank_type, "a bank's type") not in (
            AllocatorBankType.L1,
            AllocatorBankType.DRAM,
        ):
            refuse("E0315", "this takes `AllocatorBankType.DRAM` or `AllocatorBankType.L1`")
        self._dram = bank_type == AllocatorBankType.DRAM

    def get_noc_addr_from_bank_id(self, bank: int, address: int, noc: int | None = None) -> u64:
        """The NoC address of `address` in a bank."""
        return get_noc_addr_from_bank_id(bank, address, noc, dram=self._dram)


def get_noc_addr_from_bank_id(
    bank: int, address: int, noc: int | None = None, *, dram: bool
) -> u64:
    """The NoC address of `address` in a bank of DRAM, or else of L1."""
    banks = InterleavedPages(integer(address, "an address"), 0, bool(constant(dram, "`dram`")))
    return banks.get_noc_addr(bank, 0, noc)


Near = CircularBuffer | CB | BufferView | LocalMemory | UnicastEndpoint
Far = Pages | UnicastEndpoint | AllocatorBank
Many = CircularBuffer | CB | BufferView | MulticastEndpoint


def near_address(end: Near, args: Args | None, pointer: str) -> int:
    """An address in this core's L1. Of a buffer, it takes this `pointer`."""
    if isinstance(end, UnicastEndpoint):
        return dataflow.l1_address(fields(args, "noc_x", "noc_y", "addr")[2])
    (offset,) = fields(args, "offset_bytes")
    start = end.get_address() if isinstance(end, LocalMemory) else _pointer(end, pointer)
    return start + integer(offset, "`offset_bytes`")


def far_address(end: Far, args: Args | None, on: int, written: bool = False) -> u64:
    """A NoC address."""
    if isinstance(end, UnicastEndpoint):
        x, y, address = fields(args, "noc_x", "noc_y", "addr")
        return end.get_noc_unicast_addr(x, y, address, on)
    if isinstance(end, AllocatorBank):
        bank, address = fields(args, "bank_id", "addr")
        return end.get_noc_addr_from_bank_id(bank, address, on)
    if not isinstance(end, (Tensor, TensorAccessor, InterleavedPages)):
        message = (
            "the far end of a transfer is an accessor, a `UnicastEndpoint` or an `AllocatorBank`"
        )
        refuse("E0315", message, "the source comes first, and then the destination")
    pages, (page, offset) = pages_of(end), fields(args, "page_id", "offset_bytes")
    if written and isinstance(pages, TensorAccessor):
        writes_argument(pages._tensor._offset)
    return pages.get_noc_addr(page, offset, on)


def multicast_address(end: Many, args: Args | None, on: int) -> u64:
    """An address on each core of a rectangle."""
    if isinstance(end, MulticastEndpoint):
        left, top, right, bottom, address = fields(args, *_CORNERS, "addr")
    else:
        left, top, right, bottom, offset = fields(args, *_CORNERS, "offset_bytes")
        address = _pointer(end, CircularBuffer.WRITE_PTR) + integer(offset, "`offset_bytes`")
    return dataflow.get_noc_multicast_addr(left, top, right, bottom, address, on)


def fields(args: Args | None, *names: str) -> list[int]:
    """These fields. As in C++, it is an error to give any other."""
    if args is None:
        return [0 for _ in names]
    if not isinstance(args, Args):
        help = "write `{.page_id = i}` as `Args(page_id=i)`, and `{}` as `Args()`"
        refuse("E0315", "this takes `Args`", help)
    for index in unroll(range(len(_FIELDS))):
        if args[index] is not None and _FIELDS[index] not in names:
            refuse("E0315", f"`{_FIELDS[index]}` means nothing here", f"the fields are {names}")
    given = [
        args[index] for name in names for index in range(len(_FIELDS)) if _FIELDS[index] == name
    ]
    return [0 if value is None else value for value in given]  # type: ignore[misc]


def _pointer(end: object, pointer: str) -> int:
    if isinstance(end, BufferView):
        end, pointer = end
    if not isinstance(end, (CircularBuffer, CB)):
        message = "this end of a transfer is in L1, such as a `CircularBuffer`"
        refuse(
            "E0315", message, "the source comes first; for an address, pass `CoreLocalMem(address)`"
        )
    cb = end if isinstance(end, CB) else end.get_id()
    writes = pointer == CircularBuffer.WRITE_PTR
    return dataflow.get_write_ptr(cb) if writes else dataflow.get_read_ptr(cb)
