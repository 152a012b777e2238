"""The network on chip: coordinates, memory banks, interface registers and where a page lives.

Workers go by *translated* coordinates, which are the same on both NoCs and hide harvested rows and
columns. Wormhole's DRAM has none, so it goes by physical coordinates, mirrored on NoC 1.
"""

from typing import NamedTuple

Coordinate = tuple[int, int]

# Each NoC has an interface on every node. A RISC that moves data has one of its own.
INTERFACES = (0xFFB20000, 0xFFB30000)
NOC_OF_RISC = {"ncrisc": 0, "brisc": 1}

# Registers of a command buffer that sit at the same offset on both chips.
SOURCE_ADDRESS = 0x00
DESTINATION_ADDRESS = 0x0C
PACKET_TAG = 0x18
CONTROL = 0x1C
LENGTH = 0x20

# Counters of an interface.
ATOMICS_DONE = 0x200
WRITES_DONE = 0x204
READS_DONE = 0x208
WRITES_UNSENT = 0x280

# Values of CONTROL. All ask for a response and name a fixed virtual channel, so one RISC's unicasts
# reach one destination in order. Its multicasts take another channel.
READ = 0x2090
ATOMIC = 0x2091
WRITE = 0x2092
MULTICAST = 0x81B2
RESPONDS = 1 << 4
LINKED = 1 << 6
INCLUDE_SENDER = 1 << 17
ATOMIC_ADD = 0x107C  # goes in LENGTH: add the operand to a whole word

PAGE_ALIGNMENT = 64  # what a DRAM read needs on the stricter chip; tensors and buffers keep to it


class _Requests(NamedTuple):
    READ: str = "read"
    WRITE: str = "write"
    ATOMIC: str = "atomic"
    MULTICAST: str = "multicast"


Request = _Requests()
"""The kinds of request, each of which has a command buffer to itself."""


class Bank(NamedTuple):
    """Memory that holds some of a tensor's pages, at `offset` plus the tensor's address."""

    node: Coordinate
    offset: int = 0


class Noc(NamedTuple):
    """What differs between the chips' networks."""

    command_stride: int  # between the four command buffers of an interface
    source_node: int  # register offsets
    destination_node: int
    operand: int
    start: int
    node_shift: int  # the node registers hold `packed(coordinate) << node_shift`
    largest_packet: int
    dram_read_alignment: int
    origin: Coordinate  # of the worker at logical (0, 0)
    gap_after: int  # logical columns before the two that hold no workers; 0 if there is no gap
    workers: Coordinate  # columns and rows of workers on a chip with none harvested
    harvests_columns: bool  # a part with faulty workers loses columns of them, or else rows
    dram: tuple[tuple[Coordinate, ...], ...]  # each bank, as NoC 0 and as NoC 1 reach it
    dram_bank_bytes: int
    odd_bank_offset: int  # where the second of two banks starts, if pairs share their nodes

    def worker(self, x: int, y: int) -> Coordinate:
        """The translated coordinate of the worker at logical (x, y)."""
        gap = 2 if 0 < self.gap_after <= x else 0
        return self.origin[0] + x + gap, self.origin[1] + y

    def dram_bank(self, number: int) -> Bank:
        """As NoC 0 reaches it. Pages are dealt out in this order, which is tt-metal's."""
        return Bank(self.dram[0][number], number % 2 * self.odd_bank_offset)

    def node_word(self, node: Coordinate) -> int:
        """`node` as a node register holds it. This is also the high word of a NoC address."""
        return packed(node) << self.node_shift


# Each of six groups of three nodes has two channels, of a GiB each. Each channel is a bank.
_WORMHOLE_DRAM = (
    *((0, y) for y in (11, 1, 5, 7)),
    *((5, y) for y in (1, 11, 2, 9, 8, 3, 5, 7)),
)

WORMHOLE = Noc(
    command_stride=0x400,
    source_node=0x04,
    destination_node=0x10,
    operand=0x24,
    start=0x28,
    node_shift=4,
    largest_packet=8192,
    dram_read_alignment=32,
    origin=(18, 18),
    gap_after=0,
    workers=(8, 10),
    harvests_columns=False,
    dram=(_WORMHOLE_DRAM, tuple((9 - x, 11 - y) for x, y in _WORMHOLE_DRAM)),
    dram_bank_bytes=1 << 30,
    odd_bank_offset=1 << 30,
)

BLACKHOLE = Noc(
    command_stride=0x800,
    source_node=0x08,
    destination_node=0x14,
    operand=0x28,
    start=0x40,
    node_shift=0,
    largest_packet=16384,
    dram_read_alignment=64,
    origin=(1, 2),
    gap_after=7,
    workers=(14, 10),
    harvests_columns=True,
    dram=(
        ((17, 14), (17, 15), (17, 18), (17, 21), (18, 14), (18, 17), (18, 20), (18, 23)),
        ((17, 13), (17, 16), (17, 19), (17, 22), (18, 13), (18, 16), (18, 19), (18, 22)),
    ),
    dram_bank_bytes=0xFF000000,
    odd_bank_offset=0,
)


def packed(node: Coordinate) -> int:
    """A coordinate as the hardware's twelve bits."""
    return node[0] | node[1] << 6


class Placement(NamedTuple):
    """How a tensor's pages are dealt out to banks; every bank holds them from one address.

    The pages are seen as rows of `columns`. If they are interleaved (`shard_rows` is 0), each
    column is a bank. If not, the rows and columns are cut into shards, one to a bank. The banks are
    DRAM's if `grid_width` is 0, and else the cores of a grid in row-major order.
    """

    columns: int
    shard_columns: int = 0
    shard_rows: int = 0
    shards_across: int = 0
    grid_width: int = 0

    def locate(self, page: int) -> tuple[int, int]:
        """The bank that holds `page` (in L1, the core's number in the grid) and its slot there."""
        row, column = divmod(page, self.columns)
        if not self.shard_rows:
            return column, row
        down, row = divmod(row, self.shard_rows)
        across, column = divmod(column, self.shard_columns)
        return down * self.shards_across + across, row * self.shard_columns + column


def in_dram(noc: Noc) -> Placement:
    """Pages interleaved over the DRAM banks."""
    return Placement(len(noc.dram[0]))


def in_l1(grid: Coordinate) -> Placement:
    """Pages interleaved over the L1 of the cores in `grid`."""
    return Placement(grid[0] * grid[1], grid_width=grid[0])


def sharded(columns: int, shard: tuple[int, int], grid: Coordinate) -> Placement:
    """Rows of `columns` pages, cut into shards of (rows, columns) pages for the cores of `grid`."""
    return Placement(columns, shard[1], shard[0], -(-columns // shard[1]), grid[0])
