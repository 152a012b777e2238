"""Finding a ring, from the words that the base firmware leaves in each Ethernet core."""

from collections import Counter
from itertools import pairwise

import pytest

from support.launching import raises
from ttc.chips.chip import CHIPS
from ttc.chips.ethernet import ETHERNET, LINKED
from ttc.runtime.discovery import find_ring


class Wired:
    """A chip of which nothing exists but those words."""

    def __init__(self):
        self.words = Counter()

    def read(self, node, address, size):
        return self.words[node, address].to_bytes(size, "little")


def wire(arch, count, pairs):
    """The chips, and each linked core's peer. A pair of chips takes the next free core of each."""
    ethernet, chips, peers = ETHERNET[arch], [Wired() for _ in range(count)], {}
    words, used = ethernet.discovery, Counter()
    for a, b in pairs:
        for here, there in (a, b), (b, a):
            node = ethernet.nodes[used[here]]
            peers[chips[here], node] = chips[there], ethernet.nodes[used[there]]
            values = {words.status: LINKED, words.peer_core: used[there]}
            values |= {words.own_chip[0]: 9 + here, words.peer_chip[0]: 9 + there}
            for field, value in values.items():
                chips[here].words[node, field.address] |= value << field.shift
        used.update((a, b))
    return chips, peers


LADDER = [(0, 1), (2, 3), (4, 5), (6, 7), (0, 2), (1, 3), (0, 4), (1, 5), (2, 6), (3, 7)]


@pytest.mark.parametrize(
    ("count", "pairs"),
    [(2, [(0, 1), (1, 0)]), (3, [(0, 2), (1, 2), (0, 1)]), (8, LADDER), (8, LADDER * 2)],
)
def test_each_sender_is_linked_to_the_next_chips_receiver(arch, count, pairs):
    chips, peers = wire(arch, count, pairs)
    ring = find_ring(CHIPS[arch], chips)
    assert ring[0].backend is chips[0]
    assert sorted(chips.index(stop.backend) for stop in ring) == list(range(count))
    for here, there in pairwise([*ring, ring[0]]):
        assert peers[here.backend, here.sender] == (there.backend, there.receiver)
        assert here.sender != here.receiver


def test_the_first_link_between_two_chips_is_left_to_the_host():
    chips, _ = wire("wormhole", 2, [(0, 1)] * 3)
    first = ETHERNET["wormhole"].nodes[0]
    assert all(first not in stop for stop in find_ring(CHIPS["wormhole"], chips))


def test_links_to_chips_outside_the_mesh_are_ignored(arch):
    chips, peers = wire(arch, 3, [(0, 2), (0, 1), (1, 2), (0, 1), (0, 2)])
    first, second = find_ring(CHIPS[arch], chips[:2])
    assert peers[first.backend, first.sender] == (second.backend, second.receiver)


@pytest.mark.parametrize(
    ("count", "pairs", "wiring"),
    [
        (2, [(0, 1)], "chip 0 has 1 to chip 1; chip 1 has 1 to chip 0"),
        (3, [(0, 1), (1, 2)] * 2, "chip 1 has 2 to chip 0 and 2 to chip 2"),
        (3, [(0, 1), (0, 1)], "chip 2 has none"),
    ],
)
def test_chips_that_form_no_ring_are_refused_with_their_links(count, pairs, wiring):
    with raises("E0801", "form no ring", wiring):
        find_ring(CHIPS["wormhole"], wire("wormhole", count, pairs)[0])
