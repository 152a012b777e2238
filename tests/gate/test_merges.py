"""The gate on real git repositories."""

import shlex

import pytest

from support.command import ttc
from support.projects import HELPERS, KERNEL, build, used

BASE = ("--base", "main")


def gate(*words, status):
    outcome = ttc("gate", *words, "--json", "-j", "1")
    assert (outcome.status, outcome.json["ok"]) == (status, status == 0), outcome.out[:2000]
    return outcome.json


def failures(report):
    return {(r["name"], r["verdict"]) for r in report["rows"] if r["verdict"] != "ok"}


def cause(report):
    return " ".join(f"{d['message']} {d['help']}" for d in report["diagnostics"])


def settings(project, text):
    project.write({"ttc.toml": f"[gate]\n{text}\n"})


def grow(project, block=12):
    project.edit("helpers.py", "BLOCK = 4", f"BLOCK = {block}")


@pytest.fixture
def text(project):
    """NCRISC's, with no zones on."""
    return used(build("kernel.py"), "ncrisc.text")


def test_with_no_settings_it_builds_every_variant_with_zones_off_and_on(project):
    project.write({"notes.py": "print 'not even Python 3'"})
    project.branch()
    project.write({"untracked.py": KERNEL.replace("STEP + N", "missing")})
    rows = gate(status=0)["rows"]
    built = {(r["kernel"], r["consts"]["N"], r["arch"], r["profile"]) for r in rows}
    assert built == {("count", n, "wormhole", p) for n in (1, 2) for p in ("off", "all")}
    free = [row["limit"] - row["used"] for row in rows]
    assert free == sorted(free) and {row["base"] for row in rows} == {None}
    gate("untracked.py", status=2)


def test_a_kernel_that_cannot_be_profiled_does_not_merge(project, text):
    settings(project, f"limits.ncrisc.text = {text}")
    project.branch()
    rows = [row for row in gate(*BASE, status=1)["rows"] if row["verdict"] != "ok"]
    assert {(r["profile"], r["used"] - r["limit"]) for r in rows} == {("all", 8)}
    program, *words = shlex.split(rows[0]["command"])
    assert (program, words[0], ttc(*words).status) == ("ttc", "build", 1)


def test_two_changes_that_each_fit_may_not_fit_together(project, text):
    settings(project, f"profiles = ['off']\nlimits.ncrisc.text = {text * 4}")
    project.branch()
    project.edit("kernel.py", "range(BLOCK)", "range(BLOCK * 3)")
    project.commit()
    gate(status=0)
    project.git("checkout", "--quiet", "main")
    grow(project)
    project.commit()
    gate(status=0)
    project.git("checkout", "--quiet", "work")

    report = gate(*BASE, status=1)
    assert failures(report) == {("ncrisc.text", "over")}
    assert ttc(*shlex.split(report["rows"][0]["command"])[1:]).status == 1


def test_the_repository_is_left_as_it_was(project):
    def everything():
        return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}

    settings(project, "max-growth = 0")
    project.branch()
    project.edit("kernel.py", "STEP = 3", "STEP = 5")
    project.git("add", "kernel.py")
    grow(project)  # not even staged, and it counts
    before = everything()
    assert ("ncrisc.text", "grew") in failures(gate(*BASE, status=1))
    assert everything() == before


def test_growth_names_the_line_that_grew_though_it_moved(project, text):
    settings(project, "max-growth = '10%'")
    project.branch()
    grow(project)
    project.write({"kernel.py": "# moved\n" + KERNEL})
    rows = gate(*BASE, status=1)["rows"]
    row = next(r for r in rows if r["name"] == "ncrisc.text" and r["profile"] == "off")
    assert (row["verdict"], row["base"]) == ("grew", text)
    assert (row["lines"][0]["file"], row["lines"][0]["line"]) == ("kernel.py", 17)
    assert row["lines"][0]["base"] > 0
    assert ttc(*shlex.split(row["command"])[1:]).status == 1
    shown = ttc("gate", *BASE).out
    assert "kernel.py:17" in shown and "$ ttc gate kernel.py" in shown and "Size-Waiver" in shown
    assert "and 3 more like it" in shown  # builds, each of which grew on two limits


