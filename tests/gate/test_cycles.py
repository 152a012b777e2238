"""`max-slowdown`: what is simulated, what fails, and what is only listed."""

import shlex

import numpy as np
import pytest

from support.command import ttc

BASE = ("--base", "main")
SETTINGS = "[gate]\nprofiles = 'off'\nmax-slowdown = '5%'\n"
COPY = """\
import ttc


@ttc.kernel
def copy(x: ttc.Tensor, out: ttc.Tensor, *, DEPTH: ttc.Const[int] = 2):
    staging = ttc.CB(ttc.bf16, depth=DEPTH)

    @ttc.reader
    def load():
        for i in range(x.tiles):
            with staging.reserve() as tile:
                ttc.read(x, i, tile)

    @ttc.writer
    def save():
        for i in range(x.tiles):
            with staging.wait() as tile:
                ttc.write(tile, out, i)
"""
READ = "                ttc.read(x, i, tile)\n"
SPIN = "    @ttc.writer\n    def save():\n"
DAWDLE = READ + "            for _ in range(600):\n                ttc.Ptr[int](0x100000)[0] = i\n"


def running(*words):
    return f"{SETTINGS}[gate.overrides.copy]\nrun = {list(words)}\n"


@pytest.fixture
def repository(project):
    (project.root / "helpers.py").unlink()
    project.write({"kernel.py": COPY, "ttc.toml": SETTINGS})
    project.branch()
    return project


def rebase(repository, files):
    repository.write(files)
    repository.commit()
    repository.git("branch", "--force", "main")


def gate(*words, status):
    outcome = ttc("gate", *words, "--json")
    assert outcome.status == status, outcome.out + outcome.err
    return outcome.json


def timed(report):
    return [row for row in report["rows"] if row["name"] == "cycles"]


def cycles_of_run(*words):
    return ttc(
        "run", "kernel.py", "--no-watcher", "--no-dprint", "--backend=sim", "--json", *words
    ).json["runs"][0]["cycles"]


def test_a_slowdown_fails_with_the_cycles_of_ttc_run_and_the_lines_that_wait(repository):
    before = cycles_of_run()
    repository.write({"kernel.py": "# Every line moves.\n" + COPY.replace(READ, DAWDLE)})
    (row,) = timed(gate(*BASE, status=1))
    assert (row["verdict"], row["base"], row["used"]) == ("slower", before, cycles_of_run())
    assert row["limit"] == before + before // 20
    blamed = {(line["core"], line["line"]): line for line in row["lines"]}
    assert ("ncrisc", 15) in blamed and ("ncrisc", 13) not in blamed
    assert blamed["brisc", 20]["label"] == "kernel.py:20  tiles in `staging`"
    assert blamed["brisc", 20]["used"] > 2 * blamed["brisc", 20]["base"] > 0

    shown = ttc("gate", *BASE).out
    fails, explains = (shlex.split(x)[2:] for x in shown.splitlines() if x.startswith("  $ "))
    assert (
        ttc(*fails).status == 1 and f"{row['used']:,} cycles" in ttc(*explains, "--backend=sim").out
    )
    repository.commit("Wait\n\nSize-Waiver: the hardware needs it")
    assert timed(gate(*BASE, status=0))[0]["verdict"] == "waived"


def test_a_speed_up_passes_and_is_shown(repository):
    rebase(repository, {"kernel.py": COPY.replace(READ, DAWDLE)})
    before = cycles_of_run()
    repository.write({"kernel.py": COPY})
    outcome = ttc("gate", *BASE)
    assert outcome.status == 0 and f"-{1 - cycles_of_run() / before:.0%}\n" in outcome.out


def test_what_cannot_have_changed_is_not_simulated(repository, store):
    repository.write({"kernel.py": "# Only the lines move.\n" + COPY})
    report = gate(*BASE, status=0)
    assert (report["simulated"], timed(report), report["notes"]) == (0, [], [])
    repository.edit("kernel.py", "= 2):", "= 3):")
    assert [gate(*BASE, status=0)["simulated"] for _ in range(2)] == [2, 0]
    repository.write({"saved.json": ttc("gate", "--json").out})
    assert gate("--baseline", "saved.json", "--no-cache", status=0)["simulated"] == 0


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (SPIN, f"{SPIN}        while True:\n            ttc.Ptr[int](0x100000)[0] += 1\n", "E0905"),
        (
            "range(x.tiles):\n            with staging.r",
            "range(1):\n            with staging.r",
            "deadlock",
        ),
        (SPIN, f"{SPIN}        ttc.Ptr[int](0x7000000)[0] = 1\n", "brisc"),
        ("out: ttc.Tensor,", "out: ttc.Tensor, n: int,", "needs a value for `n`"),
    ],
    ids=["loops", "deadlocks", "faults", "needs an argument"],
)
def test_a_kernel_that_stops_running_fails_and_one_that_never_ran_is_listed(
    repository, monkeypatch, old, new, code
):
    monkeypatch.setattr("ttc.gate.timing.MOST_CYCLES", 100_000)
    repository.edit("kernel.py", old, new)
    outcome = ttc("gate", *BASE)
    assert outcome.status == 2 and code in outcome.err and " kernel.py:" in outcome.err
    assert "to reproduce: ttc run kernel.py::copy" in outcome.err

    report = gate(status=0)
    assert [row["verdict"] for row in timed(report)] == ["not checked"]
    assert report["notes"][0].startswith("cycles not checked for copy[DEPTH=2] on wormhole: ")
    repository.write({"ttc.toml": running("--grid", "1x1")})
    gate(status=2)

    rebase(repository, {})
    repository.write({"kernel.py": COPY})
    assert gate(*BASE, status=0)["notes"][0].startswith("cycles not compared")


