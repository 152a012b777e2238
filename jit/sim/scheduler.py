"""The main loop.

Each RISC and each Tensix thread has its own clock. A round takes the earliest moment at which
anything can happen, and lets every core, and then the network, run to a horizon a little beyond it.
Whatever waits is woken with the time of its cause, so the slack of a round does not add up.

The chips of a mesh take turns to run a slice of time, which starts at the earliest moment at which
anything can happen on any of them. A slice and a round together are no longer than a link's
latency, so what one chip sends never lands in the past of another.
"""

from ttc.sim.compiled import Ints, native
from ttc.sim.delays import delay
from ttc.sim.ethernet.base_firmware import await_yield
from ttc.sim.ethernet.transmit import serve_link
from ttc.sim.noc.events import next_event_at
from ttc.sim.noc.landing import land_transfers, needs_pages
from ttc.sim.noc.links import run_network
from ttc.sim.riscv import run_risc
from ttc.sim.state import NEVER, RUNNING, Chip, Core, Slices, chip_at, pool_at
from ttc.sim.tensix.thread import run_threads

ROUND = 96


@native
def _run_core(chip: Chip, core: Core, dram: Ints, horizon: int) -> int:
    """Returns when the core next has anything to do. Its RISCs stop at each of its landings."""
    soonest = chip.next_at[core.index]
    while soonest < horizon and not needs_pages(chip, dram):
        now, soonest = soonest, land_transfers(chip, core, dram, soonest)
        if core.is_ethernet:
            soonest = min(soonest, serve_link(chip, core, now))
        limit = min(soonest, horizon)
        for index in range(5):
            risc = core.riscs[index]
            if risc.status == RUNNING and risc.clock < limit:
                risc.clock += delay(chip)
                run_risc(chip, core, risc, limit)
        if core.is_ethernet:
            soonest = min(soonest, serve_link(chip, core, now), await_yield(core, now))
        else:
            soonest = min(soonest, run_threads(chip, core, limit))
        for index in range(5):
            if core.riscs[index].status == RUNNING:
                soonest = min(soonest, core.riscs[index].clock)
    return int(soonest)


@native
def _next_moment(chip: Chip) -> int:
    soonest, next_at = next_event_at(chip.network), chip.next_at[: chip.core_count]
    for index in range(len(next_at)):
        soonest = min(soonest, next_at[index])
    return soonest


@native
def _needs_python(chip: Chip, dram: Ints) -> bool:
    """To find DRAM more pages, or to take the accounts of kernels that have all ended."""
    return needs_pages(chip, dram) or (chip.ledger.closed != 0 and not chip.ledger.open)


@native
def run(chip: Chip, dram: Ints, until: int) -> None:
    """Stops early when all is asleep, at `chip.work_limit`, and when Python has work to do."""
    while chip.work + chip.instructions < chip.work_limit and not _needs_python(chip, dram):
        soonest = _next_moment(chip)
        if soonest == NEVER:
            return
        if soonest >= until:
            chip.now = max(chip.now, until)
            return
        horizon = soonest + ROUND
        chip.now = max(chip.now, horizon)
        chip.work += 32
        for index in range(chip.core_count):
            if chip.next_at[index] < horizon:
                chip.current = index
                chip.next_at[index] = _run_core(chip, chip.cores[index], dram, horizon)
        run_network(chip, horizon)


@native
def run_mesh(slices: Slices, until: int) -> bool:
    """As `run`, for every chip. True means that the current one needs Python, and is to go on."""
    while True:
        while slices.current < slices.chip_count:
            chip = chip_at(slices.chips[slices.current])
            dram, work = pool_at(chip.dram_address, chip.dram_bytes), chip.work + chip.instructions
            run(chip, dram, slices.end)
            slices.work_left -= chip.work + chip.instructions - work
            if _needs_python(chip, dram):
                return True
            slices.current += 1
        soonest = NEVER
        for index in range(slices.chip_count):
            soonest = min(soonest, _next_moment(chip_at(slices.chips[index])))
        if soonest == NEVER or slices.end == until or slices.work_left <= 0:
            return False
        slices.current, slices.end = 0, min(soonest + slices.length, until)
