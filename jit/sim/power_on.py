"""A chip's tables, and the state in which its cores start."""

from typing import cast

import numpy as np

from ttc.chips.chip import Chip as ChipFacts
from ttc.chips.ethernet import ETHERNET
from ttc.sim.compiled import WORD, Ints, layout
from ttc.sim.ethernet.control import fill_port
from ttc.sim.ethernet.state import Port
from ttc.sim.families import FAMILIES
from ttc.sim.registers import ALL_HELD, RAM
from ttc.sim.state import DRAM_BANK, FIRST_ETHERNET, MAX_L1, NEVER, RISC_NAMES, Chip
from ttc.sim.strict.state import TRAITS
from ttc.sim.tensix.config_map import fill_config_words, fill_thread_words
from ttc.sim.tensix.encodings import fill_encodings
from ttc.sim.tensix.vector import CONSTANTS
from ttc.sim.topology import Topology, packed

_PORT_BYTES = layout(Port).itemsize


def power_on(chip: Chip, facts: ChipFacts, grid: Topology) -> None:
    """Fills in a chip whose memory is all zero."""
    blackhole = facts.family == "blackhole"
    chip.width, chip.height, chip.dram_size = grid.width, grid.height, grid.bank_size
    chip.channel_size, chip.timing = grid.channel_size, facts.timing
    chip.next_at[:], chip.endpoints[:] = NEVER, -1
    chip.workers, chip.worker_l1_size = len(grid.workers), facts.l1_size
    endpoints = {node: index for index, node in enumerate(grid.workers + grid.ethernet)}
    chip.core_count = len(endpoints)
    endpoints |= {node: DRAM_BANK + bank for node, bank in grid.banks.items()}
    for noc, routes in enumerate(grid.routes):
        chip.physical[noc, [*routes]] = [*routes.values()]
        chip.endpoints[noc, [*routes]] = [endpoints.get(to, -1) for to in routes.values()]
    fill_encodings(chip.encodings, facts.family)
    fill_config_words(chip.config_words, blackhole)
    fill_thread_words(chip.thread_words, blackhole)
    _fill_workers(chip, facts, grid, slice(0, chip.workers))
    _fill_ethernet(chip, facts, grid, slice(chip.workers, chip.core_count))
    for core in chip.cores[chip.workers : chip.core_count]:
        fill_port(core, ETHERNET[facts.family])


def reset_core(chip: Chip, facts: ChipFacts, grid: Topology, index: int) -> None:
    """Forgets all but a core's L1 and port, so that one which a fault has wedged can run again."""
    chosen = slice(index, index + 1)
    cast(Ints, chip.cores)[chosen].view(np.int8)[_PORT_BYTES:-MAX_L1] = 0
    (_fill_workers if index < chip.workers else _fill_ethernet)(chip, facts, grid, chosen)


def _fill_cores(chip: Chip, facts: ChipFacts, grid: Topology, chosen: slice) -> Ints:
    """What cores of both kinds have."""
    cores, nodes = cast(Ints, chip.cores)[chosen], np.array((grid.workers + grid.ethernet)[chosen])
    translated = {to: name for name, to in sorted(grid.routes[0].items())}
    cores["index"], cores["physical"] = range(chosen.start, chosen.stop), nodes
    cores["translated"] = [translated[node] for node in nodes.tolist()]
    cores["strict"]["on"], cores["strict"]["traits"] = chip.strict, TRAITS[facts.family]
    cores["family"], cores["timing"] = FAMILIES[facts.family], facts.timing
    extent, corner = grid.width << 12 | grid.height << 19, packed(grid.width - 1, grid.height - 1)
    cores["nocs"]["node_id"][:, 0] = nodes | extent | 1 << 28
    cores["nocs"]["node_id"][:, 1] = corner - nodes | extent
    return cores


def _fill_ethernet(chip: Chip, facts: ChipFacts, grid: Topology, chosen: slice) -> None:
    cores, ethernet = _fill_cores(chip, facts, grid, chosen), ETHERNET[facts.family]
    cores["is_ethernet"], cores["takes_launches"], cores["l1_size"] = True, True, ethernet.l1_size
    cores["strict"]["eviction"] = ethernet.eviction_instructions
    start = max(RAM, *(region.end for region in ethernet.reserved))
    riscs = cores["riscs"][:, 0]
    riscs["owner"] = cores["index"] - chip.workers + FIRST_ETHERNET
    riscs["ram_start"], riscs["ram_size"] = start, RAM + ethernet.private_ram - start
    riscs["cache_size"] = ethernet.instruction_cache


def _fill_workers(chip: Chip, facts: ChipFacts, grid: Topology, chosen: slice) -> None:
    cores = _fill_cores(chip, facts, grid, chosen)
    cores["l1_size"], cores["reset"] = facts.l1_size, ALL_HELD
    right, bottom = facts.noc.worker(facts.grid[0] - 1, facts.grid[1] - 1)
    cores["takes_launches"] = (cores["translated"] % 64 <= right) & (
        cores["translated"] // 64 <= bottom
    )
    riscs = cores["riscs"]
    riscs["index"] = riscs["owner"] = range(len(RISC_NAMES))
    riscs["ram_start"], riscs["ram_size"] = RAM, [facts.private_ram[name] for name in RISC_NAMES]
    large, small = facts.timing.instruction_cache, facts.timing.small_instruction_cache
    riscs["cache_size"] = large, large, small, large, small

    tensix = cores["tensix"]
    tensix["predicated"], tensix["flags"] = 1, WORD
    lanes = tensix["lanes"].view(np.uint32)
    lanes[:, 15] = range(0, 64, 2)
    for register, value in CONSTANTS.items():
        lanes[:, register] = value