def test_the_kernels_file_is_never_executed(repository):
    repository.write({"kernel.py": COPY.replace(READ, DAWDLE) + "open('executed', 'w')\n"})
    gate(*BASE, status=1)
    assert not (repository.root / "executed").exists()


def test_run_gives_the_arguments_of_each_variant(repository, monkeypatch):
    np.save("data.npy", np.ones((96, 32), np.float32))
    words = "--arg", "x=data.npy", "--arg out=96x{DEPTH}", "--grid=2x1", "-D", "DEPTH=32"
    repository.write({"ttc.toml": running(*words), "folder/file": ""})
    expected = cycles_of_run("--arg=x=data.npy", "--arg=out=96x32", "--grid=2x1", "-DDEPTH=32")
    monkeypatch.chdir("folder")
    monkeypatch.setenv("TT_METAL_SIMULATOR", "/absent/libttsim.so")
    report = gate(status=0)
    (row,) = timed(report)
    assert report["notes"] == ["cycles not checked, since `run` has a -D: copy[DEPTH=2]"]
    assert (row["consts"], row["used"]) == ({"DEPTH": 32}, expected)
    assert row["run"] == ["--arg", "out=96x32", "--arg", "x=data.npy", "--grid", "2x1"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--arg", "y=64x64"], "no run-time parameter `y`"),
        (["-D", "DEPHT=2"], "did you mean `DEPTH`?"),
        (["--arg", "x=../outside.npy"], "not a file of this repository"),
        (["--grid", "99x99"], "99"),
        (["--save", "out=stolen.npy"], "ttc.toml:5"),
        (["--backend", "umd"], "ttc.toml:5"),
    ],
)
def test_a_run_that_cannot_be_made_is_an_error(repository, words, cause):
    np.save("../outside.npy", np.ones((32, 32)))
    repository.write({"ttc.toml": running(*words)})
    outcome = ttc("gate")
    assert outcome.status == 2 and cause in outcome.err


def test_a_branch_sets_its_own_run_only_if_the_kernel_refuses_the_old_one(repository):
    rebase(repository, {"ttc.toml": running("--arg", "x=128x128", "--arg", "out=128x128")})
    when_large = DAWDLE.replace("range(600)", "range(x.tiles // 16 * 600)")
    repository.write({"kernel.py": COPY.replace(READ, when_large), "ttc.toml": SETTINGS})
    assert timed(gate(*BASE, status=1))[0]["run"][-1] == "x=128x128"

    renamed = COPY.replace("out", "result")
    repository.write({"kernel.py": renamed, "ttc.toml": running("--arg", "result=64x64")})
    report = gate(*BASE, status=0)
    assert timed(report)[0]["used"] == cycles_of_run()
    assert "timed with the `run` that this merge sets: copy" in report["notes"]


def test_a_kernel_for_ttnn_alone_is_timed_under_ttcs_firmware(repository):
    repository.edit("kernel.py", READ, DAWDLE)
    report = gate(*BASE, "--runtime", "metal", status=1)
    hosts = {(row["name"] == "cycles", row["runtime"]) for row in report["rows"]}
    assert hosts == {(True, "native"), (False, "metal")}


def test_a_kernel_that_does_not_fit_is_over_and_its_cycles_are_listed(repository):
    repository.edit("kernel.py", "= 2):", "= 900):")
    assert "over its limit on `l1`" in gate(*BASE, status=1)["notes"][0]


def test_a_baseline_judges_cycles_for_the_same_run_alone(repository):
    repository.write({"saved.json": ttc("gate", "--json").out})
    repository.edit("kernel.py", READ, DAWDLE)
    (row,) = timed(gate("--baseline", "saved.json", status=1))
    labels = [line["label"] for line in row["lines"]]
    assert "kernel.py:14  its own instructions" in labels
    assert "kernel.py:19  tiles in `staging`" in labels
    repository.write({"ttc.toml": running("--arg", "x=32x32")})
    (note,) = gate("--baseline", "saved.json", status=0)["notes"]
    assert note.startswith("cycles not compared, since the baseline has none for this `run`")
