"""out = the numbers of `x`, in another layout or cut differently into rows.

The ring moves whole tiles, so `ttc.ops` runs this before or after it for any other tensor. The
lengths of the two tensors' rows say what it does:

- If they are equal, the rows keep their order, as in a reshape.
- If those of `out` are n times as long, `x` is (..., n, rows, columns), and each n matrices are
  joined side by side.
- If those of `x` are, it is the reverse.
"""

from __future__ import annotations

import ttc
from ttc import CB, ROW_MAJOR, TILED, Const, Format, Layout, Ptr, Tensor, bf16, fp32, i32, u16, u32
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.counting import ceiling, split

FORMATS = bf16, fp32, i32, u32, u16
STRIP = 8  # a job is one row of so many tiles of `out`


def rows_of(tensor: Tensor) -> int:
    return tensor.shape[-4] * tensor.shape[-3] * tensor.shape[-2]


def check_joined(whole: Tensor, parts: Tensor) -> None:
    batch, count, rows, columns = parts.shape[-4:]
    fits = whole.shape[-2:] == (rows, count * columns) and rows_of(whole) == batch * rows
    ttc.ensure(fits, "the shapes must be (..., n, rows, columns) and (..., rows, n * columns)")


def source_of(x: Tensor, out: Tensor, row: int, column: int) -> tuple[int, int]:
    """The row and the column in `x` of a number of `out`, if their rows differ in length."""
    height = x.shape[-2]
    matrix, line = split(row, height)
    if out.shape[-1] > x.shape[-1]:
        part, within = split(column, x.shape[-1])
        return (matrix * x.shape[-3] + part) * height + line, within
    whole, part = split(matrix, out.shape[-3])
    return whole * height + line, part * out.shape[-1] + column


def copy_bytes(target: int, source: int, size: int) -> None:
    """The NoC cannot shift by less than 16 bytes. All three are even, and it may write 2 more."""
    if target % 4:
        Ptr[u16](target)[0] = Ptr[u16](source)[0]
        target, source, size = target + 2, source + 2, size - 2
    to, words = Ptr[u32](target), Ptr[u32](source & ~3)
    for i in range(ceiling(size, 4)):
        to[i] = words[i] >> 16 | words[i + 1] << 16 if source % 4 else words[i]


@ttc.sweep(FORMAT=FORMATS, IN=[TILED, ROW_MAJOR])
@ttc.sweep(FORMAT=FORMATS, OUT=[ROW_MAJOR])
@ttc.kernel(grid=(2, 2))
def repack(
    x: Tensor[FORMAT, IN],
    out: Tensor[FORMAT, OUT],
    *,
    FORMAT: Const[Format] = bf16,
    IN: Const[Layout] = TILED,
    OUT: Const[Layout] = TILED,
) -> None:
    """It writes only the real rows of `out`."""
    cb_given = CB(FORMAT, (1, STRIP + 1), depth=1, layout=ROW_MAJOR)
    cb_made = CB(FORMAT, (1, STRIP), layout=ROW_MAJOR)
    across, size = out.tile_shape[-1], FORMAT.tile_bytes // 1024
    jobs = ttc.my_share(rows_of(out) * ceiling(across, STRIP))

    def strip_at(job: int) -> tuple[int, int, int]:
        """Its row, its first column of tiles, and how many it has."""
        row, strip = split(job, ceiling(across, STRIP))
        return row, strip * STRIP, min(STRIP, across - strip * STRIP)

    def assemble(address: int, row: int, start: int, stop: int) -> None:
        """Put those columns of a row of `out` at `address`, a piece from each row of `x`."""
        while start < stop:
            line, column = source_of(x, out, row, start)
            length, (first, skipped) = min(stop - start, x.shape[-1] - column), split(column, 32)
            with cb_given.reserve() as given:
                ttc.read_row(x, line, given, column=first, count=ceiling(skipped + length, 32))
            with cb_given.wait() as given:
                copy_bytes(address, given.address + skipped * size, length * size)
            address, start = address + length * size, start + length

    @ttc.reader
    def load() -> None:
        if x.shape[-1] == out.shape[-1]:
            ttc.ensure(rows_of(x) == rows_of(out), "x and out need equally many rows")
        elif x.shape[-1] < out.shape[-1]:
            check_joined(out, x)
        else:
            check_joined(x, out)
        check_apart(out, x)
        for job in jobs:
            row, first, count = strip_at(job)
            with ttc.zone("read"), cb_made.reserve() as made:
                if x.shape[-1] == out.shape[-1]:
                    ttc.read_row(x, row, made, column=first, count=count)
                else:
                    start, end = 32 * first, 32 * (first + count)
                    assemble(made.address, row, start, min(end, out.shape[-1]))
                    for column in range(out.shape[-1], end):
                        made.set_item(column - start, 0)

    @ttc.writer
    def save() -> None:
        for job in jobs:
            row, first, count = strip_at(job)
            with ttc.zone("write"), cb_made.wait() as made:
                ttc.write_row(made, out, row, column=first, count=count)
