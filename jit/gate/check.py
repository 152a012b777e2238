"""The gate on ttc's own kernels: take two trees, build both, pair their variants, and judge."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.gate import coverage, git, merging, trees
from ttc.gate.globs import matches
from ttc.gate.measure import Measurement, build_command, command, measure
from ttc.gate.pairing import pair_kernels, pair_subjects
from ttc.gate.settings import Policy, Settings, SettingsError, load
from ttc.gate.survey import Kernel, in_repository, survey
from ttc.gate.verdict import Line, Report, Row, Subject, Verdict, judge, l1_growth, with_lines
from ttc.options.model import Options
from ttc.pipeline.builder import Builder, check_consts
from ttc.pipeline.command import cache_warnings, export
from ttc.pipeline.result import Variant, once_each
from ttc.pipeline.source import decode, read
from ttc.pipeline.workers import Workers


class Request(NamedTuple):
    """What the gate is asked to check, and against what."""

    paths: tuple[str, ...]
    base: str | None
    options: Options
    policy: Mapping[str, Any]
    """The fields of a Policy that the command line sets. They outrank any settings."""
    builder: Builder
    workers: Workers
    output: str | None = None


def check(request: Request) -> Report:
    """Run the gate on the repository around the working folder."""
    repository = git.repository(os.getcwd())
    report = _check(request, repository)
    return report._replace(problems=(*report.problems, *coverage.misplaced_settings(repository)))


def _check(request: Request, repository: git.Git | None) -> Report:
    root = repository.root if repository else os.getcwd()
    request = request._replace(paths=tuple(_from_root(path, root) for path in request.paths))
    if repository is None and request.base is not None:
        message = f"--base needs git and a repository, and {root} is not in one"
        raise Error(Diagnostic("E0703", message, help="leave --base out to check the limits alone"))
    on_disk = tree = trees.work_tree(repository, root, request.paths)
    pushed = merging.pushed_commit(repository) if repository else None
    with TemporaryDirectory(prefix="ttc-gate-") as folder:
        scratch = os.path.realpath(folder)
        if repository and request.base is not None:
            merge = merging.merge(repository, request.base, pushed, request.paths, scratch)
            report, tree = _check_merge(request, merge), merge.merged
        else:
            if repository and (pushed or trees.is_sparse(repository)):
                tree = merging.snapshot(repository, pushed, request.paths, scratch)
            settings = load(tree.root)
            report = _Comparison(request, tree, None, settings, settings).report()
        note = f"this is the commit that is being pushed, {pushed:.10}" if pushed else None
        note = note or _untracked_kernels(request, on_disk, tree)
    return report._replace(notes=(*report.notes, note)) if note else report


def _untracked_kernels(request: Request, on_disk: trees.Tree, gated: trees.Tree) -> str | None:
    if request.paths or not on_disk.untracked:
        return None
    others = trees.Tree(on_disk.root, on_disk.untracked, untracked=on_disk.files)
    found = survey(others, load(gated.root).kernels, request.options, request.builder)
    files = dict.fromkeys([*found.files, *(each.file for each in found.lookalikes)])
    return coverage.not_checked("untracked", list(files)) if files else None


def _check_merge(request: Request, merge: merging.Merge) -> Report:
    """The base's settings judge, except where that would make them impossible to change."""
    proposed = load(merge.merged.root)
    try:
        standing = load(merge.base.root)
        comparison = _Comparison(request, merge.merged, merge, standing, proposed)
        report = comparison.report()
        if comparison.judging == proposed:
            return report
        if report.status == ExitStatus.OK or merge.changes_code:
            note = (
                "this merge changes the settings; it is judged by the base's, later ones by the new"
            )
            return report._replace(notes=(*report.notes, note))
    except Error as error:
        if merge.changes_code:
            raise _on_base(error) from None
    report = _Comparison(request, merge.merged, merge, proposed, proposed).report()
    return report._replace(notes=(*report.notes, "only the settings change, so the new ones judge"))


