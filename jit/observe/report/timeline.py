"""Events as slices on tracks, and those in Chrome's trace format.

The host's clock and a device's are unrelated, and a simulator's runs far slower than real time. So
each op is drawn at its launch, or straight after the op before it, and has its true length in
device time. Slices of one track nest or follow one another, as the format requires.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple, TextIO

from ttc.chips.activity import MAX_PAUSES
from ttc.chips.chip import TENSIX_RISCS
from ttc.observe.cycles.account import Stall
from ttc.observe.records import DeviceInfo, OpRecord
from ttc.observe.report.journal import Event, PythonCall, Signpost
from ttc.observe.report.labels import kernel_label, shapes
from ttc.observe.report.summary import nanoseconds

HOST = "host"
SCHEMA = 1
_FIRST_THREAD = 1000  # Perfetto takes a thread with the number of a process for its main thread


class Track(NamedTuple):
    """One lane of the timeline."""

    process: str
    name: str
    rank: int  # its order among the tracks of its process


class Slice(NamedTuple):
    """A stretch of time on a track."""

    track: Track
    # "python", "signpost", "build", "cache", "launch", "op", "kernel" or "zone"; or "wait," and the
    # group of its cause.
    category: str
    name: str
    start_ns: int
    end_ns: int
    details: Mapping[str, object] = {}


class Layout:
    """Places events, which must come in the order of the journal."""

    def __init__(self, origin_ns: int) -> None:
        self._origin_ns = origin_ns
        self._free_from: dict[Track, int] = {}

    def slices(self, event: Event, with_cores: bool) -> Iterator[Slice]:
        """The host's slices of an event, then an op's own, and then those of its RISCs."""
        if isinstance(event, Signpost):
            at = event.ns - self._origin_ns
            yield Slice(Track(HOST, "signposts", 0), "signpost", event.name, at, at)
        elif isinstance(event, PythonCall):
            start, end = event.start_ns - self._origin_ns, event.end_ns - self._origin_ns
            where = {"source": f"{event.file}:{event.line}"}
            yield Slice(Track(HOST, event.thread, 1), "python", event.function, start, end, where)
        elif isinstance(event, OpRecord):
            slices = self._op(event)
            yield from slices if with_cores else takewhile(lambda s: s.category != "kernel", slices)

    def _op(self, record: OpRecord) -> Iterator[Slice]:
        call, device = record.call, record.device
        details = {"op": record.number, "kernel": kernel_label(call), "shapes": shapes(call)}
        if record.replay in (None, 1):  # a trace's kernels were built once, as it was captured
            when = "build" if record.trace is None else "capture"
            track = Track(HOST, f"{when}, device {device.id}", 2 + 8 * device.id)
            category, verb = ("cache", "cache hit") if call.build_cached else ("build", "build")
            times = self._book(track, *(ns - self._origin_ns for ns in call.build_ns))
            yield Slice(track, category, f"{verb} {call.kernel}", *times, {"key": call.key})
        if record.trace is not None:
            details |= {"trace": record.trace, "replay": record.replay}
        way, rank = (
            ("launch", 3) if record.queue is None else (f"queue {record.queue}", 4 + record.queue)
        )
        track = Track(HOST, f"{way}, device {device.id}", rank + 8 * device.id)
        start, end = self._book(track, *(ns - self._origin_ns for ns in record.host_ns))
        yield Slice(track, "launch", f"launch {call.kernel}", start, end, details)
        if record.cores:
            yield from self._on_device(record, start, details)

    def _on_device(
        self, record: OpRecord, launched: int, details: Mapping[str, object]
    ) -> Iterator[Slice]:
        device, name = record.device, record.call.kernel
        runs = record.runs
        first = min([core.firmware_start for core in record.cores] + [run.start for run in runs])
        last = max([core.firmware_end for core in record.cores] + [run.end for run in runs])
        ops = Track(_device_title(device), "ops", 0)
        start = max(launched, self._free_from.get(ops, 0))

        def times(*cycles: int) -> tuple[int, int]:
            begin, end = (start + round(nanoseconds(cycle - first, device)) for cycle in cycles)
            return begin, end

        self._free_from[ops] = times(first, last)[1]
        details = {**details, "cycles": record.cycles}
        if record.account:
            details |= {"bound": record.bound, "DRAM bytes": record.dram_bytes}
        if dropped := record.call.zones_dropped:
            details["zones dropped to fit"] = ", ".join(dropped)
        yield Slice(ops, "op", name, *times(first, last), details)
        stalls = defaultdict[tuple[object, str], list[Stall]](list)
        for stall in detail.stalls if (detail := record.account and record.account.detail) else ():
            stalls[stall.core, stall.risc].append(stall)
        for core in record.cores:
            x, y = core.logical
            for run in core.riscs:
                order = (y * device.grid[0] + x) * len(TENSIX_RISCS) + TENSIX_RISCS.index(run.core)
                track = Track(ops.process, f"({x}, {y}) {run.core}", 1 + 2 * order)
                facts = {"op": record.number, "cycles": run.end - run.start}
                facts |= {"zones lost": run.zones_lost} if run.zones_lost else {}
                yield Slice(track, "kernel", name, *times(run.start, run.end), facts)
                for zone, begin, end, source in run.visits:
                    about = {"cycles": end - begin, "source": source}
                    yield Slice(track, "zone", zone, *times(begin, end), about)
                # A TRISC's wait can straddle the edge of a zone, so waits get a track of their own.
                waits = stalls[core.logical, run.core]
                title = "waits" if len(waits) < MAX_PAUSES else "longest waits"
                track = Track(ops.process, f"{track.name} {title}", track.rank + 1)
                for *_, begin, end, cause in waits:
                    yield Slice(track, f"wait,{cause.group}", cause.text, *times(begin, end))

    def _book(self, track: Track, start: int, end: int) -> tuple[int, int]:
        """Queued launches overlap. Each is drawn from when the one before it ended."""
        start = max(start, self._free_from.get(track, 0))
        self._free_from[track] = max(start, end)
        return start, max(start, end)


def _device_title(device: DeviceInfo) -> str:
    estimate = f", estimated by {device.backend}" if device.estimated else ""
    return f"device {device.id} ({device.arch}{estimate})"


class ChromeTrace:
    """Writes the JSON object form of the Trace Event Format, one event on each line.

    Tracy's importer reads `loc` as a slice's source, and shows the names of threads but not those
    of processes. So a device's threads repeat which device it is, and that it is an estimate.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._processes: dict[str, int] = {}
        self._threads: dict[Track, dict[str, int]] = {}
        self._separator = ""
        stream.write('{"displayTimeUnit":"ns","traceEvents":[')
        self._process(HOST)

    def add(self, piece: Slice) -> None:
        """Write a slice, after the names of its track if that is new."""
        event = {"name": piece.name, "cat": piece.category, "ts": _microseconds(piece.start_ns)}
        if piece.category == "signpost":
            event |= {"ph": "i", "s": "t"}  # Perfetto puts a global one on a track with no name
        else:
            length = _microseconds(piece.end_ns - piece.start_ns)
            event |= {"ph": "X", "dur": length, "args": piece.details}
        if "source" in piece.details:
            event["loc"] = piece.details["source"]
        self._write(event | self._thread(piece.track))

    def finish(self, caveats: list[str]) -> None:
        """End the file."""
        about = json.dumps({"schema": SCHEMA, "notes": caveats})
        self._stream.write(f'\n],"otherData":{about}}}\n')

    def _process(self, name: str) -> int:
        if name not in self._processes:
            pid = self._processes[name] = len(self._processes) + 1
            self._describe("process", {"pid": pid, "tid": 0}, name, pid)
        return self._processes[name]

    def _thread(self, track: Track) -> dict[str, int]:
        if track not in self._threads:
            ids = {"pid": self._process(track.process), "tid": _FIRST_THREAD + len(self._threads)}
            self._threads[track] = ids
            name = track.name if track.process == HOST else f"{track.name} of {track.process}"
            self._describe("thread", ids, name, track.rank)
        return self._threads[track]

    def _describe(self, what: str, ids: dict[str, int], name: str, rank: int) -> None:
        for field, value in (("name", name), ("sort_index", rank)):
            self._write(
                {"name": f"{what}_{field}", "ph": "M", "ts": 0, **ids, "args": {field: value}}
            )

    def _write(self, event: Mapping[str, object]) -> None:
        self._stream.write(f"{self._separator}\n{json.dumps(event, separators=(',', ':'))}")
        self._separator = ","


def _microseconds(ns: int) -> float:
    """Readers multiply by 1,000 and truncate. A nanosecond less would nest a slice in the last."""
    return math.nextafter(ns / 1000, math.inf) if ns / 1000 * 1000 < ns else ns / 1000
