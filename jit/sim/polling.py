"""Puts a polling RISC to sleep, and wakes it.

A RISC that comes round a loop with its registers and its RAM as they were, having changed nothing
outside, will do so for ever unless a word that it loaded changes. It sleeps until one does. So
waiting costs no host time, and a chip on which everything sleeps is stuck, not slow.
"""

from ttc.sim.compiled import WORD, inlined, native
from ttc.sim.registers import peek
from ttc.sim.state import MAX_WATCHES, POLLING, RUNNING, Core, Risc

_FIRST_SPAN = 24
_LONGEST_SPAN = 1 << 14


@native
def note_progress(risc: Risc) -> None:
    """The RISC has changed something outside, so its loop is not polling."""
    risc.probe_pc, risc.probe_span = -1, _FIRST_SPAN
    risc.probe_until = risc.clock + _FIRST_SPAN


@native
def note_load(risc: Risc, address: int, value: int) -> None:
    """Remembers a word whose change would end the loop."""
    if risc.probe_pc < 0:
        return
    if risc.watch_count == MAX_WATCHES:
        risc.probe_pc = -1
        return
    risc.watch_addresses[risc.watch_count], risc.watch_values[risc.watch_count] = address, value
    risc.watch_places[risc.watch_count] = risc.at.context << 32 | risc.at.pc
    risc.watch_count += 1


@native
def _changed_watch(core: Core, risc: Risc) -> int:
    """The first word that is not as it was loaded, or -1."""
    for index in range(risc.watch_count):
        if peek(core, risc, risc.watch_addresses[index]) != risc.watch_values[index]:
            return index
    return -1


@native
def _probe(core: Core, risc: Risc, target: int) -> bool:
    """As in Brent's cycle finding, it compares with one remembered
    state, which it renews at doubling intervals."""
    if target == risc.probe_pc and risc.ram_digest == risc.probe_digest:
        for step in range(32):
            index = risc.probe_register + step & 31
            if risc.x[index] != risc.probe_x[index]:
                risc.probe_register = index
                break
        else:
            if _changed_watch(core, risc) < 0:
                return True
            risc.probe_until = 0
    if risc.clock >= risc.probe_until:
        risc.probe_pc, risc.probe_digest, risc.watch_count = target, risc.ram_digest, 0
        risc.probe_span = min(2 * risc.probe_span, _LONGEST_SPAN)
        risc.probe_until = risc.clock + risc.probe_span
        for index in range(32):
            risc.probe_x[index] = risc.x[index]
    return False


@inlined
def is_polling(core: Core, risc: Risc, target: int) -> bool:
    """Called at every backward jump, so a loop that is at work is dismissed at a glance."""
    register = risc.probe_register & 31
    alike = target == risc.probe_pc and risc.x[register] == risc.probe_x[register]
    return (alike or risc.clock >= risc.probe_until) and _probe(core, risc, target)


@native
def wake_pollers(core: Core, now: int) -> None:
    """Called after any change to something that `peek` reads. The sleep is that word's to pay."""
    for index in range(5):
        risc = core.riscs[index]
        watch = _changed_watch(core, risc) if risc.status == POLLING else -1
        if watch >= 0:
            account, place = risc.account, risc.watch_places[watch]
            account.polled_context, account.polled_pc = place >> 32, place & WORD
            account.polled_address = risc.watch_addresses[watch]
            risc.status, risc.clock = RUNNING, max(risc.clock, now)
            note_progress(risc)
