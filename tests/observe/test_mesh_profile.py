"""One profile of a mesh: its records, its reasons and its four files."""

import csv
import importlib.util
import subprocess
import sys
from collections import Counter

import pytest

import ttc
from support.browser import evaluate, needs_chromium
from support.relays import at, baton, flood, shift
from support.traces import slices_by_track
from ttc.observe.cycles.explanation import Explainer
from ttc.observe.report.files import FILES

TILES = 6


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    """`shift` directly, `baton` in a queue, and `shift` replayed, on four chips."""
    folder = tmp_path_factory.mktemp("profile")
    with ttc.open_mesh(chips=4, backend="sim") as mesh, ttc.profile(output=folder) as ops:
        x, out = mesh.empty((32, 32 * TILES)), mesh.empty((32, 32 * TILES))
        shift(x, out)
        with mesh.queue():
            mesh.launch(baton, 0)
        with mesh.capture() as trace:
            shift(x, out)
        trace.replay()
    return folder, ops, [device.id for device in mesh.devices]


def rows_of(path, skip=0):
    return list(csv.DictReader(path.read_text().splitlines()[skip:], skipinitialspace=True))


def test_each_chip_has_a_record_with_its_ethernet_zones(arch, backend):
    with ttc.open_mesh(arch, 2, backend) as mesh, ttc.profile() as ops:
        x = mesh.empty((32, 32 * TILES))
        shift(x, x)
        with mesh.queue():
            shift(x, x)
    ids = tuple(device.id for device in mesh.devices)
    assert [(op.device.id, op.mesh) for op in ops] == [(each, ids) for each in ids] * 2
    assert len({op.number for op in ops}) == 2
    for op in ops:
        visits = Counter((run.core, visit.zone) for run in op.runs for visit in run.visits)
        assert visits == {("erisc_tx", "send"): TILES, ("erisc_rx", "take"): TILES}
        assert all(run.start < v.start < v.end < run.end for run in op.runs for v in run.visits)


def test_each_thread_has_all_its_cycles_whatever_the_workers_do(profiled):
    for op in profiled[1]:
        why, totals = Explainer().explain(op), Counter()
        for risc, _, cycles in why.account.uses:
            totals[risc] += cycles
        for use in why.lines:
            totals[use.risc] += use.cycles
        assert totals == {run.core: 2 * op.cycles for run in op.runs}
        assert "word" not in {use.cause.kind for use in why.lines}
    longest = {}
    for use in Explainer().explain(profiled[1][7]).lines:  # the last chip to get the baton
        longest.setdefault(use.risc, (str(use.location), use.cause.text))
    assert longest["erisc_tx"] == (at("# awaits the worker"), "semaphore `may_send`")
    assert longest["erisc_rx"] == (at("# awaits the baton"), "a block in `link`")


def test_a_shallow_channel_is_named_and_a_deep_one_fills_the_link(arch):
    with ttc.open_mesh(arch, backend="sim") as mesh, ttc.profile("kernel") as ops:
        mesh.launch(flood, 160, TILES=1, DEPTH=1)
        mesh.launch(flood, 40, TILES=4, DEPTH=12)
    shallow, deep = (Explainer().explain(op) for op in ops[::2])
    assert shallow.verdict.bound == "latency"
    assert f"for a credit of `link`, most at {at('# floods')}" in shallow.verdict.reason
    assert "a larger `depth` or `shape` for `link`: it holds 2,048" in shallow.verdict.advice[0]
    assert deep.verdict.bound == "ethernet" and "to the next chip is busy" in deep.verdict.reason
    assert deep.record.cycles < shallow.record.cycles / 4
    assert 0 <= deep.account.ethernet.bytes_sent - 160 * 2048 < 1024
    assert 0.7 < deep.figures.link_share < deep.account.loads["ethernet"]


def test_the_op_table_has_a_row_for_each_chip(profiled):
    folder, ops, ids = profiled
    rows = rows_of(folder / FILES[0])
    assert [int(row["DEVICE ID"]) for row in rows] == ids * 3
    assert [row["CORE COUNT"] for row in rows[::4]] == ["2", "4", "2"]
    first = rows[0]
    assert first["DEVICE ERISC KERNEL DURATION [ns]"] == str(ops[0].cycles)
    assert first["DEVICE BRISC KERNEL DURATION [ns]"] == ""
    largest = max(ops[0].call.binary_bytes.values())
    assert first["ACTIVE ETH DM 0 MAX KERNEL SIZE [B]"] == str(largest)
    share = 100 * TILES * 2048 / 12.5 / ops[0].cycles
    assert float(first["ETH BW UTIL (%)"]) == pytest.approx(share, rel=0.03)


def test_the_device_log_has_tt_metals_zones_for_ethernet_cores(profiled):
    folder, ops, ids = profiled
    rows = [r for r in rows_of(folder / FILES[1], 1) if r["run host ID"] == str(ops[0].number)]
    counts = Counter((int(r["PCIe slot"]), r["RISC processor type"], r["zone name"]) for r in rows)
    marks = {"ERISC-FW": 4, "ERISC-KERNEL": 4, "send": 2 * TILES, "take": 2 * TILES}
    assert counts == {(each, "ERISC", zone): n for each in ids for zone, n in marks.items()}


@pytest.mark.skipif(not importlib.util.find_spec("tt_perf_report"), reason="needs tt-perf-report")
def test_tt_perf_report_merges_the_chips(profiled, tmp_path):
    folder, ops, _ = profiled
    program = "from tt_perf_report.perf_report import main; main()"
    options = str(folder / FILES[0]), "--csv", "theirs.csv", "--no-summary"
    subprocess.run([sys.executable, "-c", program, *options], cwd=tmp_path, check=True)
    rows = rows_of(tmp_path / "theirs.csv")
    assert [row["OP Code"] for row in rows] == ["shift", "baton", "shift"]
    assert float(rows[1]["Device Time"]) * 1000 == pytest.approx(max(op.cycles for op in ops[4:8]))


def test_the_timeline_keeps_the_chips_on_one_clock(profiled):
    folder, ops, ids = profiled
    tracks = {name: slices for (_, name), slices in slices_by_track(folder / FILES[2]).items()}
    assert len(tracks[f"launch, device {ids[0]}-{ids[-1]}"]) == 1
    offsets = set()
    for op in ops[4:8]:
        (core,) = (core for core in op.cores if core.riscs[0].core == "erisc_rx")
        title = f"{core.logical} erisc_rx of device {op.device.id} (wormhole, estimated by sim)"
        (drawn,) = (piece for piece in tracks[title] if piece["name"] == "baton")
        offsets.add(round(1000 * (drawn["ts"] + drawn["dur"])) - core.riscs[0].end)
    assert len(offsets) == 1


@needs_chromium
def test_the_page_shows_a_launch_once_with_the_cores_of_every_chip(profiled):
    folder, _, ids = profiled
    seen = evaluate(
        folder / FILES[3],
        """
        all("#ops tr").find((row) => row.cells[0].textContent.startsWith("shift")).click();
        return {
            ops: all("#ops tr[data-op]").map((tr) => [2, 4, 5].map((n) => tr.cells[n].textContent)),
            devices: new Set(cores.lanes.map(({ track }) => track[0])).size,
            threads: all(".why:not([hidden]) .threads td:first-child").map((td) => td.textContent),
        };
        """,
    )
    mesh = f"{ids[0]}-{ids[-1]}"
    assert sorted(seen.pop("ops")) == [["2x1", mesh, "1"], ["eth", mesh, "2"]]
    assert seen == {"devices": 4, "threads": ["sender erisc_tx", "receiver erisc_rx"]}
