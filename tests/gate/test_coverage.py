"""An oversized kernel never passes in silence: it is checked, or listed as not checked."""

import json

import pytest

from support.command import ttc

BASE = ("--base", "main")
MODES = pytest.mark.parametrize("mode", [(), BASE], ids=["work", "merge"])
BODY = "def big():\n    staging = t.CB(t.bf16, depth=900)\n"
BIG = f"import ttc as t\n@t.kernel\n{BODY}"
SMALL = "import ttc\n@ttc.kernel\ndef small():\n    held = ttc.CB(ttc.bf16, depth=140)\n"


@pytest.fixture
def repository(project):
    """Its base has one small kernel."""
    (project.root / "helpers.py").unlink()
    project.write({"kernel.py": SMALL, "ttc.toml": "[gate]\nprofiles = 'off'\n"})
    project.branch()
    return project


def gate(*words, status):
    outcome = ttc("gate", *words, "-j", "1")
    assert outcome.status == status, outcome.out + outcome.err
    return outcome.out + outcome.err


@pytest.mark.parametrize(
    "files",
    [
        {
            "deco.py": "import ttc as t\nop = t.kernel\n",
            "a.py": f"from deco import op, t\n@op\n{BODY}",
        },
        {
            "ops/__init__.py": "from .inner import op, t\n",
            "ops/inner.py": "import ttc as t\nfrom ttc import kernel as op\n",
            "ops/a.py": f"from . import (\n    op,\n    t,\n)\n@op\n{BODY}",
        },
    ],
)
def test_a_kernel_is_found_whatever_its_decorator_is_called(repository, files):
    repository.write(files)
    repository.commit()
    assert "over big" in gate(status=1) and "over big" in gate(*BASE, status=1)
    *_, definition, name = files
    (repository.root / definition).unlink()
    assert "removed" not in gate("--base", "HEAD", status=2)
    repository.git("checkout", "--", definition)
    repository.edit(name, "big()", "big(*rest)")
    assert "E0111" in gate(status=2)
    repository.write({name: files[name] + "def ("})
    assert name in gate("--base", "HEAD", status=2)
    assert f"unreadable as Python: {name}" in gate(status=0)


@pytest.mark.parametrize(
    "text",
    [
        f"{BODY}big = t.kernel(big)\n",
        f"{BODY}big = t.kernel(grid=(1, 1))(big)\n",
        f"{BODY}KERNELS = [t.kernel(big)]\n",
        f"from deco import wrap\n@wrap\n{BODY}",
        f"from deco import on_grid\n@on_grid\n{BODY}",
        "from deco import wrap\nclass Layer:\n    @wrap\n    def big(): pass\n",
    ],
)
def test_a_kernel_that_is_made_another_way_is_listed(repository, text):
    deco = "import ttc\non_grid = ttc.kernel(grid=(1, 1))\ndef wrap(f):\n    return ttc.kernel(f)\n"
    settings = "[gate]\nprofiles = 'off'\nkernels = ['[ak]*.py']\n"
    repository.write({"deco.py": deco, "a.py": f"import ttc as t\n{text}", "ttc.toml": settings})
    repository.commit()
    shown = gate(status=0)
    assert "not checked" in shown and "big (a.py:" in shown


def test_host_code_is_not_listed(repository):
    host = "import ttc, functools\n@functools.cache\ndef run(kernel):\n    kernel(1)\nrun(print)\n"
    repository.write({"host.py": host, "old.py": "@cached\ndef f(): print 1\n"})
    repository.commit()
    assert "not checked" not in gate(status=0)


@MODES
def test_a_kernel_outside_a_sparse_checkout_is_checked(repository, mode):
    repository.write({"far/a.py": BIG})
    repository.commit()
    repository.git("sparse-checkout", "set", "near")
    assert not (repository.root / "far").exists()
    assert "over big" in gate(*mode, status=1)


@MODES
def test_an_untracked_kernel_is_listed(repository, mode):
    repository.write(
        {"new.py": BIG, "host.py": "import ttc", "env/pyvenv.cfg": "", "env/a.py": BIG}
    )
    assert "not checked, being untracked: new.py\n" in gate(*mode, status=0)


