"""Every cycle of a launch has an owner, and every byte a link."""

from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest

import ttc
from support.launching import copy, raises
from ttc import CB, Tensor, bf16
from ttc.abi.archs import ARCHS
from ttc.chips import noc
from ttc.chips.activity import MAX_PAUSES
from ttc.chips.ethernet import ETHERNET
from ttc.observe import session
from ttc.runtime.backends.sim import SimBackend
from ttc.sim.accounting.state import ROWS

TILE_BYTES = 2048


class Watched(SimBackend):
    """Keeps each launch's record with its activity, which the host is not given."""

    def __init__(self, chip, seed, records):
        super().__init__(chip, seed)
        super().record_activity(records)
        self.launches = []

    def record_activity(self, on):
        pass

    def take_activity(self, start, end):
        return None

    def op(self, record):
        start, end = min(run.start for run in record.runs), max(run.end for run in record.runs)
        self.launches.append((record, super().take_activity(start, end)))

    def signpost(self, name, ns):
        pass


@contextmanager
def watching(arch, seed=0, records=True):
    backend = Watched(ARCHS[arch].chip, seed, records)
    with (
        session.listen(backend),
        ttc.open_device(arch, lambda _: backend, profile="kernel") as device,
    ):
        yield device, backend.launches


@ttc.kernel(grid=(3, 2))
def squares(x: Tensor, out: Tensor):
    tiles, results = CB(bf16), CB(bf16)

    @ttc.reader
    def load():
        for i in ttc.my_share(x.tiles):
            with tiles.reserve() as tile:
                ttc.read(x, i, tile)

    @ttc.compute(fidelity=2)
    def work():
        for _ in ttc.my_share(x.tiles):
            with tiles.wait() as tile, results.reserve() as z:
                z.store(ttc.math.exp(ttc.math.tanh(tile @ tile)))

    @ttc.writer
    def save():
        for i in ttc.my_share(x.tiles):
            with results.wait() as z:
                ttc.write(z, out, i)


def tensors(device, tiles):
    return device.tensor(np.zeros((32, 32 * tiles))), device.empty((32, 32 * tiles))


def check_sums(record, activity):
    reported = {
        (core.coordinate, r.core): (r.start, r.end) for core in record.cores for r in core.riscs
    }
    riscs = {(core.node, risc.risc): risc for core in activity.cores for risc in core.riscs}
    assert {key: (risc.start, risc.end) for key, risc in riscs.items()} == reported
    by_core, by_location = Counter(), Counter()
    for risc in riscs.values():
        assert sum(risc.cycles.values()) == risc.end - risc.start
        assert min(risc.cycles.values()) > 0
        by_core.update({(risc.risc, *key): cycles for key, cycles in risc.cycles.items()})
        edges = [risc.start, *(edge for pause in risc.pauses for edge in pause[:2]), risc.end]
        assert edges == sorted(edges)
    for spent in activity.spent:
        by_location[spent.risc, spent.cause, spent.address] += spent.cycles
    assert by_location == by_core


@pytest.mark.parametrize("seed", [0, 3])
def test_the_cycles_add_up_for_direct_queued_and_replayed_launches(arch, seed):
    with watching(arch, seed) as (device, launches):
        many, few = tensors(device, 30), tensors(device, 7)
        squares(*many)
        with device.queue():
            copy[4, 4](*few)
            squares(*many)
        with device.capture() as trace:
            squares(*few)
            copy[1, 1](*many)
        trace.replay()
        trace.replay()
        device.synchronize()
    for (record, activity), tiles in zip(launches, (30, 7, 30, 7, 30, 7, 30), strict=True):
        check_sums(record, activity)
        assert sum(channel.bytes_read for channel in activity.channels) == tiles * TILE_BYTES
        assert sum(channel.bytes_written for channel in activity.channels) == tiles * TILE_BYTES


def test_recording_changes_no_cycle(arch):
    def times(records):
        with watching(arch, records=records) as (device, launches):
            arguments = tensors(device, 30)
            squares(*arguments)
            with device.queue():
                squares(*arguments)
                copy(*arguments)
        assert all((activity is not None) == records for _, activity in launches)
        return [record.cores for record, _ in launches]

    assert times(True) == times(False)


