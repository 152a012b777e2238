"""Where the cycles and the bytes of one launch went, as plain data. Only a simulator can tell.

Cycles are those of the chip's clock, as in an op's record. A `physical` coordinate is where a node
lies on the chip, as NoC 0 counts; `node` is the translated one, by which kernels name a core.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.chips.noc import Coordinate

ENGINES = ("unpack", "matrix", "vector", "pack")

CAUSES = (
    *ENGINES,  # a TRISC's thread waits for that engine; or the TRISC issues a vector instruction
    "issue",  # the RISC runs its own instructions, or its Tensix thread runs scalar ones
    "fetch",  # a miss in the instruction cache
    "src",  # the thread waits for an unpacker to fill, or the matrix unit to free, SrcA or SrcB
    "dst",  # the thread waits on a Tensix semaphore, with which math and pack take turns at Dst
    "noc",  # the NoC's interface cannot take another request yet
    "mailbox",  # another RISC has yet to fill or empty a mailbox
    "poll",  # a loop reads `address` until it changes: a buffer's count, a semaphore, a barrier
)


class Spent(NamedTuple):
    """The cycles that one instruction took for one cause, summed over the launch's cores.

    A polling loop's go to the load whose word ended it. While a TRISC is stalled or polls, and its
    Tensix thread has work left, they go to the instruction that the thread is at.
    """

    risc: str
    stack: tuple[int, ...]  # each call's address, outermost first, then the pc; () in firmware
    cause: str
    address: int  # 0 unless the cause is "poll"
    cycles: int
    node: Coordinate | None = None  # of an Ethernet core, since each of those has its own binary


class Pause(NamedTuple):
    """A stretch of time in which a RISC waited for one thing, but for a few cycles at a time."""

    start: int
    end: int
    cause: str
    address: int


class TransferCycles(NamedTuple):
    """How long a RISC's transfers took, each from its request to its response, in sum."""

    dram: int  # waiting for a DRAM channel, or being served by one
    noc: int  # waiting for links and ports, or crossing them; a write queues there for DRAM too
    latency: int  # the rest, which an idle chip and a smaller transfer would take too


class RiscActivity(NamedTuple):
    """One RISC of one core, between the firmware's readings of the clock round its kernel."""

    risc: str
    start: int
    end: int
    cycles: Mapping[tuple[str, int], int]  # by cause and address; they add up to `end - start`
    pauses: tuple[Pause, ...]  # in order; only the longest, if there were more than MAX_PAUSES
    transfers: TransferCycles


MAX_PAUSES = 64


class CoreActivity(NamedTuple):
    """What one core's RISCs and engines did."""

    node: Coordinate
    physical: Coordinate
    riscs: tuple[RiscActivity, ...]  # those that ran a kernel
    busy: Mapping[str, int]  # the cycles of each of ENGINES; for "unpack", of either unpacker
    dst_stalls: int  # those of the matrix unit's in which it waited for its own earlier result
    matrix_flops: int  # the multiplications and additions of matrix products, each counted once
    matrix_passes: int  # the same, counted again in each fidelity phase


class ChannelLoad(NamedTuple):
    """A DRAM channel."""

    physical: tuple[Coordinate, ...]  # the nodes through which it is reached
    start: int  # the first address of those nodes that it holds
    bytes_read: int
    bytes_written: int
    busy: int  # cycles
    queued: int  # the cycles that requests waited for it, in sum


class LinkLoad(NamedTuple):
    """A link that leaves the router at `physical`, or a port between the router and its node."""

    noc: int
    physical: Coordinate
    way: str  # "x" or "y" to the next router; "in" to the node; "out" from the node
    bytes: int  # of data; the headers of packets count only in `busy`
    busy: int  # cycles


class EthernetLoad(NamedTuple):
    """What the Ethernet core at `node` sent over its link."""

    node: Coordinate
    bytes: int  # of data; the overhead of packets counts only in `busy`
    busy: int  # cycles


class Activity(NamedTuple):
    """One launch: its cores, its DRAM channels and its links."""

    cores: tuple[CoreActivity, ...]
    spent: tuple[Spent, ...]  # for each `risc`, they add up to its time on all the cores
    channels: tuple[ChannelLoad, ...]  # all of the chip's, idle ones too
    links: tuple[LinkLoad, ...]  # those that carried anything
    torus: Coordinate  # its columns and rows. NoC 0 runs towards greater x and y, and NoC 1 back
    ethernet: tuple[EthernetLoad, ...] = ()  # one for each Ethernet core in `cores`
