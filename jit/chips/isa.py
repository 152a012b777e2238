"""The Tensix instructions that ttc uses, and the values of their fields.

A Tensix coprocessor has three threads, each fed by one TRISC. They share two unpackers (L1 to
SrcA and SrcB), a matrix unit (SrcA and SrcB to Dst), a vector unit (Dst to Dst) and the packers
(Dst to L1). Fields are (lowest bit, width).
"""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.chips.instruction import Instruction

Fields = Mapping[str, tuple[int, int]]

# The front end of a thread: expanders that turn one word into many.

MOP = Instruction("MOP", 0x01, {"skip": (0, 16), "last": (16, 7), "template": (23, 1)})
NOP = Instruction("NOP", 0x02, {})
MOP_CFG = Instruction("MOP_CFG", 0x03, {"skip_high": (0, 16)})
REPLAY = Instruction(
    "REPLAY", 0x04, {"record": (0, 1), "execute": (1, 1), "count": (4, 10), "start": (14, 10)}
)

# The matrix unit. `step` picks the address mode that moves the row counters afterwards, and
# `release` hands SrcA or SrcB back to its unpacker.


def _matrix(name: str, opcode: int, fields: Fields) -> Instruction:
    return Instruction(
        name, opcode, {"dst": (0, 10), "step": (15, 2), **fields}, blackhole={"step": (14, 3)}
    )


def _pool(name: str, opcode: int) -> Instruction:
    return Instruction(
        name, opcode, {"dst": (0, 10), "step": (15, 2), "whole_face": (19, 1), "release": (22, 2)}
    )


_MOVE = {"mode": (12, 2), "src": (17, 6)}
_ELEMENTWISE = {"broadcast": (19, 2), "accumulate": (21, 1), "release": (22, 2)}

MOVD2A = _matrix("MOVD2A", 0x08, _MOVE)
MOVD2B = _matrix("MOVD2B", 0x0A, _MOVE)
ZEROACC = _matrix("ZEROACC", 0x10, {"mode": (19, 2)})
MOVA2D = _matrix("MOVA2D", 0x12, _MOVE)
MOVB2D = Instruction(
    "MOVB2D",
    0x13,
    {"dst": (0, 10), "mode": (12, 3), "step": (15, 2), "src": (17, 6)},
    blackhole={"mode": (11, 3), "step": (14, 3)},
)
TRNSPSRCB = Instruction("TRNSPSRCB", 0x16, {})
MVMUL = _matrix("MVMUL", 0x26, {"release": (22, 2)})
ELWMUL = _matrix("ELWMUL", 0x27, _ELEMENTWISE)
ELWADD = _matrix("ELWADD", 0x28, _ELEMENTWISE)
ELWSUB = _matrix("ELWSUB", 0x30, _ELEMENTWISE)
GMPOOL = _pool("GMPOOL", 0x33)
GAPOOL = _pool("GAPOOL", 0x34)
GATESRCRST = Instruction("GATESRCRST", 0x35, {"sources": (0, 2)})
_ROWS = {"a": (6, 4), "b": (10, 4), "dst": (14, 4)}
SETRWC = Instruction("SETRWC", 0x37, {"counters": (0, 4), **_ROWS, "release": (22, 2)})
INCRWC = Instruction("INCRWC", 0x38, _ROWS)

SRC_A, SRC_B = 1, 2  # `release`, `sources` and `counters`
DST_COUNTER = 4  # `counters`; 8 is the fidelity phase
MOVE_MANY = 2  # `mode`: eight rows out of SrcA, four rows out of Dst
SPREAD_ROW, SPREAD_SCALAR, MOVE_FOUR, SPREAD_COLUMN = 2, 3, 4, 5  # `mode` of MOVB2D
# `mode` of ZEROACC. Never use 0, for one row: with an fp32 Dst, silicon clears other rows too.
CLEAR_SIXTEEN, CLEAR_HALF = 1, 2

# Unpackers and packers, and their address counters. Channel 0 counts input, channel 1 output.

