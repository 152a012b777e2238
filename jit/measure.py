"""Run one variant once, on a device or a mesh of its own. For `ttc run`, `tune` and `gate`."""

import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from ttc.chips.noc import Coordinate
from ttc.diagnostics import Error, ExitStatus
from ttc.observe import session
from ttc.observe.records import OpRecord
from ttc.options.selector import Selector
from ttc.pipeline.builder import Builder
from ttc.pipeline.result import Variant
from ttc.runtime.device import Device
from ttc.runtime.host import Host
from ttc.runtime.inputs import explain_defaults, make_arguments
from ttc.runtime.memory.tensor import DeviceTensor
from ttc.runtime.memory.tiles import Array
from ttc.runtime.mesh import Mesh
from ttc.runtime.settings import Settings

TIMES_ONLY = Selector("kernel")
_SMALLEST_RING = 2


class Measurement(NamedTuple):
    """One run of a variant: its record, and what it did to its tensors."""

    variant: Variant
    record: OpRecord
    """On a mesh, that of the slowest chip."""
    tensors: dict[str, Array]
    """By parameter, as the kernel left them. On a mesh, the first axis is the chip."""
    changed: set[str]
    chips: int | None = None


def chips_for(variant: Variant, asked: int | None) -> int | None:
    """Those of the mesh that it runs on. A kernel with no Ethernet thread needs none."""
    return _SMALLEST_RING if asked is None and variant.interface.has_ethernet_threads else asked


def measure(
    variant: Variant,
    given: Mapping[str, str] = {},
    grid: Coordinate | None = None,
    settings: Settings = Settings(),  # noqa: B008
    builder: Builder | None = None,
    selector: Selector = TIMES_ONLY,
) -> Measurement:
    """`given` has arguments as `--arg` takes them; a tensor that it leaves out gets random data.

    `selector` is the zones that were asked for, so that the record can name any that did not fit.
    """
    chips = chips_for(variant, settings.chips)

    def contents(tensor: Any) -> Array:
        return np.stack([tensor.numpy(chip=n) for n in range(chips)]) if chips else tensor.numpy()

    with closing(Host(variant.options, settings._replace(chips=chips), builder)) as host:
        device = Mesh(host) if chips else Device(host)
        cores = grid or variant.interface.grid
        arguments = make_arguments(device, variant, given, host.settings.seed, cores)
        named = zip(variant.interface.parameters, arguments, strict=True)
        tensors = {p.name: value for p, value in named if isinstance(value, DeviceTensor)}
        before = {name: contents(tensor).tobytes() for name, tensor in tensors.items()}
        launch = host.bind(variant, grid, arguments, selector, time.perf_counter_ns())
        try:
            with session.profile("kernel") as records:
                host.submit(launch)
        except Error as error:
            if error.status != ExitStatus.FAULT:
                raise
            notes = error.diagnostic.notes + explain_defaults(variant, given)
            raise Error(error.diagnostic._replace(notes=notes), error.status) from None
        after = {name: contents(tensor) for name, tensor in tensors.items()}
    changed = {name for name in after if after[name].tobytes() != before[name]}
    slowest = max(records, key=lambda record: record.cycles)
    return Measurement(variant, slowest, after, changed, chips)
