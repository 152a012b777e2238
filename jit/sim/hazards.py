"""Catches the use of memory that a NoC transfer still owns.

A read owns its destination until a core has seen it counted, even if it has landed. So a missing
barrier is reported on every schedule, not only on those where the data is late.
"""

from ttc.sim.calls import copy_chain
from ttc.sim.compiled import native
from ttc.sim.state import ATOMIC, MAX_TRANSFERS, Channel, Core, Tile, Transfer
from ttc.sim.violations import Hazard


@native
def _blame(tile: Tile, transfer: Transfer) -> None:
    copy_chain(tile.culprit, transfer.at)
    tile.culprit_core = transfer.core


@native
def _owned(tile: Tile, channel: Channel, first: int, address: int, size: int) -> bool:
    if first == channel.issued or address >= channel.high or address + size <= channel.low:
        return False
    for index in range(first, channel.issued):
        transfer = channel.transfers[index & MAX_TRANSFERS - 1]
        shared = min(address + size, transfer.local + transfer.size) - max(address, transfer.local)
        if shared > 0 and transfer.kind != ATOMIC:
            _blame(tile, transfer)
            return True
    return False


@native
def _owned_by_a_read(tile: Tile, address: int, size: int) -> bool:
    for noc in range(2):
        reads = tile.nocs[noc].reads
        if _owned(tile, reads, reads.settled, address, size):
            return True
    return False


@native
def check_read(tile: Tile, address: int, size: int) -> None:
    if _owned_by_a_read(tile, address, size):
        raise Hazard("data is used before a barrier has waited for the NoC read that brings it")


@native
def check_arrived(tile: Tile, address: int, size: int) -> None:
    """For a store or a packer. One NoC read may follow another to the same place."""
    if _owned_by_a_read(tile, address, size):
        raise Hazard("data is written before a barrier has waited for a NoC read to its place")


@native
def check_write(tile: Tile, address: int, size: int) -> None:
    for noc in range(2):
        writes = tile.nocs[noc].writes
        if _owned(tile, writes, writes.landed, address, size):
            raise Hazard("data is overwritten while a NoC write is still sending it")


@native
def _unsettled(tile: Tile, channel: Channel, core: Core) -> bool:
    for index in range(channel.settled, channel.issued):
        transfer = channel.transfers[index & MAX_TRANSFERS - 1]
        if transfer.core == core.index and transfer.acknowledged and transfer.kind != ATOMIC:
            _blame(tile, transfer)
            return True
    return False


@native
def check_exit(tile: Tile, core: Core) -> None:
    for noc in range(2):
        if _unsettled(tile, tile.nocs[noc].reads, core):
            raise Hazard("the kernel ends with no barrier after a NoC read")
        if _unsettled(tile, tile.nocs[noc].writes, core):
            raise Hazard("the kernel ends with no barrier after a NoC write")
