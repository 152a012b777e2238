"""Under tt-metal's firmware, facts are in its variables, and ttc's own words in the arena."""

from ttc.abi.metal import arena
from ttc.abi.metal.memory_map import MAX_SEMAPHORES
from ttc.chips.chip import L1_ALIGNMENT
from ttc.chips.noc import Request
from ttc.firmware.lib.hardware import (
    ABI,
    CHIP,
    MOVES_DATA,
    NOC,
    RISC,
    poll,
    receive_word,
    send_word,
)
from ttc.ir.linkage import BORROW, POLL, STOP
from ttc.lang.intrinsics import load, load_fixed, mark, reserve, store, symbol_address

HEADER = ABI.tensix.mailbox.start
REPORT = HEADER + arena.SLOTS[RISC] * arena.REPORT_BYTES
SCRATCH = REPORT + arena.SCRATCH
FAULT_DETAIL = REPORT + arena.FAULT_DETAIL
DRAM_BANKS = len(CHIP.noc.dram[NOC])
ZEROS_BYTES = 512
LOWEST_NOC_ADDRESS = 0
PADS_ROWS = False
TRISCS_STOP_TOGETHER = True
SHUFFLES_L1 = True
ATOMIC_REPLY = 4
INLINE_WORDS = REPORT + arena.INLINE_WORDS

# tt-metal's next kernel counts on what its firmware put in each command buffer.
_COMMAND_BUFFERS = (Request.WRITE, Request.READ, Request.MULTICAST, Request.ATOMIC)
_COUNTED = (Request.READ, Request.WRITE, Request.ATOMIC)
_RISC_OF_NOC = ("ncrisc", "brisc")


def launch_word(name: str) -> int:
    """A field of `arena.Launch`."""
    return load_fixed(_arguments() + arena.launch_word(name), non_negative=True)


def argument_address(offset: int) -> int:
    """The kernel's arguments follow the launch's own words."""
    return _arguments() + arena.LAUNCH_BYTES + offset


def progress_address() -> int:
    """Of ttc's own semaphore."""
    return load_fixed(symbol_address(arena.SEMAPHORES))


def semaphore_address(index: int) -> int:
    """The kernel's semaphores follow ttc's own."""
    return progress_address() + (arena.OWN_SEMAPHORES + index) * L1_ALIGNMENT


def may_be_written(address: int, size: int) -> bool:
    """Below the buffers, only the semaphores."""
    last = progress_address() + MAX_SEMAPHORES * L1_ALIGNMENT - size
    return address >= ABI.unreserved.start or semaphore_address(0) <= address <= last


def zeros() -> int:
    """The wrapper's C++ says where they are."""
    return symbol_address("ttc_zeros")


def core() -> tuple[int, int]:
    """From the firmware's variables."""
    return _element("my_logical_x_", 0, 1), _element("my_logical_y_", 0, 1)


def core_number() -> int:
    """Worked out from the core and the grid."""
    x, y = core()
    return y * launch_word("grid_x") + x


def grid() -> tuple[int, int]:
    """From the launch's words."""
    return launch_word("grid_x"), launch_word("grid_y")


def grid_cores() -> int:
    """From the launch's words."""
    return launch_word("grid_x") * launch_word("grid_y")


def device_grid() -> tuple[int, int]:
    """From the launch's words."""
    return launch_word("device_x"), launch_word("device_y")


def own_node() -> int:
    """From the firmware's variables."""
    return (_element("my_x", NOC, 1) | _element("my_y", NOC, 1) << 6) << CHIP.noc.node_shift


def dram_bank(bank: int, noc: int) -> tuple[int, int]:
    """From the firmware's tables."""
    node = _element("dram_bank_to_noc_xy", noc * DRAM_BANKS + bank, 2)
    return node, _element("bank_to_dram_offset", bank, 4)


def l1_bank(bank: int) -> tuple[int, int]:
    """A worker has the same node word on both NoCs, and is one whole bank."""
    return _element("l1_bank_to_noc_xy", bank, 2), 0


def command_buffer(noc: int, request: str) -> int:
    """Each kind of request has its own, on either NoC."""
    return _COMMAND_BUFFERS.index(request)


def issued(noc: int, request: str) -> int:
    """The counts are in the arena, in the report of the RISC whose NoC it is."""
    report = HEADER + arena.SLOTS[_RISC_OF_NOC[noc]] * arena.REPORT_BYTES
    return report + arena.ISSUED + 4 * _COUNTED.index(request)


def borrow_noc(request: str) -> None:
    """Its own RISC sets it up first."""
    mark(BORROW, "")
    while progress(arena.PROGRESS[_RISC_OF_NOC[1 - NOC]]) < arena.ENTERED:
        pass


def print_word(word: int) -> None:
    """The host reads them when the op has ended, so those that find no room are only counted."""
    buffer = reserve(arena.print_buffer_name(RISC), arena.PRINT_BYTES)
    printed = load(REPORT + arena.PRINTED)
    if printed < arena.PRINT_WORDS:
        store(buffer.address + 4 * printed, word)
    store(REPORT + arena.PRINTED, printed + 1)


def progress(byte: int) -> int:
    """One byte of the word through which a core's RISCs tell each other how far they are."""
    return poll(progress_address()) >> 8 * byte & 0xFF


def stop_point() -> None:
    """A data mover looks for a failure here, and leaves the kernel if there is one."""
    if MOVES_DATA:
        mark(POLL, "")


def is_stopping() -> bool:
    """Whether a TRISC should give up a wait. A data mover has left by then."""
    stop_point()
    return not MOVES_DATA and progress(arena.STOPPING) != 0


def end_wait() -> None:
    """A wait leaves nothing to put back."""


def stop_together() -> None:
    """After a failure the TRISCs run on over rubbish, which must not become the bound of a loop."""
    if RISC == "trisc0":
        stopping = progress(arena.STOPPING)
        send_word("trisc1", stopping)
        send_word("trisc2", stopping)
    else:
        stopping = receive_word("trisc0")
    if stopping:
        mark(STOP, "")


def _arguments() -> int:
    return _element("crta_l1_base", 0, 4)


def _element(variable: str, index: int, size: int) -> int:
    """Of one of the firmware's arrays."""
    return load_fixed(symbol_address(variable) + size * index, size=size)
