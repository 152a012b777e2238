"""tt-metal's data-movement names do what they do in C++."""

import numpy as np

import ttc
from ttc import CB, Const, Ptr, Semaphore, Tensor, i32, metal, u32


def numbered(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)


@ttc.kernel
def in_batches(source: Tensor[i32], out: Tensor[i32]):
    cb = CB(i32, depth=12)

    @ttc.reader
    def load():
        pages = metal.TensorAccessor(metal.TensorAccessorArgs(source), source.address)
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
            words[0], words[4] = u32(metal.get_arg_val(18)), u32(metal.get_compile_time_arg_val(0))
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
