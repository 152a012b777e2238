"""Blocks move between tensors and cores, wherever the tensors are, and land where NumPy says."""

from __future__ import annotations

import itertools

import numpy as np
import pytest

import ttc
from support.launching import copy
from ttc import CB, ROW_MAJOR, Semaphore, Tensor, bf16, i32

PLACEMENTS = {
    "dram": {},
    "l1": {"memory": "l1", "grid": (3, 1)},
    "height": {"shard": "height", "grid": (1, 2)},
    "width": {"shard": "width", "grid": (2, 1)},
    "block": {"shard": "block", "grid": (2, 2)},
}


def numbered(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)


@pytest.mark.parametrize("place", PLACEMENTS)
def test_one_binary_reads_and_writes_every_placement(device, place):
    values = numbered(70, 130)
    there = device.empty(values.shape, i32, **PLACEMENTS[place])
    back = device.empty(values.shape, i32)
    copy[2, 1](device.tensor(values), there, FORMAT=i32)
    copy[2, 1](there, back, FORMAT=i32)
    np.testing.assert_array_equal(there.numpy(), values)
    np.testing.assert_array_equal(back.numpy(), values)


@pytest.mark.parametrize(("format", "depth"), [(bf16, 1), (ttc.bfp8, 3), (ttc.fp32, 5)])
def test_buffers_of_any_depth_and_format_wrap(device, format, depth):
    source = device.tensor(np.random.default_rng(0).normal(size=(96, 160)), format)
    out = device.empty(source.shape, format)
    copy[2, 1](source, out, FORMAT=format, DEPTH=depth)
    np.testing.assert_array_equal(out.numpy(), source.numpy())


def test_the_last_column_of_cores_is_reached(device):
    values = numbered(32, 32 * device.grid[0])
    out = device.empty(values.shape, i32, shard="width", grid=(device.grid[0], 1))
    copy[2, 1](device.tensor(values), out, FORMAT=i32)
    np.testing.assert_array_equal(out.numpy(), values)


@ttc.kernel
def swap_columns(source: Tensor[i32], out: Tensor[i32]):
    cb = CB(i32, shape=(2, 3))
    batches, heads, _, _ = source.shape

    @ttc.reader
    def load():
        for batch in range(batches):
            for head in range(heads):
                with cb.reserve() as block:
                    ttc.read(source, (batch, head, 1, 0), block[:, 1:])
                    ttc.read(source, (batch, head, 1, 2), block[:, 0])

    @ttc.writer
    def save():
        for plane in range(batches * heads):
            with cb.wait() as block:
                ttc.write(block, out, 6 * plane)


def test_coordinates_pick_a_rectangle_and_slices_take_part_of_one(device):
    values = numbered(2, 2, 96, 96)
    out = device.empty((4, 64, 96), i32)
    swap_columns(device.tensor(values), out)
    expected = np.roll(values[:, :, 32:], 32, axis=-1).reshape(out.shape)
    np.testing.assert_array_equal(out.numpy(), expected)


@ttc.kernel
def extents(matrix: Tensor[i32], vector: Tensor[i32]):
    cb = CB(i32)
    (rows, columns), (length,) = matrix.shape, vector.shape

    @ttc.writer
    def save():
        with cb.reserve() as block:
            for place, extent in enumerate((rows, columns, length)):
                block.set_item(place, extent)
            ttc.write(block, vector, 0)


def test_a_shape_unpacks_into_as_many_names_as_it_has_axes(open_device):
    device = open_device()
    vector = device.empty((3,), i32)
    extents(device.empty((45, 70), i32), vector)
    assert vector.numpy().tolist() == [45, 70, 3]


@ttc.kernel
def crop_rows(source: Tensor[i32, ROW_MAJOR], out: Tensor[i32, ROW_MAJOR]):
    cb = CB(i32, shape=(1, 2), layout=ROW_MAJOR)

    @ttc.reader
    def load():
        with cb.reserve() as block:
            ttc.read(source, (1, 1), block)

    @ttc.writer
    def save():
        with cb.wait() as block:
            ttc.write(block[1], out, 0)
            ttc.write(block[0], out, 1)