def test_a_failing_sweep_does_not_crowd_out_another_kernel(project):
    wide = KERNEL.replace("N=[1, 2]", f"N={list(range(13))}").replace("range(BLOCK)", "range(9)")
    project.write({"wide.py": wide.replace("def count", "def wide")})
    shown = ttc("gate", "--limit", "ncrisc.text=8", "-j", "1").out
    assert "and 25 more like it" in shown and "$ ttc build kernel.py::count" in shown
    assert len(shown.splitlines()) < 30


def test_growth_equal_to_the_budget_passes(project):
    project.branch()
    grow(project)
    most = max(row["used"] - row["base"] for row in gate(*BASE, status=0)["rows"])
    for budget, status in ((most, 0), (most - 1, 1)):
        project.git("checkout", "--quiet", "main")
        settings(project, f"max-growth = {budget}")
        project.git("add", "ttc.toml")
        project.git("commit", "--quiet", "-m", "Budget")
        project.git("checkout", "--quiet", "work")
        gate(*BASE, status=status)


def test_a_waiver_waives_growth_and_never_a_limit_or_headroom(project, text):
    settings(project, "max-growth = 8\nmin-headroom = 100\nprofiles = 'off'")
    project.branch()
    grow(project)
    project.commit("Unroll more\n\nSize-Waiver:")
    gate(*BASE, status=1)
    project.commit("Explain\n\nSize-Waiver: twice as fast")
    report = gate(*BASE, status=0)
    assert {verdict for _, verdict in failures(report)} == {"waived"}
    assert "twice as fast" in ttc("gate", *BASE).out
    for limit, verdict in (
        (text + 8, "over"),
        (used(build("kernel.py"), "ncrisc.text") + 99, "tight"),
    ):
        report = gate(*BASE, "--limit", f"ncrisc.text={limit}", status=1)
        assert ("ncrisc.text", verdict) in failures(report)


def test_a_waiver_on_the_base_is_spent(project):
    settings(project, "max-growth = 8")
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit("Old\n\nSize-Waiver: long ago")
    grow(project)
    assert gate(*BASE, status=1)["waivers"] == []


@pytest.mark.parametrize(
    "escape", ["max-growth = '999%'", "kernels = ['other.py']", "overrides.count.max-growth = 9999"]
)
def test_a_branch_cannot_raise_its_own_budget(project, escape):
    project.write({"other.py": "import ttc\n\n@ttc.kernel\ndef other():\n    pass\n"})
    settings(project, "max-growth = 8\nkernels = ['kernel.py']\nprofiles = 'off'")
    project.branch()
    grow(project)
    settings(project, escape)
    assert ("ncrisc.text", "grew") in failures(gate(*BASE, status=1))


@pytest.mark.parametrize("old", ["min-headroom = '16K'", "max-grwoth = 1"])
def test_a_change_of_settings_alone_can_merge(project, old):
    settings(project, old)
    project.branch()
    assert ttc("gate", *BASE).status != 0
    settings(project, "min-headroom = 16")
    assert "judged by the new ones" in gate(*BASE, status=0)["notes"][0]
    grow(project)
    assert ttc("gate", *BASE).status != 0


def test_overrides_apply_to_their_kernels(project):
    project.write({"other.py": KERNEL.replace("def count", "def other")})
    settings(
        project, "max-growth = 8\n[gate.overrides.'other.py']\nmax-growth = '1K'\nprofiles = 'off'"
    )
    project.branch()
    grow(project)
    rows = gate(*BASE, status=1)["rows"]
    assert {row["kernel"] for row in rows if row["verdict"] != "ok"} == {"count"}
    assert {row["profile"] for row in rows if row["kernel"] == "other"} == {"off"}


