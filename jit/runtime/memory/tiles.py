"""Numbers as the device stores them: formats, tiles and faces.

A tile is four row-major 16x16 faces. A bfp8 tile starts with one exponent for each of its 64 face
rows, and then has a sign and seven bits of magnitude for each number. bfp4 has three bits of
magnitude, and the first of two numbers is in the low half of their byte.
"""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ttc.chips import formats
from ttc.chips.formats import FACE_SIDE, TILE_SIDE, Format, bf16, bfp4, bfp8
from ttc.diagnostics import Diagnostic, Error

Array = NDArray[Any]
Bytes = NDArray[np.uint8]

_FACE_ROWS = TILE_SIDE * TILE_SIDE // FACE_SIDE
_STORED_AS = {
    bf16: ml_dtypes.bfloat16,
    formats.fp32: np.float32,
    formats.tf32: np.float32,
    formats.int32: np.int32,
    formats.uint32: np.uint32,
    formats.uint16: np.uint16,
}


def tilize(matrix: Array) -> Array:
    """One row for each tile of a matrix of whole tiles, holding its faces one after another."""
    rows, columns = matrix.shape
    faces = matrix.reshape(rows // TILE_SIDE, 2, FACE_SIDE, columns // TILE_SIDE, 2, FACE_SIDE)
    return faces.transpose(0, 3, 1, 4, 2, 5).reshape(-1, TILE_SIDE * TILE_SIDE)


def untilize(tiles: Array, columns: int) -> Array:
    """The matrix, `columns` elements wide, that `tilize` made these tiles from."""
    faces = tiles.reshape(-1, columns // TILE_SIDE, 2, 2, FACE_SIDE, FACE_SIDE)
    return faces.transpose(0, 2, 4, 1, 3, 5).reshape(-1, columns)


def encode(pages: Array, format: Format) -> Bytes:
    """Each row of numbers as bytes, rounded to nearest. Of block floats, a row is a tile."""
    with np.errstate(over="ignore", invalid="ignore"):
        if format in (bfp8, bfp4):
            return _encode_block_floats(pages.astype(np.float32), format.bits - 1)
        return np.ascontiguousarray(pages, _stored_as(format)).view(np.uint8)


def decode(pages: Bytes, format: Format) -> Array:
    """The numbers in rows of bytes, exactly: integers as they are, and the rest as float32."""
    if format in (bfp8, bfp4):
        return _widen(_block_floats_to_bf16(pages, format))
    pages = np.ascontiguousarray(pages)
    return _widen(pages.view(np.uint16)) if format == bf16 else pages.view(_stored_as(format))


def _stored_as(format: Format) -> Any:
    if format not in _STORED_AS:
        message = f"the host cannot convert numbers to or from {format.name}"
        raise Error(Diagnostic("E0356", message, help="use bf16, fp32, bfp8 or i32"))
    return _STORED_AS[format]


def _widen(bf16_bits: Array) -> Array:
    wide: Array = bf16_bits.astype(np.uint32) << 16
    return wide.view(np.float32)


def _encode_block_floats(tiles: Array, digits: int) -> Bytes:
    bits = tiles.reshape(-1, _FACE_ROWS, FACE_SIDE).view(np.uint32)
    exponents = (bits >> 23 & 0xFF).astype(np.int32)
    shared = exponents.max(axis=2, keepdims=True)
    significands = np.where(exponents > 0, bits & 0x7FFFFF | 0x800000, 0)  # denormals become zero
    # As in ttnn, what is shifted out to reach the shared exponent plays no part in the rounding.
    aligned = significands >> np.minimum(shared - exponents, 24).astype(np.uint32)
    magnitudes = np.minimum(np.rint(aligned / 2 ** (24 - digits)), 2**digits - 1).astype(np.uint8)
    signs = np.where(magnitudes > 0, bits >> 31, 0).astype(np.uint8)  # -0 would mean -infinity
    numbers = (signs << digits | magnitudes).reshape(len(tiles), -1)
    numbers = numbers if digits == 7 else numbers[:, ::2] | numbers[:, 1::2] << 4
    return np.concatenate([shared[:, :, 0].astype(np.uint8), numbers], axis=1)


def _block_floats_to_bf16(tiles: Bytes, format: Format) -> Array:
    shared = np.repeat(tiles[:, :_FACE_ROWS], FACE_SIDE, axis=1).astype(np.int32)
    numbers = tiles[:, _FACE_ROWS:].astype(np.int32)
    if format == bfp4:
        numbers = np.stack([numbers << 4, numbers], axis=2).reshape(shared.shape) & 0xF0
    signs, magnitudes = numbers >> 7, numbers & 0x7F
    shifts = 7 - np.frexp(magnitudes)[1]  # bring the leading one to the top of the seven bits
    normal = signs << 15 | (shared - shifts & 0xFF) << 7 | magnitudes << shifts + 1 & 0x7E
    return np.where(magnitudes > 0, normal, signs * 0xFF80)
