"""From what the firmware recorded on a core to times and named zones.

A mark records the address after itself and the low word of the clock. The ELF says which zone is
at that address, and the kernel's 64-bit start time supplies the high word.
"""

import struct
from collections.abc import Callable, Mapping

from ttc.abi.native import mailbox
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.link.unit import Mark
from ttc.observe.records import CoreRun, RiscRun, ZoneMark

Sites = Mapping[str, Mapping[int, Mark]]
"""For each RISC that has a kernel, its marks by the address that a routine records for them."""

Reader = Callable[[int, int], bytes]
"""Gives the bytes at (address, size) of one core's L1, or of a copy that a dispatcher saved."""

_PAIR = struct.Struct("<II")


def read_core(logical: Coordinate, coordinate: Coordinate, sites: Sites, read: Reader) -> CoreRun:
    """What one core says of the launch that it has just finished."""
    reports = read(
        max(map(mailbox.base, sites), default=0) + mailbox.REPORTS, mailbox.REPORTS_BYTES
    )
    riscs = []
    for risc, known in sites.items():
        report = mailbox.read_report(reports, risc)
        size = 2 * report.zones * _PAIR.size
        recorded = read(mailbox.zone_buffer(risc), size) if size else b""
        marks = name_marks(recorded, known, report.kernel_start, f"{risc} of core {logical}")
        times = report.kernel_start, report.kernel_end
        riscs.append(RiscRun(risc, *times, marks, report.zones_dropped, report.stack_used))
    return CoreRun(logical, coordinate, *mailbox.firmware_times(reports), tuple(riscs))


def name_marks(
    recorded: bytes, known: Mapping[int, Mark], cycle: int, whose: str
) -> tuple[ZoneMark, ...]:
    """From pairs of words: a key of `known`, and the clock's low word, which is after `cycle`."""
    marks = []
    for address, low_word in _PAIR.iter_unpack(recorded):
        if (site := known.get(address)) is None:
            message = f"the zone buffer on {whose} was overwritten: {address:#x} is not a mark"
            help = "look for a write through a stray `Ptr`, or turn the watcher on"
            raise Error(Diagnostic("E0833", message, help=help), ExitStatus.FAULT)
        cycle += (low_word - cycle) % (1 << 32)
        begins = site.routine.startswith("begin")
        marks.append(ZoneMark(site.label, site.file, site.line, begins, cycle))
    return tuple(marks)
