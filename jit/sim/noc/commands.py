"""Checks the command in an interface's buffer, and starts a transfer of it."""

from ttc.sim import registers
from ttc.sim.calls import copy_chain
from ttc.sim.compiled import WORD, native
from ttc.sim.delays import delay
from ttc.sim.hazards import (
    check_answered,
    check_destination,
    check_read,
    check_reserved,
    check_write,
)
from ttc.sim.noc.events import number_of, schedule
from ttc.sim.noc.routes import add_link, latency, link_at, route
from ttc.sim.noc.state import (
    ATOMIC,
    MAX_TRANSFERS,
    MULTICAST,
    OUT,
    READ,
    REQUESTS,
    WRITE,
    Interface,
    Requests,
    Transfer,
)
from ttc.sim.state import DRAM_BANK, NEVER, NOC_FULL, Chip, Core, Risc
from ttc.sim.violations import Illegal, Unmodelled

_SOURCE, _DESTINATION, _CONTROL, _LENGTH = 0, 3, 7, 8
_ACKNOWLEDGED, _LINKED, _LOOPBACK, _VIRTUAL_CHANNEL = 0x10, 0x40, 0x20000, 0xE0C0
_INCREMENT = 0x107C


@native
def _kind(control: int) -> int:
    control &= ~_VIRTUAL_CHANNEL
    if control == _ACKNOWLEDGED:
        return READ
    if control & ~_ACKNOWLEDGED == 1:
        return ATOMIC
    if control & ~_ACKNOWLEDGED == 2:
        return WRITE
    if control & ~(_ACKNOWLEDGED | _LOOPBACK) == 0x122:
        return MULTICAST
    raise Unmodelled("this kind of NoC command")


@native
def _end(core: Core, noc: Interface, buffer: int, end: int) -> int:
    """A command's source or destination, in Wormhole's form: `coordinate << 36 | address`."""
    low, middle = noc.commands[buffer, end], noc.commands[buffer, end + 1]
    if not core.family.noc.wide_addresses:
        return int(middle << 32 | low)
    return int(noc.commands[buffer, end + 2] << 36 | min(middle, 15) << 32 | low)


@native
def _physical(chip: Chip, index: int, coordinate: int) -> int:
    if not 0 <= coordinate < 4096 or chip.endpoints[index, coordinate] < 0:
        raise Illegal("a NoC transfer names a node that is neither a core nor DRAM")
    return int(chip.physical[index, coordinate])


@native
def _reaches_ethernet(chip: Chip, transfer: Transfer) -> bool:
    return chip.workers <= transfer.endpoint < DRAM_BANK and transfer.kind != MULTICAST


@native
def _check_addresses(chip: Chip, core: Core, transfer: Transfer) -> None:
    in_dram = transfer.endpoint >= DRAM_BANK
    core.subject = transfer.local
    if transfer.local + transfer.size > core.l1_size:
        raise Illegal("the local end of a NoC transfer lies outside L1")
    core.subject = transfer.remote
    if not 0 < transfer.size <= core.family.largest_packet:
        raise Illegal("a NoC transfer is empty, or longer than one packet")
    if registers.RAM <= transfer.remote <= WORD and not in_dram:
        raise Unmodelled("a NoC transfer to or from a register")
    far_size = chip.dram_size if in_dram else chip.worker_l1_size
    if _reaches_ethernet(chip, transfer):
        far_size = chip.cores[transfer.endpoint].l1_size
    if transfer.remote + transfer.size > far_size:
        raise Illegal("the remote end of a NoC transfer lies outside that node's memory")
    if transfer.kind == ATOMIC:
        if in_dram or transfer.remote & 15 or transfer.local & 3:
            raise Illegal("a NoC atomic needs a word in L1 that is aligned to 16 bytes")
        return
    alignment = core.family.dram_read_alignment if in_dram and transfer.kind == READ else 16
    if (transfer.local - transfer.remote) & alignment - 1:
        raise Illegal("the two ends of a NoC transfer are not aligned alike")


@native
def _plan_multicast(chip: Chip, core: Core, transfer: Transfer, linked: int) -> int:
    """Returns its last corner. The rest of its tree is found when it has its turn at the port."""
    noc, low, high = core.nocs[transfer.noc], transfer.corners >> 12, transfer.corners & 0xFFF
    first, last = (high, low) if transfer.noc else (low, high)
    across = (high & 63) - (low & 63) + (high >> 6) - (low >> 6)
    transfer.set_up, noc.linked = 0 if noc.linked else chip.timing.multicast_hop * across, linked
    to_first = latency(chip, transfer.noc, core.physical, first)
    transfer.way_there = to_first + chip.timing.noc_hop * across
    add_link(transfer, link_at(transfer.noc, core.physical, OUT), REQUESTS)
    return last