def as_link(repository, outside):
    (repository.root / "ops").symlink_to(outside)


def as_linked_file(repository, outside):
    (repository.root / "ops").mkdir()
    (repository.root / "ops/a.py").symlink_to(outside / "absent.py")


def as_submodule(repository, outside):
    (repository.root / "ops").mkdir()
    commit = repository.git("rev-parse", "HEAD").strip()
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{commit},ops")


@pytest.mark.parametrize("hide", [as_link, as_linked_file, as_submodule])
def test_a_kernel_that_moves_out_of_sight_is_not_taken_for_removed(repository, tmp_path, hide):
    repository.write({"ops/a.py": SMALL})
    repository.commit()
    repository.git("branch", "--force", "main")
    repository.git("rm", "--quiet", "-r", "ops")
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a.py").write_text(BIG)
    hide(repository, tmp_path / "outside")
    repository.commit()
    for mode in (), BASE:
        shown = gate(*mode, status=0)
        assert "not checked, being" in shown and ": ops" in shown and "removed" not in shown
    assert "not checked" not in gate("kernel.py", status=0)
    repository.git("rm", "--quiet", "kernel.py")
    assert "nothing is left to check" in gate(*BASE, status=2)


@pytest.mark.parametrize(
    "table",
    [
        "gate",
        "ttc.gate",
        "tool.tensix-ttc.gate",
        "tool.tensix_ttc",
        "tool.ttc-gate",
        "tools.TTC.gate",
    ],
)
def test_a_table_of_the_wrong_name_is_an_error(repository, table):
    repository.write({"pyproject.toml": f"[project]\nname = 'x'\n[{table}]\nmax-growth = 0\n"})
    shown = gate(status=2)
    assert "`[tool.ttc.gate]`" in shown and "pyproject.toml:3" in shown


def test_other_tools_tables_are_left_alone(repository):
    text = "[tool.gate]\nport = 1\n[tool.uv.sources.tensix-ttc]\npath = '.'\n"
    repository.write({"pyproject.toml": text})
    gate(status=0)


def test_a_huge_unrelated_file_is_listed_and_passes(repository):
    repository.write({"weights.py": "# 0123456789abcd\n" * (1 << 20)})
    repository.commit()
    assert "too large to build: weights.py" in gate(*BASE, status=0)


def test_growth_of_l1_is_shown_and_a_failure_names_the_buffer(repository):
    repository.edit("kernel.py", "depth=140", "depth=626")
    shown = gate(*BASE, status=0)
    assert "grew from 21% of l1 to 92%" in shown and "+995,328" in shown
    failed = gate(*BASE, "--limit", "l1=1M", status=1)
    assert "+995,328  l1  held (kernel.py:4)" in failed
    assert "1,282,048  l1  held (kernel.py:4)" in gate("--limit", "l1=1M", status=1)


def test_l1_has_budgets_of_its_own(repository):
    def settle(settings):
        repository.write({"kernel.py": SMALL, "ttc.toml": f"[gate]\nprofiles='off'\n{settings}"})
        repository.commit()
        repository.git("branch", "--force", "main")
        repository.edit("kernel.py", "depth=140", "depth=626")

    settle("max-growth = 0\nmin-headroom = '10%'\nmax-l1-growth = 995_328")
    assert "sets a budget" not in gate(*BASE, status=0)
    settle("max-l1-growth = '50%'")
    failed = gate(*BASE, status=1)
    assert "l1 grew by 995,328 bytes, from 286,752, and max-l1-growth is 50%" in failed
    assert "+995,328  l1  held (kernel.py:4)" in failed
    repository.commit("Deepen\n\nSize-Waiver: it hides the latency")
    assert "waived small" in gate(*BASE, status=0)
    settle("min-l1-headroom = '10%'")
    repository.commit("Deepen\n\nSize-Waiver: it hides the latency")
    for mode in (), BASE:
        assert "tight small" in gate(*mode, status=1)


