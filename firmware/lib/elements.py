"""Single elements of a block, as a RISC reads and writes them.

A tile is four faces of 16x16. In bfp8 it starts with 64 exponents, one for each row of a face.
"""

from typing import Protocol

from ttc.chips import formats
from ttc.chips.formats import FACE_SIDE, ROW_MAJOR, TILE_SIDE, Format, Layout, bf16, bfp8, int32
from ttc.lang.intrinsics import float_bits, load, refuse, store
from ttc.lang.scalars import u32

EXPONENT_BYTES = 64


class Tiles(Protocol):
    """What these functions need of a `Block`."""

    format: Format
    layout: Layout
    _stride: int

    @property
    def address(self) -> int:
        """Where the block starts in L1."""


def load_element(block: Tiles, row: int, column: int) -> int:
    """An `i32`, or else the element as the bits of an fp32."""
    base, position = _locate(block, row, column)
    if block.format == bfp8:
        exponent = _load_bits(base + (position >> 4), 8)
        return _widen_bfp8(_load_bits(base + EXPONENT_BYTES + position, 8), exponent)
    if block.format == bf16:
        return _load_bits(base + 2 * position, 16) << 16
    if block.format.code not in (formats.fp32.code, int32.code):
        _refuse_format(block.format)
    return load(base + 4 * position)


def store_element(block: Tiles, row: int, column: int, value: float) -> None:
    """Set an element, rounded to nearest."""
    if block.format.kind == "block float":
        why = "sixteen share an exponent"
        refuse("E0311", f"an element of {block.format.name} cannot be set alone: {why}")
    base, position = _locate(block, row, column)
    if block.format == int32:
        if not isinstance(value, int):
            refuse("E0311", "an element of `i32` takes an integer")
        store(base + 4 * position, value)
    elif block.format == bf16:
        bits = u32(float_bits(value))
        rounded = int((bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
        address, shift = base + 2 * position & ~3, (position & 1) * 16
        store(address, load(address) & ~(0xFFFF << shift) | rounded << shift)
    elif block.format.code == formats.fp32.code:
        store(base + 4 * position, float_bits(value))
    else:
        _refuse_format(block.format)


def _refuse_format(format: Format) -> None:
    refuse("E0356", f"ttc cannot reach one element of {format.name}", "use bf16, fp32 or i32")


def _locate(block: Tiles, row: int, column: int) -> tuple[int, int]:
    """Where the element's tile starts, and its position from there in elements."""
    if block.layout == ROW_MAJOR:
        return block.address, row * block._stride * TILE_SIDE + column
    tile = (row >> 5) * block._stride + (column >> 5)
    face = (row >> 4 & 1) * 2 + (column >> 4 & 1)
    position = (face * FACE_SIDE + (row & 15)) * FACE_SIDE + (column & 15)
    return block.address + tile * block.format.tile_bytes, position


def _load_bits(address: int, bits: int) -> int:
    """Part of a word. On Wormhole a narrow load can miss a store to the word that holds it."""
    return load(address & ~3) >> (address & 3) * 8 & (1 << bits) - 1


def _widen_bfp8(byte: int, exponent: int) -> int:
    """A sign and seven bits of mantissa, whose top bit is worth 2 ** (exponent - 127)."""
    sign, mantissa = byte >> 7 << 31, byte & 0x7F
    if mantissa == 0:
        return sign
    while mantissa < 0x40:
        mantissa, exponent = mantissa << 1, exponent - 1
    return sign | exponent << 23 | (mantissa & 0x3F) << 17 if exponent > 0 else sign
