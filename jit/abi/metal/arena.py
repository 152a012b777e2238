"""The words that a ttnn op shares with its host, and those that its RISCs share with each other.

tt-metal owns the bottom of L1. So an op declares one circular buffer of tt-metal's, the *arena*,
which holds a header and then all the kernel's buffers. The header has the same size whichever
zones are on. Offsets are in bytes.
"""

import struct
from typing import NamedTuple

from ttc.chips.chip import TENSIX_RISCS


class Launch(NamedTuple):
    """The first common run-time arguments of each thread. The kernel's own follow."""

    grid_x: int
    grid_y: int
    device_x: int
    device_y: int
    program: int = 0  # any number, by which the host knows a fault's kernel
    status_address: int = 0  # of a `Fault` in the first DRAM bank
    log_address: int = 0  # of pages interleaved over DRAM, one for each core
    log_page_bytes: int = 0


LAUNCH_BYTES = 4 * len(Launch._fields)

# The op's first semaphore is ttc's, since nothing else in L1 is known to start at zero.
OWN_SEMAPHORES = 1
SEMAPHORES = "ttc_semaphores"  # the wrapper's variable that holds their address
STOPPING = 0  # its first byte, which is not zero once a check has failed
PROGRESS = {"brisc": 1, "ncrisc": 2, "trisc1": 3}  # its others; the math thread speaks for three
ENTERED, RETURNED, DONE = 1, 2, 3


FIRMWARE_SYMBOLS = (
    *("crta_l1_base", "my_logical_x_", "my_logical_y_", "my_x", "my_y", "ttc_zeros"),
    *("dram_bank_to_noc_xy", "bank_to_dram_offset", "l1_bank_to_noc_xy"),
)
"""All that an op reads of tt-metal's variables. The generated C++ defines `ttc_zeros`."""


class Fault(NamedTuple):
    """A failed check. Addresses count from the wrapper's entry, wherever that was loaded."""

    magic: int
    program: int
    core: int  # its number in the grid
    slot: int
    mark: int
    caller: int
    first: int
    second: int


FAULT_MAGIC = 0x21637474
FAULT_BYTES = 4 * len(Fault._fields)

# The header starts with a report for each RISC.
SLOTS = {risc: slot for slot, risc in enumerate(TENSIX_RISCS)}
REPORT_BYTES = 0x80
FAULT = 0x00  # the address after the mark, or 0
FAULT_CALLER = 0x04
FAULT_DETAIL = 0x08  # two words, which a failed `ensure` fills in
FIRST_DETAIL = 0x10  # their copy from the first failure, where a TRISC has gone on
ZONE_BYTES = 0x18  # how much of the zone buffer is used
ZONES_BEGUN = 0x1C
ZONES_SKIPPED = 0x20  # dropped zones that are still open, whose ends must be dropped too
PRINTED = 0x24  # words, also those that found no room
CLEARED_BYTES = 0x28  # all the above start at zero
ORIGIN = 0x2C  # where the wrapper's entry was loaded
KERNEL_START = 0x30  # 64-bit clock values
KERNEL_END = 0x38
STACK, RETURN = 0x40, 0x44  # sp and ra at the entry, for abandoning the kernel
SCRATCH = 0x48
ISSUED = 0x4C  # three counts of requests on this RISC's NoC
INLINE_WORDS = 0x60

OUTGOING_FAULT = len(SLOTS) * REPORT_BYTES
OP_END = OUTGOING_FAULT + FAULT_BYTES  # a 64-bit clock value
ZONE_BUFFERS = OUTGOING_FAULT + 0x40  # pairs of (the address after the mark, the clock's low word)
ZONE_BUFFER_BYTES = 0x800
ZONE_CAPACITY = 127
HEADER_BYTES = ZONE_BUFFERS + len(SLOTS) * ZONE_BUFFER_BYTES
ALIGNMENT = 64
PAGE_BYTES = 32  # of the arena, for tt-metal, which wants a whole number of them

# A RISC that prints gets a buffer among the kernel's. In a page of the log they follow the header.
PRINT_WORDS = 2048
PRINT_BYTES = 4 * PRINT_WORDS


class Report(NamedTuple):
    """What one RISC has left in its core's page of the log."""

    origin: int
    start: int
    end: int
    marks: bytes
    zones_dropped: int
    printed: bytes
    words_lost: int


def launch_word(name: str) -> int:
    """The offset of one of `Launch`'s fields."""
    return 4 * Launch._fields.index(name)


def fault_word(name: str) -> int:
    """The offset of this field of the outgoing `Fault`."""
    return OUTGOING_FAULT + 4 * Fault._fields.index(name)


def print_buffer_name(risc: str) -> str:
    """The name under which a RISC reserves the buffer for its prints."""
    return f"prints of {risc}"


def print_offset(slot: int) -> int:
    """Where a RISC's prints are in a page of the log."""
    return HEADER_BYTES + slot * PRINT_BYTES


def log_page_bytes(has_prints: bool) -> int:
    """The size of one core's page of the log."""
    return print_offset(len(SLOTS) if has_prints else 0)


def read_report(page: bytes, risc: str) -> Report:
    """From a core's page of the log."""
    slot = SLOTS[risc]

    def field(offset: int, code: str = "I") -> int:
        return int(struct.unpack_from(f"<{code}", page, slot * REPORT_BYTES + offset)[0])

    zones, prints, printed = (
        ZONE_BUFFERS + slot * ZONE_BUFFER_BYTES,
        print_offset(slot),
        field(PRINTED),
    )
    return Report(
        origin=field(ORIGIN),
        start=field(KERNEL_START, "Q"),
        end=field(KERNEL_END, "Q"),
        marks=page[zones : zones + min(field(ZONE_BYTES), ZONE_BUFFER_BYTES)],
        zones_dropped=max(field(ZONES_BEGUN) - ZONE_CAPACITY, 0),
        printed=page[prints : prints + 4 * min(printed, PRINT_WORDS)],
        words_lost=max(printed - PRINT_WORDS, 0),
    )


def op_end(page: bytes) -> int:
    """When the last of a core's RISCs had finished."""
    return int.from_bytes(page[OP_END : OP_END + 8], "little")
