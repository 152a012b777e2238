"""The firmware of a linked core, driven through its ABI alone, so that a chip can be made late."""

import struct

import pytest

import ttc
from ttc import Const, i32, metal
from ttc.abi.archs import ARCHS
from ttc.abi.native import ethernet, mailbox
from ttc.chips.chip import ETHERNET_RISCS
from ttc.link.reader import read_executable
from ttc.runtime.discovery import find_ring
from ttc.runtime.program import load_program, segments

DEPTH = 3
LOOPS, STRAYS = 1, 2  # values of `first` with which the sender never returns
LONG = 60_000  # cycles: many times what a launch of a few blocks takes


@ttc.kernel
def count(first: int, sent: int, taken: int, *, TILES: Const[int] = 1):
    """Each block holds a number. The receiver is the slower end."""
    link = ttc.Channel(i32, shape=(1, TILES), depth=DEPTH)
    never = ttc.Semaphore()

    @ttc.sender
    def send():
        for number in range(sent):
            with link.reserve() as block:
                block.set_item(0, first + number)
        while first == LOOPS:
            pass
        if first == STRAYS:  # the watcher stops this read after it has been counted
            metal.noc_async_read(metal.get_noc_addr(60, 60, 0x20000), 0x20000, 64)

    @ttc.receiver
    def receive():
        for number in range(abs(taken)):
            with link.wait() as block:
                for _ in range(50):
                    ttc.ensure(block.item(0) == first + number, "block {0} is wrong", number)
        if taken < 0:
            never.wait(1)


class Ring:
    """Two chips, and what a host does with their four Ethernet cores."""

    def __init__(self, mesh):
        self.abi = ARCHS[mesh.arch]
        self.chip = self.abi.chip
        self.stops = find_ring(self.chip, [each.backend for each in mesh._host.machines])
        self.cores = [
            (number, stop.backend, node, risc)
            for number, stop in enumerate(self.stops)
            for node, risc in zip((stop.sender, stop.receiver), ETHERNET_RISCS, strict=True)
        ]
        self.advance = self.stops[0].backend.advance
        self.boot()

    def variant(self, **consts):
        options = {"arch": self.abi.arch, "consts": consts, "watcher": True}
        return ttc.build(f"{__file__}::count", **options).variants[0]

    def control(self, backend, node):
        return word(backend, node, ethernet.control_address(self.chip))

    def boot(self):
        firmware = segments(read_executable(self.variant().firmware["erisc"].binary))
        for number, backend, node, risc in self.cores:
            place = mailbox.Place(number, 2, *self.stops[number][1:])
            control = self.control(backend, node)
            assert ethernet.has_stopped(self.chip, control)
            for write in ethernet.boot_writes(self.chip, place, risc, firmware, control):
                backend.write(node, *write)
        assert self.finishes()

    def stop(self):
        for _, backend, node, _ in self.cores:
            for write in ethernet.stop_writes(self.chip, self.control(backend, node)):
                backend.write(node, *write)
        self.advance(2 * ethernet.DRAIN_CYCLES)

    def start(self, chip, *arguments, **consts):
        variant = self.variant(**consts)
        (link,), kernels = variant.interface.channels, load_program(variant).kernels
        slots = [ethernet.Slots(link.address, link.facts["block_bytes"], DEPTH)]
        cores, packed = self.cores[2 * chip :][:2], struct.pack("<3i", *arguments)
        for _, backend, node, risc in cores:
            writes = segments(read_executable(variant.cores[risc].binary))
            writes += ethernet.launch_writes((1, 1), risc, kernels[risc], packed, slots, [0])
            for write in writes:
                backend.write(node, *write)
        for _, backend, node, _ in cores:
            backend.write(node, ethernet.RUN, struct.pack("<I", mailbox.GO))

    def launch(self, *arguments, **consts):
        for chip in 0, 1:
            self.start(chip, *arguments, **consts)
        return self.finishes()

    def words(self, address):
        """Of chip 0's sender and receiver, and then chip 1's."""
        return [word(backend, node, address) for _, backend, node, _ in self.cores]

    def finishes(self):
        for _ in range(10):
            self.advance(LONG // 10)
            if self.words(ethernet.RUN) == [mailbox.IDLE] * 4:
                return True
        return False


def word(backend, node, address):
    return int.from_bytes(backend.read(node, address, 4), "little")


SENT = ethernet.counts_address(0) + ethernet.BLOCKS
FAULT = mailbox.report_address("erisc") + mailbox.FAULT


@pytest.fixture
def ring(open_mesh, arch, backend):
    return Ring(open_mesh(arch, 2, backend))


@pytest.mark.parametrize("early", [0, 1])
def test_a_late_chip_loses_nothing_that_its_peer_has_sent(ring, early):
    """Without the handshake, the late receiver would clear stamps that had already arrived."""
    for first in 100, 200:  # the second finds the first's stamps and launch number
        ring.start(early, first, 2, 2)
        ring.advance(LONG)
        assert ring.words(SENT)[2 * early] == 0
        ring.start(1 - early, first, 2, 2)
        assert ring.finishes()


def test_a_sender_stays_within_its_credits(ring):
    """Without them it would overwrite blocks that the slow receiver has not yet checked."""
    assert ring.launch(100, 12, 12)
    assert not ring.launch(200, 12, 2)
    assert ring.words(SENT) == [2 + DEPTH, 2] * 2


def test_a_sender_ends_only_when_its_last_credit_is_back(ring):
    assert not ring.launch(100, 2, 1)
    assert ring.words(ethernet.RUN) == [mailbox.GO, mailbox.IDLE] * 2


def test_old_data_is_never_taken_for_a_stamp(ring):
    """The first launch's blocks lie where the second's stamps will."""
    link = ring.variant().interface.channels[0]
    assert ring.launch(100, 3, 3, TILES=4)
    for _, backend, node, _ in ring.cores:
        backend.write(node, link.address + link.facts["block_bytes"], struct.pack("<I", 1))
    assert ring.launch(200, 3, 3)


@pytest.mark.parametrize(
    "arguments",
    [(100, 9, 1), (100, 2, 1), (100, 1, 2), (100, 1, -1), (LOOPS, 1, 1), (STRAYS, 1, 1)],
    ids=["no-credit", "last-credit", "no-block", "semaphore", "endless-loop", "stray-read"],
)
def test_a_stuck_core_can_be_stopped_and_launched_again(ring, arguments):
    assert not ring.launch(*arguments)
    ring.stop()
    ring.boot()
    assert ring.launch(300, 5, 5)


def test_so_can_one_that_has_failed_a_check_or_waits_for_its_peer(ring):
    ring.start(0, 100, 1, 1)
    ring.start(1, 200, 1, 1)
    assert not ring.finishes()
    assert [bool(fault) for fault in ring.words(FAULT)] == [False, True] * 2
    ring.stop()
    ring.boot()
    ring.start(0, 100, 1, 1)
    assert not ring.finishes()
    ring.stop()
    ring.boot()
    assert ring.launch(300, 5, 5)
