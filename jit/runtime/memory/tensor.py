"""A tensor in a device's memory, as the host sees it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ttc.chips import mailbox
from ttc.chips.formats import Format, Layout
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error
from ttc.runtime.caller import caller
from ttc.runtime.memory.allocator import Allocation
from ttc.runtime.memory.arrays import as_array, check_representable
from ttc.runtime.memory.storage import Storage, shape_text
from ttc.runtime.memory.tiles import Array

if TYPE_CHECKING:
    from ttc.runtime.device import Device


class DeviceTensor:
    """Made by `device.tensor` or `device.empty`. Its memory is freed with the last reference."""

    def __init__(self, device: "Device", storage: Storage, allocation: Allocation) -> None:
        self.device = device
        self.storage = storage
        self._owner = allocation.owner
        self._allocation: Allocation | None = allocation

    @property
    def shape(self) -> tuple[int, ...]:
        return self.storage.shape

    @property
    def format(self) -> Format:
        return self.storage.format

    @property
    def layout(self) -> Layout:
        return self.storage.layout

    @property
    def address(self) -> int:
        """Where its pages start, in each DRAM bank or in the L1 of each core that holds some."""
        start = self.allocation.region.start
        self.device.addressed.add(self)
        return start

    @property
    def allocation(self) -> Allocation:
        if self._allocation is None:
            raise Error(Diagnostic("E0813", f"{self._owner} has been freed", caller()))
        return self._allocation

    def numpy(self) -> Array:
        """A copy on the host, once all launches have ended. It is float32, or int32 for i32."""
        if self.device.recorder:
            help = "a capture records launches and does not run them: read it after a replay"
            raise Error(
                Diagnostic("E0341", "a tensor cannot be read during a capture", caller(), help)
            )
        backend, size = self.device.idle_backend(), self.storage.bank_bytes
        start = self.allocation.region.start
        data = b"".join(backend.read(bank, start, size) for bank in self.storage.banks)
        return self.storage.gather(np.frombuffer(data, np.uint8))

    def write(self, array: object) -> None:
        """Replace the contents in place, once all launches have ended. The address stays."""
        recorder = self.device.recorder
        if recorder and recorder.uses(self.allocation):
            message = f"{self._owner} cannot be written between the launches of a capture"
            help = "writes are not recorded: write it before each replay, or use a second tensor"
            raise Error(Diagnostic("E0341", message, caller(), help))
        contents = self.bank_contents(array)
        backend = self.device.idle_backend()
        for bank, data in contents:
            backend.write(bank, self.allocation.region.start, data)

    def free(self) -> None:
        """Give the memory back, as soon as no queued launch and no trace needs it."""
        self.device.addressed.discard(self)
        self._allocation = None

    def bank_contents(self, array: object) -> list[tuple[Coordinate, bytes]]:
        """What each bank would hold from `address` on, if the tensor held `array`."""
        values = as_array(array)
        if values.shape != self.shape:
            message = f"a {shape_text(values.shape)} array does not fit {self._owner}"
            raise Error(Diagnostic("E0811", message, caller()))
        check_representable(values, self.format)
        return list(zip(self.storage.banks, map(bytes, self.storage.scatter(values)), strict=True))

    def argument_words(self) -> tuple[int, ...]:
        """How a kernel is told of it."""
        storage, start = self.storage, self.allocation.region.start
        return mailbox.tensor_words(
            start, storage.page_bytes, storage.row_pages, self.shape, storage.placement
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        storage = self.storage
        place = f"sharded by {storage.shard}" if storage.shard else f"in {storage.memory.upper()}"
        return f"<ttc tensor {shape_text(self.shape)} {self.format} {self.layout} {place}>"
