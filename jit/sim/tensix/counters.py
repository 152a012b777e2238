"""The X, Y, Z and W counters from which the unpackers and the packers make their addresses."""

from ttc.sim.compiled import native
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.state import PACKER, Thread, X, Y, Z

_MASKS = (0x3FFFF, 0x1FFF, 0xFF, 0xFF)


@native
def _set_counter(thread: Thread, word: int, side: int, axis: int, value: int) -> None:
    code = word >> 24
    for unit in range(3):
        if not word >> 21 + unit & 1:
            continue
        if code == op.INCADCXY or code == op.INCADCZW:
            total = thread.counters[unit, side, axis] + value & _MASKS[axis]
        else:
            returns = code == op.ADDRCRXY or code == op.ADDRCRZW
            total = value + (thread.counter_marks[unit, side, axis] if returns else 0)
            total &= _MASKS[axis]
            thread.counter_marks[unit, side, axis] = total
        thread.counters[unit, side, axis] = total


@native
def set_counters(thread: Thread, word: int) -> None:
    """Runs SETADC and its kin."""
    code = word >> 24
    if code == op.SETADC:
        _set_counter(thread, word, word >> 20 & 1, word >> 18 & 3, word & 0xFFFF)
    elif code == op.SETADCXX:
        for side in range(2):
            _set_counter(thread, word, side, X, word >> 10 * side & 1023)
    else:
        for field in range(4):
            if word >> field & 1 or code == op.INCADCXY or code == op.INCADCZW:
                axis = (2 if code >= op.SETADCZW else 0) + (field & 1)
                _set_counter(thread, word, field >> 1, axis, word >> 6 + 3 * field & 7)


@native
def step_unpacker(thread: Thread, which: int, word: int) -> None:
    """Applies the increments of an UNPACR."""
    counters = thread.counters[which]
    for field in range(4):
        side, axis = field >> 1, Y if field & 1 else Z
        counters[side, axis] = counters[side, axis] + (word >> 15 + 2 * field & 3) & _MASKS[axis]


@native
def step_packer(thread: Thread, mode: int) -> None:
    """Applies a packer's address mode."""
    counters, marks = thread.counters[PACKER], thread.counter_marks[PACKER]
    for side in range(2):
        y, z = mode >> 6 * side & 63, mode >> 12 + 2 * side & 3
        start = marks[side, Y] if y & 16 else counters[side, Y]
        counters[side, Y] = 0 if y & 32 else start + (y & 15) & _MASKS[Y]
        counters[side, Z] = 0 if z & 2 else counters[side, Z] + z & _MASKS[Z]
        if y & 48:
            marks[side, Y] = counters[side, Y]
        if z & 2:
            marks[side, Z] = 0
