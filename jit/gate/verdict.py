"""The rules of the gate, and its result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, ExitStatus
from ttc.gate.git import Waiver
from ttc.gate.settings import Policy
from ttc.link.limits.model import Limit
from ttc.options.labels import host_label, label
from ttc.support.text_enum import TextEnum

SCHEMA = 1
ROWS_WITH_LINES = 24
_NOTABLE_L1 = 0.05


class Verdict(TextEnum):
    """What the gate makes of one row."""

    OVER = "over"
    TIGHT = "tight"
    GREW = "grew"
    WAIVED = "waived"
    OK = "ok"
    NOT_CHECKED = "not checked"

    @property
    def fails(self) -> bool:
        """Whether it makes the gate fail."""
        return self in (Verdict.OVER, Verdict.TIGHT, Verdict.GREW)


class Subject(NamedTuple):
    """What was built: one variant, on one chip and runtime, in one instrumentation mode."""

    file: str
    kernel: str
    consts: tuple[tuple[str, object], ...]
    arch: str | None
    profile: str | None
    runtime: str = "native"

    @property
    def home(self) -> tuple[str, str]:
        """The file and the kernel, which all variants of one kernel share."""
        return self.file, self.kernel

    @property
    def label(self) -> str:
        """The kernel with its constants."""
        return label(self.kernel, dict(self.consts))

    @property
    def setting(self) -> str:
        """What it was built for, in words."""
        if self.profile is None:  # a C++ kernel
            return self.arch or ""
        return f"{host_label(str(self.arch), self.runtime)}, profile {self.profile}"


class Line(NamedTuple):
    """A source line, or a named row, and its bytes on the base and after the merge."""

    core: str
    label: str
    file: str
    line: int
    base: int | None
    used: int


class Row(NamedTuple):
    """One limit of one subject."""

    subject: Subject
    measured: Limit
    base: int | None
    verdict: Verdict
    reason: str = ""
    line: int = 0
    """Of the kernel, in the subject's file."""
    lines: tuple[Line, ...] = ()
    """Those that grew; or the heaviest, if there is no base to compare with."""
    command: str = ""

    @property
    def name(self) -> str:
        """The limit's name."""
        return self.measured.name

    @property
    def used(self) -> int | None:
        """None if it was not checked."""
        return None if self.verdict is Verdict.NOT_CHECKED else self.measured.used

    @property
    def limit(self) -> int:
        """The most that may be used."""
        return self.measured.limit

    @property
    def free(self) -> int:
        """What is left under the limit."""
        return self.measured.free

    @property
    def growth(self) -> int:
        """How much more is used than on the base; 0 if either is unknown."""
        return 0 if self.base is None or self.used is None else self.used - self.base

    def to_json(self) -> dict[str, object]:
        """An element of the `rows` of `ttc gate --json`."""
        fields = self.subject._asdict() | {"consts": dict(self.subject.consts)}
        fields |= {
            name: getattr(self, name) for name in ("name", "base", "used", "limit", "verdict")
        }
        if self.reason:
            lines = [line._asdict() for line in self.lines]
            fields |= {"reason": self.reason, "lines": lines, "command": self.command or None}
        return fields


class Report(NamedTuple):
    """The result of one run of the gate."""

    rows: tuple[Row, ...]
    """The worst headroom first."""
    problems: tuple[Diagnostic, ...] = ()
    base: str | None = None
    removed: tuple[str, ...] = ()
    renamed: Mapping[str, str] = {}
    """From the new FILE::KERNEL to the old."""
    waivers: tuple[Waiver, ...] = ()
    notes: tuple[str, ...] = ()
    built: int = 0
    cached: int = 0

    @property
    def status(self) -> ExitStatus:
        """The exit status. An error outranks a failed row."""
        if any(problem.severity == "error" for problem in self.problems):
            return ExitStatus.BAD_INPUT
        failed = any(row.verdict.fails for row in self.rows)
        return ExitStatus.OVER_LIMIT if failed else ExitStatus.OK

    def to_json(self) -> dict[str, object]:
        """What `ttc gate --json` prints."""
        return {
            "schema": SCHEMA,
            "ok": self.status == ExitStatus.OK,
            "base": self.base,
            "diagnostics": [problem.as_json() for problem in self.problems],
            "rows": [row.to_json() for row in self.rows],
            "removed": list(self.removed),
            "renamed": [{"from": old, "to": new} for new, old in self.renamed.items()],
            "waivers": [waiver._asdict() for waiver in self.waivers],
            "notes": list(self.notes),
            "built": self.built,
            "cached": self.cached,
        }


def judge(subject: Subject, measured: Limit, base: int | None, policy: Policy, waived: bool) -> Row:
    """A limit comes before headroom, and headroom before growth, which alone can be waived."""
    row = Row(subject, measured, base, Verdict.OK)
    name, used, limit = measured.name, measured.used, measured.limit
    most, least = policy.max_growth, policy.min_headroom
    if row.free < 0:
        reason = f"{name} is {-row.free:,} bytes over its limit: it uses {used:,} of {limit:,}"
        return row._replace(verdict=Verdict.OVER, reason=reason)
    if least and measured.bounds_code and row.free < least.of(limit):
        reason = f"{name} has {row.free:,} bytes free of {limit:,}, and min-headroom is {least}"
        return row._replace(verdict=Verdict.TIGHT, reason=reason)
    budgeted = measured.bounds_code or measured.part in ("data", "firmware")
    if most and budgeted and base is not None and row.growth > most.of(base):
        reason = f"{name} grew by {row.growth:,} bytes, from {base:,}, and max-growth is {most}"
        return row._replace(verdict=Verdict.WAIVED if waived else Verdict.GREW, reason=reason)
    return row


def l1_growth(rows: Iterable[Row]) -> list[str]:
    """A note for each kernel whose buffers take notably more of L1, which `max-growth` ignores."""
    grown = [x for x in rows if x.name == "l1" and x.growth >= _NOTABLE_L1 * x.limit > 0]
    most = {row.subject.home: row for row in sorted(grown, key=lambda row: row.growth)}
    return [
        f"the buffers of {row.subject.label} grew from {(row.base or 0) / row.limit:.0%} of l1 to "
        f"{row.measured.used / row.limit:.0%}; `limits.l1` sets a budget"
        for row in most.values()
    ]


def explained(rows: Sequence[Row]) -> list[list[int]]:
    """The positions of the rows that have a reason, grouped by kernel and verdict, failures first.

    One mistake usually fails a whole sweep, which must not crowd out the next kernel's.
    """
    groups: dict[tuple[str, str, Verdict], list[int]] = {}
    for position, row in enumerate(rows):
        if row.reason:
            groups.setdefault((*row.subject.home, row.verdict), []).append(position)
    return sorted(groups.values(), key=lambda group: not rows[group[0]].verdict.fails)


def with_lines(rows: Iterable[Row], lines: Callable[[Row], tuple[Line, ...]]) -> list[Row]:
    """The rows, worst first. DWARF is slow to read, so only each group's worst get their lines."""
    rows = sorted(rows, key=lambda row: (row.used is None, row.free))
    turns = (position for turn in zip_longest(*explained(rows)) for position in turn)
    chosen = set(islice((position for position in turns if position is not None), ROWS_WITH_LINES))
    return [row._replace(lines=lines(row)) if i in chosen else row for i, row in enumerate(rows)]
