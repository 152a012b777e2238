"""The Tensix instructions that ttc uses, and the values of their fields.

A Tensix coprocessor has three threads, each fed by one TRISC. They share two unpackers (L1 to
SrcA and SrcB), the matrix unit or FPU (SrcA and SrcB to Dst), the vector unit or SFPU (Dst to Dst)
and the packers (Dst to L1). Fields are (lowest bit, width). They have Wormhole's names in tt-llk,
or the ISA documentation's where that tells the parts of a field apart.
"""

from typing import NamedTuple

from ttc.chips import sfpu_isa
from ttc.chips.instruction import Fields, Instruction, by_family

# The front end of a thread: expanders that turn one word into many.

MOP = Instruction("MOP", 0x01, {"zmask_lo16": (0, 16), "loop_count": (16, 7), "mop_type": (23, 1)})
NOP = Instruction("NOP", 0x02, {})
MOP_CFG = Instruction("MOP_CFG", 0x03, {"zmask_hi16": (0, 16)})
REPLAY = Instruction(
    "REPLAY",
    0x04,
    {"load_mode": (0, 1), "execute_while_loading": (1, 1), "len": (4, 10), "start_idx": (14, 10)},
)

# The FPU. `addr_mode` picks the AddrMod that moves the row counters (RWCs) afterwards, and
# `clear_dvalid` hands SrcA or SrcB back to its unpacker.


def _matrix(name: str, opcode: int, fields: Fields) -> Instruction:
    own = {"wormhole": {"addr_mode": (15, 2)}, "blackhole": {"addr_mode": (14, 3)}}
    return Instruction(name, opcode, by_family({"dst": (0, 10), **fields}, **own))


_MOVE = {"instr_mod": (12, 2), "src": (17, 6)}
_POOL = {"dst": (0, 10), "addr_mode": (15, 2), "instr_mod19": (19, 1), "clear_dvalid": (22, 2)}
_ELEMENTWISE = {"instr_mod19": (19, 2), "dest_accum_en": (21, 1), "clear_dvalid": (22, 2)}

MOVD2A = _matrix("MOVD2A", 0x08, _MOVE)
MOVD2B = _matrix("MOVD2B", 0x0A, _MOVE)
ZEROACC = _matrix("ZEROACC", 0x10, {"clear_mode": (19, 2)})
MOVA2D = _matrix("MOVA2D", 0x12, _MOVE)
MOVB2D = Instruction(
    "MOVB2D",
    0x13,
    by_family(
        {"dst": (0, 10), "src": (17, 6)},
        wormhole={"instr_mod": (12, 3), "addr_mode": (15, 2)},
        blackhole={"instr_mod": (11, 3), "addr_mode": (14, 3)},
    ),
)
TRNSPSRCB = Instruction("TRNSPSRCB", 0x16, {})
MVMUL = _matrix("MVMUL", 0x26, {"clear_dvalid": (22, 2)})
ELWMUL = _matrix("ELWMUL", 0x27, _ELEMENTWISE)
ELWADD = _matrix("ELWADD", 0x28, _ELEMENTWISE)
ELWSUB = _matrix("ELWSUB", 0x30, _ELEMENTWISE)
GMPOOL = Instruction("GMPOOL", 0x33, _POOL)
GAPOOL = Instruction("GAPOOL", 0x34, _POOL)
GATESRCRST = Instruction(
    "GATESRCRST", 0x35, {"reset_srca_gate_control": (0, 1), "reset_srcb_gate_control": (1, 1)}
)
_ROWS = {"rwc_a": (6, 4), "rwc_b": (10, 4), "rwc_d": (14, 4)}
SETRWC = Instruction("SETRWC", 0x37, {"bit_mask": (0, 4), **_ROWS, "clear_ab_vld": (22, 2)})
INCRWC = Instruction("INCRWC", 0x38, _ROWS)

SRC_A, SRC_B = 1, 2  # `clear_dvalid`, `clear_ab_vld`, and `bit_mask` of SETRWC
DST_COUNTER = 4  # `bit_mask` of SETRWC; 8 is the fidelity phase
MOVE_MANY = 2  # `instr_mod`: eight rows out of SrcA, four rows out of Dst
SPREAD_ROW, SPREAD_SCALAR, MOVE_FOUR, SPREAD_COLUMN = 2, 3, 4, 5  # `instr_mod` of MOVB2D
# `clear_mode`. Never use 0, for one row: with an fp32 Dst, silicon clears other rows too.
CLEAR_SIXTEEN, CLEAR_HALF = 1, 2

# Unpackers and packers, and their address counters (ADCs). Channel 0 counts input, 1 output.

