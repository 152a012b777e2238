"""One run of the gate under one set of settings: build both sides, pair the variants, and judge."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from ttc.diagnostics import Diagnostic, Error
from ttc.gate import coverage
from ttc.gate.baseline import Baseline
from ttc.gate.cycles import Cycles, Sides
from ttc.gate.globs import matches
from ttc.gate.measure import Measurement, Measurements, build_command, command, fitted, measure
from ttc.gate.merging import Merge
from ttc.gate.pairing import pair_kernels, pair_subjects
from ttc.gate.settings import Policy, Settings
from ttc.gate.survey import Kernel, in_repository, outside_globs, survey
from ttc.gate.trees import Tree
from ttc.gate.verdict import CYCLES, Line, Report, Row, Subject, Verdict, judge, with_lines
from ttc.options.model import Options
from ttc.pipeline.builder import Builder, check_consts
from ttc.pipeline.command import cache_warnings, export
from ttc.pipeline.result import Variant, once_each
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
    baseline: Baseline | None = None
    """It gives the earlier figures, so that the base is not built."""
    root: str = ""
    """Of the work tree."""


class Comparison:
    """`judging` are the settings that apply, and `proposed` those of the tree that is judged."""

    def __init__(
        self,
        request: Request,
        tree: Tree,
        merge: Merge | None,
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
        self.old = look(merge.base if merge else Tree("", ()), named or both)
        # A base with neither kernels nor settings has no budget to keep but the chip's limits.
        self.first_run = bool(merge) and not self.old.files and judging.file is None
        if self.first_run:
            judging, both = proposed, proposed.kernels
        self.request, self.merge, self.judging, self.proposed = request, merge, judging, proposed
        self.waived = bool(merge and merge.waivers)
        # A kernel that is renamed out of the globs is still the same kernel.
        followed = tuple(new for new, old in renames.items() if old in self.old.files)
        globs = request.paths or both
        self.new = look(tree, globs and globs + followed, base=self.old)
        self.outside = outside_globs(tree, both + followed) if both and not request.paths else []
        self.on_base = pair_kernels(self.old.kernels, self.new.kernels, renames)
        self.policies = {kernel: self._policy(kernel) for kernel in self.new.kernels}

        self.earlier = set(self.old.kernels)  # the kernels whose figures are compared with
        if request.baseline:
            saved = request.baseline.kernels
            self.earlier = {k for k in saved if not named or any(matches(p, k[0]) for p in named)}
        self.before = pair_kernels(self.earlier, self.new.kernels, renames)

    def _policy(self, kernel: Kernel) -> Policy:
        """By its name on the base, so that a rename does not move it under another override."""
        policy = self.judging.for_kernel(*self.on_base.get(kernel, kernel))
        return policy.changed(self.request.policy)

    def report(self) -> Report:
        """Build, time and judge."""
        request, baseline = self.request, self.request.baseline
        builder, workers = request.builder, request.workers
        new = measure(self.new, self.policies, builder, workers, self._finish)
        on_base = {} if baseline else {was: self.policies[k] for k, was in self.before.items()}
        old = measure(self.old, on_base, builder, workers, partial(fitted, builder))
        used = baseline.used if baseline else {s: each.used for s, each in old.built.items()}
        pairs = pair_subjects(used, new.built, self.before)
        cycles = self._cycles()

        def lines(row: Row) -> tuple[Line, ...]:
            from ttc.gate.blame import lines_behind

            if row.name == CYCLES:
                return cycles.lines_behind(row.subject)
            was = old.built.get(pairs.get(row.subject, row.subject))
            job = new.built[row.subject].job
            return lines_behind(row.measured, builder, was and was.job, job, self.new.tree)

        judged = list(self._cycle_rows(cycles, new))
        for subject, built in new.built.items():
            judged += self._rows(subject, built, used[pairs[subject]] if subject in pairs else {})
        rows = with_lines(judged, lines)

        removed, losses = self._removed()
        problems = [*self.new.problems, *new.errors, *losses, *coverage.hostless(self.policies)]
        problems += coverage.untracked_imports(self.new.tree, new.built)
        problems += [] if problems else self._unmatched(new.built.values())
        problems += cycles.problems
        files = *self.old.files, *(file for file, _ in self.earlier if request.paths)
        problems += coverage.empty_globs(request.paths, self.proposed, files, self.new)
        problems += [] if baseline else map(_unusable_base, (*self.old.problems, *old.errors))
        problems += coverage.foreign_baseline(baseline, self.new) if not request.paths else ()
        warnings = once_each(warning for each in new.built.values() for warning in each.warnings)
        problems += [in_repository(warning, self.new.tree) for warning in warnings]
        notes = coverage.unchecked_notes(self.new, self.outside, new.need_ethernet)
        notes += coverage.skipped_hosts(self.policies)
        notes += coverage.uncompared(rows, self.policies) if baseline else []
        cached = sum(each.cached for each in (*new.built.values(), *old.built.values()))
        base = f"{request.base} ({self.merge.commit[:10]})" if self.merge else None
        return Report(
            rows=tuple(rows),
            problems=(*problems, *cache_warnings(builder)),
            base=baseline.path if baseline else base,
            removed=tuple(sorted(map("::".join, removed))),
            renamed={"::".join(k): "::".join(was) for k, was in self.before.items() if k != was},
            waivers=self.merge.waivers if self.merge else (),
            notes=(*notes, *cycles.notes, *coverage.unbudgeted_l1(rows, self.policies)),
            built=len(new.built) + len(old.built) - cached,
            cached=cached,
            simulated=cycles.simulated,
        )

    def _finish(self, variant: Variant) -> Variant:
        variant, output = fitted(self.request.builder, variant), self.request.output
        return variant if output is None else export(variant, output)

    def _cycles(self) -> Cycles:
        request = self.request
        old = request.baseline or (self.old if self.merge else None)
        sides = Sides(self.new, old, self.before, request.root)
        cycles = Cycles(sides, request.options, request.builder, request.workers)
        timed = {kernel: policy for kernel, policy in self.policies.items() if policy.max_slowdown}
        cycles.check(timed, {kernel: self.proposed.for_kernel(*kernel).run for kernel in timed})
        return cycles

    def _cycle_rows(self, cycles: Cycles, new: Measurements) -> Iterator[Row]:
        lines = {subject.home: each.line for subject, each in new.built.items()}
        for row in cycles.rows(self.waived):
            if row.reason:
                again = self._gate_command(row.subject, cycles.tasks[row.subject].job.options)
                row = row._replace(command=again, run_command=cycles.run_command(row.subject))
            yield row._replace(line=lines.get(row.subject.home, 0))

    def _rows(self, subject: Subject, new: Measurement, old: Mapping[str, int]) -> Iterator[Row]:
        for name, limit in new.limits.items():
            if self.first_run:
                limit = limit._replace(limit=min(limit.limit, limit.capacity))
            if limit.free < 0 or not limit.of_firmware:
                row = judge(subject, limit, old.get(name), self.policies[subject.home], self.waived)
                yield row._replace(line=new.line, command=row.reason and self._reproduce(row, new))

    def _reproduce(self, row: Row, new: Measurement) -> str:
        """`ttc build` shows an overflow best, but knows neither budgets nor the merge."""
        if row.verdict is Verdict.OVER and (not self.merge or self.merge.is_work_tree):
            return build_command(row.subject, new.job.options)
        return self._gate_command(row.subject, new.job.options)

    def _gate_command(self, subject: Subject, options: Options) -> str:
        request, was = self.request, self.on_base.get(subject.home, subject.home)
        base = [f"--base={request.base}"] if self.merge else []
        if request.baseline:
            base.append(f"--baseline={os.path.relpath(request.baseline.path, request.root)}")
        unset = {name: Options._field_defaults[name] for name in ("arch", "runtime", "profile")}
        rest = options._replace(**unset, limits=request.policy.get("limits", {})).arguments()
        where = ["--arch", options.arch, f"--profile={options.profile}"]
        runtimes = self.judging.for_kernel(*was).runtimes
        if runtimes != Policy().runtimes or "runtimes" in request.policy:
            where += ["--runtime", options.runtime]
        # A kernel may have changed files.
        files = dict.fromkeys([subject.file, self.before.get(subject.home, was)[0]])
        return command("gate", files, [*base, *where, *rest])

    def _removed(self) -> tuple[set[Kernel], list[Diagnostic]]:
        """The kernels that are really gone, and errors for those that only seem to be."""
        gone = self.earlier - set(self.before.values())
        gone |= self.old.kernels.keys() - self.on_base.values()
        hidden = {kernel for kernel in gone if coverage.is_unseen(kernel[0], self.new)}
        unbuilt = {*self.new.files, *self.outside} - {file for file, _ in self.new.kernels}
        removed = {kernel for kernel in gone - hidden if kernel[0] not in unbuilt}
        removed -= {(each.file, each.name) for each in self.new.lookalikes}
        errors = [*coverage.lost_kernels(self.new, gone), *coverage.nothing_left(self.new, hidden)]
        return removed, errors

    def _unmatched(self, measured: Iterable[Measurement]) -> list[Diagnostic]:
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


def _unusable_base(diagnostic: Diagnostic) -> Diagnostic:
    """Only a warning, or the change that mends a broken kernel could never merge."""
    message = f"on the base, so growth is not checked there: {diagnostic.message}"
    return diagnostic._replace(message=message, notes=(), help=None, severity="warning")
