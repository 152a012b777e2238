"""The one place where device code learns of its host's conventions. Each ABI has a module here."""

from typing import Protocol

from ttc.firmware.lib.abi import metal, native
from ttc.lang.intrinsics import TARGET, refuse


class Host(Protocol):
    """What each of those modules offers. Addresses are in this core's L1."""

    DRAM_BANKS: int
    ZEROS_BYTES: int
    SCRATCH: int  # a word of this RISC's own
    FAULT_DETAIL: int  # two words, for the values in a failed check's message
    LOWEST_NOC_ADDRESS: int

    SHUFFLES_L1: bool  # interleaving takes the cores in the order of `l1_bank`, not row by row
    PADS_ROWS: bool  # a row-major tensor is stored padded to whole tiles
    TRISCS_STOP_TOGETHER: bool  # a TRISC may leave the kernel only where all three do
    ATOMIC_REPLY: int
    INLINE_WORDS: int  # four, so that a one-word write finds a source of any alignment

    def argument_address(self, offset: int) -> int:
        """Of the argument that has `offset` bytes of others before it."""

    def semaphore_address(self, index: int) -> int:
        """The same on every core of the launch."""

    def zeros(self) -> int:
        """The address of ZEROS_BYTES zeros, as a source for the NoC."""

    def is_stopping(self) -> bool:
        """Whether the launch has failed, so that a wait for another core must end."""

    def stop_point(self) -> None:
        """In a data mover's wait for another thread: leave the kernel if the launch has failed."""

    def end_wait(self) -> None:
        """After a wait that has either of those two, whether or not it had to wait."""

    def stop_together(self) -> None:
        """The same, for all three TRISCs at once."""

    def may_be_written(self, address: int, size: int) -> bool:
        """Whether these bytes of a worker are a kernel's to change."""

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

    def dram_bank(self, bank: int, noc: int) -> tuple[int, int]:
        """Its node word on that NoC, and the offset that its addresses take."""

    def l1_bank(self, bank: int) -> tuple[int, int]:
        """The same, of L1 that is interleaved over the device's whole grid."""

    def command_buffer(self, noc: int, request: str) -> int:
        """Which of an interface's four takes this kind of `Request`."""

    def issued(self, noc: int, request: str) -> int:
        """The address of what the interface's count of responses will be when all is done."""

    def borrow_noc(self, request: str) -> None:
        """Run once, before this thread sends such a request on the other thread's NoC."""

    def print_word(self, word: int) -> None:
        """Send one word of a `print` to the host."""


def _host(runtime: str) -> Host:
    if runtime == "native":
        return native
    if runtime == "metal":
        return metal
    refuse("E0699", f"the device library has no module for the runtime `{runtime}`")


host = _host(TARGET.abi.runtime)
