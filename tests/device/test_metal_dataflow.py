"""tt-metal's data-movement names do what they do in C++."""

import numpy as np

import ttc
from ttc import CB, ROW_MAJOR, Const, Ptr, Semaphore, Tensor, i32, metal, u32, u64


def numbered(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)


@ttc.kernel
def in_batches(source: Tensor[i32], out: Tensor[i32]):
    cb = CB(i32, depth=12)

    @ttc.reader
    def load():
        pages = metal.TensorAccessor(source, source.address)
        size, tile = metal.get_tile_size(cb), 0
        for batch in range(4):
            count = 7 if batch % 2 else 5
            metal.cb_reserve_back(cb, count)
            for i in range(count):
                metal.noc_async_read_page(tile + i, pages, metal.get_write_ptr(cb) + i * size)
            metal.noc_async_read_barrier()
            metal.cb_push_back(cb, count)
            tile += count

    @ttc.writer
    def save():
        pages = metal.InterleavedAddrGenFast(out.address, 4096, metal.get_dataformat(cb))
        for tile in range(0, 24, 3):
            while not metal.cb_pages_available_at_front(cb, 3):
                pass
            for i in range(3):
                metal.noc_async_write_tile(tile + i, pages, metal.get_read_ptr(cb) + i * 4096)
            metal.noc_async_writes_flushed()
            metal.cb_pop_front(cb, 3)
        metal.noc_async_full_barrier()


def test_twelve_pages_take_five_then_seven(device):
    values, out = numbered(24, 32, 32), device.empty((24, 32, 32), i32)
    in_batches(device.tensor(values, memory="l1", grid=(2, 1)), out)
    np.testing.assert_array_equal(out.numpy(), values)


@ttc.kernel(grid=(3, 1))
def signals(out: Tensor[i32], value: int, *, WORD: Const[int] = 7, VALID: Const[int] = 5):
    cb = CB(i32, depth=1)
    ready, others, everyone, last = Semaphore(), Semaphore(), Semaphore(), Semaphore()

    @ttc.writer
    def save():
        x, _ = ttc.core()
        left, top = metal.worker_core_from_logical_core(0, 0)
        right, _ = metal.worker_core_from_logical_core(2, 0)
        place = metal.get_write_ptr(cb)
        words = Ptr[u32](place)
        cb.back().clear()
        metal.noc_semaphore_inc(metal.get_noc_addr(left, top, metal.get_semaphore(ready)), x + 1)
        if x == 0:
            metal.noc_semaphore_wait_min(ready, 6)
            words[0], words[4] = u32(metal.get_arg_val(1)), u32(metal.get_compile_time_arg_val(0))
            row = metal.get_noc_multicast_addr(left, top, right, top, place)
            metal.noc_async_write_multicast(place, row + 32, 4, 2)
            metal.noc_async_write_multicast_loopback_src(place + 16, row + 48, 4, 3)
            metal.noc_inline_dw_write(metal.get_noc_addr(right, top, place + 4), 0x11223344)
            metal.noc_inline_dw_write(metal.get_noc_addr(place + 8), 0x11223344, 0b0110)
            metal.noc_async_write_barrier(1)
            metal.noc_semaphore_set(others, metal.get_named_compile_time_arg_val("VALID"))
            row = metal.get_noc_multicast_addr(right, top, left, top, 0)
            metal.noc_semaphore_set_multicast(others, row | others.address, 2)
            metal.noc_semaphore_set_multicast_loopback_src(others, row | everyone.address, 3)
            metal.noc_semaphore_set_remote(others, metal.get_noc_addr(right, top, last))
        metal.noc_semaphore_wait(others, 5)
        metal.noc_semaphore_wait(everyone, 5)
        if x == 2:
            metal.noc_semaphore_wait(Ptr[u32](last.address), 5)
        metal.noc_async_write_page(x, out, place)
        metal.noc_async_write_barrier()
        metal.noc_async_atomic_barrier()


def test_multicasts_semaphores_and_single_words(device):
    out = device.empty((3, 32, 32), i32)
    signals(out, 99)
    assert out.numpy()[:, 0, :13].tolist() == [
        [99, 0, 0x223300, 0, 7, 0, 0, 0, 0, 0, 0, 0, 7],
        [0, 0, 0, 0, 0, 0, 0, 0, 99, 0, 0, 0, 7],
        [0, 0x11223344, 0, 0, 0, 0, 0, 0, 99, 0, 0, 0, 7],
    ]


