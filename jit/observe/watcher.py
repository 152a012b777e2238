"""The watcher's log: where every core is, in tt-metal's format, with source lines added.

The checks themselves are code in the kernel. A RISC that fails one stops at a mark, and
`failed_check` reads the cause from the mark's label.
"""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ttc.abi.checks import check_message
from ttc.abi.native import mailbox
from ttc.chips.chip import ETHERNET_RISCS, TENSIX_RISCS
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error
from ttc.link.unit import Mark
from ttc.observe.logs import LogFile, printable_with_tabs, watcher_log
from ttc.observe.marks import Sites
from ttc.support import environment

DEFAULT_INTERVAL = 1.0  # seconds between dumps
_LEGEND = """\
Legend:
\tComma separated list specifies waypoint for BRISC,NCRISC,TRISC0,TRISC1,TRISC2
\tAn Ethernet core that has a link (acteth) has one waypoint, and E if it has a kernel
\tW=waiting for a launch, K=in the kernel, D=done. Longer names end in W (waiting) or D (done)
\trmsg: H=host or D=device dispatch, BRISC's NoC, G=go or D=done; upper-case B, N, T have a kernel
\tsmsg: G or D for NCRISC, TRISC0, TRISC1, TRISC2
\tIndented lines give the source line of each waypoint and fault
"""


class Watched(NamedTuple):
    """What the watcher must know of a kernel."""

    name: str
    file: str
    sites: Sites
    stack_bounds: Mapping[str, int]  # the compiler's worst case, by RISC
    stack_sizes: Mapping[str, int]
    is_queued: bool


class CoreState(NamedTuple):
    """What the host has just read of one core."""

    logical: Coordinate
    node: Coordinate
    running: bool
    reports: Mapping[str, mailbox.Report]


class ChipState(NamedTuple):
    """One chip's part in a launch."""

    device: int
    kernel: Watched
    cores: Sequence[CoreState]


class _StackUse(NamedTuple):
    used: int
    node: Coordinate
    kernel: Watched


def failed_check(report: mailbox.Report, marks: Mapping[int, Mark]) -> str:
    """The cause of the fault in `report`."""
    mark = marks.get(report.fault)
    if mark is None:
        return f"the mailbox was overwritten: {report.fault:#x} is not the address of a check"
    if mark.routine in ("check", "complaint"):
        return check_message(mark.label, report.fault_detail)
    return mark.label


class Watcher:
    """Writes the log of one device, or of all the chips of a mesh."""

    def __init__(self, only_faults: bool = False) -> None:
        append = environment.WATCHER_APPEND.is_on
        self._log = LogFile(watcher_log(), append=append)
        self._only_faults = only_faults
        self._interval = _interval(environment.WATCHER.text)
        self._opened = self._last_dump = time.monotonic()
        self._dumps = 0
        self._kernel_ids: dict[str, int] = {}
        self._deepest: dict[str, _StackUse] = {}
        self._latest: list[ChipState] = []

    def observe(self, chips: Iterable[ChipState]) -> None:
        """Note the state of a launch's cores, and dump it if the interval has passed."""
        self._latest = [chip for chip in chips if chip.cores] or self._latest
        for _, kernel, cores in self._latest:
            for core in cores:
                for risc, report in core.reports.items():
                    deepest = self._deepest.get(risc)
                    if not core.running and report.stack_used > (deepest.used if deepest else 0):
                        self._deepest[risc] = _StackUse(report.stack_used, core.node, kernel)
        if time.monotonic() - self._last_dump >= self._interval:
            self.dump()

    def dump(self, at_fault: bool = False) -> None:
        """Write the latest state, unless it has been written."""
        if not self._latest or (self._only_faults and not at_fault):
            return
        chips, self._latest = self._latest, []
        self._dumps += 1
        lines, names = ["-----", f"Dump #{self._dumps} at {self._seconds()}"], {}
        for device, kernel, cores in chips:
            name = f"{kernel.file}::{kernel.name}"
            kernel_id = self._kernel_ids.setdefault(name, len(self._kernel_ids) + 1)
            names[kernel_id] = name
            for core in cores:
                lines.append(f"Device {device} {_status(core, kernel, kernel_id)}")
                lines += _source_lines(core, kernel)
        lines += [f"k_id[{kernel_id:3}]: {name}" for kernel_id, name in names.items()]
        lines += [*self._stack_summary(), f"Dump #{self._dumps} completed at {self._seconds()}"]
        text = printable_with_tabs("\n".join(lines) + "\n")
        self._log.write(_LEGEND + text if self._dumps == 1 else text)
        self._last_dump = time.monotonic()

    def _seconds(self) -> str:
        return f"{time.monotonic() - self._opened:.3f}s"

    def _stack_summary(self) -> list[str]:
        lines = [
            f"\t{risc} highest stack usage: {kernel.stack_sizes[risc] - used} bytes free, "
            f"on core {x}-{y}, running kernel {kernel.name} "
            f"({used} used, and at most {kernel.stack_bounds[risc]} by the compiler's bound)"
            for risc, (used, (x, y), kernel) in sorted(self._deepest.items())
        ]
        return ["Stack usage summary:", *lines] if lines else []


