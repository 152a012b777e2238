"""Takes a write from the transmit queue, over the link, and into the peer's L1.

The queue is busy until a write's turn on the wire has come. A write of one word takes its source as
it is when it leaves, which a seed makes late. A longer one owns its source (see `hazards`), and is
copied as it lands. The two chips may be a slice apart (see `scheduler`), so each core carries out
only its own events: it sends its writes, and lands its peer's.
"""

from ttc.chips.ethernet import TX_ALIGNMENT
from ttc.sim.calls import copy_chain
from ttc.sim.compiled import copy_bytes, native
from ttc.sim.delays import delay
from ttc.sim.ethernet.state import MAX_WRITES, Port, Write
from ttc.sim.hazards import check_read, check_reserved
from ttc.sim.polling import wake_pollers
from ttc.sim.state import NEVER, Chip, Core, Risc, chip_at
from ttc.sim.violations import EthernetRule, Illegal


@native
def _peer(port: Port) -> Core:
    return chip_at(port.peer_chip).cores[port.peer_core]


@native
def _numbered(port: Port, number: int) -> Write:
    return port.writes[number & MAX_WRITES - 1]


@native
def _check_command(core: Core, port: Port) -> None:
    core.subject = -1
    if not port.peer_chip:
        raise EthernetRule("this Ethernet core has no link to send over")
    if (port.source | port.size | port.destination) & TX_ALIGNMENT - 1 or not port.size:
        raise Illegal("a write over a link is empty, or is not aligned to 16 bytes")
    core.subject = port.destination
    if port.destination + port.size > core.l1_size:
        raise Illegal("the destination of a write over a link lies outside L1")
    check_reserved(port, port.destination, port.size)
    core.subject = port.source
    if port.source + port.size > core.l1_size:
        raise Illegal("the source of a write over a link lies outside L1")
    check_read(core, port.source, port.size)


@native
def start_write(chip: Chip, core: Core, risc: Risc) -> None:
    """Queues the write that the registers describe, and finds its times."""
    port, link = core.port, core.port.link
    _check_command(core, port)
    packets = -(-port.size // link.largest_packet)
    cycles = -(-100 * (port.size + packets * link.packet_overhead) // link.rate)
    # The next write takes the place of an old one, which the peer must have landed by then.
    room_at = _numbered(port, port.issued + 1).lands_at + link.latency
    is_full = port.issued + 1 >= MAX_WRITES
    port.accepted_at = max(risc.clock + 1, port.wire_free_at, room_at if is_full else 0)
    port.wire_free_at = port.accepted_at + delay(chip) + cycles
    port.is_busy, port.loads_due = 1, 2

    write = _numbered(port, port.issued)
    write.source, write.destination, write.size = port.source, port.destination, port.size
    write.sent_at, write.lands_at = port.wire_free_at, port.wire_free_at + link.latency
    copy_chain(write.at, risc.at)
    port.issued += 1
    if risc.account.stage:
        risc.account.link_bytes += port.size
        risc.account.link_busy += cycles


@native
def _send(core: Core, port: Port) -> None:
    write, far = _numbered(port, port.sent), chip_at(port.peer_chip)
    copy_bytes(write.word, core.l1[write.source + write.size - TX_ALIGNMENT :][:TX_ALIGNMENT])
    write.answers = _peer(port).port.landed
    far.next_at[port.peer_core] = min(far.next_at[port.peer_core], write.lands_at)
    port.sent += 1


@native
def _land(chip: Chip, core: Core, peer: Core) -> None:
    write = _numbered(peer.port, peer.port.landed)
    body, into = write.size - TX_ALIGNMENT, core.l1[write.destination :]
    copy_bytes(into, peer.l1[write.source :][:body])
    copy_bytes(into[body:], write.word)
    core.port.answered = max(core.port.answered, write.answers)
    peer.port.landed += 1
    chip.work += write.size >> 6
    wake_pollers(core, write.lands_at)


@native
def _next_sending(port: Port) -> int:
    return _numbered(port, port.sent).sent_at if port.sent < port.issued else NEVER


@native
def _next_landing(port: Port) -> int:
    return _numbered(port, port.landed).lands_at if port.landed < port.sent else NEVER


@native
def serve_link(chip: Chip, core: Core, now: int) -> int:
    """Does all that is due by `now` at one end of a link. Returns when more is known to be."""
    port = core.port
    if not port.peer_chip:
        return NEVER
    peer = _peer(port)
    if port.is_busy and port.accepted_at <= now:
        port.is_busy = 0
        wake_pollers(core, port.accepted_at)
    while _next_sending(port) <= now:
        _send(core, port)
    while _next_landing(peer.port) <= now:
        _land(chip, core, peer)
    accepted_at = port.accepted_at if port.is_busy else NEVER
    return min(accepted_at, _next_sending(port), _next_landing(peer.port))
