"""The free ranges of an arena, kept up to date so that no allocation walks all the others."""

from array import array
from bisect import bisect

import numpy as np

from ttc.chips.chip import Region


class Gaps:
    """In the order of their addresses. No two touch."""

    def __init__(self, whole: Region) -> None:
        self._starts, self._sizes = array("q", [whole.start]), array("q", [whole.size])

    def fitting(self, size: int, *, last: bool) -> Region | None:
        """The first gap of at least `size` bytes, or the last."""
        if not len(found := np.flatnonzero(np.frombuffer(self._sizes, np.int64) >= size)):
            return None
        index = int(found[-1 if last else 0])
        return Region(self._starts[index], self._sizes[index])

    def free_from(self, address: int) -> int:
        """Where the gap that starts at `address` ends; `address` itself if none does."""
        is_free = self._starts and self._starts[0] == address
        return address + self._sizes[0] if is_free else address

    def take(self, region: Region) -> None:
        """`region` is at one end of a gap."""
        index = bisect(self._starts, region.start) - 1
        self._sizes[index] -= region.size
        if not self._sizes[index]:
            del self._starts[index], self._sizes[index]
        elif self._starts[index] == region.start:
            self._starts[index] = region.end

    def give_back(self, region: Region) -> None:
        """`region` becomes free, and joins the gaps beside it."""
        index, (start, size) = bisect(self._starts, region.start), region
        if index < len(self._starts) and self._starts[index] == region.end:
            self._starts.pop(index)
            size += self._sizes.pop(index)
        if index and self._starts[index - 1] + self._sizes[index - 1] == start:
            self._sizes[index - 1] += size
        else:
            self._starts.insert(index, start)
            self._sizes.insert(index, size)
