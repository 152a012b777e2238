"""Runs the examples of the README and of docs/, each page in a scratch folder of its own.

A `python` block whose first line is `# name.py` is saved as that file, and any other is run. In a
`console` block each `$` line is run, and the lines below it must appear in its output, in order;
`...` stands for anything. A command that should fail ends in `# exit N`. After one that ends in
`# figures vary`, any number stands for any other.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def page_id(page):
    return page.name


def run(command, folder):
    environment = os.environ | {
        "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"])),
        "COLUMNS": "100",
        "GIT_CONFIG_GLOBAL": os.devnull,
        **{f"GIT_{who}_NAME": "Reader" for who in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{who}_EMAIL": "reader@example.com" for who in ("AUTHOR", "COMMITTER")},
    }
    for name in ("TT_METAL_SIMULATOR", "TT_METAL_LOGS_PATH", "GITHUB_ACTIONS", "FORCE_COLOR"):
        environment.pop(name, None)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 600}
    return subprocess.run(command, shell=True, cwd=folder, env=environment, **options)


def check_session(session, folder):
    for exchange in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, *promised = exchange.splitlines()
        status = re.search(r"# exit (\d+)$", command)
        done = run(command, folder)
        assert done.returncode == (int(status[1]) if status else 0), f"{command}\n{done.stdout}"
        lines = iter(" ".join(line.split()) for line in done.stdout.splitlines())
        for line in promised:
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
            if command.endswith("# figures vary"):
                pattern = re.sub(r"\d[\d,]*(\\\.\d+)?", lambda _: r"[\d,.]+", pattern)
            assert any(re.search(pattern, found) for found in lines), f"{line}\n{done.stdout}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=page_id
)
def test_the_examples_work_as_shown(page, tmp_path):
    for name in ("kernels", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for number, (language, text) in enumerate(BLOCK.findall(page.read_text())):
        if language == "console":
            check_session(text, tmp_path)
        elif named := re.match(r"# ([\w/]+\.py)\n", text):
            (tmp_path / named[1]).write_text(text)
        else:
            (tmp_path / f"example_{number}.py").write_text(text)
            check_session(f"$ python example_{number}.py", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_the_files_that_a_page_names_exist(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    folders = "jit|firmware|kernels|linker_scripts|benchmarks|examples|tests"
    named = re.findall(rf"[` ]((?:{folders})/[\w./]*)[` ]", prose)
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
