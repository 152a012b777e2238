"""Which Ethernet core is linked to which, and how the base firmware names each chip.

The meshes that ttsim has builds for are wired as those are, which is as Tenstorrent's boxes are.
Any other count of chips is a ring, with two links from each chip to the next.
"""

from collections.abc import Iterator
from typing import NamedTuple


class End(NamedTuple):
    """One end of a link."""

    chip: int
    core: int  # its number among the chip's Ethernet cores


_Cores = tuple[int, int]
_Cable = tuple[int, _Cores, int, _Cores]  # a chip and two of its cores, then those at the other end

_BOXES: dict[tuple[str, int], tuple[_Cable, ...]] = {
    ("wormhole", 2): ((0, (8, 9), 1, (0, 1)),),
    ("wormhole", 8): (
        *((chip, (8, 9), chip + 4, (0, 1)) for chip in range(4)),
        *((a, (6, 7), b, (6, 7)) for a, b in ((0, 2), (4, 5), (6, 7))),
        *((a, (14, 15), b, (14, 15)) for a, b in ((0, 1), (2, 3))),
        (1, (0, 1), 3, (0, 1)),
    ),
    ("blackhole", 2): ((0, (2, 3), 1, (9, 8)),),
    ("blackhole", 4): (
        (0, (8, 9), 1, (3, 2)),
        (1, (4, 5), 2, (4, 2)),
        (2, (8, 9), 3, (3, 2)),
        (0, (2, 4), 3, (5, 4)),
    ),
}
_PLACES = {("wormhole", 8): ((1, 0), (1, 1), (2, 0), (2, 1), (0, 0), (0, 1), (3, 0), (3, 1))}


def links(family: str, count: int) -> Iterator[tuple[End, End]]:
    """Each link of a mesh, once."""
    ring = ((chip, (8, 9), (chip + 1) % count, (0, 1)) for chip in range(count if count > 1 else 0))
    for a, a_cores, b, b_cores in _BOXES.get((family, count), ring):
        for a_core, b_core in zip(a_cores, b_cores, strict=True):
            yield End(a, a_core), End(b, b_core)


def chip_name(family: str, count: int, chip: int) -> tuple[int, ...]:
    """The values of the fields that name a chip: see `chips.ethernet.Discovery`."""
    if (family, count) in _PLACES:
        return _PLACES[family, count][chip]
    return {"wormhole": (chip, 0), "blackhole": (chip + 1,)}[family]
