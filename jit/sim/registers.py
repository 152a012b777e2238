"""A tile's memory map, and reading from it without side effects."""

from ttc.sim.compiled import WORD, native
from ttc.sim.state import BRISC, NCRISC, Core, Tile
from ttc.sim.streams import stream_count
from ttc.sim.violations import Illegal, Unmodelled

RAM = 0xFFB00000
SOFT_RESET = 0xFFB121B0
ALL_HELD = 0x47800
CLOCK_LOW, CLOCK_HIGH, CLOCK_LATCHED = 0xFFB121F0, 0xFFB121F4, 0xFFB121F8
RESET_PCS = 0xFFB12228  # Blackhole's six words, in the order of Wormhole's configuration words
DST_CLOCK_GATING = 0xFFB12240  # on Blackhole
NOCS, STREAMS, MOP_CONFIG = 0xFFB20000, 0xFFB40000, 0xFFB80000
TENSIX_REGISTERS, PUSH = 0xFFE00000, 0xFFE40000
DRAIN, MOP_DRAIN, SEMAPHORES = 0xFFE80004, 0xFFE80008, 0xFFE80020
MAILBOXES, CONFIG = 0xFFEC0000, 0xFFEF0000

# Within a NoC interface. Pairs are for Wormhole and Blackhole.
COMMAND_STRIDE, COMMAND_START, NODE_ID = (0x400, 0x800), (0x28, 0x40), (0x2C, 0x44)
LOGICAL_ID = (0x138, 0x148)
COUNTERS, WRITES_UNSENT = 0x200, 0x280
ATOMICS_DONE, WRITES_DONE, READS_DONE = 0, 1, 2
POSTED_ATOMICS_SENT, WRITES_SENT, POSTED_WRITES_SENT = 7, 10, 11
_MODELLED_COUNTERS = 0b110010000111


@native
def thread_of(core: Core) -> int:
    if core.index == BRISC or core.index == NCRISC:
        raise Illegal("only a TRISC can reach this register")
    return core.index - 1


@native
def _peek_noc(tile: Tile, address: int) -> int:
    noc, offset = tile.nocs[address >> 16 & 1], address & 0xFFFF
    if offset >> 6 == COUNTERS >> 6 and _MODELLED_COUNTERS >> (offset >> 2 & 15) & 1:
        return int(noc.counters[offset >> 2 & 15] & WORD)
    if offset == WRITES_UNSENT:
        return noc.writes.issued - noc.writes.landed
    if offset == NODE_ID[tile.blackhole]:
        return noc.node_id
    if offset == LOGICAL_ID[tile.blackhole]:
        return tile.translated
    buffer, offset = divmod(offset, COMMAND_STRIDE[tile.blackhole])
    if buffer > 3 or offset > COMMAND_START[tile.blackhole]:
        raise Unmodelled("this NoC register")
    return 0 if offset == COMMAND_START[tile.blackhole] else int(noc.commands[buffer, offset >> 2])


@native
def peek(tile: Tile, core: Core, address: int) -> int:
    """The word that a core sees at an address that others can change."""
    if address < tile.l1_size:
        return int(tile.l1_words[address >> 2] & WORD)
    if STREAMS <= address < MOP_CONFIG:
        return int(tile.streams[address >> 12 & 63, stream_count(tile, address)])
    if NOCS <= address < STREAMS:
        return _peek_noc(tile, address)
    if SEMAPHORES <= address < SEMAPHORES + 32:
        thread_of(core)
        return tile.tensix.semaphores[address >> 2 & 7].value
    if TENSIX_REGISTERS <= address < TENSIX_REGISTERS + 256:
        return int(tile.tensix.threads[thread_of(core)].registers[address >> 2 & 63])
    if CONFIG <= address < CONFIG + 1024 and core.index != NCRISC:
        return int(tile.tensix.config_words[address >> 2 & 255])
    if address == SOFT_RESET:
        return tile.reset
    if address < RAM + 0x10000:
        raise Illegal("a load from an address where there is no memory")
    raise Unmodelled("a load from this register")
