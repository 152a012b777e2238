"""What is known of one launch, as plain data. A record refers to no tensor and to no device.

Host times are `time.perf_counter_ns()`. Device times are cycles of the core's own clock.
"""

from typing import NamedTuple, Protocol

from ttc.chips.chip import ETHERNET_RISCS
from ttc.ir.interface import Constant
from ttc.observe.cycles.account import Account


class DeviceInfo(NamedTuple):
    """The device that an op ran on."""

    id: int  # the lowest that no other open device of the process has
    arch: str
    backend: str
    clock_mhz: int
    grid: tuple[int, int]  # the workers that a launch can use
    estimated: bool  # the cycles are a simulator's; on ttsim they measure no time at all


class TensorInfo(NamedTuple):
    """A tensor that an op was given."""

    name: str  # of the parameter
    is_output: bool
    shape: tuple[int, ...]
    padded_shape: tuple[int, ...]  # of rank 2 at least
    format: str  # such as "bf16"
    layout: str  # "TILED" or "ROW_MAJOR"
    memory: str  # "dram" or "l1"
    shard: str | None  # "height", "width" or "block"; None if interleaved


class ZoneInfo(NamedTuple):
    """A zone of the op's variant, on one RISC."""

    name: str
    risc: str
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
    binary_bytes: dict[str, int]  # text and initialised data, by RISC
    threads: tuple[str, ...]  # those that the kernel has, such as "reader" and "sender"
    thread_options: dict[str, Constant]  # such as "fidelity", as given or as chosen by the library
    selector: str
    profile_sync: bool
    zones: tuple[ZoneInfo, ...]
    build_ns: tuple[int, int]

    @property
    def zones_dropped(self) -> list[str]:
        """As `zone@risc`."""
        return [f"{zone.name}@{zone.risc}" for zone in self.zones if zone.dropped]


class ZoneMark(NamedTuple):
    """When a RISC entered or left a zone."""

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


class RiscRun(NamedTuple):
    """One RISC's part in a launch."""

    core: str  # the RISC, under its public name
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


class CoreRun(NamedTuple):
    """One core's part in a launch."""

    logical: tuple[int, int]  # of an Ethernet core, 0 and its number
    coordinate: tuple[int, int]  # on the NoC
    firmware_start: int
    firmware_end: int
    riscs: tuple[RiscRun, ...]  # those that ran a kernel

    @property
    def is_ethernet(self) -> bool:
        """Whether it is an Ethernet core, and not a worker."""
        return any(run.core in ETHERNET_RISCS for run in self.riscs)


class OpRecord(NamedTuple):
    """One launch, on one chip."""

    number: int  # counts the launches of the process, from 1
    device: DeviceInfo
    call: Call
    host_ns: tuple[int, int]  # from the launch until the host knew that it had ended
    cores: tuple[CoreRun, ...]
    queue: int | None = None  # None for a direct launch
    trace: int | None = None
    replay: int | None = None  # of that trace, from 1
    account: Account | None = None  # only `sim` can give one
    mesh: tuple[int, ...] = ()  # if it ran on several chips, their ids; each has its own record

    @property
    def runs(self) -> list[RiscRun]:
        """One for each RISC that had work, core by core."""
        return [run for core in self.cores for run in core.riscs]

    @property
    def workers(self) -> int:
        """How many of its cores are workers."""
        return sum(not core.is_ethernet for core in self.cores)

    @property
    def zones_lost(self) -> int:
        """The passes through zones that found their RISC's buffer full."""
        return sum(run.zones_lost for run in self.runs)

    @property
    def cycles(self) -> int:
        """From the first RISC's start to the last RISC's end."""
        runs = self.runs
        return max(run.end for run in runs) - min(run.start for run in runs) if runs else 0

    @property
    def bound(self) -> str | None:
        """What keeps the op from being faster, such as "dram". None except on `sim`."""
        return self.account.limit.bound if self.account else None

    @property
    def dram_bytes(self) -> int | None:
        """Read and written. None except on `sim`."""
        return self.account.dram_bytes if self.account else None


class Listener(Protocol):
    """Whatever turns records into a report. See `ttc.observe.session.listen`."""

    def op(self, record: OpRecord, /) -> None:
        """A profiled launch has ended."""

    def signpost(self, name: str, ns: int, /) -> None:
        """The program called `ttc.signpost`."""

    def unrecorded(self, launches: int, reason: str, /) -> None:
        """Launches that should have been profiled could not be."""


def unrecorded_text(launches: int, reason: str) -> str:
    """What every report says of them."""
    return f"{launches:,} launch{'es' * (launches != 1)} could not be recorded: {reason}"
