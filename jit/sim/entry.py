"""The one compiled function that Python calls."""

from ttc.sim.bus import load_register, store_register
from ttc.sim.compiled import Ints, native
from ttc.sim.polling import wake_pollers
from ttc.sim.riscv import run_risc
from ttc.sim.scheduler import run
from ttc.sim.state import Chip

RUN, LOAD, STORE, WAKE, STEP = range(5)


@native
def enter(chip: Chip, dram: Ints, request: int, address: int, value: int) -> int:
    """RUN goes on until cycle `value`. The rest act on the current core: STEP runs one
    instruction of RISC `value`, and LOAD and STORE reach a register as the host."""
    core, host = chip.cores[chip.current], chip.host
    host.clock = chip.now
    if request == LOAD:
        return load_register(chip, core, host, address)
    if request == STORE:
        store_register(chip, core, host, address, value)
    elif request == STEP:
        run_risc(chip, core, core.riscs[value], core.riscs[value].clock + 1)
    elif request == WAKE:
        wake_pollers(core, chip.now)
        chip.next_at[chip.current] = min(chip.next_at[chip.current], chip.now)
    else:
        run(chip, dram, value)
    return 0
