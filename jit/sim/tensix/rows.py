"""Each thread's three row counters, which step through SrcA, SrcB and Dst."""

from ttc.sim.compiled import native
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.state import DST, DST_ROWS, Thread
from ttc.sim.violations import Unmodelled


@native
def dst_row(thread: Thread, word: int, alignment: int) -> int:
    """The first row of Dst that an instruction names."""
    row = (word & 1023) + thread.rows[DST] + thread.config.dst_offset & DST_ROWS - 1
    if row & alignment - 1:
        raise Unmodelled("a Dst row that is not aligned to the rows that the instruction takes")
    return int(row)


@native
def source_row(thread: Thread, source: int, offset: int, alignment: int) -> int:
    """The first row of SrcA or SrcB that an instruction names."""
    row = thread.rows[source] + offset
    if row & alignment - 1 or row >= 64:
        raise Unmodelled("a source row that is misaligned, or past the last")
    return int(row)


@native
def step_rows(thread: Thread, mode: int, steps_fidelity: bool) -> None:
    """Applies an address mode."""
    config = thread.config
    if thread.bias or config.upper_modes:
        mode |= 4
    for counter in range(3):
        width = 10 if counter == DST else 6
        bits = (
            config.dst_modes[mode] if counter == DST else config.source_modes[mode] >> 8 * counter
        )
        returns, clears = bits >> width & 1, bits >> width + 1 & 1
        marks = counter == DST and bits >> 12 & 1 != 0
        if marks and (returns or clears):
            raise Unmodelled("an address mode that both marks and resets the Dst counter")
        start = thread.row_marks[counter] if returns else thread.rows[counter]
        thread.rows[counter] = 0 if clears else start + bits & (1 << width) - 1
        if returns or clears or marks:
            thread.row_marks[counter] = thread.rows[counter]
    if steps_fidelity:
        bits = config.dst_modes[mode] >> 13
        thread.fidelity = 0 if bits & 4 else thread.fidelity + bits & 3
    thread.bias ^= config.bias_modes[mode]


@native
def set_rows(thread: Thread, word: int) -> None:
    """Runs SETRWC or INCRWC."""
    for counter in range(3):
        value, returns = word >> 6 + 4 * counter & 15, word >> 18 + counter & 1
        mask = 1023 if counter == DST else 63
        if word >> 24 == op.INCRWC and not returns:
            thread.rows[counter] = thread.rows[counter] + value & mask
        elif word >> 24 == op.INCRWC or word >> counter & 1:
            value += thread.row_marks[counter] if returns else 0
            thread.rows[counter] = thread.row_marks[counter] = value & mask
    if word & 8:
        thread.fidelity = 0
