"""The grid of an op, and the one place where it is launched."""

import operator
from typing import Any

from ttc.chips.formats import as_format
from ttc.lang.kernel import Kernel
from ttc.ops.tensors import Grid, Operand, ceiling, refuse


def largest_grid(operand: Operand, grid: Grid | None) -> Grid:
    """The cores that both the device and the caller allow."""
    try:
        x, y = map(operator.index, operand.device_grid if grid is None else grid)
    except (TypeError, ValueError):
        x = y = 0
    if min(x, y) < 1:
        refuse(f"a grid is two positive integers, (x, y), not {grid!r:.80}")
    return min(x, operand.device_grid[0]), min(y, operand.device_grid[1])


def grid_for(jobs: int, most: Grid) -> Grid:
    """The fewest rows and columns of cores that leave none more of `jobs` than `most` would."""
    cores = ceiling(jobs, ceiling(jobs, most[0] * most[1]))
    rows = ceiling(cores, most[0])
    return ceiling(cores, rows), rows


def launch(kernel: Kernel, grid: Grid, *arguments: Operand | int | None, **consts: object) -> None:
    """Launch a variant that the kernel's sweeps list. Refuse any other: no gate has checked it."""
    defaults: dict[str, Any] = kernel.function.__kwdefaults__ or {}
    unswept = {name: [value] for name, value in defaults.items()}
    sweeps = [
        unswept | {name: [as_format(v) or v for v in values] for name, values in each.items()}
        for each in kernel.sweeps
    ]
    for name, value in (consts | defaults | consts).items():
        offered = dict.fromkeys(choice for each in sweeps for choice in each[name])
        sweeps = [each for each in sweeps if value in each[name]]
        if not sweeps:
            message = f"`ttc.ops` has no variant of `{kernel.__name__}` with {name}={value!r:.40}"
            listed, module = ", ".join(map(repr, offered)), kernel.function.__module__
            refuse(message, f"it has {listed}; for another, call the kernel in `{module}`", "E1201")
    kernel[grid](*(getattr(each, "tensor", each) for each in arguments), **consts)
