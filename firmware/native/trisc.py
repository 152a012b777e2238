"""A TRISC runs its part of the compute thread when BRISC says so.

A launch has two steps because the three share the engines: none may start before all have reset.
"""

from ttc.abi.native import mailbox
from ttc.chips import isa
from ttc.firmware.lib.compute import boot as engines
from ttc.firmware.lib.compute.engine import COMPUTING, WORDS
from ttc.firmware.lib.counters import clear_thread_counts
from ttc.firmware.lib.hardware import drain_thread
from ttc.firmware.native.launch import STATUS, await_word, prepare_kernel, run_kernel
from ttc.lang.intrinsics import TARGET, call_address, load, store, symbol_address
from ttc.lang.kernel import unroll


def main() -> None:
    """Boot the engines, then follow BRISC for ever."""
    if TARGET.chip.features.fuses_tensix_words:
        call_address(symbol_address("stop_fusing"))
    engines.boot()
    while True:
        imply_formats(True)
        drain_thread()
        store(STATUS, mailbox.IDLE)
        await_word(STATUS, mailbox.PREPARE)
        imply_formats(False)
        engines.reset()
        clear_thread_counts(load(mailbox.BUFFER_COUNT))
        prepare_kernel()
        drain_thread()
        store(STATUS, mailbox.IDLE)
        await_word(STATUS, mailbox.GO)
        run_kernel()


def imply_formats(on: bool) -> None:
    """Whether Blackhole's FPU takes the sources' formats from the unpackers. ttc's kernels need it
    off. tt-metal's count on it, and never turn it on, so it is on between kernels."""
    for word in unroll(WORDS.DISABLE_IMPLIED_SRC_FMT if COMPUTING else ()):
        isa.SETC16(setc16_reg=word, setc16_value=int(not on))
