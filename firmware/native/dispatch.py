"""A command queue: the kernel that launches kernels. `ttc.abi.native.commands` has its protocol.

It is built, checked and launched like any other, on a core of its own, and never returns.
"""

from ttc.abi.native import commands, mailbox
from ttc.abi.native.memory_map import ETHERNET_BASE
from ttc.firmware.lib import dataflow as metal
from ttc.firmware.lib.accessors import InterleavedAddrGen
from ttc.firmware.lib.cb import CB
from ttc.firmware.lib.semaphore import Semaphore
from ttc.lang.kernel import kernel, reader, writer
from ttc.lang.scalars import Ptr, i32


@kernel
def dispatch(pages_address: int, peer_x: int, peer_y: int) -> None:
    """The prefetcher brings each entry's pages from DRAM, and the dispatcher carries them out."""
    pages = CB(i32, depth=16)  # a tile of i32 is as large as a page of commands
    finished = Semaphore()  # each core adds 1 when it has finished a launch

    @reader
    def prefetch() -> None:
        dram = InterleavedAddrGen(pages_address, commands.PAGE_BYTES)
        number = 0
        while True:
            number += 1
            entry = await_entry(number)
            page, (size, flags) = entry[commands.FIRST_PAGE], size_and_flags(entry)
            for fetched in range(0, size, commands.PAGE_BYTES):
                with pages.reserve() as block:
                    part = min(size - fetched, commands.PAGE_BYTES)
                    metal.noc_async_read(dram.get_noc_addr(page), block.address, part)
                page += 1
            if flags & commands.STALLS:
                metal.noc_semaphore_wait_min(commands.ENTRIES_DONE, number)

    @writer
    def carry_out() -> None:
        number = 0
        while True:
            number += 1
            entry = await_entry(number)
            metal.noc_semaphore_wait_min(commands.PEER_ENTRIES_DONE, entry[commands.AFTER_PEER])
            size, flags = size_and_flags(entry)
            for _ in range(0, size, commands.PAGE_BYTES):
                with pages.wait() as block:
                    run_page(block.address, finished, flags & commands.LOGS != 0)
            metal.noc_semaphore_set(commands.ENTRIES_DONE, number)
            peer = metal.get_noc_addr(peer_x, peer_y, commands.PEER_ENTRIES_DONE)
            metal.noc_semaphore_set_remote(commands.ENTRIES_DONE, peer)
            metal.noc_async_write_barrier()


def await_entry(number: int) -> Ptr[int]:
    """Wait until the host has written this entry."""
    entry = Ptr[int](commands.ENTRIES + number % commands.ENTRY_COUNT * commands.ENTRY_BYTES)
    metal.noc_semaphore_wait(entry + commands.NUMBER, number)
    return entry


def size_and_flags(entry: Ptr[int]) -> tuple[int, int]:
    """The two parts of an entry's word of that name."""
    both = entry[commands.SIZE_AND_FLAGS]
    return both & ~commands.FLAGS, both & commands.FLAGS


def run_page(command: int, finished: Semaphore, logs: bool) -> None:
    """Carry out commands up to END_OF_PAGE."""
    while True:
        header = Ptr[int](command)
        operation, x, y = header[commands.OPERATION], header[commands.X], header[commands.Y]
        address, length = header[commands.ADDRESS], header[commands.LENGTH]
        data = command + commands.HEADER_BYTES + address % 16
        if operation == commands.END_OF_PAGE:
            return
        if operation == commands.WRITE_NODE:
            metal.noc_async_write(data, metal.get_noc_addr(x, y, address), length)
        elif operation == commands.WRITE_GRID:
            write_grid(data, x, y, address, length)
        else:
            run(x, y, data, length // commands.NODE_BYTES, finished, logs)
            count_launch(holds=operation == commands.RUN_AND_HOLD)
        command += header[commands.STEP]


def write_grid(source: int, columns: int, rows: int, address: int, size: int) -> None:
    """Multicast to the workers of a launch."""
    left, top = metal.worker_core_from_logical_core(0, 0)
    right, bottom = metal.worker_core_from_logical_core(columns - 1, rows - 1)
    workers = metal.get_noc_multicast_addr(left, top, right, bottom, address)
    metal.noc_async_write_multicast(source, workers, size, columns * rows)


def run(columns: int, rows: int, nodes: int, links: int, finished: Semaphore, logs: bool) -> None:
    """Start a launch on a grid, and on the `links` Ethernet cores listed at `nodes`. Wait for it,
    and log it if asked to."""
    metal.noc_async_write_barrier()  # every core has its launch before any starts
    finished.set(0)
    if columns:
        write_grid(commands.GO_WORD, columns, rows, mailbox.RUN, 4)
    ethernet = Ptr[int](nodes)
    for i in range(links):
        go = metal.get_noc_addr(ethernet[2 * i], ethernet[2 * i + 1], ETHERNET_BASE + mailbox.RUN)
        metal.noc_async_write(commands.GO_WORD, go, 4)
    finished.wait(columns * rows + links)
    if logs:
        for y in range(rows):
            for x in range(columns):
                column, row = metal.worker_core_from_logical_core(x, y)
                log_core(column, row, 0, mailbox.SLOT_COUNT)
        for i in range(links):
            log_core(ethernet[2 * i], ethernet[2 * i + 1], ETHERNET_BASE, 1)


def count_launch(holds: bool) -> None:
    """Tell the host that a launch has ended, and wait for it if asked to."""
    launches = word(commands.LAUNCHES_DONE) + 1
    metal.noc_semaphore_set(commands.LAUNCHES_DONE, launches)
    if holds:
        metal.noc_semaphore_wait(commands.LAUNCHES_SEEN, launches)


def log_core(x: int, y: int, base: int, riscs: int) -> None:
    """Copy the reports and marks of the core at a node, which its next launch would overwrite, to
    the log. Its mailbox is at `base`."""
    written = word(commands.LOG_WRITTEN)
    while written - word(commands.LOG_READ) > commands.LOG_BYTES - commands.LARGEST_RECORD:
        metal.invalidate_l1_cache()  # nothing is dropped: the queue waits for the host to read
    record = commands.LOG + written % commands.LOG_BYTES
    size = mailbox.REPORTS_BYTES
    metal.noc_async_read(metal.get_noc_addr(x, y, base + mailbox.REPORTS), record, size)
    metal.noc_async_read_barrier()
    for slot in range(mailbox.SLOT_COUNT):
        room = Ptr[int](record + slot * mailbox.REPORT_BYTES + mailbox.ZONE_ROOM)
        if slot >= riscs:
            room[0] = mailbox.ZONE_CAPACITY  # so the host reads every record alike
        elif used := (mailbox.ZONE_CAPACITY - max(room[0], 0)) * commands.ZONE_BYTES:
            marks = base + mailbox.ZONE_BUFFERS + slot * mailbox.ZONE_BUFFER_BYTES
            metal.noc_async_read(metal.get_noc_addr(x, y, marks), record + size, used)
            size += used
    metal.noc_async_read_barrier()
    metal.noc_semaphore_set(commands.LOG_WRITTEN, written + size)


def word(address: int) -> int:
    """The word of L1 at `address`."""
    return Ptr[int](address)[0]
