"""The two trees that the gate compares, taken from git without changing the repository.

The work tree is snapshotted through a private index, and it and the merge are written to a private
object folder. So the index, the refs and the objects of the repository are only ever read.
"""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Error
from ttc.gate.git import Git, Waiver, commit_of, refuse, resolve, waivers
from ttc.gate.trees import Tree, extract, is_code, untracked_files
from ttc.support import environment

_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "ttc gate"), ("EMAIL", "gate@ttc.invalid"))
}


class Merge(NamedTuple):
    """The base, and what it would become with the change."""

    base: Tree
    merged: Tree
    commit: str
    """The base's."""
    renames: Mapping[str, str]
    """From a file's path in the merge to its path on the base."""
    changes_code: bool
    waivers: tuple[Waiver, ...]
    is_work_tree: bool
    """Whether the merge has just what the work tree has, as when the base has not moved."""


def pushed_commit(git: Git) -> str | None:
    """What pre-commit's push hook is asked about, if that is not what the work tree holds."""
    name = environment.PUSHED.text or environment.PUSHED_BRANCH.text
    commit = commit_of(git, name) if name else None
    return commit if commit and git.attempt("diff", "--quiet", commit, "--").returncode else None


def snapshot(git: Git, pushed: str | None, paths: Sequence[str], scratch: str) -> Tree:
    """Write the pushed commit, or else the whole of the work, beneath `scratch`."""
    private = _private(git, scratch)
    return extract(private, pushed or _write_work(private, paths), os.path.join(scratch, "work"))


def merge(git: Git, base: str, pushed: str | None, paths: Sequence[str], scratch: str) -> Merge:
    """Write the base, and the pushed commit or else the work merged into it, beneath `scratch`."""
    commit = resolve(git, base)
    head = pushed or commit_of(git, "HEAD")
    if head is None or git.attempt("merge-base", commit, head).returncode:
        refuse(f"HEAD and `{base}` have no history in common", "is that the right base?")

    private = _private(git, scratch)
    work = _write_work(private, paths)
    tip = pushed or private.line("commit-tree", "--no-gpg-sign", "-p", head, "-m", "work", work)
    merged = _merge_trees(private, base, commit, tip)

    words = iter(private.names("diff-tree", "-r", "-z", "-M", "--name-status", commit, merged))
    changed, renames = [], {}
    for status in words:
        changed.append(next(words))
        if status.startswith("R"):
            changed.append(next(words))
            renames[changed[-1]] = changed[-2]
    old = extract(private, commit, os.path.join(scratch, "base"))
    new = extract(private, merged, os.path.join(scratch, "merged"))
    changes_code = any(is_code(tree, name) for tree in (old, new) for name in changed)
    waived = waivers(git, commit, head)
    return Merge(old, new, commit, renames, changes_code, waived, merged == work)


def _private(git: Git, scratch: str) -> Git:
    index, objects = os.path.join(scratch, "index"), os.path.join(scratch, "objects")
    own_index, own_objects = (
        os.path.join(git.root, git.line("rev-parse", "--git-path", name))
        for name in ("index", "objects")
    )
    if os.path.exists(own_index):
        shutil.copy2(own_index, index)  # with its time, by which git tells which files to reread
    os.makedirs(os.path.join(objects, "info"))
    with open(os.path.join(objects, "info", "alternates"), "wb") as stream:
        stream.write(os.fsencode(own_objects) + b"\n")
    return Git(git.root, {"GIT_INDEX_FILE": index, "GIT_OBJECT_DIRECTORY": objects, **_IDENTITY})


def _merge_trees(git: Git, base: str, commit: str, work: str) -> str:
    done = git.attempt("merge-tree", "--write-tree", "-z", "--name-only", commit, work)
    tree, *files = os.fsdecode(done.stdout).partition("\0\0")[0].rstrip("\0").split("\0")
    if done.returncode == 1 and tree:
        message = f"the work conflicts with `{base}` in {', '.join(files[:5]) or 'its file names'}"
        help = f"merge or rebase onto `{base}`, then run the gate again"
        raise Error(Diagnostic("E0704", message, help=help))
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()[:200]
        refuse(f"git cannot merge: {cause}", "the gate needs git 2.38 or later")
    return tree


def _write_work(private: Git, paths: Sequence[str]) -> str:
    """The tree of the tracked files as they are now, and of any others that `paths` name."""
    private.output("add", "--update")
    if paths and (extra := untracked_files(private, paths)):
        private.output("add", "--sparse", "--", *extra)
    return private.line("write-tree")
