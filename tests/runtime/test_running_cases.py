"""Faults that users of similar tools have hit while running kernels."""

import csv
from collections import Counter
from contextlib import nullcontext

import numpy as np
import pytest

import ttc
from support.launching import copy, line_of, raises, whole_numbers
from ttc import CB, Const, Semaphore, Tensor, bf16, fp32, i32, metal
from ttc.kernels.add import add


def at(ending):
    return f"test_running_cases.py:{line_of(__file__, ending)}"


@ttc.kernel(grid=(2, 3))
def roomy(out: Tensor):
    small = CB(bf16, depth=1)
    odd = CB(ttc.bfp8, depth=3)  # the buffer

    @ttc.reader
    def load():
        small.reserve_back(1)
        odd.reserve_back(1)


def test_buffers_that_reach_192_bytes_into_a_tensor(open_device):
    device = open_device()
    buffers = ttc.build(f"{__file__}::roomy").variants[0].interface.buffers
    rows = (device._host.chip.l1_size - buffers[-1].address - buffers[-1].size + 192) // 64
    # Rows of 64 bytes come 32 at a time, and the 1,088 of a bfp8 tile make up the rest.
    fillers = [device.empty((1, 1), ttc.bfp8, grid=(1, 1)) for _ in range(rows * 17 % 32)]
    rows -= 17 * len(fillers)
    weights = device.empty((rows, 32), grid=(1, 1))  # the tensor
    names = "tensor `weights`", "circular buffer `odd`", at("# the buffer"), at("# the tensor")
    with raises("E0814", "reach 192 bytes", *names, "(0, 0) to (1, 2)", "circular buffer `small`"):
        roomy(weights)
    weights.free()
    roomy(device.empty((32, 32)))


def test_two_threads_that_pop_one_buffer_do_not_build(open_device):
    with raises("E0", at("# one consumer"), at("# another consumer")) as caught:
        open_device().launch(greedy)
    assert caught.value.status == 2


@ttc.kernel
def greedy():
    shared = CB(bf16)

    @ttc.compute
    def first():
        shared.wait_front(1)  # one consumer
        shared.pop_front(1)

    @ttc.writer
    def second():
        shared.wait_front(1)  # another consumer
        shared.pop_front(1)


@ttc.kernel
def starved(pushes: int):
    tiles = CB(bf16, depth=4)

    @ttc.reader
    def supply():
        for _ in range(pushes):
            tiles.reserve_back(1)
            tiles.push_back(1)

    @ttc.writer
    def take():
        tiles.wait_front(4)  # the wait
        tiles.pop_front(4)


def test_push_three_and_wait_for_four(open_device, arch):
    device = open_device(arch)
    with raises("E09", "deadlock", at("# the wait"), "`tiles`", "4 ", "3 ", "supply") as caught:
        device.launch(starved, 3)
    assert caught.value.status == 3
    device.launch(starved, 4)


@ttc.kernel
def uneven(first: int):
    ring = CB(bf16, depth=12)

    @ttc.reader
    def supply():
        for count in first, 7:
            ring.reserve_back(count)  # the reservation
            ring.push_back(count)

    @ttc.writer
    def take():
        for _ in range(first + 7):
            ring.wait_front(1)
            ring.pop_front(1)


@pytest.mark.parametrize("watcher", [False, True])
def test_pushes_may_fill_a_buffer_but_not_straddle_its_end(open_device, watcher):
    device = open_device(watcher=watcher)
    device.launch(uneven, 5)
    with raises("E0", "straddle", "`ring`", "12"):
        device.launch(uneven, 7)


def test_sim_sees_a_straddle_that_the_kernel_does_not_check(open_device):
    @ttc.kernel
    def offset():
        ring = CB(bf16, depth=12)

        @ttc.reader
        def supply():
            ring.push_back(9)
            ring.push_back(6)  # it divides the buffer, so only the watcher would check it

    with raises("E0906", "`ring`"):
        open_device().launch(offset)


@ttc.kernel
def hasty(a: Tensor, out: Tensor, *, READ_BARRIER: Const[bool], WRITE_BARRIER: Const[bool]):
    tiles = CB(bf16)

    @ttc.reader
    def load():
        tiles.reserve_back(1)
        metal.noc_async_read_page(0, a, metal.get_write_ptr(tiles))  # the read
        if READ_BARRIER:
            metal.noc_async_read_barrier()
        tiles.push_back(1)
        metal.noc_async_read_barrier()

    @ttc.writer
    def save():
        tiles.wait_front(1)
        metal.noc_async_write_page(0, out, metal.get_read_ptr(tiles))  # the write
        if WRITE_BARRIER:
            metal.noc_async_write_barrier()


@pytest.mark.parametrize(
    "instruments", [{}, {"watcher": True}, {"dprint": True, "profile": "all"}], ids=str
)
def test_a_missing_barrier_is_reported_whatever_is_switched_on(open_device, arch, instruments):
    device = open_device(arch, **instruments)
    a, out = device.tensor(np.ones((32, 32))), device.empty((32, 32))
    with raises("E0", "barrier", at("# the read")):
        hasty(a, out, READ_BARRIER=False, WRITE_BARRIER=True)
    with raises("E0", "barrier", at("# the write")):
        hasty(a, out, READ_BARRIER=True, WRITE_BARRIER=False)
    with ttc.profile("off"):
        hasty(a, out, READ_BARRIER=True, WRITE_BARRIER=True)
    assert out.numpy().all()


