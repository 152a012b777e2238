"""The stream registers in which circular buffers count the pages pushed and popped."""

from ttc.sim.compiled import native
from ttc.sim.state import Tile
from ttc.sim.violations import Straddle, Unmodelled

STREAM_COUNTS = ((0x0C, 0x10), (0x20, 0x28))
_COUNTED_BITS = 0x7FF  # a TRISC may publish no more of a count than these


@native
def stream_count(tile: Tile, address: int) -> int:
    """Which of its stream's two counts an address names."""
    first, second = STREAM_COUNTS[tile.blackhole]
    if address & 0xFFF != first and address & 0xFFF != second:
        raise Unmodelled("this stream register")
    return 1 if address & 0xFFF == second else 0


@native
def write_stream(tile: Tile, address: int, value: int, by_kernel: bool) -> None:
    stream, which = address >> 12 & 63, stream_count(tile, address)
    size, place = tile.ring_sizes[stream], 0
    if size and by_kernel:
        place = tile.ring_places[stream, which] + (
            value - tile.streams[stream, which] & _COUNTED_BITS
        )
        if place > size:
            tile.subject = address
            raise Straddle("tiles straddle the end of a circular buffer")
    tile.ring_places[stream, which] = 0 if place == size else place
    tile.streams[stream, which] = value & 0x1FFFF