@pytest.mark.parametrize("place", PLACEMENTS)
def test_row_major_blocks_cross_pages(device, place):
    values = numbered(64, 128)
    out = device.empty((32, 64), i32, layout=ROW_MAJOR)
    crop_rows(device.tensor(values, i32, layout=ROW_MAJOR, **PLACEMENTS[place]), out)
    np.testing.assert_array_equal(out.numpy(), np.roll(values[32:, 32:96], 32, axis=1))


@ttc.kernel
def describe(tensor: Tensor, out: Tensor[i32], count: int):
    cb = CB(i32, depth=1)

    @ttc.writer
    def save():
        x, y = ttc.core()
        share = ttc.my_share(count)
        facts = (
            *(share.start, share.stop, x, y, *ttc.grid()),
            *(len(tensor.shape), tensor.shape[0], tensor.shape[-1], tensor.shape[-4]),
            *(tensor.tile_shape[1], tensor.tile_shape[-1], tensor.tiles),
        )
        with cb.reserve() as block:
            block.clear()
            for column in ttc.unroll(range(len(facts))):
                block.set_item((17, 10 + column), facts[column])
            ttc.write(block, out, y * ttc.grid()[0] + x)


@pytest.mark.parametrize("count", [0, 1, 15, 2**31 - 1, -3])
def test_a_core_knows_its_place_its_share_and_the_shape(device, count):
    out = device.empty((6, 32, 32), i32)
    describe[3, 2](device.empty((3, 40, 100)), out, count)
    result = out.numpy()
    facts = result[:, 17, 10:23].tolist()
    assert [row[2:] for row in facts] == [
        [x, y, 3, 2, 3, 3, 100, 1, 2, 4, 24] for y in range(2) for x in range(3)
    ]
    starts, stops = [row[0] for row in facts], [row[1] for row in facts]
    assert [*starts, max(count, 0)] == [0, *stops]
    lengths = np.subtract(stops, starts)
    assert lengths[0] == lengths.max() <= lengths.min() + 1
    result[:, 17, 10:23] = 0
    assert not result.any()


@ttc.kernel
def compare_shapes(a: Tensor, b: Tensor, out: Tensor[i32]):
    cb = CB(i32, depth=1)

    @ttc.writer
    def save():
        answers = a.shape == b.shape, a.shape != b.shape, (40, 64) == a.shape  # noqa: SIM300
        answers += a.shape[-2:] == b.shape[-2:], a.tile_shape[-3:-1] == (1, 2)
        with cb.reserve() as block:
            for i in ttc.unroll(range(len(answers))):
                block.set_item(i, answers[i])
            ttc.write(block, out, 0)


def test_shapes_compare_and_slice_as_tuples_do(open_device):
    device = open_device()
    out = device.empty((32, 32), i32)
    for a, b in itertools.product([(40, 64), (1, 40, 64), (3, 40, 64), (40, 63)], repeat=2):
        compare_shapes(device.empty(a), device.empty(b), out)
        expected = [a == b, a != b, a == (40, 64), a[-2:] == b[-2:], a[0] != 3]
        assert out.numpy()[0, :5].tolist() == expected, (a, b)


@ttc.kernel
def rewrite(source: Tensor[i32], out: Tensor[i32]):
    cb = CB(i32)

    @ttc.reader
    def load():
        with cb.reserve() as block:
            ttc.read(source, 0, block)
        with cb.reserve() as block:
            ttc.read(source, 0, block)
            block.clear()

    @ttc.writer
    def save():
        with cb.wait() as block:
            ttc.write(block, out, 0)
            block.set_item(0, -1)
            ttc.write(block, out, 1)
            block.clear()
            ttc.write(block, out, 2)
        with cb.wait() as block:
            ttc.write(block, out, 3)


def test_a_block_changes_only_after_the_transfers_that_use_it(device):
    values, out = numbered(32, 32), device.empty((4, 32, 32), i32)
    rewrite(device.tensor(values), out)
    expected = [values, np.where(values == 1, -1, values), 0 * values, 0 * values]
    np.testing.assert_array_equal(out.numpy(), expected)


