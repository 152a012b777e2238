"""The shape of a Tensix instruction: an opcode in the top byte, and named fields below it."""

from collections.abc import Mapping
from typing import NamedTuple

PUSH_ADDRESS = 0xFFE40000  # a word stored here joins the RISC's Tensix thread
FAMILIES = ("wormhole", "blackhole")  # whose encodings have been checked

Fields = Mapping[str, tuple[int, int]]  # each field's lowest bit and width


class Field(NamedTuple):
    """Some bits of an instruction."""

    shift: int
    width: int


class Layouts(NamedTuple):
    """What `by_family` gives."""

    fields: Mapping[str, Fields]


def by_family(shared: Fields | None = None, /, **own: Fields) -> Layouts:
    """The `shared` fields and each family's own. A family left out lacks the instruction."""
    return Layouts({family: {**(shared or {}), **fields} for family, fields in own.items()})


class Instruction:
    """One instruction, with a layout for each family that has it.

    In device code, calling it issues it: `ELWADD(dst=8)`. Fields default to zero. A word that is
    known at compile time costs 4 bytes; any other is computed and pushed, and its fields must
    be in range.
    """

    def __init__(
        self, name: str, opcode: int, fields: Fields | Layouts, blackhole: Fields | None = None
    ) -> None:
        self.name = name
        self.opcode = opcode
        if blackhole and not isinstance(fields, Layouts):
            fields = by_family(fields, wormhole={}, blackhole=blackhole)
        layouts = fields.fields if isinstance(fields, Layouts) else dict.fromkeys(FAMILIES, fields)
        self.fields = {
            family: {field: Field(*bits) for field, bits in layout.items()}
            for family, layout in layouts.items()
        }

    def __repr__(self) -> str:
        return self.name

    def __call__(self, **fields: int) -> None:
        raise TypeError(f"{self.name} can be issued only by device code")

    def encode(self, family: str, /, **fields: int) -> int:
        """The word with these fields, or a ValueError that says what does not fit."""
        if family not in self.fields:
            raise ValueError(f"ttc knows no {self.name} on {family}")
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
        """The fields of `word`: none, on a family that lacks the instruction."""
        return {
            name: word >> shift & (1 << width) - 1
            for name, (shift, width) in self.fields.get(family, {}).items()
        }


def inline_form(word: int) -> int:
    """A Tensix word as it stands among RISC-V code (`.ttinsn`): rotated left by two bits."""
    return (word << 2 | word >> 30) & 0xFFFFFFFF


def pushed_form(inline: int) -> int:
    """The inverse of `inline_form`."""
    return (inline >> 2 | inline << 30) & 0xFFFFFFFF
