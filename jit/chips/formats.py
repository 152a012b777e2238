"""The number formats of tiles, and the ways in which a tensor lays them out."""

from typing import NamedTuple

TILE_SIDE = 32
FACE_SIDE = 16


class Format(NamedTuple):
    """How a tile stores its 32x32 numbers."""

    name: str
    code: int  # as the unpacker and the packer are told
    tile_bytes: int
    element_bytes: int  # 0 where elements share an exponent, and so cannot be addressed alone

    def __repr__(self) -> str:
        return self.name


class Layout(NamedTuple):
    name: str

    def __repr__(self) -> str:
        return self.name


bf16 = Format("bf16", 5, 2048, 2)
fp32 = Format("fp32", 0, 4096, 4)
bfp8 = Format("bfp8", 6, 1088, 0)
int32 = Format("i32", 8, 4096, 4)
FORMATS = {format.name: format for format in (bf16, fp32, bfp8, int32)}

TILED = Layout("TILED")
ROW_MAJOR = Layout("ROW_MAJOR")
LAYOUTS = {layout.name: layout for layout in (TILED, ROW_MAJOR)}


def as_format(value: object) -> Format | None:
    """The format that `value` names. The scalar type `ttc.i32` doubles as a format."""
    return value if isinstance(value, Format) else getattr(value, "tile_format", None)
