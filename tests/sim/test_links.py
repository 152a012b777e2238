"""Simulated meshes with no firmware: wiring, what a link carries and when, sleep, and faults."""

import subprocess
import sys

import pytest

import ttc
from support import bare
from support.backends import needs_ttsim
from support.bare import barrier, request
from support.bare_link import (
    CODE,
    FLAG,
    HERE,
    NOP,
    THERE,
    TIMES,
    End,
    branch_unless_equal,
    first_link,
    repeat,
    run,
    simulated,
    two_way_gb_per_s,
)
from support.launching import line_of, raises
from ttc.chips import noc
from ttc.chips.chip import BLACKHOLE, CHIPS, DATA_RAM, SOFT_RESET, WORMHOLE
from ttc.chips.ethernet import ETHERNET
from ttc.runtime.backends.sim import SimMesh
from ttc.runtime.backends.ttsim import TtsimMesh
from ttc.runtime.discovery import find_links, find_ring
from ttc.sim.state import DRAM_PAGE

PAYLOAD = bytes(range(1, 129)) * 64
LAST = int.from_bytes(PAYLOAD[-4:], "little")
ONE = bare.words(1, 0, 0, 0)
ROUTINE = 0x30600


@pytest.fixture
def chip(arch):
    return CHIPS[arch]


@pytest.fixture
def link(chip, backend):
    chips = {"sim": SimMesh, "ttsim": TtsimMesh}[backend](chip, 2).chips
    yield first_link(chip, chips)
    chips[0].close()


def place(end, address):
    return end.chip.noc.node_word(end.node), address


def exchange(one, other):
    """A block goes over, and a word comes back."""
    one.write(HERE, PAYLOAD)
    one.write(FLAG, bytes(16))
    other.write(THERE, bytes(len(PAYLOAD)))
    other.write(HERE, ONE)
    one.start(one.send(HERE, THERE, len(PAYLOAD)) + one.await_word(FLAG, 1) + bare.store(HERE, 0))
    other.start(other.await_word(THERE + len(PAYLOAD) - 4, LAST) + other.send(HERE, FLAG, 16))
    run(one, other)
    assert other.read(THERE, len(PAYLOAD)) == PAYLOAD


@needs_ttsim
@pytest.mark.parametrize(
    ("chip", "count"), [(WORMHOLE, 2), (WORMHOLE, 8), (BLACKHOLE, 2), (BLACKHOLE, 4)]
)
def test_a_mesh_is_wired_and_named_as_on_ttsim(chip, count):
    theirs = TtsimMesh(chip, count).chips
    try:
        expected = [find_links(chip, each) for each in theirs]
    finally:
        theirs[0].close()
    assert [find_links(chip, each) for each in SimMesh(chip, count).chips] == expected


def test_a_block_crosses_a_link_and_its_cores_can_start_again(link):
    exchange(*link)
    exchange(*link)
    exchange(*reversed(link))


def write_and_wait(end, source, destination, size):
    """Over the NoC, whose counters may start anywhere."""
    interface = end.facts.nocs[0]
    counter = noc.INTERFACES[interface] + noc.WRITES_DONE
    expect = [*bare.load(counter), 0x00138E93]  # addi t4, t2, 1
    clear = [noc.PACKET_TAG, 4, 0x10] if end.is_shared else []
    code = [word for at in clear for word in bare.store(noc.INTERFACES[interface] + at, 0)]
    code += request(end.chip, noc.WRITE, place(end, source), destination, size, interface)
    return [*expect, *code, *bare.load(counter), branch_unless_equal(7, 29, 1)]


@pytest.mark.parametrize("count", [3, 8])
def test_a_word_goes_round_a_ring_through_each_chips_noc(chip, count):
    ends = []
    for stop in find_ring(chip, SimMesh(chip, count, seed=count).chips):
        sender, receiver = (End(chip, stop.backend, at) for at in (stop.sender, stop.receiver))
        sender.start(sender.await_word(HERE, 1) + sender.send(HERE, THERE, 16))
        passing = write_and_wait(receiver, THERE, place(sender, HERE), 16)
        receiver.start(receiver.await_word(THERE, 1) + passing)
        ends += sender, receiver
    ends[0].backend.advance(100_000)
    assert not any(end.is_done for end in ends)
    ends[0].write(HERE, ONE)
    run(*ends)
    assert len({end.backend.cycles for end in ends}) == 1


@pytest.mark.parametrize("size", [16, 4096, 65536])
def test_no_traffic_beats_the_wires_rate(chip, size):
    gigabits = {"wormhole": 100, "blackhole": 400}[chip.family]
    assert 0 < two_way_gb_per_s(chip, size) < 2 * gigabits / 8


