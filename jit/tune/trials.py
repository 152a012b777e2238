"""Runs each variant that fits, on the same inputs, and picks the fastest of those that agree."""

import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout, suppress
from functools import partial
from typing import NamedTuple

from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Span
from ttc.measure import measure
from ttc.pipeline.builder import Builder
from ttc.pipeline.result import Variant
from ttc.pipeline.workers import Workers, map_in_processes, processors
from ttc.runtime.settings import Settings
from ttc.support.quantities import percentage
from ttc.tune.agreement import Group, Groups, Outputs

_NAMED = 3  # variants in one message


class Launch(NamedTuple):
    """How every variant is run."""

    given: Mapping[str, str]
    grid: Coordinate | None
    settings: Settings


class Trial(NamedTuple):
    """One variant, and how its run went."""

    variant: Variant
    cycles: int | None = None  # None if it does not fit, or did not run to its end
    bound: str | None = None
    agrees: bool | None = None
    error: Error | None = None

    @property
    def bytes(self) -> int:
        """The text and data of all its RISCs."""
        return sum(image.text + image.data for image in self.variant.cores.values())

    def to_json(self) -> dict[str, object]:
        """An element of the `rows` of `ttc tune --json`."""
        return {
            "consts": dict(self.variant.consts),
            "fits": self.variant.ok,
            "bytes": self.bytes,
            "cycles": self.cycles,
            "bound": self.bound,
            "agrees": self.agrees,
            "error": self.error and self.error.diagnostic.message,
        }


class Tuning(NamedTuple):
    """The trials of one sweep."""

    trials: list[Trial]
    """Those that agree come first, by cycles and then by bytes."""
    problems: list[Diagnostic]

    @property
    def best(self) -> Trial | None:
        """The fastest of those that agree, if any does."""
        return next((trial for trial in self.trials if trial.agrees), None)

    @property
    def status(self) -> ExitStatus:
        """A variant that fails is only dropped, unless none is left."""
        failures = (trial.error.status for trial in self.trials if trial.error)
        return ExitStatus.OK if self.best else max(failures, default=ExitStatus.OVER_LIMIT)


def tune(
    variants: Sequence[Variant],
    launch: Launch,
    tolerance: float,
    builder: Builder,
    workers: Workers,
) -> Tuning:
    """The variants are one kernel's. `tolerance` is a share of a tensor's largest value."""
    trials, groups = [Trial(variant) for variant in variants], Groups(tolerance)
    fitting = [number for number, variant in enumerate(variants) if variant.ok]
    processes = workers.processes or processors()
    if not launch.settings.is_simulated:
        processes = 1  # there is one card
    runs = map_in_processes(builder, partial(_run, launch), [trials[n] for n in fitting], processes)
    for done, (number, (trial, outputs)) in enumerate(zip(fitting, runs, strict=True), 1):
        trials[number] = trial
        if not trial.error:
            groups.add(number, outputs)
        if workers.progress:
            workers.progress(done, len(fitting))

    problems = _failures(trials, is_fatal=not groups)
    if groups:
        defaults = _defaults(variants[0], builder)

        def weight(group: Group) -> tuple[int, int]:
            consts = (variants[member].consts.items() for member in group.members)
            return len(group.members), max(len(defaults.items() & each) for each in consts)

        winner = max(groups, key=weight)
        for group in groups:
            for member in group.members:
                trials[member] = trials[member]._replace(agrees=group is winner)
        problems += _doubts(variants, groups, winner)
    trials.sort(key=lambda x: (not x.agrees, x.cycles is None, x.cycles or 0, x.bytes))
    return Tuning(trials, problems)


def _run(launch: Launch, builder: Builder, trial: Trial) -> tuple[Trial, Outputs]:
    try:
        with redirect_stdout(sys.stderr):  # the kernel's prints
            measured = measure(trial.variant, *launch, builder)
    except Error as error:
        return trial._replace(error=error.with_traceback(None)), {}
    outputs = {name: measured.tensors[name] for name in measured.changed}
    return trial._replace(cycles=measured.record.cycles, bound=measured.record.bound), outputs


def _defaults(variant: Variant, builder: Builder) -> Mapping[str, object]:
    """Between groups of one size, the kernel means what its default constants mean."""
    with suppress(Error):  # a constant need have no default
        return builder.plan(variant.target, variant.options._replace(consts={}))[0].options.consts
    return {}


def _failures(trials: Sequence[Trial], is_fatal: bool) -> list[Diagnostic]:
    """One diagnostic for each cause, however many variants it stopped."""
    stopped: dict[tuple[str, Span | None], list[Trial]] = {}
    for trial in trials:
        if trial.error:
            cause = trial.error.diagnostic
            stopped.setdefault((cause.code, cause.span), []).append(trial)
    diagnostics = []
    for first, *others in stopped.values():
        assert first.error
        cause, names = first.error.diagnostic, _some([x.variant for x in (first, *others)])
        cause = cause._replace(notes=(*cause.notes, f"this stopped {names}"))
        diagnostics.append(cause if is_fatal else cause._replace(severity="warning"))
    return diagnostics


def _doubts(variants: Sequence[Variant], groups: Groups, winner: Group) -> list[Diagnostic]:
    """Warnings that variants disagree, or that there was nothing to compare."""
    first, losers = variants[winner.members[0]], [x for x in groups if x is not winner]
    span = Span(first.target.path, first.interface.line)
    if not losers:
        if winner.outputs or len(winner.members) == 1:
            return []
        message = f"`{first.kernel}` changed no tensor, so its variants could not be compared"
        return [Diagnostic("E0630", message, span, severity="warning")]
    least = min(winner.difference(group.outputs) for group in losers)
    names = _some([variants[member] for group in losers for member in group.members])
    message = f"dropped for computing something other than {first.label}: {names}"
    help = "if a constant changes what the kernel means, pin it with -D"
    notes: tuple[str, ...] = ()
    if math.isfinite(least):
        notes = (f"the nearest differs by {percentage(least)} of the largest value",)
        help += "; if this is only rounding, raise --tolerance"
    if any(len(group.members) == len(winner.members) for group in losers):
        notes += ("no result has a majority: the one nearest the kernel's defaults was kept",)
    return [Diagnostic("E0630", message, span, help, notes, severity="warning")]


def _some(variants: Sequence[Variant]) -> str:
    more = f" and {len(variants) - _NAMED:,} more" if len(variants) > _NAMED else ""
    return ", ".join(variant.label for variant in variants[:_NAMED]) + more
