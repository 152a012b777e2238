"""A tensor in a device's memory, as a program sees it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ttc.chips.formats import Format, Layout
from ttc.runtime.memory.device_buffer import BankContents, DeviceBuffer
from ttc.runtime.memory.storage import reshaped, shape_text
from ttc.runtime.memory.tiles import Array

if TYPE_CHECKING:
    from ttc.runtime.device import Device


class DeviceTensor:
    """A tensor in a device's memory, made by `device.tensor` or `device.empty`.

    Its memory is freed with the last reference to it.
    """

    def __init__(self, device: "Device", buffer: DeviceBuffer) -> None:
        self.device = device
        self._buffer = buffer

    @property
    def shape(self) -> tuple[int, ...]:
        """Its shape in elements, without padding."""
        return self._buffer.storage.shape

    @property
    def format(self) -> Format:
        """How its numbers are stored."""
        return self._buffer.storage.format

    @property
    def layout(self) -> Layout:
        """`ttc.TILED` or `ttc.ROW_MAJOR`."""
        return self._buffer.storage.layout

    @property
    def memory(self) -> str:
        """`"dram"` or `"l1"`."""
        return self._buffer.storage.memory

    @property
    def shard(self) -> str | None:
        """`"height"`, `"width"` or `"block"`; None if it is interleaved."""
        return self._buffer.storage.shard

    @property
    def grid(self) -> tuple[int, int] | None:
        """The cores whose L1 it was dealt out over; None if it is in DRAM."""
        return self._buffer.storage.grid

    @property
    def shard_shape(self) -> tuple[int, int] | None:
        """The rows and columns of tiles in each shard; None if it is interleaved."""
        return self._buffer.storage.shard_shape

    @property
    def address(self) -> int:
        """Where its pages start, in each DRAM bank or in the L1 of each core that holds some."""
        buffer = self._buffer
        buffer.host.addressed.add(buffer, buffer.allocation, buffer.storage)
        return buffer.allocation.region.start

    def numpy(self) -> Array:
        """A copy on the host, once all launches have ended. Every float format gives float32."""
        return self._buffer.read(self._buffer.places[0])

    def write(self, array: object) -> None:
        """Replace the contents in place, once all launches have ended. The address stays."""
        self._buffer.write(self._contents(array))

    def reshape(self, *shape: int | Sequence[int]) -> "DeviceTensor":
        """The same memory under another shape, as NumPy's. It is refused if data would move."""
        buffer, extents = self._buffer, shape[0] if len(shape) == 1 else shape
        storage = reshaped(buffer.storage, extents, buffer.host.chip)
        view = DeviceBuffer(buffer.host, buffer.places, storage, buffer.allocation)
        return type(self)(self.device, view)

    def free(self) -> None:
        """Give the memory back, as soon as no queued launch, trace or reshaped view needs it."""
        self._buffer.free()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a tensor on a device cannot be viewed without a copy")
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> NoReturn:
        """A shallow copy would share the memory, and a deep one would copy the simulator."""
        raise TypeError("a tensor on a device cannot be copied or pickled: use its `numpy()`")

    def __repr__(self) -> str:
        storage = self._buffer.storage
        where = f"sharded by {storage.shard}" if storage.shard else f"in {storage.memory.upper()}"
        return f"<ttc tensor {shape_text(self.shape)} {self.format} {self.layout} {where}>"

    def _contents(self, array: object) -> dict[int, BankContents]:
        """What writing `array` puts on each chip, by its place."""
        return dict.fromkeys(self._buffer.places, self._buffer.bank_contents(array))


def unwrapped(value: object) -> object:
    """What the runtime takes for a program's value: a tensor's buffer, or the value itself."""
    return value._buffer if isinstance(value, DeviceTensor) else value
