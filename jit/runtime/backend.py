"""The one interface that every way of reaching a chip has."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from ttc.chips.noc import Coordinate
from ttc.sim.places import Place, Wait

DEFAULT_TIMEOUT = 120.0
"""Seconds that a launch may take on a back end that cannot tell a stuck kernel from a slow one."""


class Backend(Protocol):
    """A chip. Where it faults or deadlocks, `advance` raises `ttc.Error` with the status FAULT.

    Memory can still be read after that. A node is named by its place on NoC 0.
    """

    def read(self, node: Coordinate, address: int, size: int) -> bytes: ...

    def write(self, node: Coordinate, address: int, data: bytes) -> None: ...

    def advance(self, cycles: int) -> None:
        """Let about this many cycles pass, or fewer if every core is waiting for the host."""

    def close(self) -> None: ...


@runtime_checkable
class Harvested(Protocol):
    """A back end whose chip may have been sold with some of its cores switched off."""

    largest_grid: Coordinate


@runtime_checkable
class Introspective(Protocol):
    """A back end that sees inside its cores. Holding them in reset clears what a fault left."""

    def waits(self) -> tuple[Wait, ...] | None:
        """What each core that is in a kernel waits for; None while anything can still move."""

    def places(self) -> tuple[Place, ...]:
        """Where each core that is in a kernel is now."""

    def watch_buffers(self, node: Coordinate, pages: Sequence[int]) -> None:
        """Fault if a push or a pop straddles the end of circular buffer i, of `pages[i]`."""
