"""`ttc tune`, on a kernel whose constants make it slow, wrong, too large or unable to run."""

import json

import pytest

from support.command import ttc
from support.projects import in_new_process

SWEEP = "PAUSE=[3000, 0, 1000]"
KERNEL = f"""\
import ttc
from ttc import Const


@ttc.sweep({SWEEP})
@ttc.kernel
def copy(x: ttc.Tensor, out: ttc.Tensor, *, PAUSE: Const[int] = 1000):
    cb = ttc.CB(ttc.bf16, depth=1000 if PAUSE == 1 else 1)
    flag = ttc.Semaphore()

    @ttc.reader
    def load():
        ttc.ensure(PAUSE != 2 or x.tiles > 99, "too few tiles")
        for i in range(PAUSE):
            flag.set(i)
        for i in range(x.tiles):
            with cb.reserve() as tile:
                ttc.read(x, 0 if PAUSE == 3 else i, tile)

    @ttc.writer
    def save():
        for i in range(x.tiles):
            with cb.wait() as tile:
                ttc.write(tile, out, i)
"""


@pytest.fixture
def sweep(project):
    return lambda *pauses: project.write({"k.py": KERNEL.replace(SWEEP, f"PAUSE={[*pauses]}")})


def tune(*words, status=0):
    outcome = ttc("tune", "k.py", "-j", 1, "--json", *words)
    assert outcome.status == status, outcome.out + outcome.err
    return outcome.json


def test_the_fastest_is_chosen_by_the_cycles_that_run_gives(sweep):
    sweep(3000, 0, 1000)
    shapes = "--arg", "x=32x96", "--arg", "out=32x96"
    report = tune(*shapes)
    assert (report["ok"], report["best"], report["diagnostics"]) == (True, {"PAUSE": 0}, [])
    assert [row["consts"]["PAUSE"] for row in report["rows"]] == [0, 1000, 3000]
    as_tuned = "--backend", "sim", "--no-watcher", "--no-dprint"
    ran = ttc("run", "k.py", *as_tuned, "--json", *shapes).json
    (run,), (variant,), row = ran["runs"], ran["variants"], report["rows"][1]
    assert (row["cycles"], row["bound"]) == (run["cycles"], run["bound"])
    assert row["bytes"] == sum(x["text"] + x["data"] for x in variant["cores"].values())
    assert "choose it with -D PAUSE=0\n" in ttc("tune", "k.py", "-j", 1).out


def test_what_is_too_large_stops_or_disagrees_is_dropped_in_a_pool_too(sweep):
    sweep(3, 1, 2, 3000, 1000)
    report = tune()
    rows = {row["consts"]["PAUSE"]: row for row in report["rows"]}
    assert report["best"] == {"PAUSE": 1000}
    assert (rows[1]["fits"], rows[1]["cycles"]) == (False, None)
    assert "too few tiles" in rows[2]["error"]
    assert rows[3]["agrees"] is False and rows[3]["cycles"] < rows[1000]["cycles"]
    stopped, wrong = report["diagnostics"]
    assert (stopped["severity"], stopped["line"], wrong["code"]) == ("warning", 13, "E0630")
    assert wrong["message"].endswith("copy[PAUSE=3]")
    assert json.loads(in_new_process("tune", "k.py", "-j", 2, "--json").stdout) == report
    assert tune("--tolerance", "300%")["best"] == {"PAUSE": 3}


def test_a_tie_goes_to_the_defaults_and_is_said(sweep):
    sweep(3, 1000)
    report = tune()
    assert report["best"] == {"PAUSE": 1000}
    assert "no result has a majority" in report["diagnostics"][0]["notes"][-1]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (("-D", "PAUSE=1"), 1),
        (("-D", "PAUSE=2"), 3),
        (("--arg", "y=1"), 2),
        (("--grid", "99x1"), 2),
    ],
)
def test_with_no_variant_left_the_status_says_why(sweep, words, status):
    sweep(0, 1000)
    report = tune(*words, status=status)
    assert (report["ok"], report["best"]) == (False, None)
    assert [d["severity"] for d in report["diagnostics"]] == ["error"] * (status > 1)


def test_a_clock_that_measures_nothing_is_refused(sweep):
    sweep(0)
    assert "no time" in tune("--backend", "ttsim", status=2)["diagnostics"][0]["message"]
