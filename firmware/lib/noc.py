"""Requests to the network on chip, and barriers for them.

Each RISC that moves data has a NoC to itself, and gives each kind of request its own command
buffer, so that boot can fill in what never changes. A request names a node word and an address.
A barrier compares the interface's count of responses with the RISC's count of requests.
"""

from ttc.chips import noc
from ttc.firmware.lib import noc_checks
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.hardware import MOVES_DATA, NOC, poll, refresh_l1
from ttc.firmware.lib.nodes import NETWORK
from ttc.firmware.lib.watcher import check, waypoint
from ttc.lang.intrinsics import TARGET, current_thread, load, refuse, store
from ttc.lang.kernel import func, unroll
from ttc.lang.scalars import Const

INTERFACE = noc.INTERFACES[NOC]
READER = INTERFACE + NETWORK.command_stride * host.READ_BUFFER
WRITER = INTERFACE + NETWORK.command_stride * host.WRITE_BUFFER
ADDER = INTERFACE + NETWORK.command_stride * host.ATOMIC_BUFFER
MULTICASTER = INTERFACE + NETWORK.command_stride * host.MULTICAST_BUFFER

COUNTERS = (
    (noc.READS_DONE, host.READS_ISSUED),
    (noc.WRITES_DONE, host.WRITES_ISSUED),
    (noc.ATOMICS_DONE, host.ATOMICS_ISSUED),
)


def boot() -> None:
    """Fill in what no request changes, and take up the interface's counts."""
    for buffer in range(INTERFACE, INTERFACE + 4 * NETWORK.command_stride, NETWORK.command_stride):
        store(buffer + noc.PACKET_TAG, 0)
        if TARGET.chip.features.wide_noc_addresses:
            store(buffer + noc.SOURCE_ADDRESS + 4, 0)
            store(buffer + noc.DESTINATION_ADDRESS + 4, 0)
        store(buffer + NETWORK.source_node, host.own_node())
        store(buffer + NETWORK.destination_node, host.own_node())
    store(READER + noc.CONTROL, noc.READ)
    store(WRITER + noc.CONTROL, noc.WRITE)
    store(MULTICASTER + noc.CONTROL, noc.MULTICAST)
    store(ADDER + noc.CONTROL, noc.ATOMIC)
    store(ADDER + noc.LENGTH, noc.ATOMIC_ADD)
    store(ADDER + noc.DESTINATION_ADDRESS, host.ATOMIC_REPLY)
    for done, issued in unroll(COUNTERS):
        store(issued, load(INTERFACE + done))


def require_interface(what: str) -> None:
    """Refuse `what` anywhere but in the reader and the writer."""
    if not MOVES_DATA or current_thread() is None:
        help = "move it into the `@ttc.reader` or the `@ttc.writer` thread"
        refuse("E0301", f"{what} uses the NoC, which only the reader and the writer can", help)


# Requests of one packet.


def read_packet(node: int, source: int, destination: int, size: int) -> None:
    """Start a read from a node into this core's L1."""
    if TARGET.watcher:
        noc_checks.check_read(node, source, destination, size)
        _check_unlinked()
    _await_free(READER)
    store(READER + NETWORK.source_node, node)
    _describe_copy(READER, source, destination, size)
    store(READER + NETWORK.start, 1)
    store(host.READS_ISSUED, load(host.READS_ISSUED) + 1)


def write_packet(source: int, node: int, destination: int, size: int) -> None:
    """Start a write from this core's L1 to a node."""
    if TARGET.watcher:
        noc_checks.check_write(source, node, destination, size)
        _check_unlinked()
    _await_free(WRITER)
    store(WRITER + NETWORK.destination_node, node)
    _describe_copy(WRITER, source, destination, size)
    _start_after_stores(WRITER, host.WRITES_ISSUED, 1)


def add(node: int, address: int, amount: int) -> None:
    """Add to a word of a node's L1, atomically. The address must be a multiple of 16."""
    if TARGET.watcher:
        noc_checks.check_add(node, address)
        _check_unlinked()
    _await_free(ADDER)
    store(ADDER + NETWORK.source_node, node)
    store(ADDER + noc.SOURCE_ADDRESS, address)
    store(ADDER + NETWORK.operand, amount)
    _start_after_stores(ADDER, host.ATOMICS_ISSUED, 1)


