"""The source lines behind a row that fails."""

from collections.abc import Sequence

from ttc.gate.verdict import Line
from ttc.link.limits.model import Limit
from ttc.size.attribution.ledger import ledger
from ttc.size.read.binary import Binary
from ttc.size.read.files import Reader
from ttc.size.report.views import grown_lines, view

LINES_SHOWN = 4


def counted_in(limit: Limit, binaries: Sequence[Binary]) -> list[Binary]:
    """The binaries whose bytes count against a limit."""
    counted = limit.part in ("program", "text", "data", "firmware")
    return [binary for binary in binaries if counted and limit.risc in ("", binary.risc)]


def blame(
    old: Sequence[Binary], new: Sequence[Binary], old_read: Reader, new_read: Reader
) -> tuple[Line, ...]:
    """The lines that grew most. If none did, or there is no base, the heaviest."""
    entries = ledger(*new)
    changes = grown_lines(ledger(*old), entries, old_read, new_read) if old else []
    lines = [Line(c.core, c.label, c.file, c.line, c.old, c.new) for c in changes if c.delta > 0]
    lines = lines or [Line(r.core, r.label, r.file, r.line, None, r.bytes) for r in view(entries)]
    return tuple(lines[:LINES_SHOWN])
