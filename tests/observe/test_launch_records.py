"""What a launch records: times, zone marks and drops, and `ttc.profile` regions."""

import os
import struct
import subprocess
import sys
import weakref

import numpy as np
import pytest

import ttc
from support.launching import copy, line_of, raises
from ttc import Semaphore
from ttc.abi.native import mailbox
from ttc.kernels.add import add
from ttc.kernels.matmul_multicast import matmul_multicast
from ttc.link.unit import Mark
from ttc.observe import session
from ttc.observe.marks import read_core


def leave_early(count, n: int):
    with ttc.zone("helper"):  # a zone
        if n == 1:
            return
        count.set(n)


@ttc.kernel
def zoned(rounds: int, stop: int):
    count = Semaphore()

    @ttc.writer
    def save():
        with ttc.zone("outer"):
            for i in range(rounds):
                with ttc.zone("inner"):
                    count.set(i)
                    if i == stop:
                        break
            leave_early(count, stop)


def story(op):
    (run,) = op.cores[0].riscs
    return " ".join(f"{'+' if mark.begins else '-'}{mark.zone}" for mark in run.marks)


def test_marks_come_in_order_and_survive_break_and_return(device):
    with ttc.profile("all") as ops:
        device.launch(zoned, 5, 1)
    assert story(ops[0]) == "+outer +inner -inner +inner -inner +helper -helper -outer"
    core = ops[0].cores[0]
    run = core.riscs[0]
    cycles = [
        core.firmware_start,
        run.start,
        *(m.cycle for m in run.marks),
        run.end,
        core.firmware_end,
    ]
    assert cycles == sorted(set(cycles))
    assert run.marks[5][:3] == ("helper", __file__, line_of(__file__, "# a zone"))
    assert ops[0].call.scalars == {"rounds": 5, "stop": 1}


def test_a_full_buffer_counts_what_it_drops_and_stays_balanced(device):
    with ttc.profile("all") as ops:
        device.launch(zoned, 200, -1)
        device.launch(zoned, 0, -1)
    full, after = (op.cores[0].riscs[0] for op in ops)
    assert story(ops[0]) == "+outer " + "+inner -inner " * (mailbox.ZONE_CAPACITY - 1) + "-outer"
    assert full.zones_lost == 202 - mailbox.ZONE_CAPACITY
    assert all(full.start < mark.cycle < full.end for mark in full.marks)
    assert (story(ops[1]), after.zones_lost) == ("+outer +helper -helper -outer", 0)


def test_regions_nest_and_switch_zones_for_each_launch(open_device):
    device = open_device()
    with ttc.profile("outer") as ops:
        device.launch(zoned, 1, 0)
        for selector in "all,-outer,-inner", "off", "kernel":
            with ttc.profile(selector):
                device.launch(zoned, 1, 0)
    device.launch(zoned, 1, 0)
    assert [story(op) for op in ops] == ["+outer -outer", "+helper -helper", ""]
    assert [op.number - ops[0].number for op in ops] == [0, 1, 3]
    assert ops[2].cycles > 0


def test_a_pattern_that_matches_nothing_in_the_region_lists_the_zones(open_device):
    with raises("E0604", "did you mean `inner`", "helper"), ttc.profile("iner") as ops:
        open_device().launch(zoned, 1, 0)
    assert len(ops) == 1


def test_a_launch_drops_only_the_zones_that_do_not_fit(open_device):
    (variant,) = ttc.build(f"{__file__}::zoned", profile="all").variants
    used = {limit.name: limit.used for limit in variant.limits}["brisc.text"]
    prices = sum(zone.bytes for zone in variant.zones)
    with ttc.profile("all") as ops:
        open_device(limits={"brisc.text": used - 4}).launch(zoned, 1, 0)
        open_device(limits={"brisc.text": used - prices}).launch(zoned, 1, 0)
    (dropped,) = (zone.name for zone in ops[0].call.zones if zone.dropped)
    assert {word[1:] for word in story(ops[0]).split()} == {"outer", "inner", "helper"} - {dropped}
    assert all(zone.dropped for zone in ops[1].call.zones)
    assert story(ops[1]) == "" and ops[1].cycles > 0


