"""Kernels written with tt-metal's objects: `Noc`, `CircularBuffer`, `Semaphore` and endpoints."""

import numpy as np

import ttc
from support.object_kernels import broadcast, squared_difference
from ttc import CB, ROW_MAJOR, Tensor, bf16, i32, u16
from ttc import metal as m
from ttc.metal import Args


def numbered(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)


def test_three_threads(device):
    x, y = np.random.default_rng(0).integers(-4, 5, (2, 64, 160)).astype(np.float32)
    out = device.empty(x.shape)
    squared_difference(device.tensor(x, bf16), device.tensor(y, bf16), out, 10)
    np.testing.assert_array_equal(out.numpy(), (x - y) ** 2)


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
