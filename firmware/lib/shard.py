"""What a circular buffer lies on, when it is a core's shard of a tensor."""

from typing import NamedTuple

from ttc.chips.formats import ROW_MAJOR, Format, Layout
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.hardware import MOVES_DATA, ON_ETHERNET, RISC
from ttc.firmware.lib.tensor import Tensor
from ttc.firmware.lib.watcher import check, insist
from ttc.lang.intrinsics import refuse, writes_argument


class Shard(NamedTuple):
    """The tensor under such a buffer."""

    tensor: Tensor
    end: str  # the one that the kernel has: "consumer" of a source, or "producer" of a sink

    @property
    def address(self) -> int:
        """Where the shard starts in L1."""
        return self.tensor.address

    def require_end(self, name: str, end: str) -> None:
        """Refuse to fill a source, or to empty a sink."""
        if end != self.end:
            kind, use = ("source", "wait for") if self.end == "consumer" else ("sink", "reserve")
            refuse("E0305", f"`{name}` lies on its {kind}, so a thread can only {use} its tiles")

    def ensure_sharded(self, name: str, columns: int) -> None:
        """Fault unless blocks of this many `columns` can lie on the tensor."""
        if ON_ETHERNET:
            return
        if MOVES_DATA or RISC == "trisc0" or host.TRISCS_STOP_TOGETHER:  # the others follow these
            width = self.tensor.shard_shape[1]
            insist(width != 0, f"`{name}` lies on a tensor that is not sharded")
            if self.tensor.layout == ROW_MAJOR:
                message = f"a row-major block of `{name}` is {columns} tiles wide, its shard {{0}}"
                insist(width == columns, message, width)

    def check_reach(self, name: str, reach: int) -> None:
        """Have the watcher hold the buffer to its shard."""
        tensor = self.tensor
        tiles = tensor.shard_shape[0] * tensor.shard_shape[1]
        message = f"this takes `{name}` to {{0}} tiles, and the shard that it lies on has {{1}}"
        check(lambda: reach <= tiles, message, reach, tiles)


def shard_for(
    source: Tensor | None, sink: Tensor | None, format: Format, layout: Layout
) -> Shard | None:
    """What `CB`'s arguments of these names ask for."""
    if source is None and sink is None:
        return None
    tensor = sink if source is None else source
    if not isinstance(tensor, Tensor) or not (source is None or sink is None):
        refuse("E0302", "a buffer lies on one `Tensor` parameter, its `source` or its `sink`")
    if (tensor.format, tensor.layout) != (format, layout):
        message = (
            f"the tensor is {tensor.layout.name} {tensor.format.name}, "
            f"but the buffer that lies on it is {layout.name} {format.name}"
        )
        refuse("E0316", message)
    if source is None:
        writes_argument(tensor._offset)
    return Shard(tensor, "producer" if source is None else "consumer")
