"""An op's cycles and bytes in the kernel's own terms. It is plain data."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

from ttc.chips.activity import LinkLoad
from ttc.chips.noc import Coordinate

K = TypeVar("K")

# For each kind of cause, its group and its words.
_CAUSES = {
    "issue": ("issue", "its own instructions"),
    "fetch": ("issue", "instruction cache misses"),
    "unpack": ("engine", "the unpackers"),
    "matrix": ("engine", "the matrix unit"),
    "vector": ("engine", "the vector unit"),
    "pack": ("engine", "the packers"),
    "barrier": ("transfer", "{} barrier"),
    "noc": ("transfer", "a free NoC command buffer"),
    "send": ("transfer", "the Ethernet link to take a block"),
    "credit": ("buffer", "a credit of `{}`"),
    "block": ("buffer", "a block in `{}`"),
    "tiles": ("buffer", "tiles in `{}`"),
    "room": ("buffer", "room in `{}`"),
    "semaphore": ("peer", "semaphore `{}`"),
    "word": ("peer", "the word at {}"),
    "src": ("peer", "the hand-over of SrcA or SrcB"),
    "dst": ("peer", "the hand-over of Dst"),
    "mailbox": ("peer", "a mailbox"),
    "idle": ("idle", "not started, or finished"),
}


class Cause(NamedTuple):
    """What a RISC spends cycles on, or waits for."""

    kind: str
    name: str = ""  # of the buffer, channel, semaphore or barrier

    @property
    def group(self) -> str:
        """One of "issue", "engine", "transfer", "buffer", "peer" and "idle"."""
        return _CAUSES[self.kind][0]

    @property
    def text(self) -> str:
        """Such as "room in `cb_out`"."""
        return _CAUSES[self.kind][1].format(self.name)


IDLE = Cause("idle")


class Use(NamedTuple):
    """The cycles that one RISC spends on one cause."""

    risc: str
    cause: Cause
    cycles: int  # the mean over the cores that have this RISC


class Load(NamedTuple):
    """The share of an op's time for which something that could bound it was in use."""

    bound: str  # "dram", "noc", "ethernet", one of the ENGINES, "issue" or "latency"
    share: float
    risc: str = ""  # that works or waits; empty for DRAM or a link that is simply full


class Bank(NamedTuple):
    """The traffic of one DRAM bank."""

    bytes_read: int
    bytes_written: int
    busy: int
    queued: int  # the cycles that requests waited for it, in sum


class Sample(NamedTuple):
    """The cycles that one instruction spent for one cause."""

    risc: str
    stack: tuple[int, ...]  # each call's address, outermost first, and then the pc
    cause: Cause
    cycles: int  # on all the cores together


class Stall(NamedTuple):
    """One wait of one RISC."""

    core: Coordinate
    risc: str
    start: int
    end: int
    cause: Cause


class Site(NamedTuple):
    """A core or a DRAM bank, where it lies on the chip."""

    physical: Coordinate
    name: str  # such as "core (1, 0)"; empty for a bank
    banks: tuple[int, ...]


class Code(NamedTuple):
    """What is needed of a build to turn its addresses into lines."""

    elfs: Mapping[str, bytes]  # by RISC
    paths: Mapping[str, str]  # the user's files, from their names in the ELFs
    texts: Mapping[str, str]  # by path, of those that are not on disk

    def __repr__(self) -> str:
        return f"<the ELFs of {', '.join(self.elfs)}>"


class Detail(NamedTuple):
    """The bulk of an account, which a report keeps for only some launches."""

    samples: tuple[Sample, ...]
    stalls: tuple[Stall, ...]  # the longest, on the first core, the last to end, and Ethernet cores
    torus: Coordinate
    sites: tuple[Site, ...]
    links: tuple[LinkLoad, ...]
    code: Code


class Tail(NamedTuple):
    """A zone that is followed at once by a barrier, and so times only the issue of a transfer."""

    zone: str
    risc: str
    cycles: int  # of that barrier, on average


class Ethernet(NamedTuple):
    """The traffic to the next chip."""

    bytes_sent: int
    windows: dict[str, int]  # for each channel, the bytes that it can have in flight


class Account(NamedTuple):
    """Where one launch's cycles and bytes went."""

    limit: Load  # what bounds the op
    loads: dict[str, float]  # for each bound but "latency", the share of its busiest instance
    uses: tuple[Use, ...]  # those of each RISC add up to the op's cycles
    tails: tuple[Tail, ...]
    banks: tuple[Bank, ...]
    link: str  # the busiest, in words
    link_mean: float  # the share of the time that links are busy, over the whole chip
    engines: dict[str, int]  # busy cycles, the mean over the workers
    dst_stalls: int  # of the matrix unit's
    flops: int  # of matrix products, on all the cores
    passes: int  # the same, counted again in each fidelity phase
    evenness: float  # the average worker's work over the busiest one's
    detail: Detail | None
    ethernet: Ethernet | None = None  # None for a kernel that has no channel

    @property
    def dram_bytes(self) -> int:
        """Read and written."""
        return sum(bank.bytes_read + bank.bytes_written for bank in self.banks)

    @property
    def busiest_bank(self) -> int:
        """The number of the bank with most work or, if queues bound the op, the longest queues."""
        is_queueing = self.limit.bound == "dram" and self.limit.risc
        cycles = [bank.queued if is_queueing else bank.busy for bank in self.banks]
        return cycles.index(max(cycles))


def means(totals: Mapping[K, int], count: int) -> Iterator[tuple[K, int]]:
    """Each total over `count`, largest first, rounded so that they still add up. None is 0."""
    running = given = 0
    for key, total in sorted(totals.items(), key=lambda item: -item[1]):
        running += total
        if mean := round(running / count) - given:
            given += mean
            yield key, mean
