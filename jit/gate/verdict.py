"""The rules of the gate, and its result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, ExitStatus
from ttc.gate.git import Waiver
from ttc.gate.settings import Amount, Policy
from ttc.link.limits.model import Limit
from ttc.options.labels import host_label, label
from ttc.support.quantities import percentage
from ttc.support.text_enum import TextEnum

SCHEMA = 1
ROWS_WITH_LINES = 24
CYCLES = "cycles"
"""The name of the one row that does not count bytes."""


class Verdict(TextEnum):
    """What the gate makes of one row."""

    OVER = "over"
    TIGHT = "tight"
    GREW = "grew"
    SLOWER = "slower"
    WAIVED = "waived"
    OK = "ok"
    NOT_CHECKED = "not checked"

    @property
    def fails(self) -> bool:
        """Whether it makes the gate fail."""
        return self in (Verdict.OVER, Verdict.TIGHT, Verdict.GREW, Verdict.SLOWER)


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
    """A source line, or a named row, and its bytes or cycles on the base and after the merge."""

    core: str
    label: str
    file: str
    line: int
    base: int | None
    used: int


class Timing(NamedTuple):
    """One simulated run."""

    cycles: int
    run: tuple[str, ...]
    """Its arguments, as `Run.words` spells them."""
    spent: Mapping[str, int]
    """The cycles by RISC and cause, such as "ncrisc barrier"."""
    inputs: str | None
    """A digest of all that decided it."""


class Row(NamedTuple):
    """One limit of one subject, or its cycles."""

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
    timing: Timing | None = None
    run_command: str = ""
    """The `ttc run` that explains a slowdown."""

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

    @property
    def relative_growth(self) -> float:
        """As a share of the base."""
        return self.growth / max(self.base or 0, 1)

    def to_json(self) -> dict[str, object]:
        """An element of the `rows` of `ttc gate --json`."""
        fields = self.subject._asdict() | {"consts": dict(self.subject.consts)}
        fields |= {
            name: getattr(self, name) for name in ("name", "base", "used", "limit", "verdict")
        }
        if self.timing:
            fields |= {name: getattr(self.timing, name) for name in ("run", "spent", "inputs")}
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
    simulated: int = 0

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
            "simulated": self.simulated,
        }


def judge(subject: Subject, measured: Limit, base: int | None, policy: Policy, waived: bool) -> Row:
    """A limit comes before headroom, and headroom before growth, which alone can be waived."""
    row = Row(subject, measured, base, Verdict.OK)
    name, used, limit = measured.name, measured.used, measured.limit
    (headroom, least), (growth, most) = _headroom(measured, policy), growth_budget(measured, policy)
    if row.free < 0:
        reason = f"{name} is {-row.free:,} bytes over its limit: it uses {used:,} of {limit:,}"
        return row._replace(verdict=Verdict.OVER, reason=reason)
    if least and row.free < least.of(limit):
        reason = f"{name} has {row.free:,} bytes free of {limit:,}, and {headroom} is {least}"
        return row._replace(verdict=Verdict.TIGHT, reason=reason)
    if most and base is not None and row.growth > most.of(base):
        reason = f"{name} grew by {row.growth:,} bytes, from {base:,}, and {growth} is {most}"
        return row._replace(verdict=Verdict.WAIVED if waived else Verdict.GREW, reason=reason)
    return row


def growth_budget(measured: Limit, policy: Policy) -> tuple[str, Amount | None]:
    """The setting that bounds the growth under a limit, and its value."""
    if measured.part == "l1":
        return "max-l1-growth", policy.max_l1_growth
    return "max-growth", None if measured.part == "stack" else policy.max_growth


def _headroom(measured: Limit, policy: Policy) -> tuple[str, Amount | None]:
    if measured.part == "l1":
        return "min-l1-headroom", policy.min_l1_headroom
    return "min-headroom", policy.min_headroom if measured.bounds_code else None


def judge_cycles(
    subject: Subject, now: Timing | None, before: Timing | None, policy: Policy, waived: bool
) -> Row:
    """The row's limit is the most that `max-slowdown` allows: with no base, what it takes now."""
    assert policy.max_slowdown
    used, base = now.cycles if now else 0, before.cycles if before else None
    allowed = used if base is None else base + int(policy.max_slowdown.of(base))
    verdict = Verdict.OK if now else Verdict.NOT_CHECKED
    row = Row(subject, Limit("", CYCLES, used, allowed), base, verdict, timing=now)
    if base is None or used <= allowed:
        return row
    reason = (
        f"it takes an estimated {used:,} cycles, {percentage(row.relative_growth)} more than "
        f"{base:,}, and max-slowdown is {policy.max_slowdown}"
    )
    return row._replace(verdict=Verdict.WAIVED if waived else Verdict.SLOWER, reason=reason)


def explained(rows: Sequence[Row]) -> list[list[int]]:
    """The positions of the rows that have a reason, grouped by kernel and cause, failures first.

    One mistake usually fails a whole sweep, which must not crowd out the next kernel's.
    """
    groups: dict[tuple[object, ...], list[int]] = {}
    for position, row in enumerate(rows):
        if row.reason:
            budget = row.measured.part if row.measured.part in ("l1", CYCLES) else "code"
            groups.setdefault((row.subject.home, row.verdict, budget), []).append(position)
    return sorted(groups.values(), key=lambda group: not rows[group[0]].verdict.fails)


def with_lines(rows: Iterable[Row], lines: Callable[[Row], tuple[Line, ...]]) -> list[Row]:
    """The rows, worst first. DWARF is slow to read, so only each group's worst get their lines."""
    rows = sorted(rows, key=lambda row: (row.used is None, row.name == CYCLES, row.free))
    turns = (position for turn in zip_longest(*explained(rows)) for position in turn)
    chosen = set(islice((position for position in turns if position is not None), ROWS_WITH_LINES))
    return [row._replace(lines=lines(row)) if i in chosen else row for i, row in enumerate(rows)]
