"""Tenstorrent's user-mode driver, the way to a card. Tried over ttsim, never on a card.

The driver loads ttsim into this process, so a simulator fault ends the process. To simulate, use
the `ttsim` back end.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ttc.abi.native.commands import largest_grid
from ttc.chips.chip import Chip
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.runtime.backend import Unreachable
from ttc.runtime.backends.process import OwningProcess
from ttc.runtime.backends.ttsim import find_library
from ttc.support import environment

_ARCHITECTURES = {"wormhole": "WORMHOLE_B0", "blackhole": "BLACKHOLE"}
_GO_BUSY, _GO_IDLE = 0x52, 0x54  # messages to the card's ARC processor, which sets the clock
_CLOCK_POLLS, _CLOCK_POLL_SECONDS = 50, 0.01
_CHIP_IN_USE = 20  # among the kernel driver's locks


class Umd:
    """The first card that no process has open; or ttsim, when TT_METAL_SIMULATOR is set."""

    def __init__(self, chip: Chip) -> None:
        try:
            import tt_umd
        except ImportError:
            help = "pip install tt-umd, which is ttc's `umd` extra"
            raise _refusal("the `umd` back end needs the tt-umd package", help) from None
        self.simulated = bool(environment.SIMULATOR.text)
        self._errors = RuntimeError, tt_umd.error.UmdBaseException, tt_umd.SigbusError
        self._process = OwningProcess()
        self.chip = chip
        try:
            with ExitStack() as held:
                opened = (
                    _open_simulator(tt_umd, chip) if self.simulated else _open_card(tt_umd, held)
                )
                self._device: Any = opened
                _check_architecture(opened, chip)
                if not self.simulated:
                    grid = _usable_grid(opened, chip)
                    held.callback(_go_idle, opened, self._errors)
                    self.chip = chip._replace(grid=grid, clock_mhz=_go_busy(opened, chip))
                self._release = self._process.on_close(self, held.pop_all().close)
        except self._errors as error:
            raise _refusal(f"tt-umd could not open the device: {_cause(error)}") from None

    def read(self, node: Coordinate, address: int, size: int) -> bytes:
        """Through the driver's window on the NoC."""
        with self._reaching(node):
            return bytes(self._device.noc_read(*node, address, size))

    def write(self, node: Coordinate, address: int, data: bytes) -> None:
        """Reads the last word back: nothing else keeps writes to two places in order."""
        if data:
            with self._reaching(node):
                self._device.noc_write(*node, address, data)
                self._device.noc_read(*node, address + len(data) - 1 & ~3, 4)

    def advance(self, cycles: int) -> None:
        """A card runs by itself, so this only waits."""
        if not self.simulated:  # the driver clocks ttsim whenever it reads
            time.sleep(cycles / self.chip.clock_mhz / 1e6)

    def close(self) -> None:
        """Put the card back on its idle clock, and unlock it."""
        self._release()
        self._device = None

    @contextmanager
    def _reaching(self, node: Coordinate) -> Iterator[None]:
        self._process.check()
        try:
            yield
        except self._errors as error:
            message = f"tt-umd cannot reach the node {node}: {_cause(error)}"
            help = "the NoC may have hung: reset the card with `tt-smi -r`"
            raise Unreachable(Diagnostic("E0827", message, help=help), ExitStatus.FAULT) from None


def _open_simulator(tt_umd: Any, chip: Chip) -> Any:
    library = find_library(chip)
    if not library.with_name("soc_descriptor.yaml").is_file():
        help = f"copy tt-metal's descriptor of {chip.family} there"
        raise _refusal(f"tt-umd needs a soc_descriptor.yaml beside {library}", help)
    return tt_umd.TTSimTTDevice.create(library, copy_sim_binary=True)  # a chip for each device


def _open_card(tt_umd: Any, held: ExitStack) -> Any:
    cards = tt_umd.PCIDevice.enumerate_devices()
    for number in cards:
        if _lock(tt_umd, number, held):
            device = tt_umd.TTDevice.create(number)
            device.init_tt_device()
            return device
    if cards:
        help = "close the devices that this process has open, or wait for the job that has them"
        raise _refusal(f"every Tenstorrent card is in use: tt-umd finds {len(cards)}", help)
    raise _refusal("there is no Tenstorrent card: tt-umd finds 0", "the `sim` back end needs none")


def _lock(tt_umd: Any, number: int, held: ExitStack) -> bool:
    """Take both halves of the lock that tt-metal holds while it has a card, if they are free."""
    halves = tt_umd.RobustMutex(f"CHIP_IN_USE_{number}_PCIe"), tt_umd.KmdMutex(number, _CHIP_IN_USE)
    with ExitStack() as taken:
        for mutex in halves:
            if mutex.probe_lock() is not None:
                return False
            taken.callback(mutex.unlock)
        held.push(taken.pop_all())
    return True


def _go_busy(card: Any, chip: Chip) -> int:
    """Leave the idle clock. Gives the MHz that the card reaches, which a hot one keeps lower."""
    if status := card.arc_msg(_GO_BUSY, args=[])[0]:
        raise _refusal(f"the card will not leave its idle clock: its firmware answers {status:#x}")
    telemetry = card.get_firmware_info_provider()
    for _ in range(_CLOCK_POLLS):
        if (mhz := telemetry.get_aiclk() or chip.clock_mhz) >= chip.clock_mhz:
            break
        time.sleep(_CLOCK_POLL_SECONDS)
    return int(mhz)


def _go_idle(card: Any, errors: tuple[type[Exception], ...]) -> None:
    with suppress(*errors):  # a hung card needs a reset, which does the same
        card.arc_msg(_GO_IDLE, args=[])


def _check_architecture(device: Any, chip: Chip) -> None:
    if (found := device.get_arch().name) != _ARCHITECTURES.get(chip.family):
        raise _refusal(f"the device is a {found}, not a {chip.family}", "give its `arch`")


def _usable_grid(card: Any, chip: Chip) -> Coordinate:
    info = card.get_chip_info()
    if not info.noc_translation_enabled:
        message = "this card does not translate NoC coordinates, and kernels count on it"
        raise _refusal(message, "update the card's firmware with tt-flash")
    if info.harvesting_masks.dram_harvesting_mask:
        message = "a DRAM bank of this card is harvested, and ttc spreads tensors over all of them"
        raise _refusal(message, "use a card that has every bank, such as a p150")
    return largest_grid(chip, info.harvesting_masks.tensix_harvesting_mask.bit_count())


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _refusal(message: str, help: str | None = None) -> Error:
    return Error(Diagnostic("E0801", message, help=help))
