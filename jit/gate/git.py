"""The two trees that the gate compares, taken from git without changing the repository.

The work tree is snapshotted through a private index, and it and the merge are written to a private
object folder. So the index, the refs and the objects of the repository are only ever read.
"""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from ttc.diagnostics import Diagnostic, Error
from ttc.gate.settings import FILES
from ttc.pipeline.source import MAX_FILE_BYTES
from ttc.support import environment

WAIVER = "Size-Waiver"
_LINK = "120000"
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "ttc gate"), ("EMAIL", "gate@ttc.invalid"))
}


class Tree(NamedTuple):
    root: str
    files: tuple[str, ...]
    """The Python files, from the root, with forward slashes."""


class Waiver(NamedTuple):
    commit: str
    reason: str


class Merge(NamedTuple):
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


class _Blob(NamedTuple):
    is_link: bool
    name: str
    digest: str
    size: int


class Git(NamedTuple):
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
            _refuse("git is not installed", "the gate needs git 2.38 or later")

    def output(self, *words: str, feed: bytes = b"") -> bytes:
        """Run git, which must succeed."""
        done = self.attempt(*words, feed=feed)
        if done.returncode:
            _refuse(f"git failed: {done.stderr.decode(errors='replace').strip()[:300]}")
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


def work_tree(git: Git | None, root: str, paths: Sequence[str]) -> Tree:
    """The tracked files, and any others that `paths` name. With no repository, all of them."""
    if git:
        names = [*git.names("ls-files", "-z"), *_untracked(git, paths)]
    else:
        names = []
        for folder, folders, files in os.walk(root):
            hidden = [f for f in folders if f[0] == "." or _is_environment(os.path.join(folder, f))]
            folders[:] = set(folders) - set(hidden)
            names += [os.path.relpath(os.path.join(folder, file), root) for file in files]
    present = {n for n in names if n.endswith(".py") and os.path.isfile(os.path.join(root, n))}
    return Tree(root, tuple(sorted(name.replace(os.sep, "/") for name in present)))


def merge(git: Git, base: str, paths: Sequence[str], scratch: str) -> Merge:
    """Write the base, and the work merged into it, beneath `scratch`."""
    commit = resolve(git, base)
    head = _commit_of(git, "HEAD")
    if head is None or git.attempt("merge-base", commit, head).returncode:
        _refuse(f"HEAD and `{base}` have no history in common", "is that the right base?")

    private = _private(git, scratch)
    private.output("add", "--update")
    if extra := _untracked(git, paths):
        private.output("add", "--", *extra)
    work = private.line("write-tree")
    snapshot = private.line("commit-tree", "--no-gpg-sign", "-p", head, "-m", "work", work)
    merged = _merge_trees(private, base, commit, snapshot)

    words = iter(private.names("diff-tree", "-r", "-z", "-M", "--name-status", commit, merged))
    changed, renames = [], {}
    for status in words:
        changed.append(next(words))
        if status.startswith("R"):
            changed.append(next(words))
            renames[changed[-1]] = changed[-2]
    old = extract(private, commit, os.path.join(scratch, "base"))
    new = extract(private, merged, os.path.join(scratch, "merged"))
    changes_code = any(_is_code(tree, name) for tree in (old, new) for name in changed)
    return Merge(old, new, commit, renames, changes_code, waivers(git, commit), merged == work)


def resolve(git: Git, base: str) -> str:
    """The commit that `base` names. A shallow clone is refused."""
    if git.line("rev-parse", "--is-shallow-repository") == "true":
        help = "run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
        _refuse(f"this clone is shallow, so the merge with `{base}` cannot be trusted", help)
    commit = _commit_of(git, base)
    if commit is None:
        remote = _commit_of(git, f"origin/{base}")
        help = f"did you mean `origin/{base}`?" if remote else "fetch it, or see `git branch -a`"
        _refuse(f"the base `{base}` is not a commit of this repository", help)
    return commit


