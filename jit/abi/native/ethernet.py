"""The contract between the firmware of a linked Ethernet core and whoever launches kernels on it.

Its mailbox is a worker's, at `mailbox.base(risc)`, and its one RISC has slot 0. What only such a
core has lies where the other slots' print rings would.

To boot a core: read the word at `control_address`, make sure that it `has_stopped`, and make the
`boot_writes`. RUN is IDLE when it is ready. Both ends of a link boot before either is launched.

To launch: make the `launch_writes`, and write GO to RUN once every core of that chip has its own.
A kernel that has channels is launched on all chips, in any order and at any time: a sender starts
when its receiver has said that it is ready for the launch of that number.

To stop, after a fault or for good: make the `stop_writes`, and advance until the core
`has_stopped`. Before a boot, stop every core of the mesh and let DRAIN_CYCLES pass.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ttc.abi.native import mailbox
from ttc.abi.native.memory_map import ETHERNET_ARGUMENTS, ETHERNET_BASE, ETHERNET_LAYOUTS
from ttc.chips.chip import SOFT_RESET, Chip
from ttc.chips.ethernet import ETHERNET, TX_ALIGNMENT, OwnRisc, SharedRisc
from ttc.chips.noc import PAGE_ALIGNMENT, Coordinate

Write = tuple[int, bytes]

RUN = ETHERNET_BASE + mailbox.RUN
NEXT_MARK = ETHERNET_BASE + 0x620  # of the zone buffer; one `lui` reaches this and the report
DRAIN_CYCLES = 20_000  # a link's queue holds one block, which takes at most 13,000 to send

# The link block, which is zero at boot but for IS_SENDER.
LINK = ETHERNET_BASE + 0x1000
IS_SENDER = LINK + 0x00
STOP = LINK + 0x04  # the host sets it, to have a shared RISC go back to the base firmware
IDLE_ROUNDS = LINK + 0x08  # of the current wait, up to the one in which it starts to yield
LAST_YIELD = LINK + 0x0C  # the clock's low word
BASE_TP = LINK + 0x10  # the base firmware's registers
BASE_SP = LINK + 0x14
# Launches that have channels are numbered from 1. A sender tells its peer the last that it has
# finished, and a receiver the one that it is ready for. The two take turns.
OWN_LAUNCH = LINK + 0x20
PEER_LAUNCH = LINK + 0x30

# Written with the launch message. For each channel: its first stamp, its stride and its depth.
MAX_CHANNELS = 8
SLOT_TABLE = LINK + 0x80
SLOT_TABLE_ROW = 12

# For each channel, two counts of this launch's blocks.
COUNTS = LINK + 0x100
COUNTS_BYTES = 0x20
CREDITS = 0x00  # on the sender: those that the receiver is done with. The link writes 16 bytes.
BLOCKS = 0x10  # those that this core has sent, or is done with

ARGUMENTS = ETHERNET_ARGUMENTS.start  # they end the link block

STAMP_BYTES = TX_ALIGNMENT


class Slots(NamedTuple):
    """Where a channel's blocks lie, on both its cores.

    Each is followed by its *stamp*, which is its number in the launch, from 1. It crosses the link
    after the block, to say that this has arrived, and comes back as the credit for it.
    """

    address: int
    block_bytes: int
    depth: int


def slot_stride(block_bytes: int) -> int:
    """From one block of a channel to the next."""
    return block_bytes + STAMP_BYTES + -(block_bytes + STAMP_BYTES) % PAGE_ALIGNMENT


def counts_address(channel: int) -> int:
    """Where the counts of the channel with this number start; add CREDITS or BLOCKS."""
    return COUNTS + channel * COUNTS_BYTES


def control_address(chip: Chip) -> int:
    """Of the word that says whether our code runs on a core. The functions below take its value."""
    risc = ETHERNET[chip.family].risc
    return risc.run_word if isinstance(risc, SharedRisc) else SOFT_RESET


def has_stopped(chip: Chip, control: int) -> bool:
    """Whether the base firmware has the core to itself."""
    risc = ETHERNET[chip.family].risc
    return control == 0 if isinstance(risc, SharedRisc) else control & risc.reset_bit != 0


def boot_writes(
    chip: Chip, place: mailbox.Place, risc: str, firmware: Iterable[Write], control: int
) -> list[Write]:
    """Load and start `firmware` on the core of `place` that runs `risc`."""
    is_sender = risc == "erisc_tx"
    node = place.sender if is_sender else place.receiver
    start = ETHERNET[chip.family].risc
    writes = [
        *firmware,
        (RUN, mailbox.boot_block(chip, (0, 0), node, place)),
        (LINK, _words(is_sender).ljust(ARGUMENTS - LINK, b"\0")),
    ]
    if isinstance(start, SharedRisc):
        return [*writes, (start.run_word, _words(1))]
    entry = start.entry_register, _words(ETHERNET_LAYOUTS[chip.family].firmware.start)
    return [*writes, entry, (SOFT_RESET, _words(control & ~start.reset_bit))]


def stop_writes(chip: Chip, control: int) -> list[Write]:
    """A RISC that the base firmware shares is never reset: it leaves at its next yield."""
    risc = ETHERNET[chip.family].risc
    if isinstance(risc, OwnRisc):
        return [(SOFT_RESET, _words(control | risc.reset_bit))]
    return [(STOP, _words(1))]


def launch_writes(
    grid: Coordinate,
    risc: str,
    kernel: mailbox.Kernel,
    arguments: bytes,
    channels: Sequence[Slots],
    semaphores: Sequence[int] = (),
    measure_stack: bool = False,
    notify: tuple[int, int] = (0, 0),
) -> list[Write]:
    """All but the binary. They are the same on every chip, and otherwise as `launch_message`."""
    message = mailbox.launch_message(
        grid, {risc: kernel}, len(channels), semaphores, measure_stack, notify
    )
    table = b"".join(_words(at + size, slot_stride(size), depth) for at, size, depth in channels)
    writes = (ARGUMENTS, arguments), (SLOT_TABLE, table), (ETHERNET_BASE + mailbox.LAUNCH, message)
    return [write for write in writes if write[1]]


def assembly_symbols(chip: Chip) -> dict[str, int]:
    """The constants that firmware/native/*.S need for an Ethernet core, beside the mailbox's."""
    facts = ETHERNET[chip.family]
    symbols = {
        "EVICTION_INSTRUCTIONS": facts.eviction_instructions,
        "SHARES_RISC": int(isinstance(facts.risc, SharedRisc)),
        "BASE_TP": BASE_TP,
        "BASE_SP": BASE_SP,
        "NEXT_MARK": NEXT_MARK,
    }
    if isinstance(facts.risc, SharedRisc):
        symbols |= {"RUN_WORD": facts.risc.run_word, "YIELD_POINTER": facts.risc.yield_pointer}
    return symbols


def _words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)
