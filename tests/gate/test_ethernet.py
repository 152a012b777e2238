"""Kernels with Ethernet threads, in the gate and in the commands that run them on a mesh."""

import numpy as np
import pytest

from support.command import ttc

BASE = ("--base", "main")
SHIFT = """\
import ttc


@ttc.sweep(DEPTH=[1, 4])
@ttc.kernel
def shift(x: ttc.Tensor, out: ttc.Tensor, *, DEPTH: ttc.Const[int] = 4):
    link = ttc.Channel(ttc.bf16, depth=DEPTH)

    @ttc.sender
    def send():
        for i in range(x.tiles):
            with link.reserve() as tile:
                ttc.read(x, i, tile)

    @ttc.receiver
    def receive():
        for i in range(x.tiles):
            with link.wait() as tile:
                ttc.write(tile, out, i)
"""


@pytest.fixture
def repository(project):
    settings = "[gate]\nprofiles = 'off'\nmax-slowdown = '5%'\nmax-l1-growth = 0\n"
    project.write({"shift.py": SHIFT, "ttc.toml": settings})
    (project.root / "kernel.py").unlink()
    project.branch()
    return project


def test_a_slowdown_on_a_mesh_names_the_line_that_waits(repository):
    repository.edit("shift.py", "depth=DEPTH", "depth=1")
    outcome = ttc("gate", *BASE, "--json")
    (row,) = (row for row in outcome.json["rows"] if row["verdict"] == "slower")
    assert (outcome.status, row["consts"]) == (1, {"DEPTH": 4})
    assert ("erisc_tx", 12) in [(line["core"], line["line"]) for line in row["lines"]]


def test_a_channel_that_grows_or_overflows_is_named(repository):
    repository.edit("shift.py", "depth=DEPTH", "depth=2 * DEPTH")
    shown = ttc("gate", *BASE, "-D", "DEPTH=4").out
    assert "erisc.l1 grew by" in shown and "link (shift.py:7)" in shown
    report = ttc("build", "shift.py", "-D", "DEPTH=64").out
    assert "over erisc.l1" in report and "`link` (shift.py:7)" in report


def test_a_kernel_may_gain_its_ethernet_threads(repository):
    repository.write({"shift.py": SHIFT.partition("    link")[0] + "    pass\n"})
    repository.commit()
    repository.write({"shift.py": SHIFT})
    rows = ttc("gate", "--base", "HEAD", "-D", "DEPTH=4", "--json").json["rows"]
    assert {row["base"] for row in rows if row["name"].startswith("erisc")} == {None}


def test_under_tt_metal_it_is_listed_unless_it_is_broken(repository):
    report = ttc("gate", "--runtime", "metal", "--json").json
    assert report["ok"] and "no Ethernet threads: shift" in report["notes"][0]
    repository.edit("shift.py", "ttc.read(x, i, tile)", "ttc.reed(x, i, tile)")
    assert ttc("gate", "--runtime", "metal").status == 2


def test_run_and_tune_take_a_mesh(repository):
    data = np.arange(64 * 64, dtype=np.float32).reshape(64, 64) % 128
    np.save("x.npy", data)
    words = "shift.py", "--backend=sim", "--arg=x=x.npy", "--json"
    assert ttc("run", *words).json["runs"][0]["chips"] == 2
    assert ttc("run", *words, "--chips=3", "--save=out=out.npy").json["ok"]
    assert np.array_equal(np.load("out.npy"), [data] * 3)
    assert ttc("tune", *words).json["best"] == {"DEPTH": 4}
