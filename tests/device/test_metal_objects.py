"""Kernels written with tt-metal's objects: `Noc`, `CircularBuffer`, `Semaphore` and endpoints."""

import numpy as np

import ttc
from ttc import CB, ROW_MAJOR, Const, Tensor, bf16, i32, u16
from ttc import metal as m
from ttc.metal import Args, NocOptions


def numbered(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)


@ttc.kernel(grid=(2, 1))
def squared_difference(a: Tensor, b: Tensor, out: Tensor, n: int, *, PAIR: Const[int] = 2):
    cb_a, cb_b, cb_out = CB(bf16, depth=4), CB(bf16, depth=4), CB(bf16)

    @ttc.reader
    def reader():
        noc, x, y = m.Noc(), m.DataflowBuffer(cb_a), m.CircularBuffer(cb_b)
        a_args = m.TensorAccessorArgs(0, 3)
        assert a_args.next_common_runtime_args_offset() == 3
        pages = m.TensorAccessor(a_args, a)
        assert x.get_dataformat() == m.DataFormat.Float16_b and x.get_tile_hw() == 1024
        assert pages.get_aligned_page_size() == x.get_entry_size() == y.get_tile_size()
        for pair in ttc.my_share(m.get_arg(n) // m.get_arg(PAIR)):
            x.reserve_back(PAIR)
            y.reserve_back(PAIR)
            for i in range(PAIR):
                page, place = Args(page_id=pair * PAIR + i), Args(offset_bytes=i * 2048)
                noc.async_read(pages, x, 2048, page, place)
                noc.async_read(b, y, 2048, page, place, Args(trid=1), opts=NocOptions.TXN_ID)
            noc.async_read_barrier()
            x.push_back(PAIR)
            y.push_back(PAIR)

    @ttc.compute
    def compute():
        x, y, z = m.DataflowBuffer(cb_a), m.DataflowBuffer(cb_b), m.DataflowBuffer(cb_out)
        assert m.get_local_cb_interface(cb_a).fifo_page_size == 128
        for _ in range(len(ttc.my_share(n // PAIR)) * PAIR):
            x.wait_front(1)
            y.wait_front(1)
            z.reserve_back(1)
            m.acquire_dst()
            m.sub_tiles(x.get_id(), y.get_cb_id(), 0, 0, 0)
            m.square_tile(0)
            m.tile_regs_commit()
            m.pack_tile(0, z.get_id())
            m.tile_regs_release()
            z.push_back(1)
            x.pop_front(1)
            y.pop_front(1)

    @ttc.writer
    def writer():
        noc, z = m.Noc(), m.DataflowBuffer(cb_out)
        ring = m.get_local_cb_interface(cb_out)
        for pair in ttc.my_share(n // PAIR):
            for i in range(PAIR):
                z.wait_front(1)
                assert ring.fifo_limit - ring.fifo_size + i * 2048 == ring.fifo_rd_ptr
                noc.async_write(z, out, z.get_entry_size(), Args(), Args(page_id=pair * PAIR + i))
                noc.async_writes_flushed()
                z.pop_front(1)
        noc.async_write_barrier()


def test_three_threads(device):
    x, y = np.random.default_rng(0).integers(-4, 5, (2, 64, 160)).astype(np.float32)
    out = device.empty(x.shape)
    squared_difference(device.tensor(x, bf16), device.tensor(y, bf16), out, 10)
    np.testing.assert_array_equal(out.numpy(), (x - y) ** 2)


@ttc.kernel(grid=(8, 1))  # as wide as to span Blackhole's columns without cores
def broadcast(source: Tensor[i32], out: Tensor[i32]):
    cb = CB(i32, depth=1)
    room, full, begun, last = ttc.Semaphore(), ttc.Semaphore(), ttc.Semaphore(), ttc.Semaphore()

    @ttc.reader
    def reader():
        noc, buffer = m.Noc(), m.CircularBuffer(cb)
        ready, valid, start = m.Semaphore(room), m.Semaphore(full), m.Semaphore(begun)
        left, y = m.worker_core_from_logical_core(0, 0)
        right, _ = m.worker_core_from_logical_core(7, 0)
        sends = noc.is_local_bank(left, y)
        if sends:
            start.inc_multicast(noc, left, y, right, y, 5, 7)
            start.up(5)
            start.relay_multicast(
                noc, m.Semaphore(last), left, y, right, y, 8, opts=NocOptions.MCAST_INCL_SRC
            )
        start.wait(5)
        m.Semaphore(last).wait_min(5)
        for tile in range(source.tiles):
            buffer.reserve_back(1)
            if sends:
                noc.async_read(source, buffer, 4096, Args(page_id=tile))
                noc.async_read_barrier()
                ready.down(7)
                row = Args(noc_x_start=left, noc_y_start=y, noc_x_end=right, noc_y_end=y)
                filled = m.use(buffer, pointer=m.CircularBuffer.WRITE_PTR)
                noc.async_write_multicast(filled, buffer, 4096, 7, Args(), row, True)
                valid.set(tile + 1)
                valid.set_multicast(noc, left, y, right, y, 7)
                noc.async_write_barrier()
            else:
                ready.up(noc, left, y, 1)
                valid.wait(tile + 1)
            buffer.push_back(1)
        noc.async_full_barrier()

    @ttc.writer
    def writer():
        noc, buffer = m.Noc(), m.CircularBuffer(cb)
        for tile in range(source.tiles):
            buffer.wait_front(1)
            page = Args(page_id=ttc.core()[0] * source.tiles + tile)
            noc.async_write(buffer, out, 4096, None, page)
            noc.async_write_barrier()
            buffer.pop_front(1)


def test_a_multicast_with_its_handshake(device):
    values, out = numbered(32, 64), device.empty((8, 32, 64), i32)
    broadcast(device.tensor(values), out)
    np.testing.assert_array_equal(out.numpy(), np.broadcast_to(values, (8, 32, 64)))


@ttc.kernel
def rearranged(source: Tensor[i32, ROW_MAJOR], out: Tensor[i32, ROW_MAJOR]):
    """Row 0 of `out` is row 1 of `source` in quarters backwards; row 1 is zeros but for 3 words."""
    cb = CB(i32, depth=1)

    @ttc.writer
    def writer():
        noc, anywhere = m.Noc(), m.UnicastEndpoint()
        x, y = m.worker_core_from_logical_core(0, 0)
        words = m.CoreLocalMem(m.align(m.get_write_ptr(cb) - 1, 32))
        row, turned, sparse = words.get_address(), words + 64, words + 128
        assert noc.is_local_addr(m.get_noc_addr(row)) and noc.get_noc_id() == 1

        base = m.TensorAccessor(source).get_bank_base_address()
        dram = m.AllocatorBank(m.AllocatorBankType.DRAM)
        noc.async_read(dram, words, 128, Args(bank_id=1, addr=base))
        noc.async_read_barrier()
        noc.set_async_read_state(anywhere, 32, Args(noc_x=x, noc_y=y), max_page_size=32)
        for i in range(4):
            here, there = Args(addr=row + 32 * i), Args(offset_bytes=96 - 32 * i)
            noc.async_read_with_state(anywhere, turned, 0, here, there, max_page_size=32)

        sparse[5] = sparse[300] = 99
        assert m.load_blocking(sparse.get_unsafe_ptr() + 300) == 99
        noc.async_write_zeros(sparse, 2048)
        noc.write_zeros_l1_barrier()
        sparse[1] = sparse[300] + 7
        m.CoreLocalMem(sparse.get_address(), element=u16)[5] = 1
        noc.inline_dw_write(anywhere, 9, Args(noc_x=x, noc_y=y, addr=sparse.get_address() + 12))
        noc.async_write_barrier()

        noc.async_write(turned, out, 128, Args(), Args(page_id=0))
        noc.set_async_write_state(out, 0, Args(page_id=1))
        for done in range(0, 128, 64):
            part = Args(offset_bytes=done)
            noc.async_write_with_state(sparse, out, 64, part, Args(page_id=1, offset_bytes=done))
        noc.async_write_barrier()


def test_local_memory_and_the_forms_with_state(device):
    values, out = numbered(2, 32), device.empty((2, 32), i32, layout=ROW_MAJOR)
    rearranged(device.tensor(values, layout=ROW_MAJOR), out)
    turned = values[1].reshape(4, 8)[::-1].ravel()
    np.testing.assert_array_equal(out.numpy(), [turned, [0, 7, 1 << 16, 9] + [0] * 28])
