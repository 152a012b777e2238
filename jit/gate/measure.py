"""Building every kernel of one tree, and keeping only the numbers."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.gate.git import Tree
from ttc.gate.globs import matches
from ttc.gate.settings import Policy
from ttc.gate.verdict import Subject
from ttc.pipeline.builder import Builder
from ttc.pipeline.options import Options
from ttc.pipeline.products import Job
from ttc.pipeline.result import Variant
from ttc.pipeline.source import Target, read
from ttc.pipeline.workers import Workers, build_jobs

Kernel = tuple[str, str]
"""A file, from the root of its tree, and a kernel's name."""


class Survey(NamedTuple):
    """The kernels of a tree, each with a job for every variant of its sweep."""

    tree: Tree
    files: tuple[str, ...]
    """Those that hold a kernel, or look as if they should but cannot be read."""
    kernels: Mapping[Kernel, list[Job]]
    problems: tuple[Diagnostic, ...]


class Measurement(NamedTuple):
    job: Job
    line: int
    cached: bool
    limits: Mapping[str, tuple[int, int, int]]
    """Used, limit and the chip's capacity, by name."""
    zones: frozenset[tuple[str, str]]


def survey(tree: Tree, globs: Sequence[str] | None, options: Options, builder: Builder) -> Survey:
    files, problems = [], []
    kernels: dict[Kernel, list[Job]] = {}
    for file in tree.files:
        target = Target(os.path.join(tree.root, file))
        if (globs is None or any(matches(glob, file) for glob in globs)) and _holds_kernel(target):
            files.append(file)
            try:
                for job in builder.plan(target, options._replace(sweep=True)):
                    kernels.setdefault((file, str(job.target.kernel)), []).append(job)
            except Error as error:
                problems.append(in_repository(error.diagnostic, tree))
    return Survey(tree, tuple(files), kernels, tuple(problems))


def measure(
    found: Survey,
    policies: Mapping[Kernel, Policy],
    builder: Builder,
    workers: Workers,
    finish: Callable[[Variant], Variant] = lambda variant: variant,
) -> tuple[dict[Subject, Measurement], list[Diagnostic]]:
    """Every variant x chip x profile of the kernels that have a policy, and the errors."""
    work = {
        Subject(*kernel, tuple(options.consts.items()), arch, profile): Job(
            target, options._replace(arch=arch, profile=profile, limits=policy.limits)
        )
        for kernel, policy in policies.items()
        for target, options in found.kernels[kernel]
        for arch in policy.archs
        for profile in policy.profiles
    }
    subjects, jobs = list(work), list(work.values())
    measured: dict[int, Measurement] = {}
    errors: dict[Diagnostic, int] = {}
    for index, outcome in build_jobs(builder, jobs, workers):
        if isinstance(outcome, Error):
            errors[outcome.diagnostic] = min(index, errors.get(outcome.diagnostic, index))
            continue
        variant = finish(outcome)
        measured[index] = Measurement(
            Job(variant.target, variant.options),
            variant.interface.line,
            outcome.cached,
            {x.name: (x.used, x.limit, x.capacity) for x in variant.limits},
            frozenset((zone.name, zone.core) for zone in variant.zones),
        )

    problems = []
    for diagnostic, index in sorted(errors.items(), key=lambda pair: pair[1]):
        note = f"to reproduce: {build_command(subjects[index], jobs[index].options)}"
        problems.append(
            in_repository(diagnostic._replace(notes=(*diagnostic.notes, note)), found.tree)
        )
    return {subjects[index]: measured[index] for index in sorted(measured)}, problems


def build_command(subject: Subject, options: Options) -> str:
    return command("build", f"{subject.file}::{subject.kernel}", options.arguments())


def command(name: str, file: str, words: Iterable[str]) -> str:
    return shlex.join(["ttc", name, f"./{file}" if file.startswith("-") else file, *words])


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
        message=diagnostic.message.replace(tree.root + os.sep, ""),
        span=diagnostic.span and moved(diagnostic.span),
        related=tuple(label._replace(span=moved(label.span)) for label in diagnostic.related),
    )


def _holds_kernel(target: Target) -> bool:
    """A file that does not parse counts if it mentions ttc: the gate fails closed."""
    text = (target.content() or b"").replace(b"\0", b"")  # UTF-16 is to be refused, not skipped
    if b"kernel" not in text or b"@" not in text:
        return False
    from pathlib import Path

    from ttc.frontend.kernels import holds_kernel
    from ttc.frontend.sources import Sources

    try:
        return holds_kernel(Sources(Path(target.path)))
    except Error:
        return b"ttc" in text
