"""NCRISC runs the reader when BRISC says so."""

from ttc.abi.native import mailbox
from ttc.firmware.lib import noc
from ttc.firmware.native.launch import STATUS, await_word, prepare_kernel, run_kernel
from ttc.lang.intrinsics import store


def main() -> None:
    """Boot, then follow BRISC for ever."""
    noc.boot()
    while True:
        store(STATUS, mailbox.IDLE)
        await_word(STATUS, mailbox.PREPARE)
        prepare_kernel()
        store(STATUS, mailbox.IDLE)
        await_word(STATUS, mailbox.GO)
        run_kernel()
