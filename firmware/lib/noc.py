"""Requests to the network on chip, and barriers for them.

Each RISC that moves data has a NoC of its own, and gives each kind of request its own command
buffer, so that boot can fill in what never changes. A request names a node word and an address.
A barrier compares the interface's count of responses with a count of requests.

A thread may borrow the other's NoC, `on`, for a kind of request that the other does not send
there. The two then share no command buffer and no count.
"""

from ttc.chips import noc
from ttc.chips.noc import Request
from ttc.firmware.lib import noc_checks
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.hardware import MOVES_DATA, NOC, ON_ETHERNET, poll, refresh_l1
from ttc.firmware.lib.nodes import NETWORK
from ttc.firmware.lib.watcher import check, waypoint
from ttc.lang.intrinsics import (
    TARGET,
    consume,
    current_thread,
    exclusive,
    is_constant,
    load,
    refuse,
    require,
    state,
    store,
)
from ttc.lang.kernel import func, unroll
from ttc.lang.scalars import Const

_RESPONSES = {
    Request.READ: noc.READS_DONE,
    Request.WRITE: noc.WRITES_DONE,
    Request.ATOMIC: noc.ATOMICS_DONE,
}
_COUNTED = (Request.READ, Request.WRITE, Request.ATOMIC)  # multicasts count as writes
_WAYPOINTS = {Request.READ: "NRB", Request.WRITE: "NWB", Request.ATOMIC: "NAB"}


def boot() -> None:
    """Fill in what no request changes, and take up the interface's counts."""
    interface, own = noc.INTERFACES[NOC], host.own_node()
    for buffer in range(interface, interface + 4 * NETWORK.command_stride, NETWORK.command_stride):
        store(buffer + noc.PACKET_TAG, 0)
        if TARGET.chip.features.wide_noc_addresses:
            store(buffer + noc.SOURCE_ADDRESS + 4, 0)
            store(buffer + noc.DESTINATION_ADDRESS + 4, 0)
        store(buffer + NETWORK.source_node, own)
        store(buffer + NETWORK.destination_node, own)
    adder = _buffer(Request.ATOMIC, NOC)
    store(_buffer(Request.READ, NOC) + noc.CONTROL, noc.READ)
    store(_buffer(Request.WRITE, NOC) + noc.CONTROL, noc.WRITE)
    store(_buffer(Request.MULTICAST, NOC) + noc.CONTROL, noc.MULTICAST)
    store(adder + noc.CONTROL, noc.ATOMIC)
    store(adder + noc.LENGTH, noc.ATOMIC_ADD)
    store(adder + noc.DESTINATION_ADDRESS, host.ATOMIC_REPLY)
    for request in unroll(_COUNTED):
        store(host.issued(NOC, request), load(interface + _RESPONSES[request]))


def require_interface(what: str) -> None:
    """Refuse `what` anywhere but in a thread that moves data."""
    if not MOVES_DATA or current_thread() is None:
        help = "move it into the `@ttc.reader` or the `@ttc.writer` thread"
        refuse("E0301", f"{what} uses the NoC, which only the reader and the writer can", help)


def chosen(number: int | None) -> int:
    """The NoC that a `noc` argument names: by default this thread's own."""
    if number is not None and not (is_constant(number) and number in (0, 1)):
        refuse("E0301", "`noc` is the constant 0 or 1", "leave it out for this thread's own")
    if ON_ETHERNET and number is not None and number != NOC:
        message = f"an Ethernet thread on {TARGET.abi.arch} has only NoC {NOC}"
        refuse("E0301", message, "leave out `noc`")
    return NOC if number is None else int(number)


def use(request: str, on: int) -> None:
    """Take a kind of request on a NoC for this thread."""
    if current_thread() is None or ON_ETHERNET:  # firmware, or the only thread of its core
        return
    help = (
        "on each NoC, only one thread can read, one write and one signal; "
        "a thread that multicasts needs the whole NoC"
    )
    exclusive(f"this uses NoC {on} for {request}s", help)
    if on != NOC:
        require(f"borrowed for {request}s", host.borrow_noc, request)
        _borrowed(request)[0] = 1


