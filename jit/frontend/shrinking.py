"""Keeps track of the loops and helpers that --roll and --outline could shrink.

Either turns constants into run-time values. That changes a result where a constant was wider than
32 bits, met a narrower type, or chose how tiles are divided. So a loop or a helper is offered only
if no such width-dependent code stands in it, or after it where its values may reach.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from ttc.ir.interface import Shrinkable


class Candidate(NamedTuple):
    option: Literal["roll", "outline"]
    name: str
    file: str
    line: int


class Shrinking:
    """The candidates of one RISC."""

    def __init__(self) -> None:
        self.width_dependent = 0  # how much of it has been met so far
        self.copies: Counter[Candidate] = Counter()
        self._unsafe: set[Candidate] = set()
        self._leaking: dict[Candidate, int] = {}  # that count when it first ended
        self._exact: dict[tuple[str, int], object] = {}

    def note(self, candidate: Candidate, copies: int, before: int, leaks: bool) -> None:
        """A candidate has ended. It `leaks` if later code can use a value that it computed."""
        self.copies[candidate] += copies
        if self.width_dependent != before:
            self._unsafe.add(candidate)
        if leaks:
            self._leaking.setdefault(candidate, self.width_dependent)

    def note_exact(self, line: tuple[str, int], constant: object) -> None:
        """A constant chose an algorithm. If copies of the line differ, rolling loses that."""
        self.width_dependent += self._exact.setdefault(line, constant) != constant

    def unsafe(self) -> set[Candidate]:
        return self._unsafe | {
            each for each, then in self._leaking.items() if then != self.width_dependent
        }


def shrinkable(riscs: Mapping[str, Shrinking]) -> tuple[Shrinkable, ...]:
    """An option applies to every RISC, so a candidate that is unsafe on one is ruled out on all."""
    unsafe = set().union(*(shrinking.unsafe() for shrinking in riscs.values()))
    return tuple(
        Shrinkable(*candidate, risc, copies)
        for risc, shrinking in riscs.items()
        for candidate, copies in shrinking.copies.items()
        if candidate not in unsafe
    )
