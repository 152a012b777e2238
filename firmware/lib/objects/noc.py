"""tt-metal's `Noc`, which makes transfers between endpoints. Template arguments are keywords."""

from ttc.firmware.lib import dataflow, nodes
from ttc.firmware.lib import noc as network
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.indexing import integer
from ttc.firmware.lib.nodes import NETWORK
from ttc.firmware.lib.objects.endpoints import (
    Args,
    Far,
    Many,
    Near,
    far_address,
    fields,
    multicast_address,
    near_address,
)
from ttc.firmware.lib.objects.memory import CircularBuffer
from ttc.lang.intrinsics import constant, raw_access, refuse, state
from ttc.lang.scalars import u64

NOC_MAX_BURST_SIZE = NETWORK.largest_packet
_ANY_SIZE = NOC_MAX_BURST_SIZE + 1
_FRONT, _BACK = CircularBuffer.READ_PTR, CircularBuffer.WRITE_PTR


class NocOptions:
    """Flags for `opts`. Only `MCAST_INCL_SRC` changes anything: a barrier awaits every `trid`."""

    DEFAULT = 0
    TXN_ID = 1
    CUSTOM_VC = 4
    MCAST_INCL_SRC = 8
    INLINE_L1 = 16


_KNOWN = NocOptions.TXN_ID | NocOptions.CUSTOM_VC | NocOptions.MCAST_INCL_SRC | NocOptions.INLINE_L1


