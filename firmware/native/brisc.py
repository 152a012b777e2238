"""BRISC leads its core: it starts the other four RISCs, takes launches, and runs the writer."""

from ttc.abi.native import mailbox
from ttc.chips.chip import SOFT_RESET, STREAM_BYTES
from ttc.chips.registers import CONFIG_BASE
from ttc.firmware.lib import noc
from ttc.firmware.lib.abi.native import REPORT
from ttc.firmware.lib.hardware import ABI, CHIP, complete_store
from ttc.firmware.lib.ordering import settle_l1
from ttc.firmware.native.launch import (
    await_word,
    begin_launch,
    clear_zeros,
    end_launch,
    prepare_kernel,
    run_kernel,
)
from ttc.lang.intrinsics import consume, load, store
from ttc.lang.kernel import unroll

FOLLOWERS = ABI.tensix.riscs[1:]
DST_CLOCK_GATING = 0xFFB12240
ALL_RISCS = 0b11111


def main() -> None:
    """Boot the core, then take launches for ever."""
    if CHIP.features.gates_dst_clock:
        store(DST_CLOCK_GATING, 0)  # as Tenstorrent's own firmware does
    clear_zeros()
    noc.boot()
    start_followers()
    store(mailbox.RUN, mailbox.IDLE)
    while True:
        begin_launch()
        store(CHIP.invalidate_instructions, ALL_RISCS)
        settle_config()
        tell_followers(mailbox.PREPARE)
        clear_buffer_counters()
        prepare_kernel()
        await_followers()
        tell_followers(mailbox.GO)
        store(REPORT + mailbox.STATUS, mailbox.GO)
        run_kernel()
        store(REPORT + mailbox.STATUS, mailbox.IDLE)
        await_followers()
        end_launch()


def start_followers() -> None:
    """Let the other four RISCs out of reset, and wait until they have booted."""
    triscs = [ABI.riscs[risc].firmware.start for risc in FOLLOWERS[1:]]
    words = (*triscs, 0b111, ABI.riscs["ncrisc"].firmware.start, 1)
    for index in unroll(range(len(words))):
        store(CHIP.reset_addresses + 4 * index, words[index])
    tell_followers(mailbox.BOOTING)
    settle_config()
    store(SOFT_RESET, 0)
    await_followers()


def settle_config() -> None:
    """Wait for stores to L1, and to config words, of which not all can be read back."""
    settle_l1()
    consume(load(CONFIG_BASE))


def clear_buffer_counters() -> None:
    """Make every circular buffer of the launch empty."""
    pushed, popped = ABI.buffer_counters(0)
    for index in range(load(mailbox.BUFFER_COUNT)):
        store(pushed + index * STREAM_BYTES, 0)
        complete_store(popped + index * STREAM_BYTES, 0)


def tell_followers(status: int) -> None:
    """Set the status that each of the other four polls."""
    for risc in unroll(FOLLOWERS):
        store(mailbox.report_address(risc) + mailbox.STATUS, status)


def await_followers() -> None:
    """Wait until the other four are idle."""
    for risc in unroll(FOLLOWERS):
        await_word(mailbox.report_address(risc) + mailbox.STATUS, mailbox.IDLE)
