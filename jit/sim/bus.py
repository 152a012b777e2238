"""Loads and stores that reach a core's registers."""

from ttc.chips.ethernet import TX_COMMAND
from ttc.sim import registers as at
from ttc.sim.accounting.charging import charge, note_clock_read
from ttc.sim.compiled import WORD, native
from ttc.sim.ethernet.bus import check_register, load_queue, store_queue
from ttc.sim.noc.commands import start_transfer
from ttc.sim.noc.state import Interface
from ttc.sim.pipeline import empty_cache
from ttc.sim.polling import note_load, note_progress, wake_pollers
from ttc.sim.state import AT_MAILBOX, BRISC, DRAINING, HELD, NCRISC, RUNNING, Chip, Core, Risc
from ttc.sim.streams import write_stream
from ttc.sim.tensix.control import read_config, set_semaphore, write_config
from ttc.sim.tensix.expanders import push
from ttc.sim.violations import Illegal, Unmodelled

_RESET_BITS = (11, 12, 13, 14, 18)
_DEFAULT_PCS = (0, 0x6000, 0xA000, 0xE000, 0x12000)
_RESET_PC_WORDS = 158  # three TRISCs' addresses, their enables, then NCRISC's and its enable


@native
def _swap_mail(core: Core, risc: Risc, sender: int, receiver: int, mail: int) -> int:
    """Posts to an empty mailbox, or with `mail` 0 takes from a full one. Otherwise stalls."""
    held = int(core.mail[sender, receiver])
    if (held == 0) == (mail == 0):
        risc.status = AT_MAILBOX
        return 0
    core.mail[sender, receiver] = mail
    note_progress(risc)
    other = core.riscs[receiver if mail else sender]
    if other.status == AT_MAILBOX:
        other.status, other.clock = RUNNING, max(other.clock, risc.clock)
    return held & WORD


@native
def _note_counter_seen(noc: Interface, offset: int) -> None:
    """A RISC that has loaded a counter may use the memory of the transfers that it counts."""
    counter = offset - at.COUNTERS >> 2
    if counter == at.READS_DONE:
        noc.reads.settled = noc.reads.disowned = noc.reads.answered
    elif counter == at.WRITES_DONE:
        noc.writes.settled = noc.writes.answered
    elif offset == at.WRITES_UNSENT or counter in (at.WRITES_SENT, at.POSTED_WRITES_SENT):
        noc.writes.disowned = noc.writes.sent


@native
def load_register(chip: Chip, core: Core, risc: Risc, address: int) -> int:
    """Stalls the RISC, by changing its status, if the value is not there yet."""
    if core.is_ethernet:
        check_register(core, address)
        if address >= TX_COMMAND:
            return load_queue(core, risc, address)
    if address == at.DRAIN or address == at.MOP_DRAIN:
        thread = core.tensix.threads[at.thread_of(risc)]
        if address == at.DRAIN and thread.head != thread.tail:
            risc.status = DRAINING
        elif address == at.DRAIN:
            if risc.account.stage:
                charge(chip, core, risc, risc.at, thread.done_by, thread.done_at)
            risc.clock = max(risc.clock, thread.done_at)
        return 0
    if at.CLOCK_LOW <= address <= at.CLOCK_LATCHED:
        note_progress(risc)
        if address == at.CLOCK_LOW:
            note_clock_read(chip, core, risc)
            core.clock_latch = risc.clock >> 32
            return risc.clock & WORD
        return risc.clock >> 32 if address == at.CLOCK_HIGH else core.clock_latch
    if address & ~0x3000 == at.MAILBOXES and risc.index != NCRISC:
        return _swap_mail(core, risc, address >> 12 & 3, risc.index, 0)
    if at.CONFIG <= address < at.CONFIG + 1024:
        read_config(chip, core, address >> 2 & 255)  # which refuses a word that is not modelled
    value = at.peek(core, risc, address)
    note_load(risc, address, value)
    if at.NOCS <= address < at.STREAMS:
        _note_counter_seen(core.nocs[address >> 16 & 1], address & 0xFFFF)
    return value


