"""The watcher's checks on NoC requests. On a card these mistakes hang the chip or corrupt it."""

from ttc.chips.chip import L1_ALIGNMENT
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.hardware import CHIP
from ttc.firmware.lib.nodes import (
    NETWORK,
    coordinate,
    corners,
    worker,
)
from ttc.firmware.lib.watcher import check
from ttc.lang.scalars import u32

GAP = NETWORK.origin[0] + NETWORK.gap_after  # the first of two columns without workers


def check_read(node: int, source: int, destination: int, size: int) -> None:
    """Both ends exist and are aligned alike, and the kernel may write the destination."""
    _check_local(destination, size)
    if _is_dram(node):
        _check_dram(source, destination, size, NETWORK.dram_read_alignment)
    else:
        _check_worker(node)
        _check_remote_l1(source, destination, size)
    _check_destination(destination, size)


def check_write(source: int, node: int, destination: int, size: int) -> None:
    """As `check_read`, the other way."""
    _check_local(source, size)
    if _is_dram(node):
        _check_dram(destination, source, size, L1_ALIGNMENT)
    else:
        _check_worker(node)
        _check_remote_l1(destination, source, size)
        _check_destination(destination, size)


def check_add(node: int, address: int) -> None:
    """The word is in a core's L1, and the kernel may write it."""
    check(lambda: not _is_dram(node), "a semaphore lives in a core's L1, and this is in DRAM")
    _check_worker(node)
    _check_remote_l1(address, address, 4)
    _check_destination(address, 4)


def check_multicast(
    source: int, nodes: int, destination: int, size: int, receivers: int, loopback: bool
) -> None:
    """As `check_write`, and the rectangle holds exactly `receivers`."""
    first, last = corners(nodes)
    message = "a multicast takes an address from `get_noc_multicast_addr`"
    check(lambda: first != 0 and last != 0, message)
    _check_local(source, size)
    _check_worker(first)
    _check_worker(last)
    _check_remote_l1(destination, source, size)
    _check_destination(destination, size)

    (left, top), (right, bottom) = coordinate(first), coordinate(last)
    columns = right - left + 1 - 2 * int(NETWORK.gap_after != 0 and left < GAP < right)
    x, y = coordinate(host.own_node())
    skipped = not loopback and left <= x <= right and top <= y <= bottom
    reached = columns * (bottom - top + 1) - int(skipped)
    message = "this multicast reaches {0} cores, not the {1} that its barrier would wait for"
    check(lambda: reached == receivers, message, reached, receivers)


def _check_local(address: int, size: int) -> None:
    message = "a NoC transfer of {1} bytes at {0:#x} lies outside this core's L1"
    check(lambda: _in_l1(address, size), message, address, size)


def _check_dram(remote: int, local: int, size: int, alignment: int) -> None:
    message = "a NoC transfer of {1} bytes at {0:#x} runs past the end of a DRAM bank"
    check(lambda: u32(remote) <= u32(NETWORK.dram_bank_bytes - size), message, remote, size)
    _check_aligned(remote, local, alignment)


def _check_remote_l1(remote: int, local: int, size: int) -> None:
    message = "a NoC transfer of {1} bytes at {0:#x} lies outside the other core's L1"
    check(lambda: _in_l1(remote, size), message, remote, size)
    _check_aligned(remote, local, L1_ALIGNMENT)


def _check_destination(address: int, size: int) -> None:
    check(
        lambda: host.may_be_written(address, size),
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
    (left, top), (right, bottom) = NETWORK.origin, worker(*[n - 1 for n in NETWORK.workers])
    in_gap = NETWORK.gap_after != 0 and GAP <= x < GAP + 2
    return left <= x <= right and top <= y <= bottom and not in_gap


def _is_dram(node: int) -> bool:
    for bank in range(host.DRAM_BANKS):  # noqa: SIM110
        if host.dram_node(bank) == node:
            return True
    return False
