"""A map from address ranges to values."""

from bisect import bisect_left, bisect_right
from typing import Generic, TypeVar

T = TypeVar("T")


class RangeMap(Generic[T]):
    """Every address has a value; a later `paint` covers an earlier one.

    Overlapping and nested inputs (aliases, inlined calls, damaged tables) therefore still give
    each address exactly one value, which is why a ledger always adds up.
    """

    def __init__(self, background: T) -> None:
        self._starts = [-1]
        self._values = [background]

    def paint(self, start: int, end: int, value: T) -> None:
        """Give the addresses from `start` up to `end` this value, whatever they had."""
        if not 0 <= start < end:
            return
        after = self[end]
        covered = slice(bisect_left(self._starts, start), bisect_right(self._starts, end))
        self._starts[covered] = start, end
        self._values[covered] = value, after

    def __getitem__(self, address: int) -> T:
        return self._values[bisect_right(self._starts, address) - 1]

    def edges(self, start: int, end: int) -> list[int]:
        """The addresses between `start` and `end` at which the value may change."""
        return self._starts[bisect_right(self._starts, start) : bisect_left(self._starts, end)]
