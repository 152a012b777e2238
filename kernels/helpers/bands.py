"""Several passes over a band: a row of tiles, which is 32 rows of numbers of any length.

A band comes in spans, each as long as L1 is to keep. A band of one span is read once, and stays
for every pass. A longer one is read again for each. A span's rows are the blocks of a pass.
"""

import ttc
from ttc import CB, Block, Tensor, bf16
from ttc.kernels.helpers.edges import extent_from

LIMIT = 1e38  # a sum that took in an infinity or a NaN is not below this


def span_buffer(keep: int, block: int, depth: int = 2) -> CB:
    """For spans of up to `keep` tiles, in blocks of `block`."""
    return CB(bf16, (max(keep // block, 1), block), depth)


def span_tiles(cb: CB) -> int:
    """The length of the spans in a buffer."""
    return cb.shape[0] * cb.shape[1]


def is_kept(cb: CB, x: Tensor) -> bool:
    """Whether a band of `x` is a single span."""
    return x.tile_shape[-1] <= span_tiles(cb)


def read_span(x: Tensor, band: int, column: int, cb: CB, padding: float | None = None) -> None:
    """Push the span that starts at a tile column. `padding` fills the rest of its last block."""
    across, block = x.tile_shape[-1], cb.shape[1]
    count = min(span_tiles(cb), across - column)
    with cb.reserve() as span:
        ttc.read(x, band * across + column, span, count=count)
        if padding is not None:
            last = (count - 1) // block
            columns = x.shape[-1] - 32 * (column + last * block)
            ttc.fill_padding(span[last, :], columns=columns, value=padding)


def take(cb: CB, column: int) -> Block:
    """The block that starts at a tile column. Take them in order, and `release` each."""
    cb.wait_front(span_tiles(cb))
    return cb.front()[column // cb.shape[1] % cb.shape[0], :]


def release(cb: CB, column: int, x: Tensor, again: bool = True) -> None:
    """End the use of a block of a band of `x`. A later pass may need it `again`."""
    end = column + cb.shape[1]
    if (end % span_tiles(cb) == 0 or end >= x.tile_shape[-1]) and not (again and is_kept(cb, x)):
        cb.pop_front(span_tiles(cb))


def write_band(cb: CB, out: Tensor, band: int) -> None:
    """Write out a band that comes block by block, with zeros for its padding."""
    across, width = out.tile_shape[-1], cb.shape[1]
    rows, columns = extent_from(out, band * across)
    for column in range(0, across, width):
        with cb.wait() as block:
            ttc.fill_padding(block, rows, columns - 32 * column)
            ttc.write(block, out, band * across + column, count=min(width, across - column))