def test_profiling_moves_no_address_and_keeps_no_tensor(open_device):
    def addresses(selector):
        device = open_device()
        with ttc.profile(selector) as ops:
            a, out = device.tensor(np.ones((3, 40))), device.empty((3, 40), memory="l1")
            copy(a, out)
            found, alive = [a.address, out.address], weakref.ref(out)
            del a, out
            assert alive() is None
            return [*found, device.empty((3, 40), memory="l1").address], ops

    profiled, (op,) = addresses("all")
    assert profiled == addresses("off")[0]
    assert profiled[1] == profiled[2]
    assert op.call.tensors[1] == ("out", True, (3, 40), (32, 64), "bf16", "TILED", "l1", None)
    assert not op.call.tensors[0].is_output


class Collector(list):
    op = list.append

    def signpost(self, name, ns):
        self.append(name)


def test_a_record_has_the_fidelity_that_the_library_chose(open_device, arch):
    device = open_device(arch)
    x, weights = device.empty((32, 32)), device.empty((32, 32))
    with ttc.profile("kernel") as ops:
        matmul_multicast[1, 1](x, weights, device.empty((32, 32)))
    assert ops[0].call.thread_options["fidelity"] == {"wormhole": 3, "blackhole": 4}[arch]


def test_a_region_that_raises_keeps_the_launches_that_were_still_queued(open_device):
    device = open_device()
    x = device.empty((32, 32))
    with pytest.raises(KeyError), ttc.profile("kernel") as ops, device.queue():
        add(x, x, x)
        raise KeyError
    assert [op.call.kernel for op in ops] == ["add"]


def test_a_listener_hears_every_device(open_device, monkeypatch):
    monkeypatch.setenv("TT_METAL_DEVICE_PROFILER", "1")
    first, second, heard = open_device(), open_device("blackhole"), Collector()
    with session.listen(heard):
        for device, count in (first, 53), (second, 56):
            ttc.signpost(device.arch)
            for _ in range(count):
                device.launch(zoned, 0, 0)
    assert (heard.pop(54), heard.pop(0)) == ("blackhole", "wormhole")
    assert [op.device.id for op in heard] == [first.id] * 53 + [second.id] * 56
    assert all(op.device.estimated and story(op) for op in heard)


def test_a_profile_that_nobody_takes_is_written_at_exit(tmp_path):
    script = (
        "import ttc; from ttc.kernels.add import add; ttc.signpost('start')\n"
        "a = ttc.open_device(backend='sim').empty((32, 32)); add(a, a, a)\n"
        "with ttc.profile('kernel') as ops: add(a, a, a)\n"
        "with ttc.profile('kernel', output='region'): add(a, a, a)"
    )
    variables = {"TT_METAL_DEVICE_PROFILER": "1", "TT_METAL_LOGS_PATH": ""}
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | variables, check=True
    )
    for folder, rows in ("generated/profiler", 3), ("region", 1):
        lines = (tmp_path / folder / "ops_perf_results.csv").read_text().splitlines()
        assert len(lines) == 1 + rows


@pytest.mark.parametrize("address", [0x104, 0x108])
def test_marks_cross_the_wrap_of_the_low_clock_word(address):
    l1, report = bytearray(mailbox.END), mailbox.report_address("brisc")
    struct.pack_into("<i", l1, report + mailbox.ZONE_ROOM, mailbox.ZONE_CAPACITY - 1)
    struct.pack_into("<Q", l1, report + mailbox.KERNEL_START, 6 * 2**32 - 10)
    struct.pack_into("<4I", l1, mailbox.zone_buffer("brisc"), 0x100, 2**32 - 5, address, 5)
    sites = {
        "brisc": {0x100: Mark(0xFC, "begin", "z", "", 1), 0x104: Mark(0x100, "end", "z", "", 1)}
    }

    def cycles():
        core = read_core((0, 0), (1, 1), sites, lambda start, size: l1[start : start + size])
        return [mark.cycle - 6 * 2**32 for mark in core.riscs[0].marks]

    if address in sites["brisc"]:
        assert cycles() == [-5, 5]
    else:
        with raises("E0833", "overwritten"):
            cycles()
