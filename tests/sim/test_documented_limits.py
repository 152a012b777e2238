"""Nothing runs faster than the documentation allows a port, a link, a DRAM channel or an engine.

The limits and the routes are spelt out here, so that they owe nothing to the model.
"""

import random
from collections import Counter

import pytest

from support import bare, timed
from support.timed import Engines, Flow, core_word, cycles_a_lap, run_flows, span
from ttc.chips import noc
from ttc.chips.chip import BLACKHOLE, CHIPS, WORMHOLE

FLIT = {WORMHOLE.name: 32, BLACKHOLE.name: 64}
CHANNEL_BYTES = {WORMHOLE.name: 24, BLACKHOLE.name: 512 / 8 / 1.35}
TORUS = {WORMHOLE.name: (10, 12), BLACKHOLE.name: (17, 12)}
COLUMNS = {WORMHOLE.name: (1, 2, 3, 4, 6, 7, 8, 9), BLACKHOLE.name: (1, 2, 3, 4, 5, 6, 7, 10)}
ROWS = {WORMHOLE.name: (1, 2, 3, 4, 5, 7, 8, 9), BLACKHOLE.name: range(2, 10)}
# Two nodes of one bank and one of another: where each lies, its bank, and its names on both NoCs.
DRAM = {
    WORMHOLE.name: [
        ((0, 1), 0, (0, 1), (9, 10)),
        ((0, 11), 0, (0, 11), (9, 0)),
        ((5, 2), 3, (5, 2), (4, 9)),
    ],
    BLACKHOLE.name: [
        ((9, 1), 0, (17, 13), (17, 13)),
        ((9, 11), 0, (17, 14), (17, 14)),
        ((0, 2), 5, (18, 15), (18, 15)),
    ],
}


def physical(chip, core):
    return COLUMNS[chip.name][core[0]], ROWS[chip.name][core[1]]


def route(chip, interface, start, end):
    """NoC 0 goes right and then down, and NoC 1 up and then left."""
    at = list(start)
    yield interface, start, "out"
    for axis in (1, 0) if interface else (0, 1):
        while at[axis] != end[axis]:
            yield interface, tuple(at), axis
            at[axis] = (at[axis] + (-1 if interface else 1)) % TORUS[chip.name][axis]
    yield interface, end, "in"


def random_traffic(chip, rng):
    """Flows that crowd a few places, and the least cycles that each resource needs for them."""
    cores = [(rng.randrange(8), rng.randrange(8)) for _ in range(rng.choice((2, 4, 12)))]
    kinds = rng.sample(("read", "write", "read dram", "write dram", "multicast"), rng.randint(1, 3))
    flows, least = [], Counter()
    for _ in range(rng.randint(4, 24)):
        kind, core, other = rng.choice(kinds), rng.choice(cores), rng.choice(cores[:2])
        size, count, interface = rng.choice((64, 2048, 8192)), rng.randint(8, 64), rng.randrange(2)
        control = noc.READ if kind.startswith("read") else noc.WRITE
        flow = Flow(core, control, core_word(chip, *other), size, count, interface)
        near, far = physical(chip, core), physical(chip, other)
        if kind.endswith("dram"):
            far, bank, *names = rng.choice(DRAM[chip.name])
            half = rng.randrange(2)
            flow = flow._replace(peer=chip.noc.node_word(names[interface]), address=half << 30)
            least[bank, half and chip is WORMHOLE] += count * size / CHANNEL_BYTES[chip.name]
        links = route(chip, interface, *((far, near) if control == noc.READ else (near, far)))
        if kind == "multicast":
            within = [(x, y) for x in range(other[0] + 1) for y in range(other[1] + 1)]
            control = noc.MULTICAST | noc.INCLUDE_SENDER | noc.LINKED * rng.randrange(2)
            peers = timed.rectangle_word(chip, (0, 0), other, interface)
            flow = flow._replace(control=control, peer=peers, responses=len(within))
            links = [(interface, physical(chip, each), "in") for each in within]
            links.append((interface, near, "out"))
        flows.append(flow)
        least.update(dict.fromkeys(links, count * (1 + size // FLIT[chip.name])))
    return flows, least


def test_no_traffic_beats_a_port_a_link_or_a_channel(arch):
    chip, rng, closest = CHIPS[arch], random.Random(arch), {}
    for seed in range(60):
        flows, least = random_traffic(chip, rng)
        (resource, cycles), *_ = least.most_common()
        taken = span(run_flows(chip, flows, seed=seed % 4 == 3 and seed))
        assert taken >= cycles, (resource, flows)
        kind = (
            "channel" if len(resource) == 2 else "port" if resource[2] in ("in", "out") else "link"
        )
        closest[kind] = max(closest.get(kind, 0), cycles / taken)
    # Each kind of limit was nearly reached, so the check could have failed.
    assert closest.keys() == {"channel", "port", "link"}
    assert min(closest.values()) > 0.75


@pytest.mark.parametrize("accumulate", [False, True])
def test_no_instructions_beat_an_engine(accumulate):
    engines, rng, closest = Engines(WORMHOLE, accumulate), random.Random(accumulate), Counter()
    # Each is some instructions, and the cycles that they need of each resource.
    choices = [
        (engines.unpack_tile(0), {"unpacker 0": 34, "their ports": 32}),
        (engines.unpack_tile(1), {"unpacker 1": 34, "their ports": 32}),
        (engines.pack_tile(), {"packers": 64 if accumulate else 32}),
        (bare.tensix(0x7C000010), {"vector": 1}),
        (bare.tensix(0x58000000), {"scalar": 3}),
        *((bare.tensix(0x26000000 | 8 * n), {"matrix": 1, f"block {n}": 5}) for n in range(8)),
    ]
    groups = [choices[:2], choices[2:3], choices[3:4], choices[4:5], choices[5:7], choices[5:]]
    for _ in range(40):
        pool = [choice for group in rng.sample(groups, rng.randint(1, 2)) for choice in group]
        body, least = [], Counter()
        for code, needs in rng.choices(pool, k=48):
            body += code
            least.update(needs)
        (resource, cycles), *_ = least.most_common()
        taken = cycles_a_lap(WORMHOLE, body, engines.code)
        assert taken >= cycles, (resource, body)
        closest[resource.split()[0]] = max(closest[resource.split()[0]], cycles / taken)
    assert all(closest[kind] > 0.75 for kind in ("their", "packers", "vector", "scalar", "block"))
