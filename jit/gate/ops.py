"""tt-metal's op CSV, `ops_perf_results*.csv`: the one record of which kernels form a program."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.pipeline.source import decode

_NAME = "OP CODE"
_SIZE = re.compile(r"(TENSIX (DM|COMPUTE) \d|BRISC|NCRISC|TRISC \d) MAX KERNEL SIZE \[B\]")
_BUILD = re.compile(r"([\w.-]+/\d+)/?")
_ON_ONE_CORE = {"COMPUTE KERNEL HASH": 1, "DATA MOVEMENT KERNEL HASH": 2}
# Bytes, as a spreadsheet may have saved them: 1404, 1404.0, 1,404, 1.404 or 1 404.
_WHOLE = re.compile(r"([0-9]{1,9}|[0-9]{1,3}(?:[,.'\s][0-9]{3}){1,2})(?:[.,]0{1,2})?")


class Op(NamedTuple):
    """One row: an op, and the kernels of its program."""

    name: str
    builds: tuple[str, ...]
    """Each as `<name>/<hash>`, its folder in the cache."""
    sizes: tuple[int, ...]
    span: Span
    has_groups: bool
    """Whether it has more kernels than one core can run."""


def read_ops(path: str) -> list[Op]:
    """The ops that ran kernels."""
    try:
        ops = list(_ops(decode(Path(path).read_bytes()), path))
    except OSError as error:
        _refuse(f"cannot read {path}: {error.strerror}", Span(path))
    except csv.Error as error:
        _refuse(f"this is not a CSV file: {error}", Span(path))
    if not ops:
        _refuse("this op CSV gives neither the sizes nor the hashes of any kernel", Span(path))
    return ops


def _ops(text: str, path: str) -> Iterator[Op]:
    header = re.search(rf"^.*{_NAME.replace(' ', '.')}.*$", text, re.M | re.I)
    if header is None:
        _refuse(f"this is not tt-metal's op CSV: it has no column `{_NAME}`", Span(path))
    skipped = text.count("\n", 0, header.start())
    delimiter = max(",;\t|", key=header[0].count)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # ATTRIBUTES can be huge
    lines = io.StringIO(text[header.start() :], newline="")
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    columns = [" ".join(name.upper().replace("_", " ").split()) for name in next(rows)]
    for cells in rows:
        span = Span(path, skipped + rows.line_num, source="")
        row = {name: cell.strip() for name, cell in zip(columns, cells, strict=False)}
        if row.get(_NAME, "").upper() in ("", _NAME, "TOTAL") or sum(map(bool, row.values())) == 1:
            continue  # an empty row, the header again, a spreadsheet's sum, or a remark
        if any(_SIZE.fullmatch(name) for name in columns[len(cells) :]):
            _refuse("this row ends before its kernels' sizes", span)
        hashes = " ".join(cell for name, cell in row.items() if name.endswith("KERNEL HASH"))
        sizes = [_size(cell, span) for name, cell in row.items() if cell and _SIZE.fullmatch(name)]
        counts = ((len(_BUILD.findall(row.get(name, ""))), n) for name, n in _ON_ONE_CORE.items())
        has_groups = any(count > most for count, most in counts)
        builds = tuple(_BUILD.findall(hashes))
        op = Op(row[_NAME], builds, tuple(filter(None, sizes)), span, has_groups)
        if op.builds or op.sizes:
            yield op


def _size(cell: str, span: Span) -> int:
    if not (match := _WHOLE.fullmatch(cell)):
        _refuse(f"`{cell[:40]}` is not a kernel's size in bytes", span)
    return int(re.sub(r"\D", "", match[1]))


def _refuse(message: str, span: Span) -> NoReturn:
    help = "give the ops_perf_results CSV that tt-metal's profiler wrote"
    raise Error(Diagnostic("E0707", message, span, help))
