"""Finding the links between chips, and a ring through them, from what the base firmware says."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ttc.chips.chip import Chip
from ttc.chips.ethernet import ETHERNET, LINKED, Field
from ttc.chips.noc import Coordinate
from ttc.runtime.backend import Backend
from ttc.runtime.caller import refuse

ChipName = tuple[int, ...]  # as the base firmware knows a chip


class LinkEnd(NamedTuple):
    """An Ethernet core that has a peer."""

    chip: ChipName
    node: Coordinate
    peer_chip: ChipName
    peer_node: Coordinate


class RingStop(NamedTuple):
    """A chip of a ring, with its Ethernet cores towards the next chip and the previous one."""

    backend: Backend
    sender: Coordinate
    receiver: Coordinate


def find_links(chip: Chip, backend: Backend) -> list[LinkEnd]:
    """One chip's linked cores, in the order of their numbers."""
    ethernet = ETHERNET[chip.family]
    words = ethernet.discovery

    def read(node: Coordinate, *fields: Field) -> tuple[int, ...]:
        return tuple(
            field.of(int.from_bytes(backend.read(node, field.address, 4), "little"))
            for field in fields
        )

    return [
        LinkEnd(
            read(node, *words.own_chip),
            node,
            read(node, *words.peer_chip),
            ethernet.nodes[read(node, words.peer_core)[0]],
        )
        for node in ethernet.nodes
        if read(node, words.status) == (LINKED,)
    ]


def find_ring(chip: Chip, backends: Sequence[Backend]) -> tuple[RingStop, ...]:
    """A ring through all of these chips that starts at the first. No link is in it twice."""
    ends = [find_links(chip, backend) for backend in backends]
    numbers = {own[0].chip: number for number, own in enumerate(ends) if own}
    links: dict[int, dict[int, list[LinkEnd]]] = {number: {} for number in range(len(ends))}
    for number, own in enumerate(ends):
        for end in own:
            if end.peer_chip in numbers:
                links[number].setdefault(numbers[end.peer_chip], []).append(end)
    order = _extend([0], links)
    if order is None:
        wiring = "; ".join(f"chip {number} has {_list(links[number])}" for number in links)
        help = "each chip needs a link to the next, and two chips need two links: check the cables"
        refuse("E0801", f"the links of these {len(links)} chips form no ring: {wiring}", help)

    senders, receivers = {}, {}
    for here, there in zip(order, [*order[1:], 0], strict=True):
        # The host reaches a chip off PCI by the first link to it, so the ring takes the last.
        end = links[min(here, there)][max(here, there)].pop()
        nodes = end.node, end.peer_node
        senders[here], receivers[there] = nodes if here < there else nodes[::-1]
    return tuple(RingStop(backends[each], senders[each], receivers[each]) for each in order)


def _extend(path: list[int], links: Mapping[int, Mapping[int, list[LinkEnd]]]) -> list[int] | None:
    """The first ring that begins with this path, by depth-first search."""
    neighbours = links[path[-1]]
    if len(path) == len(links):
        needed = 2 if len(path) == 2 else 1
        return path if len(neighbours.get(path[0], ())) >= needed else None
    rings = (_extend([*path, each], links) for each in sorted(neighbours) if each not in path)
    return next(filter(None, rings), None)


def _list(neighbours: Mapping[int, list[LinkEnd]]) -> str:
    counts = [f"{len(ends)} to chip {number}" for number, ends in sorted(neighbours.items())]
    return " and ".join(counts) or "none"
