"""All that a report says of why one launch took its time."""

from typing import NamedTuple

from ttc.observe.cycles.account import Account, Detail
from ttc.observe.cycles.figures import Figures, figures_of
from ttc.observe.cycles.lines import Lines, LineUse
from ttc.observe.cycles.reasons import Verdict, verdict_of
from ttc.observe.records import OpRecord


class Explanation(NamedTuple):
    """A record, with all that has been worked out from its account."""

    record: OpRecord
    account: Account
    detail: Detail
    figures: Figures
    source: Lines
    lines: list[LineUse]
    verdict: Verdict

    def as_json(self) -> dict[str, object]:
        """The `why` of `ttc run --json`."""
        return {
            "reason": self.verdict.reason,
            "advice": self.verdict.advice,
            "dram_share": self.figures.dram_share,
            "busiest_bank": self.account.busiest_bank if self.account.dram_bytes else None,
            "busy": self.account.loads,
            "flops": self.figures.flops,
            "cycles": [
                {
                    "core": risc,
                    "cause": cause.kind,
                    "name": cause.name or None,
                    "file": location.file or None,
                    "line": location.line or None,
                    "cycles": cycles,
                }
                for risc, location, cause, cycles in self.lines
            ],
        }


class Explainer:
    """Reads the lines of each build once."""

    def __init__(self) -> None:
        self._sources: dict[tuple[str, str], Lines] = {}

    def explain(self, record: OpRecord) -> Explanation | None:
        """None for a launch that did not run on `sim`, or whose detail was not kept."""
        if not ((account := record.account) and (detail := account.detail)):
            return None
        build = record.call.key, record.call.file
        if build not in self._sources:
            self._sources[build] = Lines(detail.code)
        source = self._sources[build]
        lines = source.uses(record, detail)
        figures, verdict = figures_of(record, account), verdict_of(record, account, lines)
        return Explanation(record, account, detail, figures, source, lines, verdict)
