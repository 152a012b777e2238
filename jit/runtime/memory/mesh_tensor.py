"""A tensor with a piece on every chip of a mesh, and how arrays are cut into pieces and joined."""

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ttc.runtime.caller import refuse
from ttc.runtime.memory.arrays import as_array
from ttc.runtime.memory.device_buffer import BankContents, DeviceBuffer
from ttc.runtime.memory.storage import shape_text
from ttc.runtime.memory.tensor import DeviceTensor
from ttc.runtime.memory.tiles import Array

if TYPE_CHECKING:
    from ttc.runtime.device import Device


class MeshTensor(DeviceTensor):
    """A tensor with one piece on each chip of a mesh, made by `mesh.tensor` or `mesh.empty`.

    Its `shape`, `address` and the rest describe one piece, which is what a kernel sees. `split` is
    the axis along which the pieces were cut from a whole, or None.
    """

    def __init__(self, device: "Device", buffer: DeviceBuffer, split: int | None = None) -> None:
        super().__init__(device, buffer)
        self.split = split

    def numpy(self, *, chip: int | None = None, split: int | None = None) -> Array:
        """The piece on one `chip`, or the pieces joined along the axis `split`.

        With neither, a split tensor gives its whole, and another the value that all chips hold.
        """
        if chip is not None and split is not None:
            refuse("E0851", "`chip` reads one piece and `split` joins them all", "give only one")
        if chip is not None:
            return self._buffer.read(self._place(chip))
        axis = self.split if split is None else check_axis(split, self.shape)
        first, *others = pieces = list(map(self._buffer.read, self._buffer.places))
        if axis is not None:
            return np.concatenate(pieces, axis)
        for place, piece in enumerate(others, 1):
            if piece.tobytes() != first.tobytes():
                message = f"chips 0 and {place} hold different values of this tensor"
                help = "read one with `numpy(chip=0)`, or join them with `numpy(split=AXIS)`"
                refuse("E0851", message, help)
        return first

    def write(self, array: object, *, chip: int | None = None) -> None:
        """Replace the piece on one `chip`, or else on all. A split tensor cuts `array` up."""
        if chip is None:
            super().write(array)
        else:
            self._buffer.write({self._place(chip): self._buffer.bank_contents(array)})

    def __repr__(self) -> str:
        cut = "" if self.split is None else f", split along axis {self.split}"
        return f"{super().__repr__()[:-1]} on each of {len(self._buffer.places)} chips{cut}>"

    def _contents(self, array: object) -> dict[int, BankContents]:
        if self.split is None:
            return super()._contents(array)
        values, chips, whole = as_array(array), len(self._buffer.places), list(self.shape)
        whole[self.split] *= chips
        if values.shape != tuple(whole):
            given, wanted = shape_text(values.shape), shape_text(whole)
            message = f"a {given} array does not fit a {wanted} tensor that is split over the chips"
            refuse("E0811", message, "`tensor.write(piece, chip=N)` writes one chip's piece")
        return dict(enumerate(map(self._buffer.bank_contents, np.split(values, chips, self.split))))

    def _place(self, chip: Any) -> int:
        chips = len(self._buffer.places)
        if (place := _index(chip, chips)) is None:
            refuse("E0851", f"this mesh has the chips 0 to {chips - 1}, not {chip!r:.80}")
        return place


def check_axis(split: Any, shape: Sequence[int]) -> int:
    """The axis of `shape` that `split` names, counted from 0."""
    if (axis := _index(split, len(shape))) is None:
        message = f"a {shape_text(shape)} tensor has no axis {split!r:.80}"
        refuse("E0851", message, "`split` is an axis, such as 0 for the first or -1 for the last")
    return axis


def piece_shape(shape: Sequence[int], axis: int, chips: int) -> tuple[int, ...]:
    """What each chip gets of a whole that is cut along `axis`."""
    extent, spare = divmod(shape[axis], chips)
    if spare:
        message = (
            f"axis {axis} of a {shape_text(shape)} tensor cannot be split evenly over {chips} chips"
        )
        refuse("E0851", message, f"pad it from {shape[axis]} to {(extent + 1) * chips}")
    return *shape[:axis], extent, *shape[axis + 1 :]


def _index(value: Any, count: int) -> int | None:
    """Negative ones count from the end. `split=True` does not mean axis 1."""
    try:
        return None if isinstance(value, bool) else range(count)[operator.index(value)]
    except (TypeError, IndexError):
        return None
