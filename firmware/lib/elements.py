"""Single elements of a block, as a RISC reads and writes them.

A tile is four faces of 16x16. Block floats start with 64 exponents, one for each row of a face.
"""

from typing import Protocol

from ttc.chips import formats
from ttc.chips.formats import FACE_SIDE, ROW_MAJOR, TILE_SIDE, Format, Layout, bf16
from ttc.lang.intrinsics import float_bits, load, refuse, store
from ttc.lang.scalars import u32

EXPONENT_BYTES = 64

_WORDS = (formats.fp32, formats.tf32, formats.int32, formats.uint32)


class Tiles(Protocol):
    """What these functions need of a `Block`."""

    format: Format
    layout: Layout
    _stride: int

    @property
    def address(self) -> int:
        """Where the block starts in L1."""


def load_element(block: Tiles, row: int, column: int) -> int:
    """An integer, or else the element as the bits of an fp32."""
    format, (base, position) = block.format, _locate(block, row, column)
    if format in (formats.bfp8, formats.bfp4):  # bfp4 is the top half of a bfp8
        exponent = _load_bits(base + (position >> 4), 8)
        byte = _load_bits(base + EXPONENT_BYTES + (position >> 8 // format.bits - 1), 8)
        if format == formats.bfp4:
            byte = byte << (~position & 1) * 4 & 0xF0
        return _widen_bfp8(byte, exponent)
    if format in (bf16, formats.uint16):
        return _load_bits(base + 2 * position, 16) << (16 if format == bf16 else 0)
    if format not in _WORDS:
        _refuse_format(format)
    return load(base + 4 * position)


def store_element(block: Tiles, row: int, column: int, value: float) -> None:
    """Set an element, rounded to nearest."""
    if block.format.kind == "block float":
        why = "sixteen share an exponent"
        refuse("E0311", f"an element of {block.format.name} cannot be set alone: {why}")
    base, position = _locate(block, row, column)
    if block.format.kind == "integer" and not isinstance(value, int):
        refuse("E0311", f"an element of `{block.format.name}` takes an integer")
    bits = int(value) if block.format.kind == "integer" else float_bits(value)
    if block.format in _WORDS:
        store(base + 4 * position, bits)
        return
    if block.format == bf16:
        half = int((u32(bits) + 0x7FFF + (u32(bits) >> 16 & 1)) >> 16)
    elif block.format == formats.uint16:
        half = bits & 0xFFFF
    else:
        _refuse_format(block.format)
    address, shift = base + 2 * position & ~3, (position & 1) * 16
    store(address, load(address) & ~(0xFFFF << shift) | half << shift)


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
