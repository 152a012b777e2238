"""The two trees that the gate compares, taken from git without changing the repository.

The work tree is snapshotted through a private index, and it and the merge are written to a private
object folder. So the index, the refs and the objects of the repository are only ever read.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from ttc.diagnostics import Diagnostic, Error
from ttc.gate.settings import FILES
from ttc.pipeline.source import MAX_FILE_BYTES
from ttc.support import environment

WAIVER = "Size-Waiver"
LINKED_FOLDER = "behind a link to another folder"
_LINK, _SUBMODULE = "120000", "160000"
# Not git's trailers, which are only a message's last paragraph: a squash joins several messages.
_WAIVER_LINE = re.compile(rf"^{WAIVER}[ \t]*:(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE | re.IGNORECASE)
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "ttc gate"), ("EMAIL", "gate@ttc.invalid"))
}


class Tree(NamedTuple):
    root: str
    files: tuple[str, ...]
    """The Python files, from the root, with forward slashes."""
    unseen: Mapping[str, str] = {}
    """The paths that may hold kernels but cannot be looked into, and why."""
    untracked: tuple[str, ...] = ()
    """Python files that lie beneath the root, and are no part of the tree."""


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
    modes: dict[str, str] = {}
    if git:
        records = (record.split("\t", 1) for record in git.names("ls-files", "-z", "--stage"))
        modes = {name: details.split()[0] for details, name in records}
        modes |= dict.fromkeys(_untracked(git, paths) if paths else (), "")
    else:
        for folder, folders, files in os.walk(root):
            hidden = [f for f in folders if f[0] == "." or _is_environment(os.path.join(folder, f))]
            folders[:] = set(folders) - set(hidden)
            for path in (os.path.join(folder, name) for name in (*files, *folders)):
                name = os.path.relpath(path, root).replace(os.sep, "/")
                modes[name] = _LINK if os.path.islink(path) else ""
    others = tuple(name for name in _untracked(git, ()) if name not in modes) if git else ()
    return _tree(root, modes)._replace(untracked=others)


def is_sparse(git: Git) -> bool:
    """Whether a tracked file that a build may read has been left out of the work tree."""
    skipped = (record[2:] for record in git.names("ls-files", "-z", "-t") if record[0] == "S")
    return any(_is_wanted(x) and not os.path.lexists(os.path.join(git.root, x)) for x in skipped)


def pushed_commit(git: Git) -> str | None:
    """What pre-commit's push hook is asked about, if that is not what the work tree holds."""
    name = environment.PUSHED.text or environment.PUSHED_BRANCH.text
    commit = _commit_of(git, name) if name else None
    return commit if commit and git.attempt("diff", "--quiet", commit, "--").returncode else None


def snapshot(git: Git, pushed: str | None, paths: Sequence[str], scratch: str) -> Tree:
    """Write the pushed commit, or else the whole of the work, beneath `scratch`."""
    private = _private(git, scratch)
    return extract(private, pushed or _write_work(private, paths), os.path.join(scratch, "work"))


def merge(git: Git, base: str, pushed: str | None, paths: Sequence[str], scratch: str) -> Merge:
    """Write the base, and the pushed commit or else the work merged into it, beneath `scratch`."""
    commit = resolve(git, base)
    head = pushed or _commit_of(git, "HEAD")
    if head is None or git.attempt("merge-base", commit, head).returncode:
        _refuse(f"HEAD and `{base}` have no history in common", "is that the right base?")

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
    changes_code = any(_is_code(tree, name) for tree in (old, new) for name in changed)
    waived = waivers(git, commit, head)
    return Merge(old, new, commit, renames, changes_code, waived, merged == work)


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


