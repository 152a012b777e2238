"""Moves each transfer's data and counts it, at the times that `links` has found.

An interface's reads take each step in the order of their issue, and so do its other requests.
"""

from ttc.sim import registers
from ttc.sim.compiled import WORD, Ints, copy_bytes, native
from ttc.sim.noc.routes import is_receiver
from ttc.sim.noc.state import (
    ATOMIC,
    MAX_TRANSFERS,
    MULTICAST,
    READ,
    STAGING_BYTES,
    Interface,
    Requests,
    Transfer,
)
from ttc.sim.polling import wake_pollers
from ttc.sim.state import DRAM_BANK, DRAM_PAGE, NEVER, NOC_FULL, RUNNING, Chip, Core
from ttc.sim.strict.memory import check_landing


@native
def needs_pages(chip: Chip, dram: Ints) -> bool:
    """Whether Python must enlarge DRAM's pool before another transfer can land."""
    return (chip.dram_pages_used + 2) * DRAM_PAGE > len(dram)


@native
def _move_dram(chip: Chip, transfer: Transfer, near: Ints, dram: Ints) -> None:
    pages, done = chip.dram_pages[transfer.endpoint - DRAM_BANK], 0
    while done < transfer.size:
        page, offset = divmod(transfer.remote + done, DRAM_PAGE)
        size = min(transfer.size - done, DRAM_PAGE - offset)
        if transfer.kind != READ and not pages[page]:
            pages[page] = chip.dram_pages_used
            chip.dram_pages_used += 1
        far = pages[page] * DRAM_PAGE + offset
        if transfer.kind == READ:
            copy_bytes(near[done:], dram[far : far + size])
        else:
            copy_bytes(dram[far:], near[done : done + size])
        done += size


@native
def _deliver(chip: Chip, transfer: Transfer, data: Ints, other: Core, now: int) -> None:
    if transfer.kind == ATOMIC:
        word = transfer.remote >> 2
        before = other.l1_words[word]
        other.l1_words[word] = before + transfer.operand & WORD
        transfer.operand = before
    else:
        if other.strict.on:
            check_landing(other, transfer.remote, transfer.size)
        copy_bytes(other.l1[transfer.remote :], data)
    wake_pollers(other, now)
    chip.next_at[other.index] = min(chip.next_at[other.index], now)


@native
def _multicast(chip: Chip, transfer: Transfer, data: Ints, now: int) -> None:
    """`now` is when it reaches its last corner. Leaves the count of receivers in `operand`."""
    low, high, transfer.operand = transfer.corners >> 12, transfer.corners & 0xFFF, 0
    last = low if transfer.noc else high
    for y in range(low >> 6, (high >> 6) + 1):
        for x in range(low & 63, (high & 63) + 1):
            if is_receiver(chip, transfer, y << 6 | x):
                sooner = chip.timing.noc_hop * (abs(x - (last & 63)) + abs(y - (last >> 6)))
                other = chip.cores[chip.endpoints[0, y << 6 | x]]
                _deliver(chip, transfer, data, other, now - sooner)
                transfer.operand += 1
    chip.work += transfer.operand * transfer.size >> 6


@native
def _send(core: Core, noc: Interface, transfer: Transfer) -> None:
    """Takes a write's data out of L1, which may then change."""
    if transfer.kind == ATOMIC:
        noc.counters[registers.POSTED_ATOMICS_SENT] += 0 if transfer.acknowledged else 1
        return
    transfer.staged, noc.staged = noc.staged, noc.staged + transfer.size
    copy_bytes(noc.staging[transfer.staged :], core.l1[transfer.local :][: transfer.size])
    posted = transfer.size != 0 and not transfer.acknowledged
    noc.counters[registers.POSTED_WRITES_SENT if posted else registers.WRITES_SENT] += 1


@native
def _land(chip: Chip, core: Core, noc: Interface, transfer: Transfer, dram: Ints, now: int) -> None:
    near = core.l1[transfer.local :] if transfer.kind == READ else noc.staging[transfer.staged :]
    near = near[: 0 if transfer.kind == ATOMIC else transfer.size]
    if transfer.kind == MULTICAST:
        _multicast(chip, transfer, near, now)
    elif transfer.endpoint >= DRAM_BANK:
        _move_dram(chip, transfer, near, dram)
    elif transfer.kind == READ:
        copy_bytes(near, chip.cores[transfer.endpoint].l1[transfer.remote :][: transfer.size])
    else:
        _deliver(chip, transfer, near, chip.cores[transfer.endpoint], now)
    chip.work += transfer.size >> 6


@native
def _answer(core: Core, noc: Interface, transfer: Transfer, now: int) -> None:
    if transfer.kind == READ:
        noc.counters[registers.READS_DONE] += 1
    elif transfer.kind == ATOMIC:
        core.l1_words[transfer.local >> 2] = transfer.operand
        noc.counters[registers.ATOMICS_DONE] += 1 if transfer.acknowledged else 0
    elif transfer.acknowledged:
        noc.counters[registers.WRITES_DONE] += transfer.operand if transfer.kind == MULTICAST else 1
    for index in range(5):
        risc = core.riscs[index]
        if risc.status == NOC_FULL:
            risc.status, risc.clock = RUNNING, max(risc.clock, now)


@native
def _step(chip: Chip, core: Core, noc: Interface, requests: Requests, dram: Ints, now: int) -> int:
    """Takes one step that is due and returns 0, or else returns when one will be."""
    answer = requests.transfers[requests.answered & MAX_TRANSFERS - 1]
    landing = requests.transfers[requests.landed & MAX_TRANSFERS - 1]
    sending = requests.transfers[requests.sent & MAX_TRANSFERS - 1]
    answered_at = answer.answered_at if requests.answered < requests.landed else NEVER
    lands_at = landing.lands_at if requests.landed < requests.sent else NEVER
    can_send = requests.sent < requests.issued and noc.staged + sending.size <= STAGING_BYTES
    sent_at = sending.sent_at if can_send else NEVER
    if sent_at <= now:
        requests.sent += 1
        _send(core, noc, sending)
    elif lands_at <= now and not needs_pages(chip, dram):
        requests.landed += 1
        _land(chip, core, noc, landing, dram, now)
        if landing.kind != READ:
            requests.disowned = max(requests.disowned, requests.landed)
            noc.staged = noc.staged if requests.landed < requests.sent else 0
        return 0
    elif answered_at <= now:
        requests.answered += 1
        _answer(core, noc, answer, now)
    else:
        return min(sent_at, lands_at, answered_at)
    wake_pollers(core, now)
    return 0


@native
def land_transfers(chip: Chip, core: Core, dram: Ints, now: int) -> int:
    """Does all that is due by `now` to a core's transfers. Returns when more is known to be."""
    soonest = NEVER
    for index in range(4):
        noc = core.nocs[index >> 1]
        requests, due = noc.writes if index & 1 else noc.reads, 0
        while not due and requests.answered < requests.issued:
            due = _step(chip, core, noc, requests, dram, now)
        soonest = min(soonest, due) if due else soonest
    return soonest
