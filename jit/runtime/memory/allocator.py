"""Who owns which addresses of DRAM and L1.

An allocation takes the same addresses in every bank, so one list of ranges describes all DRAM
banks, and one the L1 of all cores. Memory is taken for as long as something refers to its
`Allocation`: there is no call to forget, and nothing is freed under a launch that still uses it.
"""

import linecache
import re
from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakSet, finalize

from ttc.chips.chip import Region
from ttc.chips.noc import PAGE_ALIGNMENT
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Label, Span
from ttc.runtime.memory.gaps import Gaps

_MAKING = re.compile(r"\.(?:tensor|empty)\(")
_ASSIGNMENT = re.compile(rf"\s*([\w.]+)\s*(?::[^=]+)?=\s*[\w.]+{_MAKING.pattern}")
_MAP_ROWS = 12
_MAP_WIDTH = 24


class Owner(NamedTuple):
    """What holds an allocation, as an error names it."""

    kind: str  # "tensor", "buffer", "trace 1's buffers"
    name: str | None = None
    detail: str = ""  # "64x64 bf16"
    span: Span | None = None  # the line that made it

    def __str__(self) -> str:
        name = self.name
        if name is None and self.span:
            line = linecache.getline(self.span.file, self.span.line)
            assignment = _ASSIGNMENT.match(line)
            name = assignment[1] if assignment and len(_MAKING.findall(line)) == 1 else None
        words = self.kind, name and f"`{name}`", self.detail and f"({self.detail})"
        return " ".join(word for word in words if word)


class Allocation:
    """A region that is taken, and by what."""

    def __init__(self, region: Region, owner: Owner, holds_data: bool = True) -> None:
        self.region = region
        self.owner = owner
        self.holds_data = holds_data  # between launches; if not, any kernel's buffers may use it