@pytest.mark.parametrize(
    ("file", "edits"),
    [
        ("renamed.py", {}),
        ("kernel.py", {"def count": "def tally"}),
        ("renamed.py", {"def count": "def tally"}),
        ("kernel.py", {"= 1):": "= 1, M: ttc.Const[int] = 0):"}),
        ("kernel.py", {"N=[1, 2]": "N=[3, 4]"}),
    ],
)
def test_growth_is_followed_through_renames_and_new_constants(project, file, edits):
    settings(project, "max-growth = 8\nkernels = ['kernel.py']\nprofiles = 'off'")
    project.branch()
    if file != "kernel.py":
        project.git("mv", "kernel.py", file)
        settings(project, f"kernels = ['{file}']")
    for old, new in edits.items():
        project.edit(file, old, new)
    grow(project)
    report = gate(*BASE, status=1)
    assert ("ncrisc.text", "grew") in failures(report) and report["removed"] == []
    if file != "kernel.py":
        gate(file, *BASE, "-D", "N=1", status=1)


def test_the_command_reproduces_the_growth_of_a_kernel_that_changed_files(project):
    other = "import ttc\n\n@ttc.kernel\ndef other():\n    pass\n"
    project.write({"other.py": other})
    settings(project, "max-growth = 8\nprofiles = 'off'")
    project.branch()
    project.write({"kernel.py": other, "other.py": KERNEL})
    grow(project)
    row = next(row for row in gate(*BASE, status=1)["rows"] if row["verdict"] == "grew")
    assert row["file"] == "other.py" and ttc(*shlex.split(row["command"])[1:]).status == 1


def test_removed_and_new_kernels_are_listed(project):
    project.branch()
    project.git("rm", "--quiet", "kernel.py")
    project.write({"new.py": "import ttc\n\n@ttc.kernel\ndef fresh():\n    pass\n"})
    project.commit()
    report = gate(*BASE, status=0)
    assert report["removed"] == ["kernel.py::count"]
    assert {(row["kernel"], row["base"]) for row in report["rows"]} == {("fresh", None)}
    assert "removed: kernel.py::count" in ttc("gate", *BASE).out


def test_a_first_run_with_no_kernels_on_the_base_works(project):
    project.git("init", "--quiet", "--initial-branch=main")
    project.git("commit", "--quiet", "--allow-empty", "-m", "Nothing")
    project.git("checkout", "--quiet", "-b", "work")
    project.write({"broken.py": KERNEL.replace("STEP + N", "missing")})
    settings(project, "max-growth = 0\nkernels = ['kernel.py']\nlimits.ncrisc.text = '1M'")
    project.commit()
    rows = gate(*BASE, status=0)["rows"]
    assert {row["limit"] for row in rows if row["name"] == "ncrisc.text"} == {16 * 1024}


def test_only_the_changed_kernel_is_built(project, store):
    project.write({"other.py": KERNEL.replace("def count", "def other")})
    project.branch()
    assert gate(*BASE, status=0)["built"] == 8
    project.edit("other.py", "STEP = 3", "STEP = 6")
    report = gate(*BASE, status=0)
    assert (report["built"], report["cached"]) == (4, 12)


def test_it_runs_from_a_subfolder_and_follows_imports_and_links(project, monkeypatch):
    project.write({"ops/deep.py": KERNEL.replace("def count", "def deep"), "lib/real.py": HELPERS})
    (project.root / "helpers.py").unlink()
    (project.root / "helpers.py").symlink_to("lib/real.py")
    project.branch()
    monkeypatch.chdir("ops")
    assert {row["file"] for row in gate(".", *BASE, status=0)["rows"]} == {"ops/deep.py"}


def test_settings_behind_a_link_judge_or_are_refused(project, tmp_path):
    project.write({"ci/gate.toml": "[gate]\nmax-growth = 0\nprofiles = 'off'\n"})
    (project.root / "ttc.toml").symlink_to("ci/gate.toml")
    project.branch()
    grow(project)
    project.write({"ci/gate.toml": "[gate]\n"})
    gate(*BASE, status=1)
    (project.root / "ci/gate.toml").rename(tmp_path / "outside.toml")
    (project.root / "ci/gate.toml").symlink_to(tmp_path / "outside.toml")
    assert "cannot read ttc.toml" in cause(gate(*BASE, status=2))