@native
def _plan(chip: Chip, core: Core, transfer: Transfer, far: int, linked: int) -> int:
    """Finds its path, and returns the cycles until its data is ready to start on that."""
    timing, near = chip.timing, core.physical
    transfer.length = transfer.crossed = transfer.released = transfer.tail_at = 0
    transfer.sent_at = transfer.lands_at = transfer.answered_at = NEVER
    transfer.in_dram = transfer.set_up = transfer.staged = 0
    transfer.way_there = latency(chip, transfer.noc, near, far)
    if transfer.kind == MULTICAST:
        far = _plan_multicast(chip, core, transfer, linked)
    elif transfer.kind == READ:
        route(chip, transfer, far, near)
    else:
        route(chip, transfer, near, far)
    back = latency(chip, transfer.noc, far, near)
    transfer.latency = 2 * timing.noc_interface + transfer.set_up + transfer.way_there + back
    transfer.latency += timing.dram_latency if transfer.endpoint >= DRAM_BANK else 0
    transfer.way_back = 0 if transfer.kind == READ else timing.noc_interface + back
    asking = transfer.way_there + timing.noc_interface if transfer.kind == READ else 0
    return timing.noc_interface + asking


@native
def _check_far_end(chip: Chip, core: Core, transfer: Transfer) -> None:
    """For a request that changes the L1 of a core."""
    core.subject = transfer.remote
    if _reaches_ethernet(chip, transfer):
        other = chip.cores[transfer.endpoint]
        check_reserved(other.port, transfer.remote, transfer.size)
        check_answered(core, other, transfer.remote, transfer.size)
    elif transfer.kind != ATOMIC and not core.is_ethernet:
        check_destination(core, transfer.remote, transfer.size)


@native
def _claim_memory(chip: Chip, core: Core, requests: Requests, transfer: Transfer) -> None:
    if transfer.kind != READ and transfer.endpoint < DRAM_BANK:
        _check_far_end(chip, core, transfer)
    core.subject = transfer.local
    if core.is_ethernet and transfer.kind in (READ, ATOMIC):
        check_reserved(core.port, transfer.local, transfer.size)
    if transfer.kind == READ:
        check_destination(core, transfer.local, transfer.size)
        check_write(core, transfer.local, transfer.size)
    elif transfer.kind != ATOMIC:
        check_read(core, transfer.local, transfer.size)
    if requests.issued == requests.disowned:
        requests.low, requests.high = transfer.local, 0
    requests.low = min(requests.low, transfer.local)
    requests.high = max(requests.high, transfer.local + transfer.size)


@native
def start_transfer(chip: Chip, core: Core, risc: Risc, index: int, buffer: int) -> None:
    """Issues the command in one buffer of NoC `index`, or stalls the RISC until there is room."""
    noc = core.nocs[index]
    control, length = noc.commands[buffer, _CONTROL], noc.commands[buffer, _LENGTH]
    kind = _kind(control)
    requests = noc.reads if kind == READ else noc.writes
    if requests.issued - requests.answered == MAX_TRANSFERS:
        risc.status = NOC_FULL
        return
    requests.settled = max(requests.settled, requests.issued - MAX_TRANSFERS + 1)
    requests.disowned = max(requests.disowned, requests.settled)
    local, remote = _end(core, noc, buffer, _SOURCE), _end(core, noc, buffer, _DESTINATION)
    if kind in (READ, ATOMIC):
        local, remote = remote, local
    if _physical(chip, index, local >> 36) != core.physical:
        raise Illegal("the local end of a NoC transfer names another node")
    if kind == ATOMIC and length != _INCREMENT:
        raise Unmodelled("a NoC atomic other than an increment")

    transfer = requests.transfers[requests.issued & MAX_TRANSFERS - 1]
    coordinate = remote >> 36 & 0xFFF if kind == MULTICAST else remote >> 36
    far = _physical(chip, index, coordinate)
    transfer.kind, transfer.endpoint = kind, chip.endpoints[index, coordinate]
    transfer.local, transfer.remote = local & (1 << 36) - 1, remote & (1 << 36) - 1
    transfer.size = 4 if kind == ATOMIC else length
    transfer.operand = noc.commands[buffer, core.family.noc.operand >> 2]
    transfer.acknowledged, transfer.loopback = control & _ACKNOWLEDGED, control & _LOOPBACK
    transfer.noc, transfer.risc = index, risc.index
    copy_chain(transfer.at, risc.at)
    if kind == MULTICAST:
        near = _physical(chip, index, remote >> 48)
        low, high = (far, near) if index else (near, far)
        if low & 63 > high & 63 or low >> 6 > high >> 6:
            raise Unmodelled("a multicast that wraps round the edge of the chip")
        transfer.corners, transfer.endpoint = low << 12 | high, core.index
    _check_addresses(chip, core, transfer)
    _claim_memory(chip, core, requests, transfer)
    if kind == MULTICAST and transfer.corners == core.physical * 0x1001 and not transfer.loopback:
        transfer.size = transfer.acknowledged = 0  # nobody receives it, so no barrier can wait

    slot = requests.issued & MAX_TRANSFERS - 1
    transfer.number = number_of(core.index, index, 0 if kind == READ else 1, slot)
    transfer.issued_at = requests.started_at = max(
        risc.clock + delay(chip), requests.started_at + 1
    )
    ready = transfer.issued_at + _plan(chip, core, transfer, far, control & _LINKED)
    schedule(chip.network, ready, transfer.number)
    requests.issued += 1
    requests.sent += 1 if kind == READ else 0
