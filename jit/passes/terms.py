"""Symbolic values: what the IR's values are, in terms of a launch's arguments."""

from collections.abc import Iterable
from typing import NamedTuple

from ttc.ir.preconditions import Step

Term = int
"""A position in `Terms.steps`. Equal terms have equal positions."""

FALSE: Term = 0
TRUE: Term = 1


class Address(NamedTuple):
    """An offset from a base that the host cannot know: a symbol, or a word loaded from one."""

    base: object
    offset: Term


Known = Term | Address | None
"""None is what depends on the core, on memory or on a loop."""


class Terms:
    """The steps so far, each once."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._positions: dict[Step, Term] = {}
        assert (self.constant(1, 0), self.constant(1, 1)) == (FALSE, TRUE)

    def constant(self, bits: int, number: int) -> Term:
        """The term for `number`, wrapped to so many bits."""
        return self._add(Step("constant", bits, (), number % (1 << bits)))

    def number(self, term: Term) -> int | None:
        """Its value, if it is a constant."""
        step = self.steps[term]
        return step.number if step.operation == "constant" else None

    def apply(self, operation: str, bits: int, *operands: Term) -> Term:
        """Only sums of constants are folded, since offsets are made of them."""
        numbers = [number for number in map(self.number, operands) if number is not None]
        if operation == "add" and len(numbers) == 2:
            return self.constant(bits, sum(numbers))
        return self._add(Step(operation, bits, operands))

    def negation(self, condition: Term) -> Term:
        """`not condition`."""
        return TRUE - condition if condition <= TRUE else self.apply("xor", 1, condition, TRUE)

    def both(self, a: Term, b: Term) -> Term:
        """`a and b`, simplified where one is constant or both are the same."""
        low, high = sorted((a, b))
        return low if low in (FALSE, high) else high if low == TRUE else self.apply("and", 1, a, b)

    def unless(self, condition: Term, exceptions: Iterable[Term]) -> Term:
        """`condition`, and none of the `exceptions`."""
        for exception in exceptions:
            condition = self.both(condition, self.negation(exception))
        return condition

    def needed_for(self, roots: Iterable[Term]) -> tuple[tuple[Step, ...], dict[Term, int]]:
        """Only the steps that these terms take, and the new position of each."""
        needed = set(roots)
        for term in reversed(range(len(self.steps))):
            needed.update(self.steps[term].operands if term in needed else ())
        positions = {term: position for position, term in enumerate(sorted(needed))}
        steps = (self.steps[term] for term in positions)
        moved = (s._replace(operands=tuple(positions[term] for term in s.operands)) for s in steps)
        return tuple(moved), positions

    def _add(self, step: Step) -> Term:
        if step not in self._positions:
            self._positions[step] = len(self.steps)
            self.steps.append(step)
        return self._positions[step]
