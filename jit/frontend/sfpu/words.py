"""SFPU instructions on their way to the binary, and the LRegs that they name."""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.chips import sfpu_isa
from ttc.chips.instruction import Instruction

REGISTERS = 8  # those that can be written
ROUND_NUMBER = 7  # in a loop that asks for it
ALWAYS_ZERO, ALWAYS_ONE, LANE_NUMBERS = 9, 10, 15
MINUS_ONE = 11  # by tt-llk's convention, and from `boot_sfpu`
PROGRAMMABLE = (12, 13, 14)  # constants, which SFPCONFIG copies from LReg 0
FIRST_VIRTUAL = 16  # from here on, a number stands for a register that is not chosen yet

RAW_WORD, LOW_HALF, HIGH_HALF = 4, 14, 15  # modes of SFPLOAD and SFPSTORE that convert nothing


class Still(NamedTuple):
    """An address in Dst that does not step on with the rounds, so the RISC works out each word."""

    row: int


class Word(NamedTuple):
    """One instruction. `reads` and `writes` give the register in each field that names one."""

    instruction: Instruction
    fields: Mapping[str, object]  # the others: constants, or run-time values
    reads: Mapping[str, int]
    writes: Mapping[str, int]
    offset: int = 0  # rows to add to its address in Dst

    @property
    def is_copy(self) -> bool:
        """Whether it replaces all of one register by another."""
        return self.instruction is sfpu_isa.SFPMOV and not self.fields and "vd" not in self.reads


# Where a register can be spilled: the mode and the address of all of it, or of each half.
Slot = tuple[tuple[int, int | Still], ...]

# Words that stay together, such as those from a test up to the SFPENCC that ends its effect.
Group = tuple[Word, ...]

NOP = Word(sfpu_isa.SFPNOP, {}, {}, {})
ENABLE_ALL_LANES = Word(sfpu_isa.SFPENCC, {"mod1": 10, "imm2": 3}, {}, {})


def reads_of(group: Group) -> list[int]:
    """The registers that `group` reads, each once."""
    return [*{register: None for word in group for register in word.reads.values()}]


def writes_of(group: Group) -> list[int]:
    """The registers that `group` writes."""
    return [register for word in group for register in word.writes.values()]


def renamed(group: Group, names: Mapping[int, int]) -> Group:
    """`group` with other registers in place of those that `names` has."""
    return tuple(
        [
            Word(
                word.instruction,
                word.fields,
                {field: names.get(register, register) for field, register in word.reads.items()},
                {field: names.get(register, register) for field, register in word.writes.items()},
                word.offset,
            )
            for word in group
        ]
    )
