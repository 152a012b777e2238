"""Requests to the network on chip, and barriers for them.

Each core that moves data has a NoC to itself, and gives each kind of request its own command
buffer, so that boot can fill in what never changes. A remote place is a tile word and an address.
A barrier compares the interface's count of responses with the core's count of requests.
"""

from collections.abc import Callable

from ttc.chips import mailbox, noc
from ttc.firmware.lib.hardware import CHIP, CORE, MOVES_DATA, refresh_l1, settle_l1
from ttc.firmware.lib.watcher import check, waypoint
from ttc.lang.intrinsics import TARGET, current_thread, load, load_fixed, refuse, store
from ttc.lang.kernel import func, unroll
from ttc.lang.scalars import Const, u32

NETWORK = noc.noc_of(CHIP.name)
NUMBER = noc.NOC_OF_CORE.get(CORE, 0)
INTERFACE = noc.INTERFACES[NUMBER]
STATE = mailbox.NOC_STATE + NUMBER * mailbox.NOC_STATE_BYTES
DRAM_TILES = mailbox.DRAM_TILES + NUMBER * mailbox.DRAM_TILES_BYTES
DRAM_BANKS = len(NETWORK.dram[NUMBER])

# A core's usual direction gets the first buffer, which shares a base register with the counters.
READER = INTERFACE + NETWORK.command_stride * NUMBER
WRITER = INTERFACE + NETWORK.command_stride * (1 - NUMBER)
ADDER = INTERFACE + NETWORK.command_stride * 2
MULTICASTER = INTERFACE + NETWORK.command_stride * 3

COUNTERS = (
    (noc.READS_DONE, mailbox.READS_ISSUED),
    (noc.WRITES_DONE, mailbox.WRITES_ISSUED),
    (noc.ATOMICS_DONE, mailbox.ATOMICS_ISSUED),
)


def boot() -> None:
    for buffer in range(INTERFACE, INTERFACE + 4 * NETWORK.command_stride, NETWORK.command_stride):
        store(buffer + noc.PACKET_TAG, 0)
        if TARGET.blackhole:  # the high words of its 64-bit addresses
            store(buffer + noc.SOURCE_ADDRESS + 4, 0)
            store(buffer + noc.DESTINATION_ADDRESS + 4, 0)
        store(buffer + NETWORK.source_tile, own_tile())
        store(buffer + NETWORK.destination_tile, own_tile())
    store(READER + noc.CONTROL, noc.READ)
    store(WRITER + noc.CONTROL, noc.WRITE)
    store(ADDER + noc.CONTROL, noc.ATOMIC)
    store(ADDER + noc.LENGTH, noc.ATOMIC_ADD)
    store(ADDER + noc.DESTINATION_ADDRESS, STATE + mailbox.ATOMIC_REPLY)
    for done, issued in unroll(COUNTERS):
        store(STATE + issued, load(INTERFACE + done))


def require_interface(what: str) -> None:
    if not MOVES_DATA or current_thread() is None:
        help = "move it into the `@ttc.reader` or the `@ttc.writer` thread"
        refuse("E0301", f"{what} uses the NoC, which only the reader and the writer can", help)


# Places.


def own_tile() -> int:
    return load_fixed(mailbox.OWN_TILE)


def dram_tile(bank: int) -> int:
    return load_fixed(DRAM_TILES + 4 * bank)


def worker(x: int, y: int) -> tuple[int, int]:
    """The NoC coordinate of the core at logical (x, y)."""
    if NETWORK.gap_after:
        x += 2 * int(x >= NETWORK.gap_after)
    return x + NETWORK.origin[0], y + NETWORK.origin[1]


def tile_at(x: int, y: int) -> int:
    """The tile word of a NoC coordinate."""
    return (x + (y << 6)) << NETWORK.tile_shift


def worker_tile(x: int, y: int) -> int:
    return tile_at(*worker(x, y))


