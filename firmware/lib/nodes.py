"""Where things are on the NoC. A node word is a coordinate as the interface's registers take it."""

from ttc.firmware.lib.hardware import CHIP

NETWORK = CHIP.noc


def worker(x: int, y: int) -> tuple[int, int]:
    """The NoC coordinate of the core at logical (x, y)."""
    if NETWORK.gap_after:
        x += 2 * int(x >= NETWORK.gap_after)
    return x + NETWORK.origin[0], y + NETWORK.origin[1]


def has_cores(x: int) -> bool:
    """Whether a column of the NoC, between two cores, has cores itself."""
    return not (NETWORK.gap_after and 0 <= x - NETWORK.origin[0] - NETWORK.gap_after < 2)


def node_at(x: int, y: int) -> int:
    """The node word of a NoC coordinate."""
    return (x + (y << 6)) << NETWORK.node_shift


def coordinate(node: int) -> tuple[int, int]:
    """The inverse of `node_at`."""
    return node >> NETWORK.node_shift & 63, node >> NETWORK.node_shift + 6


def worker_node(x: int, y: int) -> int:
    """The node word of the core at logical (x, y)."""
    return node_at(*worker(x, y))


def rectangle(first: int, last: int, on: int) -> int:
    """The node word for a multicast between two corners. NoC 1 flows from the last to the first."""
    return first << 12 | last if on == 0 else last << 12 | first


def corners(nodes: int, on: int) -> tuple[int, int]:
    """The inverse of `rectangle`."""
    mask = 0xFFF << NETWORK.node_shift
    start, end = nodes >> 12 & mask, nodes & mask
    return (start, end) if on == 0 else (end, start)


def encloses(first: int, last: int, node: int) -> bool:
    """Whether a node lies in the rectangle between two corners."""
    (left, top), (right, bottom), (x, y) = coordinate(first), coordinate(last), coordinate(node)
    return left <= x <= right and top <= y <= bottom
