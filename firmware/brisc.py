"""BRISC leads its tile: it starts the other four cores, takes launches, and runs the writer."""

from ttc.chips import mailbox
from ttc.chips.chip import SOFT_RESET
from ttc.chips.registers import CONFIG_BASE
from ttc.firmware.launch import (
    await_word,
    begin_launch,
    clear_zeros,
    end_launch,
    prepare_kernel,
    run_kernel,
)
from ttc.firmware.lib import noc
from ttc.firmware.lib.hardware import CHIP, REPORT, complete_store, settle_l1
from ttc.lang.intrinsics import TARGET, consume, load, store
from ttc.lang.kernel import unroll

FOLLOWERS = ("ncrisc", "trisc0", "trisc1", "trisc2")
DST_CLOCK_GATING = 0xFFB12240
INVALIDATE_INSTRUCTIONS = CONFIG_BASE + 4 * (185 if TARGET.blackhole else 157)
ALL_CORES = 0b11111

# Six words on either chip: the three TRISCs' start addresses and their enables, then NCRISC's.
RESET_ADDRESSES = 0xFFB12228 if TARGET.blackhole else CONFIG_BASE + 4 * 158


def main() -> None:
    if TARGET.blackhole:
        store(DST_CLOCK_GATING, 0)  # as Tenstorrent's own firmware does
    clear_zeros()
    noc.boot()
    start_followers()
    store(mailbox.RUN, mailbox.IDLE)
    while True:
        begin_launch()
        store(INVALIDATE_INSTRUCTIONS, ALL_CORES)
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
    triscs = [CHIP.cores[core].firmware.start for core in FOLLOWERS[1:]]
    words = (*triscs, 0b111, CHIP.cores["ncrisc"].firmware.start, 1)
    for index in unroll(range(len(words))):
        store(RESET_ADDRESSES + 4 * index, words[index])
    tell_followers(mailbox.BOOTING)
    settle_config()
    store(SOFT_RESET, 0)
    await_followers()


def settle_config() -> None:
    """Wait for stores to L1, and to config words, of which not all can be read back."""
    settle_l1()
    consume(load(CONFIG_BASE))


def clear_buffer_counters() -> None:
    pushed, popped = mailbox.buffer_counters(CHIP.name, 0)
    for index in range(load(mailbox.BUFFER_COUNT)):
        store(pushed + index * mailbox.STREAM_BYTES, 0)
        complete_store(popped + index * mailbox.STREAM_BYTES, 0)


def tell_followers(status: int) -> None:
    for core in unroll(FOLLOWERS):
        store(mailbox.report_address(core) + mailbox.STATUS, status)


def await_followers() -> None:
    for core in unroll(FOLLOWERS):
        await_word(mailbox.report_address(core) + mailbox.STATUS, mailbox.IDLE)
