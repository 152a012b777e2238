"""Asking git. Nothing here changes the repository."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from ttc.diagnostics import Diagnostic, Error
from ttc.support import environment

WAIVER = "Size-Waiver"
# Not git's trailers, which are only a message's last paragraph: a squash joins several messages.
_WAIVER_LINE = re.compile(rf"^{WAIVER}[ \t]*:(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE | re.IGNORECASE)


class Waiver(NamedTuple):
    """A commit's trailer that allows growth."""

    commit: str
    reason: str


class Git(NamedTuple):
    """The git command, run in one repository."""

    root: str
    environment: Mapping[str, str] = {}

    def attempt(self, *words: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Run git, whose failure is the caller's to judge."""
        variables = environment.for_child(**self.environment, LC_ALL="C", GIT_TERMINAL_PROMPT="0")
        command = ["git", "--literal-pathspecs", "-c", "core.splitIndex=false", *words]
        try:
            return subprocess.run(
                command, cwd=self.root, env=variables, input=feed, capture_output=True
            )
        except FileNotFoundError:
            refuse("git is not installed", "the gate needs git 2.38 or later")

    def output(self, *words: str, feed: bytes = b"") -> bytes:
        """Run git, which must succeed."""
        done = self.attempt(*words, feed=feed)
        if done.returncode:
            refuse(f"git failed: {done.stderr.decode(errors='replace').strip()[:300]}")
        return done.stdout

    def line(self, *words: str) -> str:
        """The one line that git prints."""
        return os.fsdecode(self.output(*words)).removesuffix("\n")

    def names(self, *words: str) -> list[str]:
        """The names that git prints under `-z`."""
        return [os.fsdecode(name) for name in self.output(*words).split(b"\0") if name]


def repository(folder: str) -> Git | None:
    """The repository around a folder, if git is installed and there is one."""
    if not shutil.which("git"):
        return None
    done = Git(folder).attempt("rev-parse", "--show-toplevel")
    if done.returncode and b"not a git repository" in done.stderr:
        return None
    return Git(Git(folder).line("rev-parse", "--show-toplevel"))


def resolve(git: Git, base: str) -> str:
    """The commit that `base` names. A shallow clone is refused."""
    if git.line("rev-parse", "--is-shallow-repository") == "true":
        help = "run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
        refuse(f"this clone is shallow, so the merge with `{base}` cannot be trusted", help)
    commit = commit_of(git, base)
    if commit is None:
        remote = commit_of(git, f"origin/{base}")
        help = f"did you mean `origin/{base}`?" if remote else "fetch it, or see `git branch -a`"
        refuse(f"the base `{base}` is not a commit of this repository", help)
    return commit


def waivers(git: Git, commit: str, head: str = "HEAD") -> tuple[Waiver, ...]:
    """Those of the commits that the merge would add. A waiver needs a reason."""
    log = git.output(
        "log", "-z", "--no-show-signature", "--format=%h %B", f"{commit}..{head}", "--"
    )
    found = []
    for record in log.decode(errors="replace").split("\0"):
        reasons = (" ".join(text.split()) for text in _WAIVER_LINE.findall(record))
        found += [Waiver(record.partition(" ")[0], reason) for reason in reasons if reason]
    return tuple(found)


def commit_of(git: Git, name: str) -> str | None:
    """The commit that a name stands for, if it does."""
    done = git.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    commit = done.stdout.decode().strip()
    return commit if not done.returncode and commit.isalnum() else None


def refuse(message: str, help: str | None = None) -> NoReturn:
    """Stop, since git cannot give what the gate needs."""
    raise Error(Diagnostic("E0703", message, help=help))
