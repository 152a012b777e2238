"""A core's memory map, and reading from it without side effects."""

from ttc.chips.ethernet import TX_COMMAND
from ttc.sim.compiled import WORD, native
from ttc.sim.state import BRISC, NCRISC, Core, Risc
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

# Within a NoC interface.
COUNTERS, WRITES_UNSENT = 0x200, 0x280
ATOMICS_DONE, WRITES_DONE, READS_DONE = 0, 1, 2
POSTED_ATOMICS_SENT, WRITES_SENT, POSTED_WRITES_SENT = 7, 10, 11
_MODELLED_COUNTERS = 0b110010000111


@native
def thread_of(risc: Risc) -> int:
    """The Tensix thread that a TRISC feeds."""
    if risc.index == BRISC or risc.index == NCRISC:
        raise Illegal("only a TRISC can reach this register")
    return risc.index - 1


@native
def _peek_noc(core: Core, address: int) -> int:
    noc, offset = core.nocs[address >> 16 & 1], address & 0xFFFF
    if offset >> 6 == COUNTERS >> 6 and _MODELLED_COUNTERS >> (offset >> 2 & 15) & 1:
        return int(noc.counters[offset >> 2 & 15] & WORD)
    if offset == WRITES_UNSENT:
        return noc.writes.issued - noc.writes.sent
    if offset == core.family.noc.node_id:
        return noc.node_id
    if offset == core.family.noc.logical_id:
        return core.translated
    buffer, offset = divmod(offset, core.family.noc.command_stride)
    if buffer > 3 or offset > core.family.noc.start:
        raise Unmodelled("this NoC register")
    return 0 if offset == core.family.noc.start else int(noc.commands[buffer, offset >> 2])


@native
def peek(core: Core, risc: Risc, address: int) -> int:
    """The word that a RISC sees at an address that others can change."""
    if address < core.l1_size:
        return int(core.l1_words[address >> 2] & WORD)
    if STREAMS <= address < MOP_CONFIG:
        return int(core.streams[address >> 12 & 63, stream_count(core, address)])
    if NOCS <= address < STREAMS:
        return _peek_noc(core, address)
    if SEMAPHORES <= address < SEMAPHORES + 32:
        thread_of(risc)
        return core.tensix.semaphores[address >> 2 & 7].value
    if TENSIX_REGISTERS <= address < TENSIX_REGISTERS + 256:
        return int(core.tensix.threads[thread_of(risc)].registers[address >> 2 & 63])
    if CONFIG <= address < CONFIG + 1024 and risc.index != NCRISC:
        return int(core.tensix.config_words[address >> 2 & 255])
    if core.is_ethernet and address in (TX_COMMAND, core.port.busy_field.address):
        return core.port.is_busy << (0 if address == TX_COMMAND else core.port.busy_field.shift)
    if address == SOFT_RESET:
        return core.reset
    if address < RAM + 0x10000:
        raise Illegal("a load from an address where there is no memory")
    raise Unmodelled("a load from this register")
