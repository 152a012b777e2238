"""wolfpine, an outside simulator from PyPI, as a back end. It is slow: keep its tests small."""

from framework.device.blackhole import Blackhole
from framework.device.wormhole import Wormhole


class Wolfpine:
    """A worker tile comes into being when the host first touches it."""

    def __init__(self, chip):
        self._is_wormhole = chip.family == "wormhole"
        model = Wormhole if self._is_wormhole else Blackhole
        self._device = model(noc_translation=True)
        self._device.reset()
        self._names = _wormhole_names() if self._is_wormhole else _blackhole_names(self._device)

    def read(self, tile, address, size):
        return bytes(self._device.read(self._name(tile), address, size))

    def write(self, tile, address, data):
        self._device.write(self._name(tile), address, bytes(data))

    def advance(self, cycles):
        self._device.run(min(cycles, 500))  # so that little is simulated after a kernel's end

    def close(self):
        self._device.shutdown()

    def _name(self, tile):
        """wolfpine's host interface has coordinates of its own."""
        name = self._names.get(tile, tile)
        if name not in self._device.tile_directory:
            self._device.add_tensix_tile(name)
            self._device.reset_tile(name)
        return name


def _wormhole_names():
    workers = [(x, y) for x in range(18, 26) for y in range(16, 26)]
    names = {Wormhole.translated_coord_from_unified_worker(name): name for name in workers}
    channels = zip(
        Wormhole.DRAM_CHANNEL_UNIFIED_COORDS,
        Wormhole.DRAM_CHANNEL_PHYSICAL_NOC0_COORDS,
        strict=True,
    )
    names |= {tile: name for name, tiles in channels for tile in tiles}
    for tile in Wormhole.all_eth_physical_coords():
        translated = Wormhole.translated_coord_from_eth_physical(tile)
        names[translated] = Wormhole.eth_unified_coord_from_physical(tile)
    return names


def _blackhole_names(device):
    profile = device.profile
    channels = zip(
        profile.dram_channel_unified_coords, profile.dram_channel_translated_coords, strict=True
    )
    return {tile: name for name, tiles in channels for tile in tiles}
