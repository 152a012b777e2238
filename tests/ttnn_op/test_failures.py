"""A failed check raises `ttc.Error` with its line, and leaves the device working."""

import contextlib
import inspect
import io

import numpy as np
import pytest

ttnn = pytest.importorskip("ttnn")

import ttc
from support.ttnn_tensors import get, put, whole_numbers
from ttc import CB, Const, Ptr, Semaphore, Tensor, bf16, i32
from ttc.kernels.add import add
from ttc.metal import noc_semaphore_wait

BOTH_DISPATCHES = pytest.mark.setup("ttsim-slow", "ttsim-fast")
READER, COMPUTE, WRITER, NOBODY = range(4)


@ttc.kernel(grid=(2, 1))
def relay(x: Tensor, counts: Tensor[i32], out: Tensor, culprit: int):
    """Core 1 waits for core 0, in which the thread `culprit` fails at its third tile."""
    cb_x, cb_counts, cb_out = CB(bf16), CB(i32), CB(bf16)
    turn, loaded, stored = Semaphore(), Semaphore(), Semaphore()
    is_first = ttc.core()[0] == 0

    @ttc.reader
    def load():
        if not is_first:
            turn.wait(1)
        for i in ttc.my_share(x.tiles):
            ttc.ensure(culprit != READER or i != 2, "the reader is at tile {0}", i)
            with cb_x.reserve() as tile, cb_counts.reserve() as count:
                ttc.read(x, i, tile)
                ttc.read(counts, 0, count)
        loaded.set(1)

    @ttc.compute
    def double():
        for i in ttc.my_share(x.tiles):
            with cb_x.wait() as tile, cb_counts.wait() as count, cb_out.reserve() as result:
                for _ in range(count.item(0)):
                    result.store(tile + tile)
                ttc.ensure(culprit != COMPUTE or i != 2, "the compute thread is at tile {0}", i)
        noc_semaphore_wait(loaded, 1)

    @ttc.writer
    def save():
        for i in ttc.my_share(x.tiles):
            ttc.ensure(culprit != WRITER or i != 2, "the writer is at tile {0}", i)
            with cb_out.wait() as result:
                ttc.write(result, out, i)
        if is_first:
            turn.inc(1, cores=(1, 0))
            stored.inc(1, cores=(1, 0))
        while not is_first and Ptr[int](stored.address)[0] == 0:
            ttc.metal.invalidate_l1_cache()


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.function)
    return first + next(number for number, line in enumerate(lines) if text in line)


def relay_operands(device):
    x = whole_numbers(64, 256)
    return x, (put(device, x), put(device, [1], i32), put(device, 0 * x))


@BOTH_DISPATCHES
def test_whichever_thread_fails_every_core_returns_and_the_next_launch_is_right(device):
    x, tensors = relay_operands(device)
    for culprit, name in enumerate(("reader", "compute thread", "writer")):
        with pytest.raises(ttc.Error, match=f"the {name} is at tile 2") as raised:
            relay(*tensors, culprit)
            ttc.synchronize()
        assert raised.value.diagnostic.span.line == line_of(relay, f"the {name} is at")
        assert "core (0, 0)" in str(raised.value)
        relay(*tensors, NOBODY)
        ttc.synchronize()
        np.testing.assert_array_equal(get(tensors[-1]), 2 * x)
        np.testing.assert_array_equal(get(ttnn.add(tensors[0], tensors[-1])), 3 * x)


@pytest.mark.setup("ttsim-fast")
def test_a_failure_that_has_reached_the_host_is_raised_by_the_next_call(device):
    _, (x, counts, out) = relay_operands(device)
    with pytest.raises(ttc.Error, match="the writer is at tile 2"):
        relay(x, counts, out, WRITER)
        ttnn.synchronize_device(device)
        add(x, x, out)
    add(x, x, out)


@pytest.mark.setup("ttsim-fast")
def test_a_failure_in_a_replayed_trace_is_heard_of(device):
    _, tensors = relay_operands(device)
    relay(*tensors, NOBODY)
    trace = ttnn.begin_trace_capture(device, cq_id=0)
    relay(*tensors, READER)
    ttnn.end_trace_capture(device, trace, cq_id=0)
    ttc.synchronize()
    ttnn.execute_trace(device, trace, cq_id=0, blocking=False)
    with pytest.raises(ttc.Error, match="the reader is at tile 2"):
        ttc.synchronize()
    ttnn.release_trace(device, trace)


@pytest.mark.setup("mock")
def test_what_the_arguments_decide_is_raised_at_the_call_and_nothing_is_launched(device):
    small, large = put(device, np.zeros((32, 32))), put(device, np.zeros((64, 32)))
    programs = device.num_program_cache_entries()
    with pytest.raises(ttc.Error, match="E0830") as raised:
        add(small, large, small)
    assert raised.value.diagnostic.span.line == line_of(add, "ensure")
    assert device.num_program_cache_entries() == programs


@ttc.kernel(grid=(2, 2))
def abandon_a_link(out: Tensor):
    cb = CB(bf16)

    @ttc.writer
    def send():
        if ttc.core() == (0, 0):
            corners = (
                ttc.metal.worker_core_from_logical_core(0, 1),
                ttc.metal.worker_core_from_logical_core(1, 1),
            )
            others = ttc.metal.get_noc_multicast_addr(*corners[0], *corners[1], cb.back().address)
            ttc.metal.noc_async_write_multicast(cb.back().address, others, 2048, 2, linked=True)
            ttc.ensure(ttc.core()[0] > out.tiles, "the link is open")


def test_a_multicast_link_that_a_failure_leaves_open_is_closed(device):
    x, (tensor, _, out) = relay_operands(device)
    with pytest.raises(ttc.Error, match="the link is open"):
        abandon_a_link(out)
    add[2, 2](tensor, tensor, out)
    np.testing.assert_array_equal(get(out), 2 * x)


@ttc.kernel(grid=(2, 1))
def talk(x: Tensor, scale: float, *, LINES: Const[int] = 1):
    cb = CB(bf16)

    @ttc.reader
    def load():
        with cb.reserve() as tile:
            ttc.read(x, ttc.core()[0], tile)
        for _ in range(LINES):
            print("scale", scale)

    @ttc.compute
    def look():
        with cb.wait() as tile:
            assert ttc.metal.get_tile_size(cb) * ttc.core()[0] < 4096, "too far"
            print("first", tile.item(0))


@pytest.mark.setup("ttsim-watcher")
def test_under_the_watcher_an_assert_fails_too(device):
    x = put(device, np.zeros((32, 96)))
    talk(x, 1.0)
    with pytest.raises(ttc.Error, match="too far") as raised:
        talk[3, 1](x, 1.0)
        ttc.synchronize()
    assert raised.value.diagnostic.span.line == line_of(talk, "too far")
    assert "core (2, 0)" in str(raised.value)


@pytest.mark.setup("ttsim-prints")
def test_prints_come_from_every_core_and_a_loss_is_said(device):

    x = put(device, np.arange(64.0).reshape(1, 64))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        talk(x, 0.25)
    lines = [line.split(":", 1)[1] for line in printed.getvalue().splitlines()]
    assert {"0-0:NC: scale 0.25", "1-0:NC: scale 0.25", "1-0:TR0: first 32.0"} <= set(lines), lines
    with (
        pytest.warns(UserWarning, match="the rest is lost"),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        talk(x, 0.25, LINES=2000)
