"""Catches the use of memory that a NoC transfer still owns.

A read owns its destination until a RISC has seen it counted, even if it has landed. So a missing
barrier is reported on every schedule, not only on those where the data is late. A write owns its
source until it has landed, or a RISC has seen that it was sent.
"""

from ttc.sim.calls import copy_chain
from ttc.sim.compiled import native
from ttc.sim.noc.state import ATOMIC, MAX_TRANSFERS, Requests, Transfer
from ttc.sim.state import Core, Risc
from ttc.sim.violations import Hazard, Illegal


@native
def _blame(core: Core, transfer: Transfer) -> None:
    copy_chain(core.culprit, transfer.at)
    core.culprit_risc = transfer.risc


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
def check_write(core: Core, address: int, size: int) -> None:
    """For whatever changes L1."""
    if _owned_by_a_write(core, address, size):
        raise Hazard("data is overwritten while a NoC write is still sending it")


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
    """For a transfer into L1. Every core of a launch has its buffers at the same addresses."""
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
def check_exit(core: Core, risc: Risc) -> None:
    """For a kernel that returns."""
    for noc in range(2):
        if _unsettled(core, core.nocs[noc].reads, risc):
            raise Hazard("the kernel ends with no barrier after a NoC read")
        if _unsettled(core, core.nocs[noc].writes, risc):
            raise Hazard("the kernel ends with no barrier after a NoC write")
