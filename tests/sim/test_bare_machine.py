"""The simulated chip with no firmware: the NoC, time, sleeping, and what it refuses."""

import pytest

from support import bare
from support.bare import barrier, end, request
from support.launching import raises
from ttc.abi.archs import ARCHS
from ttc.chips import noc
from ttc.chips.chip import BLACKHOLE, DATA_RAM, WORMHOLE
from ttc.runtime.backends.sim import SimBackend
from ttc.runtime.backends.ttsim import Ttsim

HERE, THERE, CLOCK = 0x30000, 0x50000, 0xFFB121F0
NODE = bare.worker(WORMHOLE)
PAYLOAD = bytes(range(256)) * 8


@pytest.fixture
def chip(arch):
    return ARCHS[arch].chip


@pytest.fixture
def simulator(chip, backend):
    opened = {"sim": SimBackend, "ttsim": Ttsim}[backend](chip)
    yield opened
    opened.close()


@pytest.mark.parametrize("interface", [0, 1])
def test_a_multicast_crosses_the_gap_and_leaves_out_its_sender(simulator, chip, interface):
    first, last = end(chip, 0, 2, 3)[0], end(chip, 0, 7, 5)[0]
    corners = (last << 12 | first) if interface else (first << 12 | last)
    sender = bare.worker(chip, 3, 4)
    simulator.write(sender, HERE, PAYLOAD)
    code = request(chip, noc.MULTICAST, end(chip, HERE, 3, 4), (corners, THERE), 2048, interface)
    bare.run(
        simulator, sender, brisc=code + barrier(noc.WRITES_DONE, 17, interface) + bare.finish()
    )
    everywhere = [(x, y) for x in range(8) for y in range(8)]
    reached = {
        at for at in everywhere if simulator.read(bare.worker(chip, *at), THERE, 2048) == PAYLOAD
    }
    assert reached == {(x, y) for x in range(2, 8) for y in range(3, 6)} - {(3, 4)}


def test_an_atomic_adds_and_brings_back_the_old_value(simulator, chip):
    node, other = bare.worker(chip), bare.worker(chip, 5, 2)
    simulator.write(other, THERE, bare.words(-2))
    code = request(chip, noc.ATOMIC, end(chip, THERE, 5, 2), end(chip, HERE), noc.ATOMIC_ADD, 0, 5)
    bare.run(simulator, node, brisc=code + barrier(noc.ATOMICS_DONE) + bare.finish())
    assert simulator.read(other, THERE, 4) + simulator.read(node, HERE, 4) == bare.words(3, -2)


def test_every_bank_is_one_memory_from_both_nocs_up_to_its_top(simulator, chip):
    network, node = chip.noc, bare.worker(chip)
    address, code = network.dram_bank_bytes - (1 << 24) - 1024, []
    for bank, coordinate in enumerate(network.dram[1]):
        simulator.write(node, HERE + 2048 * bank, bytes([bank]) + PAYLOAD[1:])
        far = network.node_word(coordinate), network.dram_bank(bank).offset + address
        code += request(chip, noc.WRITE, end(chip, HERE + 2048 * bank), far, 2048, interface=1)
    banks = len(network.dram[0])
    bare.run(simulator, node, brisc=code + barrier(noc.WRITES_DONE, banks, 1) + bare.finish())
    found = [
        simulator.read(at, offset + address - 1, 2050)
        for at, offset in map(network.dram_bank, range(banks))
    ]
    assert found == [bytes([0, bank]) + PAYLOAD[1:] + b"\0" for bank in range(banks)]


def test_dram_keeps_its_contents_as_more_is_touched():
    backend, network = SimBackend(WORMHOLE), noc.WORMHOLE
    bank, code = network.dram[0][0], []
    backend.write(NODE, HERE, PAYLOAD)
    for page in range(300):  # more than fit at first, and more than can be in flight
        far = network.node_word(bank), page << 20
        code += request(WORMHOLE, noc.WRITE, end(WORMHOLE, HERE), far, 8192)
    bare.run(backend, NODE, ncrisc=code + barrier(noc.WRITES_DONE, 300) + bare.finish())
    assert {backend.read(bank, page << 20, 2048) for page in range(300)} == {PAYLOAD}


