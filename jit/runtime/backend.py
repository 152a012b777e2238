"""The one interface that every way of reaching a chip has."""

from typing import Protocol

Coordinate = tuple[int, int]
"""A tile's place on NoC 0, as a kernel would address it."""


class Backend(Protocol):
    """A chip. Where it faults or deadlocks, `advance` raises `ttc.Error` with the status FAULT."""

    def read(self, tile: Coordinate, address: int, size: int) -> bytes: ...

    def write(self, tile: Coordinate, address: int, data: bytes) -> None: ...

    def advance(self, cycles: int) -> None:
        """Let about this many cycles pass, or fewer if every core is waiting for the host."""

    def close(self) -> None: ...
