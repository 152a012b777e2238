"""What the three Tensix threads have in common: options, waits and writes to the settings."""

from collections.abc import Callable

from ttc.chips import isa
from ttc.chips.registers import REGISTERS, Setting, byte_writes
from ttc.lang.intrinsics import (
    TARGET,
    assume_at_start,
    current_thread,
    native,
    refuse,
    require,
    thread_option,
)
from ttc.lang.kernel import unroll

UNPACKING = TARGET.risc == "trisc0"
COMPUTING = TARGET.risc == "trisc1"
PACKING = TARGET.risc == "trisc2"

WORDS = REGISTERS[TARGET.chip.family]
IDLE = isa.CONDITIONS[TARGET.chip.family]

SCRATCH_REGISTER = 0  # of the scalar unit


def fidelity() -> int:
    """In how many passes the matrix unit multiplies. Each takes in more bits of the factors."""
    # Wormhole's adder goes wrong when an fp32 sum cancels to one unit in its last place, which
    # the tiny terms of a fourth pass make likely enough to meet.
    passes: object = thread_option("fidelity", 3 if dst_is_fp32() and not TARGET.blackhole else 4)
    if isinstance(passes, bool) or not isinstance(passes, int) or passes not in (1, 2, 3, 4):
        refuse("E0350", f"`fidelity` must be 1, 2, 3 or 4, not {passes!r}")
    return passes


def dst_is_fp32() -> bool:
    """Whether Dst holds fp32 numbers. If not, it holds twice as many in bf16."""
    wide: object = thread_option("fp32_accumulate", None)
    if wide is None:  # whoever pays for an fp32 buffer does not want it rounded to bf16
        wide = native("blocks.store:declares_fp32")
    if not isinstance(wide, bool):
        refuse("E0350", f"`fp32_accumulate` must be True or False, not {wide!r}")
    return wide


def in_compute_thread(what: str) -> None:
    if current_thread() != "compute":
        refuse(
            "E0351",
            f"{what} belongs in the compute thread",
            "move it into the function marked `@ttc.compute`",
        )


def need(
    key: str, set_up: Callable[..., None], wanted: tuple[object, ...], at_start: tuple[object, ...]
) -> None:
    """Have `set_up(*wanted)` hold. The firmware runs `set_up(*at_start)` before each kernel."""
    assume_at_start(key, set_up, *at_start)
    require(key, set_up, *wanted)


def stall(blocked: int, until: int) -> None:
    isa.STALLWAIT(stall_res=blocked | isa.BLOCK_SYNC, wait_res=until)


def change_settings(user: int, *changes: tuple[Setting, int]) -> None:
    """Change some settings, once the unit that reads them, `user`, has finished with the old."""
    stall(isa.BLOCK_CONFIG, user)
    for word, byte, mask, value in unroll(byte_writes(*changes)):
        isa.RMWCIB[byte](cfg_reg_addr=word, mask=mask, data=value)


def write_address(user: int, word: int, line: int, flags: int = 0) -> None:
    """Point an unpacker or a packer at L1. `flags` go in the word's high half."""
    isa.SETDMAREG(result_half_reg=2 * SCRATCH_REGISTER, new_value=line & 0xFFFF)
    isa.SETDMAREG(result_half_reg=2 * SCRATCH_REGISTER + 1, new_value=line >> 16 | flags)
    stall(isa.BLOCK_CONFIG, user | IDLE.scalar)
    isa.WRCFG(cfg_reg=word, gpr_address=SCRATCH_REGISTER)
    isa.NOP()  # the write takes two cycles
    if UNPACKING and not TARGET.blackhole:
        isa.NOP()  # and a third to reach Wormhole's unpackers