def cycles_of_a_read(x, size, seed=0, chip=WORMHOLE):
    backend, now = SimBackend(chip, seed), bare.load(CLOCK)
    code = request(WORMHOLE, noc.READ, end(WORMHOLE, THERE, x), end(WORMHOLE, HERE), size)
    save = bare.save(0x1000)
    bare.run(backend, NODE, brisc=code + barrier(noc.READS_DONE) + now + save + bare.finish())
    return int.from_bytes(backend.read(NODE, 0x1000, 4), "little")


def test_a_transfer_takes_nine_cycles_for_each_hop():
    assert cycles_of_a_read(1, 4096) - cycles_of_a_read(0, 4096) == 9 * 10  # once round a row


def test_a_latency_is_data_on_the_chip():
    slower = WORMHOLE._replace(timing=WORMHOLE.timing._replace(noc_hop=20))
    assert cycles_of_a_read(1, 64, chip=slower) - cycles_of_a_read(1, 64) == (20 - 9) * 10


def test_a_family_that_it_does_not_know_gets_no_other_family_s_tables():
    with pytest.raises(KeyError, match="quasar"):
        SimBackend(BLACKHOLE._replace(family="quasar"))


def test_a_source_may_change_once_its_write_is_seen_to_be_sent(simulator, chip):
    node, other = bare.worker(chip), bare.worker(chip, 7, 7)
    simulator.write(node, HERE, PAYLOAD)
    code = request(chip, noc.WRITE, end(chip, HERE), end(chip, THERE, 7, 7), 2048)
    code += barrier(noc.WRITES_UNSENT, 0) + bare.store(HERE + 2044, 0)
    bare.run(simulator, node, brisc=code + barrier(noc.WRITES_DONE) + bare.finish())
    assert simulator.read(other, THERE, 2048) == PAYLOAD


def test_a_core_that_is_reset_with_writes_under_way_leaves_the_links_free():
    backend, neighbour = SimBackend(WORMHOLE), bare.worker(WORMHOLE, 1)
    far = end(WORMHOLE, THERE, 5)
    bare.start(
        backend,
        NODE,
        ncrisc=20 * request(WORMHOLE, noc.WRITE, end(WORMHOLE, HERE), far, 8192) + [bare.SPIN],
    )
    backend.advance(1500)
    bare.start(backend, NODE)
    backend.write(neighbour, HERE, PAYLOAD)
    code = request(WORMHOLE, noc.WRITE, end(WORMHOLE, HERE, 1), far, 2048)
    bare.run(backend, neighbour, ncrisc=code + barrier(noc.WRITES_DONE) + bare.finish())
    assert backend.read(bare.worker(WORMHOLE, 5), THERE, 2048) == PAYLOAD


def test_a_seed_varies_the_timing_and_replays_it():
    times = [cycles_of_a_read(1, 64, seed) for seed in range(1, 13)]
    assert times == [cycles_of_a_read(1, 64, seed) for seed in range(1, 13)]
    assert len(set(times)) > 3


def test_a_polling_core_sleeps_until_its_word_changes():
    backend = SimBackend(WORMHOLE)
    bare.start(backend, NODE, brisc=bare.wait_until(HERE, 9) + bare.finish())
    backend.advance(10**9)
    assert backend.waits() is not None
    assert backend.instructions < 100
    backend.write(NODE, HERE, bare.words(9))
    backend.advance(1000)
    assert backend.read(NODE, bare.DONE, 4) == bare.words(1)


@pytest.mark.parametrize(
    "loop",
    [
        [0x00138393, 0xFFDFF06F],  # counts in a register
        [*bare.load(DATA_RAM), 0x00138393, 0x00732023, 0x00000393, 0xFF1FF06F],  # in its RAM
        [*bare.load(CLOCK), 0x00000393, 0xFF9FF06F],  # watches the clock
    ],
)
def test_a_loop_that_gets_somewhere_is_not_stuck_and_does_not_hold_the_host(loop):
    backend = SimBackend(WORMHOLE)
    bare.start(backend, NODE, brisc=loop)
    backend.advance(10**15)
    assert backend.waits() is None
    assert 10**6 < backend.instructions < 10**8


READ = request(WORMHOLE, noc.READ, end(WORMHOLE, THERE, 1), end(WORMHOLE, HERE), 64)
WRITE = request(WORMHOLE, noc.WRITE, end(WORMHOLE, HERE), end(WORMHOLE, THERE, 7), 64)
PAUSE = [0x13] * 2000


