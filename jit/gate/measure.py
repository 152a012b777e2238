"""Building every kernel of one tree, and keeping only the numbers."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Error
from ttc.gate.settings import Policy
from ttc.gate.survey import Kernel, Survey, in_repository
from ttc.gate.verdict import Subject
from ttc.link.limits.model import Limit
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.products import Job
from ttc.pipeline.result import Variant
from ttc.pipeline.workers import Workers, build_jobs


class Measurement(NamedTuple):
    """What the gate keeps of one variant."""

    job: Job
    line: int
    cached: bool
    limits: Mapping[str, Limit]
    zones: frozenset[tuple[str, str]]
    warnings: tuple[Diagnostic, ...]
    sources: tuple[str, ...]


def measure(
    found: Survey,
    policies: Mapping[Kernel, Policy],
    builder: Builder,
    workers: Workers,
    finish: Callable[[Variant], Variant],
) -> tuple[dict[Subject, Measurement], list[Diagnostic]]:
    """Every build that the policies ask for, and the errors."""
    work: dict[Subject, Job] = {}
    for kernel, policy in policies.items():
        for job, (arch, runtime) in product(found.kernels[kernel], policy.hosts):
            options = job.options._replace(arch=arch, runtime=runtime, limits=policy.limits)
            if runtime == "metal":
                options = options._replace(linker_script=None)
            for profile in policy.profiles:
                subject = Subject(*kernel, tuple(options.consts.items()), arch, profile, runtime)
                work[subject] = Job(job.target, options._replace(profile=profile))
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
            {x.name: x._replace(terms=()) for x in variant.limits},
            frozenset((zone.name, zone.core) for zone in variant.zones),
            variant.warnings,
            tuple(variant.sources.values()),
        )

    problems = []
    for diagnostic, index in sorted(errors.items(), key=lambda pair: pair[1]):
        note = f"to reproduce: {build_command(subjects[index], jobs[index].options)}"
        problems.append(
            in_repository(diagnostic._replace(notes=(*diagnostic.notes, note)), found.tree)
        )
    return {subjects[index]: measured[index] for index in sorted(measured)}, problems


def build_command(subject: Subject, options: Options) -> str:
    """The `ttc build` that makes one subject again."""
    return command("build", [f"{subject.file}::{subject.kernel}"], options.arguments())


def command(name: str, files: Iterable[str], words: Iterable[str]) -> str:
    """A ttc command, quoted for a shell."""
    paths = (f"./{file}" if file.startswith("-") else file for file in files)
    return shlex.join(["ttc", name, *paths, *words])
