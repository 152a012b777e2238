"""What the three Tensix threads have in common: options, waits and writes to the settings."""

from collections.abc import Callable

from ttc.chips import isa
from ttc.chips.formats import Format, bf16, bfp4, bfp8, fp32, int32, tf32, uint16, uint32
from ttc.chips.registers import REGISTERS, Setting, byte_writes
from ttc.lang.intrinsics import (
    TARGET,
    assume_at_start,
    current_thread,
    refuse,
    require,
    thread_option,
)
from ttc.lang.kernel import unroll
from ttc.lang.planning import declared_formats

UNPACKING = TARGET.risc == "trisc0"
COMPUTING = TARGET.risc == "trisc1"
PACKING = TARGET.risc == "trisc2"

FEATURES = TARGET.chip.features
WORDS = REGISTERS[TARGET.chip.family]
IDLE = isa.CONDITIONS[TARGET.chip.family]

_KNOWN = (bf16, fp32, tf32, bfp8, bfp4, int32, uint32, uint16)

SCRATCH_REGISTER = 0  # of the scalar unit


def fidelity() -> int:
    """In how many passes the FPU multiplies. Each takes in more bits of the factors."""
    # The tiny terms of a fourth pass make the erratum likely enough to meet.
    usual = 3 if dst_is_fp32() and FEATURES.fp32_sum_erratum else 4
    passes: object = thread_option("fidelity", usual)
    if isinstance(passes, bool) or not isinstance(passes, int) or passes not in (1, 2, 3, 4):
        refuse("E0350", f"`fidelity` must be 1, 2, 3 or 4, not {passes!r}")
    return passes


def dst_is_fp32() -> bool:
    """Whether Dst holds fp32 numbers. If not, it holds twice as many in bf16."""
    wide: object = thread_option("fp32_accumulate", None)
    if wide is None:  # whoever pays for 32 bits in a buffer does not want them rounded to bf16
        formats = declared_formats()
        only_integers = all([format.kind == "integer" for format in formats])  # noqa: C419
        wide = fp32 in formats or tf32 in formats or (only_integers and len(formats) > 0)
    if not isinstance(wide, bool):
        refuse("E0350", f"`fp32_accumulate` must be True or False, not {wide!r}")
    return wide


def require_known(format: Format, unsigned: bool = False) -> None:
    """Refuse a format that the engines have no settings for. Few calls take `unsigned` ones."""
    if format not in _KNOWN:
        refuse("E0356", f"the compute thread cannot take {format.name}", "use bf16, fp32 or bfp8")
    if not (format.signed or unsigned):
        refuse("E0356", f"this call cannot take {format.name}", "a block's `store` converts it")


def in_compute_thread(what: str) -> None:
    """Refuse `what` in any other thread."""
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
    """Hold back the instructions for the `blocked` units until the conditions of `IDLE` hold."""
    isa.STALLWAIT(stall_res=blocked | isa.STALL_SYNC, wait_res=until)


def change_settings(user: int, *changes: tuple[Setting, int]) -> None:
    """Change some settings, once the unit that reads them, `user`, has finished with the old."""
    stall(isa.STALL_CFG, user)
    for word, byte, mask, value in unroll(byte_writes(*changes)):
        isa.RMWCIB[byte](cfg_reg_addr=word, mask=mask, data=value)


def write_address(user: int, address: Setting, line: int, flags: int = 0) -> None:
    """Point an unpacker or a packer at L1. `flags` go in the word's high half."""
    isa.SETDMAREG(result_half_reg=2 * SCRATCH_REGISTER, new_value=line & 0xFFFF)
    isa.SETDMAREG(result_half_reg=2 * SCRATCH_REGISTER + 1, new_value=line >> 16 | flags)
    stall(isa.STALL_CFG, user | IDLE.thcon)
    isa.WRCFG(cfg_reg=address.word, gpr_address=SCRATCH_REGISTER)
    isa.NOP()  # the write takes two cycles
    if UNPACKING and FEATURES.slow_unpacker_config:
        isa.NOP()
