"""A saved `ttc gate --json`, as the figures that growth is judged against."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, TypeVar

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.gate.verdict import CYCLES, SCHEMA, Subject, Timing, Verdict
from ttc.pipeline.source import decode

T = TypeVar("T")
_LARGEST = 256 << 20
_MISSHAPEN = ValueError, LookupError, TypeError, AttributeError, RecursionError


class _BadRow(Exception):
    pass


class Baseline(NamedTuple):
    """What a report says of each build. It may have been cut down to any of its rows."""

    path: str
    used: Mapping[Subject, Mapping[str, int]]
    """The bytes under each limit."""
    timings: Mapping[Subject, Timing]

    @property
    def kernels(self) -> set[tuple[str, str]]:
        """Each as its file and its name."""
        return {subject.home for subject in (*self.used, *self.timings)}


def read_baseline(path: str, of_metal: bool = False) -> Baseline:
    """A report on ttc's kernels, or with `of_metal` one on a tt-metal cache, from any release."""
    code, saving = ("E0705", "ttc gate --metal DIR") if of_metal else ("E0708", "ttc gate")

    def refuse(message: str, help: str = f"save one with `{saving} --json > FILE`") -> NoReturn:
        raise Error(Diagnostic(code, message, Span(path), help)) from None

    kind = "a report on a tt-metal cache" if of_metal else "a report of `ttc gate --json`"
    try:
        with open(path, "rb") as stream:
            data = stream.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            refuse(f"{path} has more than the {_LARGEST >> 20} MiB that the gate reads")
        report = json.loads(decode(data))
        if _typed(report["schema"], int) > SCHEMA:
            help = "upgrade ttc, or save it again"
            refuse(f"a newer ttc wrote {path}: this one reads schema {SCHEMA}", help)
        baseline = _figures(path, _typed(report["rows"], list))
    except OSError as error:
        refuse(f"cannot read {path}: {error.strerror}")
    except json.JSONDecodeError as error:
        refuse(f"{path} is not {kind}: it is not valid JSON, at line {error.lineno}")
    except _BadRow as error:
        refuse(f"{path} is damaged: {error}")
    except _MISSHAPEN:
        refuse(f"{path} is not {kind}")
    if not baseline.kernels:
        refuse(f"{path} is not {kind}: it has no figures, as when the gate could not run")
    if any(bool(file) == of_metal for file, _ in baseline.kernels):
        refuse(f"{path} is not {kind}: it was saved {'without' if of_metal else 'with'} --metal")
    return baseline


def _figures(path: str, rows: list[Any]) -> Baseline:
    used: dict[Subject, dict[str, int]] = {}
    timings = {}
    for number, row in enumerate(rows, 1):
        try:
            if row["used"] is None and row.get("verdict") == Verdict.NOT_CHECKED:
                continue
            if _typed(row["name"], str) == CYCLES:
                timings[_subject(row)] = _timing(row)
            else:
                used.setdefault(_subject(row), {})[row["name"]] = _count(row["used"])
        except KeyError as error:
            raise _BadRow(f"row {number:,} has no `{error.args[0]}`") from None
        except _MISSHAPEN:
            cause = f"row {number:,} has a value of the wrong kind: {json.dumps(row):.200}"
            raise _BadRow(cause) from None
    return Baseline(path, used, timings)


def _subject(row: Any) -> Subject:
    consts = tuple((name, _constant(value)) for name, value in row["consts"].items())
    names = _typed(row["file"], str), _typed(row["kernel"], str)
    # The first release had one runtime, and did not name it.
    return Subject(*names, consts, row["arch"], row["profile"], row.get("runtime", "native"))


def _timing(row: Any) -> Timing:
    run = tuple(_typed(word, str) for word in row.get("run", ()))
    spent = {key: _count(cycles) for key, cycles in row.get("spent", {}).items()}
    return Timing(_count(row["used"]), run, spent, row.get("inputs"))


def _constant(value: object) -> object:
    """JSON has a tuple as a list, and an infinity as a string."""
    if isinstance(value, list):
        return tuple(map(_constant, value))
    return float(str(value)) if value in ("Infinity", "-Infinity") else value


def _count(value: object) -> int:
    if not 0 <= (count := _typed(value, int)) < 1 << 48:
        raise ValueError(value)
    return count


def _typed(value: object, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(value)
    return value
