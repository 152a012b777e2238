"""DRAM's contents: pages that are taken from a growing pool when they are first written.

The chips have 12 and 32 GiB, which not every host would let a process map.
"""

from collections.abc import Iterator

import numpy as np

from ttc.sim.compiled import Ints, address_of, zeros
from ttc.sim.state import DRAM_PAGE, Chip

_FIRST_POOL = 256 * DRAM_PAGE


class Dram:
    """The host's access to one chip's DRAM."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self._make_pool(_FIRST_POOL)
        chip.dram_pages_used = 1

    def reserve(self) -> None:
        """Makes room for one more transfer. Compiled code, which cannot, returns when it must."""
        used = self._chip.dram_pages_used * DRAM_PAGE
        if used + 2 * DRAM_PAGE > len(self.pool):
            before = self.pool
            self._make_pool(4 * used)
            self.pool[:used] = before[:used]

    def read(self, bank: int, address: int, size: int) -> bytes:
        """What was never written reads as zero."""
        return b"".join(piece.tobytes() for piece in self._pieces(bank, address, size, False))

    def write(self, bank: int, address: int, data: bytes) -> None:
        """Takes the pages that it needs from the pool."""
        values = np.frombuffer(data, np.int8)
        for piece in self._pieces(bank, address, len(values), True):
            piece[:], values = values[: len(piece)], values[len(piece) :]

    def _make_pool(self, size: int) -> None:
        self.pool = zeros(size)
        self._chip.dram_address, self._chip.dram_bytes = address_of(self.pool), size

    def _pieces(self, bank: int, address: int, size: int, writes: bool) -> Iterator[Ints]:
        pages, end = self._chip.dram_pages[bank], address + size
        while address < end:
            page, offset = divmod(address, DRAM_PAGE)
            if writes and not pages[page]:
                self.reserve()
                pages[page] = self._chip.dram_pages_used
                self._chip.dram_pages_used += 1
            start = int(pages[page]) * DRAM_PAGE + offset
            count = min(end - address, DRAM_PAGE - offset)
            yield self.pool[start : start + count]
            address += count
