"""The watcher's checks on NoC requests. On a card these mistakes hang the chip or corrupt it."""

from ttc.chips.chip import L1_ALIGNMENT
from ttc.chips.noc import INCLUDE_SENDER
from ttc.firmware.lib.abi import ethernet, host
from ttc.firmware.lib.hardware import CHIP, ON_ETHERNET
from ttc.firmware.lib.nodes import NETWORK, coordinate, corners, encloses, worker
from ttc.firmware.lib.watcher import check
from ttc.lang.intrinsics import declared_buffers
from ttc.lang.kernel import unroll
from ttc.lang.scalars import u32

GAP = NETWORK.origin[0] + NETWORK.gap_after  # the first of two columns without workers
_DRAM_BYTES = NETWORK.odd_bank_offset + NETWORK.dram_bank_bytes  # behind each node


def check_read(node: int, source: int, destination: int, size: int, on: int) -> None:
    """Both ends exist and are aligned alike, and the kernel may write the destination."""
    _check_local(destination, size)
    if _is_dram(node, on):
        _check_dram(source, destination, size, NETWORK.dram_read_alignment)
    elif ethernet.is_ethernet(node):
        _check_ethernet_l1(source, destination, size)
    else:
        _check_worker(node)
        _check_remote_l1(source, destination, size)
    _check_destination(destination, size, ON_ETHERNET)


def check_write(source: int, node: int, destination: int, size: int, on: int) -> None:
    """As `check_read`, the other way."""
    _check_local(source, size)
    if _is_dram(node, on):
        _check_dram(destination, source, size, L1_ALIGNMENT)
    else:
        _check_core_written(node, destination, source, size)


def check_add(node: int, address: int, on: int) -> None:
    """The word is in a core's L1, and the kernel may write it."""
    check(lambda: not _is_dram(node, on), "a semaphore lives in a core's L1, and this is in DRAM")
    _check_core_written(node, address, address, 4)


def check_multicast(
    source: int, nodes: int, destination: int, size: int, receivers: int, flags: int, on: int
) -> None:
    """As `check_write`, `check_overrun` and `check_receivers`."""
    _check_local(source, size)
    _check_remote_l1(destination, source, size)
    _check_destination(destination, size, on_ethernet=False)
    _check_buffers(destination, size, on_ethernet=False)
    check_receivers(nodes, receivers, flags, on)


def check_receivers(nodes: int, receivers: int, flags: int, on: int) -> None:
    """The rectangle's corners are cores, and it holds exactly `receivers`."""
    first, last = corners(nodes, on)
    message = "a multicast takes an address from `get_noc_multicast_addr`"
    check(lambda: first != 0 and last != 0, message)
    _check_worker(first)
    _check_worker(last)
    (left, top), (right, bottom) = coordinate(first), coordinate(last)
    columns = right - left + 1 - 2 * int(NETWORK.gap_after != 0 and left < GAP < right)
    skipped = not flags & INCLUDE_SENDER and encloses(first, last, host.own_node())
    reached = columns * (bottom - top + 1) - int(skipped)
    message = "this multicast reaches {0} cores, not the {1} that its barrier would wait for"
    check(lambda: reached == receivers, message, reached, receivers)


def check_overrun(node: int, destination: int, size: int, on: int) -> None:
    """What starts in one of the kernel's buffers ends in it. Cores of a kind have the same ones."""
    if ethernet.is_ethernet(node):
        _check_buffers(destination, size, on_ethernet=True)
    elif not _is_dram(node, on):
        _check_buffers(destination, size, on_ethernet=False)


def _check_core_written(node: int, remote: int, local: int, size: int) -> None:
    if ethernet.is_ethernet(node):
        _check_ethernet_l1(remote, local, size)
        _check_destination(remote, size, on_ethernet=True)
    else:
        _check_worker(node)
        _check_remote_l1(remote, local, size)
        _check_destination(remote, size, on_ethernet=False)


def _check_buffers(address: int, size: int, on_ethernet: bool) -> None:
    for name, start, length in unroll(declared_buffers(on_ethernet)):
        _check_buffer(name, address - start, size, length)


def _check_buffer(name: str, offset: int, size: int, length: int) -> None:
    message = f"a NoC transfer of {{1}} bytes to byte {{0}} of `{name}` overruns its {length:,}"
    check(lambda: u32(offset) >= length or size <= length - offset, message, offset, size)


def _check_local(address: int, size: int) -> None:
    message = "a NoC transfer of {1} bytes at {0:#x} lies outside this core's L1"
    holds = ethernet.is_ours if ON_ETHERNET else _in_l1
    check(lambda: holds(address, size), message, address, size)


def _check_dram(remote: int, local: int, size: int, alignment: int) -> None:
    message = "a NoC transfer of {1} bytes at {0:#x} runs past the end of a DRAM bank"
    check(lambda: u32(remote) <= u32(_DRAM_BYTES - size), message, remote, size)
    _check_aligned(remote, local, alignment)


def _check_remote_l1(remote: int, local: int, size: int) -> None:
    message = "a NoC transfer of {1} bytes at {0:#x} lies outside the other core's L1"
    check(lambda: _in_l1(remote, size), message, remote, size)
    _check_aligned(remote, local, L1_ALIGNMENT)


def _check_ethernet_l1(remote: int, local: int, size: int) -> None:
    message = "a NoC transfer of {1} bytes at {0:#x} lies outside ttc's part of an Ethernet core"
    check(lambda: ethernet.is_ours(remote, size), message, remote, size)
    _check_aligned(remote, local, L1_ALIGNMENT)


def _check_destination(address: int, size: int, on_ethernet: bool) -> None:
    may_be_written = ethernet.may_be_written if on_ethernet else host.may_be_written
    check(
        lambda: may_be_written(address, size),
        "a NoC transfer of {1} bytes to {0:#x} would overwrite the mailboxes, firmware or kernels",
        address,
        size,
    )


def _check_aligned(remote: int, local: int, alignment: int) -> None:
    message = "the NoC needs {0:#x} and {1:#x} to be equal modulo " + str(alignment)
    check(lambda: (remote ^ local) & (alignment - 1) == 0, message, remote, local)


def _check_worker(node: int) -> None:
    x, y = coordinate(node)
    check(lambda: y < 64, "only a multicast takes an address from `get_noc_multicast_addr`")
    message = (
        "no core or DRAM bank has the NoC coordinate ({0}, {1}); "
        "`worker_core_from_logical_core` gives a core's"
    )
    check(lambda: _is_worker(x, y), message, x, y)


def _in_l1(address: int, size: int) -> bool:
    return host.LOWEST_NOC_ADDRESS <= address <= CHIP.l1_size - size


def _is_worker(x: int, y: int) -> bool:
    """Of the device's grid: the cores beyond it are harvested, or serve the queues."""
    (left, top), (right, bottom) = NETWORK.origin, worker(*[n - 1 for n in host.device_grid()])
    in_gap = NETWORK.gap_after != 0 and GAP <= x < GAP + 2
    return left <= x <= right and top <= y <= bottom and not in_gap


def _is_dram(node: int, on: int) -> bool:
    for bank in range(host.DRAM_BANKS):  # noqa: SIM110
        if host.dram_bank(bank, on)[0] == node:
            return True
    return False
