"""Moves packets over links, ports and DRAM channels, and so finds the times of each transfer.

A packet takes a link's virtual channel, and then the link itself for as long as its flits need.
Its head goes on at once (cut-through). A write keeps the virtual channels behind it until the
routers ahead have room for all of it, so one that waits holds up others that go elsewhere. A
read's response may change its virtual channel at each hop, and is taken to hold up nothing.
Requests for reads and answers to writes are one flit each, and cost only their latency.
"""

from ttc.sim.compiled import native
from ttc.sim.noc.events import core_of, next_event_at, numbered, schedule, take_event
from ttc.sim.noc.routes import spread
from ttc.sim.noc.state import (
    BUSY,
    BYTES,
    BYTES_WRITTEN,
    CHANNELS,
    IN,
    MULTICAST,
    MULTICASTS,
    OUT,
    QUEUED,
    READ,
    X_WAY,
    Transfer,
    VirtualChannel,
)
from ttc.sim.state import DRAM_BANK, Chip


@native
def _flits(chip: Chip, transfer: Transfer) -> int:
    return 1 - -transfer.size // chip.timing.link_bytes


@native
def _duration(chip: Chip, transfer: Transfer, link: int) -> int:
    timing, reads = chip.timing, transfer.kind == READ
    rate, least = timing.link_rate, _flits(chip, transfer)
    if link >= CHANNELS:
        channel, rate = (
            chip.network.links[link],
            timing.dram_read_rate if reads else timing.dram_write_rate,
        )
        cycles, channel.remainder = divmod(100 * transfer.size + channel.remainder, rate)
        return cycles
    if reads and link & 3 == OUT and transfer.endpoint >= DRAM_BANK:
        least = max(least, timing.dram_request)
    elif reads and link & 3 == OUT:
        rate = timing.l1_read_rate
    return max(least, (100 * transfer.size + rate // 2) // rate)


@native
def _is_recorded(chip: Chip, transfer: Transfer) -> bool:
    return chip.cores[core_of(transfer)].riscs[transfer.risc].account.stage != 0


@native
def _notify(chip: Chip, transfer: Transfer, time: int) -> None:
    core = core_of(transfer)
    chip.next_at[core] = min(chip.next_at[core], time)


@native
def _virtual_channel(chip: Chip, transfer: Transfer, hop: int) -> VirtualChannel:
    step = int(transfer.path[hop])
    return chip.network.links[step >> 2].virtual[step & 3]


@native
def _acquire(chip: Chip, transfer: Transfer, now: int) -> bool:
    """Takes the next virtual channel. If it cannot yet, the transfer gets an event when it can."""
    virtual = _virtual_channel(chip, transfer, transfer.crossed)
    if virtual.holder == transfer.number:
        return True
    transfer.reached_at = now
    if virtual.holder:
        if virtual.first:
            numbered(chip, virtual.last).behind = transfer.number
        else:
            virtual.first = transfer.number
        virtual.last, transfer.behind = transfer.number, 0
        return False
    virtual.holder = transfer.number
    if virtual.free_at > now:
        schedule(chip.network, virtual.free_at, transfer.number)
    return virtual.free_at <= now


@native
def _release(chip: Chip, transfer: Transfer, time: int) -> None:
    """Passes on the oldest virtual channel that it holds."""
    virtual = _virtual_channel(chip, transfer, transfer.released)
    virtual.holder, virtual.free_at = virtual.first, time
    if virtual.first:
        virtual.first = numbered(chip, virtual.holder).behind
        schedule(chip.network, time, virtual.holder)
    if not transfer.released and transfer.kind != READ:
        transfer.sent_at = time
        _notify(chip, transfer, time)
    transfer.released += 1


@native
def _release_passed(chip: Chip, transfer: Transfer) -> None:
    """Releases each link that the tail will leave whatever happens to the head."""
    room, flits = chip.timing.router_flits, _flits(chip, transfer)
    holds = transfer.kind != READ and transfer.crossed < transfer.length
    while transfer.released < transfer.crossed:
        ahead, time = transfer.crossed - transfer.released, 0
        if holds and room * ahead < flits:
            return
        for hop in range(ahead):
            time = max(time, transfer.ends[transfer.released + hop] - room * hop)
        _release(chip, transfer, time)


@native
def _arrive(chip: Chip, transfer: Transfer, time: int) -> None:
    transfer.lands_at, transfer.answered_at = time, time + transfer.way_back
    _notify(chip, transfer, time)
    if _is_recorded(chip, transfer):
        account = chip.cores[core_of(transfer)].riscs[transfer.risc].account
        varies = transfer.answered_at - transfer.issued_at - transfer.latency
        account.in_dram += transfer.in_dram
        account.in_noc += varies - transfer.in_dram
        account.in_latency += transfer.latency


@native
def _cross(chip: Chip, transfer: Transfer, now: int) -> None:
    timing, number = chip.timing, transfer.path[transfer.crossed] >> 2
    link, duration = chip.network.links[number], _duration(chip, transfer, number)
    start = max(now, link.free_at)
    link.free_at = transfer.ends[transfer.crossed] = start + duration
    transfer.crossed += 1
    _release_passed(chip, transfer)
    if _is_recorded(chip, transfer):
        load = chip.network.loads[number]
        load[BYTES] += transfer.size
        load[BUSY] += duration
        if number >= CHANNELS:
            load[BYTES_WRITTEN] += 0 if transfer.kind == READ else transfer.size
            load[QUEUED] += start - transfer.reached_at
            transfer.in_dram = link.free_at - transfer.reached_at

    onward = timing.noc_port if number & 3 >= IN else timing.noc_hop
    onward = timing.dram_latency if number >= CHANNELS else onward
    transfer.tail_at = max(transfer.tail_at, link.free_at) + onward
    if transfer.crossed < transfer.length:
        schedule(chip.network, start + onward, transfer.number)
    else:
        _arrive(chip, transfer, transfer.tail_at)


@native
def _reserve_tree(chip: Chip, transfer: Transfer, now: int) -> None:
    """A multicast waits for all others in its way, and then for every router to agree."""
    links, count = chip.network.links, spread(chip, transfer)
    for index in range(count):
        now = max(now, links[chip.network.tree[index]].virtual[MULTICASTS].free_at)
    now += transfer.set_up
    end = now + _duration(chip, transfer, X_WAY)
    for index in range(count):
        links[chip.network.tree[index]].virtual[MULTICASTS].free_at = end
    transfer.crossed = 1
    schedule(chip.network, now, transfer.number)


@native
def _cross_tree(chip: Chip, transfer: Transfer, now: int) -> None:
    network, count, receivers = chip.network, spread(chip, transfer), 0
    for index in range(count):
        now = max(now, network.links[network.tree[index]].free_at)
        receivers += 1 if network.tree[index] & 3 == IN else 0
    duration = _duration(chip, transfer, X_WAY)
    responses = receivers * chip.timing.multicast_100_responses // 100
    busy = duration + (responses if transfer.acknowledged else 0)
    for index in range(count):
        number = network.tree[index]
        # The way to the rectangle may run through it, so a link can be listed twice.
        if network.links[number].free_at < now + busy and _is_recorded(chip, transfer):
            network.loads[number, BYTES] += transfer.size
            network.loads[number, BUSY] += busy
        network.links[number].free_at = now + busy
    _release(chip, transfer, now + duration)
    _arrive(chip, transfer, now + duration + transfer.way_there)


@native
def run_network(chip: Chip, horizon: int) -> None:
    """Carries out every event before `horizon`."""
    while next_event_at(chip.network) < horizon:
        now = next_event_at(chip.network)
        transfer = numbered(chip, take_event(chip.network))
        chip.work += 4
        if transfer.kind != MULTICAST:
            if _acquire(chip, transfer, now):
                _cross(chip, transfer, now)
        elif transfer.crossed:
            _cross_tree(chip, transfer, now)
        elif _acquire(chip, transfer, now):
            _reserve_tree(chip, transfer, now)
