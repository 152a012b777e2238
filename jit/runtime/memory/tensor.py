"""A tensor in a device's memory, as a program sees it."""

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ttc.chips.formats import Format, Layout
from ttc.runtime.memory.resident import Resident
from ttc.runtime.memory.storage import shape_text
from ttc.runtime.memory.tiles import Array

if TYPE_CHECKING:
    from ttc.runtime.device import Device


class DeviceTensor:
    """Made by `device.tensor` or `device.empty`. Its memory is freed with the last reference."""

    def __init__(self, device: "Device", resident: Resident) -> None:
        self.device = device
        self._resident = resident

    @property
    def shape(self) -> tuple[int, ...]:
        return self._resident.storage.shape

    @property
    def format(self) -> Format:
        return self._resident.storage.format

    @property
    def layout(self) -> Layout:
        return self._resident.storage.layout

    @property
    def address(self) -> int:
        """Where its pages start, in each DRAM bank or in the L1 of each core that holds some."""
        start = self._resident.allocation.region.start
        self._resident.host.addressed.add(self._resident)
        return start

    def numpy(self) -> Array:
        """A copy on the host, once all launches have ended. It is float32, or int32 for i32."""
        return self._resident.read()

    def write(self, array: object) -> None:
        """Replace the contents in place, once all launches have ended. The address stays."""
        self._resident.write(array)

    def free(self) -> None:
        """Give the memory back, as soon as no queued launch and no trace needs it."""
        self._resident.free()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a tensor on a device cannot be viewed without a copy")
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> NoReturn:
        """A shallow copy would share the memory, and a deep one would copy the simulator."""
        raise TypeError("a tensor on a device cannot be copied or pickled: use its `numpy()`")

    def __repr__(self) -> str:
        storage = self._resident.storage
        place = f"sharded by {storage.shard}" if storage.shard else f"in {storage.memory.upper()}"
        return f"<ttc tensor {shape_text(self.shape)} {self.format} {self.layout} {place}>"


def unwrapped(value: object) -> object:
    """What the runtime takes for a program's value: a tensor's `Resident`, or the value itself."""
    return value._resident if isinstance(value, DeviceTensor) else value