@ttc.kernel
def mixed(rows: Tensor[bf16, ttc.ROW_MAJOR], b: Tensor, short: Tensor, wide: Tensor[fp32], n: int):
    cb_rows, cb_b = CB(bf16, layout=ttc.ROW_MAJOR), CB(bf16)
    cb_short, cb_wide = CB(bf16), CB(fp32)
    a = ttc.Local(bf16)

    @ttc.reader
    def load():
        with cb_rows.reserve() as x, cb_b.reserve() as y:
            ttc.read(rows, 0, x)
            ttc.read(b, 0, y)

    @ttc.compute
    def work():
        with cb_rows.wait() as x, cb_b.wait() as y:
            a.store(ttc.math.tilize(x))
            with cb_short.reserve() as z:
                if n:
                    metal.add_tiles_init(cb_b, cb_b)
                z.store(a @ y)
            with cb_wide.reserve() as z:
                z.store(a + y)

    @ttc.writer
    def save():
        with cb_short.wait() as z:
            ttc.write(z, short, 0)
        with cb_wide.wait() as z:
            ttc.write(z, wide, 0)


@pytest.mark.parametrize("n", [0, 1])
def test_tilize_then_matmul_and_two_pack_formats_with_an_init_on_one_branch(device, n):
    a, b = whole_numbers((2, 32, 32)) % 3 - 1
    short, wide = device.empty((32, 32)), device.empty((32, 32), fp32)
    mixed(device.tensor(a, bf16, layout=ttc.ROW_MAJOR), device.tensor(b, bf16), short, wide, n)
    np.testing.assert_array_equal(short.numpy(), a @ b)
    np.testing.assert_array_equal(wide.numpy(), a + b)


def test_one_binary_serves_new_shapes_at_new_addresses(device):
    shapes, kept = [(32, 32), (64, 64), (4, 1, 32, 32), (1, 4, 32, 32)], []
    with ttc.profile("kernel") as ops:
        for seed, shape in enumerate(shapes):
            a, b = whole_numbers((2, *shape), seed)
            kept += device.tensor(a, bf16), device.tensor(b, bf16), device.empty(shape)
            add(*kept[-3:])
            np.testing.assert_array_equal(kept[-1].numpy(), a + b)
    assert [[t.shape for t in op.call.tensors] for op in ops] == [[shape] * 3 for shape in shapes]
    assert [op.call.cache_hit for op in ops] == [False, True, True, True]
    assert len({op.call.key for op in ops}) == 1


@ttc.kernel(grid=(2, 1))
def contest(out: Tensor[i32], *, ORDERED: Const[bool] = False):
    scratch, turn = CB(i32, depth=1), Semaphore()

    @ttc.writer
    def save():
        x, _ = ttc.core()
        if ORDERED:
            turn.wait(x)
        with scratch.reserve() as block:
            block.clear()
            block.set_item(0, x + 1)
            ttc.write(block, out, 0)
        if x == 0:
            turn.inc(cores=(1, 0))


def test_schedules_find_a_race_and_its_seed_replays_it(open_device):
    def winner(**options):
        out = open_device(**options).empty((1, 1), i32)
        contest(out, ORDERED=options.get("schedules") == 6)
        return out.numpy().item()

    assert winner(schedules=6) == 2
    with raises("E0832", "`out` depends on timing", "at [0, 0]") as caught:
        winner(schedules=20)
    seed = int(caught.value.diagnostic.notes[-1].rpartition("=")[2].strip("`"))
    assert {winner(), winner(seed=seed)} == {1, 2}


def test_two_devices_that_ran_53_and_56_ops_give_109_rows(open_device, tmp_path):
    first, second = open_device("wormhole"), open_device("blackhole")
    x, y = first.empty((32, 32)), second.empty((64, 32))
    with ttc.profile("all", tmp_path):
        with second.capture(cq=1) as trace:
            for _ in range(28):
                add(y, y, y)
        trace.replay()
        for number in range(53):
            with first.queue() if number % 2 else nullcontext():
                copy(x, x)
        trace.replay()
    with open(tmp_path / "ops_perf_results.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    columns = "DEVICE ID", "OP CODE", "INPUT_0_Y_PAD[LOGICAL]", "METAL TRACE REPLAY SESSION ID"
    assert len(rows) == 109
    assert Counter(tuple(row[column] for column in columns) for row in rows) == {
        ("0", "copy", "32[32]", ""): 53,
        ("1", "add", "64[64]", "1"): 28,
        ("1", "add", "64[64]", "2"): 28,
    }
    assert all(int(row["DEVICE KERNEL DURATION [ns]"]) > 0 for row in rows)


@ttc.kernel
def fills_l1():
    cb = CB(bf16, depth=600)

    @ttc.reader
    def fill():
        cb.reserve_back(600)


def test_a_tensor_over_a_traces_buffers_is_refused_until_it_is_released(open_device):
    device = open_device()
    with device.capture() as trace:
        device.launch(fills_l1)
    with raises("E0815", "tensor `late`", "would overlap trace 1's buffers for `fills_l1` by"):
        late = device.empty((512, 512), grid=(1, 1))
    trace.release()
    late = device.empty((512, 512), grid=(1, 1))
    assert late.address < device._host.abi.unreserved.start + 600 * 2048


@pytest.mark.parametrize("memory", ["l1", "dram"])
def test_a_tensor_over_one_that_a_trace_still_uses_is_refused(open_device, memory):
    device = open_device()
    # More than half of the memory. Nothing is run, and DRAM that is never written costs nothing.
    shape = (20 * 1024, 1280) if memory == "l1" else (1 << 16, 1 << 16)
    with device.capture() as _trace:
        between = device.empty(shape, memory=memory)
        copy(between, between)
    taken = between.address
    between.free()
    with raises("E0815", "would overlap trace 1's use of tensor `between`", f"at {taken:#x}-"):
        device.empty(shape, memory=memory)
    assert device.empty((32, 32), memory=memory).address != taken  # there is room elsewhere
