"""What every rendering of a report says, and in which order."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ttc.diagnostics import ExitStatus
from ttc.gate.verdict import CYCLES, Line, Report, Row, Subject, Verdict, explained
from ttc.support.quantities import percentage

_SEVERITY = list(Verdict)
_ROWS_OF_A_KERNEL = 2


class Summary(NamedTuple):
    """One subject."""

    rows: Sequence[Row]
    label: str
    is_new: bool
    """Whether there is a base, and it has no figure for any build of this variant."""

    @property
    def worst(self) -> Row:
        """One that fails, or else the fullest."""
        return min(self.rows, key=_rank)

    @property
    def change(self) -> float:
        """The largest change of any of its rows, as a share of what it was."""
        return max(abs(row.relative_growth) for row in self.rows)


class Table(NamedTuple):
    """The builds that fail or that changed, each as its verdict and its cells."""

    titles: tuple[str, ...]
    rows: list[tuple[Verdict, tuple[str, ...]]]
    rest: str | None
    """What is said of those that did not fit."""


def summarise(report: Report) -> list[Summary]:
    """Failures first, and within each verdict the worst headroom first."""
    subjects: dict[Subject, list[Row]] = {}
    for row in report.rows:
        subjects.setdefault(row.subject, []).append(row)
    known = {(x.subject.home, x.subject.consts) for x in report.rows if x.base is not None}
    labels = _labels(report)
    summaries = [
        Summary(rows, labels[s], report.base is not None and (s.home, s.consts) not in known)
        for s, rows in subjects.items()
    ]
    return sorted(summaries, key=lambda summary: _rank(summary.worst))


def table(report: Report, summaries: Sequence[Summary], most: int) -> Table:
    """At most `most` builds. If there are more, the few of each kernel that changed most."""
    checked = (each for each in summaries if each.worst.used is not None)
    notable = [each for each in checked if each.worst.reason or each.change or each.is_new]
    seen = Counter[tuple[str, str]]()
    few = []
    for summary in sorted(notable, key=lambda s: -math.inf if s.worst.reason else -s.change):
        subject = summary.worst.subject
        seen[subject.home] += 1
        if seen[subject.home] <= _ROWS_OF_A_KERNEL or len(notable) <= most:
            few.append(subject)
    kept = [summary for summary in notable if summary.worst.subject in few[:most]]
    cells = [_cells(summary) for summary in kept]
    titles = ["variant", "for", "worst", "used", "limit", "free"]
    titles += ["growth", "all cores"] if report.base else []
    titles += [x for x in ("l1", CYCLES) if any(each[x] not in ("", "0") for each in cells)]
    rows = [
        (summary.worst.verdict, tuple(each[title] for title in titles))
        for summary, each in zip(kept, cells, strict=True)
    ]
    left = len(notable) - len(kept)
    return Table(tuple(titles), rows, f"and {left:,} more; --json lists them all" if left else None)


def _cells(summary: Summary) -> dict[str, str]:
    """`growth` is that of the worst limit, and `all cores` that of all the binaries together."""
    row, compared = summary.worst, [row for row in summary.rows if row.base is not None]

    def growth_of(*parts: str) -> str:
        growths = [row.growth for row in compared if row.measured.part in parts]
        return _signed(sum(growths)) if growths else ""

    timed = next((row for row in compared if row.name == CYCLES and row.used is not None), None)
    return {
        "variant": summary.label,
        "for": row.subject.setting,
        "worst": row.name,
        "used": f"{row.used:,}",
        "limit": f"{row.limit:,}",
        "free": f"{row.free:,}",
        "growth": "new" if summary.is_new else "" if row.base is None else _signed(row.growth),
        "all cores": growth_of("text", "data", "firmware") or growth_of("program"),
        "l1": growth_of("l1"),
        CYCLES: _signed_share(timed.relative_growth) if timed else "",
    }


def details(report: Report) -> list[tuple[Row, str]]:
    """The worst row of each kernel and verdict, and a title that counts the other such builds."""
    titled, labels = [], _labels(report)
    for group in explained(report.rows):
        row = report.rows[group[0]]
        others = {report.rows[position].subject for position in group} - {row.subject}
        title = _title(row, labels)
        titled.append((row, f"{title}, and {len(others):,} more like it" if others else title))
    return titled


def headline(report: Report, summaries: Sequence[Summary]) -> str:
    """Whether the gate passed, and how much it checked."""
    checked = [summary.worst for summary in summaries if summary.worst.used is not None]
    failing = sum(row.verdict.fails for row in checked)
    errors = sum(problem.severity == "error" for problem in report.problems)
    parts = [f"{len(checked):,} checked" + (f" against {report.base}" if report.base else "")]
    timed = sum(row.timing is not None for row in report.rows)
    parts += [f"{timed:,} timed"] if timed else []
    parts += [f"{failing:,} over a limit or budget"] if failing else []
    parts += [f"{errors:,} error{'s' * (errors > 1)}"] if errors else []
    return f"gate {'passed' if report.status == ExitStatus.OK else 'failed'}: {', '.join(parts)}"


def remarks(report: Report) -> list[str]:
    """Waivers, renames, removals and notes, each as a line."""
    return [
        *filter(None, [fullest(report)]),
        *(f"waiver in {commit}: {reason}" for commit, reason in report.waivers),
        *(f"renamed: {old} -> {new}" for new, old in report.renamed.items()),
        *(f"removed: {kernel}" for kernel in report.removed),
        *(f"note: {note}" for note in report.notes),
    ]


def fullest(report: Report) -> str | None:
    """With nothing to compare with, a gate that passes says how close it came."""
    rows = [row for row in report.rows if row.used is not None and _can_grow(row)]
    if report.base or report.status != ExitStatus.OK or not rows:
        return None
    row = min(rows, key=_rank)
    used = f"{row.measured.used:,} of the {row.limit:,} bytes of {row.name}"
    return f"fullest: {_title(row, _labels(report))} uses {used}"


def commands(row: Row) -> list[str]:
    """The one that fails again, and for a slowdown the one that explains it."""
    return [f"$ {command}" for command in (row.command, row.run_command) if command]


def weight(line: Line) -> str:
    """A line's growth, or its bytes or cycles if there is no base."""
    return f"{line.used:,}" if line.base is None else f"{line.used - line.base:+,}"


def _labels(report: Report) -> dict[Subject, str]:
    """A kernel is named with its file where another file has one of the same name."""
    subjects = {row.subject for row in report.rows}
    files = Counter(name for _, name in {subject.home for subject in subjects})
    return {s: f"{s.file}::{s.label}" if files[s.kernel] > 1 else s.label for s in subjects}


def _title(row: Row, labels: dict[Subject, str]) -> str:
    return f"{labels[row.subject]} ({row.subject.setting})".removesuffix(" ()")


def _signed(growth: int) -> str:
    return f"{growth:+,}" if growth else "0"


def _signed_share(share: float) -> str:
    return f"{'+' if share > 0 else '-'}{percentage(share)}" if share else "0"


def _rank(row: Row) -> tuple[int, bool, float]:
    """Among rows that pass, the fullest of the limits on code and on buffers comes first."""
    if row.reason or row.used is None:
        return _SEVERITY.index(row.verdict), False, row.free
    return _SEVERITY.index(row.verdict), not _can_grow(row), row.free / max(row.limit, 1)


def _can_grow(row: Row) -> bool:
    return row.measured.bounds_code or row.measured.part == "l1"
