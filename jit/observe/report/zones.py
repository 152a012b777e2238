"""A zone's totals, with an estimate for the passes that a full buffer lost."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from ttc.observe.records import RiscRun, Visit


@dataclass
class ZoneTotal:
    """The sums over all launches of one zone on one RISC."""

    bytes: int = 0
    on: int = 0  # launches in which it was on
    dropped: int = 0  # launches in which it was wanted but did not fit
    visits: int = 0  # that were recorded
    cycles: int = 0  # of those
    longest: int = 0
    all_cycles: float = 0  # with the passes that were lost
    risc_cycles: int = 0  # of its RISC's kernel, while it was on
    is_partial: bool = False  # its RISC's buffer filled
    tail: int = 0  # the cycles of a barrier that follows it at once

    @property
    def mean(self) -> float:
        """The cycles of one pass."""
        return self.cycles / max(self.visits, 1)

    @property
    def share(self) -> float:
        """Of its RISC's time."""
        return self.all_cycles / max(self.risc_cycles, 1)

    @property
    def share_text(self) -> str:
        """No more exact than it is known."""
        if not self.on:
            return "dropped"
        if self.is_partial:
            return f"about {self.share:.0%}" if self.visits else "not recorded"
        return f"{self.share:.1%}"


def visits_by_zone(run: RiscRun) -> dict[str, list[Visit]]:
    """The recorded passes, in order."""
    visits = defaultdict(list)
    for visit in run.visits:
        visits[visit.zone].append(visit)
    return visits


def cycles_by_zone(run: RiscRun, visits: dict[str, list[Visit]]) -> dict[str, float]:
    """Zones that were still recurring when the buffer filled are taken to have gone on as before,
    for as long as the RISC's time and the count of lost passes allow."""
    cycles: dict[str, float] = {z: sum(v.end - v.start for v in each) for z, each in visits.items()}
    if not (run.zones_lost and visits):
        return cycles
    full_at = max((each[-1] for each in visits.values()), key=lambda visit: visit.start).end
    recurring = {zone: each for zone, each in visits.items() if _recurs(each, full_at)}
    recorded = sum(map(len, recurring.values()))
    for zone, (first, *_, last) in recurring.items():
        by_time = (run.end - first.start) / max(max(full_at, last.end) - first.start, 1)
        cycles[zone] *= min(by_time, 1 + run.zones_lost / recorded)
        # A zone that was entered once, round all of these, must have been entered again.
        for outer, (visit, *others) in visits.items():
            if not others and visit.start < first.start and last.end < visit.end:
                cycles[outer] = max(cycles[outer], cycles[zone])
    return cycles


def _recurs(visits: list[Visit], until: int) -> bool:
    periods = [after.start - before.start for before, after in pairwise(visits)]
    return bool(periods) and until - visits[-1].end <= 2 * max(periods)
