"""`ttc run`, as a user types it."""

import json
import re
import signal
import subprocess
import sys
from importlib.resources import files

import ml_dtypes
import numpy as np
import pytest

from support.launching import whole_numbers
from ttc.cli.main import main
from ttc.runtime.settings import Settings

LIBRARY = sorted(
    file.stem for file in files("ttc.kernels").glob("*.py") if "@ttc.kernel" in file.read_text()
)
COUNTER = """\
import ttc


@ttc.sweep(STEP=[1, 2])
@ttc.kernel
def count(n: int, *, STEP: ttc.Const[int] = 1):
    done = ttc.Semaphore()

    @ttc.writer
    def work():
        assert n != 13, "unlucky"
        with ttc.zone("loop"):
            for i in range(n):
                done.set(i + 1)
        print("counted", n * STEP)
        done.wait(1)
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the exit status, the standard output and the standard error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TT_METAL_SIMULATOR", raising=False)
    (tmp_path / "count.py").write_text(COUNTER)
    return lambda words: (main(["run", *words.split()]), *capsys.readouterr())


def test_files_in_and_out(run):
    a, b = whole_numbers((40, 64)) % 5, whole_numbers((64, 96), 1) % 3
    np.save("a.npy", a.astype(ml_dtypes.bfloat16))
    np.save("b.npy", b)
    arguments = "--arg a=a.npy --arg b=b.npy --arg out=40x96 --save out=product"
    status, out, _ = run(f"ttc.kernels.matmul {arguments} --grid 3x1 --arch blackhole")
    assert status == 0
    assert "on 3x1 cores of blackhole (sim)" in out and "an estimate" in out
    assert [line.split()[0] for line in out.splitlines() if "changed" in line] == ["out"]
    np.testing.assert_allclose(np.load("product"), a @ b, rtol=2**-7)


def test_missing_tensors_are_seeded_random_data(run):
    def saved(options):
        assert (
            run(f"ttc.kernels.add --save a=a.npy --save b=b.npy --save out=o.npy {options}")[0] == 0
        )
        return np.stack([np.load(name) for name in ("a.npy", "b.npy", "o.npy")])

    a, b, out = first = saved("")
    assert a.shape == (64, 64) and a.std() > 0.5 and (a != b).any()
    np.testing.assert_allclose(out, a + b, atol=2**-7)
    assert (saved("--schedules 3") == first).all()
    assert (saved("--seed 1") != first).any()


def test_prints_and_the_watcher_are_on_unless_turned_off(run):
    assert ":0-0:BR: counted 16\n" in run("count.py --arg n=0x10")[1]
    status, _, err = run("count.py --arg n=13")
    assert status == 3 and "unlucky" in err and "count.py:11" in err
    status, out, _ = run("count.py --arg n=13 --no-watcher --no-dprint")
    assert status == 0 and "counted" not in out and "watcher" not in out


def test_a_failed_check_shows_none_of_the_librarys_lines(run):
    status, _, err = run("ttc.kernels.add --arg a=32,32")
    assert status == 3 and "add.py:" in err and "firmware" not in err


def test_the_watcher_leaves_a_log_only_after_a_fault_or_when_asked(run, monkeypatch, tmp_path):
    monkeypatch.delenv("TT_METAL_LOGS_PATH")
    log = tmp_path / "generated/watcher/watcher.log"
    assert "stack used" in run("count.py --arg n=1")[1]
    assert not (tmp_path / "generated").exists()
    assert (
        "log: generated/watcher/watcher.log" in run("count.py --arg n=13")[2]
        and "FAULT: unlucky" in log.read_text()
    )
    assert (
        "log: generated/watcher/watcher.log" in run("count.py --arg n=1 --watcher")[1]
        and "Stack" in log.read_text()
    )


@pytest.mark.parametrize("name", LIBRARY)
def test_a_library_kernel_runs_or_says_how(run, name):
    status, out, err = run(f"ttc.kernels.{name}")
    if status:
        assert "got 64x64 random data" in err or "needs a value for" in err
        status, out, err = run(re.search("example is: ttc run (.*)", err)[1])
    assert (status, err) == (0, "") and "changed" in out


def test_a_deadlock_exits_with_3(run):
    status, out, err = run("count.py --arg n=0")
    assert status == 3 and "counted 0" in out
    assert "deadlock" in err and "count.py:16" in err


def test_a_sweep_runs_each_variant_and_json_holds_it_all(run):
    status, out, err = run("count.py --arg n=5 --sweep --profile all --json")
    report = json.loads(out)
    assert (status, err, report["ok"]) == (0, "", True)
    assert [line.partition(": ")[2] for line in report["prints"]] == ["counted 5", "counted 10"]
    for variant, each in zip(report["variants"], report["runs"], strict=True):
        (zone,) = each["zones"]
        assert zone["name"] == "loop" and 0 < zone["cycles"][0] < each["cycles"]
        assert 0 < each["stack_used"]["brisc"] <= variant["cores"]["brisc"]["stack"]

    status, out, _ = run("count.py --arg n=13 --json")
    report = json.loads(out)
    assert (status, report["ok"], report["diagnostics"][0]["line"]) == (3, False, 11)


def test_an_overflow_exits_with_1_and_runs_nothing(run):
    status, out, err = run("count.py --arg n=1 --limit brisc.text=16")
    assert status == 1 and "counted" not in out
    assert "brisc.text" in out + err and "--no-watcher" in out + err


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("count.py", "add --arg n=VALUE"),
        ("count.py --arg n", "expected a name"),
        ("count.py --arg n=many", "not a value of type int"),
        ("count.py --arg n=99999999999", "2147483647"),
        ("count.py --arg STEP=2", "-D STEP=VALUE"),
        ("count.py --arg n=1 --save n=n.npy", "not a tensor"),
        ("count.py --arg n=1 --grid 9x9", "8x8"),
        ("count.py --arg n=1 --grid big", "8x7"),
        ("count.py --arg n=1 --backend tsim", "did you mean"),
        ("count.py --arg n=1 --schedules 0", "from 1"),
        ("count.py --arg n=1 --profile lop", "did you mean `loop`"),
        ("ttc.kernels.add --arg ou=4x4", "did you mean `out`"),
        ("ttc.kernels.add --arg a=0x4", "at least 1"),
        ("ttc.kernels.add --arg a=999999x999999", "elements"),
        ("ttc.kernels.add --arg a=absent.npy", "cannot read"),
        ("ttc.kernels.add --arg a=count.py", "not a .npy file"),
        ("ttc.kernels.add --arg a=objects.npy", "not a .npy file of numbers"),
        ("ttc.kernels.add --save out=absent/out.npy", "a folder that exists"),
        ("ttc.kernels.add --save out=/dev/full", "cannot write `/dev/full`"),
        ("ttc.kernels.add --save out=out.npy --sweep", "whole sweep"),
    ],
)
def test_bad_usage_exits_with_2(run, words, complaint):
    np.save("objects.npy", np.array([{}]))
    status, out, err = run(words)
    assert (status, out) == (2, "")
    assert complaint in err


def test_a_long_run_shows_progress_and_stops_at_ctrl_c(run):
    assert run("count.py --arg n=1")[0] == 0
    command = [sys.executable, "-m", "ttc", "run", "count.py", "--arg", f"n={2**31 - 1}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        progress = process.stderr.readline()
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert progress.startswith("running count: 0 of 1 cores done")
    assert (process.returncode, rest) == (130, "")


def test_a_kernel_that_never_ends_is_shown_at_its_loop(run, tmp_path):
    lines = "import ttc", "@ttc.kernel", "def spin(n: int):", " @ttc.writer", " def work():"
    (tmp_path / "spin.py").write_text(
        "\n".join((*lines, "  while n: ttc.Ptr[int](0x30000)[0] += 1"))
    )
    status, _, err = run("spin.py --arg n=1 --timeout 0.05 --backend sim")
    assert status == 3 and "spin.py:6" in err and "brisc is here" in err


def test_strict_mode_follows_the_watcher_unless_it_is_given(run, monkeypatch):
    opened, open_backend = [], Settings.open_backend

    def noting(settings, *arguments):
        opened.append(bool(settings.strict))
        return open_backend(settings, *arguments)

    monkeypatch.setattr(Settings, "open_backend", noting)
    for options in "", "--no-strict", "--no-watcher", "--no-watcher --strict":
        assert run(f"count.py --arg n=1 {options}")[0] == 0
    assert opened == [True, False, False, True]
