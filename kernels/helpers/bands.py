"""Several passes over a band: a row of tiles, which is 32 rows of numbers of any length.

A band comes in spans, each as long as L1 is to keep. A band of one span is read once, and stays
for every pass. A longer one is read again for each. A span's rows are the blocks of a pass.
"""

import ttc
from ttc import CB, Block, Tensor, bf16, u32
from ttc.math import Expression, row_index

LIMIT = 1e38  # a sum that took in an infinity or a NaN is not below this


def span_buffer(keep: int, block: int, depth: int = 2) -> CB:
    """For spans of up to `keep` tiles, in blocks of `block`. L1 has no room for two long ones."""
    return CB(bf16, (max(keep // block, 1), block), depth if keep <= 64 else 1)


def span_tiles(cb: CB) -> int:
    """The length of the spans in a buffer."""
    return cb.shape[0] * cb.shape[1]


def is_kept(cb: CB, x: Tensor) -> bool:
    """Whether a band of `x` is a single span."""
    return x.tile_shape[-1] <= span_tiles(cb)


def block_at(span: Block, column: int) -> Block:
    """The block of a span that starts at a tile column of the band."""
    return span[column // span.shape[1] % span.shape[0], :]


def read_span(x: Tensor, band: int, column: int, cb: CB, padding: float | None = None) -> None:
    """Push the span that starts at a tile column. `padding` fills the rest of its last block."""
    across = x.tile_shape[-1]
    count = min(span_tiles(cb), across - column)
    with cb.reserve() as span:
        ttc.read(x, band * across + column, span, count=count)
        if padding is not None:
            last = (across - 1) // cb.shape[1] * cb.shape[1]
            if column + count == across:
                ttc.fill_padding(block_at(span, last), None, x.shape[-1] - 32 * last, padding)


def take(cb: CB, column: int) -> Block:
    """The block that starts at a tile column. Take them in order, and `release` each."""
    cb.wait_front(span_tiles(cb))
    return block_at(cb.front(), column)


def ends_span(cb: CB, column: int, x: Tensor) -> bool:
    """Whether the block at a tile column is the last of its span."""
    end = column + cb.shape[1]
    return end % span_tiles(cb) == 0 or end >= x.tile_shape[-1]


def release(cb: CB, column: int, x: Tensor, again: bool = False) -> None:
    """End the use of a block of a band of `x`. If it is needed `again`, a kept band stays."""
    if ends_span(cb, column, x) and not (again and is_kept(cb, x)):
        cb.pop_front(span_tiles(cb))


def is_real(x: Tensor, band: int) -> Expression:
    """Which rows of a band are not padding."""
    return row_index() < x.shape[-2] - 32 * int(u32(band) % u32(x.tile_shape[-2]))


def write_band(cb: CB, out: Tensor, band: int) -> None:
    """Write out a band that comes block by block."""
    across, width = out.tile_shape[-1], cb.shape[1]
    for column in range(0, across, width):
        with cb.wait() as block:
            ttc.write(block, out, band * across + column, count=min(width, across - column))
