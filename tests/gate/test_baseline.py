"""`--baseline`: growth against a saved report, whichever ttc saved it."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.command import ttc
from ttc.diagnostics import Error
from ttc.gate.baseline import read_baseline

TESTS = Path(__file__).parents[1]
FIRST_RELEASE = TESTS / "gate/saved_by_first_release.json"
SAVED = ("--baseline", "saved.json")


@pytest.fixture
def saved(project):
    project.write({"ttc.toml": "[gate]\nprofiles = 'off'\nmax-growth = 0\n"})
    project.branch()
    project.write({"saved.json": ttc("gate", "--json").out})
    return project


def gate(*words, status):
    outcome = ttc("gate", *words, "--json")
    assert outcome.status == status, outcome.out + outcome.err
    return outcome.json


def test_growth_that_a_new_ttc_causes_is_seen_against_the_first_releases_report(project):
    (project.root / "kernel.py").unlink()
    shutil.copy(TESTS / "compatibility/v1/scale.py", ".")
    project.write({"ttc.toml": "[gate]\nmax-growth = 0\n"})
    project.branch()
    gate("--base", "main", status=0)
    outcome = ttc("gate", "--baseline", FIRST_RELEASE, "--json")

    def figures(rows, field):
        return {(x["consts"]["DEPTH"], x["name"]): x[field] for x in rows if x["profile"] == "off"}

    then = figures(json.loads(FIRST_RELEASE.read_text())["rows"], "used")
    now, verdicts = (figures(outcome.json["rows"], field) for field in ("used", "verdict"))
    assert figures(outcome.json["rows"], "base") == then
    grown = {key for key in then if now[key] > then[key] and not key[1].endswith(("stack", "l1"))}
    assert {key for key, verdict in verdicts.items() if verdict == "grew"} == grown
    assert outcome.status == bool(grown)
    assert outcome.json["notes"][0].startswith("growth not checked for wormhole, profile all")


def test_growth_fails_with_a_command_that_reproduces_it_and_can_be_waived(saved):
    assert ttc("gate", *SAVED).out == "gate passed: 2 checked against saved.json\n"
    saved.edit("helpers.py", "BLOCK = 4", "BLOCK = 8")
    saved.git("mv", "kernel.py", "moved.py")
    report = gate(*SAVED, status=1)
    assert report["renamed"] == [{"from": "kernel.py::count", "to": "moved.py::count"}]
    row = next(row for row in report["rows"] if row["verdict"] == "grew")
    assert ttc(*shlex.split(row["command"])[1:]).status == 1
    saved.commit("Unroll\n\nSize-Waiver: faster")
    gate(*SAVED, "--base", "main", status=0)


def test_with_a_base_too_its_settings_judge_and_it_is_not_built(saved):
    saved.edit("helpers.py", "BLOCK = 4", "BLOCK = 8")
    saved.edit("ttc.toml", "= 0", "= '1M'")
    gate(*SAVED, status=0)
    report = gate(*SAVED, "--base", "main", status=1)
    assert report["built"] + report["cached"] == 2


def test_new_and_removed_kernels_are_listed_and_a_path_narrows_the_baseline(saved):
    saved.write({"other.py": "import ttc\n@ttc.kernel\ndef other(): pass\n"})
    saved.commit()
    assert "since the baseline lacks them: other" in gate(*SAVED, status=0)["notes"][0]
    assert gate("other.py", *SAVED, status=0)["removed"] == []
    saved.write({"both.json": ttc("gate", "--json").out})
    saved.git("rm", "--quiet", "kernel.py")
    assert gate("--baseline", "both.json", status=0)["removed"] == ["kernel.py::count"]
    assert "has none of the kernels" in gate(*SAVED, status=2)["diagnostics"][0]["message"]


def test_constants_that_json_spells_differently_are_matched(project):
    sweep = "@ttc.sweep(S=[(1, 2), (2, 40)], F=[0.5, 1e999])\n@ttc.kernel\n"
    kernel = "def k(*, S: ttc.Const[tuple], F: ttc.Const[float]):\n"
    kernel += "    b = ttc.CB(ttc.bf16, depth=S[1] + (F > 1))\n"
    project.write({"kernel.py": f"import ttc\n{sweep}{kernel}"})
    project.write({"saved.json": json.dumps(gate("--profile=off", status=0), sort_keys=True)})
    rows = gate(*SAVED, "--profile=off", status=0)["rows"]
    assert len({row["used"] for row in rows if row["name"] == "l1"}) == 4
    assert all(row["base"] == row["used"] for row in rows)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read"),
        ("", "not valid JSON, at line 1"),
        (FIRST_RELEASE.read_text()[:900], "not valid JSON"),
        (FIRST_RELEASE.read_text().replace('"used": 0', '"used": "0"'), "row 1 has a value of"),
        (FIRST_RELEASE.read_text().replace('"arch"', '"chip"'), "row 1 has no `arch`"),
        ('{"schema": 1, "variants": []}', "not a report of `ttc gate --json`"),
        ('{"schema": 1, "rows": []}', "it has no figures"),
        ('{"schema": 2}', "a newer ttc"),
        ((TESTS / "compatibility/v1/gate.json").read_text(), "saved with --metal"),
        ("[" * 100_000, "not a report"),
    ],
    ids=range(10),
)
def test_a_file_that_is_no_baseline_is_refused(project, text, cause):
    project.write({} if text is None else {"saved.json": text})
    (problem,) = gate(*SAVED, status=2)["diagnostics"]
    assert problem["code"] == "E0708" and cause in problem["message"]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner),
)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["cycles", "l1"]), st.data(), VALUES)
def test_any_row_is_read_or_refused(tmp_path_factory, name, data, value):
    row = json.loads(FIRST_RELEASE.read_text())["rows"][0] | {"name": name}
    row[data.draw(st.sampled_from([*row, "runtime", "run", "spent", "inputs"]))] = value
    path = tmp_path_factory.getbasetemp() / "any_baseline.json"
    path.write_text(json.dumps({"schema": 1, "rows": [row]}))
    try:
        baseline = read_baseline(str(path))
    except Error as error:
        assert error.diagnostic.code == "E0708"
    else:
        figures = [x.cycles for x in baseline.timings.values()]
        figures += [n for each in baseline.used.values() for n in each.values()]
        assert figures == [row["used"]] and type(row["used"]) is int
