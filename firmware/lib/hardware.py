"""Which RISC this is, and the rules that make its view of memory agree with the others'."""

from ttc.chips.ethernet import ETHERNET
from ttc.chips.noc import NOC_OF_RISC
from ttc.lang.intrinsics import TARGET, consume, load, machine_word, store

ABI = TARGET.abi
CHIP = TARGET.chip
RISC = TARGET.risc
ON_ETHERNET = RISC not in ABI.tensix.riscs
MOVES_DATA = ON_ETHERNET or RISC in NOC_OF_RISC
NOC = ETHERNET[CHIP.family].nocs[0] if ON_ETHERNET else NOC_OF_RISC.get(RISC, 0)

FENCE = 0x0FF0000F
THREAD_DONE = 0xFFE80004
RISC_MAILBOXES = {"trisc0": 0xFFEC1000, "trisc1": 0xFFEC2000, "trisc2": 0xFFEC3000}


def refresh_l1() -> None:
    """Let later loads see what others wrote to L1."""
    if CHIP.features.data_cache:
        machine_word(FENCE)


def poll(address: int) -> int:
    """The word of L1 at `address`, which another RISC or the NoC may have changed."""
    refresh_l1()
    return load(address)


def complete_store(address: int, value: int) -> None:
    """Store, and wait until it has landed: stores to different regions may pass each other."""
    store(address, value)
    consume(load(address))


def drain_thread() -> None:
    """Wait until this TRISC's Tensix thread has finished all that it was given."""
    complete_store(THREAD_DONE, 0)


def send_word(risc: str, value: int) -> None:
    """Pass a word to another TRISC, through the hardware's queue between the two."""
    store(RISC_MAILBOXES[risc], value)


def receive_word(risc: str) -> int:
    """The next word from another TRISC. The load waits for it."""
    value = load(RISC_MAILBOXES[risc])
    consume(value)
    return value
