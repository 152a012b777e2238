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

    @property
    def used(self) -> dict[str, int]:
        """The bytes under each limit."""
        return {name: limit.used for name, limit in self.limits.items()}


class Measurements(NamedTuple):
    """What came of building one tree."""

    built: dict[Subject, Measurement]
    errors: list[Diagnostic]
    need_ethernet: set[Kernel]
    """Those that were to be built for tt-metal's runtime, which has no Ethernet threads."""


def measure(
    found: Survey,
    policies: Mapping[Kernel, Policy],
    builder: Builder,
    workers: Workers,
    finish: Callable[[Variant], Variant],
) -> Measurements:
    """Every build that the policies ask for."""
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
    need_ethernet = set()
    for index, outcome in build_jobs(builder, jobs, workers):
        if isinstance(outcome, Error):
            if subjects[index].runtime == "metal" and _has_ethernet(builder, jobs[index]):
                need_ethernet.add(subjects[index].home)
            else:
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
    built = {subjects[index]: measured[index] for index in sorted(measured)}
    return Measurements(built, problems, need_ethernet)


def _has_ethernet(builder: Builder, job: Job) -> bool:
    native = job._replace(options=job.options._replace(runtime="native", l1_base=None))
    try:
        return builder.manifest(native).interface.has_ethernet_threads
    except Error:
        return False


def fitted(builder: Builder, variant: Variant) -> Variant:
    """After `--fit`, if that was asked for."""
    if variant.ok or not variant.options.fit:
        return variant
    from ttc.pipeline.fixes import fit

    return fit(builder, variant)


def build_command(subject: Subject, options: Options) -> str:
    """The `ttc build` that makes one subject again."""
    return command("build", [f"{subject.file}::{subject.kernel}"], options.arguments())


def command(name: str, files: Iterable[str], words: Iterable[str]) -> str:
    """A ttc command, quoted for a shell."""
    paths = (f"./{file}" if file.startswith("-") else file for file in files)
    return shlex.join(["ttc", name, *paths, *words])
