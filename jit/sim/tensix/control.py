"""The instructions that move no tile data: registers, configuration, counters and semaphores."""

from ttc.sim import registers
from ttc.sim.compiled import WORD, leading_zeros, native
from ttc.sim.state import Chip, Core
from ttc.sim.streams import write_stream
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.counters import set_counters
from ttc.sim.tensix.sources import hand_over
from ttc.sim.tensix.state import Semaphore, Thread
from ttc.sim.violations import Illegal, OutOfTurn, Unmodelled


@native
def read_config(chip: Chip, core: Core, index: int) -> int:
    """Refuses a word that is not modelled."""
    if not chip.config_words[index].writable:
        core.subject = registers.CONFIG + 4 * index
        raise Unmodelled("this configuration word")
    return int(core.tensix.config_words[index])


@native
def write_config(chip: Chip, core: Core, index: int, value: int) -> None:
    """Stores a word, and decodes its fields."""
    word = chip.config_words[index]
    if not word.writable or value & word.refused:
        core.subject = registers.CONFIG + 4 * index
        raise Unmodelled("this configuration word, or a feature that its value switches on")
    core.tensix.config_words[index] = value
    for field in range(word.fields):
        core.tensix.config_slots[word.slots[field]] = (
            value >> word.shifts[field] & word.masks[field]
        )


@native
def _write_thread_config(chip: Chip, thread: Thread, index: int, value: int) -> None:
    word = chip.thread_words[index]
    if not word.writable or value & word.refused:
        raise Unmodelled("this thread setting, or a feature that its value switches on")
    for field in range(word.fields):
        thread.config_slots[word.slots[field]] = value >> word.shifts[field] & word.masks[field]


@native
def semaphore_of(word: int) -> int:
    """The one semaphore that an instruction names."""
    chosen = word >> 2 & 255
    if not chosen or chosen & chosen - 1:
        raise Unmodelled("an instruction on no semaphore, or on several")
    return 31 - leading_zeros(chosen)


@native
def set_semaphore(semaphore: Semaphore, value: int, most: int, now: int) -> None:
    """Notes when it stops being empty or full, for the threads that wait for that."""
    if not 0 <= value <= most:
        raise OutOfTurn("a Tensix semaphore goes below zero or above its maximum")
    if semaphore.value == 0:
        semaphore.nonzero_since = now
    if semaphore.value >= semaphore.limit:
        semaphore.below_limit_since = now
    semaphore.value = value


@native
def execute_control(chip: Chip, core: Core, thread: Thread, word: int) -> int:
    """Returns the cycles taken, as every unit's `execute` does."""
    code, tensix, held = word >> 24, core.tensix, thread.registers
    if code == op.SETDMAREG:
        index, shift = word >> 1 & 63, 16 * (word & 1)
        held[index] = held[index] & ~(0xFFFF << shift) | (word >> 8 & 0xFFFF) << shift
    elif code == op.WRCFG:
        count = 4 if word & 0x8000 else 1
        if (word | word >> 16) & count - 1:
            raise Illegal("a misaligned write of four configuration words")
        for index in range(count):
            write_config(chip, core, (word & 255) + index, held[(word >> 16 & 63) + index])
    elif code == op.RDCFG:
        held[word >> 16 & 63] = read_config(chip, core, word & 255)
    elif code >= op.RMWCIB0:
        shift = 8 * (code - op.RMWCIB0)
        mask, before = (word >> 16 & 255) << shift, tensix.config_words[word & 255]
        write_config(chip, core, word & 255, before & ~mask | word >> 8 << shift & mask)
    elif code == op.SETC16:
        _write_thread_config(chip, thread, word >> 16 & 255, word & 0xFFFF)
    elif op.SETADC <= code <= op.ADDRCRZW or code == op.SETADCXX:
        set_counters(thread, word)
    elif op.SEMINIT <= code <= op.SEMGET:
        semaphore = tensix.semaphores[semaphore_of(word)]
        value = semaphore.value + (1 if code == op.SEMPOST else -1)
        if code == op.SEMINIT:
            semaphore.limit, value = word >> 20 & 15, word >> 16 & 15
        set_semaphore(semaphore, value, 15 if code == op.SEMGET else semaphore.limit, thread.clock)
    elif code == op.STOREREG:
        address = registers.RAM | (word & 0x3FFFF) << 2
        if not registers.STREAMS <= address < registers.MOP_CONFIG:
            raise Unmodelled("a STOREREG to anything but a stream register")
        write_stream(core, address, held[word >> 18 & 63], True)
        return core.timing.scalar_operation
    elif code == op.ADDDMAREG or code == op.MULDMAREG:
        a, b = held[word & 63], held[word >> 6 & 63]
        held[word >> 12 & 63] = (
            a + b & WORD if code == op.ADDDMAREG else (a & 0xFFFF) * (b & 0xFFFF)
        )
        return core.timing.scalar_operation
    elif code == op.SETDVALID:
        for index in range(2):
            if word >> index & 1:
                hand_over(tensix.sources[index], thread.clock)
    elif code == op.ATGETM or code == op.ATRELM:
        if (tensix.mutex == core.agent) != (code == op.ATRELM):
            raise Illegal("a mutex is taken twice, or released by a thread that does not hold it")
        tensix.mutex = core.agent if code == op.ATGETM else 0
    return 1
