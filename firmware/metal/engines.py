"""Taking the engines from whichever kernel had them, and leaving them as tt-llk expects."""

from ttc.abi.metal.settings import SETTINGS
from ttc.chips import isa
from ttc.chips.registers import CONFIG_BASE
from ttc.firmware.lib.compute import boot
from ttc.firmware.lib.compute.dst import FULL_HALVES, PACKS_DONE
from ttc.firmware.lib.compute.engine import COMPUTING
from ttc.firmware.lib.counters import REGISTER_FILE
from ttc.firmware.lib.hardware import CHIP, RISC, drain_thread, receive_word, send_word
from ttc.lang.intrinsics import consume, load, store
from ttc.lang.kernel import func
from ttc.lang.scalars import u8

CONFIG_WORDS = tuple([u8(word) for word in SETTINGS[CHIP.family].config_words])
THREAD_WORDS = tuple([u8(word) for word in SETTINGS[CHIP.family].thread_words.get(RISC, ())])
SCALAR_REGISTERS = 64


def take_over() -> None:
    """Set this TRISC's engines up from nothing, and wait until the others have too."""
    zero_settings()
    boot.boot()
    boot.reset()
    drain_thread()
    _await_others()
    _release_others()


def hand_back() -> None:
    """This thread's work is done."""
    _await_others()
    if COMPUTING:
        isa.SEMINIT(sem_sel=FULL_HALVES, max_value=1)
        isa.SEMINIT(sem_sel=PACKS_DONE, max_value=1)
    zero_settings()


@func(inline=False)
def zero_settings() -> None:
    """Each thread its own; and the math thread those that they share, before any goes on."""
    if COMPUTING:
        for index in range(len(THREAD_WORDS)):  # a table is smaller than the words themselves
            isa.SETC16(setc16_reg=THREAD_WORDS[index])
        for index in range(len(CONFIG_WORDS)):
            store(CONFIG_BASE + 4 * int(CONFIG_WORDS[index]), 0)
        consume(load(CONFIG_BASE))
    else:
        for word in THREAD_WORDS:
            isa.SETC16(setc16_reg=word)
        for address in range(REGISTER_FILE, REGISTER_FILE + 4 * SCALAR_REGISTERS, 4):
            store(address, 0)
    drain_thread()
    _release_others()


def _await_others() -> None:
    if COMPUTING:
        receive_word("trisc0")
        receive_word("trisc2")
    else:
        send_word("trisc1", 0)


def _release_others() -> None:
    if COMPUTING:
        send_word("trisc0", 0)
        send_word("trisc2", 0)
    else:
        receive_word("trisc1")
