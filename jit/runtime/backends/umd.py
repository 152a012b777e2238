"""Tenstorrent's user-mode driver, the way to a card. Tried over ttsim, never on a card.

The driver loads ttsim into this process, so a simulator fault ends the process. To simulate, use
the `ttsim` back end.
"""

import itertools
import os
import time
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from ttc.chips.chip import Chip
from ttc.diagnostics import Diagnostic, Error
from ttc.runtime.backend import Coordinate
from ttc.runtime.backends.ttsim import find_library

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
        self.simulated = bool(os.environ.get("TT_METAL_SIMULATOR"))
        self._index = index = next(n for n in itertools.count() if n not in self._open)
        self._clock_hz = chip.clock_mhz * 1e6
        try:
            self._device: Any = (
                _open_simulator(tt_umd, chip) if self.simulated else _open_card(tt_umd, index)
            )
        except RuntimeError as error:
            cause = str(error).strip().partition("\n")[0]
            raise _refusal(f"tt-umd could not open the device: {cause}") from None
        found = self._device.get_arch().name
        if found != _ARCHITECTURES[chip.family]:
            raise _refusal(f"the device is a {found}, not a {chip.family}", "give its `arch`")
        self._open[index] = self

    def read(self, tile: Coordinate, address: int, size: int) -> bytes:
        return bytes(self._device.noc_read(*tile, address, size))

    def write(self, tile: Coordinate, address: int, data: bytes) -> None:
        self._device.noc_write(*tile, address, data)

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


def _refusal(message: str, help: str | None = None) -> Error:
    return Error(Diagnostic("E0801", message, help=help))