@ttc.kernel
def many_laps(out: Tensor[i32], laps: int):
    first, second = CB(i32, depth=3), CB(i32, depth=4)

    @ttc.reader
    def count():
        for lap in range(laps):
            with first.reserve() as block:
                block.set_item(0, lap)

    @ttc.compute
    def relay():
        for _ in range(laps):
            with first.wait() as block:
                odd = block.item(0) % 2
            metal.cb_reserve_back(second, 2 * odd)
            metal.cb_push_back(second, 2 * odd)

    @ttc.writer
    def save():
        for _ in range(laps // 2):
            metal.cb_wait_front(second, 2)
            metal.cb_pop_front(second, 2)
        second.front().set_item(0, laps + metal.cb_pages_available_at_front(second, 1))
        ttc.write(second.front(), out, 0)
        metal.noc_async_write_barrier()


def test_counts_wrap_and_all_three_compute_cores_agree_on_an_item(device):
    out = device.empty((32, 32), i32)
    many_laps(out, 2100)
    assert out.numpy()[0, 0] == 2100


@ttc.kernel
def sticks(source: Tensor[i32, ROW_MAJOR], out: Tensor[i32, ROW_MAJOR], rows: u32):
    cb = CB(i32, depth=2)

    @ttc.reader
    def load():
        pages = metal.InterleavedAddrGen(metal.get_arg_val(0), source.page_bytes, dram=False)
        for row in range(rows):
            while not metal.cb_pages_reservable_at_back(cb, 1):
                pass
            place = metal.get_write_ptr(cb)
            metal.noc_async_read_one_packet(metal.get_noc_addr(row, pages, 64), place, 64)
            metal.noc_async_read_tile(row, pages, place + 64)
            metal.noc_async_read_barrier()
            metal.cb_push_back(cb, 1)

    @ttc.writer
    def save():
        pages = metal.TensorAccessor(metal.TensorAccessorArgs(0), out, out.page_bytes)
        for row in range(Ptr[u32](metal.get_arg_addr(2))[0]):
            metal.cb_wait_front(cb, 1)
            metal.noc_async_write_one_packet(metal.get_read_ptr(cb), pages.get_noc_addr(row), 64)
            metal.noc_async_write_page(row, pages, metal.get_read_ptr(cb) + 64, 64, 64)
            metal.noc_async_write_barrier()
            metal.cb_pop_front(cb, 1)


def test_rows_interleaved_over_the_l1_of_every_core(open_device, arch, backend):
    device, values = open_device(arch, backend, watcher=True), numbered(160, 32)
    out = device.empty(values.shape, i32, layout=ROW_MAJOR, shard="height", grid=(2, 1))
    sticks(device.tensor(values, layout=ROW_MAJOR, memory="l1"), out, 160)
    np.testing.assert_array_equal(out.numpy(), np.roll(values, 16, axis=1))


@ttc.kernel
def linked_broadcast(source: Tensor[i32], out: Tensor[i32], sender: int):
    """The handshake of tt-metal's multicast matmul."""
    cb = CB(i32, shape=(1, 5), depth=1)
    ready, valid = Semaphore(), Semaphore()
    x, others = ttc.core()[0], ttc.grid()[0] - 1

    @ttc.reader
    def load():
        left, top = metal.worker_core_from_logical_core(0, 0)
        right, _ = metal.worker_core_from_logical_core(others, 0)
        row = metal.get_noc_multicast_addr(left, top, right, top, 0)
        place, size = metal.get_write_ptr(cb), 5 * metal.get_tile_size(cb)
        metal.cb_reserve_back(cb, 5)
        if x == sender:
            for i in range(5):
                metal.noc_async_read_page(i, source, place + i * metal.get_tile_size(cb))
            metal.noc_async_read_barrier()
            metal.noc_semaphore_wait(ready, others)
            metal.noc_semaphore_set(valid, 1)
            metal.noc_async_write_multicast(place, row | u64(place), size, others, True)
            metal.noc_semaphore_set_multicast(valid, row | metal.get_semaphore(valid), others)
        else:
            there = metal.get_noc_addr(*metal.worker_core_from_logical_core(sender, 0), ready)
            metal.noc_semaphore_inc(there, 1)
            metal.noc_semaphore_wait(valid, 1)
        metal.cb_push_back(cb, 5)
        metal.noc_async_full_barrier()

    @ttc.writer
    def save():
        with cb.wait() as block:
            ttc.write(block, out, 5 * x)


def test_a_linked_multicast_crosses_the_columns_without_cores(open_device, arch, backend):
    device, values = open_device(arch, backend, watcher=True), numbered(32, 160)
    for columns, sender in (8, 7), (1, 0):
        out = device.empty((columns, 32, 160), i32)
        linked_broadcast[columns, 1](device.tensor(values), out, sender)
        np.testing.assert_array_equal(out.numpy(), np.broadcast_to(values, out.shape))


@ttc.kernel
def numbered_arguments(first: int, t: Tensor, wide: ttc.u64, out: Tensor[i32], count: int):
    cb = CB(i32)

    @ttc.reader
    def load():
        with cb.reserve() as block:
            for index in range(count):
                block.set_item(index, metal.get_arg_val(index))
            block.set_item(6, int(metal.get_arg_val(1) == t.address))
            block.set_item(7, int(metal.get_common_arg_val(4) == out.address))
            ttc.write(block, out, 0)


def test_arguments_are_numbered_as_in_tt_metal(open_device):
    device = open_device()
    t, out = device.empty((1, 1)), device.empty((1, 8), i32)
    numbered_arguments(7, t, 9 << 32 | 8, out, 6)
    first, at_t, low, high, at_out, *rest = out.numpy()[0].tolist()
    assert [first, low, high, *rest] == [7, 8, 9, 6, 1, 1] and at_t != at_out
