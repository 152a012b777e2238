"""Catches the use of memory that a transfer still owns, or that the base firmware does.

A read owns its destination until a RISC has seen it counted, even if it has landed. So a missing
barrier is reported on every schedule, not only on those where the data is late. A write owns its
source until it has landed, or a RISC has seen that it was sent.

A write over a link owns its source until the peer has answered: until something has landed here
that left the peer after the write had landed there. A write of one word owns nothing, since a
count may safely grow while it is being sent.
"""

from ttc.chips.ethernet import TX_ALIGNMENT
from ttc.sim.calls import copy_chain
from ttc.sim.compiled import native
from ttc.sim.ethernet.state import MAX_WRITES, Port
from ttc.sim.noc.state import ATOMIC, MAX_TRANSFERS, Requests, Transfer
from ttc.sim.state import Core, Risc
from ttc.sim.violations import EthernetRule, Hazard, Illegal, Unanswered


@native
def _blame(core: Core, transfer: Transfer) -> None:
    copy_chain(core.culprit, transfer.at)
    core.culprit_core, core.culprit_risc = core.index, transfer.risc


@native
def _owned(core: Core, requests: Requests, address: int, size: int) -> bool:
    first = requests.disowned
    if first == requests.issued or address >= requests.high or address + size <= requests.low:
        return False
    for index in range(first, requests.issued):
        transfer = requests.transfers[index & MAX_TRANSFERS - 1]
        shared = min(address + size, transfer.local + transfer.size) - max(address, transfer.local)
        if shared > 0 and transfer.kind != ATOMIC:
            _blame(core, transfer)
            return True
    return False


@native
def _owned_by_a_read(core: Core, address: int, size: int) -> bool:
    first, second = core.nocs[0].reads, core.nocs[1].reads
    return _owned(core, first, address, size) or _owned(core, second, address, size)


@native
def _owned_by_a_write(core: Core, address: int, size: int) -> bool:
    first, second = core.nocs[0].writes, core.nocs[1].writes
    return _owned(core, first, address, size) or _owned(core, second, address, size)


@native
def check_read(core: Core, address: int, size: int) -> None:
    """For a load, an unpacker or the source of a NoC write."""
    if _owned_by_a_read(core, address, size):
        raise Hazard("data is used before a barrier has waited for the NoC read that brings it")


@native
def check_arrived(core: Core, address: int, size: int) -> None:
    """For a store or a packer. One NoC read may follow another to the same place."""
    if _owned_by_a_read(core, address, size):
        raise Hazard("data is written before a barrier has waited for a NoC read to its place")


@native
def check_reserved(port: Port, address: int, size: int) -> None:
    """For a write to an Ethernet core's L1, and for any use of its private RAM."""
    for index in range(len(port.reserved)):
        region = port.reserved[index]
        if region.start < address + size and address < region.start + region.size:
            raise EthernetRule("this memory is the base firmware's")


@native
def check_answered(core: Core, sender: Core, address: int, size: int) -> None:
    """For a change that `core` makes to the L1 of the Ethernet core `sender`."""
    port = sender.port
    for number in range(max(port.answered, port.issued - MAX_WRITES), port.issued):
        write = port.writes[number & MAX_WRITES - 1]
        overlaps = write.source < address + size and address < write.source + write.size
        if overlaps and write.size > TX_ALIGNMENT:
            copy_chain(core.culprit, write.at)
            core.culprit_core, core.culprit_risc = sender.index, 0
            raise Unanswered("data is overwritten while a link may still be sending it")


@native
def check_write(core: Core, address: int, size: int) -> None:
    """For whatever changes L1."""
    if _owned_by_a_write(core, address, size):
        raise Hazard("data is overwritten while a NoC write is still sending it")
    if core.is_ethernet:
        check_answered(core, core, address, size)


@native
def check_pushed(core: Core, address: int, size: int) -> None:
    """For the pages that a circular buffer's producer hands on."""
    if _owned_by_a_read(core, address, size):
        raise Hazard(
            "tiles are pushed before a barrier has waited for the NoC read that brings them"
        )


@native
def check_popped(core: Core, address: int, size: int) -> None:
    """For the pages that a consumer hands back. A producer that sends them on may do so later."""
    if _owned_by_a_write(core, address, size) and core.culprit_risc == core.agent:
        raise Hazard("tiles are popped while a NoC write may still be sending them")


@native
def check_destination(core: Core, address: int, size: int) -> None:
    """For a transfer into L1. Every worker of a launch has its buffers at the same addresses."""
    for index in range(core.ring_count):
        ring = core.rings[index]
        if ring.address <= address < ring.address + ring.pages * ring.page_bytes < address + size:
            raise Illegal("a NoC transfer runs past the end of a circular buffer")


@native
def _unsettled(core: Core, requests: Requests, risc: Risc) -> bool:
    for index in range(requests.settled, requests.issued):
        transfer = requests.transfers[index & MAX_TRANSFERS - 1]
        if transfer.risc == risc.index and transfer.acknowledged and transfer.kind != ATOMIC:
            _blame(core, transfer)
            return True
    return False


@native
def check_drained(core: Core) -> None:
    """For a RISC that gives its core's interfaces to the base firmware."""
    for index in range(4):
        noc = core.nocs[index >> 1]
        requests = noc.writes if index & 1 else noc.reads
        for number in range(requests.answered, requests.issued):
            transfer = requests.transfers[number & MAX_TRANSFERS - 1]
            if transfer.acknowledged or number >= requests.sent:
                raise EthernetRule("the base firmware is called while a NoC request is under way")


@native
def check_exit(core: Core, risc: Risc) -> None:
    """For a kernel that returns."""
    for noc in range(2):
        if _unsettled(core, core.nocs[noc].reads, risc):
            raise Hazard("the kernel ends with no barrier after a NoC read")
        if _unsettled(core, core.nocs[noc].writes, risc):
            raise Hazard("the kernel ends with no barrier after a NoC write")
