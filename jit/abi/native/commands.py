"""The contract between the host and a command queue's core, which runs firmware/native/dispatch.py.

The host puts pages of commands in DRAM, and an `entry` that names them in the core's L1. The
prefetcher copies the pages into a circular buffer, and the dispatcher carries them out. A trace is
pages that stay in DRAM, so replaying it takes one entry and nothing else.

All counts run from the queue's start. Each word has one writer, and a line of its own.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ttc.abi.native import mailbox
from ttc.chips.chip import L1_ALIGNMENT, Chip
from ttc.chips.noc import Coordinate

QUEUE_COUNT = 2

# Command pages are interleaved over the top of every DRAM bank, which tensors stay out of.
RESERVED_DRAM = 16 << 20
PAGE_BYTES = 4096

# The L1 of a queue's core.
CONTROL = 0x40000
ENTRIES_DONE = CONTROL + 0x00  # by the dispatcher; this count is also what an event is
PEER_ENTRIES_DONE = CONTROL + 0x10  # by the other queue's dispatcher
LAUNCHES_DONE = CONTROL + 0x20  # by the dispatcher
LAUNCHES_SEEN = CONTROL + 0x30  # by the host, to let the dispatcher past a launch that it HOLDS
LOG_WRITTEN = CONTROL + 0x40  # by the dispatcher, in bytes
LOG_READ = CONTROL + 0x50  # by the host
GO_WORD = CONTROL + 0x60  # holds mailbox.GO, as the source of a multicast
ENTRIES = CONTROL + 0x100
ENTRY_COUNT = 64
ENTRY_BYTES = 16
CONTROL_BYTES = ENTRIES + ENTRY_COUNT * ENTRY_BYTES - CONTROL

# The words of an entry. The NoC keeps a write in order only within 16 bytes, so an entry is no
# longer, and its number, counted from 1, is last: once that is there, all of it is.
FIRST_PAGE, SIZE_AND_FLAGS, AFTER_PEER, NUMBER = range(4)
FLAGS = L1_ALIGNMENT - 1  # the bits that a size never has
STALLS = 1  # the prefetcher takes nothing more until this entry is done
LOGS = 2  # each launch's reports and marks are copied to the log

# The log has a record per core and launch: the core's reports, then each slot's marks. A record
# that starts near the end of the ring goes on past it, so none is ever in two pieces.
LOG = 0x80000
LOG_BYTES = 0x80000
ZONE_BYTES = 16
LARGEST_RECORD = mailbox.REPORTS_BYTES + mailbox.SLOT_COUNT * mailbox.ZONE_CAPACITY * ZONE_BYTES

# The words of a command's header. Its data follow, as aligned as their destination is.
OPERATION, X, Y, ADDRESS, LENGTH, STEP = range(6)  # STEP is the bytes to the next command
HEADER_BYTES = 32
NODE_BYTES = 8  # in the data of a RUN
END_OF_PAGE = 0
WRITE_NODE = 1  # to the node that NoC 1 reaches at (X, Y)
WRITE_GRID = 2  # to the X by Y workers of a launch
RUN = 3  # tell those workers and the Ethernet cores in its data to go, and wait for them all
RUN_AND_HOLD = 4  # then wait for the host too, which reads prints and the watcher's findings


class Command(NamedTuple):
    """One entry of a queue."""

    operation: int
    target: Coordinate
    address: int = 0
    data: bytes = b""


def run(grid: Coordinate, ethernet: Sequence[Coordinate], holds: bool) -> Command:
    """A RUN. It is counted as a launch even if it names no core. Its data are the x and y of up to
    two Ethernet cores, which is so little that `paginate` never splits it."""
    nodes = b"".join(struct.pack("<2I", *node) for node in ethernet)
    return Command(RUN_AND_HOLD if holds else RUN, grid, data=nodes)


def largest_grid(chip: Chip, harvested: int) -> Coordinate:
    """For a part that lacks this many rows of Wormhole, or columns of Blackhole, which translated
    coordinates put last. One more is left for the queues."""
    (columns, rows), workers = chip.grid, chip.noc.workers
    if chip.noc.harvests_columns:
        return min(columns, workers[0] - harvested - 1), rows
    return columns, min(rows, workers[1] - harvested - 1)


def queue_core(chip: Chip, queue: int) -> Coordinate:
    """A queue's core is just outside the largest grid, so that no launch shrinks."""
    columns, rows = chip.grid
    return (queue, rows) if rows < chip.noc.workers[1] else (columns, queue)


def page_location(chip: Chip, page: int) -> tuple[Coordinate, int]:
    """The node and the address of a command page."""
    slot, bank = divmod(page, len(chip.noc.dram[0]))
    node, offset = chip.noc.dram_bank(bank)
    return node, offset + chip.noc.dram_bank_bytes - RESERVED_DRAM + slot * PAGE_BYTES


def entry(number: int, first_page: int, size: int, flags: int, after_peer: int) -> bytes:
    """Entry `number`, to be written at `entry_address(number)`."""
    return struct.pack("<4I", first_page, size | flags, after_peer, number)


def entry_address(number: int) -> int:
    """Where entry `number` goes in the ring."""
    return ENTRIES + number % ENTRY_COUNT * ENTRY_BYTES


def paginate(commands: Iterable[Command]) -> Iterator[bytes]:
    """Pages of at most PAGE_BYTES, each ending in END_OF_PAGE. A long write is split over them."""
    end = bytes(HEADER_BYTES)
    page = bytearray()
    for operation, (x, y), address, data in commands:
        rest = memoryview(data)
        while True:
            lead = address % L1_ALIGNMENT
            room = PAGE_BYTES - len(page) - HEADER_BYTES - len(end) - lead
            if room < L1_ALIGNMENT:
                yield bytes(page + end)
                page.clear()
                continue
            part, rest = rest[:room], rest[room:]
            trail = -(lead + len(part)) % L1_ALIGNMENT
            step = HEADER_BYTES + lead + len(part) + trail
            page += struct.pack("<6I8x", operation, x, y, address, len(part), step)
            page += bytes(lead) + part + bytes(trail)
            address += len(part)
            if not rest:
                break
    if page:
        yield bytes(page + end)


def pages_size(pages: list[bytes]) -> int:
    """An entry's size. Only the last page may be fetched short."""
    return (len(pages) - 1) * PAGE_BYTES + len(pages[-1]) if pages else 0
