"""A profile as it happens: one line of JSON for each event, on disk at once.

Reports are made from the journal afterwards. So a run of any length takes no memory, and whatever
ends the process, everything up to that moment can be reported.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.observe.records import OpRecord
from ttc.support.records import revive

SCHEMA = 1


class Signpost(NamedTuple):
    name: str
    ns: int


class PythonCall(NamedTuple):
    function: str
    file: str
    line: int
    thread: str
    start_ns: int
    end_ns: int


Event = OpRecord | Signpost | PythonCall
_KINDS: dict[str, type[Event]] = {kind.__name__: kind for kind in (OpRecord, Signpost, PythonCall)}


class Journal:
    """A `Listener`. Each event is one appending write, so threads need no lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise unwritable(path.parent, error) from None

    def op(self, record: OpRecord, /) -> None:
        """Note a launch."""
        self.add(record)

    def signpost(self, name: str, ns: int, /) -> None:
        """Note a signpost."""
        self.add(Signpost(name, ns))

    def add(self, event: Event) -> None:
        """Put an event on disk."""
        text = json.dumps([SCHEMA, type(event).__name__, event], separators=(",", ":"), default=str)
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
    with open(path, "rb") as file:
        for line in file:
            if line.endswith(b"\n"):  # else the process died while it wrote this one
                schema, kind, fields = json.loads(line)
                if schema != SCHEMA:
                    raise Error(Diagnostic("E1002", "another version of ttc wrote this journal"))
                yield revive(_KINDS[kind], fields)


def unwritable(folder: Path, error: OSError) -> Error:
    """The error for a folder that cannot take a report."""
    message = f"cannot write the profile to `{folder}`: {error.strerror}"
    return Error(Diagnostic("E1001", message, Span(str(folder)), "choose another folder"))
