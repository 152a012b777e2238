"""A tree of files for the gate to look at: the work tree, or one of git's written to a folder."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ttc.gate.git import Git, refuse
from ttc.gate.settings import FILES
from ttc.pipeline.source import MAX_FILE_BYTES

LINKED_FOLDER = "behind a link to another folder"
_LINK, _SUBMODULE = "120000", "160000"


class Tree(NamedTuple):
    """The Python files under one root."""

    root: str
    files: tuple[str, ...]
    """The Python files, from the root, with forward slashes."""
    unseen: Mapping[str, str] = {}
    """The paths that may hold kernels but cannot be looked into, and why."""
    untracked: tuple[str, ...] = ()
    """Python files that lie beneath the root, and are no part of the tree."""


class _Blob(NamedTuple):
    is_link: bool
    name: str
    digest: str


def work_tree(git: Git | None, root: str, paths: Sequence[str]) -> Tree:
    """The tracked files, and any others that `paths` name. With no repository, all of them."""
    modes: dict[str, str] = {}
    if git:
        records = (record.split("\t", 1) for record in git.names("ls-files", "-z", "--stage"))
        modes = {name: details.split()[0] for details, name in records}
        modes |= dict.fromkeys(untracked_files(git, paths) if paths else (), "")
    else:
        for folder, folders, files in os.walk(root):
            hidden = [f for f in folders if f[0] == "." or _is_environment(os.path.join(folder, f))]
            folders[:] = set(folders) - set(hidden)
            for path in (os.path.join(folder, name) for name in (*files, *folders)):
                name = os.path.relpath(path, root).replace(os.sep, "/")
                modes[name] = _LINK if os.path.islink(path) else ""
    others = tuple(name for name in untracked_files(git, ()) if name not in modes) if git else ()
    return _tree(root, modes)._replace(untracked=others)


def is_sparse(git: Git) -> bool:
    """Whether a tracked file that a build may read has been left out of the work tree."""
    skipped = (record[2:] for record in git.names("ls-files", "-z", "-t") if record[0] == "S")
    return any(_is_wanted(x) and not os.path.lexists(os.path.join(git.root, x)) for x in skipped)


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
        refuse(f"{name} has more than the {MAX_FILE_BYTES:,} bytes that the gate reads")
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
            refuse(f"this clone lacks the contents of {blob.name}", "let git reach its remote")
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


def is_code(tree: Tree, name: str) -> bool:
    """Whether a file is one that `extract` wrote, and not for the settings."""
    settings = {_resolved(tree.root, file) for file in FILES}
    written = os.path.lexists(os.path.join(tree.root, name))
    return written and _resolved(tree.root, name) not in settings


def untracked_files(git: Git, paths: Sequence[str]) -> list[str]:
    """Python files that are neither tracked nor ignored, nor part of a virtual environment."""
    names = git.names("ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
    environments = tuple(x.removesuffix("pyvenv.cfg") for x in names if x.endswith("/pyvenv.cfg"))
    return [name for name in names if name.endswith(".py") and not name.startswith(environments)]


def _is_environment(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, "pyvenv.cfg"))


def _stays_within(root: str, path: str) -> bool:
    return f"{os.path.realpath(path)}{os.sep}".startswith(f"{os.path.realpath(root)}{os.sep}")
