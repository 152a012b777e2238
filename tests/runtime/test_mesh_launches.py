"""Kernels that wait for other chips neither hang nor go stale, however they are launched."""

import os
import signal
import threading

import numpy as np
import pytest

import ttc
from support.backends import needs_ttsim
from support.launching import copy, line_of, raises, whole_numbers
from support.rings import shift
from ttc import CB, Const, Ptr, Semaphore, Tensor, bf16, i32
from ttc.abi.native import commands
from ttc.runtime.cores import EthernetCore

ROWS = 96  # of each chip's piece: more tiles than `shift`'s channel holds


def filled(mesh, seed=0):
    values = whole_numbers((len(mesh.devices) * ROWS, 32), seed)
    return values, mesh.tensor(values, bf16, split=0), mesh.empty(values.shape, split=0)


def check_shifts(mesh, seed=0):
    """Directly, queued and replayed."""
    values, x, y = filled(mesh, seed)
    z = mesh.empty(values.shape, split=0)
    shift(x, y)
    mesh.queue(1).launch(shift, y, z)
    with mesh.capture() as trace:
        shift(z, x)
    trace.replay()
    for steps, tensor in enumerate((y, z, x), 1):
        np.testing.assert_array_equal(tensor.numpy(), np.roll(values, steps * ROWS, 0))


@pytest.mark.parametrize("seed", [0, 5])
def test_every_chip_starts_before_any_is_waited_for(open_mesh, arch, backend, seed):
    check_shifts(open_mesh(arch, 2, backend, seed=seed))


@needs_ttsim
@pytest.mark.parametrize("chips", [2, 8])
def test_wormholes_off_pci_are_reached_through_the_base_firmware(open_mesh, monkeypatch, chips):
    monkeypatch.delenv("TTSIM_ETH_FW_ROUTING", raising=False)
    check_shifts(open_mesh("wormhole", chips, "ttsim", seed=1))


def test_a_seed_starts_the_chips_in_a_random_order(open_mesh):
    def orders(seed):
        mesh = open_mesh(chips=3, seed=seed)
        x = mesh.empty((32, 32))
        with mesh.capture() as trace:
            copy(x, x)
        found = []
        for launch in [lambda: copy(x, x)] * 6 + [trace.replay] * 6:
            with ttc.profile("kernel") as records:
                launch()
            starts = [record.cores[0].firmware_start for record in records]
            found.append((tuple(np.argsort(starts)), np.ptp(starts)))
        return found

    assert max(spread for _, spread in orders(0)) < 200
    found = orders(1)
    assert found == orders(1)
    for some in found[:6], found[6:]:
        assert len({order for order, _ in some}) >= 3
        assert max(spread for _, spread in some) > 4000


def test_a_full_queue_waits_for_all_chips(open_mesh, backend):
    mesh = open_mesh("blackhole", 2, backend, seed=2)
    values, x, y = filled(mesh)
    for _ in range(commands.ENTRY_COUNT + 1):
        mesh.queue(0).launch(shift, x, y)
        mesh.queue(0).launch(shift, y, x)
    mesh.queue(1).launch(shift, x, y)
    np.testing.assert_array_equal(y.numpy(), np.roll(values, ROWS, 0))


@ttc.kernel
def chatter(x: Tensor, lines: int, laps: int):
    """Nothing reaches the last chip's neighbour until the host has read what that chip prints."""
    link = ttc.Channel(bf16, depth=1)

    @ttc.sender
    def send():
        if ttc.chip() == ttc.chips() - 1:
            for line in range(lines):
                print("line", line)
        with link.reserve() as block:
            ttc.read(x, 0, block)

    @ttc.receiver
    def receive():
        with link.wait():
            print("arrived")

    @ttc.reader
    def mark():
        for _ in range(laps * ttc.chip()):
            with ttc.zone("lap"):
                pass


@ttc.kernel
def recite(x: Tensor):
    @ttc.reader
    def one_long_line():
        for n in range(300):
            print(n, end=" ")


@pytest.mark.parametrize("watcher", [False, True])
def test_prints_of_every_chip_are_read_whichever_is_waited_for(open_mesh, backend, capsys, watcher):
    mesh = open_mesh("wormhole", 2, backend, dprint=True, watcher=watcher)
    x = mesh.empty((32, 32))
    chatter(x, 200, 0)
    with mesh.capture() as trace:
        chatter(x, 200, 0)
        chatter(x, 1, 0)
    trace.replay()
    mesh.synchronize()
    lines = [(int(line[0]), line.split(": ")[1]) for line in capsys.readouterr().out.splitlines()]
    counted = [(1, f"line {n}") for count in (200, 200, 1) for n in range(count)]
    assert [line for line in lines if line[1] != "arrived"] == counted
    assert sorted(chip for chip, text in lines if text == "arrived") == [0, 0, 0, 1, 1, 1]