def extract(git: Git, tree: str, root: str) -> Tree:
    """Write what a build can read: Python files, settings, and the links that may lead to them."""
    blobs, modes = {}, {}
    for record in git.names("ls-tree", "-r", "-z", "--full-tree", tree):
        details, _, name = record.partition("\t")
        mode, kind, digest = details.split()
        if not {"", ".", "..", ".git"} & set(name.lower().replace("\\", "/").split("/")):
            modes[name] = mode
            if kind == "blob":
                blobs[name] = _Blob(mode == _LINK, name, digest)

    os.makedirs(os.path.join(root, ".git"))  # marks the root, which imports are resolved from
    wanted = set(filter(_is_wanted, blobs))
    links = {name for name, blob in blobs.items() if blob.is_link}
    large = _write(git, root, [blobs[name] for name in wanted | links])
    paths = (os.path.join(root, name) for name in links)
    for path in [p for p in paths if os.path.islink(p) and not _stays_within(root, p)]:
        os.unlink(path)
        os.symlink(os.path.basename(path), path)  # still there, but it leads nowhere
    ends = {_resolved(root, name) for name in wanted & links}
    large += _write(git, root, [blobs[name] for name in (ends & blobs.keys()) - wanted - links])

    for name in set(large) & set(FILES):
        _refuse(f"{name} has more than the {MAX_FILE_BYTES:,} bytes that the gate reads")
    # A link to what is tracked but was not written leads to no Python.
    folders = {name.rpartition("/")[0] for name in blobs}
    tracked = (blobs.keys() - links) | folders
    idle = {name for name in links - wanted if _resolved(root, name) in tracked}
    idle = {name for name in idle if not os.path.isdir(os.path.join(root, name))}
    found = _tree(root, {name: mode for name, mode in modes.items() if name not in idle})
    return found._replace(unseen={**found.unseen, **dict.fromkeys(large, "too large to build")})


def _tree(root: str, modes: Mapping[str, str]) -> Tree:
    files, unseen = [], {}
    for name, mode in sorted(modes.items()):
        path = os.path.join(root, name)
        if mode == _SUBMODULE:
            unseen[name] = "in a submodule"
        elif name.endswith(".py") and os.path.isfile(path):
            files.append(name)
        elif mode == _LINK and os.path.isdir(path) and _stays_within(root, path):
            unseen[name] = LINKED_FOLDER
        elif mode == _LINK and os.path.lexists(path) and not os.path.isfile(path):
            unseen[name] = "behind a link that leaves the repository or leads nowhere"
    return Tree(root, tuple(files), unseen)


def _is_wanted(name: str) -> bool:
    return name.endswith(".py") or name in FILES


def _sizes(git: Git, blobs: Sequence[_Blob]) -> dict[_Blob, int]:
    feed = "".join(f"{blob.digest}\n" for blob in blobs).encode()
    if blobs and git.attempt("config", "--get-regexp", r"^remote\..*\.promisor$").stdout:
        # A partial clone fetches what `cat-file` lacks one blob at a time, but this all at once.
        git.output("pack-objects", "--quiet", "--window=0", "--stdout", feed=feed)
    sizes = git.output("cat-file", "--batch-check=%(objectsize)", feed=feed).splitlines()
    for blob, size in zip(blobs, sizes, strict=True):
        if not size.isdigit():
            _refuse(f"this clone lacks the contents of {blob.name}", "let git reach its remote")
    return dict(zip(blobs, map(int, sizes), strict=True))


def _write(git: Git, root: str, blobs: Sequence[_Blob]) -> list[str]:
    """Gives the names of those that are too large, and are left out."""
    sizes = _sizes(git, blobs)
    blobs = sorted(blob for blob in blobs if sizes[blob] <= MAX_FILE_BYTES)
    # Links come last, so that nothing is written through one.
    feed = "".join(f"{blob.digest}\n" for blob in blobs).encode()
    batch, offset = git.output("cat-file", "--batch", feed=feed) if blobs else b"", 0
    for blob in blobs:
        (is_link, name, _), size = blob, sizes[blob]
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
    return [blob.name for blob, size in sizes.items() if size > MAX_FILE_BYTES]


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
    """Python files that are neither tracked nor ignored, nor part of a virtual environment."""
    names = git.names("ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
    environments = tuple(x.removesuffix("pyvenv.cfg") for x in names if x.endswith("/pyvenv.cfg"))
    return [name for name in names if name.endswith(".py") and not name.startswith(environments)]


def _write_work(private: Git, paths: Sequence[str]) -> str:
    """The tree of the tracked files as they are now, and of any others that `paths` name."""
    private.output("add", "--update")
    if paths and (extra := _untracked(private, paths)):
        private.output("add", "--sparse", "--", *extra)
    return private.line("write-tree")


def _is_environment(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, "pyvenv.cfg"))


def _stays_within(root: str, path: str) -> bool:
    return f"{os.path.realpath(path)}{os.sep}".startswith(f"{os.path.realpath(root)}{os.sep}")


def _refuse(message: str, help: str | None = None) -> NoReturn:
    raise Error(Diagnostic("E0703", message, help=help))
