"""The published measurements of single primitives, each with a bare program that repeats it.

`jit/chips/timing.py` and `ethernet.py` say what the sources are. The rate of a link is that of
tt-metal's issue 9966.
"""

import random
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ttc.chips import noc
from ttc.chips.chip import DATA_RAM, WORMHOLE, Chip

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import bare, bare_link, timed
from support.timed import Engines, Flow, core_word, cycles_a_lap, run_flows, span

RISCS, ENGINES, SINGLE, SHARED = "RISCs", "Engines", "Single flows", "Shared links and multicast"
LINKS, UNMODELLED = "Ethernet links", "Full routers, which are not modelled"
K, MIB = 1024, 1 << 20

# tt-metal's calls issue a request in 22 to 35 cycles. The programs here keep the same pace.
READ_PACE = {"wormhole": 25, "blackhole": 35}
WHOLE_GRID = {"wormhole": (8, 7), "blackhole": (11, 10)}  # of the cards that were measured


class Row(NamedTuple):
    group: str
    what: str
    source: str
    wormhole: float | None  # on silicon
    blackhole: float | None
    model: Callable[[Chip], float]


def each(*body: int, copies: int = 32) -> Callable[[Chip], float]:
    """The cycles of each of a run of instructions. s0 is large; s4 and s5 point at themselves."""
    before = [*bare.store(DATA_RAM, DATA_RAM), *bare.store(timed.INCOMING, timed.INCOMING)]
    before += [
        *bare.constant(8, -3),
        *bare.constant(20, DATA_RAM),
        *bare.constant(21, timed.INCOMING),
    ]

    def measure(chip: Chip) -> float:
        """The difference between two lengths of loop leaves out the loop's own instructions."""
        short, long = (cycles_a_lap(chip, body * n, before, "brisc") for n in (copies, 2 * copies))
        return (long - short) / copies / len(body)

    return measure


