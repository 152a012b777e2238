"""Several chips in a ring, as a program sees them. `host.py` does the work, as for one device."""

import os
from collections.abc import Mapping, Sequence

from ttc.chips.formats import TILED, Layout, bf16
from ttc.chips.noc import Coordinate
from ttc.runtime.device import Device, open_host
from ttc.runtime.host import Host
from ttc.runtime.memory.arrays import as_array, default_format
from ttc.runtime.memory.mesh_tensor import MeshTensor, check_axis, piece_shape
from ttc.runtime.memory.storage import check_shape, plan_storage
from ttc.runtime.settings import check_chips


def open_mesh(
    arch: str = "wormhole",
    chips: int = 2,
    backend: str | None = None,
    *,
    seed: int = 0,
    timeout: float | None = None,
    schedules: int = 1,
    watcher: bool | None = None,
    strict: bool | None = None,
    dprint: bool | str | None = None,
    profile: str | None = None,
    profile_sync: bool = False,
    fit: bool = False,
    roll: str | Sequence[str] = (),
    outline: str | Sequence[str] = (),
    limits: Mapping[str, int | str] | None = None,
    linker_script: str | os.PathLike[str] | None = None,
) -> "Mesh":
    """Open `chips` chips that Ethernet links join in a ring, on `sim` or `ttsim`.

    The options are those of `open_device`. With a `seed` other than 0, the chips also start each
    launch in a random order, some time apart.
    """
    check_chips(chips)
    return Mesh(open_host(**locals()))


class Mesh(Device):
    """Several linked chips, opened by `ttc.open_mesh` and used as one `Device`.

    Its launches, queues and traces span all the chips. `devices` has a `Device` for each chip, in
    the order of the ring.
    """

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.devices = tuple(Device(host, range(place, place + 1)) for place in host.places)

    def tensor(
        self,
        array: object,
        format: object = None,
        *,
        split: int | None = None,
        layout: Layout = TILED,
        memory: str | None = None,
        shard: str | None = None,
        grid: Coordinate | None = None,
        name: str | None = None,
    ) -> MeshTensor:
        """A copy of `array` on each chip; or with `split`, an equal piece of that axis on each.

        The other options place each piece on its chip, as for `Device.tensor`.
        """
        values = as_array(array)
        where = layout, memory, shard, grid
        tensor = self._new(
            values.shape, format or default_format(values), split, where, name, False
        )
        tensor.write(values)
        return tensor

    def empty(
        self,
        shape: Sequence[int],
        format: object = bf16,
        *,
        split: int | None = None,
        layout: Layout = TILED,
        memory: str | None = None,
        shard: str | None = None,
        grid: Coordinate | None = None,
        name: str | None = None,
    ) -> MeshTensor:
        """A tensor of zeros, made as `tensor` would make it from an array of this shape."""
        return self._new(shape, format, split, (layout, memory, shard, grid), name, True)

    def __repr__(self) -> str:
        state = ", closed" if self._host.is_closed else ""
        backend = self._host.settings.backend_name
        return f"<ttc mesh of {len(self.devices)} chips: {self.arch} on {backend}{state}>"

    def _new(
        self,
        whole: object,
        format: object,
        split: int | None,
        where: tuple[Layout, str | None, str | None, Coordinate | None],
        name: str | None,
        clear: bool,
    ) -> MeshTensor:
        shape = check_shape(whole)
        if split is not None:
            split = check_axis(split, shape)
            shape = piece_shape(shape, split, len(self.devices))
        storage = plan_storage(shape, format, *where, self._host.chip)
        return MeshTensor(self, self._host.allocate(self._places, storage, name, clear), split)
