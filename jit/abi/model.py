"""The record of an ABI. Its other half is its module in `firmware/lib/abi`."""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.chips.chip import STREAM_BYTES, STREAMS, Chip, Region

THREAD_OF_RISC = {
    "brisc": "writer",
    "ncrisc": "reader",
    "trisc0": "compute",
    "trisc1": "compute",
    "trisc2": "compute",
    "erisc_tx": "sender",
    "erisc_rx": "receiver",
}
COUNTER_MASK = 0x7FF  # only the difference of a buffer's two counts matters, in these bits


class CoreKind(NamedTuple):
    """A kind of node that runs kernels."""

    riscs: tuple[str, ...]  # the first leads the others
    mailbox: Region  # what its RISCs share with each other and with the host


class EthernetCores(NamedTuple):
    """The two linked cores of a chip in a ring. They have one RISC each, and one memory map."""

    riscs: tuple[str, ...] = ()  # none under a host for which ttc builds no Ethernet thread
    mailbox: Region = Region(0, 0)
    arguments: Region = Region(0, 0)  # a part of the mailbox
    channels: Region = Region(0, 0)


class RiscMemory(NamedTuple):
    """One RISC's share of the memory map. A linker script's template sees it as `core`."""

    name: str
    low: Region  # its mark routines, within the 2 KiB that `jalr tp, N(zero)` reaches
    firmware: Region  # firmware text; with shared regions, the kernel's follows it
    text_limit: int  # for a kernel's text
    text_includes_firmware: bool  # whether firmware text counts against `text_limit`
    data: Region  # private RAM: firmware data, kernel data, and the stack at the top
    stack: int  # bytes that data may not take
    text_includes_data: bool = False  # whether the image of its data counts against `text_limit`


class Abi(NamedTuple):
    """A chip under one host's conventions."""

    runtime: str  # whose firmware calls the kernel
    arch: str  # as given to --arch
    chip: Chip
    tensix: CoreKind
    ethernet: EthernetCores
    riscs: Mapping[str, RiscMemory]
    config: Region  # the kernel config buffer: run-time arguments first, then the binaries
    shared_regions: bool  # kernels follow their firmware, and only arguments go in `config`
    fixed_stack: bool  # the stack may not grow into RAM that data leaves free
    max_buffers: int
    max_semaphores: int

    @property
    def name(self) -> str:
        """Tells this ABI from every other, as a cache key must."""
        return f"{self.runtime} {self.arch} {self.config.end:#x}"

    @property
    def unreserved(self) -> Region:
        """L1 for circular buffers, from the bottom, and tensors, from the top."""
        start = max(self.config.end, self.tensix.mailbox.end)
        return Region(start, self.chip.l1_size - start)

    def buffer_counters(self, index: int) -> tuple[int, int]:
        """The addresses of the pages pushed to, and popped from, circular buffer `index`.

        They are registers of a NoC stream, which a Tensix thread can write in order with its work.
        """
        stream, (pushed, popped) = STREAMS + index * STREAM_BYTES, self.chip.stream_counters
        return stream + pushed, stream + popped
