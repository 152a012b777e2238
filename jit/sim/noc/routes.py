"""The links that a transfer crosses, as the ISA documentation's RoutingPaths has them.

Each NoC is a torus that runs one way. NoC 0 goes right and then down; NoC 1 goes up and then left.
"""

from ttc.sim.compiled import native
from ttc.sim.noc.state import (
    CHANNELS,
    IN,
    OUT,
    READ,
    REQUESTS,
    RESPONSES,
    WRAPPED_REQUESTS,
    X_WAY,
    Y_WAY,
    Transfer,
)
from ttc.sim.state import DRAM_BANK, Chip


@native
def link_at(noc: int, node: int, way: int) -> int:
    """The number of a link that leaves a node's router, or of one of its ports."""
    return noc << 12 | node >> 6 << 7 | (node & 63) << 2 | way


@native
def _hops_along(chip: Chip, noc: int, start: int, end: int, way: int) -> int:
    ahead = (end >> 6) - (start >> 6) if way == Y_WAY else (end & 63) - (start & 63)
    return (-ahead if noc else ahead) % (chip.height if way == Y_WAY else chip.width)


@native
def _next(chip: Chip, noc: int, node: int, way: int) -> int:
    step, x, y = -1 if noc else 1, node & 63, node >> 6
    return (y + step) % chip.height << 6 | x if way == Y_WAY else y << 6 | (x + step) % chip.width


@native
def latency(chip: Chip, noc: int, start: int, end: int) -> int:
    """The cycles from one node to another, for one flit on an idle chip."""
    hops = _hops_along(chip, noc, start, end, X_WAY) + _hops_along(chip, noc, start, end, Y_WAY)
    return 2 * chip.timing.noc_port + chip.timing.noc_hop * hops


@native
def add_link(transfer: Transfer, link: int, virtual: int) -> None:
    """Lengthens a transfer's path."""
    transfer.path[transfer.length] = link << 2 | virtual
    transfer.length += 1


@native
def route(chip: Chip, transfer: Transfer, start: int, end: int) -> None:
    """Finds the path of a transfer's data. That of a read is its response's."""
    reads, noc, node = transfer.kind == READ, transfer.noc, start
    first, bank = RESPONSES if reads else REQUESTS, transfer.endpoint - DRAM_BANK
    channel = CHANNELS + (bank * chip.dram_size + transfer.remote) // chip.channel_size
    if bank >= 0 and reads:
        add_link(transfer, channel, first)
    add_link(transfer, link_at(noc, start, OUT), first)
    for turn in range(2):
        way, virtual = turn ^ noc, first
        for _ in range(_hops_along(chip, noc, start, end, way)):
            after = _next(chip, noc, node, way)
            if (after < node) != (noc == 1) and not reads:
                virtual = WRAPPED_REQUESTS
            add_link(transfer, link_at(noc, node, way), virtual)
            node = after
    add_link(transfer, link_at(noc, end, IN), first)
    if bank >= 0 and not reads:
        add_link(transfer, channel, first)


@native
def is_receiver(chip: Chip, transfer: Transfer, node: int) -> bool:
    """Whether a node in a multicast's rectangle takes it. Only a worker can."""
    other = chip.endpoints[0, node]
    return bool(0 <= other < chip.workers and (other != transfer.endpoint or transfer.loopback))


@native
def _walk(chip: Chip, noc: int, node: int, goal: int, way: int, count: int) -> int:
    """Adds to the tree the links along one axis, and returns how many it then has."""
    for _ in range(_hops_along(chip, noc, node, goal, way)):
        chip.network.tree[count] = link_at(noc, node, way)
        node, count = _next(chip, noc, node, way), count + 1
    return count


@native
def spread(chip: Chip, transfer: Transfer) -> int:
    """Puts the links of a multicast in `network.tree`, and returns their count.

    It goes along its own row to the rectangle's first column, along that, and along each row.
    """
    noc, low, high = transfer.noc, transfer.corners >> 12, transfer.corners & 0xFFF
    first, last = (high, low) if noc else (low, high)
    sender, tree = chip.cores[transfer.endpoint].physical, chip.network.tree
    tree[0] = link_at(noc, sender, OUT)
    count = _walk(chip, noc, sender, first, X_WAY, 1)
    count = _walk(chip, noc, sender & ~63 | first & 63, first, Y_WAY, count)
    count = _walk(chip, noc, first, last, Y_WAY, count)
    for y in range(low >> 6, (high >> 6) + 1):
        count = _walk(chip, noc, y << 6 | first & 63, last, X_WAY, count)
        for node in range(y << 6 | low & 63, (y << 6 | high & 63) + 1):
            if is_receiver(chip, transfer, node):
                tree[count] = link_at(noc, node, IN)
                count += 1
    return count
