"""Tenstorrent's user-mode driver, the way to a card. Tried over ttsim, never on a card.

The driver loads ttsim into this process, so a simulator fault ends the process. To simulate, use
the `ttsim` back end.
"""

import itertools
import time
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from ttc.abi.native.commands import largest_grid
from ttc.chips.chip import Chip
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error
from ttc.runtime.backends.ttsim import find_library
from ttc.support import environment

_ARCHITECTURES = {"wormhole": "WORMHOLE_B0", "blackhole": "BLACKHOLE"}


class Umd:
    """The first card that is not open yet; or ttsim, when TT_METAL_SIMULATOR is set."""

    _open: ClassVar[WeakValueDictionary[int, "Umd"]] = WeakValueDictionary()

    def __init__(self, chip: Chip) -> None:
        try:
            import tt_umd
        except ImportError:
            help = "pip install tt-umd, which is ttc's `umd` extra"
            raise _refusal("the `umd` back end needs the tt-umd package", help) from None
        self.simulated = bool(environment.SIMULATOR.text)
        self._index = index = next(n for n in itertools.count() if n not in self._open)
        self._clock_hz = chip.clock_mhz * 1e6
        try:
            self._device: Any = (
                _open_simulator(tt_umd, chip) if self.simulated else _open_card(tt_umd, index)
            )
            _check_architecture(self._device, chip)
            self.largest_grid = chip.grid if self.simulated else _usable_grid(self._device, chip)
        except RuntimeError as error:
            cause = str(error).strip().partition("\n")[0]
            raise _refusal(f"tt-umd could not open the device: {cause}") from None
        self._open[index] = self

    def read(self, node: Coordinate, address: int, size: int) -> bytes:
        return bytes(self._device.noc_read(*node, address, size))

    def write(self, node: Coordinate, address: int, data: bytes) -> None:
        """Reads the last word back: nothing else keeps writes to two places in order."""
        if data:
            self._device.noc_write(*node, address, data)
            self._device.noc_read(*node, address + len(data) - 1 & ~3, 4)

    def advance(self, cycles: int) -> None:
        if not self.simulated:  # the driver clocks ttsim whenever it reads
            time.sleep(cycles / self._clock_hz)

    def close(self) -> None:
        self._device = None
        self._open.pop(self._index, None)


def _open_simulator(tt_umd: Any, chip: Chip) -> Any:
    library = find_library(chip)
    if not library.with_name("soc_descriptor.yaml").is_file():
        help = f"copy tt-metal's descriptor of {chip.family} there"
        raise _refusal(f"tt-umd needs a soc_descriptor.yaml beside {library}", help)
    return tt_umd.TTSimTTDevice.create(library, copy_sim_binary=True)  # a chip for each device


def _open_card(tt_umd: Any, index: int) -> Any:
    cards = tt_umd.PCIDevice.enumerate_devices()
    if index >= len(cards):
        message = f"there is no Tenstorrent card number {index}: tt-umd finds {len(cards)}"
        raise _refusal(message, "the `sim` back end needs no card")
    device = tt_umd.TTDevice.create(cards[index])
    device.init_tt_device()
    return device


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


def _refusal(message: str, help: str | None = None) -> Error:
    return Error(Diagnostic("E0801", message, help=help))