class _Comparison:
    """One run of the gate under one set of judging settings."""

    def __init__(
        self,
        request: Request,
        tree: trees.Tree,
        merge: merging.Merge | None,
        judging: Settings,
        proposed: Settings,
    ) -> None:
        both = judging.kernels and proposed.kernels and judging.kernels + proposed.kernels
        look = partial(survey, options=request.options, builder=request.builder)
        renames = merge.renames if merge else {}
        # A file that is named by its new path is still compared with what it was.
        origins = [
            was for now, was in renames.items() if any(matches(p, now) for p in request.paths)
        ]
        named = request.paths and (*request.paths, *origins)
        self.old = look(merge.base if merge else trees.Tree("", ()), named or both)
        # A base with neither kernels nor settings has no budget to keep but the chip's limits.
        self.first_run = bool(merge) and not self.old.files and judging.file is None
        if self.first_run:
            judging, both = proposed, proposed.kernels
        self.request, self.merge, self.judging, self.proposed = request, merge, judging, proposed
        # A kernel that is renamed out of the globs is still the same kernel.
        followed = tuple(new for new, old in renames.items() if old in self.old.files)
        globs = request.paths or both
        self.new = look(tree, globs and globs + followed, base=self.old)
        self.before = pair_kernels(self.old.kernels, self.new.kernels, renames)
        self.policies = {kernel: self.policy(kernel) for kernel in self.new.kernels}

    def policy(self, kernel: Kernel) -> Policy:
        """By its name on the base, so that a rename does not move it under another override."""
        policy = self.judging.for_kernel(*self.before.get(kernel, kernel))
        return policy.changed(self.request.policy)

    def report(self) -> Report:
        request = self.request
        new, errors = measure(
            self.new, self.policies, request.builder, request.workers, self.finish
        )
        on_base = {before: self.policies[kernel] for kernel, before in self.before.items()}
        old, old_errors = measure(self.old, on_base, request.builder, request.workers, self.fit)
        pairs = pair_subjects(old, new, self.before)
        bases = {subject: old[before] for subject, before in pairs.items()}

        judged = (row for s in new for row in self.rows(s, new[s], bases.get(s)))
        rows = with_lines(judged, lambda x: self.lines(x, new[x.subject], bases.get(x.subject)))

        unreadable = set(self.new.files) - {file for file, _ in self.new.kernels}
        gone = self.old.kernels.keys() - self.before.values()
        removed = {kernel for kernel in gone if kernel[0] not in unreadable}
        removed -= {(each.file, each.name) for each in self.new.lookalikes}
        hidden = {kernel for kernel in gone if coverage.is_unseen(kernel[0], self.new)}
        removed -= hidden

        problems = [*self.new.problems, *errors, *coverage.lost_kernels(self.new, gone)]
        problems += coverage.hostless(self.policies)
        problems += coverage.nothing_left(self.new, hidden)
        problems += coverage.untracked_imports(self.new.tree, new)
        problems += [] if problems else self.unmatched(new.values())
        problems += coverage.empty_globs(request.paths, self.proposed, self.old, self.new)
        problems += [_unusable_base(d) for d in (*self.old.problems, *old_errors)]
        warnings = once_each(warning for each in new.values() for warning in each.warnings)
        problems += [in_repository(warning, self.new.tree) for warning in warnings]
        cached = sum(measured.cached for measured in (*new.values(), *old.values()))
        return Report(
            rows=tuple(rows),
            problems=(*problems, *cache_warnings(request.builder)),
            base=f"{request.base} ({self.merge.commit[:10]})" if self.merge else None,
            removed=tuple(sorted(map("::".join, removed))),
            renamed={"::".join(k): "::".join(was) for k, was in self.before.items() if k != was},
            waivers=self.merge.waivers if self.merge else (),
            notes=(
                *coverage.unchecked_notes(self.new),
                *coverage.skipped_hosts(self.policies),
                *l1_growth(rows),
            ),
            built=len(new) + len(old) - cached,
            cached=cached,
        )

    def fit(self, variant: Variant) -> Variant:
        if variant.ok or not variant.options.fit:
            return variant
        from ttc.pipeline.fixes import fit

        return fit(self.request.builder, variant)

    def finish(self, variant: Variant) -> Variant:
        output = self.request.output
        return self.fit(variant) if output is None else export(self.fit(variant), output)

    def rows(self, subject: Subject, new: Measurement, old: Measurement | None) -> Iterable[Row]:
        policy, waived = self.policies[subject.home], bool(self.merge and self.merge.waivers)
        for name, limit in new.limits.items():
            if self.first_run:
                limit = limit._replace(limit=min(limit.limit, limit.capacity))
            if limit.free < 0 or not limit.of_firmware:
                row = judge(subject, limit, old.limits[name].used if old else None, policy, waived)
                yield row._replace(line=new.line, command=row.reason and self.reproduce(row, new))

    def reproduce(self, row: Row, new: Measurement) -> str:
        """`ttc build` shows an overflow best, but knows neither budgets nor the merge."""
        subject, options = row.subject, new.job.options
        if row.verdict is Verdict.OVER and (not self.merge or self.merge.is_work_tree):
            return build_command(subject, options)
        base = [f"--base={self.request.base}"] if self.merge else []
        policy, was = self.request.policy, self.before.get(subject.home, subject.home)
        limits = policy.get("limits", {})
        unset = {name: Options._field_defaults[name] for name in ("arch", "runtime", "profile")}
        rest = options._replace(**unset, limits=limits).arguments()
        where = ["--arch", options.arch, f"--profile={options.profile}"]
        if self.judging.for_kernel(*was).runtimes != Policy().runtimes or "runtimes" in policy:
            where += ["--runtime", options.runtime]
        files = dict.fromkeys([subject.file, was[0]])  # a kernel may have changed files
        return command("gate", files, [*base, *where, *rest])

    def lines(self, row: Row, new: Measurement, old: Measurement | None) -> tuple[Line, ...]:
        from ttc.gate.blame import blame, counted_in, owners
        from ttc.size.read.binary import Binary, parse_binary

        def binaries(measured: Measurement) -> list[Binary]:
            variant = self.request.builder.build(measured.job)
            images = variant.firmware if row.measured.of_firmware else variant.cores
            return counted_in(row.measured, [parse_binary(x.binary) for x in images.values()])

        def source(measured: Measurement, name: str) -> str | None:
            data = read(measured.job.target.path_of(name))
            return None if data is None else decode(data)

        def from_root(line: Line) -> Line:
            path = new.job.target.path_of(line.file)
            found = line.file and os.path.isfile(path)
            return line._replace(file=os.path.relpath(path, self.new.tree.root) if found else "")

        if row.measured.part in ("l1", "stack"):
            build = self.request.builder.build
            return tuple(
                map(from_root, owners(row.measured, old and build(old.job), build(new.job)))
            )
        readers = partial(source, old or new), partial(source, new)
        return tuple(map(from_root, blame(binaries(old) if old else [], binaries(new), *readers)))

    def unmatched(self, measured: Iterable[Measurement]) -> list[Diagnostic]:
        """Whatever the command line or the new settings name, and no kernel has."""
        request, kernels = self.request, self.new.kernels
        settings = Settings() if request.paths else self.proposed  # they name other kernels too
        policies = (settings.for_kernel(*kernel).changed(request.policy) for kernel in kernels)
        zones = {zone for each in measured for zone in each.zones}
        try:
            check_consts(request.options, [job for jobs in kernels.values() for job in jobs])
            for profile in sorted({profile for policy in policies for profile in policy.profiles}):
                profile.check(zones)
        except Error as error:
            return [error.diagnostic]
        return list(coverage.idle_overrides(settings, kernels))


def _from_root(path: str, root: str) -> str:
    if "::" in path and not os.path.exists(path):
        help = f"name the file alone: {path.rpartition('::')[0]}"
        raise Error(Diagnostic("E0600", "the gate checks every kernel of a file", help=help))
    folder, name = os.path.split(os.path.abspath(path))
    relative = os.path.relpath(os.path.join(os.path.realpath(folder), name), root)
    if relative.split(os.sep)[0] == "..":
        help = "run the gate in the repository that holds it"
        raise Error(Diagnostic("E0701", f"`{path}` is outside {root}", help=help))
    return relative.replace(os.sep, "/")


def _on_base(error: Error) -> Error:
    if not isinstance(error, SettingsError):
        return error
    note = "this is on the base, whose settings judge: mend them in a change of their own"
    return Error(error.diagnostic._replace(notes=(*error.diagnostic.notes, note)))


def _unusable_base(diagnostic: Diagnostic) -> Diagnostic:
    """Only a warning, or the change that mends a broken kernel could never merge."""
    message = f"on the base, so growth is not checked there: {diagnostic.message}"
    return diagnostic._replace(message=message, notes=(), help=None, severity="warning")
