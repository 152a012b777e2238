"""tt-metal's address generators, which turn the number of a page into a NoC address."""

from typing import NamedTuple

from ttc.chips.chip import L1_ALIGNMENT
from ttc.chips.formats import Format
from ttc.firmware.lib import noc as network
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.indexing import integer
from ttc.firmware.lib.nodes import NETWORK
from ttc.firmware.lib.pages import in_dram
from ttc.firmware.lib.tensor import Tensor, noc_address, page_address, stored_page
from ttc.lang.intrinsics import constant, refuse
from ttc.lang.scalars import u32, u64


class TensorAccessorArgs:
    """Where a tensor's placement starts among the compile-time arguments. Here it takes none."""

    _offset: int
    _common: int

    def __init__(self, offset: int, common_offset: int = 0) -> None:
        self._offset = constant(integer(offset, "the index of an argument"), "the index")
        self._common = integer(common_offset, "the index of an argument")

    def next_compile_time_args_offset(self) -> int:
        """The index of the first compile-time argument after this tensor's."""
        return self._offset

    def next_common_runtime_args_offset(self) -> int:
        """The index of the first common run-time argument after this tensor's."""
        return self._common


class TensorAccessor:
    """`(args, tensor)` is a tensor's pages. `(tensor, base)` is pages dealt out alike elsewhere."""

    _tensor: Tensor
    _base: int
    page_bytes: int

    def __init__(
        self,
        args: TensorAccessorArgs | Tensor,
        base: Tensor | int | None = None,
        page_size: int | None = None,
    ) -> None:
        tensor, start = (base, None) if isinstance(args, TensorAccessorArgs) else (args, base)
        if not isinstance(tensor, Tensor):
            message = "this takes the kernel's `Tensor` parameter, which knows its placement"
            refuse("E0315", message, "pass it where C++ passes the base address")
        self._tensor = tensor
        self._base = tensor._base if start is None else integer(start, "a base address")
        self.page_bytes = tensor.page_bytes if page_size is None else integer(page_size, "a size")

    def get_noc_addr(self, page: int, offset: int = 0, noc: int | None = None) -> u64:
        """The NoC address of byte `offset` of a page."""
        network.require_interface("`get_noc_addr`")
        page, start = integer(page, "a page"), self._base + integer(offset, "an offset")
        page = stored_page(self._tensor, page, self._base, self.page_bytes)
        return page_address(self._tensor._words, page, start, self.page_bytes, network.chosen(noc))

    def get_aligned_page_size(self) -> int:
        """The bytes from one page to the next in a bank."""
        return self.page_bytes

    def get_bank_base_address(self) -> int:
        """Where the pages start in each bank."""
        return self._base


class InterleavedPages(NamedTuple):
    """Pages that are dealt out to the banks of DRAM or of L1 in turn."""

    base: int
    page_bytes: int
    dram: bool

    def get_noc_addr(self, page: int, offset: int = 0, noc: int | None = None) -> u64:
        """The NoC address of byte `offset` of a page."""
        network.require_interface("`get_noc_addr`")
        page, start = integer(page, "a page"), self.base + integer(offset, "an offset")
        # As in tt-metal, each page starts at a multiple of its memory's alignment.
        alignment = NETWORK.dram_read_alignment if self.dram else L1_ALIGNMENT
        step = self.page_bytes + alignment - 1 & -alignment
        if self.dram:
            return noc_address(*in_dram(page, start, step, network.chosen(noc)))
        columns, rows = host.device_grid()
        slot, bank = divmod(u32(page), u32(columns * rows))
        node, bank_offset = host.l1_bank(int(bank))
        return noc_address(node, start + int(slot) * step + bank_offset)


# A function, because a class would take `InterleavedAddrGen[False](...)` and ignore the `False`.
def InterleavedAddrGen(
    bank_base_address: int, page_size: int, data_format: Format | None = None, *, dram: bool = True
) -> InterleavedPages:
    """Pages dealt out over the DRAM banks, or else over the L1 of the device's whole grid."""
    base, page_size = integer(bank_base_address, "a base address"), integer(page_size, "a size")
    return InterleavedPages(base, page_size, bool(constant(dram, "`dram`")))


InterleavedAddrGenFast = InterleavedAddrGen
Pages = Tensor | TensorAccessor | InterleavedPages


def pages_of(accessor: Pages) -> TensorAccessor | InterleavedPages:
    """An accessor as it is, or a tensor's own."""
    if isinstance(accessor, Tensor):
        return TensorAccessor(accessor)
    if not isinstance(accessor, (TensorAccessor, InterleavedPages)):
        refuse("E0315", "this takes a tensor, a `TensorAccessor` or an `InterleavedAddrGen`")
    return accessor