class Arena:
    """One kind of memory. Tensors fill DRAM from the bottom, and L1 from the top."""

    def __init__(self, name: str, region: Region, *, from_top: bool) -> None:
        self.name = name
        self.region = region
        self._from_top = from_top
        self._bank = "core" if from_top else "bank"
        self._live: WeakSet[Allocation] = WeakSet()
        self._claims: WeakSet[Allocation] = WeakSet()
        (whole,) = self._gaps(())
        self._floor, self._free = whole.start, Gaps(whole)
        # How many allocations hold each range of data, and each range of a trace's buffers.
        self._data, self._buffers = Counter[Region](), Counter[Region]()
        self._dead = deque[tuple[Region, bool]]()  # the collector may add to this at any moment

    def allocate(self, size: int, owner: Owner) -> Allocation:
        """The first gap that is large enough, or an error that says what is in the way."""
        size += -size % PAGE_ALIGNMENT
        self._reap()
        if gap := self._free.fitting(size, last=self._from_top):
            region = Region(self._start_in(gap, size), size)
            if not any(overlap(region, buffers) for buffers in self._buffers):
                self._free.take(region)
                return self._hold(Allocation(region, owner), self._live)
        if wanted := self._place(size, self._live):
            raise Error(self._claimed(wanted, owner), ExitStatus.OVER_LIMIT)
        raise Error(self._out_of_memory(size, owner), ExitStatus.OVER_LIMIT)

    def claim(self, region: Region, owner: Owner, *, holds_data: bool = True) -> Allocation:
        """For a trace: keep later allocations out of a live tensor's region, or out of buffers."""
        return self._hold(Allocation(region, owner, holds_data), self._claims)

    def lowest_data(self) -> int:
        """The address of the first byte that holds data; or else the arena's end."""
        self._reap()
        return self._free.free_from(self._floor) if self._data else self.region.end

    def allocations(self) -> list[Allocation]:
        """All that is taken or claimed, by address."""
        return sorted((*self._live, *self._claims), key=lambda each: (each.region, each.owner.kind))

    def draw(self, visitors: Iterable[Allocation] = ()) -> str:
        """A map from the top down, with the gaps, and with `visitors` that want room."""
        taken = [*visitors, *self.allocations()]
        rows = [(each.region, "#", _with_location(each.owner)) for each in taken]
        rows += [(gap, "-", "free") for gap in self._gaps(taken)]
        largest = sorted(rows, key=lambda row: -row[0].size)
        lines = [f"{self.name}, in bytes per {self._bank}:"]
        for region, fill, text in sorted(largest[:_MAP_ROWS], reverse=True):
            extent = f"{region.start:#08x}-{region.end:#08x} {region.size:>13,}"
            lines.append(f"{extent} |{self._bar(region, fill)}| {text}")
        if hidden := largest[_MAP_ROWS:]:
            lines.append(f"and {len(hidden)} smaller ranges")
        return "\n".join(lines)

    def _hold(self, allocation: Allocation, among: WeakSet[Allocation]) -> Allocation:
        among.add(allocation)
        (self._data if allocation.holds_data else self._buffers)[allocation.region] += 1
        held = allocation.region, allocation.holds_data
        finalize(allocation, self._dead.append, held).atexit = False
        return allocation

    def _reap(self) -> None:
        while self._dead:
            region, holds_data = self._dead.popleft()
            holders = self._data if holds_data else self._buffers
            holders[region] -= 1
            if not holders[region]:
                del holders[region]
                if holds_data:
                    self._free.give_back(region)

    def _place(self, size: int, taken: Iterable[Allocation]) -> Region | None:
        gaps = [gap for gap in self._gaps(taken) if gap.size >= size]
        if not gaps:
            return None
        return Region(self._start_in(gaps[-1 if self._from_top else 0], size), size)

    def _start_in(self, gap: Region, size: int) -> int:
        return gap.end - size if self._from_top else gap.start

    def _gaps(self, taken: Iterable[Allocation]) -> list[Region]:
        gaps, position = [], self.region.start
        for region in (*sorted(each.region for each in taken), Region(self.region.end, 0)):
            start = position + -position % PAGE_ALIGNMENT
            end = region.start - region.start % PAGE_ALIGNMENT
            if end > start:
                gaps.append(Region(start, end - start))
            position = max(position, region.end)
        return gaps

    def _bar(self, region: Region, fill: str) -> str:
        def column(address: int) -> int:
            return (address - self.region.start) * _MAP_WIDTH // self.region.size

        first = min(max(column(region.start), 0), _MAP_WIDTH - 1)
        last = min(max(column(region.end - 1), first), _MAP_WIDTH - 1)
        return (" " * first + fill * (last - first + 1)).ljust(_MAP_WIDTH)

    def _claimed(self, wanted: Region, owner: Owner) -> Diagnostic:
        """There would be room, but for what traces will write when they are replayed."""
        claims = [each for each in self.allocations() if overlap(each.region, wanted)]
        if not claims:  # the collector has just freed them
            return self._out_of_memory(wanted.size, owner)
        claim = max(claims, key=lambda each: overlap(each.region, wanted))
        start, size = max(claim.region.start, wanted.start), overlap(claim.region, wanted)
        message = (
            f"{owner} would overlap {claim.owner} by {size:,} bytes per {self._bank}, "
            f"at {start:#x}-{start + size:#x} of {self.name}"
        )
        notes = "a replay would use that memory too, and no other gap is large enough", self.draw()
        help = "`release()` the trace first; or reuse one tensor within a capture"
        if self._from_top:
            help += "; or keep this one in DRAM"
        related = (Label(claim.owner.span, f"{claim.owner}"),) if claim.owner.span else ()
        return Diagnostic("E0815", message, owner.span, help, notes, related)

    def _out_of_memory(self, size: int, owner: Owner) -> Diagnostic:
        gaps = self._gaps(self.allocations())
        best = max(gaps, key=lambda gap: gap.size, default=Region(self.region.start, 0))
        message = (
            f"no room in {self.name} for {owner}: it needs {size:,} bytes per {self._bank}, "
            f"{size - best.size:,} more than the largest gap"
        )
        # Slide it from the gap as far as the memory allows, to find whom it would have to evict.
        start = min(max(self._start_in(best, size), self.region.start), self.region.end - size)
        wanted = Region(start, size)
        in_the_way = [each.owner for each in self.allocations() if overlap(each.region, wanted)]
        if size > self.region.size:
            in_the_way = []
        elif in_the_way:
            message += f", and would overlap {' and '.join(map(str, in_the_way[:3]))}"
        related = tuple(Label(each.span, f"{each}") for each in in_the_way[:3] if each.span)
        help = "drop or `free()` the tensors that are done with, and release traces"
        if self._from_top:
            help += "; or spread it over more cores, or keep it in DRAM"
        return Diagnostic("E0812", message, owner.span, help, (self.draw(),), related)


def overlap(first: Region, second: Region) -> int:
    """The bytes that two regions share."""
    return max(0, min(first.end, second.end) - max(first.start, second.start))


def _with_location(owner: Owner) -> str:
    return f"{owner}, {owner.span.file}:{owner.span.line}" if owner.span else str(owner)