def test_settings_below_the_root_are_not_passed_over(project, monkeypatch):
    project.write({"part/pyproject.toml": "[tool.ttc.gate]\n", "other/pyproject.toml": "[a]\n"})
    project.branch()
    (warning,) = gate(status=0)["diagnostics"]
    assert warning["file"] == "part/pyproject.toml"
    monkeypatch.chdir("part")
    assert "only at the root" in cause(gate(status=2))


def test_a_kernel_whose_decorator_breaks_is_not_taken_for_removed(project):
    aliased = KERNEL.replace("import ttc", "from prelude import tt").replace("ttc.", "tt.")
    project.write({"prelude.py": "import ttc as tt\n", "aliased.py": aliased})
    project.branch()
    project.write({"prelude.py": "def ("})
    assert [d["file"] for d in gate(status=2)["diagnostics"]] == ["prelude.py"]
    (project.root / "prelude.py").unlink()
    report = gate(*BASE, status=2)
    assert "no longer is" in cause(report) and report["removed"] == []


def test_a_kernel_inside_a_function_is_shown_as_not_checked(project):
    project.write({"made.py": "import ttc\ndef make():\n  @ttc.kernel\n  def inner(): pass\n"})
    (note,) = gate(status=0)["notes"]
    assert "not checked" in note and "inner (made.py:4)" in note


def test_a_link_out_of_the_repository_is_not_followed(project, tmp_path):
    project.branch()
    (project.root / "helpers.py").rename(tmp_path / "outside.py")
    (project.root / "helpers.py").symlink_to(tmp_path / "outside.py")
    assert "helpers" in cause(gate(*BASE, status=2))


@pytest.mark.parametrize(("old", "new"), [("n * STEP", "n * STEPP"), ("n * STEP", "n * * (")])
def test_a_kernel_that_does_not_compile_fails_but_its_mending_merges(project, old, new):
    project.branch()
    project.edit("kernel.py", old, new)
    (diagnostic,) = gate(*BASE, status=2)["diagnostics"]
    assert (diagnostic["file"], diagnostic["line"]) == ("kernel.py", 23)
    shown = ttc("gate", *BASE)
    assert new in shown.err and "removed" not in shown.out
    project.commit()
    project.edit("kernel.py", new, old)
    (warning,) = gate("--base", "work", status=0)["diagnostics"]
    assert warning["severity"] == "warning"


def test_it_fails_closed(project, tmp_path, monkeypatch):
    assert "not in one" in cause(gate(*BASE, status=2))
    project.branch()
    assert "`mian` is not a commit" in cause(gate("--base", "mian", status=2))
    assert "is not a commit" in cause(gate("--base=--output=x", status=2))
    assert "matches no file" in cause(gate("helpers.py", status=2))
    assert "matches no zone" in cause(gate("--profile", "fil", status=2))
    settings(project, "profiles = ['fil']")
    project.commit()
    assert "matches no zone" in cause(gate(status=2))
    assert "matches no zone" in cause(gate(*BASE, status=2))  # or it would break the next merge
    settings(project, "overrides.'kernle.py'.min-headroom = '1K'")
    project.commit()
    assert "did you mean `kernel.py`?" in cause(gate(*BASE, status=2))
    settings(project, "kernels = ['kernel.py', 'kernles/*.py']")
    project.commit()
    assert "`kernles/*.py` matches no file" in cause(gate(*BASE, status=2))

    project.git(
        "clone", "--quiet", "--depth=1", "--no-single-branch", project.root.as_uri(), "../shallow"
    )
    monkeypatch.chdir(tmp_path / "shallow")
    assert "fetch-depth: 0" in cause(gate("--base", "origin/main", status=2))


def test_a_conflict_and_a_repository_with_no_kernels_fail(project):
    project.branch()
    for branch, block in (("work", 5), ("main", 6)):
        project.git("checkout", "--quiet", branch)
        grow(project, block)
        project.commit()
    assert "conflicts with `work` in helpers.py" in cause(gate("--base", "work", status=2))
    project.git("rm", "--quiet", "kernel.py")
    assert "no tracked Python file" in cause(gate(status=2))
