"""The `k` largest numbers of each row, the largest first, and their columns.

`x` is (..., N), and `values` and `columns` are (..., k). helpers/selection.py says how equal
numbers and NaNs are ordered, and how the cores share the work.

    ttc run ttc.kernels.topk --arg x=1x4096 --arg values=1x8 --arg columns=1x8
"""

import ttc
from ttc import CB, ROW_MAJOR, Const, Ptr, Semaphore, Tensor, bf16, i32, i64, u16
from ttc.kernels.helpers import selection
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.edges import tiles


@ttc.sweep(K=[32, 64, 128], SPAN=[8, 32])
@ttc.kernel(grid=(2, 2))
def topk(
    x: Tensor, values: Tensor, columns: Tensor[i32], *, K: Const[int] = 32, SPAN: Const[int] = 8
) -> None:
    """K is the most that `k` may be. A row's numbers in SPAN tiles are read at a time."""
    assert 0 < K <= 512 and 0 < SPAN <= 32
    cb_x, cb_mail = selection.span_buffer(), selection.mail_buffer()
    cb_values = CB(bf16, (1, tiles(K)), depth=1, layout=ROW_MAJOR)
    cb_columns = CB(i32, (1, tiles(K)), depth=1, layout=ROW_MAJOR)
    arrived = Semaphore()
    spans, k = selection.my_spans(x, SPAN), values.shape[-1]

    @ttc.reader
    def load() -> None:
        ttc.ensure(values.shape[-4:-1] == x.shape[-4:-1], "values needs the rows of x")
        ttc.ensure(columns.shape == values.shape, "columns needs the shape of values")
        ttc.ensure(k <= min(K, x.shape[-1]), "k must be at most K, and at most a row's length")
        check_apart(values, x)
        selection.read_spans(x, spans, cb_x)

    def write_in_order(heap: list[int], row: int) -> None:
        """The heap gives up its least first, so the row is filled from its end."""
        with ttc.zone("sort"), cb_values.reserve() as numbers, cb_columns.reserve() as indices:
            for i in reversed(range(32 * tiles(k))):
                bits = column = 0
                if i < k:
                    bits, column = selection.bits_of(heap[0]), selection.column_of(heap[0])
                    selection.replace_least(heap, k, selection.TAKEN)
                Ptr[u16](numbers.address)[i], Ptr[i32](indices.address)[i] = bits, column
        with ttc.zone("write"), cb_values.wait() as numbers, cb_columns.wait() as indices:
            ttc.write_row(numbers, values, row, count=tiles(k))
            ttc.write_row(indices, columns, row, count=tiles(k))

    @ttc.writer
    def choose() -> None:
        heap = ttc.array(i64, K)
        for row in selection.team_of(x)[0]:
            selection.scan(x, spans, cb_x, heap, k)
            if selection.merge(x, cb_mail, arrived, heap, k):
                write_in_order(heap, row)
