"""Where things are on the NoC. A tile word is a coordinate as the interface's registers take it."""

from ttc.chips import mailbox, noc
from ttc.firmware.lib.hardware import CHIP, CORE
from ttc.lang.intrinsics import load_fixed

NETWORK = noc.noc_of(CHIP.name)
NOC = noc.NOC_OF_CORE.get(CORE, 0)
DRAM_TILES = mailbox.DRAM_TILES + NOC * mailbox.DRAM_TILES_BYTES
DRAM_BANKS = len(NETWORK.dram[NOC])


def own_tile() -> int:
    return load_fixed(mailbox.OWN_TILE)


def dram_tile(bank: int) -> int:
    return load_fixed(DRAM_TILES + 4 * bank)


def worker(x: int, y: int) -> tuple[int, int]:
    """The NoC coordinate of the core at logical (x, y)."""
    if NETWORK.gap_after:
        x += 2 * int(x >= NETWORK.gap_after)
    return x + NETWORK.origin[0], y + NETWORK.origin[1]


def tile_at(x: int, y: int) -> int:
    """The tile word of a NoC coordinate."""
    return (x + (y << 6)) << NETWORK.tile_shift


def coordinate(tile: int) -> tuple[int, int]:
    """The inverse of `tile_at`."""
    return tile >> NETWORK.tile_shift & 63, tile >> NETWORK.tile_shift + 6


def worker_tile(x: int, y: int) -> int:
    return tile_at(*worker(x, y))


def rectangle(first: int, last: int) -> int:
    """The tile word for a multicast between two corners. NoC 1 flows from the last to the first."""
    return first << 12 | last if NOC == 0 else last << 12 | first


def corners(tiles: int) -> tuple[int, int]:
    """The inverse of `rectangle`."""
    mask = 0xFFF << NETWORK.tile_shift
    start, end = tiles >> 12 & mask, tiles & mask
    return (start, end) if NOC == 0 else (end, start)
