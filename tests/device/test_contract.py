"""The memory map that host and firmware share has no overlaps, and placement loses no page."""

import itertools
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttc.abi.archs import ARCHS
from ttc.abi.native import commands, mailbox
from ttc.chips import noc
from ttc.chips.chip import TENSIX_RISCS


@pytest.mark.parametrize("abi", ARCHS.values(), ids=ARCHS)
def test_no_two_regions_of_l1_overlap(abi):
    cores = [abi.riscs[name] for name in TENSIX_RISCS]
    message = mailbox.launch_message((1, 1), {}, 0, [0] * mailbox.SEMAPHORE_COUNT)
    regions = [
        *(core.low for core in cores),
        (mailbox.RUN, mailbox.DRAM_NODES + 2 * mailbox.DRAM_NODES_BYTES - mailbox.RUN),
        (mailbox.NOC_STATE, 2 * mailbox.NOC_STATE_BYTES),
        (mailbox.REPORTS, mailbox.REPORTS_BYTES),
        (mailbox.LAUNCH, len(message)),
        (mailbox.ZEROS, mailbox.ZEROS_BYTES),
        *((mailbox.print_ring(core), 4 * mailbox.PRINT_RING_WORDS) for core in TENSIX_RISCS),
        *((mailbox.zone_buffer(core), 16 * mailbox.ZONE_CAPACITY + 8) for core in TENSIX_RISCS),
        *(core.firmware for core in cores),
        abi.config,
        abi.unreserved,
    ]
    for (start, size), (following, _) in itertools.pairwise(regions):
        assert start + size <= following


@pytest.mark.parametrize("abi", ARCHS.values(), ids=ARCHS)
def test_queues_take_real_cores_that_no_launch_can_use(abi):
    columns, rows = abi.chip.noc.workers
    for queue in range(commands.QUEUE_COUNT):
        x, y = commands.queue_core(abi.chip, queue)
        assert x < columns and y < rows
        assert x >= abi.chip.grid[0] or y >= abi.chip.grid[1]
    assert abi.chip.l1_size >= commands.LOG + commands.LOG_BYTES + commands.LARGEST_RECORD


@settings(derandomize=True, deadline=None)
@given(*[st.integers(1, 9)] * 4)
def test_every_page_of_a_sharded_tensor_has_a_slot_of_its_own(rows, columns, height, width):
    placement = noc.sharded(columns, (height, width), (8, 8))
    places = {placement.locate(page) for page in range(rows * columns)}
    assert len(places) == rows * columns
    assert max(slot for _, slot in places) < height * width


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5000), st.integers(1, 9000)), max_size=5))
def test_pages_of_commands_carry_every_byte_of_their_writes(writes):
    expected, memory, stream = bytearray(14000), bytearray(14000), []
    for number, (address, size) in enumerate(writes):
        data = bytes((number + index) % 251 for index in range(size))
        expected[address : address + size] = data
        stream.append(commands.Command(commands.WRITE_GRID, (1, 1), address, data))
    for page in commands.paginate(stream):
        assert len(page) <= commands.PAGE_BYTES
        place = 0
        while (header := struct.unpack_from("<6I", page, place))[0] != commands.END_OF_PAGE:
            *_, address, size, step = header
            start = place + commands.HEADER_BYTES + address % 16
            memory[address : address + size] = page[start : start + size]
            assert step % 16 == 0
            place += step
    assert memory == expected
