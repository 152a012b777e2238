"""The two counts that a circular buffer's producer and consumer show each other.

They live in stream registers, which all five RISCs can read, and which a Tensix thread can write
when its earlier work is done. A TRISC therefore never waits for its engines to push or pop.
"""

from ttc.abi.model import COUNTER_MASK
from ttc.chips import isa
from ttc.firmware.lib.hardware import CHIP, MOVES_DATA, RISC, complete_store
from ttc.lang.intrinsics import store

# A thread keeps its count of buffer n in its register n + 2, and register 1 is scratch. Adding a
# constant to it then takes no RISC-V instruction. The last buffers of Blackhole have no register.
REGISTER_FILE = 0xFFE00000
SCRATCH = 1
FIRST_COUNT = 2
COUNTS = 64 - FIRST_COUNT
STOREREG_BASE = 0xFFB00000


def clear_thread_counts(buffers: int) -> None:
    """Zero this thread's own counts, before a kernel."""
    if RISC != "trisc1":
        for register in range(SCRATCH, FIRST_COUNT + min(buffers, COUNTS)):
            complete_store(REGISTER_FILE + 4 * register, 0)


def difference(ahead: int, behind: int) -> int:
    """How many pages one count is ahead of the other. Counts wrap."""
    return (ahead - behind) & COUNTER_MASK


def publish(counter: int, buffer: int, total: int, added: int) -> None:
    """Set `counter` to `total`, which is `added` more than it was."""
    if MOVES_DATA:
        store(counter, total)
        return
    register = FIRST_COUNT + buffer if buffer < COUNTS else SCRATCH
    if buffer < COUNTS:
        isa.SETDMAREG(result_half_reg=2 * SCRATCH, new_value=added)
        isa.ADDDMAREG(result_reg_index=register, op_a_reg_index=register, op_b_reg_index=SCRATCH)
    else:
        isa.SETDMAREG(result_half_reg=2 * SCRATCH, new_value=total & COUNTER_MASK)
    done = isa.CONDITIONS[CHIP.family]
    engines = done.packers if RISC == "trisc2" else done.unpackers
    isa.STALLWAIT(wait_res=engines, stall_res=isa.STALL_THCON | isa.STALL_SYNC)
    isa.STOREREG(reg_addr=(counter - STOREREG_BASE) // 4, tdma_data_reg_index=register)
