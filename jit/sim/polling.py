"""Puts a polling core to sleep, and wakes it.

A core that comes round a loop with its registers and its RAM as they were, having changed nothing
outside, will do so for ever unless a word that it loaded changes. It sleeps until one does. So
waiting costs no host time, and a chip on which everything sleeps is stuck, not slow.
"""

from ttc.sim.compiled import inlined, native
from ttc.sim.registers import peek
from ttc.sim.state import MAX_WATCHES, POLLING, RUNNING, Core, Tile

_FIRST_SPAN = 24
_LONGEST_SPAN = 1 << 14


@native
def note_progress(core: Core) -> None:
    core.probe_pc, core.probe_span = -1, _FIRST_SPAN
    core.probe_until = core.clock + _FIRST_SPAN


@native
def note_load(core: Core, address: int, value: int) -> None:
    if core.probe_pc < 0:
        return
    if core.watch_count == MAX_WATCHES:
        core.probe_pc = -1
        return
    core.watch_addresses[core.watch_count], core.watch_values[core.watch_count] = address, value
    core.watch_count += 1


@native
def _watch_changed(tile: Tile, core: Core) -> bool:
    for index in range(core.watch_count):
        if peek(tile, core, core.watch_addresses[index]) != core.watch_values[index]:
            return True
    return False


@native
def _probe(tile: Tile, core: Core, target: int) -> bool:
    """As in Brent's cycle finding, it compares with one remembered
    state, which it renews at doubling intervals."""
    if target == core.probe_pc and core.ram_digest == core.probe_digest:
        for step in range(32):
            index = core.probe_register + step & 31
            if core.x[index] != core.probe_x[index]:
                core.probe_register = index
                break
        else:
            if not _watch_changed(tile, core):
                return True
            core.probe_until = 0
    if core.clock >= core.probe_until:
        core.probe_pc, core.probe_digest, core.watch_count = target, core.ram_digest, 0
        core.probe_span = min(2 * core.probe_span, _LONGEST_SPAN)
        core.probe_until = core.clock + core.probe_span
        for index in range(32):
            core.probe_x[index] = core.x[index]
    return False


@inlined
def is_polling(tile: Tile, core: Core, target: int) -> bool:
    """Called at every backward jump, so a loop that is at work is dismissed at a glance."""
    register = core.probe_register & 31
    alike = target == core.probe_pc and core.x[register] == core.probe_x[register]
    return (alike or core.clock >= core.probe_until) and _probe(tile, core, target)


@native
def wake_pollers(tile: Tile, now: int) -> None:
    """Called after any change to something that `peek` reads."""
    for index in range(5):
        core = tile.cores[index]
        if core.status == POLLING and _watch_changed(tile, core):
            core.status, core.clock = RUNNING, max(core.clock, now)
            note_progress(core)
