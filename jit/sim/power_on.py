"""A chip's tables, and the state in which its tiles start."""

from typing import cast

import numpy as np

from ttc.chips.chip import Chip as ChipFacts
from ttc.sim.compiled import WORD, Ints
from ttc.sim.registers import ALL_HELD
from ttc.sim.state import CORE_NAMES, DRAM_BANK, MAX_L1, Chip
from ttc.sim.tensix.config_map import fill_config_words, fill_thread_words
from ttc.sim.tensix.encodings import fill_encodings
from ttc.sim.tensix.vector import CONSTANTS
from ttc.sim.timing import NEVER
from ttc.sim.topology import Topology, place


def power_on(chip: Chip, facts: ChipFacts, grid: Topology) -> None:
    """Fills in a chip whose memory is all zero."""
    blackhole = facts.family == "blackhole"
    chip.width, chip.height, chip.dram_size = grid.width, grid.height, grid.bank_size
    chip.next_at[:], chip.endpoints[:] = NEVER, -1
    endpoints = {worker: index for index, worker in enumerate(grid.workers)}
    endpoints |= {tile: DRAM_BANK + bank for tile, bank in grid.banks.items()}
    for noc, routes in enumerate(grid.routes):
        chip.places[noc, [*routes]] = [*routes.values()]
        chip.endpoints[noc, [*routes]] = [endpoints.get(to, -1) for to in routes.values()]
    fill_encodings(chip.encodings, blackhole)
    fill_config_words(chip.config_words, blackhole)
    fill_thread_words(chip.thread_words, blackhole)
    _fill_tiles(chip, facts, grid, slice(len(grid.workers)))


def reset_tile(chip: Chip, facts: ChipFacts, grid: Topology, index: int) -> None:
    """Forgets all but a tile's L1, so that one which a fault has wedged can be used again."""
    chosen = slice(index, index + 1)
    cast(Ints, chip.tiles)[chosen].view(np.int8)[:-MAX_L1] = 0
    _fill_tiles(chip, facts, grid, chosen)


def _fill_tiles(chip: Chip, facts: ChipFacts, grid: Topology, chosen: slice) -> None:
    tiles, places = cast(Ints, chip.tiles)[chosen], np.array(grid.workers[chosen])
    translated = {to: name for name, to in sorted(grid.routes[0].items())}
    tiles["index"], tiles["place"] = range(len(grid.workers))[chosen], places
    tiles["translated"] = [translated[worker] for worker in grid.workers[chosen]]
    tiles["blackhole"], tiles["l1_size"] = facts.family == "blackhole", facts.l1_size
    tiles["reset"] = ALL_HELD

    extent, corner = grid.width << 12 | grid.height << 19, place(grid.width - 1, grid.height - 1)
    tiles["nocs"]["node_id"][:, 0] = places | extent | 1 << 28
    tiles["nocs"]["node_id"][:, 1] = corner - places | extent
    tiles["cores"]["index"] = range(len(CORE_NAMES))
    tiles["cores"]["ram_size"] = [facts.private_ram[name] for name in CORE_NAMES]

    tensix = tiles["tensix"]
    tensix["predicated"], tensix["flags"] = 1, WORD
    lanes = tensix["lanes"].view(np.uint32)
    lanes[:, 15] = range(0, 64, 2)
    for register, value in CONSTANTS.items():
        lanes[:, register] = value
