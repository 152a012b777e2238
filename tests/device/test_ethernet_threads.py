"""Kernels with a sender and a receiver, on a mesh."""

# ruff: noqa: F821  (an annotation may name a later `Const` parameter)
from __future__ import annotations

import numpy as np
import pytest

import ttc
from support.launching import line_of, raises, whole_numbers
from ttc import CB, ROW_MAJOR, TILED, Channel, Const, Format, Layout, Semaphore, Tensor, bf16, i32


@ttc.kernel
def shift(
    x: Tensor[FORMAT, LAYOUT],
    out: Tensor[FORMAT, LAYOUT],
    *,
    FORMAT: Const[Format] = bf16,
    LAYOUT: Const[Layout] = TILED,
    BLOCK: Const[int] = 4,
):
    link = Channel(FORMAT, shape=(1, BLOCK), depth=3, layout=LAYOUT)

    @ttc.sender
    def send():
        for first in range(0, x.tiles, BLOCK):
            count = min(BLOCK, x.tiles - first) if BLOCK > 1 else None
            with ttc.zone("send"), link.reserve(count) as block:
                ttc.read(x, first, block, count=count)  # reads

    @ttc.receiver
    def receive():
        for first in range(0, x.tiles, BLOCK):
            with ttc.zone("receive"), link.wait() as block:
                ttc.write(block, out, first, count=min(BLOCK, x.tiles - first))


def pieces(tensor, chips):
    return np.stack([tensor.numpy(chip=chip) for chip in range(chips)])


@pytest.mark.parametrize(
    ("format", "layout", "block", "memory"),
    [(bf16, TILED, 4, "dram"), (ttc.bfp8, TILED, 3, "l1"), (i32, ROW_MAJOR, 1, "dram")],
)
def test_blocks_reach_the_next_chip(open_mesh, arch, backend, format, layout, block, memory):
    mesh = open_mesh(arch, 2, backend, watcher=True, seed=1)
    values = whole_numbers((2, 64, 7 * 32))
    x = mesh.tensor(np.concatenate(values), format, split=0, layout=layout, memory=memory)
    out = mesh.empty((64, 7 * 32), format, layout=layout)
    shift(x, out, FORMAT=format, LAYOUT=layout, BLOCK=block)
    np.testing.assert_array_equal(pieces(out, 2), np.roll(values, 1, axis=0))


@ttc.kernel(grid=(2, 1))
def relay(x: Tensor, out: Tensor):
    """Worker (0, 0) to the sender, over the link, and from the receiver to both workers."""
    outgoing, incoming, link = CB(bf16), CB(bf16, depth=3), Channel(bf16)
    free, filled, taken, arrived = Semaphore(), Semaphore(), Semaphore(), Semaphore()

    @ttc.reader
    def feed():
        for number in range(x.tiles if ttc.core() == (0, 0) else 0):
            with outgoing.reserve() as block:
                ttc.read(x, number, block)
            with outgoing.wait() as block:
                free.wait(number + 1)
                ttc.send(block, link.slot(number), ttc.SENDER, signal=(filled, number + 1), noc=0)

    @ttc.sender
    def send():
        for number in range(x.tiles):
            with link.reserve():
                free.inc(cores=(0, 0))
                filled.wait(number + 1)

    @ttc.receiver
    def receive():
        for number in range(x.tiles):
            with link.wait() as block:
                taken.wait(2 * number)
                ttc.send(block, incoming.slot(number), (range(2), 0), signal=(arrived, number + 1))

    @ttc.writer
    def drain():
        for number in range(x.tiles):
            with incoming.reserve():
                arrived.wait(number + 1)
            with incoming.wait() as block:
                ttc.write(block, out, ttc.core()[0] * x.tiles + number)
            taken.inc(cores=ttc.RECEIVER)


def test_workers_and_ethernet_cores_send_to_each_other(open_mesh, arch, backend):
    mesh = open_mesh(arch, 2, backend, watcher=True, seed=2)
    values = whole_numbers((2, 32, 5 * 32))
    out = mesh.empty((64, 5 * 32))
    relay(mesh.tensor(np.concatenate(values), bf16, split=0), out)
    np.testing.assert_array_equal(pieces(out, 2), np.tile(values[::-1], (1, 2, 1)))


