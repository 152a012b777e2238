"""The source lines behind a row that fails."""

from collections import Counter
from collections.abc import Sequence

from ttc.gate.verdict import Line
from ttc.link.limits.model import Limit
from ttc.pipeline.result import Variant
from ttc.size.attribution.ledger import ledger
from ttc.size.read.binary import Binary
from ttc.size.read.files import Reader
from ttc.size.report.views import grown_lines, view

LINES_SHOWN = 4


def counted_in(limit: Limit, binaries: Sequence[Binary]) -> list[Binary]:
    """The binaries whose bytes count against a limit."""
    counted = limit.part in ("program", "text", "data", "firmware")
    return [binary for binary in binaries if counted and limit.risc in ("", binary.risc)]


def owners(limit: Limit, old: Variant | None, new: Variant) -> tuple[Line, ...]:
    """The buffers that fill L1, or the frames that fill a stack: the largest first."""

    def sizes(variant: Variant) -> Counter[tuple[str, str]]:
        found = Counter[tuple[str, str]]()
        if limit.part == "l1":
            for buffer in variant.interface.buffers:
                found[buffer.name, buffer.file] += buffer.size
        else:
            for term in next(x for x in variant.limits if x.name == limit.name).terms:
                found[term.label, ""] += term.bytes
        return +found

    before, after = sizes(old) if old else None, sizes(new)
    grown = Counter[tuple[str, str]]() if before is None else after - before
    declared = {(buffer.name, buffer.file): buffer.line for buffer in new.interface.buffers}
    lines = []
    for key, _ in (grown or after).most_common(LINES_SHOWN):
        (name, file), line = key, declared.get(key, 0)
        label = f"{name} ({file}:{line})" if line else name
        base = before[key] if before is not None and grown else None
        lines.append(Line(limit.risc or limit.part, label, file, line, base, after[key]))
    return tuple(lines)


def blame(
    old: Sequence[Binary], new: Sequence[Binary], old_read: Reader, new_read: Reader
) -> tuple[Line, ...]:
    """The lines that grew most. If none did, or there is no base, the heaviest."""
    entries = ledger(*new)
    changes = grown_lines(ledger(*old), entries, old_read, new_read) if old else []
    lines = [Line(c.core, c.label, c.file, c.line, c.old, c.new) for c in changes if c.delta > 0]
    lines = lines or [Line(r.core, r.label, r.file, r.line, None, r.bytes) for r in view(entries)]
    return tuple(lines[:LINES_SHOWN])