def test_a_wait_that_ends_while_a_later_launch_prints_cuts_no_line(open_mesh, capsys):
    mesh = open_mesh(dprint=True)
    x, events = mesh.empty((256, 256)), []
    with mesh.queue() as queue:
        for _ in range(3):
            copy(x, x)
            events.append(queue.record())
            recite(x)
    for event in events:
        event.synchronize()
    mesh.synchronize()
    lines = [line.split(": ")[1] for line in capsys.readouterr().out.splitlines()]
    assert lines == ["".join(f"{n} " for n in range(300))] * 6


def test_one_chips_full_log_holds_the_mesh_up_and_loses_nothing(open_mesh):
    mesh, launches = open_mesh("blackhole"), commands.LOG_BYTES // (16 * 2000) + 4
    x = mesh.empty((32, 32))
    with ttc.profile("all") as records:
        with mesh.capture() as trace:
            for _ in range(launches):
                chatter[4, 4](x, 0, 125)
        trace.replay()
    marks = [sum(len(run.marks) for run in record.runs) for record in records]
    assert marks == [0, 16 * 250] * launches


def test_ethernet_zones_are_the_same_directly_and_replayed(open_mesh, arch, backend):
    mesh = open_mesh(arch, 2, backend)
    _, x, y = filled(mesh)
    with ttc.profile("all") as records:
        shift(x, y)
        with mesh.capture() as trace:
            shift(x, y)
        trace.replay()
    visits = [{run.core: [v.zone for v in run.visits] for run in each.runs} for each in records]
    assert visits == [{"erisc_tx": ["send"] * 3, "erisc_rx": ["receive"] * 3}] * 4


@ttc.kernel
def relay(x: Tensor, staging: Tensor, out: Tensor, *, START: Const[int] = 0):
    """A slow worker stages `x`, and only a semaphore keeps the sender from sending what was there.
    Another tells a worker that `out` has come, which it then stages."""
    link, cb = ttc.Channel(bf16, depth=1), CB(bf16, depth=1)
    staged, arrived = Semaphore(START), Semaphore(START)

    @ttc.writer
    def stage():
        with cb.reserve() as block:
            for _ in range(8):
                ttc.read(x, 0, block)
            ttc.write(block, staging, 0)
            staged.inc(cores=ttc.SENDER)
            arrived.wait(START + 1)
            ttc.read(out, 0, block)
            ttc.write(block, x, 0)

    @ttc.sender
    def send():
        staged.wait(START + 1)
        with link.reserve() as block:
            ttc.read(staging, 0, block)

    @ttc.receiver
    def receive():
        with link.wait() as block:
            ttc.write(block, out, 0)
        arrived.inc(cores=(0, 0))


def test_every_replay_gets_fresh_semaphores(open_mesh, arch, backend):
    mesh = open_mesh(arch, 2, backend, seed=3)
    x, staging, out = (mesh.empty((64, 32), split=0) for _ in range(3))
    with mesh.capture() as trace:
        relay(x, staging, out)
    for seed in range(6):
        x.write(values := whole_numbers((64, 32), seed))
        trace.replay()
        np.testing.assert_array_equal(x.numpy(), np.roll(values, 32, 0))


def test_a_replay_leaves_nothing_for_an_op_that_was_launched_before(open_mesh, arch, backend):
    mesh = open_mesh(arch, 2, backend, seed=4)
    ours, theirs = ([mesh.empty((64, 32), split=0) for _ in range(3)] for _ in range(2))
    relay(*ours)
    with mesh.capture() as trace:
        relay(*theirs, START=100)  # the same semaphores, which it leaves far higher
    for seed in range(4):
        ours[0].write(values := whole_numbers((64, 32), seed))
        theirs[0].write(-values)
        trace.replay()
        (mesh.queue() if seed % 2 else mesh).launch(relay, *ours)
        np.testing.assert_array_equal(ours[0].numpy(), np.roll(values, 32, 0))
        np.testing.assert_array_equal(theirs[0].numpy(), np.roll(-values, 32, 0))


