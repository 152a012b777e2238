"""The one interface that every way of reaching a chip has."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from ttc.chips.activity import Activity
from ttc.chips.chip import Chip
from ttc.chips.inspection import Position, Ring, Wait
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Error

DEFAULT_TIMEOUT = 120.0
"""Seconds that a launch may take on a back end that cannot tell a stuck kernel from a slow one."""


class Unreachable(Error):
    """The chip no longer answers, so nothing can be read of it, and it cannot be stopped."""


class Backend(Protocol):
    """A chip. Where it faults or deadlocks, `advance` raises `ttc.Error` with the status FAULT.

    Memory can still be read after that. A node is named by its coordinate on NoC 0.
    """

    def read(self, node: Coordinate, address: int, size: int) -> bytes:
        """Bytes of a node's memory, or one register."""

    def write(self, node: Coordinate, address: int, data: bytes) -> None:
        """Writes take effect in the order in which they are made."""

    def advance(self, cycles: int) -> None:
        """Let about this many cycles pass, or fewer if every RISC is waiting for the host."""

    def close(self) -> None:
        """Let the chip go."""


@runtime_checkable
class Card(Protocol):
    """A back end whose chip is one of a kind."""

    chip: Chip  # with the grid that harvesting has left, and the clock that it runs at


@runtime_checkable
class Introspective(Protocol):
    """A back end that sees inside its cores. Holding them in reset clears what a fault left."""

    def waits(self) -> tuple[Wait, ...] | None:
        """What each RISC that is in a kernel waits for; None while anything can still move."""

    def positions(self) -> tuple[Position, ...]:
        """Where each RISC that is in a kernel is now."""

    def watch_buffers(self, node: Coordinate, rings: Sequence[Ring]) -> None:
        """Give a core's circular buffers, by number, to have pushes, pops and transfers checked."""


@runtime_checkable
class Accounting(Protocol):
    """A back end that can say where a launch's cycles and bytes went."""

    def record_activity(self, on: bool) -> None:
        """Whether kernels that start from now on are recorded. It changes no cycle."""

    def take_activity(self, start: int, end: int) -> Activity | None:
        """What the kernels did that ran between these cycles. All before `end` is forgotten."""
