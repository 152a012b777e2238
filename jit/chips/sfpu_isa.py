"""The instructions of the vector unit (SFPU) that ttc uses. Fields are (lowest bit, width).

As in the ISA documentation, `vd` is the result's LReg, and `va`, `vb` and `vc` are inputs.
"""

from ttc.chips.instruction import Instruction


def _transfer(name: str, opcode: int) -> Instruction:
    fields = {"address": (0, 10), "step": (14, 2), "mode": (16, 4), "vd": (20, 4)}
    return Instruction(name, opcode, fields, blackhole={"step": (13, 3)})


_MODE, _VD, _VC, _VB = {"mode": (0, 4)}, {"vd": (4, 4)}, {"vc": (8, 4)}, {"vb": (12, 4)}
_UNARY = {**_MODE, **_VD, **_VC}

SFPLOAD = _transfer("SFPLOAD", 0x70)
SFPLOADI = Instruction("SFPLOADI", 0x71, {"value": (0, 16), "mode": (16, 4), "vd": (20, 4)})
SFPSTORE = _transfer("SFPSTORE", 0x72)
SFPMULI = Instruction("SFPMULI", 0x74, {**_MODE, **_VD, "value": (8, 16)})
SFPADDI = Instruction("SFPADDI", 0x75, {**_MODE, **_VD, "value": (8, 16)})
SFPEXEXP = Instruction("SFPEXEXP", 0x77, _UNARY)
SFPEXMAN = Instruction("SFPEXMAN", 0x78, _UNARY)
SFPIADD = Instruction("SFPIADD", 0x79, {**_UNARY, "value": (12, 12)})
SFPSHFT = Instruction("SFPSHFT", 0x7A, {**_UNARY, "value": (12, 12)})
SFPSETCC = Instruction("SFPSETCC", 0x7B, {**_UNARY, "value": (12, 1)})
SFPMOV = Instruction("SFPMOV", 0x7C, _UNARY)
SFPAND = Instruction("SFPAND", 0x7E, _UNARY)
SFPOR = Instruction("SFPOR", 0x7F, _UNARY)
SFPNOT = Instruction("SFPNOT", 0x80, {**_VD, **_VC})
SFPSETEXP = Instruction("SFPSETEXP", 0x82, {**_UNARY, "value": (12, 8)})
SFPSETMAN = Instruction("SFPSETMAN", 0x83, {**_UNARY, "value": (12, 12)})
SFPMAD = Instruction("SFPMAD", 0x84, {**_UNARY, **_VB, "va": (16, 4)})
SFPSETSGN = Instruction("SFPSETSGN", 0x89, {**_UNARY, "value": (12, 1)})
SFPENCC = Instruction("SFPENCC", 0x8A, {**_MODE, **_VD, "value": (12, 2)})
SFPXOR = Instruction("SFPXOR", 0x8D, {**_VD, **_VC})
SFP_STOCH_RND = Instruction("SFP_STOCH_RND", 0x8E, {**_UNARY, **_VB, "value": (16, 5)})
SFPNOP = Instruction("SFPNOP", 0x8F, {})
SFPCAST = Instruction("SFPCAST", 0x90, _UNARY)
SFPSWAP = Instruction("SFPSWAP", 0x92, _UNARY)
