"""The contract between firmware and whoever launches kernels: the host, or a dispatch core.

Everything is a little-endian word at a fixed L1 address, the same on every core and chip. What a
RISC touches often sits in the first 2 KiB, where a load or store needs no base register.

To boot a core: hold its RISCs in reset, load the firmware, write `boot_block`, and release BRISC
alone. BRISC starts the other four, and sets RUN to IDLE when all are ready.

To launch: write the arguments, the binaries and `launch_message` to *every* core of the grid, and
only then GO to each core's RUN. All cores get the same bytes, so they can be multicast. A core has
finished when its RUN is IDLE again.

An Ethernet core has the same words, from `base(risc)` on: see `ttc.abi.native.ethernet`.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ttc.abi.native.memory_map import ETHERNET_BASE, ON_ETHERNET, SLOTS, TENSIX
from ttc.chips.chip import DATA_RAM, Chip
from ttc.chips.noc import Coordinate

SLOT_COUNT = len(TENSIX.riscs)

# The boot block: written once, and different on each core. Below it are the mark routines.
RUN = 0x400
IDLE, GO, BOOTING, PREPARE = 0, 1, 2, 3  # for RUN, and for the STATUS of each slot
DEVICE_X = 0x404  # the largest grid of this device, which harvesting can narrow
DEVICE_Y = 0x408
CORE_X = 0x410  # logical
CORE_Y = 0x414
OWN_NODE = 0x418  # Noc.node_word of this core
CORE_NUMBER = 0x41C  # in the grid of this launch, row-major; BRISC works it out
DRAM_NODES = 0x420  # Noc.node_word of each bank: twelve words for NoC 0, then for NoC 1
DRAM_NODES_BYTES = 48

# Scratch words of the RISCs that move data, one set per NoC.
NOC_STATE = 0x480
NOC_STATE_BYTES = 0x20
READS_ISSUED = 0x00  # what the interface's counters will read when all is done
WRITES_ISSUED = 0x04
ATOMICS_ISSUED = 0x08
ATOMIC_REPLY = 0x0C
INLINE_WORDS = 0x10  # four words, so that a one-word write finds a source of any alignment

# The report: what each slot says of the last launch. See `Report`.
REPORTS = 0x4C0
REPORT_BYTES = 0x40
STATUS = 0x00
WAYPOINT = 0x04
FAULT = 0x08
FAULT_DETAIL = 0x0C
ZONE_ROOM = 0x14
ZONES_SKIPPED = 0x18  # dropped zones that are still open, whose ends must be dropped too
STACK_USED = 0x1C
KERNEL_START = 0x20
KERNEL_END = 0x28
UNFINISHED = 0x30
PRINT_WRITTEN = 0x34
PRINT_READ = 0x38
FAULT_CALLER = SCRATCH = 0x3C  # a RISC that has faulted needs no scratch word
FIRMWARE_START = REPORTS + SLOT_COUNT * REPORT_BYTES  # 64-bit clock values, taken by BRISC
FIRMWARE_END = FIRMWARE_START + 8
REPORTS_BYTES = FIRMWARE_END + 8 - REPORTS

# The end of the boot block: the chip's `Place`, with the nodes as Noc.node_word gives them.
CHIP_NUMBER = 0x610
CHIP_COUNT = 0x614
SENDER_NODE = 0x618
RECEIVER_NODE = 0x61C

# The launch message.
LAUNCH = 0x640
GRID_X = LAUNCH + 0x00
GRID_Y = LAUNCH + 0x04
GRID_CORES = LAUNCH + 0x08
BUFFER_COUNT = LAUNCH + 0x0C  # circular buffers or channels, which the firmware empties
MEASURE_STACK = LAUNCH + 0x10
NOTIFY_ADDRESS = LAUNCH + 0x14  # if not 0, BRISC adds 1 to this word of NOTIFY_NODE when done
NOTIFY_NODE = LAUNCH + 0x18
NOC_BORROWED = LAUNCH + 0x1C  # 0 until a thread of the kernel uses the other's NoC
KERNELS = LAUNCH + 0x20  # a `Kernel` per slot
KERNEL_BYTES = 0x20
ENTRY, DATA_IMAGE, DATA_START, DATA_END, BSS_END = 0x00, 0x04, 0x08, 0x0C, 0x10
SEMAPHORES = KERNELS + SLOT_COUNT * KERNEL_BYTES  # the message ends with their initial values
SEMAPHORE_BYTES = 16  # a NoC atomic needs this alignment
SEMAPHORE_COUNT = 16

ZEROS = 0x800  # kept at zero by the firmware, as a source for the NoC
ZEROS_BYTES = 0x400

# Device print: a ring of words per slot. PRINT_WRITTEN and PRINT_READ count words since boot; the
# RISC waits while the ring is full, and the host advances PRINT_READ.
PRINT_RINGS = 0xC00
PRINT_RING_WORDS = 256

# Zones: per slot, pairs of (the address after the mark, the clock's low word). The routines use
# the pair after the last as scratch.
ZONE_BUFFERS = 0x2000
ZONE_BUFFER_BYTES = 0x800
ZONE_CAPACITY = 127

END = ZONE_BUFFERS + SLOT_COUNT * ZONE_BUFFER_BYTES  # firmware text may start here

STACK_PAINT = 0x5AC35AC3  # fills the free stack, so that what a kernel used can be seen


class Place(NamedTuple):
    """Where a chip is in its ring. By default it is alone."""

    chip: int = 0
    chips: int = 1
    sender: Coordinate = (0, 0)  # the Ethernet core that is linked to the next chip
    receiver: Coordinate = (0, 0)  # and to the previous one


ALONE = Place()


class Kernel(NamedTuple):
    """Where one RISC's binary is, in multiples of 4. What it lacks is 0; so is an absent entry."""

    entry: int = 0
    data_image: int = 0  # in L1; copied to [data_start, data_end) in the RISC's private RAM
    data_start: int = 0
    data_end: int = 0
    bss_end: int = 0  # [data_end, bss_end) is zeroed, and the stack may grow down to here


