"""A whole command: every variant of every target, checked against the command as one."""

import os
from collections.abc import Sequence

from ttc.cache.store import write_atomically
from ttc.diagnostics import Diagnostic, Error, ExitStatus, suggest
from ttc.options.labels import label
from ttc.options.model import Options
from ttc.options.table import split_location
from ttc.pipeline.builder import Builder, check_consts
from ttc.pipeline.products import Job
from ttc.pipeline.result import Result, Variant, once_each
from ttc.pipeline.source import NoKernel, Target
from ttc.pipeline.workers import Workers, build_jobs


def build_all(
    targets: Sequence[Target],
    options: Options,
    builder: Builder,
    workers: Workers = Workers(),  # noqa: B008 (immutable)
    output: str | None = None,
    *,
    find_fixes: bool = True,
) -> Result:
    """Bad options raise. Bad source is a diagnostic, and the other kernels are still built."""

    def command(options: Options) -> Result:
        return _build_as_asked(targets, options, builder, workers)

    result = command(options)
    variants: Sequence[Variant] = result.variants
    if (find_fixes or options.fit) and not all(variant.ok for variant in variants):
        from ttc.pipeline.fixes import with_fixes

        variants = with_fixes(builder, result, options, command)
    if output is not None:
        variants = [export(variant, output) for variant in variants]
    warnings = once_each(w for v in variants for w in (*v.warnings, *v.headroom_warnings()))
    problems = (*warnings, *result.problems, *cache_warnings(builder))
    return Result(tuple(variants), problems, result.failure)


def _build_as_asked(
    targets: Sequence[Target], options: Options, builder: Builder, workers: Workers
) -> Result:
    problems: list[Diagnostic] = []
    jobs: list[Job] = []
    kernelless: list[Diagnostic] = []  # as in `kernels/*.py`, which also lists helpers
    for target in dict.fromkeys(targets):
        try:
            jobs += builder.plan(target, options)
        except Error as error:
            is_helper = isinstance(error, NoKernel) and target.kernel is None
            (kernelless if is_helper else problems).append(error.diagnostic)
    problems += [] if jobs else kernelless
    if not problems:
        check_consts(options, jobs)

    by_position = dict(build_jobs(builder, jobs, workers))
    outcomes = [by_position[position] for position in range(len(jobs))]
    variants = [outcome for outcome in outcomes if isinstance(outcome, Variant)]
    statuses = [outcome.status for outcome in outcomes if isinstance(outcome, Error)]
    failure = max([ExitStatus.BAD_INPUT if problems else ExitStatus.OK, *statuses])
    problems += _errors_of(jobs, outcomes)
    if not problems:
        options.profile.check({(z.name, z.core) for v in variants for z in v.zones})
        _check_shrinking(options, variants)
    return Result(tuple(variants), tuple(problems), failure)


def export(variant: Variant, output: str) -> Variant:
    """Write the ELFs to `output/<kernel>/<key>/`, with their firmware or their C++."""

    def write(name: str, data: bytes) -> str:
        path = os.path.abspath(os.path.join(output, variant.kernel, variant.key, name))
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomically(path, data)
        except OSError as error:
            message, help = (
                f"cannot write to `{output}`: {error.strerror}",
                "give -o another folder",
            )
            raise Error(Diagnostic("E0606", message, help=help)) from None
        return path

    if variant.runtime == "metal":
        from ttc.pipeline.cpp import cpp_sources

        for thread, source in cpp_sources(variant).items():
            write(f"{variant.kernel}_{thread}.cpp", source.encode())
    paths = {risc: write(f"firmware/{risc}.elf", x.binary) for risc, x in variant.firmware.items()}
    firmware = {risc: x._replace(elf=paths[risc]) for risc, x in variant.firmware.items()}
    riscs = {
        risc: x._replace(elf=write(f"{risc}.elf", x.binary), firmware_elf=paths.get(risc))
        for risc, x in variant.cores.items()
    }
    return variant._replace(cores=riscs, firmware=firmware)


def on_disk(result: Result) -> Result:
    """The result with a file for every ELF: in a temporary folder, if the cache has none."""

    def has_files(variant: Variant) -> bool:
        images = *variant.cores.values(), *variant.firmware.values()
        return all(image.elf and os.path.isfile(image.elf) for image in images)

    if all(map(has_files, result.variants)):
        return result
    from tempfile import mkdtemp

    folder = mkdtemp(prefix="ttc-")
    variants = (v if has_files(v) else export(v, folder) for v in result.variants)
    return result._replace(variants=tuple(variants))


def cache_warnings(builder: Builder) -> list[Diagnostic]:
    """A warning if a write to the cache has failed since this was last asked."""
    store = builder.cache.store
    if not (store and store.trouble):
        return []
    message = f"the cache in {store.root} cannot be written: {store.trouble}"
    help = "the build went on without it; set TTC_CACHE_DIR to a writable folder with room"
    store.trouble = None
    return [Diagnostic("E0621", message, help=help, severity="warning")]


def _errors_of(jobs: Sequence[Job], outcomes: Sequence[Variant | Error]) -> list[Diagnostic]:
    """One error for one mistake, however many variants of a sweep it breaks."""
    broken: dict[Diagnostic, list[Job]] = {}
    for job, outcome in zip(jobs, outcomes, strict=True):
        if isinstance(outcome, Error):
            broken.setdefault(outcome.diagnostic, []).append(job)
    diagnostics = []
    for diagnostic, (job, *others) in broken.items():
        if sum(other.target == job.target for other in jobs) > 1 + len(others):
            more = f" and {len(others)} more" if others else ""
            note = f"in the variant {label(str(job.target.kernel), job.options.consts)}{more}"
            diagnostic = diagnostic._replace(notes=(*diagnostic.notes, note))
        diagnostics.append(diagnostic)
    return diagnostics


def _check_shrinking(options: Options, variants: Sequence[Variant]) -> None:
    """Refuse a --roll or an --outline that changes no variant, since it is surely mistyped."""
    found = [item for variant in variants for item in variant.shrinkable]
    loops = {(item.file, item.line) for item in found if item.option == "roll"}
    helpers = {item.name for item in found if item.option == "outline"}
    for text in options.roll:
        file, line = split_location(text)
        if not any(line == at and _names_file(file, name) for name, at in loops):
            locations = sorted({f"{name}:{at}" for name, at in loops})
            help = f"they are at {', '.join(locations)}" if locations else "these kernels have none"
            raise Error(Diagnostic("E0608", f"--roll: no unrolled loop is at {text}", help=help))
    for name in options.outline:
        if name not in helpers:
            known = f"they are {', '.join(sorted(helpers))}" if helpers else None
            message = f"--outline: no helper called `{name}` is copied into its callers"
            raise Error(Diagnostic("E0608", message, help=suggest(name, helpers) or known))


def _names_file(given: str, name: str) -> bool:
    return f"/{name}".endswith(f"/{given}") or f"/{given}".endswith(f"/{name}")