@pytest.mark.parametrize(
    ("code", "text", "program"),
    [
        ("E0901", "misaligned load (address 0x30002)", bare.load(HERE + 2)),
        ("E0901", "no memory (address 0xffb00800)", bare.store(DATA_RAM + 2048, 1)),
        ("E0901", "no memory (address 0x16e000)", bare.load(WORMHOLE.l1_size)),
        ("E0901", "do not have", [0x13, 0]),
        ("E0901", "do not have", [0x0FF0000F]),
        ("E0901", "do not have", [0x00100073]),
        ("E0901", "do not have", [0x20A5A533]),
        ("E0901", "holds no instruction", [*bare.constant(6, DATA_RAM), 0x00030067]),
        ("E0901", "below zero", bare.tensix(0xA5000004)),
        ("E0901", "does not hold (SETRWC", bare.tensix(0x37400000)),
        (
            "E0901",
            "neither a core",
            request(WORMHOLE, noc.READ, (0xFFF0, 0), end(WORMHOLE, 0), 4),
        ),
        (
            "E0901",
            "aligned alike",
            request(WORMHOLE, noc.READ, end(WORMHOLE, 4), end(WORMHOLE, 0), 4),
        ),
        ("E0901", "one packet", request(WORMHOLE, noc.READ, end(WORMHOLE, 0), end(WORMHOLE, 0), 0)),
        ("E0901", "reserved bits", bare.tensix(0x03010000)),
        ("E0901", "fit a byte", bare.tensix(0x76080001)),
        ("E0902", "NoC register", bare.store(noc.INTERFACES[0] + noc.PACKET_TAG, 1 << 10)),
        (
            "E0902",
            "from a register",
            request(WORMHOLE, noc.READ, end(WORMHOLE, CLOCK, 1), end(WORMHOLE, HERE), 4),
        ),
        ("E0902", "Tensix instruction 0x93000000", bare.tensix(0x93000000)),
        ("E0902", "MVMUL 0x26080000", bare.tensix(0x26080000)),
        ("E0902", "configuration word", bare.store(0xFFEF0004, 1)),
        ("E0902", "configuration word", bare.load(0xFFEF0010)),
        ("E0902", "configuration word (RDCFG", bare.tensix(0xB10000F7)),
        ("E0902", "register (address 0xffb11000)", bare.store(0xFFB11000, 1)),
        ("E0903", "before a barrier", READ + bare.load(HERE + 60)),
        ("E0903", "before a barrier", READ + PAUSE + bare.load(HERE)),
        ("E0903", "before a barrier", READ + WRITE),
        ("E0903", "written before a barrier", READ + bare.store(HERE, 0)),
        ("E0903", "overwritten", WRITE + bare.store(HERE, 1)),
        ("E0903", "overwritten", WRITE + READ),
    ],
)
def test_a_fault_names_its_core_and_risc_and_a_reset_clears_it(code, text, program):
    backend = SimBackend(WORMHOLE)
    with raises(code, text, "trisc1 of node (18, 18)", "pc 0x"):
        bare.run(backend, NODE, trisc1=[*program, bare.SPIN])
    bare.run(backend, NODE, trisc1=bare.load(0xFFE80004) + bare.finish())


def test_memory_beside_a_transfer_and_after_its_barrier_is_free():
    beside = bare.load(HERE + 64) + bare.load(HERE - 4)
    code = READ + beside + barrier(noc.READS_DONE) + WRITE + bare.load(HERE)
    backend = SimBackend(WORMHOLE)
    bare.run(
        backend,
        NODE,
        brisc=code + barrier(noc.WRITES_UNSENT, 0) + bare.store(HERE, 1) + bare.finish(),
    )
    assert backend.read(bare.worker(WORMHOLE, 7), THERE, 4) == bytes(4)


@pytest.mark.parametrize(
    ("node", "address"), [((1, 2), BLACKHOLE.l1_size - 2), ((8, 0), 0), ((-1, 99), 0), ((1, 2), -4)]
)
def test_the_host_cannot_reach_what_is_not_there(node, address):
    with raises("E0901", "the host"):
        SimBackend(BLACKHOLE).read(node, address, 4)