def test_each_wait_and_each_engine_s_work_is_named(arch):
    with watching(arch) as (device, launches):
        squares[1, 1](*tensors(device, 100))
    ((record, activity),) = launches
    (core,), (pushed, _) = activity.cores, ARCHS[arch].buffer_counters(0)
    riscs = {risc.risc: risc for risc in core.riscs}
    longest = {name: max(risc.cycles, key=risc.cycles.get) for name, risc in riscs.items()}
    assert longest["trisc1"] == ("vector", 0)
    assert longest["trisc2"] == ("dst", 0)
    assert ("poll", ARCHS[arch].buffer_counters(1)[0]) in riscs["brisc"].cycles
    assert riscs["ncrisc"].cycles["poll", noc.INTERFACES[0] + noc.READS_DONE] > 100 * 200
    assert ("poll", pushed) in riscs["trisc0"].cycles
    assert len(riscs["brisc"].pauses) == MAX_PAUSES
    assert (core.matrix_flops, core.matrix_passes) == (100 * 2 * 32**3, 200 * 2 * 32**3)
    assert core.busy["pack"] == 100 * 32
    assert core.busy["matrix"] < core.busy["vector"] < record.cycles
    assert min(riscs["ncrisc"].transfers.dram, riscs["ncrisc"].transfers.latency) >= 100 * 44
    firmware = sum(spent.cycles for spent in activity.spent if not spent.stack)
    assert firmware < 0.01 * sum(spent.cycles for spent in activity.spent)


def test_bytes_are_conserved_at_every_router(arch):
    with watching(arch) as (device, launches):
        copy[4, 3](*tensors(device, 50))
    ((_, activity),) = launches
    held, (width, height) = Counter(), activity.torus
    for link in activity.links:
        (x, y), step = link.physical, -1 if link.noc else 1
        held[link.noc, x, y] += link.bytes if link.way == "out" else -link.bytes
        if link.way in "xy":
            x, y = x + step * (link.way == "x"), y + step * (link.way == "y")
            held[link.noc, x % width, y % height] += link.bytes
    assert not any(held.values())
    assert sum(link.bytes for link in activity.links if link.way == "in") == 100 * TILE_BYTES


def test_a_full_table_loses_locations_and_no_cycle():
    with watching("wormhole") as (device, launches):
        device._host.machine.backend._machine.chip.ledger.used = ROWS * 3 // 4 - 100
        squares(*tensors(device, 12))
    ((record, activity),) = launches
    assert 0 < sum(bool(spent.stack) for spent in activity.spent) < 100
    assert sum(spent.cycles for spent in activity.spent) == sum(
        run.end - run.start for run in record.runs
    )


@ttc.kernel
def stuck(x: Tensor):
    never = ttc.Semaphore()

    @ttc.reader
    def wait():
        never.wait(1)


def test_a_fault_leaves_nothing_in_the_next_launch_s_account():
    with watching("wormhole") as (device, launches):
        x, out = tensors(device, 8)
        with raises("E0904"):
            stuck[2, 2](x)
        copy[1, 1](x, out)
    check_sums(*launches[-1])


@ttc.kernel
def repeat_a_block(count: int):
    link = ttc.Channel(bf16, shape=(1, 4), depth=1)

    @ttc.sender
    def send():
        for _ in range(count):
            with link.reserve():
                pass

    @ttc.receiver
    def receive():
        for _ in range(count):
            with link.wait():
                pass


def test_ethernet_cores_account_for_their_cycles_and_their_links_bytes(arch, monkeypatch):
    with ttc.open_mesh(arch, chips=2, backend="sim") as mesh:
        backend = mesh.devices[0]._host.machine.backend
        backend.record_activity(True)
        monkeypatch.setattr(backend, "record_activity", lambda on: None)
        mesh.launch(repeat_a_block, 50)
        activity = backend.take_activity(0, backend.cycles)
    most, least = sorted(activity.ethernet, key=lambda load: -load.bytes)
    assert (most.bytes, least.bytes) == (50 * (4 * TILE_BYTES + 16), 50 * 16)
    assert most.busy * ETHERNET[arch].link.rate / 100 == pytest.approx(most.bytes, rel=0.06)
    assert {core.node for core in activity.cores} == {most.node, least.node}
    for core in activity.cores:
        (risc,) = core.riscs
        spent = [each for each in activity.spent if each.node == core.node]
        assert {each.risc for each in spent} == {risc.risc} == {"erisc"}
        assert sum(each.cycles for each in spent) == risc.end - risc.start
        polled = sum(each.cycles for each in spent if each.cause == "poll")
        assert polled > 0.8 * (risc.end - risc.start), "each block waits for a round trip"
