"""What reports call an op, and which launches they count as the same one."""

from typing import NamedTuple

from ttc.observe.records import Call, OpRecord, TensorInfo
from ttc.options.labels import label


class Kernel(NamedTuple):
    """A variant, as a report names it."""

    label: str  # with its constants
    file: str


class OpKey(NamedTuple):
    """What the launches in one row of a report have in common."""

    device: int
    arch: str
    kernel: Kernel
    shapes: str
    grid: str


def op_key(record: OpRecord) -> OpKey:
    """The row that a launch counts in."""
    call, device = record.call, record.device
    kernel = Kernel(kernel_label(call), call.file)
    return OpKey(device.id, device.arch, kernel, shapes(call), _by(call.grid))


def kernel_label(call: Call) -> str:
    """Such as `add[DEPTH=2]`."""
    return label(call.kernel, call.consts)


def shapes(call: Call) -> str:
    """Such as `32x64, 64x64 in L1 -> 32x64`."""
    inputs = ", ".join(_shape(tensor) for tensor in call.tensors if not tensor.is_output)
    outputs = ", ".join(_shape(tensor) for tensor in call.tensors if tensor.is_output)
    return f"{inputs} -> {outputs}".strip() if outputs else inputs


def _shape(tensor: TensorInfo) -> str:
    if tensor.shard:
        return f"{_by(tensor.shape)} {tensor.shard}-sharded"
    return _by(tensor.shape) + " in L1" * (tensor.memory == "l1")


def _by(extents: tuple[int, ...]) -> str:
    return "x".join(map(str, extents)) or "scalar"
