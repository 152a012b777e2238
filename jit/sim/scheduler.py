"""The main loop.

Each RISC and each Tensix thread has its own clock. A round takes the earliest moment at which
anything can happen, and lets everything run to a horizon a little beyond it. Whatever waits is
woken with the time of its cause, so the slack of a round does not add up.
"""

from ttc.sim.compiled import Ints, native
from ttc.sim.delays import delay
from ttc.sim.noc import land_transfers
from ttc.sim.riscv import run_risc
from ttc.sim.state import DRAM_PAGE, MAX_CORES, NEVER, RUNNING, Chip, Core
from ttc.sim.tensix.thread import run_threads

_ROUND = 96
_WORK_PER_CALL = 8_000_000  # a few hundredths of a second


@native
def _run_core(chip: Chip, core: Core, dram: Ints, horizon: int) -> int:
    """Returns when the core next has anything to do."""
    land_transfers(chip, core, dram, chip.next_at[core.index])
    while True:
        for index in range(5):
            risc = core.riscs[index]
            if risc.status == RUNNING and risc.clock < horizon:
                risc.clock += delay(chip)
                run_risc(chip, core, risc, horizon)
        soonest = run_threads(chip, core, horizon)
        for index in range(5):
            if core.riscs[index].status == RUNNING:
                soonest = min(soonest, core.riscs[index].clock)
        if soonest >= horizon:
            return min(soonest, land_transfers(chip, core, dram, 0))


@native
def run(chip: Chip, dram: Ints, until: int) -> None:
    """Stops early when all is asleep, when DRAM needs more pages, and to let Python see Ctrl-C."""
    enough = chip.work + chip.instructions + _WORK_PER_CALL
    while chip.work + chip.instructions < enough:
        soonest = NEVER
        for index in range(MAX_CORES):
            soonest = min(soonest, chip.next_at[index])
        if soonest == NEVER or (chip.dram_pages_used + 2) * DRAM_PAGE > len(dram):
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
