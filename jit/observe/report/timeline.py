"""Events as slices on tracks, and those in Chrome's trace format.

The host's clock and a device's are unrelated, and a simulator's runs far slower than real time. So
each op is drawn at its launch, or straight after the op before it, and has its true length in
device time. Slices of one track nest or follow one another, as the format requires.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple, TextIO

from ttc.chips.activity import MAX_PAUSES
from ttc.chips.chip import KERNEL_RISCS, TENSIX_RISCS
from ttc.observe.cycles.account import Stall
from ttc.observe.records import DeviceInfo, OpRecord
from ttc.observe.report.journal import Happening, PythonCall, Signpost
from ttc.observe.report.labels import op_key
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

    def slices(self, event: Happening, with_cores: bool) -> Iterator[Slice]:
        """The host's slices of an event, then an op's own, and then those of its RISCs."""
        if isinstance(event, Signpost):
            at = event.ns - self._origin_ns
            yield Slice(Track(HOST, "signposts", 0), "signpost", event.name, at, at)
        elif isinstance(event, PythonCall):
            start, end = event.start_ns - self._origin_ns, event.end_ns - self._origin_ns
            where = {"source": f"{event.file}:{event.line}"}
            yield Slice(Track(HOST, event.thread, 1), "python", event.function, start, end, where)
        elif isinstance(event, list):
            slices = self._launch(event)
            yield from slices if with_cores else takewhile(lambda s: s.category != "kernel", slices)

    def _launch(self, chips: list[OpRecord]) -> Iterator[Slice]:
        record, key = chips[0], op_key(chips[0])
        call, whose, first_rank = record.call, f"device {key.device}", 8 * key.devices[0]
        details = {"op": record.number, "kernel": key.kernel.label, "shapes": key.shapes}
        if record.replay in (None, 1):  # a trace's kernels were built once, as it was captured
            when = "build" if record.trace is None else "capture"
            track = Track(HOST, f"{when}, {whose}", first_rank + 2)
            category, verb = ("cache", "cache hit") if call.build_cached else ("build", "build")
            times = self._book(track, *(ns - self._origin_ns for ns in call.build_ns))
            yield Slice(track, category, f"{verb} {call.kernel}", *times, {"key": call.key})
        if record.trace is not None:
            details |= {"trace": record.trace, "replay": record.replay}
        way, rank = (
            ("launch", 3) if record.queue is None else (f"queue {record.queue}", 4 + record.queue)
        )
        track = Track(HOST, f"{way}, {whose}", first_rank + rank)
        start, end = self._book(track, *(ns - self._origin_ns for ns in record.host_ns))
        yield Slice(track, "launch", f"launch {call.kernel}", start, end, details)
        if record.cores:
            yield from self._on_devices(chips, start, details)

    def _on_devices(
        self, chips: list[OpRecord], launched: int, details: Mapping[str, object]
    ) -> Iterator[Slice]:
        """The chips of a mesh have one clock, so they keep their places beside each other."""
        tracks = [Track(_device_title(chip.device), "ops", 0) for chip in chips]
        extents = [_extent(chip) for chip in chips]
        start = max(launched, *(self._free_from.get(track, 0) for track in tracks))
        first = min(begin for begin, _ in extents)

        def times(begin: int, end: int) -> tuple[int, int]:
            since = (nanoseconds(cycle - first, chips[0].device) for cycle in (begin, end))
            begin, end = (start + round(ns) for ns in since)
            return begin, end

        for record, track, extent in zip(chips, tracks, extents, strict=True):
            self._free_from[track] = times(*extent)[1]
            facts = {**details, "cycles": record.cycles}
            if record.account:
                facts |= {"bound": record.bound, "DRAM bytes": record.dram_bytes}
            if dropped := record.call.zones_dropped:
                facts["zones dropped to fit"] = ", ".join(dropped)
            yield Slice(track, "op", record.call.kernel, *times(*extent), facts)
        for record, track in zip(chips, tracks, strict=True):
            yield from _on_cores(record, track.process, times)

    def _book(self, track: Track, start: int, end: int) -> tuple[int, int]:
        """Queued launches overlap. Each is drawn from when the one before it ended."""
        start = max(start, self._free_from.get(track, 0))
        self._free_from[track] = max(start, end)
        return start, max(start, end)


def _extent(record: OpRecord) -> tuple[int, int]:
    starts = [core.firmware_start for core in record.cores] + [run.start for run in record.runs]
    ends = [core.firmware_end for core in record.cores] + [run.end for run in record.runs]
    return min(starts), max(ends)


def _on_cores(
    record: OpRecord, process: str, times: Callable[[int, int], tuple[int, int]]
) -> Iterator[Slice]:
    stalls = defaultdict[tuple[object, str], list[Stall]](list)
    for stall in detail.stalls if (detail := record.account and record.account.detail) else ():
        stalls[stall.core, stall.risc].append(stall)
    columns, rows = record.device.grid
    for core in record.cores:
        x, y = core.logical
        place = columns * rows if core.is_ethernet else y * columns + x
        for run in core.riscs:
            order = place * len(TENSIX_RISCS) + KERNEL_RISCS.index(run.core)
            track = Track(process, f"({x}, {y}) {run.core}", 1 + 2 * order)
            facts = {"op": record.number, "cycles": run.end - run.start}
            facts |= {"zones lost": run.zones_lost} if run.zones_lost else {}
            yield Slice(track, "kernel", record.call.kernel, *times(run.start, run.end), facts)
            for zone, begin, end, source in run.visits:
                about = {"cycles": end - begin, "source": source}
                yield Slice(track, "zone", zone, *times(begin, end), about)
            # A TRISC's wait can straddle the edge of a zone, so waits get a track of their own.
            waits = stalls[core.logical, run.core]
            title = "waits" if len(waits) < MAX_PAUSES else "longest waits"
            track = Track(process, f"{track.name} {title}", track.rank + 1)
            for *_, begin, end, cause in waits:
                yield Slice(track, f"wait,{cause.group}", cause.text, *times(begin, end))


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
