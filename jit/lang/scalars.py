"""Scalar types. In a kernel they are fixed-width and wrap; on the host they are plain integers."""

import sys
from typing import Annotated, ClassVar, Generic, TypeAlias, TypeVar

from ttc.chips.formats import int32, uint16, uint32

T = TypeVar("T")

Const: TypeAlias = Annotated[T, "known at compile time"]
"""Marks a parameter as known at compile time: `DEPTH: Const[int] = 2`."""


class _FixedWidth(int):
    bits: ClassVar[int]
    signed: ClassVar[bool] = False

    def __new__(cls, value: "int | Ptr[int]" = 0) -> "_FixedWidth":
        bias = 1 << cls.bits - 1 if cls.signed else 0
        return super().__new__(cls, (int(value) + bias) % (1 << cls.bits) - bias)


class i32(_FixedWidth):
    """Signed, 32 bits: the same as `int`. It is also the format of tensors of indices."""

    bits, signed = 32, True
    tile_format = int32


class i64(_FixedWidth):
    """Signed, 64 bits."""

    bits, signed = 64, True


class u8(_FixedWidth):
    """Unsigned, 8 bits."""

    bits = 8


class u16(_FixedWidth):
    """Unsigned, 16 bits."""

    bits = 16
    tile_format = uint16


class u32(_FixedWidth):
    """Unsigned, 32 bits. Mixing it with a run-time `int` takes a cast."""

    bits = 32
    tile_format = uint32


class u64(_FixedWidth):
    """Unsigned, 64 bits."""

    bits = 64


class Ptr(Generic[T]):
    """A pointer: `Ptr[u32](address)[i]`. Every access is volatile; `p + 1` steps one element."""

    def __init__(self, address: "int | Ptr[int]") -> None:
        raise device_only()

    def __getitem__(self, index: int) -> int:
        raise device_only()

    def __setitem__(self, index: int, value: int) -> None:
        raise device_only()

    def __add__(self, elements: int) -> "Ptr[T]":
        raise device_only()

    def __int__(self) -> int:
        raise device_only()


def array(element: type[int], length: int) -> list[int]:
    """`length` zeroed elements in the RISC's private RAM. It counts against `<core>.data`."""
    raise device_only()


def device_only() -> TypeError:
    """The error names what the program called, which may be several calls above the raiser."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_back.f_globals.get("__name__", "").startswith("ttc.firmware."):
        frame = frame.f_back
    name = frame.f_code.co_name
    if "self" in frame.f_locals:
        name = f"{type(frame.f_locals['self']).__name__}.{name}".removesuffix(".__init__")
    return TypeError(f"`{name}` has a meaning only in a kernel, which ttc compiles and never runs")
