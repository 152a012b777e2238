"""Which core this is, and the rules that make its view of memory agree with the others'."""

from ttc.chips import mailbox
from ttc.lang.intrinsics import TARGET, consume, load, machine_word, store

CHIP = TARGET.chip
CORE = TARGET.core
MOVES_DATA = CORE in ("brisc", "ncrisc", "erisc")
REPORT = mailbox.report_address(CORE)

FENCE = 0x0FF0000F
THREAD_DONE = 0xFFE80004
RISC_MAILBOXES = {"trisc0": 0xFFEC1000, "trisc1": 0xFFEC2000, "trisc2": 0xFFEC3000}


def refresh_l1() -> None:
    """Let later loads see what others wrote to L1. Only Blackhole has a data cache to empty."""
    if TARGET.blackhole:
        machine_word(FENCE)


def poll(address: int) -> int:
    """The word of L1 at `address`, which another core or the NoC may have changed."""
    refresh_l1()
    return load(address)


def complete_store(address: int, value: int) -> None:
    """Store, and wait until it has landed: stores to different regions may pass each other."""
    store(address, value)
    consume(load(address))


def settle_l1() -> None:
    """Wait until this core's stores to L1 have landed. They land in order, so one more tells."""
    complete_store(REPORT + mailbox.SCRATCH, 0)


def drain_thread() -> None:
    """Wait until this TRISC's Tensix thread has finished all that it was given."""
    complete_store(THREAD_DONE, 0)


def send_word(core: str, value: int) -> None:
    """Pass a word to another TRISC, through the hardware's queue between the two."""
    store(RISC_MAILBOXES[core], value)


def receive_word(core: str) -> int:
    """The next word from another TRISC. The load waits for it."""
    value = load(RISC_MAILBOXES[core])
    consume(value)
    return value
