"""Requests to the network on chip, and barriers for them.

Each core that moves data has a NoC to itself, and gives each kind of request its own command
buffer, so that boot can fill in what never changes. A remote place is a tile word and an address.
A barrier compares the interface's count of responses with the core's count of requests.
"""

from ttc.chips import mailbox, noc
from ttc.firmware.lib import noc_checks
from ttc.firmware.lib.hardware import MOVES_DATA, poll, refresh_l1
from ttc.firmware.lib.places import NETWORK, NOC, own_tile
from ttc.firmware.lib.watcher import check, waypoint
from ttc.lang.intrinsics import TARGET, current_thread, load, refuse, store
from ttc.lang.kernel import func, unroll
from ttc.lang.scalars import Const

INTERFACE = noc.INTERFACES[NOC]
STATE = mailbox.NOC_STATE + NOC * mailbox.NOC_STATE_BYTES

# A core's usual direction gets the first buffer, which shares a base register with the counters.
READER = INTERFACE + NETWORK.command_stride * NOC
WRITER = INTERFACE + NETWORK.command_stride * (1 - NOC)
ADDER = INTERFACE + NETWORK.command_stride * 2
MULTICASTER = INTERFACE + NETWORK.command_stride * 3

COUNTERS = (
    (noc.READS_DONE, mailbox.READS_ISSUED),
    (noc.WRITES_DONE, mailbox.WRITES_ISSUED),
    (noc.ATOMICS_DONE, mailbox.ATOMICS_ISSUED),
)


def boot() -> None:
    for buffer in range(INTERFACE, INTERFACE + 4 * NETWORK.command_stride, NETWORK.command_stride):
        store(buffer + noc.PACKET_TAG, 0)
        if TARGET.blackhole:  # the high words of its 64-bit addresses
            store(buffer + noc.SOURCE_ADDRESS + 4, 0)
            store(buffer + noc.DESTINATION_ADDRESS + 4, 0)
        store(buffer + NETWORK.source_tile, own_tile())
        store(buffer + NETWORK.destination_tile, own_tile())
    store(READER + noc.CONTROL, noc.READ)
    store(WRITER + noc.CONTROL, noc.WRITE)
    store(MULTICASTER + noc.CONTROL, noc.MULTICAST)
    store(ADDER + noc.CONTROL, noc.ATOMIC)
    store(ADDER + noc.LENGTH, noc.ATOMIC_ADD)
    store(ADDER + noc.DESTINATION_ADDRESS, STATE + mailbox.ATOMIC_REPLY)
    for done, issued in unroll(COUNTERS):
        store(STATE + issued, load(INTERFACE + done))


def require_interface(what: str) -> None:
    if not MOVES_DATA or current_thread() is None:
        help = "move it into the `@ttc.reader` or the `@ttc.writer` thread"
        refuse("E0301", f"{what} uses the NoC, which only the reader and the writer can", help)


# Requests of one packet.


def read_packet(tile: int, source: int, destination: int, size: int) -> None:
    if TARGET.watcher:
        noc_checks.check_read(tile, source, destination, size)
        _check_unlinked()
    _await_free(READER)
    store(READER + NETWORK.source_tile, tile)
    _describe_copy(READER, source, destination, size)
    store(READER + NETWORK.start, 1)
    store(STATE + mailbox.READS_ISSUED, load(STATE + mailbox.READS_ISSUED) + 1)


def write_packet(source: int, tile: int, destination: int, size: int) -> None:
    if TARGET.watcher:
        noc_checks.check_write(source, tile, destination, size)
        _check_unlinked()
    _await_free(WRITER)
    store(WRITER + NETWORK.destination_tile, tile)
    _describe_copy(WRITER, source, destination, size)
    _start_after_stores(WRITER, mailbox.WRITES_ISSUED, 1)


def add(tile: int, address: int, amount: int) -> None:
    """Add to a word of a tile's L1, atomically. The address must be a multiple of 16."""
    if TARGET.watcher:
        noc_checks.check_add(tile, address)
        _check_unlinked()
    _await_free(ADDER)
    store(ADDER + NETWORK.source_tile, tile)
    store(ADDER + noc.SOURCE_ADDRESS, address)
    store(ADDER + NETWORK.operand, amount)
    _start_after_stores(ADDER, mailbox.ATOMICS_ISSUED, 1)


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
    """Count a request, and start it when this core's earlier stores to L1 have landed.

    The counting is the wait. The three or more stores that described the request have pushed those
    out of the core's queue, so the load from L1 ends after them, and the sum needs that load.
    """
    store(STATE + issued, poll(STATE + issued) + responses)
    store(buffer + NETWORK.start, 1)


# Requests of any size.


@func(inline=False)
def read(tile: int, source: int, destination: int, size: int) -> None:
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        read_packet(tile, source, destination, packet)
        source, destination, size = source + packet, destination + packet, size - packet


@func(inline=False)
def write(source: int, tile: int, destination: int, size: int) -> None:
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        write_packet(source, tile, destination, packet)
        source, destination, size = source + packet, destination + packet, size - packet


@func(inline=False)
def multicast(
    source: int, tiles: int, destination: int, size: int, receivers: int, flags: Const[int]
) -> None:
    """Write to a `rectangle`. Each of its `receivers` responds to each packet."""
    if TARGET.watcher:
        loopback = flags & noc.INCLUDE_SENDER != 0
        noc_checks.check_multicast(source, tiles, destination, size, receivers, loopback)
    while size > 0 and receivers > 0:
        packet = min(size, NETWORK.largest_packet)
        _await_free(MULTICASTER)
        # A multicast that finds another in its path can hang the NoC, unless it is linked to it.
        if not _open_link():
            await_writes()
        store(MULTICASTER + noc.CONTROL, noc.MULTICAST | flags)
        store(MULTICASTER + NETWORK.destination_tile, tiles)
        _describe_copy(MULTICASTER, source, destination, packet)
        _start_after_stores(MULTICASTER, mailbox.WRITES_ISSUED, receivers)
        source, destination, size = source + packet, destination + packet, size - packet


# Barriers.


def await_reads() -> None:
    _await_responses(noc.READS_DONE, mailbox.READS_ISSUED, "NRB")
    refresh_l1()


def await_writes() -> None:
    _await_responses(noc.WRITES_DONE, mailbox.WRITES_ISSUED, "NWB")


def await_atomics() -> None:
    _await_responses(noc.ATOMICS_DONE, mailbox.ATOMICS_ISSUED, "NAB")


def await_writes_sent() -> None:
    """Wait until the sources of all writes have been read, and so may be changed."""
    waypoint("NWFW")
    _await_free(WRITER)  # a load of the counter could pass the store that starts a request
    _await_free(MULTICASTER)
    while load(INTERFACE + noc.WRITES_UNSENT):
        pass
    waypoint("NWFD")


def in_flight() -> bool:
    missing = _open_link()
    for done, issued in unroll(COUNTERS):
        missing |= load(INTERFACE + done) ^ load(STATE + issued)
    return missing != 0


def _await_responses(done: int, issued: int, name: str) -> None:
    waypoint(name + "W")
    expected = load(STATE + issued)
    while load(INTERFACE + done) != expected:
        pass
    waypoint(name + "D")
