"""A profile's totals, by op and by zone. Their size does not grow with the number of launches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ttc.abi.model import THREAD_OF_RISC
from ttc.ir.interface import Constant
from ttc.observe.records import Call, DeviceInfo, OpRecord
from ttc.options.labels import label


class OpKey(NamedTuple):
    device: int
    arch: str
    kernel: str  # with its constants
    shapes: str
    grid: str


@dataclass
class OpTotal:
    calls: int = 0
    hits: int = 0
    cycles: int = 0
    longest: int = 0
    ns: float = 0
    bytes: int = 0  # of its largest build
    zones_lost: int = 0


class ZoneKey(NamedTuple):
    kernel: str
    zone: str
    risc: str


@dataclass
class ZoneTotal:
    bytes: int = 0
    on: int = 0  # launches in which it was on
    dropped: int = 0  # launches in which it was wanted but did not fit
    visits: int = 0
    cycles: int = 0
    longest: int = 0
    risc_cycles: int = 0  # of its RISC's kernel, while it was on

    @property
    def mean(self) -> float:
        """The cycles of one pass."""
        return self.cycles / max(self.visits, 1)

    @property
    def share(self) -> float:
        """Of its RISC's time."""
        return self.cycles / max(self.risc_cycles, 1)


@dataclass
class Summary:
    ops: dict[OpKey, OpTotal] = field(default_factory=dict)
    zones: dict[ZoneKey, ZoneTotal] = field(default_factory=dict)
    devices: dict[DeviceInfo, None] = field(default_factory=dict)
    kernels: dict[str, tuple[str, dict[str, Constant]]] = field(default_factory=dict)  # by label
    issue_times: bool = False  # some TRISC's zone was timed without --profile-sync

    @property
    def calls(self) -> int:
        """The launches of all ops."""
        return sum(total.calls for total in self.ops.values())

    @property
    def ns(self) -> float:
        """The kernel time of all ops."""
        return sum(total.ns for total in self.ops.values())

    @property
    def estimated(self) -> bool:
        """Whether any time is a simulator's."""
        return any(device.estimated for device in self.devices)

    def slowest_ops(self) -> list[tuple[OpKey, OpTotal]]:
        """By their total time."""
        return sorted(self.ops.items(), key=lambda item: -item[1].ns)

    def slowest_zones(self) -> list[tuple[ZoneKey, ZoneTotal]]:
        """Those that were selected, by their total time."""
        wanted = [(key, total) for key, total in self.zones.items() if total.on or total.dropped]
        return sorted(wanted, key=lambda item: -item[1].cycles)

    def short_names(self) -> dict[str, str]:
        """Each kernel's label with only the constants that tell it from its other variants."""
        values: dict[tuple[str, str], set[Constant]] = {}
        for name, consts in self.kernels.values():
            for const, value in consts.items():
                values.setdefault((name, const), set()).add(value)
        return {
            full: label(name, {c: value for c, value in consts.items() if len(values[name, c]) > 1})
            for full, (name, consts) in self.kernels.items()
        }

    def add(self, record: OpRecord) -> None:
        """Count one launch."""
        call, key, cycles = record.call, op_key(record), record.cycles
        self.devices[record.device] = None
        self.kernels[key.kernel] = call.kernel, call.consts
        total = self.ops.setdefault(key, OpTotal())
        total.calls += 1
        total.hits += is_hit(record)
        total.cycles += cycles
        total.longest = max(total.longest, cycles)
        total.ns += nanoseconds(cycles, record.device)
        total.bytes = max(total.bytes, sum(call.binary_bytes.values()))
        total.zones_lost += record.zones_lost
        runs = record.runs
        for info in call.zones:
            zone = self.zones.setdefault(ZoneKey(key.kernel, info.name, info.risc), ZoneTotal())
            zone.bytes = max(zone.bytes, info.bytes)
            zone.on += info.on
            zone.dropped += info.dropped
            if info.on:
                zone.risc_cycles += sum(r.end - r.start for r in runs if r.core == info.risc)
                self.issue_times |= THREAD_OF_RISC[info.risc] == "compute" and not call.profile_sync
        for run in runs:
            for visit in run.visits:
                zone = self.zones.setdefault(ZoneKey(key.kernel, visit.zone, run.core), ZoneTotal())
                zone.visits += 1
                zone.cycles += visit.end - visit.start
                zone.longest = max(zone.longest, visit.end - visit.start)

    def losses(self) -> Iterator[str]:
        """What was asked for and is missing from the report."""
        dropped: dict[str, list[str]] = {}
        for key, zone in self.zones.items():
            if zone.dropped:
                dropped.setdefault(key.kernel, []).append(f"{key.zone}@{key.risc}")
        for kernel, zones in dropped.items():
            yield (
                f"{kernel} did not fit with all its zones, so it ran without {', '.join(zones)}. "
                "Its op times are complete."
            )
        lost = Counter[str]()
        for op, total in self.ops.items():
            lost[op.kernel] += total.zones_lost
        for kernel, count in (+lost).items():
            yield (
                f"{kernel} filled a RISC's buffer, and {count:,} later passes through zones were "
                "dropped. Select fewer zones to see them."
            )

    def caveats(self) -> Iterator[str]:
        """How to read the times."""
        simulators = {device.backend for device in self.devices if device.estimated}
        if simulators:
            yield "Times are a simulator's estimates, not measurements of silicon."
        if simulators & {"ttsim", "umd"}:
            yield "ttsim has no clock: its cycles only put events in order."
        if self.issue_times:
            yield "A zone on a TRISC times the issue of work; --profile-sync waits for its end."


def op_key(record: OpRecord) -> OpKey:
    """What the launches in one row of a report have in common."""
    call, device = record.call, record.device
    return OpKey(device.id, device.arch, kernel_label(call), shapes(call), _by(call.grid))


def is_hit(record: OpRecord) -> bool:
    """Whether the device had run these binaries before, as it has in any replay but the first."""
    return record.call.cache_hit or (record.replay or 0) > 1


def kernel_label(call: Call) -> str:
    """Such as `add[DEPTH=2]`."""
    return label(call.kernel, call.consts)


def shapes(call: Call) -> str:
    """Such as `32x64, 64x64 -> 32x64`."""
    inputs = ", ".join(_by(tensor.shape) for tensor in call.tensors if not tensor.is_output)
    outputs = ", ".join(_by(tensor.shape) for tensor in call.tensors if tensor.is_output)
    return f"{inputs} -> {outputs}".strip() if outputs else inputs


def nanoseconds(cycles: float, device: DeviceInfo) -> float:
    """At the device's clock."""
    return cycles * 1000 / device.clock_mhz


def _by(extents: tuple[int, ...]) -> str:
    return "x".join(map(str, extents))
