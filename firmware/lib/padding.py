"""`ttc.fill_padding`: give a known value to the part of a block that lies outside its tensor."""

from ttc.chips.chip import L1_ALIGNMENT
from ttc.chips.formats import FACE_SIDE, ROW_MAJOR, TILE_SIDE, bf16, bfp8, fp32, int32
from ttc.firmware.lib import noc
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.elements import EXPONENT_BYTES
from ttc.firmware.lib.indexing import integer
from ttc.lang.intrinsics import constant, float_bits, load, refuse, store
from ttc.lang.kernel import func
from ttc.lang.scalars import Const


def fill_padding(
    block: Block, rows: int | None = None, columns: int | None = None, value: float = 0
) -> None:
    """Set every number of `block` past its first `rows` rows or `columns` columns to `value`.

    A block with none costs only the comparisons. Any other first waits for its transfers.
    """
    noc.require_interface("`ttc.fill_padding`")
    if not isinstance(block, Block):
        refuse("E0315", "`ttc.fill_padding` takes a block first")
    height, width = block.shape[0] * TILE_SIDE, block.shape[1] * TILE_SIDE
    rows = height if rows is None else integer(rows, "a number of rows")
    columns = width if columns is None else integer(columns, "a number of columns")
    word = _repeated(block, constant(value, "the value of padding"))
    if rows >= height and columns >= width:
        return
    block._writable()
    size = block.format.element_bytes or 1
    if block.layout == ROW_MAJOR:
        pitch = block._stride * TILE_SIDE * size
        for row in range(height):
            start = block.address + row * pitch
            _fill(start + (max(columns, 0) * size if row < rows else 0), start + width * size, word)
    else:
        # A mantissa of zero is zero under any exponent, so those of bfp8 can stay.
        first = EXPONENT_BYTES if block.format == bfp8 else 0
        for down in range(block.shape[0]):
            for across in range(block.shape[1]):
                kept = rows - down * TILE_SIDE, columns - across * TILE_SIDE
                _fill_tile(block[down, across].address + first, *kept, size, word)
    noc.await_reads()


def _repeated(block: Block, value: float) -> int:
    """A word that holds nothing but `value`."""
    if value == 0:
        return 0
    if block.format == int32 and isinstance(value, int):
        return value
    if block.format == fp32:
        return float_bits(value)
    if block.format == bf16:
        bits = float_bits(value)
        return (bits + 0x7FFF + (bits >> 16 & 1) >> 16 & 0xFFFF) * 0x10001
    message = f"the padding of {block.format.name} cannot be filled with {value}"
    refuse("E0311", message, "fill it with 0, or mask it with `where` in the compute thread")


@func(inline=False)
def _fill_tile(start: int, rows: int, columns: int, size: Const[int], word: Const[int]) -> None:
    line = FACE_SIDE * size
    for face in range(4):
        end = start + FACE_SIDE * line
        kept = (columns - face % 2 * FACE_SIDE) * size
        lines = 0 if kept <= 0 else max(min(rows - face // 2 * FACE_SIDE, FACE_SIDE), 0)
        stop = start + lines * line
        _fill(stop, end, word)
        while kept < line and start < stop:
            _fill(start + kept, start + line, word)
            start += line
        start = end


@func(inline=False)
def _fill(start: int, stop: int, word: Const[int]) -> None:
    """The bytes up to `stop`, which is aligned. The NoC brings zeros faster than stores do."""
    while start < stop:
        if word == 0 and start % L1_ALIGNMENT == 0:
            noc.read(host.own_node(), host.zeros(), start, min(stop - start, host.ZEROS_BYTES))
            start += host.ZEROS_BYTES
        elif start & 3:
            kept, start = (1 << (start & 3) * 8) - 1, start & ~3
            store(start, load(start) & kept | word & ~kept)
            start += 4
        else:
            store(start, word)
            start += 4
