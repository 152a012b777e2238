"""What is known of one launch, as plain data. A record refers to no tensor and to no device.

Host times are `time.perf_counter_ns()`. Device times are cycles of the tile's own clock.
"""

from typing import NamedTuple, Protocol

from ttc.ir.interface import Constant


class DeviceInfo(NamedTuple):
    id: int  # the lowest that no other open device of the process has
    arch: str
    backend: str
    clock_mhz: int
    grid: tuple[int, int]  # the workers that a launch can use
    estimated: bool  # the cycles are a simulator's; on ttsim they measure no time at all


class TensorInfo(NamedTuple):
    name: str  # of the parameter
    is_output: bool
    shape: tuple[int, ...]
    padded_shape: tuple[int, ...]  # of rank 2 at least
    format: str  # "bf16", "fp32", "bfp8" or "i32"
    layout: str  # "TILED" or "ROW_MAJOR"
    memory: str  # "dram" or "l1"
    shard: str | None  # "height", "width" or "block"; None if interleaved


class ZoneInfo(NamedTuple):
    name: str
    core: str
    on: bool
    bytes: int  # its price when on
    dropped: bool  # selected, but left out so that the kernel fits


class Call(NamedTuple):
    """What the host asked for. Each replay of a trace repeats the calls that it captured."""

    kernel: str
    file: str
    consts: dict[str, Constant]
    key: str  # of the build
    cache_hit: bool  # this device had launched the same binaries before
    build_cached: bool  # nothing was compiled or linked for this call
    grid: tuple[int, int]
    tensors: tuple[TensorInfo, ...]
    scalars: dict[str, int | float]
    binary_bytes: dict[str, int]  # text and initialised data, by core
    threads: tuple[str, ...]  # which of "reader", "compute" and "writer" the kernel has
    thread_options: dict[str, Constant]  # such as "fidelity", as given or as chosen by the library
    selector: str
    profile_sync: bool
    zones: tuple[ZoneInfo, ...]
    build_ns: tuple[int, int]

    @property
    def zones_dropped(self) -> list[str]:
        """As `zone@core`."""
        return [f"{zone.name}@{zone.core}" for zone in self.zones if zone.dropped]


class ZoneMark(NamedTuple):
    zone: str
    file: str
    line: int
    begins: bool
    cycle: int


class Visit(NamedTuple):
    """One pass through a zone, in cycles."""

    zone: str
    start: int
    end: int
    source: str  # FILE:LINE


class CoreRun(NamedTuple):
    """One RISC-V core's part in a launch."""

    core: str
    start: int
    end: int
    marks: tuple[ZoneMark, ...]  # in order, and properly nested
    zones_lost: int  # entered while the buffer was full
    stack_used: int  # in bytes; 0 unless the watcher is on

    @property
    def visits(self) -> list[Visit]:
        """The marks in pairs, in the order in which the zones were entered."""
        visits: list[Visit] = []
        entered = []
        for zone, file, line, begins, cycle in self.marks:
            if begins:
                entered.append(len(visits))
                visits.append(Visit(zone, cycle, self.end, f"{file}:{line}"))
            elif entered:
                index = entered.pop()
                visits[index] = visits[index]._replace(end=cycle)
        return visits


class TileRun(NamedTuple):
    logical: tuple[int, int]
    coordinate: tuple[int, int]  # on the NoC
    firmware_start: int
    firmware_end: int
    cores: tuple[CoreRun, ...]  # those that ran a kernel


class OpRecord(NamedTuple):
    number: int  # counts the launches of the process, from 1
    device: DeviceInfo
    call: Call
    host_ns: tuple[int, int]  # from the launch until the host knew that it had ended
    tiles: tuple[TileRun, ...]
    queue: int | None = None  # None for a direct launch
    trace: int | None = None
    replay: int | None = None  # of that trace, from 1

    @property
    def runs(self) -> list[CoreRun]:
        return [run for tile in self.tiles for run in tile.cores]

    @property
    def zones_lost(self) -> int:
        return sum(run.zones_lost for run in self.runs)

    @property
    def cycles(self) -> int:
        """From the first core's start to the last core's end."""
        runs = self.runs
        return max(run.end for run in runs) - min(run.start for run in runs) if runs else 0


class Listener(Protocol):
    """Whatever turns records into a report. See `ttc.observe.session.listen`."""

    def op(self, record: OpRecord, /) -> None: ...

    def signpost(self, name: str, ns: int, /) -> None: ...
