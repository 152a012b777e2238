"""`start.S` calls `enter`, then the kernel, then `leave`: also when the kernel is abandoned."""

from ttc.abi.metal import arena
from ttc.abi.metal.wrapping import Wrapping
from ttc.firmware.lib import noc
from ttc.firmware.lib.abi.metal import REPORT, progress, progress_address
from ttc.firmware.lib.clock import record_time
from ttc.firmware.lib.hardware import MOVES_DATA, NOC, RISC, drain_thread
from ttc.firmware.lib.ordering import settle_l1
from ttc.firmware.metal import engines, supervisor
from ttc.lang.intrinsics import store
from ttc.lang.scalars import Ptr, u8


def enter(wrapping: Wrapping) -> None:
    """Make this RISC ready for the kernel."""
    if wrapping.is_supervised:
        for address in range(REPORT, REPORT + arena.CLEARED_BYTES, 4):
            store(address, 0)
    if MOVES_DATA:
        noc.boot()
        if wrapping.shares_nocs:
            _announce(arena.ENTERED)
    else:
        engines.take_over()
    if wrapping.records:
        record_time(REPORT + arena.KERNEL_START)


def leave(wrapping: Wrapping) -> None:
    """Finish what the kernel has under way, and hand this RISC back."""
    if MOVES_DATA:
        _finish_transfers(wrapping)
    else:
        drain_thread()
    if wrapping.records:
        record_time(REPORT + arena.KERNEL_END)
    if not MOVES_DATA:
        if wrapping.is_supervised:
            settle_l1()
        engines.hand_back()
    if wrapping.is_supervised and RISC == "brisc":
        supervisor.supervise(wrapping)
    elif wrapping.is_supervised and RISC in arena.PROGRESS:
        _announce(arena.DONE)


def _finish_transfers(wrapping: Wrapping) -> None:
    """tt-metal's next kernel takes the NoC's counters to be at rest."""
    if wrapping.shares_nocs:
        _announce(arena.RETURNED)
        while progress(arena.PROGRESS["ncrisc" if RISC == "brisc" else "brisc"]) < arena.RETURNED:
            pass
    if wrapping.can_fail:
        noc.close_link(NOC)
    noc.await_everything()


def _announce(state: int) -> None:
    settle_l1()
    Ptr[u8](progress_address())[arena.PROGRESS[RISC]] = state