def rectangle(first: int, last: int) -> int:
    """The tile word for a multicast between two corners. NoC 1 flows from the last to the first."""
    return first << 12 | last if NUMBER == 0 else last << 12 | first


# Requests of one packet.


def read_packet(tile: int, source: int, destination: int, size: int) -> None:
    _check_transfer(tile, source, destination, size, NETWORK.dram_read_alignment)
    _check_destination(destination, size)
    _await_free(READER)
    store(READER + NETWORK.source_tile, tile)
    _start_copy(READER, source, destination, size)
    _expect(mailbox.READS_ISSUED, 1)


def write_packet(source: int, tile: int, destination: int, size: int) -> None:
    _check_transfer(tile, destination, source, size, noc.L1_ALIGNMENT)
    _check_destination(destination, size, lambda: _is_dram(tile))
    _await_free(WRITER)
    store(WRITER + NETWORK.destination_tile, tile)
    _start_copy(WRITER, source, destination, size)
    _expect(mailbox.WRITES_ISSUED, 1)


def add(tile: int, address: int, amount: int) -> None:
    """Add to a word of a tile's L1, atomically. Whoever sees the sum sees this core's stores."""
    _check_transfer(tile, address, STATE, 4, noc.L1_ALIGNMENT)
    _check_destination(address, 4)
    settle_l1()
    _await_free(ADDER)
    store(ADDER + NETWORK.source_tile, tile)
    store(ADDER + noc.SOURCE_ADDRESS, address)
    store(ADDER + NETWORK.operand, amount)
    store(ADDER + NETWORK.start, 1)
    _expect(mailbox.ATOMICS_ISSUED, 1)


def _await_free(buffer: int) -> None:
    while load(buffer + NETWORK.start):
        pass


def _start_copy(buffer: int, source: int, destination: int, size: int) -> None:
    store(buffer + noc.SOURCE_ADDRESS, source)
    store(buffer + noc.DESTINATION_ADDRESS, destination)
    store(buffer + noc.LENGTH, size)
    store(buffer + NETWORK.start, 1)


def _expect(issued: int, responses: int) -> None:
    store(STATE + issued, load(STATE + issued) + responses)


# Requests of any size.


@func(inline=False)
def read(tile: int, source: int, destination: int, size: int) -> None:
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        read_packet(tile, source, destination, packet)
        source, destination, size = source + packet, destination + packet, size - packet


@func(inline=False)
def write(source: int, tile: int, destination: int, size: int) -> None:
    settle_l1()
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        write_packet(source, tile, destination, packet)
        source, destination, size = source + packet, destination + packet, size - packet


@func(inline=False)
def multicast(
    source: int, tiles: int, destination: int, size: int, receivers: int, flags: Const[int]
) -> None:
    """Write to a `rectangle`. Each of its `receivers` responds to each packet."""
    settle_l1()
    while size > 0:
        packet = min(size, NETWORK.largest_packet)
        _check_multicast(tiles, destination, source, packet)
        _await_free(MULTICASTER)
        store(MULTICASTER + noc.CONTROL, noc.MULTICAST | flags)
        store(MULTICASTER + NETWORK.destination_tile, tiles)
        _start_copy(MULTICASTER, source, destination, packet)
        _expect(mailbox.WRITES_ISSUED, receivers)
        source, destination, size = source + packet, destination + packet, size - packet


# Barriers.


def await_reads() -> None:
    _await_responses(noc.READS_DONE, mailbox.READS_ISSUED, "NRB")
    refresh_l1()


def await_writes() -> None:
    _await_responses(noc.WRITES_DONE, mailbox.WRITES_ISSUED, "NWB")


def await_atomics() -> None:
    _await_responses(noc.ATOMICS_DONE, mailbox.ATOMICS_ISSUED, "NAB")


def await_writes_sent() -> None:
    """Wait until the sources of all writes have been read, and so may be changed."""
    waypoint("NWFW")
    _await_free(WRITER)  # a load of the counter could pass the store that starts a request
    _await_free(MULTICASTER)
    while load(INTERFACE + noc.WRITES_UNSENT):
        pass
    waypoint("NWFD")