def _open_link() -> int:
    """Not zero after a linked multicast: the interface can then start only another multicast."""
    return load(MULTICASTER + noc.CONTROL) & noc.LINKED


def _check_unlinked() -> None:
    message = "this would hang the NoC: the last multicast was `linked`, so another must follow it"
    check(lambda: not _open_link(), message)


def _await_free(buffer: int) -> None:
    while load(buffer + NETWORK.start):
        pass


def _describe_copy(buffer: int, source: int, destination: int, size: int) -> None:
    store(buffer + noc.SOURCE_ADDRESS, source)
    store(buffer + noc.DESTINATION_ADDRESS, destination)
    store(buffer + noc.LENGTH, size)


def _start_after_stores(buffer: int, issued: int, responses: int) -> None:
    """Count a request, and start it when this RISC's earlier stores to L1 have landed.

    The counting is the wait. The three or more stores that described the request have pushed those
    out of the RISC's queue, so the load from L1 ends after them, and the sum needs that load.
    """
    store(issued, poll(issued) + responses)
    store(buffer + NETWORK.start, 1)


# Requests of any size.


@func(inline=False)
def read(node: int, source: int, destination: int, size: int) -> None:
    """As `read_packet`, in as many packets as it takes."""
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        read_packet(node, source, destination, packet)
        source, destination, size = source + packet, destination + packet, size - packet


@func(inline=False)
def write(source: int, node: int, destination: int, size: int) -> None:
    """As `write_packet`, in as many packets as it takes."""
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        write_packet(source, node, destination, packet)
        source, destination, size = source + packet, destination + packet, size - packet


@func(inline=False)
def multicast(
    source: int, nodes: int, destination: int, size: int, receivers: int, flags: Const[int]
) -> None:
    """Write to a `rectangle`. Each of its `receivers` responds to each packet."""
    if TARGET.watcher:
        loopback = flags & noc.INCLUDE_SENDER != 0
        noc_checks.check_multicast(source, nodes, destination, size, receivers, loopback)
    while size > 0 and receivers > 0:
        packet = min(size, NETWORK.largest_packet)
        _await_free(MULTICASTER)
        # A multicast that finds another in its path can hang the NoC, unless it is linked to it.
        if not _open_link():
            await_writes()
        store(MULTICASTER + noc.CONTROL, noc.MULTICAST | flags)
        store(MULTICASTER + NETWORK.destination_node, nodes)
        _describe_copy(MULTICASTER, source, destination, packet)
        _start_after_stores(MULTICASTER, host.WRITES_ISSUED, receivers)
        source, destination, size = source + packet, destination + packet, size - packet


# Barriers.


def await_reads() -> None:
    """Wait until every read has arrived, and this RISC's loads see it."""
    _await_responses(noc.READS_DONE, host.READS_ISSUED, "NRB")
    refresh_l1()


def await_writes() -> None:
    """Wait until every write has landed."""
    _await_responses(noc.WRITES_DONE, host.WRITES_ISSUED, "NWB")


def await_atomics() -> None:
    """Wait until every `add` has been done."""
    _await_responses(noc.ATOMICS_DONE, host.ATOMICS_ISSUED, "NAB")


def await_writes_sent() -> None:
    """Wait until the sources of all writes have been read, and so may be changed."""
    waypoint("NWFW")
    _await_free(WRITER)  # a load of the counter could pass the store that starts a request
    _await_free(MULTICASTER)
    while load(INTERFACE + noc.WRITES_UNSENT):
        pass
    waypoint("NWFD")


def in_flight() -> bool:
    """Whether a request is unanswered, or a linked multicast lacks its successor."""
    missing = _open_link()
    for done, issued in unroll(COUNTERS):
        missing |= load(INTERFACE + done) ^ load(issued)
    return missing != 0


def _await_responses(done: int, issued: int, name: str) -> None:
    waypoint(name + "W")
    expected = load(issued)
    while load(INTERFACE + done) != expected:
        pass
    waypoint(name + "D")
