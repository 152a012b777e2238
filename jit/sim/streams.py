"""The stream registers in which circular buffers count the pages pushed and popped."""

from ttc.sim.compiled import native
from ttc.sim.hazards import check_popped, check_pushed
from ttc.sim.state import Core
from ttc.sim.violations import Straddle, Unmodelled

_COUNTED_BITS = 0x7FF  # a TRISC may publish no more of a count than these


@native
def stream_count(core: Core, address: int) -> int:
    """Which of its stream's two counts an address names: 0 for pages popped, 1 for pushed."""
    first, second = core.family.first_count, core.family.second_count
    if address & 0xFFF != first and address & 0xFFF != second:
        raise Unmodelled("this stream register")
    return 1 if address & 0xFFF == second else 0


@native
def write_stream(core: Core, address: int, value: int, by_kernel: bool) -> None:
    """Sets a count, and follows a kernel round its buffer to check the pages that it hands on."""
    stream, pushes = address >> 12 & 63, stream_count(core, address)
    ring, end = core.rings[stream], 0
    if ring.pages and by_kernel:
        first = core.ring_positions[stream, pushes]
        end = first + (value - core.streams[stream, pushes] & _COUNTED_BITS)
        core.subject = address
        if end > ring.pages:
            raise Straddle("tiles straddle the end of a circular buffer")
        core.subject, size = ring.address + first * ring.page_bytes, (end - first) * ring.page_bytes
        if pushes:
            check_pushed(core, core.subject, size)
        else:
            check_popped(core, core.subject, size)
    core.ring_positions[stream, pushes] = 0 if end == ring.pages else end
    core.streams[stream, pushes] = value & 0x1FFFF
