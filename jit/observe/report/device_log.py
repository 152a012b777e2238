"""profile_log_device.csv, as tt-metal's profiler writes it."""

import csv
import os
from collections.abc import Iterator
from math import prod
from typing import TextIO

from ttc.chips.chip import firmware_of
from ttc.observe.records import CoreRun, DeviceInfo, OpRecord, ZoneMark
from ttc.observe.report.metal_csv import arch_name, cell_text

_HEADER = (
    "PCIe slot, core_x, core_y, RISC processor type, timer_id, time[cycles since reset], data, "
    "run host ID, trace id, trace id counter, zone name, type, source line, source file, meta data"
)
_ESTIMATE = "{'ttc.timing': 'estimate'}"  # tt-metal reads `meta data` as a dictionary
_IDS = 1 << 16
_FIRMWARE_ZONES = (
    *("BRISC-FW", "ERISC-FW"),
    *("BRISC-KERNEL", "NCRISC-KERNEL", "TRISC-KERNEL", "ERISC-KERNEL"),
)


class DeviceLog:
    """A row for each marker. The first line describes one device."""

    def __init__(self, stream: TextIO, device: DeviceInfo | None) -> None:
        arch, clock, cores = (
            (arch_name(device), device.clock_mhz, prod(device.grid)) if device else ("none", 0, 0)
        )
        stream.write(
            f"ARCH: {arch}, CHIP_FREQ[MHz]: {clock}, Max Compute Cores: {cores}\n{_HEADER}\n"
        )
        self._writer = csv.writer(stream, lineterminator="\n")
        self._zones: dict[tuple[str, str, int], tuple[int, str, str]] = {}
        self._ids: set[int] = set()

    def op(self, record: OpRecord) -> None:
        """Write a launch's markers."""
        run_ids = (record.number, record.trace, record.replay)
        remark = _ESTIMATE if record.device.estimated else ""
        for core in record.cores:
            for risc, (zone, file, line, begins, cycle) in _markers(core, record.call.file):
                timer, name, source = self._identify(zone, file, line)
                processor = firmware_of(risc).upper().replace("TRISC", "TRISC_")
                kind = "ZONE_START" if begins else "ZONE_END"
                where = (record.device.id, *core.coordinate, processor)
                self._writer.writerow(
                    (*where, timer, cycle, 0, *run_ids, name, kind, line, source, remark)
                )

    def _identify(self, zone: str, file: str, line: int) -> tuple[int, str, str]:
        """A zone's id, name and file. The id is tt-metal's hash, or else the next that is free."""
        if (zone, file, line) not in self._zones:
            timer = _hash(f"{zone},{file},{line},KERNEL_PROFILER")
            while timer in self._ids:
                timer = (timer + 1) % _IDS if len(self._ids) < _IDS else len(self._ids)
            self._ids.add(timer)
            # tt-metal's scripts find an op's edges by these names.
            name = f"{zone} (zone)" if line and zone in _FIRMWARE_ZONES else zone
            self._zones[zone, file, line] = timer, cell_text(name), cell_text(file)
        return self._zones[zone, file, line]


def _markers(core: CoreRun, path: str) -> Iterator[tuple[str, ZoneMark]]:
    """The user's marks, inside the zones that tt-metal's firmware always records."""
    file = os.path.basename(path)
    leader = "erisc" if core.is_ethernet else "brisc"
    yield leader, ZoneMark(f"{leader.upper()}-FW", file, 0, True, core.firmware_start)
    for run in core.riscs:
        kernel = f"{firmware_of(run.core).upper().rstrip('012')}-KERNEL"
        yield run.core, ZoneMark(kernel, file, 0, True, run.start)
        for mark in run.marks:
            yield run.core, mark
        yield run.core, ZoneMark(kernel, file, 0, False, run.end)
    yield leader, ZoneMark(f"{leader.upper()}-FW", file, 0, False, core.firmware_end)


def _hash(text: str) -> int:
    """FNV-1a, folded to 16 bits."""
    digest = 0x811C9DC5
    for byte in text.encode(errors="replace"):
        digest = (digest ^ byte) * 0x01000193 & 0xFFFFFFFF
    return digest >> 16 ^ digest & 0xFFFF
