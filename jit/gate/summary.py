"""What every rendering of a report says, and in which order."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ttc.diagnostics import ExitStatus
from ttc.gate.verdict import Line, Report, Row, Subject, Verdict, explained

_SEVERITY = list(Verdict)
_ROWS_OF_A_KERNEL = 2


class Summary(NamedTuple):
    """One subject, by its worst row."""

    worst: Row
    label: str
    growth: int | None
    """Of its binaries in all. None if the base does not have it."""


def summarise(report: Report) -> list[Summary]:
    """Failures first, and within each verdict the worst headroom first."""
    subjects: dict[Subject, list[Row]] = {}
    for row in report.rows:
        subjects.setdefault(row.subject, []).append(row)
    labels = _labels(report)
    summaries = [
        Summary(min(rows, key=_rank), labels[subject], _growth(rows))
        for subject, rows in subjects.items()
    ]
    return sorted(summaries, key=lambda summary: _rank(summary.worst))


def shown(summaries: Sequence[Summary], most: int) -> tuple[list[Summary], str | None]:
    """At most `most`: each kernel's worst few, and first those that fail or changed."""
    seen = Counter[tuple[str, str]]()
    few = []
    for summary in sorted(summaries, key=lambda s: (not s.worst.reason, not s.growth)):
        seen[summary.worst.subject.home] += 1
        if seen[summary.worst.subject.home] <= _ROWS_OF_A_KERNEL or len(summaries) <= most:
            few.append(summary.worst.subject)
    kept = set(few[:most])
    left = len(summaries) - len(kept)
    rest = f"and {left:,} more; --json lists them all" if left else None
    return [summary for summary in summaries if summary.worst.subject in kept], rest


def details(report: Report) -> list[tuple[Row, str]]:
    """The worst row of each kernel and verdict, and a title that counts the other such builds."""
    titled, labels = [], _labels(report)
    for group in explained(report.rows):
        row = report.rows[group[0]]
        others = {report.rows[position].subject for position in group} - {row.subject}
        title = f"{labels[row.subject]} ({row.subject.setting})".removesuffix(" ()")
        titled.append((row, f"{title}, and {len(others):,} more like it" if others else title))
    return titled


def headline(report: Report, summaries: Sequence[Summary]) -> str:
    """Whether the gate passed, and how much it checked."""
    checked = [summary.worst for summary in summaries if summary.worst.used is not None]
    failing = sum(row.verdict.fails for row in checked)
    errors = sum(problem.severity == "error" for problem in report.problems)
    parts = [f"{len(checked):,} checked" + (f" against {report.base}" if report.base else "")]
    parts += [f"{failing:,} over a limit or budget"] if failing else []
    parts += [f"{errors:,} error{'s' * (errors > 1)}"] if errors else []
    return f"gate {'passed' if report.status == ExitStatus.OK else 'failed'}: {', '.join(parts)}"


def remarks(report: Report) -> list[str]:
    """Waivers, renames, removals and notes, each as a line."""
    return [
        *(f"waiver in {commit}: {reason}" for commit, reason in report.waivers),
        *(f"renamed: {old} -> {new}" for new, old in report.renamed.items()),
        *(f"removed: {kernel}" for kernel in report.removed),
        *(f"note: {note}" for note in report.notes),
    ]


def columns(report: Report) -> tuple[str, ...]:
    """The titles of `cells`. Growth is that of the worst limit, and then of all five binaries."""
    growth = ("growth", "all cores") if report.base else ()
    return "variant", "for", "worst", "used", "limit", "free", *growth


def cells(report: Report, summary: Summary) -> tuple[str, ...]:
    """One subject's row of the table."""
    row, label, in_all = summary
    if row.used is None:
        figures = "", f"{row.limit:,}", "", "", ""
    else:
        growth = "new" if row.base is None else _signed(row.growth)
        figures = f"{row.used:,}", f"{row.limit:,}", f"{row.free:,}", growth, _signed(in_all)
    return (label, row.subject.setting, row.name, *figures)[: len(columns(report))]


def weight(line: Line) -> str:
    """A line's growth, or its bytes if there is no base."""
    return f"{line.used:,}" if line.base is None else f"{line.used - line.base:+,}"


def _labels(report: Report) -> dict[Subject, str]:
    """A kernel is named with its file where another file has one of the same name."""
    subjects = {row.subject for row in report.rows}
    files = Counter(name for _, name in {subject.home for subject in subjects})
    return {s: f"{s.file}::{s.label}" if files[s.kernel] > 1 else s.label for s in subjects}


def _signed(growth: int | None) -> str:
    return "" if growth is None else f"{growth:+,}" if growth else "0"


def _rank(row: Row) -> tuple[int, bool, float]:
    """Among rows that pass, the fullest of the limits on code and on buffers comes first."""
    if row.reason or row.used is None:
        return _SEVERITY.index(row.verdict), False, row.free
    can_grow = row.measured.bounds_code or row.name == "l1"
    return _SEVERITY.index(row.verdict), not can_grow, row.free / max(row.limit, 1)


def _growth(rows: Sequence[Row]) -> int | None:
    of_binaries = [row for row in rows if row.measured.part in ("text", "data", "firmware")]
    known = [row.growth for row in of_binaries or rows if row.base is not None]
    return sum(known) if known else None
