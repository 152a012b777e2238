"""Zones under ttnn, whose wheel has no device profiler."""

import csv
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

ttnn = pytest.importorskip("ttnn")

import ttc
from support.ttnn_tensors import get, put, whole_numbers
from ttc.kernels.add import add
from ttc.pipeline.cpp import arena_bytes

EXAMPLE = Path(__file__).parents[2] / "examples/ttnn_op.py"


@pytest.mark.setup("ttsim-slow", "ttsim-fast")
def test_each_visit_to_a_zone_is_reported_and_no_tensor_moves(device):
    x = whole_numbers(64, 96)
    a, out = put(device, x), put(device, 0 * x, memory=ttnn.L1_MEMORY_CONFIG)

    def next_addresses():
        memories = ttnn.L1_MEMORY_CONFIG, ttnn.DRAM_MEMORY_CONFIG
        return [put(device, x, memory=memory).buffer_address() for memory in memories]

    add[2, 1](a, a, out)
    unprofiled = next_addresses()
    with ttc.profile("all,-write") as ops:
        add[2, 1](a, out, out)
        assert next_addresses() == unprofiled
    np.testing.assert_array_equal(get(out), 3 * x)
    (op,) = ops
    visits = Counter((visit.zone, run.core) for run in op.runs for visit in run.visits)
    assert visits == {("read", "ncrisc"): 6, **{("add", f"trisc{n}"): 6 for n in range(3)}}
    assert all(run.start < v.start < v.end < run.end for run in op.runs for v in run.visits)


def test_zones_that_find_the_buffer_full_are_counted(device):
    a = put(device, np.zeros((32, 130 * 32)))
    with ttc.profile("all,-write") as ops:
        add[1, 1](a, a, a)
    assert [(len(run.visits), run.zones_lost) for run in ops[0].runs[1:]] == [(127, 3)] * 4


@pytest.mark.setup("ttsim-fast")
def test_a_profile_says_what_a_trace_hid_from_it(device):
    a = put(device, np.zeros((32, 32)))
    with pytest.warns(UserWarning, match="trace"), ttc.profile("all,-write") as ops:
        add[2, 1](a, a, a)
        trace = ttnn.begin_trace_capture(device, cq_id=0)
        add[2, 1](a, a, a)
        ttnn.end_trace_capture(device, trace, cq_id=0)
        ttnn.execute_trace(device, trace, cq_id=0, blocking=True)
    ttnn.release_trace(device, trace)
    assert (len(ops), sum(ops.unrecorded.values())) == (1, 1)


def test_a_mark_is_four_bytes_and_takes_no_l1(arch):
    some, every, off = (
        ttc.build("ttc.kernels.sdpa", arch=arch, runtime="metal", profile=zones).variants[0]
        for zones in ("qk", "all", "off")
    )
    others = sum(zone.bytes for zone in some.zones if zone.core == "trisc1" and not zone.on)
    assert every.cores["trisc1"].text - some.cores["trisc1"].text == others > 0
    assert arena_bytes(every) == arena_bytes(off)


def test_ttc_profile_reports_the_op_in_the_example(ttnn_environment, tmp_path):
    command = [sys.executable, "-m", "ttc", "profile", "-o", tmp_path, EXAMPLE]
    done = subprocess.run(
        command, env=os.environ | ttnn_environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "agrees with NumPy" in done.stdout
    (table,) = tmp_path.rglob("ops_perf_results*.csv")
    with open(table) as file:
        assert [row["OP CODE"] for row in csv.DictReader(file)] == ["swiglu"]
    assert "activate" in done.stdout + done.stderr
