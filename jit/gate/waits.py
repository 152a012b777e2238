"""The source lines behind a slowdown: those on which a RISC now spends more cycles."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ttc.gate.timing import Task, runnable, simulate
from ttc.gate.verdict import Line, Timing
from ttc.observe.cycles.explanation import Explainer
from ttc.observe.cycles.lines import LineUse
from ttc.pipeline.builder import Builder
from ttc.pipeline.products import Job

_SHOWN_OF_EACH_KIND = 3
_NOTABLE = 0.05  # of the most that any line grew
_WAITS_FOR_OTHERS = ("buffer", "peer")


class _Place(NamedTuple):
    """A line as its text, which stays the same when code above it comes or goes."""

    spent_on: str  # as in `Timing.spent`
    text: str
    repeat: int  # how many equal lines stand above it


def slower_lines(builder: Builder, task: Task) -> tuple[Line, ...]:
    """First the lines whose own work grew, and then those that wait longer for them.

    A baseline has no lines, so there what grew for a cause is charged to its heaviest lines.
    """
    now = dict(_uses(builder, task, task.job))
    before, spent = Counter[_Place](), task.before.spent if isinstance(task.before, Timing) else {}
    if isinstance(task.before, Job):
        before.update({key: use.cycles for key, use in _uses(builder, task, task.before)})
        spent = _totals(before)
    unexplained = _totals({key: use.cycles for key, use in now.items()}) - Counter(spent)
    grown: list[tuple[int, LineUse]] = []
    for key in sorted(now, key=lambda key: before[key] - now[key].cycles):
        growth = min(now[key].cycles - before[key], unexplained[key.spent_on])
        if growth > 0:
            unexplained[key.spent_on] -= growth
            grown.append((growth, now[key]))
    grown.sort(key=lambda pair: -pair[0])

    own: dict[object, Line] = {}
    waiting: dict[object, Line] = {}
    for growth, (risc, at, cause, cycles) in grown:
        if growth >= _NOTABLE * grown[0][0]:
            base = cycles - growth if spent else None
            line = Line(risc, f"{at}  {cause.text}", at.file, at.line, base, cycles)
            # The three TRISCs of a compute thread often wait alike: one stands for them.
            (waiting if cause.group in _WAITS_FOR_OTHERS else own).setdefault((at, cause), line)
    return tuple(x for kind in (own, waiting) for x in list(kind.values())[:_SHOWN_OF_EACH_KIND])


def _uses(builder: Builder, task: Task, job: Job) -> Iterator[tuple[_Place, LineUse]]:
    why = Explainer().explain(simulate(builder, runnable(builder, job), task))
    if why is None:
        return
    uses = [use for use in why.lines if use.location.file]
    files = {use.location.file for use in uses}
    texts = {file: [line.strip() for line in why.source.text(file)] for file in files}
    for use in uses:
        *above, text = texts[use.location.file][: use.location.line] or [str(use.location)]
        yield _Place(f"{use.risc} {use.cause.kind}", text, above.count(text)), use


def _totals(cycles: Mapping[_Place, int]) -> Counter[str]:
    totals = Counter[str]()
    for place, count in cycles.items():
        totals[place.spent_on] += count
    return totals
