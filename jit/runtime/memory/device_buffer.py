"""A tensor as the runtime knows it: whose memory it is in, where, and in what arrangement."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ttc.abi import tensor_words
from ttc.chips.noc import Coordinate
from ttc.runtime.caller import refuse
from ttc.runtime.memory.allocator import Allocation
from ttc.runtime.memory.arrays import as_array, check_representable
from ttc.runtime.memory.storage import Storage, shape_text
from ttc.runtime.memory.tiles import Array

if TYPE_CHECKING:
    from ttc.runtime.host import Host

BankContents = list[tuple[tuple[Coordinate, int], bytes]]
"""For each bank, the node and the address at which a tensor starts, and its bytes there."""


class DeviceBuffer:
    """The memory behind one tensor, at the same address on each chip in `places`."""

    def __init__(
        self, host: "Host", places: range, storage: Storage, allocation: Allocation
    ) -> None:
        self.host = host
        self.places = places
        self.storage = storage
        self._owner = allocation.owner
        self._allocation: Allocation | None = allocation

    @property
    def allocation(self) -> Allocation:
        """Its memory, or an error if it has been freed."""
        if self._allocation is None:
            refuse("E0813", f"{self._owner} has been freed")
        return self._allocation

    def read(self, place: int) -> Array:
        """Its contents on one chip, once all launches have ended."""
        if self.host.recording:
            help = "a capture records launches and does not run them: read it after a replay"
            refuse("E0341", "a tensor cannot be read during a capture", help)
        backend, size = self.host.idle_backends()[place], self.storage.bank_bytes
        starts = self.storage.starts(self.allocation.region.start)
        data = b"".join(backend.read(*start, size) for start in starts)
        return self.storage.gather(np.frombuffer(data, np.uint8))

    def write(self, contents: Mapping[int, BankContents]) -> None:
        """Replace its contents on these chips, once all launches have ended."""
        recording = self.host.recording
        if recording and recording.uses(self.allocation):
            message = f"{self._owner} cannot be written between the launches of a capture"
            help = "writes are not recorded: write it before each replay, or use a second tensor"
            refuse("E0341", message, help)
        backends = self.host.idle_backends()
        for place, banks in contents.items():
            for start, data in banks:
                backends[place].write(*start, data)

    def free(self) -> None:
        """Drop its own hold on the memory. Queued launches keep theirs."""
        if self._allocation:
            self.host.addressed.discard(self, self._allocation)
        self._allocation = None

    def bank_contents(self, array: object) -> BankContents:
        """What one chip's banks would hold if it held `array`."""
        values = as_array(array)
        if values.shape != self.storage.shape:
            message = f"a {shape_text(values.shape)} array does not fit {self._owner}"
            refuse("E0811", message)
        check_representable(values, self.storage.format)
        starts = self.storage.starts(self.allocation.region.start)
        return list(zip(starts, map(bytes, self.storage.scatter(values)), strict=True))

    def argument_words(self) -> tuple[int, ...]:
        """How a kernel is told of it."""
        storage, start = self.storage, self.allocation.region.start
        return tensor_words.describe(
            start, storage.page_bytes, storage.row_pages, storage.shape, storage.placement
        )
