"""`ttc profile`, on scripts that launch real kernels."""

import csv
import os
import signal
import subprocess
import sys

import pytest

from support.backends import needs_ttsim
from support.command import ttc
from support.traces import slices_by_track
from ttc.observe.report.files import FILES

MODEL = """\
import os
import sys

import numpy as np

import ttc
from ttc.kernels.add import add


def layer(device, side):
    x = device.tensor(np.ones((side, side), np.float32), ttc.bf16)
    out = device.empty((side, side), ttc.bf16)
    add(x, x, out)
    assert (out.numpy() == 2).all()


"""


def profile(folder, script, *words):
    (folder / "model.py").write_text(script)
    command = [sys.executable, "-m", "ttc", "profile", "-o", "report", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert sorted(os.listdir(folder / "report")) == sorted(FILES), done.stderr
    return done, list(csv.DictReader((folder / "report" / FILES[0]).read_text().splitlines()))


def test_a_script_is_reported_op_by_op_under_its_own_calls(tmp_path):
    script = """
with ttc.open_device(backend="sim") as first, ttc.open_device("blackhole", "sim") as second:
    print("arguments:", sys.argv[1:], __name__)
    layer(first, 32)
    ttc.signpost("second half")
    layer(first, 64)
    with ttc.profile("off"):
        layer(first, 32)
    layer(second, 32)
"""
    done, rows = profile(tmp_path, MODEL + script, "model.py", "-o", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    assert "arguments: ['-o', '--json'] __main__" in done.stdout
    assert "3 ops on 2 devices" in done.stdout
    assert "estimates" in done.stdout
    columns = ("OP CODE", "DEVICE ID", "INPUT_0_X_PAD[LOGICAL]", "PROGRAM CACHE HIT")
    assert [tuple(row[column] for column in columns) for row in rows] == [
        ("add", "0", "32[32]", "False"),
        ("second half", "", "", ""),
        ("add", "0", "64[64]", "True"),
        ("add", "1", "32[32]", "False"),
    ]
    assert rows[0]["PROGRAM HASH"] == rows[2]["PROGRAM HASH"] != rows[3]["PROGRAM HASH"]
    assert int(rows[0]["DEVICE KERNEL DURATION [ns]"]) > 0

    tracks = slices_by_track(tmp_path / "report" / FILES[2])
    calls = [event for event in tracks["host", "MainThread"] if event["name"] == "layer"]
    launch = tracks["host", "launch, device 0"][1]
    assert len(calls) == 4
    assert calls[1]["ts"] < launch["ts"] < calls[1]["ts"] + calls[1]["dur"]
    assert tracks["host", "build, device 0"][1]["cat"] == "cache"
    device = "device 0 (wormhole, estimated by sim)"
    math = tracks[device, f"(0, 0) trisc1 of {device}"]
    assert {event["cat"] for event in math} == {"kernel", "zone"}


def test_an_op_that_cannot_fit_its_zones_loses_only_those_and_keeps_its_row(tmp_path):
    script = """
(plain,) = ttc.build("ttc.kernels.add").variants
with ttc.open_device(limits={"trisc1.text": plain.cores["trisc1"].text}) as device:
    layer(device, 32)
"""
    done, (row,) = profile(tmp_path, MODEL + script, "--no-calls", "model.py")
    assert done.returncode == 0
    assert "ran without add@trisc1." in done.stdout
    assert int(row["DEVICE TRISC1 KERNEL DURATION [ns]"]) > 0
    log = csv.reader((tmp_path / "report" / FILES[1]).read_text().splitlines()[2:])
    assert {marker[3] for marker in log if marker[10] == "add"} == {"TRISC_0", "TRISC_2"}


def test_a_process_that_is_killed_still_leaves_its_ops(tmp_path):
    script = "layer(ttc.open_device(), 32)\nos.kill(os.getpid(), 9)\n"
    done, rows = profile(tmp_path, MODEL + script, "--profile", "kernel", "-m", "model")
    assert (done.returncode, len(rows)) == (128 + signal.SIGKILL, 1)
    assert "ended by signal 9" in done.stdout
    assert "ended by signal 9" in (tmp_path / "report" / FILES[3]).read_text()


def test_a_pattern_that_matches_no_zone_is_an_error_after_the_report(tmp_path):
    script = MODEL + "layer(ttc.open_device(), 32)\n"
    done, rows = profile(tmp_path, script, "--profile", "nothing", "--no-calls", "model.py")
    assert (done.returncode, len(rows), "E0604" in done.stderr) == (2, 1, True)
    assert ("host", "MainThread") not in slices_by_track(tmp_path / "report" / FILES[2])


@pytest.mark.parametrize(
    ("ending", "status", "complaint"),
    [
        ("sys.exit(7)", 7, ""),
        ("1 / 0", 1, 'Traceback (most recent call last):\n  File "{}", line 3'),
        ("raise KeyboardInterrupt", 130, 'Traceback (most recent call last):\n  File "{}"'),
        ("ttc.profile('a@b')", 2, "error[E0603]"),
    ],
)
def test_a_script_that_fails_keeps_its_status_and_its_report(tmp_path, ending, status, complaint):
    done, rows = profile(tmp_path, f"import sys, ttc\nttc.signpost('before')\n{ending}", "model.py")
    assert (done.returncode, [row["OP CODE"] for row in rows]) == (status, ["before"])
    assert done.stderr.startswith(complaint.format(tmp_path / "model.py"))


def test_pytest_is_profiled_as_a_module(tmp_path):
    script = "import ttc\n\ndef test_one():\n    ttc.signpost('in a test')\n"
    done, rows = profile(
        tmp_path, script, "-m", "pytest", "-q", "-p", "no:cacheprovider", "model.py"
    )
    assert (done.returncode, [row["OP CODE"] for row in rows]) == (0, ["in a test"])


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ((), "E1000"),
        (("absent.py",), "E1000"),
        (("-m",), "E1000"),
        (("-m", "no_such_module"), "E1000"),
        (("--profile", "@", __file__), "E0603"),
        (("-o", __file__, __file__), "E1001"),
    ],
)
def test_nothing_runs_when_the_command_is_wrong(words, code):
    outcome = ttc("profile", *words)
    assert (outcome.status, code in outcome.err) == (2, True)


@needs_ttsim
def test_a_profile_on_ttsim_claims_no_time(tmp_path):
    done, _ = profile(tmp_path, MODEL + 'layer(ttc.open_device(backend="ttsim"), 32)', "model.py")
    assert "ticks of ttsim's clock, which measures no time" in done.stdout
    assert "mean ticks" in done.stdout and "ttc run --backend sim" in done.stdout
    assert not any(word in done.stdout for word in (" us ", "cycles", "estimates"))
