"""An op's cycles by source line, beside each line's bytes.

Reading a build's DWARF takes far longer than a launch, so only a report does it.
"""

import os
from collections import Counter, defaultdict
from typing import NamedTuple

from ttc.observe.cycles.account import IDLE, Cause, Code, Detail, means
from ttc.observe.records import OpRecord
from ttc.size.attribution.ledger import ledger
from ttc.size.read.binary import parse_binary
from ttc.size.read.files import read_source, source_lines
from ttc.size.read.ranges import RangeMap
from ttc.support.installation import package_folder

_LIBRARY = "ttc/kernels/"


class Location(NamedTuple):
    """Without a file, it stands for the firmware, a prologue, and the time outside the kernel."""

    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}" if self.file else ""


class LineUse(NamedTuple):
    """The cycles that a RISC spent on one line for one cause."""

    risc: str
    location: Location
    cause: Cause
    cycles: int  # the mean over the cores that have this RISC


class Lines:
    """The source lines of one build."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._owners: dict[str, RangeMap[Location | None]] = {}
        self.bytes = Counter[Location]()  # on all the RISCs together
        for risc, elf in code.elfs.items():
            owners = self._owners[risc] = RangeMap[Location | None](None)
            for entry in ledger(parse_binary(elf)):
                if entry.owner:
                    location = Location(entry.owner.file, entry.owner.line)
                    owners.paint(entry.address, entry.address + entry.size, location)
                    self.bytes[location] += entry.size

    def uses(self, record: OpRecord, detail: Detail) -> list[LineUse]:
        """For each RISC, longest first. They add up to the op's cycles."""
        totals = defaultdict[str, Counter[tuple[Location, Cause]]](Counter)
        for risc, stack, cause, cycles in detail.samples:
            # Code that is shared has no line of its own, and goes to the line that called it.
            owners = (self._owners[risc][address] for address in reversed(stack))
            totals[risc][next(filter(None, owners), Location()), cause] += cycles
        counts = Counter(run.core for run in record.runs)
        for risc, spent in totals.items():
            spent[Location(), IDLE] = record.cycles * counts[risc] - spent.total()
        return [
            LineUse(risc, *key, cycles)
            for risc, spent in totals.items()
            for key, cycles in means(spent, counts[risc])
        ]

    def text(self, file: str) -> list[str]:
        """The lines of a file that a location names; none if it cannot be read."""
        path = self._code.paths.get(file, file)
        if file not in self._code.paths and file.startswith(_LIBRARY):
            path = os.path.join(package_folder("kernels"), file.removeprefix(_LIBRARY))
        return source_lines(lambda path: self._code.texts.get(path) or read_source(path), path)
