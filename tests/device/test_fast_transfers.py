"""Parts of blocks, signals linked to multicasts, buffers on shards, and the choice of NoC."""

# ruff: noqa: F821  (an annotation may name a later `Const` parameter)
from __future__ import annotations

import numpy as np
import pytest

import ttc
from support.launching import raises, whole_numbers
from ttc import CB, ROW_MAJOR, TILED, Const, Layout, Semaphore, Tensor, bf16, i32, metal
from ttc.abi.archs import ARCHS


def numbered(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)


def test_wormholes_banks_are_twelve_channels():
    """The ISA documentation's DRAMTile page: three nodes share two channels, of a GiB each."""
    groups = [(0, 0, 1, 11), (0, 5, 6, 7), (5, 0, 1, 11), (5, 2, 9, 10), (5, 3, 4, 8), (5, 5, 6, 7)]
    group_of = {(x, y): number for number, (x, *ys) in enumerate(groups) for y in ys}
    banks = map(ARCHS["wormhole"].chip.noc.dram_bank, range(12))
    assert [2 * group_of[node] + (offset >> 30) for node, offset in banks] == list(range(12))


@ttc.kernel
def corner(
    source: Tensor[i32, LAYOUT],
    out: Tensor[i32, LAYOUT],
    rows: int,
    columns: int,
    *,
    LAYOUT: Const[Layout] = TILED,
):
    cb = CB(i32, shape=(3, 6), depth=1, layout=LAYOUT)

    @ttc.reader
    def load():
        with cb.reserve() as block:
            block.clear()
            ttc.read(source, (1, 1), block, count=(rows, columns))

    @ttc.writer
    def save():
        with cb.wait() as block:
            ttc.write(block[:2], out, (0, 0))
            ttc.write(block[2], out, 12, count=max(columns - 1, 0))


@pytest.mark.parametrize("layout", [TILED, ROW_MAJOR])
def test_a_count_moves_only_the_first_tiles(open_device, arch, backend, layout):
    device, values = open_device(arch, backend, watcher=True), numbered(128, 224)
    grids = (3, 2), (device.grid[0], 1)  # on Blackhole, the second has a gap
    for where in (
        {},
        *({"grid": grid} for grid in grids),
        {"shard": "block", "grid": (4, 3)},
        {"shard": "width", "grid": (2, 1)},
    ):
        source = device.tensor(values, layout=layout, **where)
        for rows, columns in (3, 5), (1, 2), (0, 0):
            out = device.tensor(np.full((96, 192), -1), layout=layout)
            corner(source, out, rows, columns, LAYOUT=layout)
            expected = np.zeros(out.shape)
            expected[: 32 * rows, : 32 * columns] = values[32:, 32:][: 32 * rows, : 32 * columns]
            expected[64:, 32 * max(columns - 1, 0) :] = -1
            np.testing.assert_array_equal(out.numpy(), expected)
    with raises("E0830", "asks for 4 rows of a block that has 3"):
        corner(source, out, 4, 1, LAYOUT=layout)


@ttc.kernel
def announce(source: Tensor[i32], out: Tensor[i32], sender: int, count: int, *, NOC: Const[int]):
    """One core of the first row sends to its column and the one before, twice."""
    mine, theirs = CB(i32, shape=(1, 5), depth=1), CB(i32, shape=(1, 5))
    ready, arrived = Semaphore(), Semaphore()
    (x, y), (columns, rows) = ttc.core(), ttc.grid()
    cores = range(max(sender - 1, 0), sender + 1), range(rows)

    @ttc.reader
    def load():
        for turn in range(2):
            with theirs.reserve() as block:
                block.clear()
                ready.inc(cores=(sender, 0))
                if (x, y) == (sender, 0):
                    ready.wait((turn + 1) * columns * rows)
                    if turn == 0:
                        ttc.read(source, 0, block, count=count)
                        ttc.send(block, block, cores, count=count, signal=(arrived, 1), noc=NOC)
                    else:
                        ttc.read(source, 0, mine.back())
                        ttc.send(mine.back(), block, cores, signal=(arrived, 2), noc=NOC)
                arrived.wait(turn + 1)
                ttc.write(block, out, (2 * (y * columns + x) + turn, 0))


@pytest.mark.parametrize(("grid", "noc"), [((2, 3), 0), ((2, 2), 1), ((1, 1), 0)])
def test_a_signal_follows_the_data_to_each_core(open_device, arch, backend, grid, noc):
    device, values = open_device(arch, backend, watcher=True), numbered(32, 160)
    for count in 5, 1, 0:
        out = device.empty((grid[0] * grid[1], 64, 160), i32)
        announce[grid](device.tensor(values), out, grid[0] - 1, count, NOC=noc)
        expected = np.vstack([np.where(np.arange(160) < 32 * count, values, 0), values])
        np.testing.assert_array_equal(out.numpy(), np.broadcast_to(expected, out.shape))