@ttc.kernel
def failing(x: Tensor, out: Tensor, *, HOW: Const[str]):
    """On chip 1 only, while blocks are on their way."""
    link = ttc.Channel(bf16, depth=2)

    @ttc.sender
    def send():
        for i in range(x.tiles):
            if ttc.chip() == 1 and i == 1:
                if HOW == "deadlock":
                    return
                assert HOW != "assert" or x.tiles == 0  # assert
                if HOW == "store":
                    Ptr[int](0x7FFFFFF0)[0] = 1  # store
            with link.reserve() as block:
                ttc.read(x, i, block)

    @ttc.receiver
    def receive():
        for i in range(x.tiles):
            with link.wait() as block:  # deadlock
                ttc.write(block, out, i)

    @ttc.reader
    def stray():
        if HOW == "worker" and ttc.chip() == 1:
            Ptr[int](0x7FFFFFF0)[0] = 1  # worker


@pytest.mark.parametrize("is_queued", [False, True])
@pytest.mark.parametrize("how", ["deadlock", "assert", "store", "worker"])
def test_after_a_fault_the_mesh_launches_again(open_mesh, arch, how, is_queued, monkeypatch):
    monkeypatch.setattr(EthernetCore, "force_stop", lambda _: None)  # each leaves when it is asked
    mesh = open_mesh(arch, 3, watcher=how == "assert", seed=int(is_queued))
    _, x, y = filled(mesh)
    shift(x, y)
    with raises("E0", f"test_mesh_launches.py:{line_of(__file__, f'# {how}')}", "chip "):
        (mesh.queue() if is_queued else mesh).launch(failing, x, y, HOW=how)
        mesh.synchronize()
    check_shifts(mesh)


@needs_ttsim
def test_when_ttsim_stops_the_chips_on_pci_can_still_be_read(open_mesh, monkeypatch):
    monkeypatch.delenv("TTSIM_ETH_FW_ROUTING", raising=False)
    mesh = open_mesh("wormhole", 2, "ttsim")
    values, x, y = filled(mesh)
    with raises("E0802", "0x7ffffff0", "chip 0"):
        mesh.queue().launch(failing, x, y, HOW="store")
        mesh.synchronize()
    np.testing.assert_array_equal(x.numpy(chip=0), values[:ROWS])
    with raises("E0827", "not on PCI"):
        x.numpy(chip=1)
    with raises("E0824", "has faulted"):
        mesh.queue().launch(shift, x, y)


@ttc.kernel
def endless(x: Tensor, out: Tensor):
    link = ttc.Channel(bf16, depth=2)

    @ttc.sender
    def send():
        while True:
            with link.reserve() as block:
                ttc.read(x, 0, block)

    @ttc.receiver
    def receive():
        while True:
            with link.wait() as block:
                ttc.write(block, out, 0)


def test_after_ctrl_c_no_thread_goes_on_and_the_mesh_launches_again(open_mesh, arch):
    mesh = open_mesh(arch)
    values, x, y = filled(mesh)
    with mesh.capture() as trace:
        endless(x, y)
    shift(x, y)
    trace.replay()
    timer = threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        mesh.synchronize()
    y.write(values)
    check_shifts(mesh)
    np.testing.assert_array_equal(y.numpy(), values)


@ttc.kernel
def unsignalled(x: Tensor[i32], out: Tensor[i32]):
    """The worker writes after the receiver, unless the previous chip starts late."""
    link, cb = ttc.Channel(i32, depth=1), CB(i32, depth=1)

    @ttc.sender
    def send():
        with link.reserve() as block:
            ttc.read(x, 0, block)

    @ttc.receiver
    def receive():
        with link.wait() as block:
            ttc.write(block, out, 0)

    @ttc.writer
    def overwrite():
        with cb.reserve() as block:
            for _ in range(6):
                ttc.read(x, 1, block)
            ttc.write(block, out, 0)


def test_schedules_find_a_race_between_chips(open_mesh):
    mesh = open_mesh(schedules=4)
    values, x, y = filled(mesh)
    shift(x, y)
    np.testing.assert_array_equal(y.numpy(), np.roll(values, ROWS, 0))
    with raises("E0832", "`out` on chip ", "depends on timing"):
        unsignalled(mesh.tensor(values, split=0), mesh.empty((32, 32), i32))


@ttc.kernel
def spin(x: Tensor):
    @ttc.sender
    def never_yields():
        while True:
            pass

    @ttc.reader
    def stray():
        Ptr[int](0x7FFFFFF0)[0] = 1


def test_sim_takes_a_core_back_from_a_thread_that_never_yields(open_mesh):
    mesh = open_mesh("wormhole")
    with raises("E0901"):
        spin(mesh.empty((32, 32)))
    check_shifts(mesh)
