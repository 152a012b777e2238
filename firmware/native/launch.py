"""What every RISC's firmware does round a kernel. `ttc.abi.native.mailbox` has the protocol."""

from ttc.abi.native import mailbox
from ttc.abi.native.memory_map import SLOTS
from ttc.abi.services import HALT
from ttc.firmware.lib import noc
from ttc.firmware.lib.abi.native import BASE, REPORT, end_wait, stop_point, zeros
from ttc.firmware.lib.clock import record_time
from ttc.firmware.lib.hardware import ABI, MOVES_DATA, ON_ETHERNET, RISC, drain_thread, poll
from ttc.lang.intrinsics import call_address, load, store, symbol_address

KERNEL = BASE + mailbox.KERNELS + SLOTS[RISC] * mailbox.KERNEL_BYTES
STATUS = REPORT + mailbox.STATUS


def await_word(address: int, value: int) -> None:
    """Wait until a word of L1 equals `value`."""
    while poll(address) != value:
        stop_point()
    end_wait()


def prepare_kernel() -> None:
    """Give the kernel its variables, and clear the last one's report but for the print ring."""
    image = load(KERNEL + mailbox.DATA_IMAGE)
    data_end = load(KERNEL + mailbox.DATA_END)
    for address in range(load(KERNEL + mailbox.DATA_START), data_end, 4):
        store(address, load(image))
        image += 4
    for address in range(data_end, load(KERNEL + mailbox.BSS_END), 4):
        store(address, 0)
    for address in range(REPORT + mailbox.WAYPOINT, REPORT + mailbox.PRINT_WRITTEN, 4):
        store(address, 0)
    store(REPORT + mailbox.ZONE_ROOM, mailbox.ZONE_CAPACITY)
    if load(KERNEL + mailbox.ENTRY):  # painting takes long, and all five are to start together
        call_address(symbol_address("arm_instruments"))


def run_kernel() -> None:
    """Call this RISC's kernel, if it has one, and time it until its work is really done."""
    if load(KERNEL + mailbox.ENTRY) == 0:
        return
    record_time(REPORT + mailbox.KERNEL_START)
    call_address(symbol_address("call_kernel"))
    if not MOVES_DATA:
        drain_thread()
    elif noc.in_flight() and not poll(BASE + mailbox.NOC_BORROWED):
        while True:  # as at a failed check: in a queue, the next launch would erase the report
            store(REPORT + mailbox.UNFINISHED, 1)
            if ON_ETHERNET:
                call_address(symbol_address(HALT))
    record_time(REPORT + mailbox.KERNEL_END)
    if load(BASE + mailbox.MEASURE_STACK):
        measure_stack()


def measure_stack() -> None:
    """Find the lowest word that has lost the paint which `arm_instruments` gave it."""
    address = load(KERNEL + mailbox.BSS_END)
    while load(address) == mailbox.STACK_PAINT:
        address += 4
    store(REPORT + mailbox.STACK_USED, ABI.riscs[RISC].data.end - address)


def begin_launch() -> None:
    """For the RISC that leads its core: wait for GO, and work out what all its RISCs will need."""
    await_word(BASE + mailbox.RUN, mailbox.GO)
    record_time(BASE + mailbox.FIRMWARE_START)
    row_start = load(BASE + mailbox.CORE_Y) * load(BASE + mailbox.GRID_X)
    store(BASE + mailbox.CORE_NUMBER, row_start + load(BASE + mailbox.CORE_X))


def end_launch() -> None:
    """Tell the launcher. Once RUN is IDLE the next message may arrive, so read this one first."""
    record_time(BASE + mailbox.FIRMWARE_END)
    node, address = load(BASE + mailbox.NOTIFY_NODE), load(BASE + mailbox.NOTIFY_ADDRESS)
    store(BASE + mailbox.RUN, mailbox.IDLE)
    if address:
        noc.add(node, address, 1)
        noc.await_atomics()


def clear_zeros() -> None:
    """Fill the block of zeros that kernels copy from."""
    for address in range(zeros(), zeros() + mailbox.ZEROS_BYTES, 4):
        store(address, 0)
