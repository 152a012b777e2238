"""Run one variant once, on a device of its own. `ttc run`, the tuner and the gate all do that."""

import time
from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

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
from ttc.runtime.settings import Settings

TIMES_ONLY = Selector("kernel")


class Measurement(NamedTuple):
    """One run of a variant: its record, and what it did to its tensors."""

    variant: Variant
    record: OpRecord
    tensors: dict[str, Array]  # by parameter, as the kernel left them
    changed: set[str]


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
    with closing(Host(variant.options, settings, builder)) as host:
        cores = grid or variant.interface.grid
        arguments = make_arguments(Device(host), variant, given, host.settings.seed, cores)
        named = zip(variant.interface.parameters, arguments, strict=True)
        tensors = {p.name: value for p, value in named if isinstance(value, DeviceTensor)}
        before = {name: tensor.numpy().tobytes() for name, tensor in tensors.items()}
        launch = host.bind(variant, grid, arguments, selector, time.perf_counter_ns())
        try:
            with session.profile("kernel") as records:
                host.submit(launch)
        except Error as error:
            if error.status != ExitStatus.FAULT:
                raise
            notes = error.diagnostic.notes + explain_defaults(variant, given)
            raise Error(error.diagnostic._replace(notes=notes), error.status) from None
        after = {name: tensor.numpy() for name, tensor in tensors.items()}
    changed = {name for name in after if after[name].tobytes() != before[name]}
    return Measurement(variant, records[0], after, changed)
