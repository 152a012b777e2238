"""Finding the kernels of one tree, and the functions that only look like kernels."""

import ast
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.frontend.kernels import holds_kernel
from ttc.frontend.sources import Sources
from ttc.gate.git import Tree
from ttc.gate.globs import matches
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.products import Job
from ttc.pipeline.source import Target, read

Kernel = tuple[str, str]
"""A file, from the root of its tree, and a kernel's name."""

_SIGN_OF_A_KERNEL = re.compile(rb"ttc|@[\w.]*\bkernel\b")


class Lookalike(NamedTuple):
    """A function under a decorator called `kernel` that cannot be built from its file alone."""

    file: str
    name: str
    line: int
    nested: bool
    """In a function or a class. If not, its decorator is not known to be ttc's."""


class Survey(NamedTuple):
    tree: Tree
    files: tuple[str, ...]
    """Those that hold a kernel, or look as if they should but cannot be read."""
    kernels: Mapping[Kernel, list[Job]]
    """A job for every variant of each one's sweep."""
    lookalikes: tuple[Lookalike, ...]
    problems: tuple[Diagnostic, ...]


def survey(tree: Tree, globs: Sequence[str] | None, options: Options, builder: Builder) -> Survey:
    """The kernels in the files that the globs match; with None, in every file."""
    files, problems = [], []
    kernels: dict[Kernel, list[Job]] = {}
    lookalikes: list[Lookalike] = []
    for file in tree.files:
        if globs is not None and not any(matches(glob, file) for glob in globs):
            continue
        target = Target(os.path.join(tree.root, file))
        text = (target.content() or b"").replace(b"\0", b"")  # UTF-16 is refused, not skipped
        if b"kernel" not in text or b"@" not in text:
            continue
        sources = Sources(Path(target.path))
        try:
            if holds_kernel(sources):
                for job in builder.plan(target, options._replace(sweep=True)):
                    kernels.setdefault((file, str(job.target.kernel)), []).append(job)
                files.append(file)
        except Error as error:
            if _SIGN_OF_A_KERNEL.search(text):  # the gate fails closed
                files.append(file)
                problems.append(in_repository(error.diagnostic, tree))
        else:
            marked = _marked_as_kernels(file, sources.main.tree, nested=False)
            lookalikes += [x for x in marked if x.nested or (x.file, x.name) not in kernels]
    return Survey(tree, tuple(files), kernels, tuple(lookalikes), tuple(problems))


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


def _marked_as_kernels(file: str, parent: ast.AST, nested: bool) -> Iterator[Lookalike]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef):
            names = (d.func if isinstance(d, ast.Call) else d for d in node.decorator_list)
            if any(ast.unparse(name).rpartition(".")[2] == "kernel" for name in names):
                yield Lookalike(file, node.name, node.lineno, nested)
        if not isinstance(node, ast.expr):
            opens_scope = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            yield from _marked_as_kernels(file, node, nested or opens_scope)
