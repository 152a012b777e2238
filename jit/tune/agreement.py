"""Which variants compute the same thing. Nothing says what is right, so the most that agree win."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ttc.runtime.memory.tiles import Array

Outputs = Mapping[str, Array]
"""The tensors that a kernel changed, by the names of its parameters."""

_GLANCE = 1024  # numbers of each tensor that are compared before the rest


@dataclass
class Group:
    """Variants whose results are all within the tolerance of the first one's."""

    outputs: Outputs
    largest: Mapping[str, float]  # each tensor's largest finite magnitude
    members: list[int] = field(default_factory=list)

    def difference(self, outputs: Outputs, at_a_glance: bool = False) -> float:
        """The largest difference as a share of its tensor's largest value, or else infinity."""
        if _shapes(outputs) != _shapes(self.outputs):
            return math.inf
        shares = [0.0]
        for name, ours in self.outputs.items():
            step = max(ours.size // _GLANCE, 1) if at_a_glance else 1
            gap = _gap(ours.flat[::step], outputs[name].flat[::step])
            shares.append(gap and (gap / self.largest[name] if self.largest[name] else math.inf))
        return max(shares)


class Groups(list[Group]):
    """Only the first result of each group is kept, so a sweep that agrees takes the room of one."""

    def __init__(self, tolerance: float) -> None:
        super().__init__()
        self.tolerance = tolerance

    def add(self, member: int, outputs: Outputs) -> None:
        """Put a variant in the first group that it agrees with, or in a new one."""
        for group in self:
            if all(group.difference(outputs, x) <= self.tolerance for x in (True, False)):
                group.members.append(member)
                return
        largest = {name: _largest(array) for name, array in outputs.items()}
        self.append(Group(outputs, largest, [member]))


def _shapes(outputs: Outputs) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in outputs.items()}


def _largest(array: Array) -> float:
    values = array.astype(np.float64)
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _gap(ours: Array, theirs: Array) -> float:
    """Integers must be equal. So must infinities, and a NaN agrees only with a NaN."""
    a, b = ours.astype(np.float64), theirs.astype(np.float64)
    differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
    if not differs.any():
        return 0.0
    gap = float(np.abs(a[differs] - b[differs]).max())
    return math.inf if math.isnan(gap) or ours.dtype.kind in "iu" else gap
