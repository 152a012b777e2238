"""Queued launches and replays give the bits of direct ones, and the host need not wait for them."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest

import ttc
from support.launching import copy, line_of, raises, whole_numbers
from ttc import CB, Semaphore, Tensor, bf16, i32
from ttc.abi.archs import ARCHS
from ttc.abi.native import commands
from ttc.kernels.add import add
from ttc.kernels.exp import exp
from ttc.kernels.matmul import matmul

SHAPE = 64, 64


def normal(seed, shape=SHAPE):
    return np.random.default_rng(seed).normal(scale=0.2, size=shape)


def layer(x, weights, out):
    """Its temporaries die when it returns."""
    product, total = x.device.empty(SHAPE), x.device.empty(SHAPE)
    matmul(x, weights, product)
    add[3, 1](product, x, total)
    exp(total, out)


@ttc.kernel
def count(counter: Tensor[i32], laps: int):
    cb = CB(i32, depth=1)

    @ttc.reader
    def increment():
        if ttc.core() == (0, 0):
            with cb.reserve() as block:
                ttc.read(counter, 0, block)
                print("count", block.item(0))
                block.set_item(0, block.item(0) + 1)
                ttc.write(block, counter, 0)
        for _ in range(laps):
            with ttc.zone("lap"):
                cb.back().set_item(1, laps)


@pytest.mark.parametrize("arch", ARCHS)
def test_the_dispatch_kernel_is_size_checked_like_any_other(arch):
    (variant,) = ttc.build("ttc.firmware.native.dispatch", arch=arch).variants
    limits = {limit.name: limit for limit in variant.limits}
    for core in "brisc", "ncrisc":
        assert 0 < variant.cores[core].text <= limits[f"{core}.text"].used
    assert variant.ok


def test_direct_queued_and_replayed_launches_give_the_same_bits(device):
    x, weights = device.tensor(normal(0)), device.tensor(normal(1))
    direct, queued, replayed = (device.empty(SHAPE) for _ in range(3))
    with device.capture(cq=1) as trace:
        layer(x, weights, replayed)
    assert not replayed.numpy().any()
    for seed in 2, 3:
        x.write(normal(seed))
        with device.queue(0):
            layer(x, weights, queued)
        trace.replay()
        layer(x, weights, direct)
        expected = np.exp(x.numpy() @ weights.numpy() + x.numpy())
        np.testing.assert_allclose(direct.numpy(), expected, rtol=0.05)
        assert direct.numpy().tobytes() == queued.numpy().tobytes() == replayed.numpy().tobytes()


def test_the_host_does_not_wait_and_a_replay_is_one_write(open_device, monkeypatch):
    device = open_device()
    counter, queue = device.empty((32, 32), i32), device.queue()
    with device.capture() as trace:
        for _ in range(20):
            count(counter, 0)
    trace.replay()
    calls = []
    for name in "read", "write", "advance":

        def spy(*arguments, name=name, real=getattr(device._host.machine.backend, name)):  # noqa: B008
            calls.append(name)
            return real(*arguments)

        monkeypatch.setattr(device._host.machine.backend, name, spy)
    trace.replay()
    assert calls == ["write"]
    queue.launch(count, counter, 0)
    assert set(calls) == {"write"}
    assert counter.numpy()[0, 0] == 41


@pytest.mark.parametrize(("replayed", "pages_fetched"), [(False, 2), (True, 1)])
def test_the_prefetcher_runs_ahead_of_a_launch_but_not_of_a_replay(device, replayed, pages_fetched):
    counter, queue = device.empty((32, 32), i32), device.queue()
    with device.capture() if replayed else queue as first:
        count(counter, 20_000)
    if replayed:
        first.replay()
    queue.launch(count, counter, 0)
    device._host.machine.backend.advance(10_000)
    pushed, _ = ARCHS[device.arch].buffer_counters(0)
    core = device._host.machine.worker(commands.queue_core(device._host.chip, 0))
    assert core.read(pushed, 4)[0] == pages_fetched
    assert counter.numpy()[0, 0] == 2


def test_launches_on_two_queues_take_turns_and_outlast_the_rings(device):
    counter, queues = device.empty((32, 32), i32), [device.queue(0), device.queue(1)]
    for launch in range(3 * commands.ENTRY_COUNT):
        queues[launch % 3 == 0].launch(count, counter, 0)
    assert counter.numpy()[0, 0] == 3 * commands.ENTRY_COUNT


@pytest.mark.parametrize("placement", [{}, {"shard": "block", "grid": (2, 2)}])
def test_events_order_one_queues_writes_with_the_others_launches(device, placement):
    shape = 192, 256  # more than one entry holds
    work, upload = device.queue(0), device.queue(1)
    source, outs = device.empty(shape, **placement), [device.empty(shape) for _ in range(3)]
    for seed, out in enumerate(outs):
        upload.write(source, whole_numbers(shape, seed))
        work.wait(upload.record())
        work.launch(copy, source, out)
        upload.wait(work.record())
    upload.synchronize()
    for seed, out in enumerate(outs):
        np.testing.assert_array_equal(out.numpy(), whole_numbers(shape, seed))


@pytest.mark.parametrize(
    ("steps", "races"),
    [
        ("write1 launch0", True),
        ("launch0 write1", True),
        ("write0 write1", True),
        ("write1 replay0", True),
        ("write1 wait0 replay0 write1", True),
        ("write1 wait1 launch0", True),
        ("write1 wait0 write1 launch0", True),
        ("write1 wait0 replay0 wait1 write1", False),
        ("write1 host1 launch0 host0 write1", False),
        ("write1 launch1 launch0", False),  # launches take turns
        ("write1 other0", False),
    ],
)
def test_a_write_that_races_with_the_other_queue_is_refused(open_device, steps, races):
    device = open_device()
    counter = device.empty((32, 32), i32)
    other = device.empty((32, 32), i32)
    assert counter.address != other.address  # which alone is no proof of a race
    with device.capture() as trace:
        count(counter, 0)
    do = {
        "write": lambda cq: device.queue(cq).write(counter, np.ones((32, 32), int)),
        "launch": lambda cq: device.queue(cq).launch(count, counter, 0),
        "other": lambda cq: device.queue(cq).launch(count, other, 0),
        "replay": lambda _: trace.replay(),
        "wait": lambda cq: device.queue(cq).wait(device.queue(1 - cq).record()),
        "host": lambda cq: device.queue(cq).synchronize(),
    }
    *earlier, last = (partial(do[step[:-1]], int(step[-1])) for step in steps.split())
    for step in earlier:
        step()
    with raises("E0343", "tensor `counter`", ".record()") if races else nullcontext():
        last()
    device.synchronize()


def test_a_replay_in_the_other_queues_block_is_refused(open_device):
    device = open_device()
    with device.capture(cq=0) as trace:
        count(device.empty((32, 32), i32), 0)
    with device.queue(1), raises("E0340", "cq=1"):
        trace.replay()


def test_each_replay_has_its_own_rows_also_of_a_trace_captured_unprofiled(device):
    counter = device.empty((32, 32), i32)
    with device.capture() as plain:
        count(counter, 1)
    with ttc.profile("all") as ops:
        with device.capture(cq=1) as zoned:
            count(counter, 2)
            count[2, 1](counter, 3)
        zoned.replay()
        plain.replay()
        zoned.replay()
        device.queue(1).launch(count, counter, 4)
    plain.replay()
    rows = [(op.queue, op.trace, op.replay, len(op.cores[-1].riscs[0].marks)) for op in ops]
    assert rows == [
        *((1, 2, 1, 4), (1, 2, 1, 6), (0, 1, 1, 0), (1, 2, 2, 4), (1, 2, 2, 6), (1, None, None, 8))
    ]
    times = [time for op in ops for time in (op.cores[0].firmware_start, op.cores[0].firmware_end)]
    assert times == sorted(set(times))
    assert counter.numpy()[0, 0] == 7


def test_a_full_log_holds_the_queue_up_and_loses_nothing(open_device):
    device = open_device()
    counter, launches = device.empty((32, 32), i32), commands.LOG_BYTES // (16 * 2000) + 4
    with ttc.profile("all") as ops:
        with device.capture() as trace:
            for _ in range(launches):
                count[4, 4](counter, 125)
        trace.replay()
    assert [len(core.riscs[0].marks) for op in ops for core in op.cores] == [250] * 16 * launches


def test_prints_of_queued_and_replayed_launches_come_in_order(open_device, backend, capsys):
    device = open_device("wormhole", backend, dprint=True, watcher=True)
    counter = device.empty((32, 32), i32)
    with device.capture() as trace:
        count(counter, 0)
        count(counter, 0)
    trace.replay()
    device.queue(1).launch(count, counter, 0)
    trace.replay()
    device.synchronize()
    assert capsys.readouterr().out.splitlines() == [f"0:0-0:NC: count {n}" for n in range(5)]


@ttc.kernel
def forever(counter: Tensor[i32]):
    never = Semaphore()

    @ttc.reader
    def hang():
        never.wait(1)  # here


def test_a_hang_in_a_replay_names_its_own_kernel_and_the_queue_recovers(open_device):
    device = open_device()
    counter = device.empty((32, 32), i32)
    with device.capture() as good:
        count(counter, 0)
    with device.capture() as bad:
        count(counter, 0)
        forever(counter)
        count(counter, 0)
    bad.replay()
    event = device.queue().record()
    with raises("E09", "never", f"test_queues.py:{line_of(__file__, '# here')}"):
        event.synchronize()
    event.synchronize()
    good.replay()
    assert counter.numpy()[0, 0] == 2


@ttc.kernel
def poke(address: ttc.u32, value: int):
    """It is given a tensor as tt-metal's kernels are: by its address."""

    @ttc.writer
    def save():
        ttc.Ptr[int](address)[0] = value