class Noc:
    """One of the two NoCs: by default this thread's own."""

    _on: int

    def __init__(self, noc_id: int | None = None) -> None:
        network.require_interface("`Noc`")
        self._on = network.chosen(noc_id)

    def get_noc_id(self) -> int:
        """0 or 1."""
        return self._on

    def is_local_bank(self, x: int, y: int) -> bool:
        """Whether this NoC coordinate is this core's."""
        return nodes.node_at(integer(x, "`x`"), integer(y, "`y`")) == host.own_node()

    def is_local_addr(self, address: u64) -> bool:
        """Whether a NoC address is on this core."""
        return dataflow.split(address)[0] == host.own_node()

    def async_read(
        self,
        src: Far,
        dst: Near,
        size_bytes: int,
        src_args: Args | None = None,
        dst_args: Args | None = None,
        noc_opts: Args | None = None,
        *,
        opts: int = 0,
        max_page_size: int = _ANY_SIZE,
    ) -> None:
        """Start copying from a node into this core's L1."""
        options(opts, noc_opts)
        source = far_address(src, src_args, self._on)
        dataflow.noc_async_read(source, near_address(dst, dst_args, _BACK), size_bytes, self._on)

    def async_write(
        self,
        src: Near,
        dst: Far,
        size_bytes: int,
        src_args: Args | None = None,
        dst_args: Args | None = None,
        noc_opts: Args | None = None,
        *,
        opts: int = 0,
        max_page_size: int = _ANY_SIZE,
    ) -> None:
        """Start copying from this core's L1 to a node."""
        options(opts, noc_opts)
        source = near_address(src, src_args, _FRONT)
        dataflow.noc_async_write(
            source, far_address(dst, dst_args, self._on, True), size_bytes, self._on
        )

    def async_write_multicast(
        self,
        src: Near,
        dst: Many,
        size_bytes: int,
        num_dsts: int,
        src_args: Args | None,
        dst_args: Args,
        linked: bool = False,
        *,
        opts: int = 0,
        max_page_size: int = _ANY_SIZE,
    ) -> None:
        """Start copying to the cores of a rectangle: to this one too, with `MCAST_INCL_SRC`."""
        source, to = near_address(src, src_args, _FRONT), multicast_address(dst, dst_args, self._on)
        multicast(source, to, size_bytes, num_dsts, linked, self._on, opts)

    def set_async_read_state(
        self,
        src: Far,
        size_bytes: int,
        src_args: Args | None = None,
        noc_opts: Args | None = None,
        *,
        opts: int = 0,
        max_page_size: int = _ANY_SIZE,
    ) -> None:
        """Choose the node, and for single packets the size, of `async_read_with_state`."""
        options(opts, noc_opts)
        self._keep("read", far_address(src, src_args, self._on), size_bytes)

    def async_read_with_state(
        self,
        src: Far,
        dst: Near,
        size_bytes: int,
        src_args: Args | None = None,
        dst_args: Args | None = None,
        noc_opts: Args | None = None,
        *,
        opts: int = 0,
        max_page_size: int = _ANY_SIZE,
    ) -> None:
        """Start a read from the chosen node. Of `src`, only the address counts."""
        options(opts, noc_opts)
        node, size = self._kept("read", size_bytes, max_page_size)
        source = dataflow.split(far_address(src, src_args, self._on))[1]
        network.read(node, source, near_address(dst, dst_args, _BACK), size, self._on)

    def set_async_write_state(
        self,
        dst: Far,
        size_bytes: int,
        dst_args: Args | None = None,
        noc_opts: Args | None = None,
        *,
        opts: int = 0,
        max_page_size: int = _ANY_SIZE,
    ) -> None:
        """Choose the node, and for single packets the size, of `async_write_with_state`."""
        options(opts, noc_opts)
        self._keep("write", far_address(dst, dst_args, self._on, True), size_bytes)

    def async_write_with_state(
        self,
        src: Near,
        dst: Far,
        size_bytes: int,
        src_args: Args | None = None,
        dst_args: Args | None = None,
        noc_opts: Args | None = None,
        *,
        opts: int = 0,
        max_page_size: int = _ANY_SIZE,
    ) -> None:
        """Start a write to the chosen node. Of `dst`, only the address counts."""
        options(opts, noc_opts)
        raw_access("write")
        node, size = self._kept("write", size_bytes, max_page_size)
        destination = dataflow.split(far_address(dst, dst_args, self._on, True))[1]
        network.write(near_address(src, src_args, _FRONT), node, destination, size, self._on)

    def inline_dw_write(
        self,
        dst: Far,
        val: int,
        dst_args: Args,
        be: int = 0xF,
        noc_opts: Args | None = None,
        *,
        opts: int = 0,
    ) -> None:
        """Start writing the bytes of one word that `be` picks."""
        options(opts, noc_opts)
        dataflow.noc_inline_dw_write(far_address(dst, dst_args, self._on, True), val, be, self._on)

    def async_write_zeros(self, dst: Near, size_bytes: int, args: Args | None = None) -> None:
        """Start filling this core's L1 with zeros, from a multiple of 16."""
        start, size = near_address(dst, args, _BACK), integer(size_bytes, "a size")
        for done in range(0, size, host.ZEROS_BYTES):
            part = min(size - done, host.ZEROS_BYTES)
            network.read(host.own_node(), host.zeros(), start + done, part, self._on)

    def write_zeros_l1_barrier(self) -> None:
        """Wait until the zeros are there."""
        network.await_reads(self._on)

    def async_read_barrier(self, noc_opts: Args | None = None, *, opts: int = 0) -> None:
        """Wait until all this thread's reads on this NoC have arrived."""
        options(opts, noc_opts)
        network.await_reads(self._on)

    def async_write_barrier(self, noc_opts: Args | None = None, *, opts: int = 0) -> None:
        """Wait until all its writes have landed."""
        options(opts, noc_opts)
        network.await_writes(self._on)

    def async_writes_flushed(self, noc_opts: Args | None = None, *, opts: int = 0) -> None:
        """Wait until all its writes have left, so that their sources may be changed."""
        options(opts, noc_opts)
        network.await_writes_sent(self._on)

    def async_atomic_barrier(self) -> None:
        """Wait until all its increments have been done."""
        network.await_atomics(self._on)

    def async_full_barrier(self) -> None:
        """Wait for all its reads, writes and increments."""
        dataflow.noc_async_full_barrier(self._on)

    def _keep(self, request: str, address: u64, size: int) -> None:
        state(f"{request} node{self._on}")[0] = dataflow.split(address)[0]
        state(f"{request} size{self._on}")[0] = integer(size, "a size")

    def _kept(self, request: str, size: int, max_page_size: int) -> tuple[int, int]:
        one_packet = constant(max_page_size, "`max_page_size`") <= NOC_MAX_BURST_SIZE
        size = state(f"{request} size{self._on}")[0] if one_packet else integer(size, "a size")
        return state(f"{request} node{self._on}")[0], size


def options(opts: int, values: Args | None = None) -> int:
    """Check the flags, and the values that go with them."""
    fields(values, "vc", "trid")
    if not isinstance(constant(opts, "`opts`"), int) or opts & ~_KNOWN:
        refuse("E0315", "`opts` takes flags of `NocOptions`")
    return opts


def multicast(
    source: int, to: u64, size: int, receivers: int, linked: bool, on: int, opts: int
) -> None:
    """A multicast, with or without the sender as `opts` says."""
    if options(opts) & NocOptions.MCAST_INCL_SRC:
        dataflow.noc_async_write_multicast_loopback_src(source, to, size, receivers, linked, on)
    else:
        dataflow.noc_async_write_multicast(source, to, size, receivers, linked, on)
