"""`Host` under ttc's firmware, where everything is at a fixed address of the mailbox."""

from ttc.abi.native import mailbox
from ttc.abi.services import IDLE, PROCEED
from ttc.chips.ethernet import ETHERNET, SharedRisc
from ttc.chips.noc import Request
from ttc.firmware.lib import nodes
from ttc.firmware.lib.hardware import ABI, CHIP, NOC, ON_ETHERNET, RISC, complete_store, poll
from ttc.lang.intrinsics import call_address, load, load_fixed, store, symbol_address
from ttc.lang.scalars import u32

BASE = mailbox.base(RISC)
REPORT = mailbox.report_address(RISC)
SCRATCH = REPORT + mailbox.SCRATCH
FAULT_DETAIL = REPORT + mailbox.FAULT_DETAIL
DRAM_BANKS = len(CHIP.noc.dram[NOC])
ZEROS_BYTES = mailbox.ZEROS_BYTES
LOWEST_NOC_ADDRESS = mailbox.RUN
SHUFFLES_L1 = False
PADS_ROWS = True
TRISCS_STOP_TOGETHER = False
SHARES_RISC = ON_ETHERNET and isinstance(ETHERNET[CHIP.family].risc, SharedRisc)

_NOC_STATE = BASE + mailbox.NOC_STATE + NOC * mailbox.NOC_STATE_BYTES
ATOMIC_REPLY = _NOC_STATE + mailbox.ATOMIC_REPLY
INLINE_WORDS = _NOC_STATE + mailbox.INLINE_WORDS

_ISSUED = {
    Request.READ: mailbox.READS_ISSUED,
    Request.WRITE: mailbox.WRITES_ISSUED,
    Request.ATOMIC: mailbox.ATOMICS_ISSUED,
}
_PRINT_RING = mailbox.print_ring(RISC)


def argument_address(offset: int) -> int:
    """On a worker, the arguments start the kernel config buffer."""
    return (ABI.ethernet.arguments if ON_ETHERNET else ABI.config).start + offset


def semaphore_address(index: int) -> int:
    """The semaphores end the launch message."""
    return BASE + mailbox.SEMAPHORES + index * mailbox.SEMAPHORE_BYTES


def zeros() -> int:
    """BRISC fills them in at boot."""
    return BASE + mailbox.ZEROS


def is_stopping() -> bool:
    """Never: a RISC whose launch has failed is reset, or leaves at its `stop_point`."""
    stop_point()
    return False


def stop_point() -> None:
    """A RISC that the base firmware shares yields to it here. The host resets any other."""
    if SHARES_RISC:
        call_address(symbol_address(IDLE))


def end_wait() -> None:
    """A RISC that has yielded takes its NoC back."""
    if SHARES_RISC:
        call_address(symbol_address(PROCEED))


def stop_together() -> None:
    """The host resets a worker whose launch has failed."""


def may_be_written(address: int, size: int) -> bool:
    """Below the buffers, only the semaphores."""
    last = mailbox.SEMAPHORES + mailbox.SEMAPHORE_COUNT * mailbox.SEMAPHORE_BYTES - size
    return address >= ABI.unreserved.start or mailbox.SEMAPHORES <= address <= last


def core() -> tuple[int, int]:
    """From the boot block."""
    return _count(BASE + mailbox.CORE_X), _count(BASE + mailbox.CORE_Y)


def core_number() -> int:
    """BRISC works it out at each launch."""
    return load_fixed(BASE + mailbox.CORE_NUMBER)


def grid() -> tuple[int, int]:
    """From the launch message."""
    return _count(BASE + mailbox.GRID_X), _count(BASE + mailbox.GRID_Y)


def grid_cores() -> int:
    """From the launch message. An Ethernet core shares its work with no other."""
    return 1 if ON_ETHERNET else load_fixed(mailbox.GRID_CORES)


def device_grid() -> tuple[int, int]:
    """From the boot block."""
    return load_fixed(BASE + mailbox.DEVICE_X), load_fixed(BASE + mailbox.DEVICE_Y)


def own_node() -> int:
    """From the boot block."""
    return load_fixed(BASE + mailbox.OWN_NODE)


def dram_bank(bank: int, noc: int) -> tuple[int, int]:
    """The node is from the boot block, and the offset follows from the number."""
    node = load_fixed(BASE + mailbox.DRAM_NODES + noc * mailbox.DRAM_NODES_BYTES + 4 * bank)
    return node, (bank & 1) * CHIP.noc.odd_bank_offset


def l1_bank(bank: int) -> tuple[int, int]:
    """The banks are the cores, row by row."""
    y, x = divmod(u32(bank), u32(device_grid()[0]))
    return nodes.worker_node(int(x), int(y)), 0


def command_buffer(noc: int, request: str) -> int:
    """A NoC's usual direction gets the first, which shares a base register with the counters."""
    return {Request.READ: noc, Request.WRITE: 1 - noc, Request.ATOMIC: 2, Request.MULTICAST: 3}[
        request
    ]


def issued(noc: int, request: str) -> int:
    """The counts go on from launch to launch, as the interface's own do."""
    return BASE + mailbox.NOC_STATE + noc * mailbox.NOC_STATE_BYTES + _ISSUED[request]


def borrow_noc(request: str) -> None:
    """Or else the other RISC's firmware would take this one's requests for its kernel's."""
    complete_store(mailbox.NOC_BORROWED, 1)


def print_word(word: int) -> None:
    """The host drains the ring. Wait for it while the ring is full, so that nothing is lost."""
    written = load(REPORT + mailbox.PRINT_WRITTEN)
    while written - poll(REPORT + mailbox.PRINT_READ) == mailbox.PRINT_RING_WORDS:
        stop_point()
    end_wait()
    store(_PRINT_RING + 4 * (written % mailbox.PRINT_RING_WORDS), word)
    store(REPORT + mailbox.PRINT_WRITTEN, written + 1)


def _count(address: int) -> int:
    return load_fixed(address, non_negative=True)
