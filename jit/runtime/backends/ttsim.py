"""Tenstorrent's simulator as a back end: one chip, or the linked chips of a multi-chip build."""

import re
from pathlib import Path

from ttc.chips.chip import Chip
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.runtime.backend import DEFAULT_TIMEOUT, Unreachable
from ttc.runtime.backends import ttsim_child as wire
from ttc.runtime.backends.ttsim_process import LIBRARY_HELP, Simulation
from ttc.runtime.discovery import find_links
from ttc.support import environment

_BUILDS = {
    "wormhole": {1: "libttsim_wh.so", 2: "libttsim_wh_x2.so", 8: "libttsim_wh_x8.so"},
    "blackhole": {1: "libttsim_bh.so", 2: "libttsim_bh_x2.so", 4: "libttsim_bh_x4.so"},
}
_BUILD_NAME = re.compile(r"libttsim_[a-z]+(_x\d+)?\.so")


def find_library(chip: Chip, count: int = 1) -> Path:
    """The build of `count` such chips: what TT_METAL_SIMULATOR names, or one in its folder."""
    given = environment.SIMULATOR.text
    if not given:
        raise Error(Diagnostic("E0801", "TT_METAL_SIMULATOR is not set", help=LIBRARY_HELP))
    if chip.family not in _BUILDS:
        raise Error(Diagnostic("E0801", f"ttsim does not simulate {chip.family}"))
    builds, path = _BUILDS[chip.family], Path(given).absolute()
    if count not in builds:
        counts = " or ".join(str(each) for each in builds if each > 1)
        help = f"ask for {counts} chips, or use the `sim` back end"
        raise Error(Diagnostic("E0801", f"ttsim has no build of {count} {chip.family}s", help=help))
    wanted = (path if path.is_dir() else path.parent) / builds[count]
    if count == 1:  # the first chip of a larger build will do
        is_other = bool(_BUILD_NAME.fullmatch(path.name)) and path.name not in builds.values()
    else:
        is_other = bool(_BUILD_NAME.fullmatch(path.name)) or wanted.is_file()
    if path.is_dir() or is_other:
        path = wanted
    if not path.is_file():
        help = LIBRARY_HELP if count == 1 else f"put ttsim's build of {count} chips there"
        raise Error(Diagnostic("E0801", f"there is no ttsim library at {path}", help=help))
    return path


class TtsimChip:
    """One chip of a simulation. An access to one that is off PCI lets clocks pass."""

    def __init__(self, simulation: Simulation, number: int) -> None:
        self._simulation, self._number = simulation, number

    def read(self, node: Coordinate, address: int, size: int) -> bytes:
        """Sends the writes that were held back first."""
        is_far = self._number >= self._simulation.chips_on_pci
        operation = self._access(wire.READ, node, address, size)
        return self._simulation.ask(operation, changes_state=is_far)

    def write(self, node: Coordinate, address: int, data: bytes) -> None:
        """Held back until the next read or advance."""
        self._simulation.post(self._access(wire.WRITE, node, address, len(data)) + data)

    def advance(self, cycles: int) -> None:
        """Exactly this many clocks, on every chip."""
        operation = wire.OPERATION.pack(wire.CLOCK, 0, 0, 0, cycles, 0)
        self._simulation.ask(operation, changes_state=True)

    def close(self) -> None:
        """End the simulation, for every chip."""
        self._simulation.close()

    def _access(self, kind: int, node: Coordinate, address: int, size: int) -> bytes:
        if reason := self._simulation.lost.get(self._number):
            raise Unreachable(reason, ExitStatus.FAULT)
        return wire.OPERATION.pack(kind, self._number, *node, size, address)


class Ttsim(TtsimChip):
    """A lone chip. `timeout` is the wall time in seconds that one call of `advance` may take."""

    def __init__(self, chip: Chip, timeout: float = DEFAULT_TIMEOUT) -> None:
        super().__init__(Simulation(find_library(chip), chip.family, timeout), 0)


class TtsimMesh:
    """The `chips` of a multi-chip build: those on PCI, and then those that are a link away."""

    def __init__(self, chip: Chip, count: int, timeout: float = DEFAULT_TIMEOUT) -> None:
        library = find_library(chip, count)
        simulation = Simulation(library, chip.family, timeout)
        on_pci = [TtsimChip(simulation, number) for number in range(simulation.chips_on_pci)]
        ends = [(near, end) for near, each in enumerate(on_pci) for end in find_links(chip, each)]
        reached = {end.chip for _, end in ends}
        for near, end in ends:
            if end.peer_chip not in reached:
                reached.add(end.peer_chip)
                x, y = end.peer_chip
                simulation.add_far_chip(near, end.node, (x, y))
        if simulation.chips != count:
            simulation.close()
            message = f"{library} does not simulate {count} chips, but {simulation.chips}"
            help = f"put {_BUILDS[chip.family][count]} beside it"
            raise Error(Diagnostic("E0801", message, help=help))
        self.chips = tuple(TtsimChip(simulation, number) for number in range(count))