@pytest.mark.parametrize("seed", [0, 1])
def test_no_time_depends_on_how_far_the_host_advances_at_once(seed):
    def nanoseconds(step):
        one, other = simulated(seed=seed)
        for end, first in (one, 1), (other, 2):
            rally = []
            for count in range(first, 20, 2):
                rally += end.await_word(FLAG, count - 1) + bare.store(HERE, count)
                rally += end.send(HERE, FLAG, 16)
            end.start_timed(rally)
        run(one, other, cycles=step)
        return one.nanoseconds, other.nanoseconds

    assert nanoseconds(50) == nanoseconds(777) == nanoseconds(10**9)


def test_more_writes_than_a_link_can_number_all_land_in_order():
    one, other = simulated(seed=3)
    count = [0x00100393 | 30 << 15, 0x00038F13, *bare.save(HERE)]  # t5 += 1, to HERE
    one.start([0x00000F13, *repeat(1000, count + one.send(HERE, THERE, 16))])
    other.start(other.await_word(THERE, 1000))
    seen = [0]
    while not other.is_done:
        one.backend.advance(1000)
        seen.append(other.word(THERE))
    assert seen == sorted(seen) and seen[-1] == 1000


def test_a_seed_makes_a_word_be_read_late_and_the_same_seed_does_the_same():
    def arrivals(seed):
        one, other = simulated(seed=seed)
        for _ in range(100):
            one.write(HERE, ONE)
            one.start(one.send(HERE, THERE, 16) + [NOP] * 200 + bare.store(HERE, 2))
            one.backend.advance(10**6)
            yield other.word(THERE)

    assert set(arrivals(0)) == {1} and set(arrivals(1)) == {1, 2}
    assert list(arrivals(1)) == list(arrivals(1)) != list(arrivals(2))


def test_a_mesh_waits_only_once_no_chip_can_move_and_no_write_is_under_way(chip):
    one, other = simulated(chip)
    one.write(HERE, PAYLOAD)
    one.start(one.send(HERE, THERE, 0x10000) + one.await_word(FLAG, 7))
    other.start(other.await_word(FLAG, 3))
    one.backend.advance(1500)
    assert one.backend.waits() is None and other.backend.waits() is None
    other.backend.advance(10**9)
    assert other.read(THERE, len(PAYLOAD)) == PAYLOAD
    assert one.backend.cycles < 10_000 and one.backend.instructions < 1000
    for end, wanted in (one, 7), (other, 3):
        (wait,) = end.backend.waits()
        assert (wait.at.node, wait.at.risc) == (end.node, "erisc")
        assert (wait.polled, wait.others) == ((FLAG, 0, wanted), ())


def test_a_wait_that_yields_may_last_for_ever():
    one, other = simulated()
    one.start(one.await_word(FLAG, 1) + repeat(1000, [NOP]))
    bare.start(other.backend, bare.worker(WORMHOLE), brisc=[0x00138393, 0xFFDFF06F])
    while one.backend.cycles < 3_000_000:
        one.backend.advance(10**6)
    assert one.backend.instructions < 1000
    one.write(FLAG, ONE)
    run(one)


def test_a_yield_spoils_the_nocs_registers_and_moves_its_counters():
    one, _ = simulated()
    length, counter = (noc.INTERFACES[0] + at for at in (noc.LENGTH, noc.WRITES_DONE))

    def keep(at):
        return [*bare.load(length), *bare.save(at), *bare.load(counter), *bare.save(at + 4)]

    sent = write_and_wait(one, HERE, bare.end(WORMHOLE, THERE), 64)
    one.start(sent + keep(TIMES) + one.call_base_firmware() + keep(TIMES + 8))
    run(one)
    assert one.word(TIMES) == 64 != one.word(TIMES + 8)
    assert one.word(TIMES + 4) != one.word(TIMES + 12)


def read_from_a_worker(end, address):
    source = bare.end(end.chip, HERE)
    return request(end.chip, noc.READ, source, place(end, address), 64, end.facts.nocs[0])


def reserved(end):
    return end.facts.reserved[1].start


