"""What a release stored still opens whole, and what a newer one stored is refused clearly.

`v1/` is a program, with what the first release wrote for it. `v1-additions/` is the same for what
the second release added to those formats, and for its new ones. Never write those files again: a
new version of a format gets a folder beside them.
"""

import csv
import json
import re
import runpy
import shutil
from pathlib import Path

import pytest

from support.command import ttc
from support.projects import in_new_process
from support.traces import slices_by_track
from ttc.gate.settings import Amount, Policy, load


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    """A copy of the samples, as the current folder."""
    for folder in ("v1", "v1-additions"):
        shutil.copytree(Path(__file__).with_name(folder), tmp_path / folder)
    monkeypatch.chdir(tmp_path / "v1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.fixture
def additions(stored, monkeypatch):
    monkeypatch.chdir("../v1-additions")


@pytest.fixture
def key(monkeypatch):
    """The stored cache is the cache, and this is the key of its one variant."""
    monkeypatch.setenv("TTC_CACHE_DIR", "cache")
    return read("show.json")["key"]


@pytest.fixture
def metal():
    """The stored ELFs, laid out as tt-metal's cache."""
    for elf in Path("cache").rglob("*.elf"):
        core = elf.name.split(".")[1]
        Path("metal/kernels/scale/1", core).mkdir(parents=True)
        shutil.copy(elf, f"metal/kernels/scale/1/{core}/{core}.elf")
    return "metal"


def read(name):
    return json.loads(Path(name).read_text())


def without_additions(new, old):
    if isinstance(old, dict):
        return {field: without_additions(new[field], old[field]) for field in old}
    if isinstance(old, list):
        return [without_additions(*pair) for pair in zip(new, old, strict=True)]
    return new


def answer(*words):
    outcome = ttc(*words, "--json")
    assert outcome.status == 0, outcome.out
    return outcome.json


def test_a_cache_is_listed_shown_checked_and_cleared(key):
    assert [entry["key"] for entry in answer("cache", "ls")["entries"]] == [key]
    assert without_additions(answer("cache", "show", key), read("show.json")) == read("show.json")
    checked = answer("cache", "verify", "--rebuild")["checked"]
    assert checked == len(list(Path("cache").rglob("*.json")))
    (why,) = answer("cache", "why", "scale.py", "-D", "DEPTH=1")["variants"]
    assert why["nearest"] == key
    assert "-D DEPTH 2 -> 1" in [difference["text"] for difference in why["differences"]]
    assert answer("cache", "clear")["items"] == checked


def test_a_cached_build_gives_the_size_report_that_it_gave(key):
    then = read("size.json")
    assert without_additions(answer("size", key, "--by", "zone"), then) == then
    lines = answer("size", key, "--by", "line")
    assert lines["total"] == then["total"]
    assert ("scale.py", 27) in [(row["file"], row["line"]) for row in lines["rows"]]


@pytest.mark.parametrize("name", ["ttc.toml", "pyproject.toml"])
def test_gate_settings_mean_what_they_meant(name):
    text = Path("gate-settings.toml").read_text()
    Path(name).write_text(text if name == "ttc.toml" else text.replace("[gate", "[tool.ttc.gate"))
    settings, limits = load("."), {"trisc1.text": 16384, "ncrisc.text": 8192}
    assert settings.kernels == ("*.py",)
    assert settings.for_kernel("other.py", "scale") == Policy(
        ("wormhole", "blackhole"), ("off", "all"), Amount(2.5, percent=True), Amount(1024), limits
    )
    assert settings.for_kernel("scale.py", "scale") == Policy(
        ("wormhole",),
        ("all,-multiply@trisc0",),
        Amount(512),
        Amount(1024),
        limits | {"program": 32768},
    )


def test_a_gate_report_is_a_base_and_a_profile_gives_the_ops(metal):
    words = "--metal-base", "gate.json", "--ops", "profile/ops_perf_results.csv"
    rows = answer("gate", "--metal", metal, *words)["rows"]
    then = {row["name"]: (row["used"], row["used"]) for row in read("gate.json")["rows"]}
    assert {row["name"]: (row["base"], row["used"]) for row in rows} == then
    assert "program" in then


@pytest.mark.parametrize(
    ("file", "version", "words"),
    [
        ("ttc.toml", b"schema = 1", ("gate",)),
        ("gate.json", b'"schema": 1', ("gate", "--metal", "metal", "--metal-base", "gate.json")),
        ("trisc1.elf", b'"schema":1', ("size", "trisc1.elf")),
    ],
)
def test_a_newer_version_is_refused(metal, file, version, words):
    shutil.copy("gate-settings.toml", "ttc.toml")
    shutil.copy(f"{metal}/kernels/scale/1/trisc1/trisc1.elf", ".")
    Path(file).write_bytes(Path(file).read_bytes().replace(version, version[:-1] + b"2"))
    outcome = ttc(*words)
    assert outcome.status == 2
    assert "newer ttc" in outcome.err and "upgrade ttc" in outcome.err


def test_the_program_runs_and_its_profile_reads_as_it_did():
    done = in_new_process("profile", "-o", "today", "--no-calls", "scale.py")
    assert done.returncode == 0, done.stderr

    def table(folder, name, skip=0):
        lines = Path(folder, name).read_text().splitlines()[skip:]
        return list(csv.DictReader(lines, skipinitialspace=True))

    def steady(rows):
        """Times, sizes, hashes and paths may differ, but not whether a cell is filled."""
        varying = ("[ns]", " TS", "CYCLE", "[B]", "HASH", "SOURCE", "time", "source file")
        return [
            {k: bool(v) if any(part in k for part in varying) else v for k, v in row.items()}
            for row in rows
        ]

    for name, skip in ("ops_perf_results.csv", 0), ("profile_log_device.csv", 1):
        then, today = (steady(table(folder, name, skip)) for folder in ("profile", "today"))
        filled = [{column: cell for column, cell in row.items() if cell} for row in then]
        assert without_additions(today, filled) == filled
        assert then[0].keys() <= today[0].keys()

    then, today = (slices_by_track(Path(each, "timeline.json")) for each in ("profile", "today"))
    assert then.keys() <= today.keys()
    for track, events in then.items():
        for old, new in zip(events, today[track], strict=True):
            assert old.keys() <= new.keys()
            assert old.get("args", {}).keys() <= new.get("args", {}).keys()
    assert read("today/timeline.json")["otherData"]["schema"] == 1


def test_the_program_for_a_mesh_runs(additions):
    runpy.run_path("pass_on.py", run_name="__main__")


@pytest.mark.parametrize("core", ["erisc_tx", "ncrisc"])
def test_elfs_for_ethernet_and_for_ttnn_give_the_size_reports_that_they_gave(additions, core):
    then = read(f"{core}.size.json")
    assert without_additions(answer("size", f"{core}.elf", "--by", "line"), then) == then


def test_a_baseline_gives_its_bytes_and_cycles_under_the_same_settings(additions):
    shutil.copy("gate-settings.toml", "ttc.toml")
    today = ttc("gate", "pass_on.py", "--baseline", "baseline.json", "-j", "1", "--json").json

    def figures(rows, field):
        names = "kernel", "consts", "runtime", "name"
        return {str([row[name] for name in names]): row[field] for row in rows}

    then = read("baseline.json")["rows"]
    assert figures(today["rows"], "base").items() >= figures(then, "used").items()
    assert {"cycles", "l1", "erisc.l1", "erisc_tx.text"} <= {row["name"] for row in then}


def test_the_tuner_gives_the_fields_that_it_gave(additions):
    then, today = read("tune.json"), answer("tune", "pass_on.py::pass_on", "-j", "1")
    assert without_additions(today, then)["schema"] == then["schema"]


def test_generated_cpp_asks_of_its_host_what_it_asked(additions):
    def arguments(file):
        return re.findall(r"^//     .*", Path(file).read_text(), re.MULTILINE)

    answer("build", "pass_on.py::copy", "--runtime", "metal", "-o", "today")
    (today,) = Path("today").rglob("copy_reader.cpp")
    assert arguments(today) == arguments("copy_reader.cpp") != []
