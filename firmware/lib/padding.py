"""`ttc.fill_padding`: give a known value to the part of a block that lies outside its tensor."""

from ttc.chips.chip import L1_ALIGNMENT
from ttc.chips.formats import FACE_SIDE, ROW_MAJOR, TILE_SIDE, Format, bf16
from ttc.chips.noc import Request
from ttc.firmware.lib import noc
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.elements import EXPONENT_BYTES
from ttc.firmware.lib.hardware import NOC
from ttc.firmware.lib.indexing import integer
from ttc.lang.intrinsics import constant, float_bits, load, refuse, store
from ttc.lang.kernel import func
from ttc.lang.scalars import Const


def fill_padding(
    block: Block, rows: int | None = None, columns: int | None = None, value: float = 0
) -> None:
    """Set every number of `block` past its first `rows` rows or `columns` columns to `value`.

    On a block without padding this costs two comparisons. Otherwise it first waits for the block's
    transfers.
    """
    noc.require_interface("`ttc.fill_padding`")
    if not isinstance(block, Block):
        refuse("E0315", "`ttc.fill_padding` takes a block first")
    height, width = block.shape[0] * TILE_SIDE, block.shape[1] * TILE_SIDE
    rows = height if rows is None else integer(rows, "a number of rows")
    columns = width if columns is None else integer(columns, "a number of columns")
    word = _repeated(block.format, constant(value, "the value of padding"))
    if rows >= height and columns >= width:
        return
    block._writable()
    bits = block.format.bits
    if block.layout == ROW_MAJOR:
        pitch, kept = block._stride * TILE_SIDE * bits, max(min(columns, width), 0) * bits
        for row in range(height):
            start = 8 * block.address + row * pitch
            _fill(start + (kept if row < rows else 0), start + width * bits, word)
    else:
        # A mantissa of zero is zero under any exponent, so those of a block float can stay.
        first = EXPONENT_BYTES if block.format.kind == "block float" else 0
        for down in range(block.shape[0]):
            for across in range(block.shape[1]):
                extent = rows - down * TILE_SIDE, columns - across * TILE_SIDE
                _fill_tile(8 * (block[down, across].address + first), *extent, bits, word)
    noc.await_reads()


def _repeated(format: Format, value: float) -> int:
    """A word that holds nothing but `value`."""
    if value == 0:
        return 0
    if format.kind == "integer" and isinstance(value, int):
        return value if format.bits == 32 else (value & 0xFFFF) * 0x10001
    if format.kind == "float" and format.bits == 32:
        return float_bits(value)
    if format == bf16:
        bits = float_bits(value)
        return (bits + 0x7FFF + (bits >> 16 & 1) >> 16 & 0xFFFF) * 0x10001
    message = f"the padding of {format.name} cannot be filled with {value}"
    refuse("E0311", message, "fill it with 0, or mask it with `where` in the compute thread")


# These two count L1 in bits, since a number may be half a byte.


@func(inline=False)
def _fill_tile(start: int, rows: int, columns: int, bits: Const[int], word: Const[int]) -> None:
    line = FACE_SIDE * bits
    for face in range(4):
        end = start + FACE_SIDE * line
        kept = (columns - face % 2 * FACE_SIDE) * bits
        lines = 0 if kept <= 0 else max(min(rows - face // 2 * FACE_SIDE, FACE_SIDE), 0)
        stop = start + lines * line
        _fill(stop, end, word)
        while kept < line and start < stop:
            _fill(start + kept, start + line, word)
            start += line
        start = end


@func(inline=False)
def _fill(first_bit: int, end_bit: int, word: Const[int]) -> None:
    """The end is that of a word. The NoC brings zeros faster than stores do."""
    start, stop = first_bit >> 5 << 2, end_bit >> 3
    if kept := (1 << (first_bit & 31)) - 1:
        store(start, load(start) & kept | word & ~kept)
        start += 4
    while start < stop and (word != 0 or start % L1_ALIGNMENT):
        store(start, word)
        start += 4
    while word == 0 and start < stop:
        size = min(stop - start, host.ZEROS_BYTES)  # one packet
        noc.use(Request.READ, NOC)
        noc.expect(Request.READ, 1, NOC, frees=True)
        noc.start_read(host.own_node(), host.zeros(), start, size, NOC)
        start += host.ZEROS_BYTES
