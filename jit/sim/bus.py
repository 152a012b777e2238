"""Loads and stores that reach a tile's registers."""

from ttc.sim import registers as at
from ttc.sim.compiled import WORD, native
from ttc.sim.noc import start_transfer
from ttc.sim.polling import note_load, note_progress, wake_pollers
from ttc.sim.state import AT_MAILBOX, BRISC, DRAINING, HELD, NCRISC, RUNNING, Chip, Core, Tile
from ttc.sim.streams import write_stream
from ttc.sim.tensix.control import read_config, set_semaphore, write_config
from ttc.sim.tensix.expanders import push
from ttc.sim.violations import Illegal, Unmodelled

_RESET_BITS = (11, 12, 13, 14, 18)
_DEFAULT_PCS = (0, 0x6000, 0xA000, 0xE000, 0x12000)
_COMMAND_WORDS = (0b1110011011, 0b10110111111)  # those of a NoC command that may be other than 0
_RESET_PC_WORDS = 158  # three TRISCs' addresses, their enables, then NCRISC's and its enable


@native
def _swap_mail(tile: Tile, core: Core, sender: int, receiver: int, mail: int) -> int:
    """Posts to an empty mailbox, or with `mail` 0 takes from a full one. Otherwise stalls."""
    held = int(tile.mail[sender, receiver])
    if (held == 0) == (mail == 0):
        core.status = AT_MAILBOX
        return 0
    tile.mail[sender, receiver] = mail
    note_progress(core)
    other = tile.cores[receiver if mail else sender]
    if other.status == AT_MAILBOX:
        other.status, other.clock = RUNNING, max(other.clock, core.clock)
    return held & WORD


@native
def load_register(chip: Chip, tile: Tile, core: Core, address: int) -> int:
    """Stalls the core, by changing its status, if the value is not there yet."""
    if address == at.DRAIN or address == at.MOP_DRAIN:
        thread = tile.tensix.threads[at.thread_of(core)]
        if address == at.DRAIN and thread.head != thread.tail:
            core.status = DRAINING
        elif address == at.DRAIN:
            core.clock = max(core.clock, thread.done_at)
        return 0
    if at.CLOCK_LOW <= address <= at.CLOCK_LATCHED:
        note_progress(core)
        if address == at.CLOCK_LOW:
            tile.clock_latch = core.clock >> 32
            return core.clock & WORD
        return core.clock >> 32 if address == at.CLOCK_HIGH else tile.clock_latch
    if address & ~0x3000 == at.MAILBOXES and core.index != NCRISC:
        return _swap_mail(tile, core, address >> 12 & 3, core.index, 0)
    if at.CONFIG <= address < at.CONFIG + 1024:
        read_config(chip, tile, address >> 2 & 255)  # which refuses a word that is not modelled
    value = at.peek(tile, core, address)
    note_load(core, address, value)
    noc = tile.nocs[address >> 16 & 1]
    if address & ~0x10000 == at.NOCS + at.COUNTERS + 4 * at.READS_DONE:
        noc.reads.settled = noc.reads.landed
    elif address & ~0x10000 == at.NOCS + at.COUNTERS + 4 * at.WRITES_DONE:
        noc.writes.settled = noc.writes.landed
    return value


@native
def _write_reset(tile: Tile, value: int, now: int) -> None:
    tile.reset = value & 0x7FFFFFFF
    if tile.reset & ~at.ALL_HELD:
        raise Unmodelled("resetting anything but the five cores")
    words = tile.tensix.config_words[_RESET_PC_WORDS:]
    for index in range(5):
        core = tile.cores[index]
        if value >> _RESET_BITS[index] & 1:
            core.status = HELD
        elif core.status == HELD:
            core.at.pc = _DEFAULT_PCS[index]
            if index == NCRISC and words[5] & 1:
                core.at.pc = words[4]
            elif BRISC < index < NCRISC and words[3] >> index - 1 & 1:
                core.at.pc = words[index - 1]
            core.status, core.clock = RUNNING, now
            core.at.depth = core.kernel_depth = 0
            note_progress(core)


@native
def _write_noc(chip: Chip, tile: Tile, core: Core, address: int, value: int) -> None:
    index, start = address >> 16 & 1, at.COMMAND_START[tile.blackhole]
    buffer, offset = divmod(address & 0xFFFF, at.COMMAND_STRIDE[tile.blackhole])
    if offset < start:
        modelled = value == 0 or _COMMAND_WORDS[tile.blackhole] >> (offset >> 2) & 1 != 0
    else:
        modelled = offset == start and value == 1
    if buffer > 3 or not modelled:
        raise Unmodelled("this store to a NoC register")
    if offset == start:
        start_transfer(chip, tile, core, index, buffer)
    else:
        tile.nocs[index].commands[buffer, offset >> 2] = value


@native
def store_register(chip: Chip, tile: Tile, core: Core, address: int, value: int) -> None:
    """Stalls the core, by changing its status, if the store cannot be taken yet."""
    if address == at.DRAIN or address == at.MOP_DRAIN:
        at.thread_of(core)
        return
    note_progress(core)
    if address == at.PUSH:
        push(tile, core, value)
        return
    if at.NOCS <= address < at.STREAMS:
        _write_noc(chip, tile, core, address, value)
        return
    if at.STREAMS <= address < at.MOP_CONFIG:
        write_stream(tile, address, value, core.kernel_depth != 0)
    elif at.MOP_CONFIG <= address < at.MOP_CONFIG + 36:
        tile.tensix.threads[at.thread_of(core)].mop[address >> 2 & 15] = value
    elif at.TENSIX_REGISTERS <= address < at.TENSIX_REGISTERS + 256:
        tile.tensix.threads[at.thread_of(core)].registers[address >> 2 & 63] = value
    elif at.SEMAPHORES <= address < at.SEMAPHORES + 32 and value <= 1:
        at.thread_of(core)
        semaphore = tile.tensix.semaphores[address >> 2 & 7]
        set_semaphore(semaphore, semaphore.value + 1 - 2 * value, 15, core.clock)
    elif at.CONFIG <= address < at.CONFIG + 1024 and core.index != NCRISC:
        write_config(chip, tile, address >> 2 & 255, value)
    elif address & ~0x3000 == at.MAILBOXES and core.index != NCRISC:
        _swap_mail(tile, core, core.index, address >> 12 & 3, 1 << 32 | value)
    elif address == at.SOFT_RESET:
        _write_reset(tile, value, core.clock)
    elif at.RESET_PCS <= address < at.RESET_PCS + 24 and tile.blackhole:
        tile.tensix.config_words[_RESET_PC_WORDS + (address - at.RESET_PCS >> 2)] = value
    elif address == at.DST_CLOCK_GATING and tile.blackhole and value == 0:
        pass  # no clock is gated here
    elif address < at.RAM + 0x10000:
        raise Illegal("a store to an address where there is no memory")
    else:
        raise Unmodelled("a store to this register")
    wake_pollers(tile, core.clock)
