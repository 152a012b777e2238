"""A profile as it happens: one line of JSON for each event, on disk at once.

Reports are made from the journal afterwards. So a run of any length takes no memory, and whatever
ends the process, everything up to that moment can be reported.
"""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, get_args

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.observe.cycles.account import Account, Code, Detail
from ttc.observe.records import OpRecord
from ttc.observe.report.labels import OpKey, op_key
from ttc.support.records import revive

SCHEMA = 3


class Signpost(NamedTuple):
    """A call of `ttc.signpost`."""

    name: str
    ns: int


class PythonCall(NamedTuple):
    """A call of a Python function on the host."""

    function: str
    file: str
    line: int
    thread: str
    start_ns: int
    end_ns: int


class Unrecorded(NamedTuple):
    """Launches that left no record, and why."""

    launches: int
    reason: str


class _Build(NamedTuple):
    """Precedes the first record that needs it, so that no other repeats its ELFs."""

    key: str
    file: str
    code: Code  # with the ELFs in hexadecimal


Event = OpRecord | Signpost | PythonCall | Unrecorded
Happening = list[OpRecord] | Signpost | PythonCall | Unrecorded
"""An event as reports take it: a launch is a record for each chip that it ran on."""

_KINDS = {kind.__name__: kind for kind in (*get_args(Event), _Build)}
_NO_CODE = Code({}, {}, {})
_ALWAYS_DETAILED = 16  # the first launches
_LONGER = 1.25


class Journal:
    """A `Listener`. Each event is one appending write, so threads need no lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._launches = 0
        self._detailed: dict[OpKey, int] = {}  # the cycles of each op's longest
        self._builds: set[tuple[str, str]] = set()
        try:
            self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise unwritable(path.parent, error) from None

    def op(self, record: OpRecord, /) -> None:
        """Note a launch. Its detail is left out if that of one much like it is known."""
        if (account := record.account) and (detail := account.detail):
            key, build = op_key(record), (record.call.key, record.call.file)
            self._launches += 1
            is_new = record.cycles > _LONGER * self._detailed.get(key, 0)
            if is_new:
                self._detailed[key] = record.cycles
            if build not in self._builds:
                self.add(_Build(*build, detail.code))
                self._builds.add(build)
            is_kept = is_new or self._launches <= _ALWAYS_DETAILED
            record = _with_detail(
                record, account, detail._replace(code=_NO_CODE) if is_kept else None
            )
        self.add(record)

    def unrecorded(self, launches: int, reason: str, /) -> None:
        """Note what is missing."""
        self.add(Unrecorded(launches, reason))

    def signpost(self, name: str, ns: int, /) -> None:
        """Note a signpost."""
        self.add(Signpost(name, ns))

    def add(self, event: Event | _Build) -> None:
        """Put an event on disk."""
        text = json.dumps(
            [SCHEMA, type(event).__name__, event], separators=(",", ":"), default=_as_text
        )
        line = f"{text}\n".encode()
        try:
            while line:  # a disk that fills takes a part, and refuses the rest
                line = line[self._file.write(line) :]
        except OSError as error:
            raise unwritable(self.path.parent, error) from None

    def close(self) -> None:
        """The file stays, for `write_report`."""
        self._file.close()


def new_journal(folder: Path) -> Path:
    """An empty journal in the folder of its report, which is thereby known to be writable."""
    path = folder.absolute() / f".journal-{os.urandom(6).hex()}.jsonl"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except OSError as error:
        raise unwritable(folder, error) from None
    return path


def read_journal(path: Path) -> Iterator[Event]:
    """The events, one at a time."""
    builds: dict[tuple[str, str], Code] = {}
    for event in _events(path):
        if isinstance(event, _Build):
            elfs = {risc: bytes.fromhex(str(elf)) for risc, elf in event.code.elfs.items()}
            builds[event.key, event.file] = event.code._replace(elfs=elfs)
        elif isinstance(event, OpRecord) and event.account and (detail := event.account.detail):
            code = builds[event.call.key, event.call.file]
            yield _with_detail(event, event.account, detail._replace(code=code))
        else:
            yield event


def by_launch(events: Iterable[Event]) -> Iterator[Happening]:
    """The same, with the records that the chips of a mesh made of one launch gathered."""
    gathering: dict[int, list[OpRecord]] = {}
    for event in events:
        if not isinstance(event, OpRecord):
            yield event
            continue
        gathering.setdefault(event.number, []).append(event)
        if len(gathering[event.number]) >= len(event.mesh):
            yield gathering.pop(event.number)
    yield from gathering.values()  # the process died between two chips


def _events(path: Path) -> Iterator[Event | _Build]:
    with open(path, "rb") as file:
        for line in file:
            if line.endswith(b"\n"):  # else the process died while it wrote this one
                schema, kind, fields = json.loads(line)
                if schema != SCHEMA:
                    raise Error(Diagnostic("E1002", "another version of ttc wrote this journal"))
                yield revive(_KINDS[kind], fields)


def _with_detail(record: OpRecord, account: Account, detail: Detail | None) -> OpRecord:
    return record._replace(account=account._replace(detail=detail))


def _as_text(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def unwritable(folder: Path, error: OSError) -> Error:
    """The error for a folder that cannot take a report."""
    message = f"cannot write the profile to `{folder}`: {error.strerror}"
    return Error(Diagnostic("E1001", message, Span(str(folder)), "choose another folder"))
