"""Views of a ledger: its entries grouped into rows, and the difference between two."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ttc.size.attribution.ledger import Entry
from ttc.size.attribution.no_line import WITHIN_FUNCTIONS
from ttc.size.read.conventions import Kind
from ttc.size.read.demangle import short_name
from ttc.size.read.files import Reader, location, source_lines

OUTSIDE_ZONES = "outside zones"


class Row(NamedTuple):
    """The bytes of one group of entries."""

    core: str
    label: str
    bytes: int
    kind: Kind  # of most of its bytes
    file: str = ""
    line: int = 0
    copies: int = 1  # how often inlining and unrolling repeated it
    callers: tuple[str, ...] = ()
    build: str = ""


class Change(NamedTuple):
    """One row's bytes in two builds."""

    core: str
    label: str
    old: int
    new: int
    file: str = ""
    line: int = 0
    build: str = ""

    @property
    def delta(self) -> int:
        """How much it grew."""
        return self.new - self.old


def _line(entry: Entry) -> str:
    if entry.owner is None:
        return entry.row
    where = location(entry.owner.file, entry.owner.line)
    return where if entry.owner.function or not entry.symbol else f"{where} {entry.symbol}"


def _function(entry: Entry) -> str:
    if entry.depth:
        return entry.chain[entry.depth - 1].function or entry.symbol or _line(entry)
    return entry.chain[0].function if entry.chain and entry.row in WITHIN_FUNCTIONS else entry.row


def _inline(entry: Entry) -> str:
    if not entry.chain or not entry.chain[-1].function:
        return _function(entry)
    calls = [f"{short_name(call.function)}:{call.line}" for call in entry.chain[:-1]]
    return " > ".join([*calls, short_name(entry.chain[-1].function)])


def _zone(entry: Entry) -> str:
    if entry.kind is Kind.ZONES:
        return f"{entry.zone} (marks)" if entry.zone else "profiler support"
    return entry.zone or OUTSIDE_ZONES


LABELS: dict[str, Callable[[Entry], str]] = {
    "core": lambda entry: entry.section,
    "kind": lambda entry: entry.kind.value,
    "function": _function,
    "line": _line,
    "inline": _inline,
    "zone": _zone,
}


def view(entries: Iterable[Entry], by: str = "line") -> list[Row]:
    """One row for each build, RISC and label, heaviest first."""
    groups: dict[tuple[str, str, str, str], list[Entry]] = {}
    for entry in entries:
        file = entry.owner.file if entry.owner and by == "line" else ""
        label = entry.row if entry.kind is Kind.WRAPPER else LABELS[by](entry)
        groups.setdefault((entry.build, entry.risc, label, file), []).append(entry)
    rows = [_row(label, group, by) for (_, _, label, _), group in groups.items()]
    return sorted(rows, key=lambda row: (-row.bytes, row.build, row.core, row.label))


def _row(label: str, group: list[Entry], by: str) -> Row:
    kinds = Counter[Kind]()
    for entry in group:
        kinds[entry.kind] += entry.size
    first = group[0]
    row = Row(first.risc, label, kinds.total(), kinds.most_common(1)[0][0], build=first.build)
    if by not in ("line", "function"):
        return row
    owned = [(entry, entry.owner) for entry in group if entry.owner]
    callers = {name for entry in group for name in entry.callers}
    if by == "function" or not owned:
        row = row._replace(callers=tuple(sorted(callers, key=by_line)))
    if not owned:
        return row
    # A copy is one path of calls down to the function; for a line, also one unrolled iteration.
    paths = {
        (entry.symbol, entry.chain[: entry.depth - 1], owner.copy if by == "line" else 0)
        for entry, owner in owned
        if not entry.is_moved and (owner.function or by == "line")
    }
    line, file = min((owner.line, owner.file) for _, owner in owned)
    return row._replace(file=file, line=line, copies=len(paths) or 1)


def by_line(caller: str) -> tuple[str, int, str]:
    """A key that sorts FILE:LINE by the line's number."""
    file, _, line = caller.rpartition(":")
    return file, len(line), line


def diff(old: Iterable[Row], new: Iterable[Row]) -> list[Change]:
    """The rows whose size differs, most growth first. The deltas add up to the whole change."""
    changes: dict[tuple[str, str, str], Change] = {}
    for side, rows in (("old", old), ("new", new)):
        for row in rows:
            key = (row.build, row.core, row.label)
            so_far = changes.get(key, Change("", "", 0, 0))
            before, after = so_far.old, so_far.new
            sizes = (before + row.bytes, after) if side == "old" else (before, after + row.bytes)
            changes[key] = Change(row.core, row.label, *sizes, row.file, row.line, row.build)
    changed = [change for change in changes.values() if change.delta]
    return sorted(changed, key=lambda change: (-change.delta, change.core, change.label))


def grown_lines(
    old: Sequence[Entry], new: Sequence[Entry], old_read: Reader, new_read: Reader
) -> list[Change]:
    """The difference by line, in which a line that only moved is still the same line."""
    return diff(view(follow_moves(old, new, old_read, new_read)), view(new))


def follow_moves(
    old: Sequence[Entry], new: Sequence[Entry], old_read: Reader, new_read: Reader
) -> list[Entry]:
    """The old entries, each line numbered as in the new source; a deleted line as removed."""
    successors = _successors(_files(old), _files(new))
    numbers = {
        file: _renumber(source_lines(old_read, file), source_lines(new_read, successor))
        for file, successor in successors.items()
    }
    moved = []
    for entry in old:
        chain = tuple(
            frame._replace(
                file=successors[frame.file], line=numbers[frame.file].get(frame.line, frame.line)
            )
            if frame.file in successors
            else frame
            for frame in entry.chain
        )
        if entry.owner and not chain[entry.depth - 1].line:
            moved.append(entry._replace(depth=0, row=f"{_line(entry)} (removed)"))
        else:
            moved.append(entry._replace(chain=chain))
    return moved


def _files(entries: Sequence[Entry]) -> set[str]:
    return {entry.owner.file for entry in entries if entry.owner}


def _successors(old: set[str], new: set[str]) -> dict[str, str]:
    """Each old file's name in the new build. If one went and one came, it was renamed."""
    by_name = {location(file, 0): file for file in sorted(new)}
    same = {file: by_name[location(file, 0)] for file in old if location(file, 0) in by_name}
    went, came = old - same.keys(), new - set(same.values())
    return same | ({went.pop(): came.pop()} if len(went) == len(came) == 1 else {})


def _renumber(old: list[str], new: list[str]) -> dict[int, int]:
    """Old line numbers to new ones, or to 0. An edited line stays itself."""
    if not old or not new or old == new:
        return {}
    matcher = SequenceMatcher(None, list(map(str.strip, old)), list(map(str.strip, new)))
    numbers = {}
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        for offset in range(end - start):
            kept = offset < new_end - new_start
            numbers[start + offset + 1] = new_start + offset + 1 if kept else 0
    return numbers