# Single packets. After `use`, a run of them takes one `expect`; then each takes `await_free`.


def expect(request: str, responses: int, on: int, frees: bool = False) -> None:
    """Count the requests that follow. With `frees`, also `await_free`, while the count is loaded.

    Before any request that others could act on, this is also the wait for this RISC's earlier
    stores to L1: they land in order, so one more tells.
    """
    issued = host.issued(on, request)
    before = load(issued)
    if frees:
        await_free(request, on)
    store(issued, before + responses)
    if request != Request.READ:
        consume(load(issued))


def await_free(request: str, on: int) -> None:
    """Wait until the last such request has been accepted, and its command buffer can be changed."""
    while load(_buffer(request, on) + NETWORK.start):
        pass


def start_read(node: int, source: int, destination: int, size: int, on: int) -> None:
    """From a node into this core's L1."""
    if TARGET.watcher:
        noc_checks.check_read(node, source, destination, size, on)
        _check_unlinked(on)
    _start_copy(_buffer(Request.READ, on), NETWORK.source_node, node, source, destination, size)


def start_write(source: int, node: int, destination: int, size: int, on: int) -> None:
    """From this core's L1 to a node."""
    if TARGET.watcher:
        noc_checks.check_write(source, node, destination, size, on)
        _check_unlinked(on)
    buffer = _buffer(Request.WRITE, on)
    _start_copy(buffer, NETWORK.destination_node, node, source, destination, size)


def _start_copy(buffer: int, end: int, node: int, source: int, destination: int, size: int) -> None:
    store(buffer + noc.LENGTH, size)
    store(buffer + noc.SOURCE_ADDRESS, source)
    store(buffer + noc.DESTINATION_ADDRESS, destination)
    store(buffer + end, node)
    store(buffer + NETWORK.start, 1)


def _buffer(request: str, on: int) -> int:
    return noc.INTERFACES[on] + NETWORK.command_stride * host.command_buffer(on, request)


def _open_link(on: int) -> int:
    """Not zero after a linked multicast: the interface can then start only another multicast."""
    return load(_buffer(Request.MULTICAST, on) + noc.CONTROL) & noc.LINKED


def _check_unlinked(on: int) -> None:
    message = "this would hang the NoC: the last multicast was `linked`, so another must follow it"
    check(lambda: not _open_link(on), message)


# Whole requests, of any size.


def read(node: int, source: int, destination: int, size: int, on: int = NOC) -> None:
    """Start a copy from a node into this core's L1."""
    use(Request.READ, on)
    _read(node, source, destination, size, on)


def write(source: int, node: int, destination: int, size: int, on: int = NOC) -> None:
    """Start a copy from this core's L1 to a node."""
    use(Request.WRITE, on)
    _write(source, node, destination, size, on)


def multicast(
    source: int, nodes: int, destination: int, size: int, receivers: int, flags: int, on: int = NOC
) -> None:
    """Start a write to a `rectangle`. With the flag LINKED, another to the same must follow."""
    for request in unroll(_COUNTED):  # while a link is open, no other request could start
        use(request, on)
    _multicast(source, nodes, destination, size, receivers, flags, on)


def add(node: int, address: int, amount: int, on: int = NOC) -> None:
    """Add to a word of a node's L1, atomically. The address must be a multiple of 16."""
    use(Request.ATOMIC, on)
    if TARGET.watcher:
        noc_checks.check_add(node, address, on)
        _check_unlinked(on)
    buffer = _buffer(Request.ATOMIC, on)
    expect(Request.ATOMIC, 1, on, frees=True)
    store(buffer + NETWORK.source_node, node)
    store(buffer + noc.SOURCE_ADDRESS, address)
    store(buffer + NETWORK.operand, amount)
    store(buffer + NETWORK.start, 1)


@func(inline=False)
def _read(node: int, source: int, destination: int, size: int, on: Const[int]) -> None:
    if TARGET.watcher:
        noc_checks.check_overrun(host.own_node(), destination, size, on)
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        expect(Request.READ, 1, on, frees=True)
        start_read(node, source, destination, packet, on)
        source, destination, size = source + packet, destination + packet, size - packet


