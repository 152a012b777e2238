"""Whatever a repository looks like, a kernel that `ttc build` fails on never passes in silence."""

import random

import pytest

from support.command import ttc

GOOD = "import ttc\n@ttc.kernel\ndef good():\n    held = ttc.CB(ttc.bf16)\n"
SHARED = {
    "names.py": "import ttc as t\nop = t.kernel\n",
    "again.py": "from names import op as make, t\n",
}
# How a file reaches the decorator, and what it then calls it.
IMPORTS = [
    ("import ttc as t", "t.kernel"),
    ("import ttc as t", "t.kernel(grid=(1, 1))"),
    ("import ttc as t; from ttc import kernel as k", "k"),
    ("from names import op, t", "op"),
    ("from again import (\n    make,\n    t,\n)", "make"),
    ("import again as a; from names import t", "a.make"),
    ("import ttc as t\nalias = t.kernel", "alias"),
    ("try:\n    import ttc as t\nexcept ImportError:\n    t = None", "t.kernel"),
]
FLAWS = [
    "{mark}\ndef bad():\n    held = t.CB(t.bf16, depth=900)\n",
    "{mark}\ndef bad():\n    held = missing\n",
    "{mark}\ndef bad(:\n",
    "@t.sweep(N=[1])\n{mark}\ndef bad(*, N: t.Const[int] = 900):\n    b = t.CB(t.bf16, depth=N)\n",
    "{mark}\ndef fine(): pass\n{mark}\ndef bad():\n    held = t.CB(t.bf16, depth=900)\n",
    "{mark}\nasync def bad(): pass\n",
    "if True:\n    {mark}\n    def bad():\n        held = t.CB(t.bf16, depth=900)\n",
    "def bad():\n    held = t.CB(t.bf16, depth=900)\nbad = {maker}(bad)\n",
    "from absent import N\n{mark}\ndef bad():\n    held = t.CB(t.bf16, depth=N)\n",
]
FOLDERS = ["", "ops/", "ops/deep/", ".hidden/", "with space/", "é/", "build/", "venv/", "[x]/"]
ENCODINGS = ["utf-8"] * 3 + ["utf-8-sig", "utf-16"]
GLOBS = [None, None, ["**/*.py"], ["good.py", "ops"], ["good.py"]]


def ignore(project, name):
    project.write({".gitignore": "bad*\nbuild/\n"})


def leave_out_of_the_checkout(project, name):
    project.commit()
    project.git("sparse-checkout", "set", "--no-cone", "/good.py", "/ttc.toml")


def put_behind_a_link(project, name):
    (project.root / name).rename(project.root / "contents.txt")
    (project.root / name).symlink_to(project.root.joinpath("contents.txt"))
    project.git("add", "--all")


def call_it_an_environment(project, name):
    project.write({f"{name.rpartition('/')[0] or 'venv'}/pyvenv.cfg": ""})


def mark_as_generated(project, name):
    project.write({".gitattributes": "bad* binary export-ignore\n"})


HIDINGS = [None, ignore, leave_out_of_the_checkout, put_behind_a_link]
HIDINGS += [call_it_an_environment, mark_as_generated]


@pytest.mark.parametrize("seed", range(16))
def test_a_kernel_that_does_not_build_fails_the_gate_or_is_listed(project, seed):
    pick = random.Random(seed).choice
    (project.root / "kernel.py").unlink()
    globs = pick(GLOBS)
    settings = "[gate]\nprofiles = 'off'\n" + (f"kernels = {globs}\n" if globs else "")
    project.write({"good.py": GOOD, "ops/good.py": GOOD, "ttc.toml": settings, **SHARED})
    project.branch()

    (imports, maker), name = pick(IMPORTS), f"{pick(FOLDERS)}bad.py"
    text = f"{imports}\n{pick(FLAWS).format(mark=f'@{maker}', maker=maker)}"
    project.write({name: ""})
    (project.root / name).write_text(text, pick(ENCODINGS), newline=pick(["\n", "\r\n", "\r"]))
    assert ttc("build", f"./{name}").status in (1, 2), text
    project.git("add", "--all")
    if hide := pick(HIDINGS):
        hide(project, name)
    project.commit()

    for mode in (), ("--base", "main"):
        outcome = ttc("gate", *mode, "--json")
        notes = outcome.json["notes"]
        is_listed = any("not checked" in note and name in note for note in notes)
        assert outcome.status in (1, 2) or (outcome.status == 0 and is_listed), (name, text, hide)
