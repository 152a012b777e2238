"""SFPU instructions on their way to the binary, and the LRegs that they name."""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.chips import sfpu_isa
from ttc.chips.instruction import Instruction

REGISTERS = 8  # those that can be written
ROUND_NUMBER = 7  # in a loop that asks for it
ALWAYS_ZERO, ALWAYS_ONE, LANE_NUMBERS = 9, 10, 15
FIRST_VIRTUAL = 16  # from here on, a number stands for a register that is not chosen yet


class Word(NamedTuple):
    """One instruction. `reads` and `writes` give the register in each field that names one."""

    instruction: Instruction
    fields: Mapping[str, object]  # the others: constants, or run-time values
    reads: Mapping[str, int]
    writes: Mapping[str, int]

    @property
    def is_copy(self) -> bool:
        """Whether it replaces all of one register by another."""
        return self.instruction is sfpu_isa.SFPMOV and not self.fields and "vd" not in self.reads


NOP = Word(sfpu_isa.SFPNOP, {}, {}, {})
ENABLE_ALL_LANES = Word(sfpu_isa.SFPENCC, {"mod1": 10, "imm2": 3}, {}, {})
