"""The destination registers, and the counters that step through them and the sources.

Dst is 1,024 rows of sixteen 16-bit cells, which hold sign, mantissa and exponent in that order.
A row of 32-bit values takes two, eight apart. Clearing only flags a row: it reads as zero until
any cell of it is written, and then its other cells show what they held before.
"""

from ttc.sim.native import i32, native, scratch
from ttc.sim.tensix.state import DST, DST_ROWS, Tensix, Thread
from ttc.sim.violations import Illegal, Unmodelled


@native
def to_cell(value: int) -> int:
    """The upper half of an fp32, in a cell's order."""
    return value >> 16 & 0x8000 | value >> 8 & 0x7F00 | value >> 23 & 255


@native
def from_cell(cell: int) -> int:
    return i32((cell & 0x8000) << 16 | (cell & 255) << 23 | (cell & 0x7F00) << 8)


@native
def upper_row(row: int, wide: int) -> int:
    return (row & 0x1F8) << 1 | row & 0x207 if wide else row & DST_ROWS - 1


@native
def read_rows(tensix: Tensix, first: int, count: int, wide: int) -> None:
    """Reads rows that lie within one group of eight into `tensix.values`, as fp32."""
    row, size, kept = upper_row(first, wide), 16 * count, 0xFFFF if wide else 0
    upper, lower = tensix.dst[16 * row :][:size], tensix.dst[16 * (row | 8) :][:size]
    values = scratch()[:size]
    for index in range(size):
        values[index] = from_cell(upper[index]) | lower[index] & kept
    for index in range(size):
        tensix.values[index] = values[index]
    for index in range(count):
        if tensix.dst_cleared[row + index]:
            for column in range(16):
                tensix.values[16 * index + column] = 0


@native
def write_rows(tensix: Tensix, first: int, count: int, wide: int) -> None:
    row, size = upper_row(first, wide), 16 * count
    upper, lower = tensix.dst[16 * row :][:size], tensix.dst[16 * (row | 8) :][:size]
    values = tensix.values[:size]
    for index in range(size):
        upper[index] = to_cell(values[index])
    if wide:
        for index in range(size):
            lower[index] = values[index]
    for index in range(count):
        tensix.dst_cleared[row + index] = 0


@native
def write_value(tensix: Tensix, row: int, column: int, wide: int, value: int) -> None:
    row = upper_row(row, wide)
    tensix.dst_cleared[row] = 0
    tensix.dst[16 * row + column] = to_cell(value)
    if wide:
        tensix.dst[16 * (row | 8) + column] = value


@native
def dst_row(thread: Thread, word: int, alignment: int) -> int:
    row = (word & 1023) + thread.rows[DST] + thread.config.dst_offset & DST_ROWS - 1
    if row & alignment - 1:
        raise Unmodelled("a Dst row that is not aligned to the rows that the instruction takes")
    return int(row)


@native
def source_row(thread: Thread, source: int, offset: int, alignment: int) -> int:
    row = thread.rows[source] + offset
    if row & alignment - 1 or row >= 64:
        raise Unmodelled("a source row that is misaligned, or past the last")
    return int(row)


@native
def step_counters(thread: Thread, mode: int, steps_fidelity: bool) -> None:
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
def release_sources(tensix: Tensix, thread: Thread, which: int, kept: int) -> None:
    """Moves on to the other bank of each source in `which`, and gives back those not `kept`."""
    for index in range(2):
        source = tensix.sources[index]
        if which >> index & 1:
            if not kept >> index & 1:
                if not source.valid[source.reading]:
                    raise Illegal("the matrix unit releases a source bank that it does not hold")
                source.valid[source.reading], source.passed_at[source.reading] = 0, thread.clock
            source.reading ^= 1