def in_flight() -> bool:
    missing = 0
    for done, issued in unroll(COUNTERS):
        missing |= load(INTERFACE + done) ^ load(STATE + issued)
    return missing != 0


def _await_responses(done: int, issued: int, name: str) -> None:
    waypoint(name + "W")
    expected = load(STATE + issued)
    while load(INTERFACE + done) != expected:
        pass
    waypoint(name + "D")


# The watcher's checks.


def _check_transfer(tile: int, remote: int, local: int, size: int, dram_alignment: int) -> None:
    if not TARGET.watcher:
        return
    _check_local(local, size)
    if _is_dram(tile):
        message = "a NoC transfer of {1} bytes at {0:#x} runs past the end of a DRAM bank"
        check(lambda: u32(remote) <= u32(NETWORK.dram_bank_bytes - size), message, remote, size)
        _check_aligned(remote, local, dram_alignment)
    else:
        _check_worker(tile)
        _check_remote_l1(remote, local, size)


def _check_multicast(tiles: int, remote: int, local: int, size: int) -> None:
    if TARGET.watcher:
        corner = 0xFFF << NETWORK.tile_shift
        _check_local(local, size)
        _check_worker(tiles & corner)
        _check_worker(tiles >> 12 & corner)
        _check_remote_l1(remote, local, size)
        _check_destination(remote, size)


def _check_local(address: int, size: int) -> None:
    message = f"a NoC packet holds 1 to {NETWORK.largest_packet} bytes, not " + "{0}"
    check(lambda: 0 < size <= NETWORK.largest_packet, message, size)
    message = "a NoC transfer of {1} bytes at {0:#x} lies outside this core's L1"
    check(lambda: _in_l1(address, size), message, address, size)


def _check_remote_l1(remote: int, local: int, size: int) -> None:
    message = "a NoC transfer of {1} bytes at {0:#x} lies outside the other core's L1"
    check(lambda: _in_l1(remote, size), message, remote, size)
    _check_aligned(remote, local, noc.L1_ALIGNMENT)


def _check_destination(
    address: int, size: int, is_dram: Callable[[], bool] = lambda: False
) -> None:
    """Below the buffers, only the semaphores are a kernel's to change."""
    last = mailbox.SEMAPHORES + mailbox.SEMAPHORE_COUNT * mailbox.SEMAPHORE_BYTES - size
    check(
        lambda: (
            u32(address) >= CHIP.unreserved.start
            or mailbox.SEMAPHORES <= address <= last
            or is_dram()
        ),
        "a NoC transfer of {1} bytes to {0:#x} would overwrite the mailboxes, firmware or kernels",
        address,
        size,
    )


def _check_aligned(remote: int, local: int, alignment: int) -> None:
    message = "the NoC needs {0:#x} and {1:#x} to be equal modulo " + str(alignment)
    check(lambda: (remote ^ local) & (alignment - 1) == 0, message, remote, local)


def _check_worker(tile: int) -> None:
    x, y = tile >> NETWORK.tile_shift & 63, tile >> NETWORK.tile_shift + 6
    check(lambda: _is_worker(x, y), "no core or DRAM bank has the NoC coordinate ({0}, {1})", x, y)


def _in_l1(address: int, size: int) -> bool:
    return mailbox.RUN <= address <= CHIP.l1_size - size


def _is_worker(x: int, y: int) -> bool:
    (left, top), (right, bottom) = NETWORK.origin, worker(*[n - 1 for n in NETWORK.workers])
    in_gap = NETWORK.gap_after != 0 and 0 <= x - left - NETWORK.gap_after < 2
    return left <= x <= right and top <= y <= bottom and not in_gap


def _is_dram(tile: int) -> bool:
    for bank in range(DRAM_BANKS):  # noqa: SIM110
        if dram_tile(bank) == tile:
            return True
    return False