def test_a_trace_keeps_a_tensor_that_it_knows_only_by_address(open_device):
    device = open_device()
    with device.capture() as trace:
        temporary = device.empty((32, 32), i32, grid=(1, 1))
        device.launch(poke, temporary.address, 7)
    trace.replay()
    assert temporary.numpy()[0, 0] == 7
    del temporary
    later = device.empty((32, 32), i32, grid=(1, 1))
    trace.replay()
    assert not later.numpy().any()


def test_profiling_queued_launches_moves_no_later_tensor(open_device):
    def addresses(region):
        device, found = open_device(), []
        source = device.empty(SHAPE)
        for _ in range(3):
            with region() as _records, device.queue():
                out = device.empty(SHAPE)
                copy(source, out)
            found.append(out._buffer.allocation.region.start)
        return found

    assert addresses(lambda: ttc.profile("kernel")) == addresses(nullcontext)


def test_a_long_queue_gives_memory_back_without_a_wait(open_device):
    device, starts = open_device(), set()
    for _ in range(3 * commands.ENTRY_COUNT):
        counter = device.empty((32, 32), i32)
        device.queue().launch(count, counter, 0)
        starts.add(counter._buffer.allocation.region.start)
    assert len(starts) <= commands.ENTRY_COUNT + 2


def test_a_trace_keeps_its_temporaries_and_a_queued_replay_outlives_release(open_device):
    device = open_device()
    values = whole_numbers(SHAPE)
    source, between, out = device.tensor(values, bf16), device.empty(SHAPE), device.empty(SHAPE)
    taken = between.address
    with device.capture() as trace:
        copy(source, between)
        copy(between, out)
    del between
    trace.replay()
    trace.release()
    with device.capture():  # this would take the pages of the first
        copy(out, source)
    assert device.empty(SHAPE).address != taken
    np.testing.assert_array_equal(out.numpy(), values)
    assert device.empty(SHAPE).address == taken
    with raises("E0342", "released"):
        trace.replay()


