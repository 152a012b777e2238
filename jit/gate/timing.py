"""The estimated cycles of one variant, before and after a change.

Only linked binaries run, on `sim` and under a limit on cycles. A run is repeatable, so one is known
by a digest of all that goes into it, and is not made twice.
"""

import os
from collections import Counter
from functools import cache
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ttc.cache.keys import digest, key_of
from ttc.cache.store import Item
from ttc.cache.tiers import Kind
from ttc.diagnostics import Diagnostic, Error
from ttc.gate.measure import fitted
from ttc.gate.runs import Run
from ttc.gate.verdict import Timing
from ttc.link.reader import read_executable
from ttc.pipeline.builder import Builder
from ttc.pipeline.products import Job
from ttc.pipeline.result import Variant
from ttc.support.installation import package_folder
from ttc.support.records import revive

if TYPE_CHECKING:
    from ttc.observe.records import OpRecord

MOST_CYCLES = 50_000_000
"""Of all a launch's cores together, so that a hang takes about as long on any grid."""
_SIMULATING_PARTS = ("sim", "runtime", "observe", "chips", "abi")
_TIMINGS: Kind[Timing] = Kind(
    "timings", lambda timing: Item(timing, {}), lambda item: revive(Timing, item.record)
)


class Task(NamedTuple):
    """One variant to time, and what it is compared with."""

    job: Job
    run: Run
    root: str
    """The work tree, from which both sides take any .npy file."""
    before: Job | Timing | None = None
    """The base's variant, or the baseline's figures."""


class Outcome(NamedTuple):
    """With neither `now` nor `error`, the variant runs exactly as the base's does."""

    now: Timing | None = None
    before: Timing | None = None
    error: Error | None = None
    is_built: bool = True
    """If not, the error is that it does not compile or fit."""
    simulated: int = 0


def time_both(builder: Builder, task: Task) -> Outcome:
    """Never raises for a kernel's sake. A side that does not run has no timing."""
    before, simulated = task.before if isinstance(task.before, Timing) else None, 0

    def timing(variant: Variant, inputs: str) -> Timing:
        nonlocal simulated
        if known := builder.cache.get(_TIMINGS, inputs):
            return known
        simulated += 1
        record = simulate(builder, variant, task)
        spent = Counter[str]()
        for risc, cause, cycles in record.account.uses if record.account else ():
            spent[f"{risc} {cause.kind}"] += cycles
        made = Timing(record.cycles, task.run.words(), dict(spent), inputs)
        return builder.cache.put(_TIMINGS, inputs, made)

    try:
        new = runnable(builder, task.job)
    except Error as error:
        return Outcome(error=error.with_traceback(None), is_built=False)
    try:
        inputs = _inputs(new, task)
        if before and before.inputs == inputs:
            return Outcome(before, before)
        if isinstance(task.before, Job):
            try:
                old = runnable(builder, task.before)
                if (old_inputs := _inputs(old, task)) == inputs:
                    return Outcome()
                before = timing(old, old_inputs)
            except Error:
                before = None
        now = timing(new, inputs)
    except Error as error:
        return Outcome(None, before, error.with_traceback(None), simulated=simulated)
    return Outcome(now, before, simulated=simulated)


def runnable(builder: Builder, job: Job) -> Variant:
    """The job's variant, if it compiles and fits."""
    variant = fitted(builder, builder.build(job))
    if not variant.ok:
        raise Error(Diagnostic("E0610", f"it is over its limit on `{variant.tightest.name}`"))
    return variant


def simulate(builder: Builder, variant: Variant, task: Task) -> "OpRecord":
    """Launch it once, as `ttc run --no-watcher --no-dprint` would."""
    from ttc.measure import chips_for, measure
    from ttc.runtime.settings import Settings

    run = task.run
    chips = chips_for(variant, run.chips)
    cores = prod(run.grid or variant.interface.grid) * (chips or 1)
    settings = Settings("sim", run.seed, chips=chips, max_cycles=MOST_CYCLES // max(cores, 1))
    given = dict(run.arguments)
    for name, file in run.files.items():
        given[name] = str(_within(task.root, file)) + given[name].removeprefix(file)
    return measure(variant, given, run.grid, settings, builder).record


def _within(root: str, file: str) -> Path:
    path = os.path.realpath(os.path.join(root, file))
    if not (path.startswith(os.path.join(root, "")) and os.path.isfile(path)):
        message = f"`run` names {file}, which is not a file of this repository"
        raise Error(Diagnostic("E0840", message, help="give its path from the root"))
    return Path(path)


def _inputs(variant: Variant, task: Task) -> str:
    """A digest of all that decides a run. It has no lines, so moving code does not change it."""
    interface = variant.interface
    images = {**variant.cores, **{f"{risc} firmware": x for risc, x in variant.firmware.items()}}
    loaded = {name: read_executable(image.binary)[:2] for name, image in images.items()}
    declared = (
        [parameter._replace(line=0) for parameter in interface.parameters],
        [(x.kind, x.address, x.size, x.facts) for x in interface.buffers + interface.channels],
        (variant.arch, interface.grid, sorted(interface.threads)),
    )
    data = (_within(task.root, file).read_bytes() for _, file in sorted(task.run.files.items()))
    return key_of(
        {
            "binaries": repr(loaded),
            "interface": repr(declared),
            "run": repr((task.run.words(), *map(digest, data))),
            "simulator": _simulator(),
        }
    )


@cache
def _simulator() -> str:
    files = [path for x in _SIMULATING_PARTS for path in Path(package_folder(x)).rglob("*.py")]
    files += [Path(package_folder("measure.py")), Path(__file__)]
    return digest(b"\0".join(path.read_bytes() for path in sorted(files)))