@ttc.kernel
def two_hops(out: Tensor[i32]):
    """Each chip's number goes over one channel, from receiver to sender, and over another."""
    first, second = Channel(i32, depth=1), Channel(i32)
    reserved, forwarded = Semaphore(), Semaphore()

    @ttc.sender
    def send():
        with first.reserve() as block:
            block.clear()
            block.set_item(0, ttc.chip())
            block.set_item(1, ttc.chips())
        with second.reserve():
            reserved.inc(cores=ttc.RECEIVER)
            forwarded.wait(1)

    @ttc.receiver
    def receive():
        with first.wait() as block:
            reserved.wait(1)
            ttc.send(block, second.slot(0), ttc.SENDER)
            forwarded.inc(cores=ttc.SENDER)
        with second.wait() as block:
            ttc.write(block, out, 0)


def test_the_ring_is_in_the_order_of_the_devices(open_mesh, backend):
    mesh = open_mesh("blackhole", 4, backend, watcher=True)
    out = mesh.empty((32, 32), i32)
    two_hops(out)
    assert pieces(out, 4)[:, 0, :3].tolist() == [[(chip - 2) % 4, 4, 0] for chip in range(4)]


@ttc.kernel
def place(out: Tensor[i32]):
    tile, number = CB(i32), ttc.chip()

    @ttc.writer
    def save():
        with tile.reserve() as block:
            block.set_item(0, 10 * ttc.chips() + number)
            ttc.write(block, out, 0)


def test_a_worker_knows_its_chip_with_or_without_a_mesh(open_mesh, open_device):
    out = open_mesh(chips=2).empty((32, 32), i32)
    alone = open_device().empty((32, 32), i32)
    place(out)
    place(alone)
    assert [*pieces(out, 2)[:, 0, 0], alone.numpy()[0, 0]] == [20, 21, 10]


@ttc.kernel
def busy(out: Tensor[i32], rounds: int):
    """Its reads are in flight across every yield, after which the NoC must be set up again."""
    link = Channel(i32)

    @ttc.sender
    def send():
        with link.reserve() as block:
            for _ in range(rounds):
                ttc.read(out, 0, block)

    @ttc.receiver
    def receive():
        with link.wait() as block:
            block.set_item(0, block.item(0) + 1)
            ttc.write(block, out, 1)


def test_a_thread_that_never_waits_still_yields(open_mesh):
    """`sim` faults after a million cycles without a yield."""
    out = open_mesh("wormhole", 2).tensor(np.full((32, 64), 6), i32)
    with ttc.profile("kernel") as ops:
        busy(out, 9000)
    assert min(op.cycles for op in ops) > 1_100_000
    assert pieces(out, 2)[:, 0, 32].tolist() == [7, 7]


@ttc.kernel
def chatty(anchor: Tensor, lines: int):
    @ttc.sender
    def send():
        for line in ttc.my_share(lines):
            with ttc.zone("line"):
                print("chip", ttc.chip(), "line", line)
        ttc.ensure(lines != 1, "{0} line is too few", lines)  # too few


def test_prints_and_zones_overflow_as_a_workers_do(open_mesh, arch, backend, capsys):
    mesh = open_mesh(arch, 2, backend, dprint=True, watcher=True)
    with ttc.profile("all") as ops:
        chatty[2, 2](mesh.empty((32, 32)), 130)
    printed = capsys.readouterr().out
    assert all(f"chip {chip} line {n}\n" in printed for chip in (0, 1) for n in range(130))
    (variant,) = ttc.build(f"{__file__}::chatty", arch=arch, watcher=True, dprint=True).variants
    for op in ops:
        (run,) = (run for core in op.cores for run in core.riscs)
        assert (run.core, len(run.marks), run.zones_lost) == ("erisc_tx", 2 * 127, 3)
        assert 0 < run.stack_used <= variant.cores["erisc_tx"].stack


def test_a_failed_ensure_names_its_line(open_mesh, arch, backend):
    mesh = open_mesh(arch, 2, backend)
    with raises("E0830", "1 line is too few") as caught:
        chatty(mesh.empty((32, 32)), 1)
    assert caught.value.diagnostic.span.line == line_of(__file__, "# too few")


@ttc.kernel
def stray(anchor: Tensor, address: int):
    link = Channel(bf16)

    @ttc.sender
    def send():
        with link.reserve():
            ttc.metal.noc_async_read(anchor.get_noc_addr(0), address, 2048)

    @ttc.receiver
    def receive():
        with link.wait():
            pass


@pytest.mark.parametrize(
    ("address", "words"),
    [(0x11000, "outside this core's L1"), (0xF000, "would overwrite"), (0x19000, "overruns")],
)
def test_the_watcher_knows_an_ethernet_cores_memory(open_mesh, address, words):
    with raises("E0830", words):
        stray(open_mesh(watcher=True).empty((32, 32)), address)