PACR = Instruction("PACR", 0x41, {"last": (0, 1), "packers": (8, 4), "step": (15, 2)})
UNPACR = Instruction(
    "UNPACR",
    0x42,
    {
        "last": (0, 1),
        "hand_over": (6, 1),
        "contexts": (7, 1),
        "y0": (17, 2),
        "y1": (21, 2),
        "unpacker": (23, 1),
    },
)
SETADC = Instruction(
    "SETADC", 0x50, {"value": (0, 18), "axis": (18, 2), "channel": (20, 1), "units": (21, 3)}
)
SETADCXY = Instruction("SETADCXY", 0x51, {"counters": (0, 4), "units": (21, 3)})
SETADCZW = Instruction("SETADCZW", 0x54, {"counters": (0, 4), "units": (21, 3)})
SETADCXX = Instruction("SETADCXX", 0x5E, {"first": (0, 10), "last": (10, 10), "units": (21, 3)})

UNPACKER_A, UNPACKER_B, PACKERS = 1, 2, 4  # `units`
AXIS_Y = 1  # `axis`
BOTH_Y, ALL_COUNTERS = 0b1010, 0b1111  # `counters`

# The scalar unit and the configuration unit. `half` is 2 * register, plus 1 for the high half.

SETDMAREG = Instruction("SETDMAREG", 0x45, {"half": (0, 7), "value": (8, 16)})
ADDDMAREG = Instruction("ADDDMAREG", 0x58, {"left": (0, 6), "right": (6, 6), "result": (12, 6)})
STOREREG = Instruction("STOREREG", 0x67, {"address": (0, 18), "register": (18, 6)})
WRCFG = Instruction("WRCFG", 0xB0, {"word": (0, 11), "register": (16, 6)})
SETC16 = Instruction("SETC16", 0xB2, {"value": (0, 16), "word": (16, 8)})
RMWCIB = tuple(  # one for each byte of a config word
    Instruction(f"RMWCIB{byte}", 0xB3 + byte, {"word": (0, 8), "value": (8, 8), "mask": (16, 8)})
    for byte in range(4)
)

# Waiting. Instructions for the `blocked` units stay back until the condition is met.

STALLWAIT = Instruction(
    "STALLWAIT", 0xA2, {"until": (0, 15), "blocked": (15, 9)}, blackhole={"until": (0, 12)}
)
_SEMAPHORE = {"semaphores": (2, 8)}  # one bit each
SEMINIT = Instruction("SEMINIT", 0xA3, {**_SEMAPHORE, "value": (16, 4), "maximum": (20, 4)})
SEMPOST = Instruction("SEMPOST", 0xA4, _SEMAPHORE)
SEMGET = Instruction("SEMGET", 0xA5, _SEMAPHORE)
SEMWAIT = Instruction("SEMWAIT", 0xA6, {"until": (0, 2), **_SEMAPHORE, "blocked": (15, 9)})

BLOCK_TRANSFERS = 0x01  # unpackers, packers, their counters, and the scalar unit
BLOCK_SYNC = 0x02  # belongs in every wait: else a later SEMWAIT could take its place
BLOCK_SCALAR = 0x20
BLOCK_MATRIX = 0x40
BLOCK_CONFIG = 0x80
BLOCK_VECTOR = 0x100
NOT_ZERO, NOT_FULL = 1, 2  # `until` of SEMWAIT


class Conditions(NamedTuple):
    """Bits for `until` of STALLWAIT. Most say that a unit has finished this thread's work."""

    scalar: int
    unpacker_a: int
    unpacker_b: int
    unpackers: int
    packers: int
    matrix: int
    vector: int
    src_a_valid: int
    src_b_valid: int


CONDITIONS = {
    "wormhole": Conditions(0x1, 0x2, 0x4, 0x6, 0x78, 0x80, 0x4000, 0x400, 0x800),
    "blackhole": Conditions(0x1, 0x2, 0x4, 0x6, 0x08, 0x10, 0x0800, 0x080, 0x100),
}

# The vector unit. As in Tenstorrent's documentation, `vd` is the result's register and `va`, `vb`
# and `vc` are inputs.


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

BY_OPCODE = {
    instruction.opcode: instruction
    for instruction in (*globals().values(), *RMWCIB)
    if isinstance(instruction, Instruction)
}
