"""The largest numbers of each row, found exactly by the writer's RISC. No engine takes part.

A row goes to a team of cores. Each scans its share into a heap of the `k` best so far, and then
the heaps are merged along a binary tree. With more rows than cores, a team is one core.

A heap's entries are integers that order the numbers as NumPy's `argmax` does: a NaN is largest,
and of equal numbers the first wins.
"""

import ttc
from ttc import CB, ROW_MAJOR, Ptr, Semaphore, Tensor, bf16, i32, i64, u32

INFINITY = 0x7F80  # as bf16
EMPTY, TAKEN = -(1 << 62), 1 << 62  # entries below and above those of all numbers
LEAST_SHARE = 8  # tiles. For fewer, a core would save less than its merging costs


def rank(bits: int) -> int:
    """An integer that orders bf16 numbers. Both zeros have one rank, and so have all NaNs."""
    size = bits & 0x7FFF
    return INFINITY + 1 if size > INFINITY else -size if bits & 0x8000 else size


def bits_of(entry: int) -> int:
    """An entry's number, as bf16."""
    found = int(entry >> 32)
    return found if found >= 0 else 0x8000 - found


def column_of(entry: int) -> int:
    """Where in its row an entry's number is."""
    return ~int(entry)


def replace_least(heap: list[int], k: int, entry: int) -> None:
    """The least is at the root. `entry` takes its place, and sinks."""
    at = 0
    while (child := 2 * at + 1) < k:
        if child + 1 < k and heap[child + 1] < heap[child]:
            child += 1
        if entry <= heap[child]:
            break
        heap[at], at = heap[child], child
    heap[at] = entry


def team_of(x: Tensor) -> tuple[range, int, int]:
    """This core's rows, its number in their team, and the size of that team."""
    (column, line), (width, height) = ttc.core(), ttc.grid()
    rows, cores = x.shape[-4] * x.shape[-3] * x.shape[-2], width * height
    size = max(min(cores // rows, x.tile_shape[-1] // LEAST_SHARE), 1)
    team, member = divmod(line * width + column, size)
    return range(team, rows, cores), member, size


def span_buffer() -> CB:
    """A block holds a span: one row's part of up to 32 tiles, so that its numbers are in order."""
    return CB(bf16, layout=ROW_MAJOR)


def mail_buffer() -> CB:
    """For a core's heap, and its two children's. It is at one address on all cores."""
    return CB(i32, (1, 3), depth=1)


def my_spans(x: Tensor, span: int) -> range:
    """The first tile column of each span in this core's share of a row."""
    _, member, size = team_of(x)
    across = x.tile_shape[-1]
    return range(across * member // size, across * (member + 1) // size, span)


def read_spans(x: Tensor, spans: range, cb: CB) -> None:
    """Push the spans of each of this core's rows."""
    for row in team_of(x)[0]:
        for first in spans:
            with ttc.zone("read"), cb.reserve() as block:
                for i in range(min(spans.step, spans.stop - first)):
                    ttc.read_row(x, row, block, i, column=first + i)


def scan(x: Tensor, spans: range, cb: CB, heap: list[int], k: int) -> None:
    """Pop one row's spans, and leave their `k` best numbers in the heap."""
    for i in range(k):
        heap[i] = EMPTY
    least = EMPTY >> 32
    for first in spans:
        end = min(32 * min(first + spans.step, spans.stop), x.shape[-1])
        with cb.wait() as block, ttc.zone("scan"):
            pairs = Ptr[i32](block.address)
            for column in range(32 * first, end, 2):
                pair, pairs = pairs[0], pairs + 1
                for half in ttc.unroll(range(2)):
                    found = rank(pair >> 16 * half)
                    if found > least and column + half < end:
                        replace_least(heap, k, i64(found) << 32 | i64(u32(~(column + half))))
                        least = int(heap[0] >> 32)


def merge(x: Tensor, cb: CB, arrived: Semaphore, heap: list[int], k: int) -> bool:
    """Take in the children's heaps, and pass the result up. True on the core that ends up with it.

    A team of several has only one row, so no child can overwrite what its parent has yet to read.
    """
    _, member, size = team_of(x)
    if size == 1:
        return True
    with cb.reserve() as mail, ttc.zone("merge"):
        children = min(max(size - (2 * member + 1), 0), 2)
        arrived.wait(children)
        for child in range(children):
            for i in range(k):
                if (entry := Ptr[i64](mail[1 + child].address)[i]) > heap[0]:
                    replace_least(heap, k, entry)
        if member:
            for i in range(k):
                Ptr[i64](mail.address)[i] = heap[i]
            (column, line), (width, _) = ttc.core(), ttc.grid()
            line, column = divmod(line * width + column - member + (member - 1) // 2, width)
            ttc.send(mail[0], mail[2 - member % 2], (column, line))
            arrived.inc(cores=(column, line))
    return member == 0
