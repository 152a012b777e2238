"""What a report counts as one op and one zone, and what it says when records are missing."""

import csv

import pytest

import ttc
from support.profiles import CALL, record, tensor, write
from ttc.kernels.exp import exp
from ttc.observe import session
from ttc.observe.records import RiscRun, ZoneMark
from ttc.observe.report.files import FILES
from ttc.observe.report.summary import Summary
from ttc.observe.report.zones import cycles_by_zone, visits_by_zone


def summary_of(records):
    summary = Summary()
    for each in records:
        summary.add(each)
    return summary


def log_of(folder):
    lines = (folder / FILES[1]).read_text().splitlines()[1:]
    return list(csv.DictReader(lines, skipinitialspace=True))


def test_each_shape_and_each_memory_has_its_own_zones():
    tensors = [tensor((32, 32 * n)) for n in range(1, 6)] + [tensor((32, 32), memory="l1")]
    summary = summary_of(record(1, tensors=(each,)) for each in tensors * 2)
    outer = {key.op.shapes: z.visits for key, z in summary.zones.items() if key.zone == "outer"}
    assert outer == {f"32x{n}": 4 for n in (32, 64, 96, 128, 160, "32 in L1")}


def test_kernels_of_one_name_stay_apart():
    summary = summary_of(record(1, file=f"/model/{folder}/add.py") for folder in ("old", "new"))
    assert len(summary.zones) == 2 * len(CALL.zones)
    assert [*summary.short_names().values()] == ["old/add.py::add", "new/add.py::add"]


def test_no_two_zones_share_an_id_in_the_device_log(tmp_path):
    """Among 2,000 hashes of 16 bits, about 30 pairs collide."""
    names = [f"zone {number}" for number in range(2000)] + ["TRISC-KERNEL"]
    write(
        tmp_path,
        [record(n, zones=names[n::100]) for n in range(100)] + [record(100, zones=names[:3])],
    )
    zones = {(row["timer_id"], row["zone name"]) for row in log_of(tmp_path)}
    ids, labels = map(set, zip(*zones, strict=True))
    assert len(ids) == len(labels) == len(zones) == len(names) + 3
    assert max(map(int, ids)) < 1 << 16


def test_a_zone_keeps_its_share_when_the_buffer_fills(open_device):
    def zone(tiles):
        x = open_device().empty((32, 32 * tiles))
        with ttc.profile("exp@trisc1") as ops:
            exp[1, 1](x, x)
        ((_, total),) = summary_of(ops).slowest_zones()
        return total

    whole, cut = zone(100), zone(1000)
    assert (whole.is_partial, cut.is_partial) == (False, True)
    assert cut.share == pytest.approx(whole.share, abs=0.03) and cut.share > 0.5
    assert cut.share_text.startswith("about")


def lossy_run(passes, end, capacity=127):
    """As the firmware records these (zone, start, end)."""
    passes = sorted(passes, key=lambda each: each[1])
    marks = [
        ZoneMark(zone, "k.py", 1, begins, cycle)
        for zone, *edges in passes[:capacity]
        for begins, cycle in zip((True, False), edges, strict=True)
    ]
    marks.sort(key=lambda mark: mark.cycle)
    return RiscRun("brisc", 0, end, tuple(marks), len(passes) - capacity, 0)


def repeated(zone, count, length, period, first=0):
    return [(zone, at, at + length) for at in range(first, first + count * period, period)]


@pytest.mark.parametrize(
    "passes",
    [
        [("set-up", 0, 5000), *repeated("step", 2000, 90, 100, 5001)],
        [("all", 0, 200_000), *repeated("step", 1999, 50, 100, 1)],
        [*repeated("a", 2000, 20, 100), *repeated("b", 2000, 60, 100, 30)],
        [*repeated("early", 20, 90, 100), *repeated("step", 2000, 50, 100, 2000)],
        repeated("first half", 1000, 90, 100),
        repeated("row", 10, 20_000, 20_010)
        + [tile for n in range(10) for tile in repeated("tile", 199, 98, 100, 20_010 * n + 5)],
    ],
)
def test_lost_passes_are_estimated_for_the_zones_that_lost_them(passes):
    run = lossy_run(passes, 205_100)
    for zone, cycles in cycles_by_zone(run, visits_by_zone(run)).items():
        truth = sum(end - start for name, start, end in passes if name == zone)
        assert cycles == pytest.approx(truth, rel=0.05), zone


def test_op_times_alone_stay_small_and_keep_their_edges(tmp_path):
    def on_16_cores(number, selector):
        op = record(number, zones=(), selector=selector)
        cores = (op.cores[n % 2]._replace(logical=divmod(n, 4)) for n in range(16))
        return op._replace(cores=tuple(cores))

    sizes = []
    for selector in "all,-all", "kernel":
        rows = write(tmp_path, (on_16_cores(number, selector) for number in range(1, 201)))
        sizes.append(sum((tmp_path / name).stat().st_size for name in FILES[1:3]))
    assert sizes[1] < sizes[0] / 8
    last = [r for r in log_of(tmp_path) if r["run host ID"] == "200" and "KERNEL" in r["zone name"]]
    times = [int(row["time[cycles since reset]"]) for row in last]
    assert max(times) - min(times) == int(rows[-1]["DEVICE KERNEL DURATION [ns]"]) == 530
    assert "For 196 later ops" in (tmp_path / FILES[3]).read_text()


def test_launches_that_could_not_be_recorded_are_said_to_be_missing(tmp_path):
    said = "3 launches could not be recorded: they <ran> unseen"
    with pytest.warns(UserWarning, match=said), ttc.profile("all", output=tmp_path) as ops:
        session.unrecorded(0, 1, "they <ran> unseen")
        session.unrecorded(0, 2, "they <ran> unseen")
    assert ops.unrecorded == {"they <ran> unseen": 3}
    assert said in (tmp_path / FILES[2]).read_text()
    assert said.replace("<ran>", "&lt;ran&gt;") in (tmp_path / FILES[3]).read_text()
