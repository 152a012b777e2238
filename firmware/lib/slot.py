"""The place of a block on another kind of core, which this thread can only send to."""

from ttc.chips.formats import Format, Layout
from ttc.firmware.lib.indexing import integer
from ttc.lang.scalars import u32


class Slot:
    """What `CB.slot` and `Channel.slot` give, for the `into` of `ttc.send`."""

    format: Format
    shape: tuple[int, int]
    layout: Layout
    address: int
    _name: str  # of its buffer
    _in_channel: bool

    def __init__(
        self,
        format: Format,
        shape: tuple[int, int],
        layout: Layout,
        address: int,
        name: str,
        in_channel: bool,
    ) -> None:
        self.format = format
        self.shape = shape
        self.layout = layout
        self.address = address
        self._name = name
        self._in_channel = in_channel


def slot_address(first: int, stride: int, depth: int, number: int) -> int:
    """Blocks take their buffer's `depth` places in turn."""
    return first + int(u32(integer(number, "a block's number")) % u32(depth)) * stride