@MODES
def test_the_defaults_of_a_kernel_are_gated_though_its_sweep_leaves_them_out(repository, mode):
    kernel = "def big(*, N: t.Const[int] = 900):\n    staging = t.CB(t.bf16, depth=N)\n"
    repository.write({"a.py": f"import ttc as t\n@t.sweep(N=[1])\n@t.kernel\n{kernel}"})
    repository.commit()
    assert "over big[N=900]" in gate(*mode, status=1)
    repository.edit("a.py", " = 900", "")
    gate(*mode, status=0)


@MODES
def test_kernels_outside_the_globs_or_in_git_lfs_are_listed(repository, mode):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    settings = "[gate]\nprofiles = 'off'\nkernels = ['k*.py']\n"
    repository.write({"ttc.toml": settings, "a.py": BIG, "kept.py": pointer})
    repository.write({"host.py": "import ttc, functools\n@functools.cache\ndef f(): pass\n"})
    repository.commit()
    repository.git("branch", "--force", "main")
    shown = gate(*mode, status=0)
    assert "outside the `kernels` setting: a.py\n" in shown and "Git LFS: kept.py\n" in shown


@MODES
def test_a_kernel_in_a_script_or_a_notebook_is_listed(repository, mode):
    notebook = json.dumps({"cells": [{"source": BIG.splitlines(keepends=True)}]}, indent=1)
    repository.write({"bin/tool": BIG, "a.pyw": BIG, "b.ipynb": notebook, "README.md": BIG})
    repository.commit()
    assert "does not end in .py: a.pyw, b.ipynb, bin/tool\n" in gate(*mode, status=0)


def test_a_partial_clone_fetches_its_python_at_once(repository, tmp_path, monkeypatch):
    repository.git("checkout", "--quiet", "main")
    repository.write({f"{n}.{kind}": f"# {kind} {n}" for n in range(9) for kind in ("py", "txt")})
    repository.commit()
    repository.git("config", "uploadpack.allowFilter", "true")
    source = repository.root.as_uri()
    repository.git("clone", "--quiet", "--filter=blob:none", "--branch=work", source, "../partial")
    monkeypatch.chdir(tmp_path / "partial")
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    gate("--base", "origin/main", status=0)
    assert (tmp_path / "trace").read_text().count("built-in: git upload-pack") == 1
    repository.root.rename(tmp_path / "away")
    assert "E0703" in gate("--base", "origin/main", status=2)


@MODES
def test_the_push_hook_checks_what_is_pushed(repository, monkeypatch, mode):
    repository.write({"a.py": BIG})
    repository.commit()
    repository.git("checkout", "--quiet", "main")
    gate(*mode, status=0)
    monkeypatch.setenv("PRE_COMMIT_TO_REF", "work")
    assert "over big" in gate(*mode, status=1)


def test_the_commit_hook_stops_a_kernel_whose_helper_is_untracked(repository, monkeypatch):
    repository.write({"sizes.py": "DEPTH = 2\n"})
    repository.write({"kernel.py": "from sizes import DEPTH\n" + SMALL.replace("140", "DEPTH")})
    assert "imports sizes.py, which is not tracked" in gate(status=0)
    monkeypatch.setenv("PRE_COMMIT", "1")
    gate(status=2)


def test_a_waiver_survives_a_squash(repository):
    repository.commit(
        "Both (#7)\n\n* Unroll\n\nSize-Waiver: twice as\n  fast\n\n* Tidy\n\nSee above."
    )
    assert ": twice as fast\n" in gate(*BASE, status=0)


def test_a_stack_that_overflows_names_its_frames(project):
    report = ttc("gate", "--json", "--profile", "off", "-DN=1", "--limit", "ncrisc.stack=8").json
    (row,) = (row for row in report["rows"] if row["verdict"] == "over")
    assert 0 < sum(line["used"] for line in row["lines"]) <= row["used"]
    assert "call_kernel (firmware)" in {line["label"] for line in row["lines"]}
