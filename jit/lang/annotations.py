"""Lets a type checker read `Tensor[fp32, ROW_MAJOR]`, which has values where it expects types.

It accepts a value there only if it knows nothing about it, so here formats and layouts are `Any`.
"""

from typing import TYPE_CHECKING, Any, TypeVar

from ttc.chips import formats

bf16: Any = formats.bf16
"""16-bit floats, with 8 significant bits."""
fp32: Any = formats.fp32
"""32-bit floats."""
bfp8: Any = formats.bfp8
"""8-bit numbers, of which each 16 share an exponent."""
bfp4: Any = formats.bfp4
"""4-bit numbers, of which each 16 share an exponent."""
TILED: Any = formats.TILED
"""Stored as tiles of 32x32."""
ROW_MAJOR: Any = formats.ROW_MAJOR
"""Stored row by row."""

if TYPE_CHECKING:
    import typing_extensions

    OfFormat = typing_extensions.TypeVar("OfFormat", default=Any)
    OfLayout = typing_extensions.TypeVar("OfLayout", default=Any)
else:
    OfFormat, OfLayout = TypeVar("OfFormat"), TypeVar("OfLayout")
