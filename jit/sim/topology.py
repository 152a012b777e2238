"""What each coordinate names on each NoC. A node is its physical `packed(x, y)` on NoC 0."""

from typing import NamedTuple

from ttc.chips import ethernet


class Topology(NamedTuple):
    """The nodes of one family's chip."""

    width: int
    height: int
    workers: tuple[int, ...]
    ethernet: tuple[int, ...]
    banks: dict[int, int]  # by node
    bank_size: int
    channel_size: int  # a bank is one channel, or two that lie one after the other
    routes: tuple[dict[int, int], dict[int, int]]  # for each NoC, the node at each coordinate


def packed(x: int, y: int) -> int:
    """A coordinate in one number, as a NoC command holds it."""
    return x + 64 * y


def unpacked(node: int) -> tuple[int, int]:
    """The inverse of `packed`."""
    return int(node % 64), int(node // 64)


def _banks(*rows: tuple[int, int, int, int]) -> dict[int, int]:
    """A row for each bank: its column, and the three nodes in it through which it is reached."""
    return {packed(x, y): bank for bank, (x, *ys) in enumerate(rows) for y in ys}


def _wormhole() -> Topology:
    xs, ys = (1, 2, 3, 4, 6, 7, 8, 9), (1, 2, 3, 4, 5, 7, 8, 9, 10, 11)

    def routes(mirrored: bool) -> dict[int, int]:
        # Translated coordinates start at 16, and mean the same on both NoCs.
        columns = {9 - x if mirrored else x: x for x in range(10)} | dict(enumerate(xs, 18))
        rows = {11 - y if mirrored else y: y for y in range(12)} | dict(enumerate((0, 6, *ys), 16))
        return {packed(a, b): packed(x, y) for a, x in columns.items() for b, y in rows.items()}

    workers = tuple(packed(x, y) for y in ys for x in xs)
    banks = _banks(
        (0, 0, 1, 11), (0, 5, 6, 7), (5, 0, 1, 11), (5, 2, 9, 10), (5, 3, 4, 8), (5, 5, 6, 7)
    )
    cores = workers, tuple(packed(*node) for node in ethernet.WORMHOLE.physical)
    return Topology(10, 12, *cores, banks, 1 << 31, 1 << 30, (routes(False), routes(True)))


def _blackhole() -> Topology:
    workers = tuple(packed(x, y) for y in range(2, 12) for x in (*range(1, 8), *range(10, 17)))
    rows = ((0, 1, 11), (2, 10, 3), (5, 7, 6), (9, 4, 8))
    banks = _banks(*((x, *ys) for x in (9, 0) for ys in rows))
    linked = tuple(packed(*node) for node in ethernet.BLACKHOLE.physical)
    routes = {worker: worker for worker in workers}
    routes |= dict(zip((packed(*node) for node in ethernet.BLACKHOLE.nodes), linked, strict=True))
    for translated_y, y in enumerate((y for ys in rows for y in ys), 12):
        routes[packed(17, translated_y)], routes[packed(18, translated_y)] = (
            packed(9, y),
            packed(0, y),
        )
    return Topology(17, 12, workers, linked, banks, 1 << 32, 1 << 32, (routes, routes))


TOPOLOGIES = {"wormhole": _wormhole, "blackhole": _blackhole}
