"""The source lines behind a row that fails."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from ttc.gate.trees import Tree
from ttc.gate.verdict import Line
from ttc.link.limits.model import Limit
from ttc.pipeline.builder import Builder
from ttc.pipeline.overflow import buffers_under
from ttc.pipeline.products import Job
from ttc.pipeline.result import Variant
from ttc.pipeline.source import decode, read
from ttc.size.attribution.ledger import ledger
from ttc.size.read.binary import Binary, parse_binary
from ttc.size.read.files import Reader
from ttc.size.report.views import grown_lines, view

LINES_SHOWN = 4


def lines_behind(
    limit: Limit, builder: Builder, old: Job | None, new: Job, tree: Tree
) -> tuple[Line, ...]:
    """What takes the bytes of one of a kernel's limits, or what grew since `old`."""

    def binaries(job: Job) -> list[Binary]:
        variant = builder.build(job)
        images = variant.firmware if limit.of_firmware else variant.cores
        counted = [limit.risc] if limit.risc else limit.code_of or images
        return [parse_binary(images[risc].binary) for risc in counted if risc in images]

    def source(job: Job, name: str) -> str | None:
        data = read(job.target.path_of(name))
        return None if data is None else decode(data)

    if limit.part in ("l1", "stack"):
        lines = _owners(limit, old and builder.build(old), builder.build(new))
    else:
        readers = partial(source, old or new), partial(source, new)
        lines = blame(binaries(old) if old else [], binaries(new), *readers)
    return from_root(lines, new, tree)


def from_root(lines: Iterable[Line], job: Job, tree: Tree) -> tuple[Line, ...]:
    """With each file as the repository names it, or none if it is not the repository's."""

    def moved(line: Line) -> Line:
        path = job.target.path_of(line.file)
        found = line.file and os.path.isfile(path)
        return line._replace(file=os.path.relpath(path, tree.root) if found else "")

    return tuple(map(moved, lines))


def _owners(limit: Limit, old: Variant | None, new: Variant) -> tuple[Line, ...]:
    """The buffers that fill L1, or the frames that fill a stack: the largest first."""

    def sizes(variant: Variant) -> Counter[tuple[str, str]]:
        found = Counter[tuple[str, str]]()
        if limit.part == "l1":
            for buffer in buffers_under(variant, limit):
                found[buffer.name, buffer.file] += buffer.size
        else:
            for term in (t for x in variant.limits if x.name == limit.name for t in x.terms):
                found[term.label, ""] += term.bytes
        return +found

    before, after = sizes(old) if old else None, sizes(new)
    grown = Counter[tuple[str, str]]() if before is None else after - before
    declared = {(buffer.name, buffer.file): buffer.line for buffer in buffers_under(new, limit)}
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
