"""The stream registers in which circular buffers count the pages pushed and popped."""

from ttc.sim.compiled import native
from ttc.sim.state import Core
from ttc.sim.violations import Straddle, Unmodelled

_COUNTED_BITS = 0x7FF  # a TRISC may publish no more of a count than these


@native
def stream_count(core: Core, address: int) -> int:
    """Which of its stream's two counts an address names."""
    first, second = core.family.first_count, core.family.second_count
    if address & 0xFFF != first and address & 0xFFF != second:
        raise Unmodelled("this stream register")
    return 1 if address & 0xFFF == second else 0


@native
def write_stream(core: Core, address: int, value: int, by_kernel: bool) -> None:
    """Sets a count, and follows a kernel round its buffer to see that nothing straddles the end."""
    stream, which = address >> 12 & 63, stream_count(core, address)
    size, position = core.ring_sizes[stream], 0
    if size and by_kernel:
        position = core.ring_positions[stream, which] + (
            value - core.streams[stream, which] & _COUNTED_BITS
        )
        if position > size:
            core.subject = address
            raise Straddle("tiles straddle the end of a circular buffer")
    core.ring_positions[stream, which] = 0 if position == size else position
    core.streams[stream, which] = value & 0x1FFFF
