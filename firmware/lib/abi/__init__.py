"""The one place where device code learns of its host's conventions. Each ABI has a module here."""

from typing import Protocol

from ttc.firmware.lib.abi import native
from ttc.lang.intrinsics import TARGET, refuse


class Host(Protocol):
    """What each of those modules offers. Addresses are in this core's L1."""

    DRAM_BANKS: int
    ZEROS: int  # a source of zeros for the NoC
    ZEROS_BYTES: int
    SCRATCH: int  # a word of this RISC's own
    FAULT_DETAIL: int  # two words, for the values in a failed check's message
    LOWEST_NOC_ADDRESS: int

    # Which of the NoC interface's four command buffers takes each kind of request.
    READ_BUFFER: int
    WRITE_BUFFER: int
    ATOMIC_BUFFER: int
    MULTICAST_BUFFER: int

    # This RISC's counts of requests: what the interface's counters will read when all is done.
    READS_ISSUED: int
    WRITES_ISSUED: int
    ATOMICS_ISSUED: int
    ATOMIC_REPLY: int
    INLINE_WORDS: int  # four, so that a one-word write finds a source of any alignment

    def argument_address(self, offset: int) -> int:
        """Of the argument that has `offset` bytes of others before it."""

    def semaphore_address(self, index: int) -> int:
        """The same on every core of the launch."""

    def may_be_written(self, address: int, size: int) -> bool:
        """Whether these bytes are a kernel's to change."""

    def core(self) -> tuple[int, int]:
        """This core's logical (x, y)."""

    def core_number(self) -> int:
        """In the grid of this launch, row by row."""

    def grid(self) -> tuple[int, int]:
        """The columns and rows of this launch."""

    def grid_cores(self) -> int:
        """How many cores this launch runs on."""

    def device_grid(self) -> tuple[int, int]:
        """The columns and rows over which L1 is interleaved."""

    def own_node(self) -> int:
        """This core's node word."""

    def dram_node(self, bank: int) -> int:
        """The node word of a DRAM bank, on this RISC's NoC."""

    def print_word(self, word: int) -> None:
        """Send one word of a `print` to the host."""


def _host(runtime: str) -> Host:
    if runtime == "native":
        return native
    refuse("E0699", f"the device library has no module for the runtime `{runtime}`")


host = _host(TARGET.abi.runtime)
