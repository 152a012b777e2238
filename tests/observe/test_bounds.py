"""Why an op is slow: its bound, and an owner for each of its cycles."""

import csv
import importlib.util
import subprocess
import sys
from collections import Counter

import pytest

import ttc
from support import bounded
from support.bounded import activation, copies, digits, gather, ping_pong, products
from support.browser import evaluate, needs_chromium
from support.command import ttc as command
from support.launching import line_of
from support.traces import slices_by_track
from ttc import bfp8, fp32
from ttc.kernels.add import add
from ttc.kernels.matmul import matmul
from ttc.observe.cycles.account import Cause
from ttc.observe.cycles.explanation import Explainer
from ttc.observe.report.files import FILES

TILE = 2048
ONE_BANK = 24  # pages apart: a multiple of either chip's number of banks


def tiles(device, count, **placement):
    return device.empty((32, 32 * count), **placement)


def in_l1(device, relieved):
    return tiles(device, 80, memory="l1", grid=(4, 4) if relieved else (1, 1))


# Each launches the kernel that meets the bound or, given True, the one that is relieved of it.
LAUNCHES = {
    "dram": lambda d, relieved: gather(tiles(d, 80 * ONE_BANK), 1 if relieved else ONE_BANK),
    "noc": lambda d, relieved: gather(in_l1(d, relieved), 1),
    "latency": lambda d, relieved: gather[1, 1](tiles(d, 80), 1, BLOCK=8 if relieved else 1),
    "matrix": lambda d, relieved: d.launch(products, FIDELITY=2 if relieved else 4, FORMAT=bfp8),
    "unpack": lambda d, relieved: d.launch(products, FIDELITY=1, FORMAT=bfp8 if relieved else fp32),
    "vector": lambda d, relieved: d.launch(activation, CHEAP=relieved),
    "pack": lambda d, relieved: d.launch(copies, NARROW=relieved),
    "issue": lambda d, relieved: d.launch(digits, 16, SHIFT=relieved),
}


def explain(launch, *arguments, **consts):
    with ttc.profile("kernel") as ops:
        launch(*arguments, **consts)
    return Explainer().explain(ops[0])


@pytest.mark.parametrize("bound", LAUNCHES)
def test_each_bound_is_named_and_relieving_it_helps(open_device, arch, bound):
    device = open_device(arch)
    with ttc.profile("kernel") as ops:
        for relieved in False, True:
            LAUNCHES[bound](device, relieved)
    assert ops[0].bound == bound
    assert ops[1].cycles < 0.9 * ops[0].cycles


def test_dram_bytes_and_their_bank_are_exact(open_device, arch):
    why = explain(LAUNCHES["dram"], open_device(arch), False)
    assert why.record.dram_bytes == 16 * 64 * TILE
    assert [bank.bytes_read for bank in why.account.banks if bank.busy] == [16 * 64 * TILE]
    assert "bank 0" in why.verdict.reason and "another bank" in why.verdict.advice[0]


def test_cores_that_crowd_each_bank_in_turn_are_bound_by_dram(open_device):
    """No bank is busy for long, and a zone round the multiplication would cover the whole op."""
    device = open_device()
    a, b, out = device.empty((32, 256)), device.empty((256, 6144)), device.empty((32, 6144))
    why = explain(matmul[4, 4], a, b, out)
    assert why.account.loads["dram"] < 0.3
    assert why.record.bound == "dram" and "one bank at a time" in why.verdict.reason


def test_the_busiest_link_is_named(open_device):
    why = explain(LAUNCHES["noc"], open_device(), False)
    assert "NoC 0's port out of core (0, 0)" in why.verdict.reason
    assert why.record.dram_bytes == 0


@pytest.mark.parametrize(
    ("bound", "risc", "cause", "line"),
    [
        ("latency", "ncrisc", Cause("barrier", "read"), "# the barrier"),
        ("latency", "brisc", Cause("tiles", "cb"), "# the wait for tiles"),
        ("issue", "brisc", Cause("issue"), "# the arithmetic"),
        ("vector", "trisc1", None, "# the function"),
    ],
)
def test_cycles_go_to_their_cause_and_their_line(open_device, bound, risc, cause, line):
    why = explain(LAUNCHES[bound], open_device(), False)
    longest = next(use for use in why.lines if use.risc == risc)
    assert longest.location.line == line_of(bounded.__file__, line)
    assert longest.cause == cause or cause is None


def test_cores_that_take_turns_are_bound_by_latency_and_name_the_semaphore(open_device):
    why = explain(open_device().launch, ping_pong, 40)
    assert why.record.bound == "latency"
    waits = [use for use in why.lines if use.cause == Cause("semaphore", "ball")]
    assert [use.location.line for use in waits] == [line_of(bounded.__file__, "for the ball")]