def waivers(git: Git, commit: str) -> tuple[Waiver, ...]:
    """Those of the commits that the merge would add. A waiver needs a reason."""
    layout = f"--format=%h%n%(trailers:key={WAIVER},valueonly,unfold)"
    log = git.output("log", "-z", "--no-show-signature", layout, f"{commit}..HEAD", "--")
    found = []
    for record in log.decode(errors="replace").split("\0"):
        name, *reasons = record.split("\n")
        found += [Waiver(name, reason.strip()) for reason in reasons if reason.strip()]
    return tuple(found)


def extract(git: Git, tree: str, root: str) -> Tree:
    """Write what a build can read: Python files, settings, and the links that may lead to them."""
    blobs = {}
    for record in git.names("ls-tree", "-r", "-z", "--long", "--full-tree", tree):
        details, _, name = record.partition("\t")
        mode, kind, digest, size = details.split()
        inside = not {"", ".", "..", ".git"} & set(name.lower().replace("\\", "/").split("/"))
        if kind == "blob" and inside:
            blobs[name] = _Blob(mode == _LINK, name, digest, int(size))

    os.makedirs(os.path.join(root, ".git"))  # marks the root, which imports are resolved from
    wanted = {name for name in blobs if name.endswith(".py") or name in FILES}
    links = {name for name, blob in blobs.items() if blob.is_link}
    _write(git, root, [blobs[name] for name in wanted | links])
    paths = (os.path.join(root, name) for name in links)
    for path in [p for p in paths if os.path.islink(p) and not _stays_within(root, p)]:
        os.unlink(path)
        os.symlink(os.path.basename(path), path)  # still there, but it leads nowhere
    ends = {_resolved(root, name) for name in wanted & links}
    _write(git, root, [blobs[name] for name in (ends & blobs.keys()) - wanted - links])

    files = (name for name in wanted if os.path.isfile(os.path.join(root, name)))
    return Tree(root, tuple(sorted(name for name in files if name.endswith(".py"))))


def _write(git: Git, root: str, blobs: Sequence[_Blob]) -> None:
    for blob in blobs:
        if blob.size > MAX_FILE_BYTES:
            _refuse(f"{blob.name} has {blob.size:,} bytes, more than the gate reads")
    blobs = sorted(blobs)  # links last, so that nothing is written through one
    feed = "".join(f"{blob.digest}\n" for blob in blobs).encode()
    batch, offset = git.output("cat-file", "--batch", feed=feed) if blobs else b"", 0
    for is_link, name, _, size in blobs:
        start = batch.index(b"\n", offset) + 1
        data, offset = batch[start : start + size], start + size + 1
        path = os.path.join(root, name)
        if not _stays_within(root, os.path.dirname(path)):
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not is_link:
            with open(path, "xb") as stream:
                stream.write(data)
        elif data and b"\0" not in data:
            os.symlink(os.fsdecode(data), path)


def _resolved(root: str, name: str) -> str:
    path = os.path.relpath(os.path.realpath(os.path.join(root, name)), os.path.realpath(root))
    return path.replace(os.sep, "/")


def _is_code(tree: Tree, name: str) -> bool:
    """Whether a file is one that `extract` wrote, and not for the settings."""
    settings = {_resolved(tree.root, file) for file in FILES}
    written = os.path.lexists(os.path.join(tree.root, name))
    return written and _resolved(tree.root, name) not in settings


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
        _refuse(f"git cannot merge: {cause}", "the gate needs git 2.38 or later")
    return tree


def _commit_of(git: Git, name: str) -> str | None:
    done = git.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    commit = done.stdout.decode().strip()
    return commit if not done.returncode and commit.isalnum() else None


def _untracked(git: Git, paths: Sequence[str]) -> list[str]:
    words = ("ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
    return [name for name in git.names(*words) if name.endswith(".py")] if paths else []


def _is_environment(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, "pyvenv.cfg"))


def _stays_within(root: str, path: str) -> bool:
    return f"{os.path.realpath(path)}{os.sep}".startswith(f"{os.path.realpath(root)}{os.sep}")


def _refuse(message: str, help: str | None = None) -> NoReturn:
    raise Error(Diagnostic("E0703", message, help=help))