class Report(NamedTuple):
    """One slot's account of the last launch, or of the one still running."""

    status: int  # GO while the RISC runs its kernel
    waypoint: int  # the address after the last waypoint mark, or 0
    fault: int  # the address after the fault mark at which the RISC stopped, or 0
    fault_detail: tuple[int, int]  # values that the failed check left for its message
    zones: int  # recorded; each has both its marks once the kernel has ended
    zones_dropped: int
    stack_used: int  # in bytes, the firmware's frames included; 0 unless it was measured
    kernel_start: int  # both 0 if the RISC had no kernel
    kernel_end: int
    unfinished: bool  # the kernel returned while a NoC transfer was in flight
    print_written: int
    print_read: int
    fault_caller: int  # `ra` at the fault: the library's shared functions that check are leaves


def _words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *(value & 0xFFFFFFFF for value in values))


def base(risc: str) -> int:
    """What to add to this module's addresses, on `risc`'s core. Its functions add it themselves."""
    return ETHERNET_BASE if risc in ON_ETHERNET else 0


def boot_block(chip: Chip, core: Coordinate, node: Coordinate, place: Place = ALONE) -> bytes:
    """The bytes at RUN for the core at logical `core`, whose NoC coordinate is `node`."""
    noc = chip.noc
    block = _words(BOOTING, *chip.grid, 0, *core, noc.node_word(node), 0)
    for banks in noc.dram:
        block += _words(*map(noc.node_word, banks)).ljust(DRAM_NODES_BYTES, b"\0")
    block = block.ljust(CHIP_NUMBER - RUN, b"\0")
    block += _words(place.chip, place.chips, *map(noc.node_word, (place.sender, place.receiver)))
    return block.ljust(LAUNCH - RUN, b"\0")


def launch_message(
    grid: Coordinate,
    kernels: Mapping[str, Kernel],
    buffers: int,
    semaphores: Sequence[int] = (),
    measure_stack: bool = False,
    notify: tuple[int, int] = (0, 0),
) -> bytes:
    """The bytes at LAUNCH. `notify` is the (address, node word) of a dispatcher's counter."""
    by_slot = {SLOTS[risc]: kernel for risc, kernel in kernels.items()}
    message = _words(*grid, grid[0] * grid[1], buffers, measure_stack, *notify, 0)
    for slot in range(SLOT_COUNT):
        kernel = by_slot.get(slot, Kernel())
        kernel = kernel._replace(bss_end=kernel.bss_end or DATA_RAM)
        message += _words(*kernel).ljust(KERNEL_BYTES, b"\0")
    return message + b"".join(_words(value, 0, 0, 0) for value in semaphores)


def read_report(reports: bytes, risc: str) -> Report:
    """`risc`'s report, from the REPORTS_BYTES bytes at REPORTS."""
    fields = struct.unpack_from("<5Ii2I2Q4I", reports, SLOTS[risc] * REPORT_BYTES)
    status, waypoint, fault, first, second, room, _, stack, start, end, unfinished, *rest = fields
    recorded, dropped = ZONE_CAPACITY - max(room, 0), max(-room, 0)
    detail = first, second
    return Report(
        status, waypoint, fault, detail, recorded, dropped, stack, start, end, unfinished > 0, *rest
    )


def firmware_times(reports: bytes) -> tuple[int, int]:
    """When BRISC saw GO, and when the last RISC had finished."""
    start, end = struct.unpack_from("<2Q", reports, FIRMWARE_START - REPORTS)
    return start, end


def report_address(risc: str) -> int:
    """Where `risc`'s report starts; add STATUS, WAYPOINT and so on."""
    return base(risc) + REPORTS + SLOTS[risc] * REPORT_BYTES


def print_ring(risc: str) -> int:
    """Where `risc`'s PRINT_RING_WORDS words start."""
    return base(risc) + PRINT_RINGS + SLOTS[risc] * PRINT_RING_WORDS * 4


def zone_buffer(risc: str) -> int:
    """Where `risc`'s marks start: `2 * Report.zones` pairs of words."""
    return base(risc) + ZONE_BUFFERS + SLOTS[risc] * ZONE_BUFFER_BYTES


def assembly_symbols(risc: str) -> dict[str, int]:
    """The constants that firmware/native/start.S is assembled with for `risc`."""
    report, kernel = report_address(risc), base(risc) + KERNELS + SLOTS[risc] * KERNEL_BYTES
    return {
        "HAS_RESET_VECTOR": int(risc == TENSIX.riscs[0]),
        "HAS_TENSIX_THREAD": int(risc.startswith("trisc")),
        "IS_ETHERNET": int(risc in ON_ETHERNET),
        "SHARES_RISC": 0,
        "WAYPOINT": report + WAYPOINT,
        "FAULT": report + FAULT,
        "FAULT_CALLER": report + FAULT_CALLER,
        "ZONE_ROOM": report + ZONE_ROOM,
        "ZONES_SKIPPED": report + ZONES_SKIPPED,
        "ZONE_BUFFER": zone_buffer(risc),
        "MEASURE_STACK": base(risc) + MEASURE_STACK,
        "KERNEL_ENTRY": kernel + ENTRY,
        "STACK_FLOOR": kernel + BSS_END,
        "STACK_PAINT": STACK_PAINT,
    }
