"""The shape of a Tensix instruction: an opcode in the top byte, and named fields below it."""

from collections.abc import Mapping
from typing import NamedTuple

PUSH_ADDRESS = 0xFFE40000  # a word stored here joins the core's Tensix thread


class Field(NamedTuple):
    shift: int
    width: int


class Instruction:
    """One instruction on both chips.

    In device code, calling it issues it: `ELWADD(dst=8)`. Fields default to zero. A word that is
    known at compile time costs 4 bytes; any other is computed and pushed, and its fields must
    be in range.
    """

    def __init__(
        self,
        name: str,
        opcode: int,
        fields: Mapping[str, tuple[int, int]],
        *,
        blackhole: Mapping[str, tuple[int, int] | None] | None = None,
    ) -> None:
        """`fields` has Wormhole's (shift, width); `blackhole` moves, adds or (None) drops some."""
        self.name = name
        self.opcode = opcode
        layouts = {"wormhole": fields, "blackhole": {**fields, **(blackhole or {})}}
        self.fields = {
            family: {field: Field(*place) for field, place in layout.items() if place}
            for family, layout in layouts.items()
        }

    def __repr__(self) -> str:
        return self.name

    def __call__(self, **fields: int) -> None:
        raise TypeError(f"{self.name} can be issued only by device code")

    def encode(self, family: str, /, **fields: int) -> int:
        word = self.opcode << 24
        for name, value in fields.items():
            if name not in self.fields[family]:
                raise ValueError(f"{self.name} has no field `{name}` on {family}")
            shift, width = self.fields[family][name]
            if not 0 <= value < 1 << width:
                raise ValueError(f"{value} does not fit the {width} bits of {self.name}.{name}")
            word |= value << shift
        return word

    def decode(self, family: str, word: int) -> dict[str, int]:
        return {
            name: word >> shift & (1 << width) - 1
            for name, (shift, width) in self.fields[family].items()
        }


def inline_form(word: int) -> int:
    """A Tensix word as it stands among RISC-V code (`.ttinsn`): rotated left by two bits."""
    return (word << 2 | word >> 30) & 0xFFFFFFFF


def pushed_form(inline: int) -> int:
    """The inverse of `inline_form`."""
    return (inline >> 2 | inline << 30) & 0xFFFFFFFF