def test_every_riscs_cycles_add_up_however_it_is_launched(open_device, arch):
    device = open_device(arch)
    x, out = tiles(device, 11), tiles(device, 11)
    with device.capture() as trace:
        add(x, x, out)
    with ttc.profile("all") as ops:
        add(x, x, out)
        with device.queue():
            add(x, x, out)
        trace.replay()
        trace.replay()
    assert [op.dram_bytes for op in ops] == [3 * 11 * TILE] * 4
    explainer = Explainer()
    for op in ops:
        for uses in op.account.uses, explainer.explain(op).lines:
            totals = Counter()
            for use in uses:
                assert use.cycles > 0
                totals[use.risc] += use.cycles
            assert totals == {run.core: op.cycles for run in op.runs}


def test_ttc_run_gives_the_reason_and_what_to_try():
    words = "run", f"{bounded.__file__}::gather", "--grid=1x1", "-DBLOCK=1", "--no-watcher"
    words += "--arg=x=32x2560", "--arg=stride=1", "--backend=sim"
    text, (run,) = command(*words).out, command(*words, "--json").json["runs"]
    assert "latency-bound, by estimate: transfers" in text and "try more tiles in flight" in text
    assert (run["bound"], run["dram_bytes"]) == ("latency", 64 * TILE)
    assert sum(x["cycles"] for x in run["why"]["cycles"] if x["core"] == "ncrisc") == run["cycles"]


@ttc.kernel
def early(x: ttc.Tensor):
    cb = ttc.CB(ttc.bf16, depth=8)

    @ttc.reader
    def load():
        for i in range(4):
            with cb.reserve() as tile, ttc.zone("inside"):
                ttc.read(x, i, tile)
            with ttc.zone("round"), cb.reserve() as tile:
                ttc.read(x, i, tile)


def test_a_zone_that_leaves_its_barrier_out_is_shown_with_it(open_device):
    with ttc.profile("all") as ops:
        early(tiles(open_device(), 4))
    (tail,), times = ops[0].account.tails, Counter()
    for visit in ops[0].runs[0].visits:
        times[visit.zone] += (visit.end - visit.start) / 4
    assert tail.zone == "inside"
    assert times["inside"] + tail.cycles == pytest.approx(times["round"], rel=0.2)


@pytest.fixture
def report(open_device, tmp_path):
    device = open_device()
    a, b = device.empty((64, 128)), device.empty((128, 64))
    with ttc.profile("all", output=tmp_path) as ops:
        LAUNCHES["dram"](device, False)
        matmul(a, b, device.empty((64, 64)))
    return tmp_path, ops


@pytest.mark.skipif(not importlib.util.find_spec("tt_perf_report"), reason="needs tt-perf-report")
def test_tt_perf_report_gives_our_matmul_a_bound(report):
    folder, (gathered, multiplied) = report
    program = "from tt_perf_report.perf_report import main; main()"
    words = FILES[0], "--csv", "theirs.csv", "--no-summary"
    subprocess.run([sys.executable, "-c", program, *words], cwd=folder, check=True)
    ours, theirs = (
        list(csv.DictReader((folder / name).read_text().splitlines()))
        for name in (FILES[0], "theirs.csv")
    )
    assert (theirs[1]["OP Code"], theirs[1]["Bound"]) == ("Matmul 64 x 128 x 64", "SLOW")
    assert multiplied.account.flops == 2 * 64 * 128 * 64
    # It works its figure out from the shapes, and from Tenstorrent's own peak.
    assert float(ours[1]["PM FPU UTIL (%)"]) == pytest.approx(float(theirs[1]["FLOPs %"]), rel=0.02)
    share = 100 * gathered.dram_bytes / gathered.cycles / 288
    assert float(ours[0]["DRAM BW UTIL (%)"]) == pytest.approx(share, abs=0.06)
    assert ours[0]["DRAM BW UTIL PER CTRL (%)"].split()[1] == "c1:0.0%"


def test_the_timeline_has_the_waits(report):
    device = "device 0 (wormhole, estimated by sim)".replace("0", str(report[1][0].device.id))
    waits = slices_by_track(report[0] / FILES[2])[device, f"(0, 0) ncrisc waits of {device}"]
    assert ("wait,transfer", "read barrier") in {(each["cat"], each["name"]) for each in waits}


@needs_chromium
def test_the_page_says_why(report):
    folder, ops = report
    script = """
        const shown = () => all(".why").find((each) => !each.hidden);
        const cycles = (row) => Number(row.cells[1].textContent.replaceAll(",", ""));
        const inside = (selector) => [...shown().querySelectorAll(selector)];
        const rows = inside(".source tr").filter((row) => row.cells[1].matches(".heat"));
        const first = {
            verdict: shown().querySelector(".verdict b").textContent,
            sum: rows.reduce((sum, row) => sum + cycles(row), 0),
            hottest: rows.sort((a, b) => cycles(b) - cycles(a))[0].lastChild.textContent,
            links: inside(".chip svg").map((svg) => svg.querySelector("line") !== null),
        };
        all("#roofline circle").at(-1).onclick();
        return { ...first, then: shown().querySelector("h2").textContent };
    """
    seen = evaluate(folder / FILES[3], script)
    assert seen.pop("hottest").endswith("# the barrier")
    assert seen == {
        "verdict": "dram-bound:",
        "sum": ops[0].cycles,
        "links": [True, False],
        "then": f"Why matmul takes {ops[1].cycles:,} cycles",
    }
