"""Keeps track of the loops and helpers that --roll and --outline could shrink.

Either turns constants into run-time values. That can change a result, as where a constant needs
more than 32 bits or chooses how tiles are divided. So a loop or a helper is offered only if no such
cause stands in it, or after it where its values may reach. It can also change a type, where paths
now meet that did not. That shows only by comparing the builds with and without the option.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from ttc.ir.interface import Shrinkable, SourceWarning

Chain = tuple[tuple[str, int, int, int], ...]
"""The file, line and columns of an operator, and of each of the user's calls that leads to it."""


class Candidate(NamedTuple):
    """Code whose constants could be run-time values. A "loop" is a plain one of a single round."""

    option: Literal["roll", "outline", "loop"]
    name: str
    file: str
    line: int


class Cause(NamedTuple):
    """A line whose result depends on whether a value is a constant."""

    file: str
    line: int
    what: str  # completes "line 7 ..."


class Mark(NamedTuple):
    """How many causes and typed operators had been met at some point."""

    causes: int
    typed: int


class Shrinking:
    """The candidates of one RISC."""

    def __init__(self) -> None:
        self.causes: list[Cause] = []
        self.types: dict[tuple[Chain, str], None] = {}  # of the results of the user's operators
        self.typed = 0  # how many of those were no `int`
        self.copies: Counter[Candidate] = Counter()
        self.applied: set[Candidate] = set()  # by the options of this build
        self._spans: list[tuple[Candidate, Mark, Mark | None]] = []
        self._exact: dict[tuple[str, int], object] = {}

    def mark(self) -> Mark:
        """This point, at which a candidate starts."""
        return Mark(len(self.causes), self.typed)

    def note(self, candidate: Candidate, copies: int, start: Mark, leaks: bool) -> None:
        """A candidate has ended. It `leaks` if later code can use a value that it computed."""
        self.copies[candidate] += copies
        self._spans.append((candidate, start, None if leaks else self.mark()))

    def note_applied(self, candidate: Candidate, copies: int) -> None:
        """An option has shrunk a candidate."""
        self.copies[candidate] += copies
        self.applied.add(candidate)

    def note_exact(self, line: tuple[str, int], constant: object) -> None:
        """A constant chose an algorithm. If copies of the line differ, rolling loses that."""
        if self._exact.setdefault(line, constant) != constant:
            self.causes.append(Cause(*line, "computes on tiles in another way for a constant"))

    def unsafe(self) -> dict[Candidate, Cause]:
        """The candidates that could change a result, each with a reason."""
        spans = (
            (each, start.causes, (end or self.mark()).causes) for each, start, end in self._spans
        )
        return {each: self.causes[first] for each, first, end in spans if first < end}

    def loops_to_keep(self) -> frozenset[Candidate]:
        """The loops of one round that might mean something else as real loops, and so must be."""
        spans = (span for span in self._spans if span[0].option == "loop")
        return frozenset(each for each, start, end in spans if start != (end or self.mark()))


class Findings(NamedTuple):
    """Of all of a kernel's RISCs, since an option applies to them all."""

    unsafe: dict[Candidate, Cause]
    types: dict[Chain, set[str]]
    applied: set[Candidate]

    @staticmethod
    def of(riscs: Iterable[Shrinking]) -> "Findings":
        """Those of these RISCs together."""
        found = Findings({}, {}, set())
        for shrinking in riscs:
            found.unsafe.update(shrinking.unsafe())
            found.applied.update(shrinking.applied)
            for chain, name in shrinking.types:
                found.types.setdefault(chain, set()).add(name)
        return found

    def changes_from(self, plain: "Findings") -> Iterator[SourceWarning]:
        """A warning for each way in which this build may differ from one without the options."""
        help = "leave the option out, or cast the numbers to a type that holds them all"
        for each in sorted(self.applied & plain.unsafe.keys()):
            file, line, what = plain.unsafe[each]
            message = f"--{each.option} may change the result here, since {file}:{line} {what}"
            yield SourceWarning("E0216", message, help, each.file, each.line, 0, 0)
        options = " or ".join(sorted({f"--{each.option}" for each in self.applied}))
        for chain, now in self.types.items():
            if (before := plain.types.get(chain, now)) != now:
                file, line, _, _ = chain[0]
                old, new = (" or ".join(sorted(names)) for names in (before, now))
                message = f"{options} changes a type on this line from `{old}` to `{new}`"
                yield SourceWarning("E0216", message, help, file, line, 0, 0)
                return


def shrinkable(riscs: Mapping[str, Shrinking], found: Findings) -> tuple[Shrinkable, ...]:
    """What may be tried as a fix."""
    return tuple(
        Shrinkable(each.option, each.name, each.file, each.line, risc, copies)
        for risc, shrinking in riscs.items()
        for each, copies in shrinking.copies.items()
        if each.option != "loop" and each not in found.unsafe
    )