def test_a_capture_refuses_what_it_cannot_record(open_device):
    device, other = open_device(), open_device()
    counter, queue = device.empty((32, 32), i32), device.queue()
    event = queue.record()
    with device.capture() as trace:
        for attempt in queue.record, counter.numpy, device.capture().__enter__:
            with raises("E0341"):
                attempt()
        counter.write(np.ones((32, 32), int))
        count(counter, 0)
        with raises("E0341", "between the launches"):
            counter.write(np.zeros((32, 32), int))
        with raises("E0342", "still being captured"):
            trace.replay()
    trace.replay()
    with raises("E0340", "not an event of device 1"):
        other.queue().wait(event)
    with raises("E0340", "not a tensor of device 1"):
        other.queue().write(counter, np.zeros((32, 32), int))
    with raises("E0340", "0 and 1"):
        device.queue(2)


def test_an_exception_or_a_close_during_capture_leaves_nothing_behind(open_device):
    device = open_device()
    counter = device.empty((32, 32), i32)
    with pytest.raises(KeyError), device.capture() as failed:
        count(counter, 0)
        raise KeyError
    count(counter, 0)
    assert counter.numpy()[0, 0] == 1
    with device.capture() as closed:
        count(counter, 0)
        device.close()
    for trace in failed, closed:
        with raises("E0342", "abandoned"):
            trace.replay()


def test_the_host_polls_a_replay_far_less_often_than_once_an_op(open_device, monkeypatch):
    device, polls = open_device(), []
    x = device.empty(SHAPE)
    with device.capture() as trace:
        for _ in range(100):
            add(x, x, x)
    advance = device._host.machine.backend.advance
    monkeypatch.setattr(device._host.machine.backend, "advance", lambda n: polls.append(advance(n)))
    trace.replay()
    device.synchronize()
    assert 0 < len(polls) < 25
