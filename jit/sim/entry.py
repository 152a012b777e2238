"""The one compiled function that Python calls."""

from ttc.sim.bus import load_register, store_register
from ttc.sim.compiled import Ints, native
from ttc.sim.polling import wake_pollers
from ttc.sim.riscv import run_core
from ttc.sim.scheduler import run
from ttc.sim.state import Chip

RUN, LOAD, STORE, WAKE, STEP = range(5)


@native
def enter(chip: Chip, dram: Ints, request: int, address: int, value: int) -> int:
    """RUN goes on until cycle `value`. The rest act on the current tile: STEP runs one
    instruction of core `value`, and LOAD and STORE reach a register as the host."""
    tile, host = chip.tiles[chip.current], chip.host
    host.clock = chip.now
    if request == LOAD:
        return load_register(chip, tile, host, address)
    if request == STORE:
        store_register(chip, tile, host, address, value)
    elif request == STEP:
        run_core(chip, tile, tile.cores[value], tile.cores[value].clock + 1)
    elif request == WAKE:
        wake_pollers(tile, chip.now)
        chip.next_at[chip.current] = min(chip.next_at[chip.current], chip.now)
    else:
        run(chip, dram, value)
    return 0
