"""What a back end that sees inside a chip can say of a RISC: where it is, and what it waits for."""

from typing import NamedTuple

from ttc.chips.noc import Coordinate

DST_ORDER = (
    "check the order of `tile_regs_acquire`, `_commit`, `_wait` and `_release`: "
    "with `watcher=True` or `--watcher`, the error names the call that is out of place"
)
"""Advice for a fault or a wait at a Tensix semaphore."""


class Position(NamedTuple):
    """Where one RISC is in its code."""

    node: Coordinate  # translated, as kernels address it
    risc: str
    stack: tuple[int, ...]  # each call's address, outermost first, and then the pc


class Ring(NamedTuple):
    """A circular buffer, as such a back end is told of it."""

    address: int
    page_bytes: int
    pages: int


class Polled(NamedTuple):
    """A word that a waiting RISC keeps loading."""

    address: int
    value: int
    wanted: int | None  # the next value that would end the wait, if one was found


class Wait(NamedTuple):
    """A polling loop, or a stalled instruction with its `reason`. With neither, an endless loop."""

    at: Position
    polled: Polled | None = None
    reason: str = ""
    others: tuple[Polled, ...] = ()  # on an Ethernet core, the rest of the words that it polls