@ttc.kernel
def add_shards(a: Tensor, b: Tensor, out: Tensor, extra: int):
    left, right = CB(bf16, (1, 2), source=a), CB(bf16, (1, 2), source=b)
    sums = CB(bf16, (1, 2), sink=out)

    @ttc.compute
    def add():
        rows, columns = out.shard_shape
        for _ in range(0, rows * columns + extra, 2):
            with left.wait() as x, right.wait() as y, sums.reserve() as z:
                z.store(x + y)


@pytest.mark.parametrize("shard", ["height", "block"])
def test_buffers_lie_on_shards_with_no_reader_or_writer(device, shard):
    a, b = whole_numbers((160, 128), 1), whole_numbers((160, 128), 2)
    x, y, out = (device.tensor(each, bf16, shard=shard, grid=(2, 2)) for each in (a, b, 0 * a))
    add_shards[2, 2](x, y, out, 0)
    assert out.shard_shape == {"height": (2, 4), "block": (3, 2)}[shard]
    np.testing.assert_array_equal(out.numpy(), a + b)


def test_a_buffer_keeps_to_its_shard(open_device):
    device = open_device(watcher=True)
    sharded = device.empty((64, 64), shard="height", grid=(1, 1))
    with raises("E0830", "`right` lies on a tensor that is not sharded"):
        add_shards(sharded, device.empty((64, 64), memory="l1"), sharded, 0)
    with raises("E0830", "to 6 tiles, and the shard that it lies on has 4"):
        add_shards(sharded, sharded, sharded, 1)


@ttc.kernel
def crossed(source: Tensor[i32], out: Tensor[i32], *, WRITER_READS: Const[bool] = False):
    cb = CB(i32, shape=(1, 2))

    @ttc.reader
    def load():
        for i in range(0, source.tiles, 2):
            with cb.reserve() as block:
                ttc.read(source, i, block[0])
                metal.noc_async_read_page(i + 1, source, block[1].address, noc=1)

    @ttc.writer
    def save():
        for i in range(0, source.tiles, 2):
            with cb.wait() as block:
                ttc.write(block[0], out, i, noc=0)
                ttc.write(block[1], out, i + 1)
        if WRITER_READS:
            metal.noc_async_read_page(0, source, cb.front().address)


def test_each_thread_uses_both_nocs(open_device, arch, backend):
    device, values = open_device(arch, backend, watcher=True), numbered(64, 448)
    for _ in range(2):
        out = device.empty(values.shape, i32)
        crossed(device.tensor(values), out)
        np.testing.assert_array_equal(out.numpy(), values)


def test_two_threads_cannot_read_on_one_noc(open_device):
    tensor = open_device().empty((32, 64), i32)
    with raises("E0301", "this uses NoC 1 for reads, and so does the"):
        crossed(tensor, tensor, WRITER_READS=True)


@ttc.kernel
def distinct(a: Tensor, b: Tensor):
    @ttc.reader
    def load():
        ttc.ensure(not a.overlaps(b), "they overlap")


def test_only_one_tensor_overlaps_itself(open_device):
    device = open_device()
    in_l1 = device.empty((32, 32), memory="l1")
    filler = device.empty((32, (in_l1.address - 0x1000) // 64 * 12), name="filler")
    in_dram = device.empty((32, 32))
    assert in_dram.address == in_l1.address > filler.address
    distinct(in_l1, in_dram)
    with raises("E0830", "they overlap"):
        distinct(in_dram, in_dram)


@ttc.kernel
def page_steps(out: Tensor[i32], size: int):
    cb = CB(i32, depth=1)
    _, _ = out.shape  # a check outside the threads

    @ttc.writer
    def save():
        with cb.reserve() as block:
            for dram in ttc.unroll((False, True)):
                pages = metal.InterleavedAddrGen(0x40000, size, dram=dram)
                block.set_item(int(dram), int(ttc.u32(pages.get_noc_addr(24 * 130 * 8))) - 0x40000)
            ttc.write(block, out, 0)


def test_interleaved_pages_start_at_their_memorys_alignment(open_device, arch):
    device = open_device(arch, watcher=True)
    out, cores = device.empty((32, 32), i32), device.grid[0] * device.grid[1]
    page_steps(out, 20 + 16)
    banks, step = {"wormhole": (12, 64), "blackhole": (8, 64)}[arch]
    assert out.numpy()[0, :2].tolist() == [24 * 130 * 8 // cores * 48, 24 * 130 * 8 // banks * step]


@ttc.kernel
def has_shard_grid(tiled: Tensor, rows: Tensor[bf16, ROW_MAJOR], x: int, y: int):
    @ttc.reader
    def look():
        assert tiled.shard_grid == rows.shard_grid == (x, y)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (0, 0)),
        ({"memory": "l1"}, (0, 0)),
        ({"shard": "height", "grid": (4, 3)}, (4, 2)),
        ({"shard": "width", "grid": (4, 3)}, (3, 1)),
        ({"shard": "block", "grid": (3, 2)}, (3, 2)),
    ],
)
def test_a_kernel_sees_which_cores_have_shards(open_device, arch, options, expected):
    device = open_device(arch, "sim", watcher=True)
    pair = [device.empty((2, 70, 96), layout=each, **options) for each in (ttc.TILED, ROW_MAJOR)]
    has_shard_grid(*pair, *expected)
    device.synchronize()