ON_BOTH = [
    ("E0908", "still be sending", lambda e: e.send(HERE, THERE, 64) + bare.store(HERE + 60, 5)),
    (
        "E0908",
        "still be sending",  # long after it has landed, but with no answer
        lambda e: e.send(HERE, THERE, 64) + repeat(5000, [NOP]) + bare.store(HERE, 5),
    ),
    ("E0908", "still be sending", lambda e: e.send(HERE, THERE, 64) + read_from_a_worker(e, HERE)),
    ("E0908", "still be busy", lambda e: e.send(HERE, THERE, 16) + e.command(HERE, THERE, 16)),
    (
        "E0908",
        "still be busy",  # though it is free by then
        lambda e: e.send(HERE, THERE, 16) + repeat(5000, [NOP]) + e.command(HERE, THERE, 16),
    ),
    ("E0908", "base firmware's (address 0x80)", lambda e: bare.store(0x80, 0)),
    ("E0908", "base firmware's", lambda e: e.send(HERE, reserved(e) - 16, 32)),
    ("E0908", "base firmware's", lambda e: read_from_a_worker(e, reserved(e))),
    ("E0901", "aligned to 16", lambda e: e.send(HERE + 8, THERE, 16)),
    ("E0901", "aligned to 16", lambda e: e.send(HERE, THERE, 20)),
    ("E0901", "lies outside L1", lambda e: e.send(e.facts.l1_size - 16, THERE, 32)),
    ("E0901", "lies outside L1", lambda e: e.send(HERE, e.facts.l1_size, 16)),
    ("E0901", "no memory", lambda e: bare.load(e.facts.l1_size)),
    ("E0901", "do not have", lambda e: bare.tensix(0x02000000)),
    ("E0901", "do not have", lambda e: [0x73]),
    ("E0902", "of an Ethernet core", lambda e: bare.load(0xFFB90030)),
    ("E0902", "of an Ethernet core", lambda e: bare.store(0xFFE40000, 0)),
    ("E0903", "before a barrier", lambda e: read_from_a_worker(e, HERE) + e.send(HERE, THERE, 16)),
]
ON_WORMHOLE = [
    ("E0908", "base firmware's", lambda e: bare.store(DATA_RAM + 1532, 0)),
    ("E0908", "without a yield", lambda e: bare.wait_until(FLAG, 1)),
    ("E0908", "without a yield", lambda e: e.call_base_firmware() + repeat(600_000, [NOP])),
    ("E0908", "`gp` and `tp`", lambda e: bare.constant(4, 0) + e.call_base_firmware()),
    ("E0908", "no room", lambda e: bare.constant(2, DATA_RAM + 1552) + e.call_base_firmware()),
    ("E0908", "under way", lambda e: read_from_a_worker(e, HERE) + e.call_base_firmware()),
    ("E0908", "without restoring", lambda e: bare.constant(27, 0)),
    ("E0908", "without restoring", lambda e: [0xFF010113]),
    ("E0908", "without clearing", lambda e: [0x8067]),
]
ON_BLACKHOLE = [
    ("E0908", "this NoC is the base firmware's", lambda e: bare.load(noc.INTERFACES[0] + 0x204)),
    (
        "E0908",
        "still be busy",  # the status is not yet up to date
        lambda e: e.send(HERE, THERE, 16) + e.await_queue()[3:-1] + e.command(HERE, THERE, 16),
    ),
]


