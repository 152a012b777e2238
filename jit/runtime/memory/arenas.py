"""A device's two arenas, and what to try before saying that one is full."""

import gc
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from ttc.abi.model import Abi
from ttc.abi.native.commands import RESERVED_DRAM
from ttc.chips.chip import Region
from ttc.diagnostics import Error
from ttc.runtime.backend import Backend
from ttc.runtime.memory.allocator import Allocation, Arena, Owner
from ttc.runtime.memory.storage import Storage

T = TypeVar("T")

_NULL_BYTES = 0x1000  # no tensor is at address 0
_ZEROS = bytes(1 << 20)


class Memory:
    """The DRAM and the L1 of a device. A mesh has one too: an address is taken on all its chips."""

    def __init__(self, abi: Abi, starts_zeroed: bool) -> None:
        dram_bytes = abi.chip.noc.dram_bank_bytes - RESERVED_DRAM - _NULL_BYTES
        self.dram = Arena("DRAM", Region(_NULL_BYTES, dram_bytes), from_top=False)
        self.l1 = Arena("L1", abi.unreserved, from_top=True)
        self._dram_used_up_to = 0 if starts_zeroed else self.dram.region.end

    def arena_of(self, storage: Storage) -> Arena:
        """The arena that holds such a tensor."""
        return self.dram if storage.memory == "dram" else self.l1

    def allocate(
        self,
        storage: Storage,
        owner: Owner,
        synchronize: Callable[[], None],
        clear_on: Iterable[Backend],
    ) -> Allocation:
        """Take room for a tensor, and fill it with zeros on these chips."""
        arena = self.arena_of(storage)
        if arena is self.l1:
            synchronize()  # a queued kernel may have its buffers here
        allocation = retry_after_gc(lambda: arena.allocate(storage.bank_bytes, owner), synchronize)
        start, end = allocation.region.start, allocation.region.end
        if arena is self.dram:  # a simulator should not have to find memory for pages never used
            end, self._dram_used_up_to = sorted((end, self._dram_used_up_to))
        for backend in clear_on:
            for address in range(start, end, len(_ZEROS)):
                for there in storage.starts(address):
                    backend.write(*there, _ZEROS[: end - address])
        return allocation


def retry_after_gc(attempt: Callable[[], T], synchronize: Callable[[], None]) -> T:
    """Dead tensors can hold memory, through a queued launch or a cycle of references."""
    with suppress(Error):
        return attempt()
    synchronize()
    gc.collect()
    return attempt()
