"""Bare programs that time themselves on the simulator: NoC traffic, and loops of instructions."""

import struct
from typing import NamedTuple

from support import bare
from support.tensix_programs import BF16, Stream
from ttc.chips import noc
from ttc.runtime.backends.sim import SimBackend

CLOCK, DRAIN, NOP = 0xFFB121F0, 0xFFE80004, 0x13
TIMES, INCOMING, OUTGOING, REMOTE = 0x20000, 0x30000, 0x40000, 0x50000
MOVERS = ("ncrisc", "brisc")  # of NoC 0 and NoC 1
FASTEST_PACE = 22


class Flow(NamedTuple):
    """`count` requests alike, from the core at logical `core`."""

    core: tuple[int, int]
    control: int
    peer: int  # as a node register holds it
    size: int
    count: int = 1
    noc: int = 0
    address: int = REMOTE
    responses: int = 1  # to each request
    pace: int = FASTEST_PACE  # cycles that the RISC takes to issue one


def core_word(chip, x, y):
    return chip.noc.node_word(chip.noc.worker(x, y))


def rectangle_word(chip, low, high, interface=0):
    first, last = core_word(chip, *low), core_word(chip, *high)
    return last << 12 | first if interface else first << 12 | last


def repeated(body, laps):
    """A loop that counts in x9, and takes two more instructions a lap."""
    back = -4 * (len(body) + 1)
    if back < -4096:  # too far for a branch: beqz x9, .+8; j back
        back -= 4
        jump = back << 20 & 0x7FE00000 | back << 9 & 1 << 20 | back & 0xFF000 | 1 << 31 | 0x6F
        return [*bare.constant(9, laps), *body, 0xFFF48493, 0x00048463, jump]
    branch = 1 << 31 | back << 20 & 0x7E000000 | back << 7 & 0xF00 | back >> 4 & 0x80 | 0x49063
    return [*bare.constant(9, laps), *body, 0xFFF48493, branch]


def run_timed(chip, programs, seed=0):
    """Runs `{(core, risc): (set-up, timed part)}` together, and gives each one's start and end."""
    backend, slots = SimBackend(chip, seed), {r: TIMES + 8 * n for n, r in enumerate(bare.STARTS)}
    by_core = {}
    for (core, risc), (before, timed) in programs.items():
        start, end = ([*bare.load(CLOCK), *bare.save(slots[risc] + at)] for at in (0, 4))
        by_core.setdefault(core, {})[risc] = [*before, *start, *timed, *end, bare.SPIN]
    for core, its in by_core.items():
        bare.start(backend, chip.noc.worker(*core), **its)
    while backend.waits() is None:
        backend.advance(1 << 30)
    read = (backend.read(chip.noc.worker(*core), slots[risc], 8) for core, risc in programs)
    times = [struct.unpack("<2I", data) for data in read]
    assert all(end > start for start, end in times), "a program did not finish"
    return times


def _mover(chip, flows):
    """One RISC's requests, and then its barriers. Of linked multicasts, the last is not linked."""
    network, base, parts, held = chip.noc, noc.INTERFACES[flows[0].noc], [], {}
    responses = {noc.READS_DONE: 0, noc.WRITES_DONE: 0}
    for flow in flows:
        reads = flow.control == noc.READ
        ends = (
            (network.source_node, noc.SOURCE_ADDRESS),
            (network.destination_node, noc.DESTINATION_ADDRESS),
        )
        near, far = ends[::-1] if reads else ends
        steady = {near[0]: core_word(chip, *flow.core), near[1]: INCOMING if reads else OUTGOING}
        steady[noc.LENGTH] = flow.size
        changes = [(at, value) for at, value in steady.items() if held.get(at) != value]
        parts.append([word for at, value in changes for word in bare.store(base + at, value)])
        linked = flow.count - 1 if flow.control & noc.LINKED else 0
        runs = (flow.control, linked), (flow.control & ~noc.LINKED, flow.count - linked)
        for control, count in runs:
            each = {far[0]: flow.peer, far[1]: flow.address, noc.CONTROL: control, network.start: 1}
            stores = [word for at, value in each.items() for word in bare.store(base + at, value)]
            parts.append(repeated([NOP] * (flow.pace - FASTEST_PACE) + stores, count) * bool(count))
        held |= steady | each
        responses[noc.READS_DONE if reads else noc.WRITES_DONE] += flow.count * flow.responses
    parts += [bare.wait_until(base + at, count) for at, count in responses.items() if count]
    return parts[0], [word for part in parts[1:] for word in part]


def run_flows(chip, flows, seed=0):
    """The start and the end of each RISC that has flows. It issues its own in the order given."""
    by_risc = {}
    for flow in flows:
        by_risc.setdefault((flow.core, MOVERS[flow.noc]), []).append(flow)
    return run_timed(chip, {risc: _mover(chip, its) for risc, its in by_risc.items()}, seed)


def span(times):
    """From the first start to the last end."""
    return max(end for _, end in times) - min(start for start, _ in times)


def cycles_a_lap(chip, body, before=(), risc="trisc0", laps=8):
    """What one more lap of a loop takes, once the cache is warm and the engines have finished."""
    drain = bare.load(DRAIN) if risc.startswith("trisc") else []

    def cycles(count):
        program = [*before, *drain], [*repeated(body, count), *drain]
        return span(run_timed(chip, {((0, 0), risc): program}))

    return (cycles(2 * laps) - cycles(laps)) / laps


class Engines(Stream):
    """`code` leaves a bf16 tile in each source, and the unpackers and packers ready for more."""

    def __init__(self, chip, accumulate=False):
        self.accumulate = accumulate
        super().__init__(chip.family == "blackhole", "prepare", 0)

    def prepare(self):
        self.wide = 0
        self.pack_dst(BF16, BF16, accumulate=self.accumulate, together=True)
        self.fill(0, BF16, BF16)
        self.fill(1, BF16, BF16)

    def unpack_tile(self, unpacker):
        return bare.tensix(0x42 << 24 | unpacker << 23 | 0x81)

    def pack_tile(self):
        steps = self.pick([0xF01], [0] * 15 + [1])
        return bare.tensix(0x51 << 24 | 4 << 21 | 2, *(0x41 << 24 | step for step in steps))
