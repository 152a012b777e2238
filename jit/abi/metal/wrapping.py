"""What a kernel needs of its wrapper. Each need costs bytes, so a wrapper has only those."""

from collections.abc import Collection
from typing import NamedTuple

from ttc.abi.metal import arena
from ttc.abi.model import THREAD_OF_RISC
from ttc.ir.interface import Interface
from ttc.ir.linkage import BORROW, FAILURES


class Wrapping(NamedTuple):
    """The needs of one variant."""

    has_reader: bool
    has_writer: bool
    has_compute: bool
    shares_nocs: bool
    reads_semaphores: bool  # its own, or ttc's
    can_fail: bool  # some check is left for the device to make
    records: bool  # times, zones and prints go to the log
    prints: tuple[tuple[int, int], ...]  # the slot of each RISC that prints, and its buffer
    inputs: tuple[int, ...]  # the circular buffers that a data mover fills for the compute thread
    outputs: tuple[int, ...]  # and those that it empties

    @property
    def is_supervised(self) -> bool:
        """BRISC waits for the other RISCs, and then reports to the host."""
        return self.can_fail or self.records

    @property
    def uses_semaphores(self) -> bool:
        """Whether the op needs semaphores of tt-metal's."""
        return self.reads_semaphores or self.is_supervised

    def has(self, thread: str) -> bool:
        """Whether the kernel has a "reader", a "writer" or a "compute" thread."""
        threads = {"reader": self.has_reader, "writer": self.has_writer}
        return threads.get(thread, self.has_compute)

    def launches(self, risc: str) -> bool:
        """Whether this RISC runs a wrapper, as some must without a thread of their own."""
        thread = THREAD_OF_RISC[risc]
        if thread == "writer" and self.is_supervised:
            return True
        return self.has(thread) or (thread != "compute" and self.shares_nocs)


def wrapping_of(
    interface: Interface, routines: Collection[str], reads_semaphores: bool, is_timed: bool
) -> Wrapping:
    """`routines` are those of all the kernel's marks."""
    addresses = {
        buffer.name: buffer.address for buffer in interface.buffers if buffer.kind == "library"
    }
    prints = tuple(
        (slot, addresses[name])
        for risc, slot in arena.SLOTS.items()
        if (name := arena.print_buffer_name(risc)) in addresses
    )
    can_fail = any(routine in routines for routine in FAILURES)

    def crossing(end: str, other: str) -> tuple[int, ...]:
        """The buffers of which the compute thread has this end, and not the other."""
        return tuple(
            buffer.number
            for buffer in interface.buffers
            for threads in [{role: claim[0] for role, claim in buffer.claims.items()}]
            if can_fail and threads.get(end) == "compute" != threads.get(other)
        )

    return Wrapping(
        has_reader="reader" in interface.threads,
        has_writer="writer" in interface.threads,
        has_compute="compute" in interface.threads,
        shares_nocs=BORROW in routines,
        reads_semaphores=reads_semaphores,
        can_fail=can_fail,
        records=is_timed or bool(prints),
        prints=prints,
        inputs=crossing("consumer", "producer"),
        outputs=crossing("producer", "consumer"),
    )
