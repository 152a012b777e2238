"""The two networks on chip: checks a command, times it, and moves its data when it lands."""

from ttc.sim import registers
from ttc.sim.calls import copy_chain
from ttc.sim.compiled import WORD, Ints, native
from ttc.sim.delays import delay
from ttc.sim.hazards import check_read, check_write
from ttc.sim.polling import wake_pollers
from ttc.sim.state import (
    ATOMIC,
    DRAM_BANK,
    DRAM_PAGE,
    MAX_TRANSFERS,
    MULTICAST,
    NEVER,
    NOC_FULL,
    READ,
    RUNNING,
    WRITE,
    Chip,
    Core,
    Interface,
    Requests,
    Risc,
    Transfer,
)
from ttc.sim.violations import Illegal, Unmodelled

_SOURCE, _DESTINATION, _CONTROL, _LENGTH = 0, 3, 7, 8
_ACKNOWLEDGED, _LOOPBACK, _VIRTUAL_CHANNEL = 0x10, 0x20000, 0xE0C0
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
        raise Illegal("a NoC transfer names a node that is neither a worker nor DRAM")
    return int(chip.physical[index, coordinate])


@native
def _latency(chip: Chip, core: Core, index: int, start: int, end: int) -> int:
    """Each NoC is a torus that runs one way: NoC 0 right and down, NoC 1 left and up."""
    if index:
        start, end = end, start
    hops = ((end & 63) - (start & 63)) % chip.width + ((end >> 6) - (start >> 6)) % chip.height
    return core.timing.noc_ends + core.timing.noc_hop * hops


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
    if transfer.remote + transfer.size > (chip.dram_size if in_dram else core.l1_size):
        raise Illegal("the remote end of a NoC transfer lies outside that node's memory")
    if transfer.kind == ATOMIC:
        if in_dram or transfer.remote & 15 or transfer.local & 3:
            raise Illegal("a NoC atomic needs a word in L1 that is aligned to 16 bytes")
        return
    alignment = core.family.dram_read_alignment if in_dram and transfer.kind == READ else 16
    if (transfer.local - transfer.remote) & alignment - 1:
        raise Illegal("the two ends of a NoC transfer are not aligned alike")


@native
def _schedule(chip: Chip, core: Core, requests: Requests, transfer: Transfer, arrives: int) -> None:
    due = max(arrives, requests.free_at) + transfer.size // core.timing.link_bytes + 1
    if transfer.endpoint >= DRAM_BANK:
        bank = transfer.endpoint - DRAM_BANK
        busy = transfer.size // core.timing.dram_bytes
        chip.dram_free_at[bank] = max(arrives, chip.dram_free_at[bank]) + busy
        due = max(due, chip.dram_free_at[bank])
    transfer.due = requests.free_at = due
    if requests.issued == (requests.settled if transfer.kind == READ else requests.landed):
        requests.low, requests.high = transfer.local, 0
    requests.low = min(requests.low, transfer.local)
    requests.high = max(requests.high, transfer.local + transfer.size)
    requests.issued += 1


@native
def start_transfer(chip: Chip, core: Core, risc: Risc, index: int, buffer: int) -> None:
    """Issues the command in one buffer of NoC `index`, or stalls the RISC until there is room."""
    noc = core.nocs[index]
    control, length = noc.commands[buffer, _CONTROL], noc.commands[buffer, _LENGTH]
    kind = _kind(control)
    requests = noc.reads if kind == READ else noc.writes
    if requests.issued - requests.landed == MAX_TRANSFERS:
        risc.status = NOC_FULL
        return
    requests.settled = max(requests.settled, requests.issued - MAX_TRANSFERS + 1)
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
    transfer.risc = risc.index
    copy_chain(transfer.at, risc.at)
    if kind == MULTICAST:
        near = _physical(chip, index, remote >> 48)
        low, high = (far, near) if index else (near, far)
        if low & 63 > high & 63 or low >> 6 > high >> 6:
            raise Unmodelled("a multicast that wraps round the edge of the chip")
        transfer.corners, transfer.endpoint = low << 12 | high, core.index
    _check_addresses(chip, core, transfer)
    core.subject = transfer.local
    if kind == READ:
        check_write(core, transfer.local, transfer.size)
    elif kind != ATOMIC:
        check_read(core, transfer.local, transfer.size)
    if kind == MULTICAST and transfer.corners == core.physical * 0x1001 and not transfer.loopback:
        transfer.size = transfer.acknowledged = 0  # nobody receives it, so no barrier can wait

    arrives = risc.clock + _latency(chip, core, index, core.physical, far) + delay(chip)
    if kind == READ or transfer.endpoint >= DRAM_BANK:
        arrives += _latency(chip, core, index, far, core.physical)
    _schedule(chip, core, requests, transfer, arrives)


