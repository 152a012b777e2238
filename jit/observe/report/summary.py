"""A profile's totals, by op and by zone. Their size does not grow with the number of launches."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ttc.abi.model import THREAD_OF_RISC
from ttc.chips.formats import FORMATS, LAYOUTS
from ttc.observe.cycles.explanation import Explainer, Explanation
from ttc.observe.cycles.reasons import early_zone
from ttc.observe.records import Call, DeviceInfo, OpRecord, unrecorded_text
from ttc.observe.report.labels import Kernel, OpKey, op_key
from ttc.observe.report.zones import ZoneTotal, cycles_by_zone, visits_by_zone
from ttc.options.labels import label

_EXAMPLES = 256


@dataclass
class OpTotal:
    """The sums over all launches of one op."""

    calls: int = 0
    hits: int = 0
    cycles: int = 0
    longest: int = 0
    ns: float = 0
    bytes: int = 0  # of its largest build
    zones_lost: int = 0
    bounds: Counter[str] = field(default_factory=Counter)  # the cycles under each

    @property
    def bound(self) -> str:
        """That of most of its time; empty unless it ran on `sim`."""
        return self.bounds.most_common(1)[0][0] if self.bounds else ""


class ZoneKey(NamedTuple):
    """One zone of one op, on one RISC."""

    op: OpKey
    zone: str
    risc: str


@dataclass
class Summary:
    """The totals of a profile, to which events are added one by one."""

    ops: dict[OpKey, OpTotal] = field(default_factory=dict)
    zones: dict[ZoneKey, ZoneTotal] = field(default_factory=dict)
    devices: dict[DeviceInfo, None] = field(default_factory=dict)
    kernels: dict[Kernel, Call] = field(default_factory=dict)
    examples: dict[OpKey, OpRecord] = field(default_factory=dict)  # a long launch, in full detail
    unrecorded: Counter[str] = field(default_factory=Counter)  # launches, by the reason
    abridged: int = 0  # launches of which the device log has only the first and the last RISC
    issue_times: bool = False  # some TRISC's zone was timed without --profile-sync
    _explainer: Explainer = field(default_factory=Explainer)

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

    @property
    def has_ticks(self) -> bool:
        """Whether some cycles are ticks of ttsim's clock, which measure no time."""
        return any(device.estimated and device.backend != "sim" for device in self.devices)

    @property
    def cycles(self) -> int:
        """Of all ops."""
        return sum(total.cycles for total in self.ops.values())

    def slowest_ops(self) -> list[tuple[OpKey, OpTotal]]:
        """By their total time."""
        return sorted(self.ops.items(), key=lambda item: -item[1].ns)

    def slowest_examples(self) -> list[tuple[OpKey, OpRecord]]:
        """A launch of each op that can be explained, by the op's total time."""
        return sorted(self.examples.items(), key=lambda item: -self.ops[item[0]].ns)

    def slowest_zones(self) -> list[tuple[ZoneKey, ZoneTotal]]:
        """Those that were selected, by their total time."""
        wanted = [(key, total) for key, total in self.zones.items() if total.on or total.dropped]
        return sorted(wanted, key=lambda item: -item[1].all_cycles)

    def explanations(self, count: int) -> list[tuple[OpKey, Explanation]]:
        """Of the slowest ops that have one."""
        found = ((k, self._explainer.explain(x)) for k, x in self.slowest_examples()[:count])
        return [(key, explanation) for key, explanation in found if explanation]

    def short_names(self) -> dict[Kernel, str]:
        """Each kernel's name, with only the constants, or the file, that tell it from others."""
        values: dict[tuple[str, str], set[object]] = {}
        files: dict[str, set[str]] = {}
        for call in self.kernels.values():
            files.setdefault(call.kernel, set()).add(call.file)
            for const, value in call.consts.items():
                values.setdefault((call.kernel, const), set()).add(repr(value))
        names = {}
        for kernel, call in self.kernels.items():
            name, namesakes = call.kernel, files[call.kernel]
            consts = {
                const: value
                for const, value in call.consts.items()
                if len(values[name, const]) > 1 or _says_what_it_does(value)
            }
            if len(namesakes) > 1:
                folder = os.path.commonpath([os.path.abspath(file) for file in namesakes])
                name = f"{os.path.relpath(call.file, folder)}::{name}"
            names[kernel] = label(name, consts)
        return names

    def add(self, *chips: OpRecord) -> None:
        """Count one launch, from the record of each chip. Its time is that of the slowest."""
        record = max(chips, key=lambda chip: chip.cycles)
        key, cycles = op_key(record), record.cycles
        self.kernels[key.kernel] = record.call
        total = self.ops.setdefault(key, OpTotal())
        total.calls += 1
        total.hits += is_hit(record)
        total.cycles += cycles
        total.longest = max(total.longest, cycles)
        total.ns += nanoseconds(cycles, record.device)
        total.bytes = max(total.bytes, sum(record.call.binary_bytes.values()))
        if record.account:
            total.bounds[record.account.limit.bound] += cycles
        for chip in chips:
            self.devices[chip.device] = None
            total.zones_lost += chip.zones_lost
            self._add_zones(key, chip)
            known = self.examples.get(key)
            if chip.account and chip.account.detail and (not known or chip.cycles > known.cycles):
                self._keep_example(key, chip)

    def _add_zones(self, op: OpKey, record: OpRecord) -> None:
        def total(name: str, risc: str) -> ZoneTotal:
            return self.zones.setdefault(ZoneKey(op, name, risc), ZoneTotal())

        call, runs = record.call, record.runs
        for info in call.zones:
            zone = total(info.name, info.risc)
            zone.bytes = max(zone.bytes, info.bytes)
            zone.on += info.on
            zone.dropped += info.dropped
            if info.on:
                own = [run for run in runs if run.core == info.risc]
                zone.risc_cycles += sum(run.end - run.start for run in own)
                zone.is_partial |= any(run.zones_lost for run in own)
                self.issue_times |= THREAD_OF_RISC[info.risc] == "compute" and not call.profile_sync
        for run in runs:
            visits = visits_by_zone(run)
            for name, all_cycles in cycles_by_zone(run, visits).items():
                zone, times = total(name, run.core), [v.end - v.start for v in visits[name]]
                zone.visits += len(times)
                zone.cycles += sum(times)
                zone.all_cycles += all_cycles
                zone.longest = max(zone.longest, *times)
        for name, risc, cycles in record.account.tails if record.account else ():
            total(name, risc).tail = cycles

    def _keep_example(self, key: OpKey, record: OpRecord) -> None:
        cores = (
            core._replace(riscs=tuple(run._replace(marks=()) for run in core.riscs))
            for core in record.cores
        )
        self.examples[key] = record._replace(cores=tuple(cores))
        if len(self.examples) > 2 * _EXAMPLES:
            self.examples = dict(self.slowest_examples()[:_EXAMPLES])

    def losses(self) -> Iterator[str]:
        """What was asked for and is missing from the report."""
        for reason, launches in self.unrecorded.items():
            yield f"{unrecorded_text(launches, reason)}."
        dropped: dict[str, dict[str, None]] = {}
        for key, zone in self.zones.items():
            if zone.dropped:
                dropped.setdefault(key.op.kernel.label, {})[f"{key.zone}@{key.risc}"] = None
        for kernel, zones in dropped.items():
            yield (
                f"{kernel} did not fit with all its zones, so it ran without {', '.join(zones)}. "
                "Its op times are complete."
            )
        lost = Counter[str]()
        for op, total in self.ops.items():
            lost[op.kernel.label] += total.zones_lost
        for kernel, count in (+lost).items():
            yield (
                f"{kernel} filled a RISC's buffer, and {count:,} later passes through zones were "
                "dropped, so its zones' shares are extrapolated. Select fewer zones to see them."
            )

    def early_zones(self) -> Iterator[str]:
        """Those that leave a transfer's wait out, each for its slowest op."""
        names, said = self.short_names(), set()
        for key, zone in self.slowest_zones():
            if zone.tail and (key.op.kernel, key.zone) not in said:
                said.add((key.op.kernel, key.zone))
                yield f"{names[key.op.kernel]}: {early_zone(key.zone, zone.mean, zone.tail)}"

    def caveats(self) -> Iterator[str]:
        """How to read the times."""
        if any(device.backend == "sim" for device in self.devices):
            yield "Times are a simulator's estimates, not measurements of silicon."
        if self.has_ticks:
            yield "ttsim's ticks only put events in order. They do not say which op is slow."
            yield "For an estimate and a bound, run the kernel with `ttc run --backend sim`."
        if any(len(key.devices) > 1 for key in self.ops):
            yield "A launch on a mesh counts once, with the time of its slowest chip."
        if any(zone.visits for zone in self.zones.values()):
            yield "A zone's time includes its waits, so a long one need not be the cause."
        if self.issue_times:
            yield "A zone on a TRISC times the issue of work; --profile-sync waits for its end."
        if self.abridged:
            yield (
                f"For {self.abridged:,} later ops, the timeline has no cores and the device log "
                "only the first RISC to start and the last to end; --profile all,-all keeps all."
            )


def _says_what_it_does(value: object) -> bool:
    """As "gelu" does in `unary[FUNCTION=gelu]`."""
    return isinstance(value, str) and value not in FORMATS and value not in LAYOUTS


def is_hit(record: OpRecord) -> bool:
    """Whether the device had run these binaries before, as it has in any replay but the first."""
    return record.call.cache_hit or (record.replay or 0) > 1


def nanoseconds(cycles: float, device: DeviceInfo) -> float:
    """At the device's clock."""
    return cycles * 1000 / device.clock_mhz
