"""One core under ttc's firmware, as the host boots it, gives it a launch and stops it."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable

from ttc.abi.native import ethernet, mailbox
from ttc.chips.chip import SOFT_RESET, TENSIX_RISCS, Chip, firmware_of
from ttc.chips.ethernet import ETHERNET
from ttc.chips.noc import Coordinate
from ttc.observe.watcher import CoreState
from ttc.runtime.backend import Backend
from ttc.runtime.launch import Launch
from ttc.runtime.program import Write

Firmware = Callable[[str], list[Write]]
"""Gives the writes that load the firmware of a name."""

_HOLD_ALL, _RELEASE_BRISC = 0x47800, 0x47000
_WORD = struct.Struct("<I")
_STATE_BYTES = mailbox.REPORTS + mailbox.REPORTS_BYTES - mailbox.RUN


class Core(ABC):
    """Every kind of core has the same mailbox, which starts `base` bytes further on."""

    def __init__(
        self,
        backend: Backend,
        chip: Chip,
        place: mailbox.Place,
        logical: Coordinate,
        node: Coordinate,
        riscs: tuple[str, ...],
    ) -> None:
        self.backend, self.chip, self.place = backend, chip, place
        self.logical, self.node, self.riscs = logical, node, riscs
        self.base = mailbox.base(riscs[0])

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

    def __init__(self, backend: Backend, chip: Chip, place: mailbox.Place, at: Coordinate) -> None:
        super().__init__(backend, chip, place, at, chip.noc.worker(*at), TENSIX_RISCS)

    def __str__(self) -> str:
        return f"core {self.logical}"

    def boot(self, firmware: Firmware) -> None:
        """Release BRISC alone, which starts the other four."""
        self.stop()
        for risc in self.riscs:
            self.load(firmware(risc))
        block = mailbox.boot_block(self.chip, self.logical, self.node, self.place)
        self.load([(mailbox.RUN, block)])
        self.write_word(SOFT_RESET, _RELEASE_BRISC)

    def stop(self) -> None:
        """Hold all five RISCs in reset."""
        self.write_word(SOFT_RESET, _HOLD_ALL)


class EthernetCore(Core):
    """The core at one end of a link. As in tt-metal, its logical coordinate is (0, its number)."""

    def __init__(
        self, backend: Backend, chip: Chip, place: mailbox.Place, risc: str, node: Coordinate
    ) -> None:
        number = ETHERNET[chip.family].nodes.index(node)
        super().__init__(backend, chip, place, (0, number), node, (risc,))
        self.risc = risc
        self._control_at_boot = 0

    def __str__(self) -> str:
        return f"Ethernet core {self.logical[1]} of chip {self.place.chip}"

    def boot(self, firmware: Firmware) -> None:
        """Beside the base firmware, which keeps running."""
        self._control_at_boot = control = self._control()
        text = firmware(firmware_of(self.risc))
        self.load(ethernet.boot_writes(self.chip, self.place, self.risc, text, control))

    def stop(self) -> None:
        """Ask it to. A RISC that the base firmware shares leaves at its next yield."""
        self.load(ethernet.stop_writes(self.chip, self._control_at_boot))

    def force_stop(self) -> None:
        """Take back from a thread that never yields the word that started it. Only `sim` stops a
        core for that; silicon would need a reset of the board."""
        if not ethernet.has_stopped(self.chip, self._control()):
            self.write_word(ethernet.control_address(self.chip), self._control_at_boot)

    def _control(self) -> int:
        return int.from_bytes(self.read(ethernet.control_address(self.chip), 4), "little")