@native
def _copy(into: Ints, source: Ints) -> None:
    into = into[: len(source)]
    for index in range(len(source)):
        into[index] = source[index]


@native
def _move_dram(chip: Chip, core: Core, transfer: Transfer, dram: Ints) -> None:
    pages, done = chip.dram_pages[transfer.endpoint - DRAM_BANK], 0
    while done < transfer.size:
        page, offset = divmod(transfer.remote + done, DRAM_PAGE)
        size = min(transfer.size - done, DRAM_PAGE - offset)
        if transfer.kind != READ and not pages[page]:
            pages[page] = chip.dram_pages_used
            chip.dram_pages_used += 1
        far, near = pages[page] * DRAM_PAGE + offset, transfer.local + done
        if transfer.kind == READ:
            _copy(core.l1[near:], dram[far : far + size])
        else:
            _copy(dram[far:], core.l1[near : near + size])
        done += size


@native
def _move_l1(chip: Chip, core: Core, transfer: Transfer, other: Core) -> None:
    near, far = transfer.local, transfer.remote
    if transfer.kind == READ:
        _copy(core.l1[near:], other.l1[far : far + transfer.size])
        return
    if transfer.kind == ATOMIC:
        before = other.l1_words[far >> 2]
        other.l1_words[far >> 2] = before + transfer.operand & WORD
        core.l1_words[near >> 2] = before
    else:
        _copy(other.l1[far:], core.l1[near : near + transfer.size])
    wake_pollers(other, transfer.due)
    chip.next_at[other.index] = min(chip.next_at[other.index], transfer.due)


@native
def _land(chip: Chip, core: Core, noc: Interface, transfer: Transfer, dram: Ints) -> None:
    receivers = 1
    if transfer.kind == MULTICAST:
        receivers, low, high = 0, transfer.corners >> 12, transfer.corners & 0xFFF
        for y in range(low >> 6, (high >> 6) + 1):
            for x in range(low & 63, (high & 63) + 1):
                other = chip.endpoints[0, x + 64 * y]
                if 0 <= other < DRAM_BANK and (other != core.index or transfer.loopback):
                    _move_l1(chip, core, transfer, chip.cores[other])
                    receivers += 1
    elif transfer.endpoint >= DRAM_BANK:
        _move_dram(chip, core, transfer, dram)
    else:
        _move_l1(chip, core, transfer, chip.cores[transfer.endpoint])
    chip.work += receivers * transfer.size >> 6

    if transfer.kind == READ:
        counter = registers.READS_DONE
    elif transfer.kind == ATOMIC:
        counter = registers.ATOMICS_DONE if transfer.acknowledged else registers.POSTED_ATOMICS_SENT
    elif transfer.acknowledged or not transfer.size:
        counter = registers.WRITES_SENT
        noc.counters[registers.WRITES_DONE] += receivers
    else:
        counter = registers.POSTED_WRITES_SENT
    noc.counters[counter] += 1
    wake_pollers(core, transfer.due)
    for index in range(5):
        risc = core.riscs[index]
        if risc.status == NOC_FULL:
            risc.status, risc.clock = RUNNING, max(risc.clock, transfer.due)


@native
def land_transfers(chip: Chip, core: Core, dram: Ints, now: int) -> int:
    """Lands a core's transfers that are due by `now`. Returns when the next one is."""
    soonest = NEVER
    for index in range(4):
        noc = core.nocs[index >> 1]
        requests = noc.writes if index & 1 else noc.reads
        while requests.landed < requests.issued:
            transfer = requests.transfers[requests.landed & MAX_TRANSFERS - 1]
            if transfer.due > now or (chip.dram_pages_used + 2) * DRAM_PAGE > len(dram):
                soonest = min(soonest, transfer.due)
                break
            requests.landed += 1
            _land(chip, core, noc, transfer, dram)
    return soonest
