"""What reports call an op, and which launches they count as the same one."""

from typing import NamedTuple

from ttc.observe.records import Call, OpRecord, TensorInfo
from ttc.options.labels import label

_NO_WORKERS = "eth"


class Kernel(NamedTuple):
    """A variant, as a report names it."""

    label: str  # with its constants
    file: str


class OpKey(NamedTuple):
    """What the launches in one row of a report have in common."""

    devices: tuple[int, ...]  # several for a launch on a mesh
    arch: str
    kernel: Kernel
    shapes: str
    grid: str

    @property
    def device(self) -> str:
        """Such as "0", "0-7" or "0,2"."""
        first, last = self.devices[0], self.devices[-1]
        is_range = first < last and self.devices == tuple(range(first, last + 1))
        return f"{first}-{last}" if is_range else ",".join(map(str, self.devices))

    @property
    def cores(self) -> str:
        """Such as "8x8 cores" or "the Ethernet cores of 8 chips"."""
        cores = "the Ethernet cores" if self.grid == _NO_WORKERS else f"{self.grid} cores"
        return f"{cores} of {len(self.devices)} chips" if len(self.devices) > 1 else cores


def op_key(record: OpRecord) -> OpKey:
    """The row that a launch counts in."""
    call, device = record.call, record.device
    kernel = Kernel(kernel_label(call), call.file)
    grid = _by(call.grid) if has_workers(call) else _NO_WORKERS
    return OpKey(record.mesh or (device.id,), device.arch, kernel, shapes(call), grid)


def has_workers(call: Call) -> bool:
    """False for a kernel whose only threads are on Ethernet cores."""
    return not call.threads or not {"sender", "receiver"}.issuperset(call.threads)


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
