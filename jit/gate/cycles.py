"""`max-slowdown`: which variants are timed, and what the gate makes of each outcome."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.gate.baseline import Baseline
from ttc.gate.coverage import some
from ttc.gate.measure import command
from ttc.gate.pairing import pair_subjects
from ttc.gate.runs import Run
from ttc.gate.settings import Policy
from ttc.gate.survey import Kernel, Survey, in_repository, variants_of
from ttc.gate.timing import Outcome, Task, time_both
from ttc.gate.verdict import Line, Row, Subject, Timing, judge_cycles
from ttc.options.labels import label
from ttc.options.model import Options
from ttc.options.selector import Selector
from ttc.options.table import OPTIONS
from ttc.pipeline.builder import Builder, check_consts
from ttc.pipeline.products import Job
from ttc.pipeline.workers import Workers, map_in_processes, processors

_FAILED_ENSURE = "E0830"


class Sides(NamedTuple):
    """What is compared."""

    new: Survey
    old: Survey | Baseline | None
    before: Mapping[Kernel, Kernel]
    """Each new kernel's name in `old`."""
    root: str
    """The work tree."""


class Cycles:
    """Times each kernel that has a `max-slowdown`: under ttc's firmware, with no zones."""

    def __init__(self, sides: Sides, options: Options, builder: Builder, workers: Workers) -> None:
        self.sides, self.options, self.builder, self.workers = sides, options, builder, workers
        self.tasks: dict[Subject, Task] = {}
        self.outcomes: dict[Subject, Outcome] = {}
        self.policies: dict[Kernel, Policy] = {}
        self.problems: list[Diagnostic] = []
        self.notes: list[str] = []
        self.simulated = 0

    def check(
        self, policies: Mapping[Kernel, Policy], proposed: Mapping[Kernel, Run | None]
    ) -> None:
        """The `run` of the merge's own settings is used only where that of the base cannot be."""
        self._time(policies)
        stale = {
            subject.home: policies[subject.home]._replace(run=proposed[subject.home])
            for subject, outcome in self.outcomes.items()
            if _is_refusal(outcome) and proposed[subject.home] != policies[subject.home].run
        }
        if stale:
            self.outcomes = {s: each for s, each in self.outcomes.items() if s.home not in stale}
            self._time(stale)
            names = some([name for _, name in stale])
            self.notes.append(f"timed with the `run` that this merge sets: {names}")
        self._explain_gaps()
        timed = {(subject.home, subject.consts) for subject in self.outcomes}
        if pinned_out := [
            label(kernel[1], job.options.consts)
            for kernel in policies
            for job in self.sides.new.kernels[kernel]
            if (kernel, tuple(job.options.consts.items())) not in timed
        ]:
            self.notes.append(f"cycles not checked, since `run` has a -D: {some(pinned_out)}")

    def rows(self, waived: bool) -> Iterator[Row]:
        """One for each variant, but for those that cannot have changed."""
        for subject, (now, before, error, *_) in self.outcomes.items():
            if now or error:
                yield judge_cycles(subject, now, before, self.policies[subject.home], waived)

    def lines_behind(self, subject: Subject) -> tuple[Line, ...]:
        """Those that take longer than they did."""
        from ttc.gate.blame import from_root
        from ttc.gate.waits import slower_lines

        task = self.tasks[subject]
        return from_root(slower_lines(self.builder, task), task.job, self.sides.new.tree)

    def run_command(self, subject: Subject) -> str:
        """The `ttc run` that makes the same launch."""
        job, run, *_ = self.tasks[subject]
        words = [*job.options.arguments(), *run.words(), "--no-watcher", "--no-dprint"]
        return command("run", [f"{subject.file}::{subject.kernel}"], words)

    def _time(self, policies: Mapping[Kernel, Policy]) -> None:
        self.policies |= policies
        new, old, before, root = self.sides
        jobs = self._jobs(new, policies, self.problems)
        earlier: Mapping[Subject, Job | Timing] = old.timings if isinstance(old, Baseline) else {}
        if isinstance(old, Survey):
            earlier = self._jobs(old, {before[k]: policies[k] for k in policies if k in before}, [])
        pairs, tasks = pair_subjects(earlier, jobs, before), {}
        for subject, job in jobs.items():
            run = (policies[subject.home].run or Run()).for_variant(job.options.consts)
            was = earlier[pairs[subject]] if subject in pairs else None
            is_comparable = not isinstance(was, Timing) or was.run == run.words()
            tasks[subject] = Task(job, run, root, was if is_comparable else None)
        self.tasks |= tasks
        processes = self.workers.processes or min(processors(), len(tasks) // 8)
        outcomes = map_in_processes(self.builder, time_both, list(tasks.values()), processes)
        for done, (subject, outcome) in enumerate(zip(tasks, outcomes, strict=True), 1):
            self.outcomes[subject] = outcome
            self.simulated += outcome.simulated
            if self.workers.progress:
                self.workers.progress(done, len(tasks))

    def _jobs(
        self, found: Survey, policies: Mapping[Kernel, Policy], problems: list[Diagnostic]
    ) -> dict[Subject, Job]:
        jobs = {}
        for kernel, policy in policies.items():
            variants = found.kernels[kernel]
            if policy.run and (pins := policy.run.consts):
                pinned = self.options._replace(consts={**pins, **self.options.consts})
                try:
                    variants = variants_of(self.builder, variants[0].target, pinned)
                    check_consts(pinned._replace(consts=pins), variants)
                except Error as error:
                    words = " ".join(OPTIONS["consts"].words(pins))
                    note = f"the `run` of `{kernel[1]}` has {words}"
                    problems.append(_noted(in_repository(error.diagnostic, found.tree), note))
                    continue
            for target, options in variants:
                for arch in policy.archs:
                    plain = _plain(options, arch)
                    subject = Subject(*kernel, tuple(options.consts.items()), arch, plain.profile)
                    jobs[subject] = Job(target, plain)
        return jobs

    def _explain_gaps(self) -> None:
        """A kernel must run if it did before, or if the settings say how. Others are listed."""
        failed: dict[Kernel, list[Subject]] = {}
        unrun: dict[Kernel, list[Subject]] = {}
        uncompared: dict[str, None] = {}
        for subject, outcome in self.outcomes.items():
            must_run = outcome.before or self.policies[subject.home].run
            if outcome.error:
                gaps = failed if must_run and outcome.is_built else unrun
                gaps.setdefault(subject.home, []).append(subject)
            elif outcome.now and not outcome.before and self.sides.old:
                uncompared[subject.label] = None
        self.problems += map(self._failure, failed.values())
        self.notes += map(self._unrun, unrun.values())
        if uncompared:
            is_saved = isinstance(self.sides.old, Baseline)
            cause = "the baseline has none for this `run`" if is_saved else "the base has none"
            self.notes.append(f"cycles not compared, since {cause}: {some(list(uncompared))}")

    def _failure(self, subjects: list[Subject]) -> Diagnostic:
        first = subjects[0]
        _, before, error, *_ = self.outcomes[first]
        assert error
        why = f"it took {before.cycles:,} cycles before" if before else "its `run` says that it can"
        return _noted(
            in_repository(error.diagnostic, self.sides.new.tree),
            f"the gate could not time {_these(subjects)}, and {why}",
            f"to reproduce: {self.run_command(first)}",
        )

    def _unrun(self, subjects: list[Subject]) -> str:
        outcome = self.outcomes[subjects[0]]
        assert outcome.error
        cause = in_repository(outcome.error.diagnostic, self.sides.new.tree).message
        advice = "; give it arguments with an override's `run`" if outcome.is_built else ""
        return f"cycles not checked for {_these(subjects)}: {cause}{advice}"


def _plain(options: Options, arch: str) -> Options:
    """For `sim`, with no instrument on, and held only to the chip's own limits."""
    native = options._replace(arch=arch, runtime="native", l1_base=None, limits={})
    return native._replace(profile=Selector("off"), watcher=False, dprint=False)


def _is_refusal(outcome: Outcome) -> bool:
    """Whether the arguments are to blame for a failure, as far as one can tell."""
    if not (outcome.error and outcome.is_built):
        return False
    is_fault = outcome.error.status == ExitStatus.FAULT
    return not (is_fault and outcome.before) or outcome.error.diagnostic.code == _FAILED_ENSURE


def _these(subjects: list[Subject]) -> str:
    first, more = subjects[0], len(subjects) - 1
    return f"{first.label} on {first.arch}" + f" and {more:,} more like it" * (more > 0)


def _noted(diagnostic: Diagnostic, *notes: str) -> Diagnostic:
    return diagnostic._replace(notes=(*diagnostic.notes, *notes))
