"""The main loop.

Each RISC and each Tensix thread has its own clock. A round takes the earliest moment at which
anything can happen, and lets every core, and then the network, run to a horizon a little beyond it.
Whatever waits is woken with the time of its cause, so the slack of a round does not add up.
"""

from ttc.sim.compiled import Ints, native
from ttc.sim.delays import delay
from ttc.sim.noc.events import next_event_at
from ttc.sim.noc.landing import land_transfers, needs_pages
from ttc.sim.noc.links import run_network
from ttc.sim.riscv import run_risc
from ttc.sim.state import MAX_CORES, NEVER, RUNNING, Chip, Core
from ttc.sim.tensix.thread import run_threads

_ROUND = 96


@native
def _run_core(chip: Chip, core: Core, dram: Ints, horizon: int) -> int:
    """Returns when the core next has anything to do. Its RISCs stop at each of its landings."""
    soonest = chip.next_at[core.index]
    while soonest < horizon and not needs_pages(chip, dram):
        soonest = land_transfers(chip, core, dram, soonest)
        limit = min(soonest, horizon)
        for index in range(5):
            risc = core.riscs[index]
            if risc.status == RUNNING and risc.clock < limit:
                risc.clock += delay(chip)
                run_risc(chip, core, risc, limit)
        soonest = min(soonest, run_threads(chip, core, limit))
        for index in range(5):
            if core.riscs[index].status == RUNNING:
                soonest = min(soonest, core.riscs[index].clock)
    return int(soonest)


@native
def run(chip: Chip, dram: Ints, until: int) -> None:
    """Stops early when all is asleep, at `chip.work_limit`, and when Python has something to do:
    to find DRAM more pages, or to take the accounts of kernels that have all ended."""
    ledger = chip.ledger
    while chip.work + chip.instructions < chip.work_limit and (ledger.open or not ledger.closed):
        soonest = next_event_at(chip.network)
        for index in range(MAX_CORES):
            soonest = min(soonest, chip.next_at[index])
        if soonest == NEVER or needs_pages(chip, dram):
            return
        if soonest >= until:
            chip.now = max(chip.now, until)
            return
        horizon = soonest + _ROUND
        chip.now = max(chip.now, horizon)
        chip.work += 32
        for index in range(MAX_CORES):
            if chip.next_at[index] < horizon:
                chip.current = index
                chip.next_at[index] = _run_core(chip, chip.cores[index], dram, horizon)
        run_network(chip, horizon)
