"""The one compiled function that Python calls."""

from ttc.sim.bus import load_register, store_register
from ttc.sim.compiled import Ints, native
from ttc.sim.ethernet.base_firmware import call_entry
from ttc.sim.hazards import check_reserved
from ttc.sim.noc.links import run_network
from ttc.sim.polling import wake_pollers
from ttc.sim.riscv import run_risc
from ttc.sim.scheduler import run, run_mesh
from ttc.sim.state import NEVER, Chip, slices_at
from ttc.sim.strict.memory import check_landing

RUN, RUN_MESH, EMPTY_NETWORK, LOAD, STORE, WAKE, STEP, NOTE_WRITE, START = range(9)


@native
def enter(chip: Chip, dram: Ints, request: int, address: int, value: int) -> int:
    """RUN goes on until cycle `value`, as does RUN_MESH for the `Slices` at `address`.
    EMPTY_NETWORK finds the times of all transfers.

    The rest act on the current core: STEP runs one instruction of RISC `value`, LOAD and STORE
    reach a register as the host, NOTE_WRITE checks the host's write to L1, and START runs an
    Ethernet core from `address`.
    """
    core, host = chip.cores[chip.current], chip.host
    host.clock = chip.now
    if request == RUN_MESH:
        return run_mesh(slices_at(address), value)
    if request == LOAD:
        return load_register(chip, core, host, address)
    if request == STORE:
        store_register(chip, core, host, address, value)
    elif request == STEP:
        run_risc(chip, core, core.riscs[value], core.riscs[value].clock + 1)
    elif request == EMPTY_NETWORK:
        run_network(chip, NEVER)
    elif request == NOTE_WRITE:
        if core.is_ethernet:
            check_reserved(core.port, address, value)
        check_landing(core, address, value)
    elif request == START:
        call_entry(chip, core, address)
    elif request == WAKE:
        wake_pollers(core, chip.now)
        chip.next_at[chip.current] = min(chip.next_at[chip.current], chip.now)
    else:
        run(chip, dram, value)
    return 0