@ttc.kernel
def gather_rows(table: Tensor, ids: Tensor[i32, ROW_MAJOR], out: Tensor):
    """Every thread steers by the same items, which some also print or assert on."""
    mine, theirs = CB(i32, layout=ROW_MAJOR, depth=1), CB(i32, layout=ROW_MAJOR, depth=1)
    rows, sums, total = CB(bf16), CB(bf16), ttc.Local(bf16)

    @ttc.reader
    def load():
        with theirs.reserve() as block:
            ttc.read(ids, 0, block)
        with mine.reserve() as block:
            ttc.read(ids, 0, block)
            for i in range(block.item(0)):
                with rows.reserve() as row:
                    ttc.read(table, block.item(1 + i), row)

    @ttc.compute
    def add_up():
        total.store(0.0)
        with theirs.wait() as block:
            print(block.item(1))
            assert block.item(2) >= 0
            for _ in range(block.item(0)):
                with rows.wait() as row:
                    total.store(total + row)
        with sums.reserve() as block:
            block.store(total)

    @ttc.writer
    def save():
        with sums.wait() as block:
            ttc.write(block, out, 0)


@pytest.mark.parametrize(("watcher", "dprint"), [(False, False), (True, False), (False, True)])
def test_items_steer_all_threads_whatever_is_switched_on(open_device, backend, watcher, dprint):
    device = open_device("blackhole", backend, watcher=watcher, dprint=dprint)
    table, out = numbered(6, 32, 32) % 37, device.empty((32, 32))
    for ids in [3, 5, 0, 2], [2, 4, 4, 0]:
        gather_rows(device.tensor(table, bf16), device.tensor([ids], i32, layout=ROW_MAJOR), out)
        np.testing.assert_array_equal(out.numpy(), table[ids[1 : 1 + ids[0]]].sum(0))


@ttc.kernel(grid=(3, 2))
def broadcast_reader(source: Tensor[i32], out: Tensor[i32]):
    cb = CB(i32, shape=(1, 5))  # more than one packet on either chip
    ready, arrived = Semaphore(), Semaphore(10)
    x, y = ttc.core()
    columns, rows = ttc.grid()

    @ttc.reader
    def load():
        with cb.reserve() as block:
            ready.inc(cores=(1, 0))
            if x == 1 and y == 0:
                ttc.read(source, 0, block)
                ready.wait(columns * rows)
                ttc.send(block, block, cores=(range(columns), range(rows)))
                arrived.inc(2, cores=(range(columns), range(rows)))
            arrived.wait(12)

    @ttc.writer
    def save():
        with cb.wait() as block:
            ttc.write(block, out, (y * columns + x, 0))


def test_multicast_reaches_every_core_and_semaphores_start_afresh(device):
    out = device.empty((6, 32, 160), i32)
    for sign in 1, -1:
        values = sign * numbered(32, 160)
        broadcast_reader(device.tensor(values), out)
        np.testing.assert_array_equal(out.numpy(), np.broadcast_to(values, out.shape))


@ttc.kernel(grid=(3, 2))
def pass_down(source: Tensor[i32], out: Tensor[i32]):
    mine, theirs = CB(i32, depth=1), CB(i32, shape=(1, 2), depth=1)
    arrived = Semaphore()
    x, y = ttc.core()

    @ttc.writer
    def save():
        with mine.reserve() as block, theirs.reserve() as pair:
            if y == 0:
                ttc.read(source, x, block)
                ttc.send(block, pair[0], cores=(x, range(1, ttc.grid()[1])))
                ttc.send(block, pair[1], cores=(range(3 if x == 0 else 0), 1))
                arrived.inc(cores=(range(3), 1))
            else:
                arrived.wait(3)
                ttc.write(pair, out, (x, 0))


# wolfpine gives every multicast to its sender too, so it runs only those from outside.
@pytest.mark.parametrize("backend", ["sim", "ttsim", "wolfpine"])
def test_the_writer_sends_to_one_core_to_a_row_and_to_none(device):
    values, out = numbered(3, 32, 32), device.empty((3, 32, 64), i32)
    pass_down(device.tensor(values), out)
    np.testing.assert_array_equal(out.numpy(), [np.hstack([tile, values[0]]) for tile in values])