PACR = Instruction("PACR", 0x41, {"last": (0, 1), "pack_sel": (8, 4), "addr_mode": (15, 2)})
UNPACR = Instruction(
    "UNPACR",
    0x42,
    {
        "last": (0, 1),
        "set_dat_valid": (6, 1),
        "ovrd_thread_id": (7, 1),
        "ch0_y_inc": (17, 2),
        "ch1_y_inc": (21, 2),
        "unpack_block_selection": (23, 1),
    },
)
_UNITS = {"cnt_set_mask": (21, 3)}
_COUNTER = {"dimension_index": (18, 2), "channel_index": (20, 1)}
SETADC = Instruction("SETADC", 0x50, {"value": (0, 18), **_COUNTER, **_UNITS})
SETADCXY = Instruction("SETADCXY", 0x51, {"bit_mask": (0, 4), **_UNITS})
SETADCZW = Instruction("SETADCZW", 0x54, {"bit_mask": (0, 4), **_UNITS})
SETADCXX = Instruction("SETADCXX", 0x5E, {"x_start": (0, 10), "x_end2": (10, 10), **_UNITS})

UNPACKER_A, UNPACKER_B, PACKERS = 1, 2, 4  # `cnt_set_mask`
AXIS_Y = 1  # `dimension_index`
BOTH_Y, ALL_COUNTERS = 0b1010, 0b1111  # `bit_mask`

# The scalar unit (ThCon) and the configuration unit. Register n has the halves 2n and 2n + 1.

SETDMAREG = Instruction("SETDMAREG", 0x45, {"result_half_reg": (0, 7), "new_value": (8, 16)})
ADDDMAREG = Instruction(
    "ADDDMAREG",
    0x58,
    {"op_a_reg_index": (0, 6), "op_b_reg_index": (6, 6), "result_reg_index": (12, 6)},
)
STOREREG = Instruction("STOREREG", 0x67, {"reg_addr": (0, 18), "tdma_data_reg_index": (18, 6)})
WRCFG = Instruction("WRCFG", 0xB0, {"cfg_reg": (0, 11), "gpr_address": (16, 6)})
SETC16 = Instruction("SETC16", 0xB2, {"setc16_value": (0, 16), "setc16_reg": (16, 8)})
RMWCIB = tuple(  # one for each byte of a config word
    Instruction(
        f"RMWCIB{byte}", 0xB3 + byte, {"cfg_reg_addr": (0, 8), "data": (8, 8), "mask": (16, 8)}
    )
    for byte in range(4)
)

# Waiting. Instructions for the units in `stall_res` stay back until the condition is met.

STALLWAIT = Instruction(
    "STALLWAIT",
    0xA2,
    by_family(
        {"stall_res": (15, 9)}, wormhole={"wait_res": (0, 15)}, blackhole={"wait_res": (0, 12)}
    ),
)
_SEMAPHORE = {"sem_sel": (2, 8)}  # one bit each
SEMINIT = Instruction("SEMINIT", 0xA3, {**_SEMAPHORE, "init_value": (16, 4), "max_value": (20, 4)})
SEMPOST = Instruction("SEMPOST", 0xA4, _SEMAPHORE)
SEMGET = Instruction("SEMGET", 0xA5, _SEMAPHORE)
SEMWAIT = Instruction(
    "SEMWAIT", 0xA6, {"wait_sem_cond": (0, 2), **_SEMAPHORE, "stall_res": (15, 9)}
)

STALL_TDMA = 0x01  # unpackers, packers, their counters, and the scalar unit
STALL_SYNC = 0x02  # belongs in every wait: else a later SEMWAIT could take its place
STALL_THCON = 0x20
STALL_MATH = 0x40
STALL_CFG = 0x80
STALL_SFPU = 0x100
NOT_ZERO, NOT_FULL = 1, 2  # `wait_sem_cond`


class Conditions(NamedTuple):
    """Bits for `wait_res`. Most say that a unit has finished this thread's work."""

    thcon: int
    unpacker_a: int
    unpacker_b: int
    unpackers: int
    packers: int
    fpu: int
    sfpu: int
    src_a_valid: int
    src_b_valid: int


CONDITIONS = {
    "wormhole": Conditions(0x1, 0x2, 0x4, 0x6, 0x78, 0x80, 0x4000, 0x400, 0x800),
    "blackhole": Conditions(0x1, 0x2, 0x4, 0x6, 0x08, 0x10, 0x0800, 0x080, 0x100),
}

BY_OPCODE = {
    instruction.opcode: instruction
    for instruction in (*globals().values(), *RMWCIB, *vars(sfpu_isa).values())
    if isinstance(instruction, Instruction)
}