@native
def _write_reset(core: Core, value: int, now: int) -> None:
    core.reset = value & 0x7FFFFFFF
    if core.reset & ~at.ALL_HELD:
        raise Unmodelled("resetting anything but the five RISCs")
    words = core.tensix.config_words[_RESET_PC_WORDS:]
    for index in range(5):
        risc = core.riscs[index]
        if value >> _RESET_BITS[index] & 1:
            risc.status = HELD
        elif risc.status == HELD:
            risc.at.pc = _DEFAULT_PCS[index]
            if index == NCRISC and words[5] & 1:
                risc.at.pc = words[4]
            elif BRISC < index < NCRISC and words[3] >> index - 1 & 1:
                risc.at.pc = words[index - 1]
            risc.status, risc.clock = RUNNING, now
            risc.at.depth = risc.at.context = risc.kernel_depth = 0
            empty_cache(risc)
            note_progress(risc)


@native
def _write_noc(chip: Chip, core: Core, risc: Risc, address: int, value: int) -> None:
    index, start = address >> 16 & 1, core.family.noc.start
    buffer, offset = divmod(address & 0xFFFF, core.family.noc.command_stride)
    if offset < start:
        modelled = value == 0 or core.family.noc.command_words >> (offset >> 2) & 1 != 0
    else:
        modelled = offset == start and value == 1
    if buffer > 3 or not modelled:
        raise Unmodelled("this store to a NoC register")
    if offset == start or not core.is_ethernet:  # whose waits may fill the buffers after each yield
        note_progress(risc)
    if offset == start:
        start_transfer(chip, core, risc, index, buffer)
    else:
        core.nocs[index].commands[buffer, offset >> 2] = value


@native
def store_register(chip: Chip, core: Core, risc: Risc, address: int, value: int) -> None:
    """Stalls the RISC, by changing its status, if the store cannot be taken yet."""
    if core.is_ethernet:
        check_register(core, address)
        if address >= TX_COMMAND:
            store_queue(chip, core, risc, address, value)
            return
    if address == at.DRAIN or address == at.MOP_DRAIN:
        at.thread_of(risc)
        return
    if at.NOCS <= address < at.STREAMS:
        _write_noc(chip, core, risc, address, value)
        return
    note_progress(risc)
    if address == at.PUSH:
        push(core, risc, value)
        return
    if at.STREAMS <= address < at.MOP_CONFIG:
        write_stream(core, address, value, risc.kernel_depth != 0)
    elif at.MOP_CONFIG <= address < at.MOP_CONFIG + 36:
        core.tensix.threads[at.thread_of(risc)].mop[address >> 2 & 15] = value
    elif at.TENSIX_REGISTERS <= address < at.TENSIX_REGISTERS + 256:
        core.tensix.threads[at.thread_of(risc)].registers[address >> 2 & 63] = value
    elif at.SEMAPHORES <= address < at.SEMAPHORES + 32 and value <= 1:
        at.thread_of(risc)
        semaphore = core.tensix.semaphores[address >> 2 & 7]
        set_semaphore(semaphore, semaphore.value + 1 - 2 * value, 15, risc.clock)
    elif at.CONFIG <= address < at.CONFIG + 1024 and risc.index != NCRISC:
        write_config(chip, core, address >> 2 & 255, value)
        for index in range(5 if address >> 2 & 255 == core.family.invalidation_word else 0):
            if value >> index & 1:
                empty_cache(core.riscs[index])
    elif address & ~0x3000 == at.MAILBOXES and risc.index != NCRISC:
        _swap_mail(core, risc, risc.index, address >> 12 & 3, 1 << 32 | value)
    elif address == at.SOFT_RESET:
        _write_reset(core, value, risc.clock)
    elif at.RESET_PCS <= address < at.RESET_PCS + 24 and core.family.has_reset_registers:
        core.tensix.config_words[_RESET_PC_WORDS + (address - at.RESET_PCS >> 2)] = value
    elif address == at.DST_CLOCK_GATING and core.family.gates_dst_clock and value == 0:
        pass  # no clock is gated here
    elif address < at.RAM + 0x10000:
        raise Illegal("a store to an address where there is no memory")
    else:
        raise Unmodelled("a store to this register")
    wake_pollers(core, risc.clock)
