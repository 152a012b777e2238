"""The number formats of tiles, and the ways in which a tensor lays them out."""

from typing import Literal, NamedTuple

TILE_SIDE = 32
FACE_SIDE = 16


class Format(NamedTuple):
    """How a tile stores its 32x32 numbers."""

    name: str
    code: int  # as the unpacker and the packer are told
    kind: Literal["float", "block float", "integer"]  # in a block float, 16 share an exponent
    bits: int  # of one number, without a shared exponent
    exponent_bits: int  # 8 in bf16's family and 5 in fp16's, which the FPU cannot mix; else 0
    signed: bool = True

    @property
    def tile_bytes(self) -> int:
        """The size of a tile, with its shared exponents."""
        numbers = TILE_SIDE * TILE_SIDE
        return numbers * self.bits // 8 + (numbers // 16 if self.kind == "block float" else 0)

    @property
    def element_bytes(self) -> int:
        """0 where numbers share an exponent, and so cannot be addressed alone."""
        return 0 if self.kind == "block float" else self.bits // 8

    def __repr__(self) -> str:
        return self.name


class Layout(NamedTuple):
    """Whether a tensor or a buffer holds tiles or rows."""

    name: str

    def __repr__(self) -> str:
        return self.name


bf16 = Format("bf16", 5, "float", bits=16, exponent_bits=8)
fp32 = Format("fp32", 0, "float", bits=32, exponent_bits=8)
bfp8 = Format("bfp8", 6, "block float", bits=8, exponent_bits=8)
int32 = Format("i32", 8, "integer", bits=32, exponent_bits=0)
bfp4 = Format("bfp4", 7, "block float", bits=4, exponent_bits=8)
uint32 = Format("u32", 8, "integer", bits=32, exponent_bits=0, signed=False)
uint16 = Format("u16", 9, "integer", bits=16, exponent_bits=0, signed=False)
tf32 = fp32._replace(name="tf32")
"""Stored as fp32, but read by the matrix unit, which is faster and takes 11 significant bits."""
FORMATS = {each.name: each for each in (bf16, fp32, bfp8, int32, tf32, bfp4, uint32, uint16)}

TILED = Layout("TILED")
ROW_MAJOR = Layout("ROW_MAJOR")
LAYOUTS = {layout.name: layout for layout in (TILED, ROW_MAJOR)}


def as_format(value: object) -> Format | None:
    """The format that `value` names. `ttc.i32`, `ttc.u32` and `ttc.u16` double as formats."""
    return value if isinstance(value, Format) else getattr(value, "tile_format", None)
