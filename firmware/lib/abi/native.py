"""`Host` under ttc's firmware, where everything is at a fixed address of the mailbox."""

from ttc.abi.native import mailbox
from ttc.firmware.lib.hardware import ABI, CHIP, NOC, RISC, poll
from ttc.lang.intrinsics import load, load_fixed, store

REPORT = mailbox.report_address(RISC)
SCRATCH = REPORT + mailbox.SCRATCH
FAULT_DETAIL = REPORT + mailbox.FAULT_DETAIL
DRAM_BANKS = len(CHIP.noc.dram[NOC])
ZEROS = mailbox.ZEROS
ZEROS_BYTES = mailbox.ZEROS_BYTES
LOWEST_NOC_ADDRESS = mailbox.RUN

# A RISC's usual direction gets the first buffer, which shares a base register with the counters.
READ_BUFFER = NOC
WRITE_BUFFER = 1 - NOC
ATOMIC_BUFFER = 2
MULTICAST_BUFFER = 3

_NOC_STATE = mailbox.NOC_STATE + NOC * mailbox.NOC_STATE_BYTES
READS_ISSUED = _NOC_STATE + mailbox.READS_ISSUED
WRITES_ISSUED = _NOC_STATE + mailbox.WRITES_ISSUED
ATOMICS_ISSUED = _NOC_STATE + mailbox.ATOMICS_ISSUED
ATOMIC_REPLY = _NOC_STATE + mailbox.ATOMIC_REPLY
INLINE_WORDS = _NOC_STATE + mailbox.INLINE_WORDS

_DRAM_NODES = mailbox.DRAM_NODES + NOC * mailbox.DRAM_NODES_BYTES
_PRINT_RING = mailbox.print_ring(RISC)


def argument_address(offset: int) -> int:
    return ABI.config.start + offset


def semaphore_address(index: int) -> int:
    return mailbox.SEMAPHORES + index * mailbox.SEMAPHORE_BYTES


def may_be_written(address: int, size: int) -> bool:
    """Below the buffers, only the semaphores."""
    last = semaphore_address(mailbox.SEMAPHORE_COUNT) - size
    return address >= ABI.unreserved.start or mailbox.SEMAPHORES <= address <= last


def core() -> tuple[int, int]:
    return _count(mailbox.CORE_X), _count(mailbox.CORE_Y)


def core_number() -> int:
    return load_fixed(mailbox.CORE_NUMBER)


def grid() -> tuple[int, int]:
    return _count(mailbox.GRID_X), _count(mailbox.GRID_Y)


def grid_cores() -> int:
    return load_fixed(mailbox.GRID_CORES)


def device_grid() -> tuple[int, int]:
    return load_fixed(mailbox.DEVICE_X), load_fixed(mailbox.DEVICE_Y)


def own_node() -> int:
    return load_fixed(mailbox.OWN_NODE)


def dram_node(bank: int) -> int:
    return load_fixed(_DRAM_NODES + 4 * bank)


def print_word(word: int) -> None:
    """The host drains the ring. Wait for it while the ring is full, so that nothing is lost."""
    written = load(REPORT + mailbox.PRINT_WRITTEN)
    while written - poll(REPORT + mailbox.PRINT_READ) == mailbox.PRINT_RING_WORDS:
        pass
    store(_PRINT_RING + 4 * (written % mailbox.PRINT_RING_WORDS), word)
    store(REPORT + mailbox.PRINT_WRITTEN, written + 1)


def _count(address: int) -> int:
    return load_fixed(address, non_negative=True)
