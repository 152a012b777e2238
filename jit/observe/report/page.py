"""The profile as one HTML file. Its totals cover the whole run; its timeline has a budget."""

from itertools import takewhile
from pathlib import Path

from ttc.observe.cycles.reasons import PIPELINE, role_of
from ttc.observe.records import OpRecord
from ttc.observe.report import why
from ttc.observe.report.journal import Happening
from ttc.observe.report.labels import OpKey, op_key
from ttc.observe.report.summary import Summary
from ttc.observe.report.timeline import Slice, Track
from ttc.support.pages import templates_in

RUN_SLICES = 12_000  # of the host and of whole ops
CORE_SLICES = 60_000  # within ops
_FOR_REPEATS = CORE_SLICES // 3  # the rest is kept for ops that the page has not shown yet
_FOR_ONE_OP = CORE_SLICES // 10
_ROWS = 300
_EXPLAINED = 24  # ops
_GROUPS = {
    "issue": "own instructions",
    "engine": "an engine",
    "transfer": "transfers",
    "buffer": "a buffer or channel",
    "peer": "another RISC",
    "idle": "outside the kernel",
}

_Packed = tuple[int, str, str, int, int, str]


class Page:
    """Takes a profile's events one by one, and then renders them."""

    def __init__(self) -> None:
        self._tracks: dict[Track, int] = {}
        self._run: list[_Packed] = []
        self._ops: dict[int, dict[str, object]] = {}
        self._first_of: dict[OpKey, int] = {}
        self._core_slices = 0
        self._abridged = False

    def add(self, event: Happening, slices: list[Slice]) -> None:
        """Keep as many of an event's slices as the budget allows."""
        outer = list(takewhile(lambda piece: piece.category != "kernel", slices))
        if len(self._run) < RUN_SLICES:
            self._run += [self._pack(piece) for piece in outer]
        else:
            self._abridged = True
        if isinstance(event, list) and len(slices) > len(outer):
            chips = [piece for piece in outer if piece.category == "op"]
            self._add_op(max(event, key=lambda chip: chip.cycles), chips, slices[len(outer) :])

    def _add_op(self, record: OpRecord, chips: list[Slice], cores: list[Slice]) -> None:
        key = op_key(record)
        if self._core_slices >= (_FOR_REPEATS if key in self._first_of else CORE_SLICES):
            self._abridged = True
            return
        cut = cores[_FOR_ONE_OP].track if len(cores) > _FOR_ONE_OP else None
        shown = list(takewhile(lambda piece: piece.track != cut, cores))
        self._abridged |= cut is not None
        self._core_slices += len(shown)
        self._first_of.setdefault(key, record.number)
        self._ops[record.number] = {
            "title": f"Op {record.number}: {key.kernel.label}",
            "facts": f"{key.shapes}  ·  {key.cores}  ·  {record.cycles:,} cycles",
            "start": min(chip.start_ns for chip in chips),
            "end": max(chip.end_ns for chip in chips),
            "mhz": record.device.clock_mhz,
            "slices": [self._pack(piece) for piece in shown],
        }

    def _pack(self, piece: Slice) -> _Packed:
        track = self._tracks.setdefault(piece.track, len(self._tracks))
        details = "\n".join(f"{name}: {value}" for name, value in piece.details.items())
        return track, piece.category, piece.name, piece.start_ns, piece.end_ns, details

    def render(self, title: str, summary: Summary, ending: str | None) -> str:
        """The whole page."""
        template = templates_in(Path(__file__).with_name("templates")).get_template("profile.html")
        explanations = summary.explanations(_EXPLAINED)
        return template.render(
            explanations=explanations,
            row_of={key: row for row, (key, _) in enumerate(explanations)},
            rooflines=why.rooflines(summary, _ROWS),
            views=why,
            groups=_GROUPS,
            pipeline=PIPELINE,
            role_of=role_of,
            title=title,
            summary=summary,
            ending=ending,
            abridged=self._abridged,
            first_of=self._first_of,
            most_rows=_ROWS,
            timeline={"tracks": list(self._tracks), "run": self._run, "ops": self._ops},
        )
