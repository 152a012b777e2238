"""The instructions of the vector unit (SFPU) that ttc uses. Fields are (lowest bit, width).

They have the names of the ISA documentation: `vd` is the result's LReg, `va`, `vb` and `vc` are
inputs, and `mod0` or `mod1` picks a variant.
"""

from typing import NamedTuple

from ttc.chips.instruction import Instruction, by_family


class Traits(NamedTuple):
    """Where one family's SFPU does more than another's."""

    positive_nan: bool  # a NaN that SFPMAD makes is positive; otherwise it has either sign
    negating_mad: bool  # SFPMAD can negate its product and its addend
    signed_shift: bool  # SFPSHFT can copy the sign bit, and by a constant can shift `vc`
    has_sfpgt: bool  # and SFPLE
    has_sfpmul24: bool
    has_sfparecip: bool


WORMHOLE = Traits(
    positive_nan=False,
    negating_mad=False,
    signed_shift=False,
    has_sfpgt=False,
    has_sfpmul24=False,
    has_sfparecip=False,
)
BLACKHOLE = Traits(
    positive_nan=True,
    negating_mad=True,
    signed_shift=True,
    has_sfpgt=True,
    has_sfpmul24=True,
    has_sfparecip=True,
)


def _transfer(name: str, opcode: int) -> Instruction:
    fields = {"imm10": (0, 10), "mod0": (16, 4), "vd": (20, 4)}
    layouts = by_family(fields, wormhole={"addr_mod": (14, 2)}, blackhole={"addr_mod": (13, 3)})
    return Instruction(name, opcode, layouts)


_MOD1, _VD, _VC, _VB = {"mod1": (0, 4)}, {"vd": (4, 4)}, {"vc": (8, 4)}, {"vb": (12, 4)}
_UNARY = {**_MOD1, **_VD, **_VC}

SFPLOAD = _transfer("SFPLOAD", 0x70)
SFPLOADI = Instruction("SFPLOADI", 0x71, {"imm16": (0, 16), "mod0": (16, 4), "vd": (20, 4)})
SFPSTORE = _transfer("SFPSTORE", 0x72)
SFPMULI = Instruction("SFPMULI", 0x74, {**_MOD1, **_VD, "imm16": (8, 16)})
SFPADDI = Instruction("SFPADDI", 0x75, {**_MOD1, **_VD, "imm16": (8, 16)})
SFPEXEXP = Instruction("SFPEXEXP", 0x77, _UNARY)
SFPEXMAN = Instruction("SFPEXMAN", 0x78, _UNARY)
SFPIADD = Instruction("SFPIADD", 0x79, {**_UNARY, "imm12": (12, 12)})
SFPSHFT = Instruction("SFPSHFT", 0x7A, {**_UNARY, "imm12": (12, 12)})
SFPSETCC = Instruction("SFPSETCC", 0x7B, {**_UNARY, "imm1": (12, 1)})
SFPMOV = Instruction("SFPMOV", 0x7C, _UNARY)
SFPABS = Instruction("SFPABS", 0x7D, _UNARY)
SFPAND = Instruction("SFPAND", 0x7E, _UNARY)
SFPOR = Instruction("SFPOR", 0x7F, _UNARY)
SFPNOT = Instruction("SFPNOT", 0x80, {**_VD, **_VC})
SFPSETEXP = Instruction("SFPSETEXP", 0x82, {**_UNARY, "imm8": (12, 8)})
SFPSETMAN = Instruction("SFPSETMAN", 0x83, {**_UNARY, "imm12": (12, 12)})
SFPMAD = Instruction("SFPMAD", 0x84, {**_UNARY, **_VB, "va": (16, 4)})
SFPSETSGN = Instruction("SFPSETSGN", 0x89, {**_UNARY, "imm1": (12, 1)})
SFPENCC = Instruction("SFPENCC", 0x8A, {**_MOD1, **_VD, "imm2": (12, 2)})
SFPXOR = Instruction("SFPXOR", 0x8D, {**_VD, **_VC})
SFP_STOCH_RND = Instruction("SFP_STOCH_RND", 0x8E, {**_UNARY, **_VB, "imm5": (16, 5)})
SFPNOP = Instruction("SFPNOP", 0x8F, {})
SFPCAST = Instruction("SFPCAST", 0x90, _UNARY)
SFPCONFIG = Instruction("SFPCONFIG", 0x91, {**_MOD1, **_VD, "imm16": (8, 16)})
SFPSWAP = Instruction("SFPSWAP", 0x92, _UNARY)
SFPSHFT2 = Instruction("SFPSHFT2", 0x94, {**_UNARY, **_VB})
SFPLE = Instruction("SFPLE", 0x96, by_family(blackhole=_UNARY))
SFPGT = Instruction("SFPGT", 0x97, by_family(blackhole=_UNARY))
SFPMUL24 = Instruction("SFPMUL24", 0x98, by_family(blackhole={**_UNARY, **_VB, "va": (16, 4)}))
SFPARECIP = Instruction("SFPARECIP", 0x99, by_family(blackhole=_UNARY))
