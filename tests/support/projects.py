"""A small project in the current folder, with a cache of its own and perhaps a repository."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from support.command import ttc
from ttc.cache.store import Store
from ttc.pipeline.builder import Builder

KERNEL = """\
import ttc
from helpers import BLOCK, scale

STEP = 3


@ttc.sweep(N=[1, 2])
@ttc.kernel
def count(n: int, *, N: ttc.Const[int] = 1):
    flag = ttc.Semaphore()

    @ttc.reader
    def load():
        with ttc.zone("fill"):
            for i in ttc.unroll(range(BLOCK)):
                flag.set(scale(n) + i)

    @ttc.writer
    def save():
        assert n > 0
        print(n)
        with ttc.zone("mark"):
            flag.set(n * STEP + N)
"""
HELPERS = """\
BLOCK = 4


def scale(x):
    return x * 5
"""
TTC = (sys.executable, "-m", "ttc")


class Project:
    def __init__(self, root):
        self.root = root
        self.write({"kernel.py": KERNEL, "helpers.py": HELPERS})

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def git(self, *words):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        command = ["git", *identity, "-c", "commit.gpgsign=false", *words]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)

    def branch(self):
        """Commit what there is to `main`, and go on in a branch."""
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit("Base")
        self.git("checkout", "--quiet", "-b", "work")


def enter_project(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    project = Project(tmp_path / "project")
    monkeypatch.chdir(project.root)
    return project


def own_cache(folder, monkeypatch):
    """A cache that has the firmware, to save time, and nothing else."""
    shutil.copytree(_with_firmware(Path(os.environ["TTC_CACHE_DIR"]).parent), folder)
    monkeypatch.setenv("TTC_CACHE_DIR", str(folder))
    return Store(str(folder))


@cache
def _with_firmware(beside):
    folder = beside / f"ttc-firmware-{os.getpid()}"
    Builder(Store(str(folder))).firmware("wormhole")
    return folder


def build(*words, status=0):
    """The JSON of the one variant that `ttc build` gives, with its ELFs' bytes as `elfs`."""
    outcome = ttc("build", *words, "--json")
    assert outcome.status == status, outcome.out + outcome.err
    (variant,) = outcome.json["variants"]
    return variant | {"elfs": elfs(variant)}


def elfs(variant):
    return {core: Path(image["elf"]).read_bytes() for core, image in variant["cores"].items()}


def used(variant, name):
    return next(limit["used"] for limit in variant["limits"] if limit["name"] == name)


def in_new_process(*words, **environment):
    command = [*TTC, *map(str, words)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def imports_of(*words):
    """The modules that a command imports, in a new process."""
    done = in_new_process(*words, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0, done.stdout + done.stderr
    lines = (line for line in done.stderr.splitlines() if line.startswith("import time:"))
    return {line.rpartition("|")[2].strip() for line in lines}