def _status(core: CoreState, kernel: Watched, kernel_id: int) -> str:
    (x, y), (noc_x, noc_y) = core.logical, core.node
    ethernet = [risc for risc in core.reports if risc in ETHERNET_RISCS]
    kind, riscs, initials = (
        ("acteth", ethernet, "E") if ethernet else ("worker", TENSIX_RISCS, "BNT")
    )
    waypoints = ",".join(f"{_waypoint(core, risc, kernel):>4}" for risc in riscs)
    in_use = [risc in kernel.sites for risc in riscs]
    letters = "".join(c if used else c.lower() for c, used in zip(initials, in_use, strict=False))
    noc = 0 if ethernet else 1
    launch = f"{'D' if kernel.is_queued else 'H'}{noc}{'G' if core.running else 'D'}"
    others = "".join("G" if _is_running(core, risc) else "D" for risc in riscs[1:])
    return (
        f"{kind} core(x={x:2},y={y:2}) virtual(x={noc_x:2},y={noc_y:2}): "
        f"{waypoints}  rmsg:{launch}|{letters} h_id:  0 {f'smsg:{others} ' if others else ''}"
        f"k_ids:{'|'.join(f'{kernel_id * used:3}' for used in in_use)}"
    )


def _is_running(core: CoreState, risc: str) -> bool:
    return risc in core.reports and core.reports[risc].status == mailbox.GO


def _waypoint(core: CoreState, risc: str, kernel: Watched) -> str:
    if not _is_running(core, risc):
        return "D" if risc in kernel.sites else "W"
    mark = kernel.sites[risc].get(core.reports[risc].waypoint)
    return mark.label if mark else "K"


def _source_lines(core: CoreState, kernel: Watched) -> Iterable[str]:
    for risc, report in core.reports.items():
        marks = kernel.sites[risc]
        mark = marks.get(report.fault or report.waypoint)
        if mark and _is_running(core, risc):
            what = f"FAULT: {failed_check(report, marks)}" if report.fault else mark.label
            yield f"\t{risc} at {mark.file}:{mark.line}: {' '.join(what.split())}"


def _interval(text: str) -> float:
    text = text.strip().lower()
    if text in ("", "0", "false", "off", "true", "on"):
        return DEFAULT_INTERVAL
    if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(ms|s)?", text)):
        help = "give the time between dumps, such as 1 (second) or 250ms"
        raise Error(Diagnostic("E0804", f"TT_METAL_WATCHER cannot be `{text[:80]}`", help=help))
    return float(match[1]) / (1000 if match[2] == "ms" else 1)