def long_loop(size: int) -> Callable[[Chip], float]:
    return lambda chip: cycles_a_lap(chip, [timed.NOP] * (size // 4 - 8)) / (size // 4 - 6)


def taken_branch(chip: Chip) -> float:
    """Each is `beqz zero, .+8`, and skips the word after it."""
    return 2 * each(0x00000463, timed.NOP, copies=8)(chip)


def risc_rows() -> Iterator[Row]:
    row = partial(Row, RISCS)
    loads = [0x000AA003 | register << 7 for register in range(10, 18)]  # lw a0 to a7, 0(s5)
    stores = [0x000AA823 | line << 25 for line in range(8)]  # sw zero, 16 + 32 * line(s5)
    yield row("plain instruction", "ISA, WP", 1, 1.0, each(0x00128293))  # addi t0, t0, 1
    yield row("multiply", "ISA, WP", 2, 1.0, each(0x028402B3))  # mul t0, s0, s0
    yield row("multiply, dependent", "ISA, WP", 2, 2.0, each(0x028282B3))  # mul t0, t0, s0
    yield row("divide 32 bits", "ISA, WP", 33, 33, each(0x035452B3))  # divu t0, s0, s5
    yield row("load from RAM, dependent", "ISA, WP", 2, 2.0, each(0x000A2A03))  # lw s4, 0(s4)
    yield row("load from L1, dependent", "ISA, WP", 8, 8.1, each(0x000AAA83))  # lw s5, 0(s5)
    yield row("load from L1, independent", "ISA, WP", 7 / 4, 1.8, each(*loads, copies=4))
    yield row("store to L1, scattered", "ISA, WP", 5, 5.3, each(*stores, copies=4))
    yield row("store to L1, coalescing", "WP", None, 1.0, each(stores[0]))
    yield row("branch, taken", "ISA, WP", 1, 1.0, taken_branch)
    yield row("instruction in a loop of 4 KiB", "WP", None, 1.0, long_loop(4 * K))
    yield row("instruction in a loop of 8 KiB", "WP", None, 1.25, long_loop(8 * K))


def engine(
    body: Callable[[Engines], list[int]], accumulate: bool = False
) -> Callable[[Chip], float]:
    """The cycles of some Tensix instructions, of which a lap has eight copies."""

    def measure(chip: Chip) -> float:
        engines = Engines(chip, accumulate)
        return cycles_a_lap(chip, 8 * body(engines), engines.code) / 8

    return measure


def words(*instructions: int, count: int = 1) -> Callable[[Chip], float]:
    return engine(lambda _: bare.tensix(*instructions) * count)


def engine_rows() -> Iterator[Row]:
    row, blocks = partial(Row, ENGINES), [0x26 << 24 | 8 * block for block in range(8)]
    yield row("tile matmul, one fidelity pass", "ISA", 16, 16, words(*blocks, count=2))
    for name, opcode in (("MVMUL", 0x26), ("ELWMUL", 0x27), ("ELWADD", 0x28)):
        yield row(f"{name} on one block of Dst", "ISA, WP", 5, 6.0, words(opcode << 24))
    yield row("unpack a tile", "ISA", 34, None, engine(lambda e: e.unpack_tile(0)))
    both = engine(lambda e: e.unpack_tile(0) + e.unpack_tile(1))
    yield row("unpack a tile with each unpacker", "ISA", 64, None, both)
    yield row("pack a tile", "ISA", 32, None, engine(Engines.pack_tile))
    yield row("pack a tile, adding into L1", "ISA", 64, None, engine(Engines.pack_tile, True))
    yield row("scalar arithmetic", "WP", None, 3.0, words(0x58 << 24))
    yield row("32 vector instructions", "WP", None, 32, words(0x7C000010, count=32))


def l1(
    control: int, count: int, size: int, peer: tuple[int, int] = (1, 1)
) -> Callable[[Chip], float]:
    def measure(chip: Chip) -> float:
        flow = Flow((0, 0), control, core_word(chip, *peer), size, count)
        return span(run_flows(chip, [paced(chip, flow)]))

    return measure


def paced(chip: Chip, flow: Flow) -> Flow:
    return flow._replace(pace=READ_PACE[chip.family]) if flow.control == noc.READ else flow


def dram_flow(
    chip: Chip,
    core: tuple[int, int],
    control: int,
    bank: int,
    size: int,
    count: int,
    interface: int = 0,
) -> Flow:
    node, address = chip.noc.dram[interface][bank], chip.noc.dram_bank(bank).offset
    return paced(
        chip, Flow(core, control, chip.noc.node_word(node), size, count, interface, address)
    )


def dram(count: int, size: int, bank: int = 0) -> Callable[[Chip], float]:
    return lambda chip: span(
        run_flows(chip, [dram_flow(chip, (0, 0), noc.READ, bank, size, count)])
    )


def small_read(chip: Chip) -> float:
    """The source does not say which bank, so this is the mean of all."""
    return statistics.mean(dram(1, 64, bank)(chip) for bank in range(len(chip.noc.dram[0])))


def rate(
    chip: Chip, pairs: list[tuple[tuple[int, int], int]], control: int, interface: int = 0
) -> float:
    """Bytes a cycle, when each core moves 1 MiB to or from its bank."""
    flows = [dram_flow(chip, core, control, bank, 4 * K, 256, interface) for core, bank in pairs]
    return len(pairs) * MIB / span(run_flows(chip, flows))


def single_rows() -> Iterator[Row]:
    row, read, write = partial(Row, SINGLE), partial(l1, noc.READ), partial(l1, noc.WRITE)
    yield row("read L1, 1 x 64 B", "LAT", 293, 373, read(1, 64))
    yield row("the same, peer on one axis", "LAT", 209, None, read(1, 64, (0, 1)))
    yield row("read L1, 1 x 2 KiB", "LAT", 366, 405, read(1, 2 * K))
    yield row("read L1, 64 x 64 B (this sets the pace)", "LAT", 1874, 2558, read(64, 64))
    yield row("read L1, 64 x 2 KiB", "LAT", 4939, 2593, read(64, 2 * K))
    yield row("read L1, 64 x 8 KiB", "LAT", 18594, 8904, read(64, 8 * K))
    yield row("write L1, 1 x 64 B", "LAT", 296, 359, write(1, 64))
    yield row("write L1, 64 x 2 KiB", "LAT", 4616, 2551, write(64, 2 * K))
    yield row("one small read of DRAM", "TM", 358, 529, small_read)
    yield row("read DRAM, 1 x 64 B", "LAT", 403, None, dram(1, 64))
    yield row("read DRAM, 1 x 2 KiB", "LAT", 512, None, dram(1, 2 * K))
    yield row("read DRAM, 64 x 2 KiB", "LAT", 6338, None, dram(64, 2 * K))
    alone = partial(rate, pairs=[((0, 0), 0)])
    yield row(
        "one channel, bytes read a cycle", "ISA, WP", 22.2, 46.3, partial(alone, control=noc.READ)
    )
    yield row(
        "one channel, bytes written a cycle", "ISA", 21.9, None, partial(alone, control=noc.WRITE)
    )
    yield row("each of a run of 16 KiB writes", "WP", None, 269, partial(side_by_side, flows=1))


def side_by_side(chip: Chip, flows: int) -> float:
    """The flows share two links of a row."""
    each = [Flow((x, 0), noc.WRITE, core_word(chip, x + 3, 0), 16 * K, 64) for x in range(flows)]
    return span(run_flows(chip, each)) / 64


def multicast(
    count: int, linked: bool, grid: tuple[int, int] | None = None
) -> Callable[[Chip], float]:
    """Of 2 KiB, from the first corner of the rectangle, to itself too."""

    def measure(chip: Chip) -> float:
        columns, rows = grid or WHOLE_GRID[chip.family]
        control = noc.MULTICAST | noc.INCLUDE_SENDER | noc.LINKED * linked
        cores = timed.rectangle_word(chip, (0, 0), (columns - 1, rows - 1))
        flow = Flow((0, 0), control, cores, 2 * K, count, responses=columns * rows)
        return span(run_flows(chip, [flow]))

    return measure


def row_major(columns: int, rows: int) -> list[tuple[int, int]]:
    return [(x, y) for y in range(rows) for x in range(columns)]


def all_with_all(chip: Chip, control: int) -> float:
    """All go through the cores in one order, as in the source, whose figure is a median core's."""
    cores = row_major(*WHOLE_GRID[chip.family])
    flows = [Flow(a, control, core_word(chip, *b), 8 * K, 4) for a in cores for b in cores]
    return statistics.median(end - start for start, end in run_flows(chip, flows))


def with_care(chip: Chip) -> float:
    """Each reader lies just to the right of its channel's node."""
    rows = (1, 2, 3, 4, 5, 7, 8, 9, 10, 11)
    cores = [(4 if x else 0, rows.index(y)) for x, y in chip.noc.dram[0]]
    return rate(chip, [(core, bank) for bank, core in enumerate(cores)], noc.READ)


def at_random(control: int, interface: int) -> Callable[[Chip], float]:
    """The source gives one draw of 48 cores, and not which. This is the mean of three."""

    def draw(chip: Chip, seed: int) -> float:
        cores = random.Random(seed).sample(row_major(*WORMHOLE.noc.workers), 48)
        return rate(chip, [(core, n % 12) for n, core in enumerate(cores)], control, interface)

    return lambda chip: statistics.mean(draw(chip, seed) for seed in range(3))


def readers(count: int) -> Callable[[Chip], float]:
    pairs = [(core, n % 8) for n, core in enumerate(row_major(12, 10)[:count])]
    return partial(rate, pairs=pairs, control=noc.READ)


def requests_to_one_node(chip: Chip) -> float:
    flows = [dram_flow(chip, core, noc.READ, 0, 64, 256) for core in row_major(8, 1)]
    return span(run_flows(chip, flows)) / (8 * 256)


def shared_rows() -> Iterator[Row]:
    row, writes = partial(Row, SHARED), partial(all_with_all, control=noc.WRITE)
    yield row("a 16 KiB write beside another", "WP", None, 518, partial(side_by_side, flows=2))
    yield row("multicast to 2x2, 64 x 2 KiB", "LAT", 7179, 4871, multicast(64, False, (2, 2)))
    yield row("the same, linked", "LAT", 4704, 2587, multicast(64, True, (2, 2)))
    yield row("multicast to the grid, 1 x 2 KiB", "LAT", 650, 813, multicast(1, False))
    yield row("multicast to the grid, 64 x 2 KiB", "LAT", 21359, 27107, multicast(64, False))
    yield row("the same, linked", "LAT", 7535, 8462, multicast(64, True))
    yield row("every core writes 4 x 8 KiB to every core", "LAT", 513009, 649129, writes)
    yield row("each small read of one DRAM node", "tt-metal", None, 16, requests_to_one_node)
    yield row("12 readers placed with care, bytes a cycle", "ISA", 265, None, with_care)
    yield row("48 at random, reading on NoC 0", "ISA", 200, None, at_random(noc.READ, 0))
    yield row("48 at random, reading on NoC 1", "ISA", 78, None, at_random(noc.READ, 1))
    yield row("48 at random, writing on NoC 1", "ISA", 134, None, at_random(noc.WRITE, 1))
    yield row("48 at random, writing on NoC 0", "ISA", 52, None, at_random(noc.WRITE, 0))
    for count, measured in ((2, 93), (8, 189), (120, 234)):
        yield row(
            f"{count} readers of a bank each, bytes a cycle", "WP", None, measured, readers(count)
        )


def link_rows() -> Iterator[Row]:
    row, both_ways = partial(Row, LINKS), bare_link.two_way_gb_per_s
    yield row("16 bytes there and back, ns", "GUIDE", 1100, None, bare_link.round_trip_ns)
    for size in 4, 16:
        what = f"writes of {size} KiB both ways, GB/s"
        yield row(what, "tt-metal", 23.5, None, partial(both_ways, size=size * K))


def unmodelled_rows() -> Iterator[Row]:
    what, reads = (
        "every core reads 4 x 8 KiB of every core",
        partial(all_with_all, control=noc.READ),
    )
    yield Row(UNMODELLED, what, "LAT", 1362770, 2945470, reads)
