"""Where a core is and what it waits for, as plain values."""

from typing import NamedTuple

Coordinate = tuple[int, int]


class Place(NamedTuple):
    tile: Coordinate  # translated, as kernels address it
    core: str
    stack: tuple[int, ...]  # each call's address, outermost first, and then the pc


class Polled(NamedTuple):
    address: int
    value: int
    wanted: int | None  # the next value that would end the wait, if one was found


class Wait(NamedTuple):
    """A polling loop, or a stalled instruction with its `reason`. With neither, an endless loop."""

    at: Place
    polled: Polled | None = None
    reason: str = ""
