"""Kernels written with tt-metal's objects, which run on both runtimes."""

import ttc
from ttc import CB, Const, Tensor, bf16, i32
from ttc import metal as m
from ttc.metal import Args, NocOptions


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
