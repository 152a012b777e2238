"""A device, as a program sees it. `host.py` does the work."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ttc.chips.formats import TILED, Layout, bf16
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Error
from ttc.lang.kernel import Kernel
from ttc.options.model import Options
from ttc.runtime.caller import caller
from ttc.runtime.host import Host
from ttc.runtime.memory.arrays import as_array, default_format
from ttc.runtime.memory.storage import plan_storage
from ttc.runtime.memory.tensor import DeviceTensor
from ttc.runtime.settings import Settings, check_switches

if TYPE_CHECKING:
    from ttc.runtime.queues.queue import Queue
    from ttc.runtime.queues.trace import Trace


def open_device(
    arch: str = "wormhole",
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
) -> "Device":
    """Open a chip on `sim`, `ttsim` or `umd`: by default `sim`, unless TT_METAL_SIMULATOR is set.

    `seed` picks `sim`'s schedule, and with `schedules=N` every launch is repeated under the next
    seeds and must give the same bytes. `timeout` is the seconds that one launch may take.
    `strict` has `sim` check the rules for silicon, as it does by default under the watcher.
    `dprint` may name the cores whose prints are shown, as TT_METAL_DPRINT_CORES does. Other
    options are as for `ttc.build`. What is not given comes from tt-metal's environment variables.
    """
    return Device(open_host(**locals()))


def open_host(
    backend: str | None,
    seed: int,
    timeout: float | None,
    schedules: int,
    watcher: bool | None,
    strict: bool | None,
    dprint: bool | str | None,
    chips: int | None = None,
    **building: Any,
) -> Host:
    """Sort the arguments of `open_device` or `open_mesh` into options and settings."""
    check_switches(watcher, dprint)
    prints = dprint if dprint is None else bool(dprint)
    options = Options.from_environment(watcher=watcher, dprint=prints, **building)
    print_cores = dprint if isinstance(dprint, str) else None
    settings = Settings(backend, seed, timeout, schedules, print_cores, strict=strict, chips=chips)
    return Host(options, settings)


class Device:
    """One chip, opened by `ttc.open_device`. Close it, or use it in a `with` statement."""

    def __init__(self, host: Host, places: range | None = None) -> None:
        self._host = host
        self._places = places or host.places

    @property
    def id(self) -> int:
        """The lowest number that no other device had when this one was opened."""
        return self._host.ids[self._places[0]]

    @property
    def arch(self) -> str:
        """The chip, as `open_device` was given it."""
        return self._host.abi.arch

    @property
    def grid(self) -> Coordinate:
        """The largest grid that a launch or an L1 tensor can have."""
        return self._host.chip.grid

    def tensor(
        self,
        array: object,
        format: object = None,
        *,
        layout: Layout = TILED,
        memory: str | None = None,
        shard: str | None = None,
        grid: Coordinate | None = None,
        name: str | None = None,
    ) -> DeviceTensor:
        """A copy of a NumPy or DLPack array. Without a format, integers are i32 and floats bf16.

        Its pages are interleaved over `memory="dram"` or `"l1"`; or with `shard="height"`,
        `"width"` or `"block"` each core's L1 gets one piece. `grid=(x, y)` gives the cores that
        hold a tensor in L1, and `name` is for error messages.
        """
        values = as_array(array)
        format = format or default_format(values)
        storage = plan_storage(values.shape, format, layout, memory, shard, grid, self._host.chip)
        tensor = DeviceTensor(self, self._host.allocate(self._places, storage, name, clear=False))
        tensor.write(values)
        return tensor

    def empty(
        self,
        shape: Sequence[int],
        format: object = bf16,
        *,
        layout: Layout = TILED,
        memory: str | None = None,
        shard: str | None = None,
        grid: Coordinate | None = None,
        name: str | None = None,
    ) -> DeviceTensor:
        """A tensor of zeros, placed as by `tensor`."""
        storage = plan_storage(shape, format, layout, memory, shard, grid, self._host.chip)
        return DeviceTensor(self, self._host.allocate(self._places, storage, name, clear=True))

    def launch(self, kernel: Kernel, /, *arguments: object, **consts: object) -> None:
        """Build the kernel if need be, and run it. The same as calling it."""
        try:
            return self._host.submit(self._host.prepare(kernel, arguments, consts, self._places))
        except Error as error:
            diagnostic, status = error.diagnostic, error.status
        # A new error, since the frames of the compiler would bury the old one.
        raise Error(diagnostic._replace(span=diagnostic.span or caller()), status)

    def queue(self, cq: int = 0) -> "Queue":
        """Command queue 0 or 1, which runs launches in order while the host goes on."""
        from ttc.runtime.queues.queue import Queue

        return Queue(self._host, self._places, cq)

    def capture(self, cq: int = 0) -> "Trace":
        """`with device.capture() as trace:` records launches for `trace.replay()`."""
        from ttc.runtime.queues.trace import Trace

        return Trace(self._host, cq)

    def synchronize(self) -> None:
        """Wait until every launch has ended."""
        self._host.synchronize()

    def close(self) -> None:
        """Wait for the queues, and let the chip go. Its tensors can no longer be read."""
        self._host.close()

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = ", closed" if self._host.is_closed else ""
        return f"<ttc device {self.id}: {self.arch} on {self._host.settings.backend_name}{state}>"
