"""The column of each row's largest number, as NumPy's `argmax` with `keepdims`.

`x` is (..., N), and `out` is (..., 1). helpers/selection.py says how the cores share the work.

    ttc run ttc.kernels.argmax --arg x=1x4096 --arg out=1x1
"""

import ttc
from ttc import CB, ROW_MAJOR, Const, Semaphore, Tensor, i32, i64
from ttc.kernels.helpers import selection


@ttc.sweep(SPAN=[8, 32])
@ttc.kernel(grid=(2, 2))
def argmax(x: Tensor, out: Tensor[i32], *, SPAN: Const[int] = 8) -> None:
    """A row's numbers in SPAN tiles are read at a time."""
    assert 0 < SPAN <= 32
    cb_x, cb_mail = selection.span_buffer(), selection.mail_buffer()
    cb_out = CB(i32, depth=1, layout=ROW_MAJOR)
    arrived = Semaphore()
    spans = selection.my_spans(x, SPAN)

    @ttc.reader
    def load() -> None:
        ttc.ensure(out.shape[-4:] == (*x.shape[-4:-1], 1), "out needs one number for each row")
        selection.read_spans(x, spans, cb_x)

    @ttc.writer
    def choose() -> None:
        best = ttc.array(i64, 1)
        for row in selection.team_of(x)[0]:
            selection.scan(x, spans, cb_x, best, 1)
            if selection.merge(x, cb_mail, arrived, best, 1):
                with cb_out.reserve() as line:
                    line.clear()
                    line.set_item(0, selection.column_of(best[0]))
                with ttc.zone("write"), cb_out.wait() as line:
                    ttc.write_row(line, out, row)
