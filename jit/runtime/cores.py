"""One core under ttc's firmware, as the host boots it, gives it a launch and stops it."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping

from ttc.abi.model import Abi
from ttc.abi.native import mailbox
from ttc.chips.chip import SOFT_RESET, TENSIX_RISCS
from ttc.chips.noc import Coordinate
from ttc.observe.watcher import CoreState
from ttc.runtime.backend import Backend
from ttc.runtime.launch import Launch
from ttc.runtime.program import Write

Firmware = Mapping[str, list[Write]]
"""What loads each RISC's firmware."""

_HOLD_ALL, _RELEASE_BRISC = 0x47800, 0x47000
_WORD = struct.Struct("<I")
_STATE_BYTES = mailbox.REPORTS + mailbox.REPORTS_BYTES - mailbox.RUN


class Core(ABC):
    """Every kind of core has the same mailbox, which starts `base` bytes further on."""

    base = 0
    riscs: tuple[str, ...]

    def __init__(self, backend: Backend, abi: Abi, logical: Coordinate, node: Coordinate) -> None:
        self.backend, self.abi, self.logical, self.node = backend, abi, logical, node

    @abstractmethod
    def boot(self, firmware: Firmware) -> None:
        """Load and start the firmware. The core is ready when it `is_idle`."""

    @abstractmethod
    def stop(self) -> None:
        """End the firmware and any kernel. The memory is kept, and the core can boot again."""

    def read(self, address: int, size: int) -> bytes:
        """From its L1, or one of its registers."""
        return self.backend.read(self.node, address, size)

    def write_word(self, address: int, value: int) -> None:
        """To its L1, or one of its registers."""
        self.backend.write(self.node, address, _WORD.pack(value))

    def load(self, writes: list[Write]) -> None:
        """Write to L1."""
        for address, data in writes:
            self.backend.write(self.node, address, data)

    def go(self) -> None:
        """Start the launch that has been loaded."""
        self.write_word(self.base + mailbox.RUN, mailbox.GO)

    @property
    def is_idle(self) -> bool:
        """Whether its firmware waits for a launch."""
        return self.read(self.base + mailbox.RUN, 4) == _WORD.pack(mailbox.IDLE)

    def state(self, launch: Launch) -> CoreState:
        """What its mailbox says of the RISCs that have work in `launch`."""
        data = self.read(self.base + mailbox.RUN, _STATE_BYTES)
        running = _WORD.unpack_from(data)[0] != mailbox.IDLE
        raw, riscs = data[mailbox.REPORTS - mailbox.RUN :], launch.program.kernels
        reports = {risc: mailbox.read_report(raw, risc) for risc in riscs if risc in self.riscs}
        return CoreState(self.logical, self.node, running, reports)


class Worker(Core):
    """A Tensix core."""

    riscs = TENSIX_RISCS

    def boot(self, firmware: Firmware) -> None:
        """Release BRISC alone, which starts the other four."""
        self.stop()
        for risc in self.riscs:
            self.load(firmware[risc])
        self.load([(mailbox.RUN, mailbox.boot_block(self.abi.chip, self.logical, self.node))])
        self.write_word(SOFT_RESET, _RELEASE_BRISC)

    def stop(self) -> None:
        """Hold all five RISCs in reset."""
        self.write_word(SOFT_RESET, _HOLD_ALL)
