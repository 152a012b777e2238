"""A linked Ethernet core. It takes launches as BRISC does, and keeps in step with its peer.

`ttc.abi.native.ethernet` has the protocol. Where the base firmware shares the RISC, every wait,
here and in the kernel, calls `idle` while it lasts and `proceed` when it is over.
"""

from ttc.abi.native import ethernet, mailbox
from ttc.firmware.lib import link, noc
from ttc.firmware.lib.abi.native import BASE, SHARES_RISC
from ttc.firmware.lib.clock import CLOCK_LOW
from ttc.firmware.lib.hardware import RISC, poll
from ttc.firmware.native.launch import (
    STATUS,
    await_word,
    begin_launch,
    clear_zeros,
    end_launch,
    prepare_kernel,
    run_kernel,
)
from ttc.lang.intrinsics import barrier, call_address, load, store, symbol_address
from ttc.lang.scalars import u32

# A yield drains the NoC, and leaves its registers to be set again, so a short wait does without.
PATIENT_ROUNDS = 64
YIELD_PERIOD = 1 << 14  # cycles, in a kernel that never waits for long
LONGEST_TRANSFER = 1 << 14  # cycles, in which the NoC can fill all of L1 twice


def main() -> None:
    """Boot, then take launches until the host says stop."""
    clear_zeros()
    noc.boot()
    store(ethernet.RUN, mailbox.IDLE)
    while True:
        begin_launch()
        call_address(symbol_address("evict_instructions"))
        prepare_kernel()
        store(ethernet.NEXT_MARK, mailbox.zone_buffer(RISC))
        channels, is_sender = load(BASE + mailbox.BUFFER_COUNT), load(ethernet.IS_SENDER)
        if is_sender:
            await_receiver(channels)
        else:
            invite_sender(channels)
        store(STATUS, mailbox.GO)
        run_kernel()
        if is_sender and channels:
            await_last_credits(channels)
        store(STATUS, mailbox.IDLE)
        end_launch()


def invite_sender(channels: int) -> None:
    """Empty the channels, and only then let the peer fill them.

    The last launch's credits are sent from the channels' memory, so first they must have arrived.
    """
    await_word(ethernet.PEER_LAUNCH, load(ethernet.OWN_LAUNCH))
    if channels:
        for channel in range(channels):
            row = ethernet.SLOT_TABLE + channel * ethernet.SLOT_TABLE_ROW
            stamp, stride, depth = load(row), load(row + 4), load(row + 8)
            for slot in range(depth):
                store(stamp + slot * stride, 0)
        clear_counts(channels)
        announce_next_launch()


def await_receiver(channels: int) -> None:
    """Wait until the peer has emptied the channels for this launch."""
    if channels:
        clear_counts(channels)
        await_word(ethernet.PEER_LAUNCH, load(ethernet.OWN_LAUNCH) + 1)


def await_last_credits(channels: int) -> None:
    """Wait until the peer has taken every block, and tell it that this launch is over."""
    for counts in range(ethernet.COUNTS, counts_end(channels), ethernet.COUNTS_BYTES):
        await_word(counts + ethernet.CREDITS, load(counts + ethernet.BLOCKS))
    announce_next_launch()


def clear_counts(channels: int) -> None:
    """No block has been sent, and none taken."""
    for counts in range(ethernet.COUNTS, counts_end(channels), ethernet.COUNTS_BYTES):
        store(counts + ethernet.CREDITS, 0)
        store(counts + ethernet.BLOCKS, 0)


def counts_end(channels: int) -> int:
    """The address after the counts of so many channels."""
    return ethernet.COUNTS + channels * ethernet.COUNTS_BYTES


def announce_next_launch() -> None:
    """The peer has answered the last number, so the link no longer reads this word."""
    store(ethernet.OWN_LAUNCH, load(ethernet.OWN_LAUNCH) + 1)
    link.send(ethernet.OWN_LAUNCH, ethernet.PEER_LAUNCH, ethernet.STAMP_BYTES)


# The services of `ttc.abi.services`.


def idle() -> None:
    """One round of a wait. Once it yields it changes nothing, so a simulator can let it sleep."""
    if not SHARES_RISC:
        return
    rounds = load(ethernet.IDLE_ROUNDS)
    if rounds > PATIENT_ROUNDS:
        give_way()
    else:
        store(ethernet.IDLE_ROUNDS, rounds + 1)
        if rounds == PATIENT_ROUNDS:
            noc.await_everything()


def proceed() -> None:
    """Yield if it is time to, and take the NoC back if this or the wait before it has."""
    if not SHARES_RISC:
        return
    rounds = load(ethernet.IDLE_ROUNDS)
    if rounds:
        store(ethernet.IDLE_ROUNDS, 0)
    if rounds <= PATIENT_ROUNDS:
        if cycles_since(load(ethernet.LAST_YIELD)) < YIELD_PERIOD:
            return
        noc.await_everything()
    give_way()
    noc.boot()
    store(ethernet.LAST_YIELD, load(CLOCK_LOW))


def halt() -> None:
    """After a fault: do nothing more, but let the host read the report and stop the core.

    A check may fail after a request was counted and before it was made, so the wait for the NoC
    has a limit.
    """
    start = load(CLOCK_LOW)
    while SHARES_RISC and noc.in_flight() and cycles_since(start) < LONGEST_TRANSFER:
        pass
    while True:
        if SHARES_RISC:
            give_way()
        barrier()


def cycles_since(time: int) -> u32:
    """From a value of the clock's low word."""
    return u32(load(CLOCK_LOW) - time)


def give_way() -> None:
    """Let the base firmware run: for a moment, or for good if the host has asked for that."""
    call_address(symbol_address("yield_to_base"))
    if poll(ethernet.STOP):
        call_address(symbol_address("leave_to_base"))