@pytest.mark.parametrize(
    ("chip", "code", "text", "program"),
    [
        *((WORMHOLE, *case) for case in ON_BOTH + ON_WORMHOLE),
        *((BLACKHOLE, *case) for case in ON_BOTH + ON_BLACKHOLE),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_a_fault_names_its_chip_and_core_and_the_link_works_afterwards(chip, code, text, program):
    other, one = simulated(chip)
    one.start(program(one))
    with raises(code, text, f"erisc of node {one.node}") as caught:
        run(one, cycles=100_000)
    assert caught.value.chip == 1
    one.backend.advance(1000)
    exchange(one, other)


def test_a_worker_is_stopped_at_its_own_line_when_it_overwrites_a_source(chip):
    one, _ = simulated(chip)
    one.start(one.send(HERE, THERE, 64) + one.await_word(FLAG, 1))
    one.backend.advance(1000)
    write = request(chip, noc.WRITE, bare.end(chip, HERE), place(one, HERE + 48), 16)
    with raises("E0908", "still be sending", "on brisc") as caught:
        bare.run(one.backend, bare.worker(chip), brisc=write + bare.finish())
    issued = caught.value.issued
    assert issued == (one.node, "erisc", (CODE + 4 * len(one.send(HERE, THERE, 64)),))


def test_an_answer_that_left_before_the_data_came_frees_nothing(chip):
    one, other = simulated(chip)
    other.write(HERE, ONE)
    other.start(other.send(HERE, FLAG, 16))
    one.start(one.send(HERE, THERE, 64) + one.await_word(FLAG, 1) + bare.store(HERE, 5))
    with raises("E0908", "still be sending"):
        run(one)


def test_neither_a_worker_nor_the_host_may_touch_the_base_firmware(chip):
    one, _ = simulated(chip)
    write = request(chip, noc.WRITE, bare.end(chip, HERE), place(one, reserved(one)), 16)
    with raises("E0908", "base firmware's", "on brisc"):
        bare.run(one.backend, bare.worker(chip), brisc=write + bare.finish())
    with raises("E0908", "base firmware's", "the host"):
        one.write(reserved(one) - 4, bytes(8))
    with raises("E0908", "resets the RISC", "the host"):
        one.write(SOFT_RESET, bare.words(0x1800))
    with raises("E0901", "the host"):
        one.read(one.facts.l1_size, 4)


def test_a_core_without_a_link_cannot_send(chip):
    alone = End(chip, SimMesh(chip, 2).chips[0], ETHERNET[chip.family].nodes[5])
    alone.start(alone.send(HERE, THERE, 16))
    with raises("E0908", "no link"):
        run(alone)


def test_a_multicast_passes_by_the_ethernet_cores_within_its_rectangle():
    backend, node = SimMesh(WORMHOLE, 2).chips[0], bare.worker(WORMHOLE)
    corners = bare.end(WORMHOLE, 0, 0, 0)[0] << 12 | bare.end(WORMHOLE, 0, 7, 7)[0]
    backend.write(node, HERE, ONE)
    code = request(WORMHOLE, noc.MULTICAST, bare.end(WORMHOLE, HERE), (corners, THERE), 16)
    bare.run(backend, node, brisc=code + barrier(noc.WRITES_DONE, 63) + bare.finish())
    assert not any(any(backend.read(at, THERE, 16)) for at in ETHERNET["wormhole"].nodes)


@pytest.mark.parametrize("shortfall", [0, 8])
def test_strict_mode_wants_the_instruction_cache_evicted_before_new_code_runs(chip, shortfall):
    one, _ = simulated(chip, strict=True)
    call = [*bare.constant(6, ROUTINE), 0x000300E7]
    one.write(ROUTINE, bare.words(0x00200393, 0x8067))
    nops = [NOP] * (one.facts.eviction_instructions - shortfall)
    one.start(call + one.await_word(FLAG, 1) + [0x0080006F, NOP] + nops + call)
    one.backend.advance(1000)
    one.write(ROUTINE, bare.words(0x00100393))
    one.write(FLAG, ONE)
    if shortfall:
        with raises("E0907", "instruction cache"):
            run(one)
    else:
        run(one)


def test_strict_mode_wants_a_store_to_land_before_a_link_sends_it(chip):
    one, _ = simulated(chip, strict=True)
    one.start(one.await_queue() + bare.store(HERE, 1) + one.command(HERE, THERE, 16))
    with raises("E0907", "write over a link can pass"):
        run(one)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the resident size from /proc")
def test_eight_idle_chips_take_little_memory():
    script = (
        "from ttc.chips.chip import BLACKHOLE; from ttc.runtime.backends.sim import SimMesh\n"
        "mesh = SimMesh(BLACKHOLE, 8); mesh.chips[0].advance(10**9)\n"
        "print(open('/proc/self/statm').read().split()[1])"
    )
    pages = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert int(pages) * 4096 < 1 << 30


def test_a_chip_goes_on_in_its_slice_after_its_dram_has_grown():
    backend, node, pages = SimMesh(WORMHOLE, 2).chips[1], bare.worker(WORMHOLE), 300
    bank, addresses = WORMHOLE.noc.dram_bank(0).node, range(0, pages * DRAM_PAGE, DRAM_PAGE)
    ends = ((WORMHOLE.noc.node_word(bank), at) for at in addresses)
    writes = (request(WORMHOLE, noc.WRITE, bare.end(WORMHOLE, HERE), far, 16) for far in ends)
    backend.write(node, HERE, ONE)
    code = [word for write in writes for word in write]
    bare.run(backend, node, brisc=code + barrier(noc.WRITES_DONE, pages) + bare.finish())
    assert {backend.read(bank, at, 16) for at in addresses} == {ONE}


@ttc.kernel
def trespass(address: int):
    link = ttc.Channel(ttc.bf16)

    @ttc.sender
    def send():
        with link.reserve() as block:
            sent = block.address
        ttc.Ptr[ttc.u32](address or sent)[0] = 77  # stores

    @ttc.receiver
    def receive():
        with link.wait():
            pass


@pytest.mark.parametrize(("address", "text"), [(0x11000, "base firmware's"), (0, "be sending")])
def test_a_kernels_fault_names_its_chip_and_line_and_the_mesh_launches_again(address, text):
    with ttc.open_mesh("wormhole", chips=2, backend="sim") as mesh:
        with raises("E0908", text, "of chip 0", "the sender `send`") as caught:
            mesh.launch(trespass, address)
        assert caught.value.diagnostic.span.line == line_of(__file__, "# stores")
        mesh.launch(trespass, THERE)
