"""Finding the kernels of one tree, and the functions that only look like kernels."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.frontend.kernels import holds_kernel
from ttc.frontend.sources import Sources
from ttc.gate.globs import leads_into, matches
from ttc.gate.imports import reaching_ttc, text_of
from ttc.gate.lookalikes import Lookalike, find_lookalikes
from ttc.gate.trees import LINKED_FOLDER, Tree
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.products import Job
from ttc.pipeline.source import Target, read

Kernel = tuple[str, str]
"""A file, from the root of its tree, and a kernel's name."""

_SIGN_OF_A_KERNEL = re.compile(r"ttc|@[\w.]*\bkernel\b")
# An unfamiliar decorator, `k = wrap(k)`, or a call of `kernel`.
_MAY_DECORATE = re.compile(
    r"^[ \t\f]*@(?!property$|classmethod$|staticmethod$|pytest\.)|^(\w+) *=.*\(\1\)|\bkernel\(",
    re.MULTILINE,
)
_LFS_POINTER = "version https://git-lfs."


class Survey(NamedTuple):
    """What one tree holds to be built."""

    tree: Tree
    files: tuple[str, ...]
    """Those that hold a kernel, or look as if they should but cannot be read."""
    kernels: Mapping[Kernel, list[Job]]
    """A job for each variant."""
    lookalikes: tuple[Lookalike, ...]
    problems: tuple[Diagnostic, ...]
    unseen: Mapping[str, str]
    """Of the tree's, those that the globs reach."""
    makers: set[str]
    """The decorators of its kernels, as they are written."""


def survey(
    tree: Tree,
    globs: Sequence[str] | None,
    options: Options,
    builder: Builder,
    base: Survey | None = None,
) -> Survey:
    """The kernels in the files that the globs match; with None, in every file.

    What marked a kernel on the `base` is still looked for, in case it has merely been broken.
    """

    def covers(file: str) -> bool:
        return globs is None or any(matches(glob, file) for glob in globs)

    files, problems = [], []
    kernels: dict[Kernel, list[Job]] = {}
    lookalikes: list[Lookalike] = []
    unseen = {
        path: cause
        for path, cause in tree.unseen.items()
        if (any(leads_into(x, path) for x in globs) if globs else cause != LINKED_FOLDER)
    }
    related = reaching_ttc(tree.root, (*tree.files, *tree.untracked))
    known, were_kernels = (base.makers, base.files) if base else (set(), ())
    makers = set[str]()
    for file in filter(covers, tree.files):
        text = text_of(tree.root, file)
        if text.startswith(_LFS_POINTER):
            unseen[file] = "kept in Git LFS"
            continue
        is_marked = "kernel" in text and "@" in text
        if not (is_marked or file in related or file in were_kernels):
            continue
        target = Target(os.path.join(tree.root, file))
        is_sure = file in were_kernels or (is_marked and _SIGN_OF_A_KERNEL.search(text))
        try:
            sources = Sources(Path(target.path))
            if holds_kernel(sources):
                is_sure = True
                for job in variants_of(builder, target, options):
                    kernels.setdefault((file, str(job.target.kernel)), []).append(job)
                files.append(file)
        except Error as error:
            if is_sure:  # the gate fails closed
                files.append(file)
                problems.append(in_repository(error.diagnostic, tree))
            elif file in related:
                unseen[file] = "unreadable as Python"
            continue
        for found in find_lookalikes(file, sources, known):
            if found.nested or (file, found.name) not in kernels:
                lookalikes.append(found)
            else:
                makers.add(found.maker)
    return Survey(tree, tuple(files), kernels, tuple(lookalikes), tuple(problems), unseen, makers)


def outside_globs(tree: Tree, globs: Sequence[str]) -> list[str]:
    """The files that hold a kernel, or may, and that none of the globs matches."""

    def may_hold_kernel(file: str) -> bool:
        if not _MAY_DECORATE.search(text_of(tree.root, file)):  # which saves parsing most
            return False
        try:
            sources = Sources(Path(tree.root, file))
            return holds_kernel(sources) or bool(find_lookalikes(file, sources, ()))
        except Error:
            return True

    related = reaching_ttc(tree.root, (*tree.files, *tree.untracked)).intersection(tree.files)
    unseen = {path for path in tree.unseen if path.endswith(".py")}
    others = (x for x in sorted(related | unseen) if not any(matches(glob, x) for glob in globs))
    return [file for file in others if file in unseen or may_hold_kernel(file)]


def variants_of(builder: Builder, target: Target, options: Options) -> list[Job]:
    """Those of each kernel's sweep, and the one that it is with no constants given."""
    jobs = builder.plan(target, options._replace(sweep=True))
    for kernel in dict.fromkeys(job.target for job in jobs):
        with suppress(Error):  # a constant need have no default
            (default,) = builder.plan(kernel, options._replace(sweep=False))
            jobs += [default] if repr(default) not in map(repr, jobs) else []
    return jobs


def in_repository(diagnostic: Diagnostic, tree: Tree) -> Diagnostic:
    """Name files from the root, and quote their lines now: the tree may be a temporary one."""
    root = tree.root + os.sep

    def moved(span: Span) -> Span:
        path = os.path.abspath(span.file)
        if not path.startswith(root):
            return span
        lines = (read(path) or b"").decode(errors="replace").splitlines()
        source = span.source or "".join(lines[span.line - 1 : span.line] if span.line else [])
        return span._replace(file=path.removeprefix(root), source=source)

    return diagnostic._replace(
        message=diagnostic.message.replace(root, ""),
        span=diagnostic.span and moved(diagnostic.span),
        related=tuple(label._replace(span=moved(label.span)) for label in diagnostic.related),
    )
