"""The destination registers.

Dst is 1,024 rows of sixteen 16-bit cells, which hold sign, mantissa and exponent in that order.
A row of 32-bit values takes two, eight apart. Clearing only flags a row: it reads as zero until
any cell of it is written, and then its other cells show what they held before.
"""

from ttc.sim.compiled import i32, native, scratch
from ttc.sim.tensix.state import DST_ROWS, Tensix


@native
def to_cell(value: int) -> int:
    """The upper half of an fp32, in a cell's order."""
    return value >> 16 & 0x8000 | value >> 8 & 0x7F00 | value >> 23 & 255


@native
def from_cell(cell: int) -> int:
    """The inverse of `to_cell`."""
    return i32((cell & 0x8000) << 16 | (cell & 255) << 23 | (cell & 0x7F00) << 8)


@native
def upper_row(row: int, wide: int) -> int:
    """The row of cells that holds a row of values, or their upper halves if they are `wide`."""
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
    """The inverse of `read_rows`."""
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
    """Writes one fp32, or its upper half."""
    row = upper_row(row, wide)
    tensix.dst_cleared[row] = 0
    tensix.dst[16 * row + column] = to_cell(value)
    if wide:
        tensix.dst[16 * (row | 8) + column] = value
