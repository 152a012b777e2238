"""Markdown, GitHub's annotations, and the action and the hook that ttc ships."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from support.command import ttc
from support.projects import TTC
from ttc.gate.git import Waiver
from ttc.gate.github import annotations, markdown
from ttc.gate.verdict import Line, Report, Row, Subject, Verdict
from ttc.link.limits.model import Limit

ROOT = Path(__file__).parents[2]
AWKWARD = "a|b <img src=x> [l](u) *c* _d_ `e` ``` @team 50%,x:y\n::error::z"


@pytest.fixture
def grown(project):
    project.write({"ttc.toml": "[gate]\nmax-growth = 8\n"})
    project.branch()
    project.edit("helpers.py", "BLOCK = 4", "BLOCK = 12")
    return project


def test_on_github_with_no_token_it_annotates_and_summarises(grown, tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    outcome = ttc("gate", "--base", "main", "--json", "--markdown", tmp_path / "new/report.md")
    assert (outcome.status, outcome.json["ok"]) == (1, False)
    assert re.search(
        r"^::error file=kernel.py,line=16,title=count.*::ncrisc.text grew", outcome.err, re.M
    )
    report = (tmp_path / "new/report.md").read_text()
    assert report == (tmp_path / "summary.md").read_text()
    assert "gate failed" in report and "kernel.py:16" in report and "$ ttc gate kernel.py" in report


def test_a_gate_that_cannot_run_says_so_in_its_markdown(grown, tmp_path):
    assert ttc("gate", "--base", "absent", "--markdown", tmp_path / "report.md").status == 2
    assert "is not a commit" in (tmp_path / "report.md").read_text()


def test_growth_is_that_of_the_limit_on_its_row_and_namesakes_show_their_files():
    rows = tuple(
        Row(
            Subject(file, "k", (), "wormhole", "off"),
            Limit.named(name, used, 100),
            base,
            Verdict.OK,
        )
        for file in ("a.py", "b.py")
        for name, base, used in (("ncrisc.text", 90, 90), ("brisc.text", 8, 20))
    )
    shown = markdown(Report(rows, base="main"))
    assert "| free | growth | all cores |" in shown
    assert "| b.py::k | wormhole, profile off | ncrisc.text | 90 | 100 | 10 | 0 | +12 |" in shown


def test_a_passing_gate_prints_what_changed_and_no_more(project, tmp_path):
    other = "import ttc\n@ttc.kernel\ndef other():\n    held = ttc.CB(ttc.bf16, depth=2)\n"
    project.write({"other.py": other, "ttc.toml": "[gate]\nprofiles = 'off'\n"})
    project.branch()
    words = "gate", "--base", "main", "--markdown", tmp_path / "report.md"
    (only,) = ttc(*words).out.splitlines()
    assert only.startswith("gate passed: 3 checked against main")

    project.edit("other.py", "depth=2", "depth=3")
    titles, row, _, last = ttc(*words).out.splitlines()
    assert (titles.split()[-1], row.split()[1], row.split()[-1]) == ("l1", "other", "+2,048")
    assert last == only
    report = (tmp_path / "report.md").read_text()
    assert "| +2,048 |" in report and "count" not in report


def test_no_more_annotations_are_written_than_github_keeps():
    limit = Limit("brisc", "text", 9, 8)
    subjects = (Subject(f"{n}.py", "k", (), "wormhole", "off") for n in range(25))
    rows = tuple(Row(subject, limit, None, Verdict.OVER, "over") for subject in subjects)
    *errors, notice = annotations(Report(rows, notes=("not checked, being untracked: a.py",)))
    assert len(errors) == 10 and "and 16 more" in errors[-1]
    assert notice.startswith("::notice") and "a.py" in notice


def test_what_a_branch_names_stays_text():
    subject = Subject(AWKWARD, "k", (("NAME", AWKWARD),), "wormhole", "all")
    lines = (Line("brisc", AWKWARD, AWKWARD, 3, 1, 9),)
    row = Row(subject, Limit("brisc", "text", 9, 8), 1, Verdict.OVER, "over", 1, lines, AWKWARD)
    report = Report((row,), waivers=(Waiver("abc", AWKWARD),), removed=(AWKWARD,))

    html = MarkdownIt("commonmark").enable("table").render(markdown(report))
    assert set(re.findall(r"<(\w+)", html)) == {
        *(
            "h3",
            "table",
            "thead",
            "tbody",
            "tr",
            "th",
            "td",
            "p",
            "strong",
            "pre",
            "code",
            "ul",
            "li",
        )
    }
    assert (html.count("<td"), html.count("<code")) == (7, 1) and "-9" not in html
    assert "@team" not in html.partition("<pre>")[0] + html.partition("</pre>")[2]
    (annotation,) = annotations(report)
    assert re.fullmatch(r"::error file=[^,:\n]+,line=3,title=[^,:\n]+::[^\n]+", annotation)


def install_ttc(folder, first=""):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/ttc").write_text(f'#!/bin/bash\n{first}\nexec {shlex.join(TTC)} "$@"\n')
    (folder / "bin/ttc").chmod(0o755)
    return folder / "bin"


def test_the_actions_script(grown, tmp_path):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    *_, last = steps = action["runs"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    assert last["working-directory"] == "${{ inputs.working-directory }}"
    python = tmp_path / "python/bin/python"
    install_ttc(tmp_path / "ttc", f"[[ $LD_LIBRARY_PATH = {python.parents[1]}/lib* ]] || exit 9")
    (tmp_path / "ttc-cache").symlink_to(os.environ["TTC_CACHE_DIR"])
    grown.write({"as it was.json": ttc("gate", "--json").out})
    runner = {"RUNNER_TEMP": str(tmp_path), "PYTHON": str(python)}
    runner |= {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}  # as in a container
    for base, baseline, status in (("main", "", 1), ("", "", 0), ("main", "as it was.json", 0)):
        inputs = {"BASE": base, "BASELINE": baseline, "ARGS": "--profile off k*.py"}
        script, variables = ["bash", "-eo", "pipefail", "-c", last["run"]], runner | inputs
        done = subprocess.run(script, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == status and "2 checked" in done.stdout, done.stderr


def test_the_hook_stops_a_commit(project, tmp_path, monkeypatch):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert hook["always_run"] and not hook["pass_filenames"]
    project.branch()
    monkeypatch.setenv("PATH", str(install_ttc(tmp_path / "tools")), prepend=os.pathsep)
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\nexec {hook['entry']}\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    project.commit()
    project.write({"ttc.toml": "[gate]\nlimits.ncrisc.text = 8\n"})
    with pytest.raises(AssertionError, match="over its limit"):
        project.commit()