@func(inline=False)
def _write(source: int, node: int, destination: int, size: int, on: Const[int]) -> None:
    if TARGET.watcher:
        noc_checks.check_overrun(node, destination, size, on)
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        expect(Request.WRITE, 1, on, frees=True)
        start_write(source, node, destination, packet, on)
        source, destination, size = source + packet, destination + packet, size - packet


@func(inline=False)
def _multicast(
    source: int, nodes: int, destination: int, size: int, receivers: int, flags: int, on: Const[int]
) -> None:
    """Each receiver responds to each packet. The packets are linked, to reserve their path once."""
    if size <= 0 or receivers <= 0:
        if TARGET.watcher and size > 0:
            noc_checks.check_receivers(nodes, receivers, flags, on)
        return
    if TARGET.watcher:
        noc_checks.check_multicast(source, nodes, destination, size, receivers, flags, on)
    buffer = _buffer(Request.MULTICAST, on)
    # A multicast that finds another in its path can hang the NoC, unless it is linked to it.
    if not _open_link(on):
        await_responses(Request.WRITE, on)
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        size -= packet
        expect(Request.WRITE, receivers, on)
        await_free(Request.MULTICAST, on)
        store(buffer + noc.CONTROL, noc.MULTICAST | flags | (noc.LINKED if size else 0))
        _start_copy(buffer, NETWORK.destination_node, nodes, source, destination, packet)
        source, destination = source + packet, destination + packet


# Barriers. Without `on`, they wait on each NoC that this thread has used.


def await_reads(on: int | None = None) -> None:
    """Wait until every read has arrived, and this RISC's loads see it."""
    _await_all(Request.READ, on)
    refresh_l1()


def await_writes(on: int | None = None) -> None:
    """Wait until every write has landed."""
    _await_all(Request.WRITE, on)


def await_atomics(on: int | None = None) -> None:
    """Wait until every `add` has been done."""
    _await_all(Request.ATOMIC, on)


def await_writes_sent(on: int | None = None) -> None:
    """Wait until the sources of all writes have been read, and so may be changed."""
    waypoint("NWFW")
    _await_sent(chosen(on))
    if on is None and _borrowed(Request.WRITE)[0]:
        _await_sent(1 - NOC)
    waypoint("NWFD")


def await_responses(request: str, on: int) -> None:
    """Wait on one NoC. If the other thread has borrowed it, more may come than were expected."""
    waypoint(_WAYPOINTS[request] + "W")
    expected = poll(host.issued(on, request))
    while load(noc.INTERFACES[on] + _RESPONSES[request]) - expected < 0:
        pass
    waypoint(_WAYPOINTS[request] + "D")


def await_everything() -> None:
    """Wait until this RISC's NoC has answered every request."""
    for request in unroll(_COUNTED):
        await_responses(request, NOC)


def close_link(on: int) -> None:
    """If a kernel was abandoned after a linked multicast, send that again, as the last."""
    if _open_link(on):
        buffer = _buffer(Request.MULTICAST, on)
        await_free(Request.MULTICAST, on)
        store(buffer + noc.CONTROL, load(buffer + noc.CONTROL) & ~(noc.LINKED | noc.RESPONDS))
        store(buffer + NETWORK.start, 1)
        _await_sent(on)


def in_flight() -> bool:
    """Whether a request on this RISC's NoC is unanswered, or a link is open."""
    missing = _open_link(NOC)
    for request in unroll(_COUNTED):
        missing |= load(noc.INTERFACES[NOC] + _RESPONSES[request]) ^ poll(host.issued(NOC, request))
    return missing != 0


def _await_all(request: str, on: int | None) -> None:
    await_responses(request, chosen(on))
    if on is None and current_thread() is not None and _borrowed(request)[0]:
        await_responses(request, 1 - NOC)


def _await_sent(on: int) -> None:
    await_free(Request.WRITE, on)  # a load of the counter could pass a starting store
    await_free(Request.MULTICAST, on)
    while load(noc.INTERFACES[on] + noc.WRITES_UNSENT):
        pass


def _borrowed(request: str) -> list[int]:
    """Whether this thread has sent such a request on the other NoC. If never, it is no code."""
    return state(f"borrowed for {request}s")
