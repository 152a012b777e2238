"""The instruction for each operation of the graph."""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.chips import sfpu_isa
from ttc.chips.instruction import Instruction
from ttc.frontend.sfpu.nodes import Node
from ttc.frontend.sfpu.words import ALWAYS_ONE, ALWAYS_ZERO, RAW_WORD, Word

_AS_BF16, _AS_FP16, _AS_UNSIGNED, _AS_SIGNED, _LOW_HALF = 0, 1, 2, 4, 10  # modes of SFPLOADI
_FP16_BIAS = 127 - 15


class Form(NamedTuple):
    """The instruction for an operation. An operand in the field `vd` is overwritten."""

    instruction: Instruction
    fields: Mapping[str, int]
    operands: tuple[str, ...] = ()
    immediate: str = ""  # the field for its detail, if it has one
    commutes: bool = False


FORMS = {
    "multiply_add": Form(sfpu_isa.SFPMAD, {}, ("va", "vb", "vc")),
    "canonical": Form(sfpu_isa.SFPMAD, {"vb": ALWAYS_ONE, "vc": ALWAYS_ZERO}, ("va",)),
    "negate": Form(sfpu_isa.SFPMOV, {"mod1": 1}, ("vc",)),
    "absolute": Form(sfpu_isa.SFPSETSGN, {"mod1": 1}, ("vc",)),
    "minus_nan_below_zero": Form(sfpu_isa.SFPABS, {"mod1": 1}, ("vc",)),
    "copy_sign": Form(sfpu_isa.SFPSETSGN, {}, ("vc", "vd")),
    "rough_reciprocal": Form(sfpu_isa.SFPARECIP, {}, ("vc",)),
    "round": Form(sfpu_isa.SFP_STOCH_RND, {"mod1": 1}, ("vc",)),
    "round_to_byte": Form(sfpu_isa.SFP_STOCH_RND, {"mod1": 2}, ("vc",)),
    "convert": Form(sfpu_isa.SFPCAST, {}, ("vc",)),
    "exponent": Form(sfpu_isa.SFPEXEXP, {"mod1": 1}, ("vc",)),
    "mantissa": Form(sfpu_isa.SFPEXMAN, {"mod1": 1}, ("vc",)),
    "significand": Form(sfpu_isa.SFPEXMAN, {}, ("vc",)),
    "set_exponent": Form(sfpu_isa.SFPSETEXP, {}, ("vc", "vd")),
    "set_exponent_to": Form(sfpu_isa.SFPSETEXP, {"mod1": 1}, ("vc",), "imm8"),
    "copy_exponent": Form(sfpu_isa.SFPSETEXP, {"mod1": 2}, ("vc", "vd")),
    "set_mantissa": Form(sfpu_isa.SFPSETMAN, {}, ("vc", "vd")),
    "add_bits": Form(sfpu_isa.SFPIADD, {"mod1": 4}, ("vc", "vd"), commutes=True),
    "add_small": Form(sfpu_isa.SFPIADD, {"mod1": 5}, ("vc",), "imm12"),
    "subtract_bits": Form(sfpu_isa.SFPIADD, {"mod1": 6}, ("vc", "vd")),
    "absolute_bits": Form(sfpu_isa.SFPABS, {}, ("vc",)),
    "multiply_23": Form(sfpu_isa.SFPMUL24, {"vc": ALWAYS_ZERO}, ("va", "vb"), "mod1"),
    "precedes": Form(sfpu_isa.SFPGT, {"mod1": 8}, ("vc", "vd")),
    "shift": Form(sfpu_isa.SFPSHFT, {}, ("vd", "vc")),
    "shift_by": Form(sfpu_isa.SFPSHFT, {"mod1": 1}, ("vd",), "imm12"),
    "signed_shift": Form(sfpu_isa.SFPSHFT, {"mod1": 2}, ("vd", "vc")),
    "signed_shift_by": Form(sfpu_isa.SFPSHFT, {"mod1": 7}, ("vc",), "imm12"),
    "and": Form(sfpu_isa.SFPAND, {}, ("vc", "vd"), commutes=True),
    "or": Form(sfpu_isa.SFPOR, {}, ("vc", "vd"), commutes=True),
    "xor": Form(sfpu_isa.SFPXOR, {}, ("vc", "vd"), commutes=True),
    "invert": Form(sfpu_isa.SFPNOT, {}, ("vc",)),
    "rotate": Form(sfpu_isa.SFPSHFT2, {"mod1": 3}, ("vc",)),
}
# With `signed_shift`, a shift by a constant leaves its operand as it is.
SHIFT_ASIDE = Form(sfpu_isa.SFPSHFT, {"mod1": 5}, ("vc",), "imm12")
TRANSFER_MODES = {"bf16": 2, "fp32": 3, "i32": RAW_WORD}
TEST_MODES = {"negative": 0, "not zero": 2, "not negative": 4, "zero": 6}
# An operation and a test of its sign, as one instruction and its `mod1`.
TESTING = {
    ("add_bits", "negative"): (sfpu_isa.SFPIADD, 0),
    ("add_bits", "not negative"): (sfpu_isa.SFPIADD, 8),
    ("subtract_bits", "negative"): (sfpu_isa.SFPIADD, 2),
    ("subtract_bits", "not negative"): (sfpu_isa.SFPIADD, 10),
    ("precedes", "negative"): (sfpu_isa.SFPGT, 1),
    ("precedes", "not negative"): (sfpu_isa.SFPLE, 1),
}


def loads(number: Node, register: int) -> list[Word]:
    """The one or two SFPLOADI that put `number` into `register`."""

    def load(mode: int, value: object) -> Word:
        kept = {"vd": register} if mode == _LOW_HALF else {}
        return Word(sfpu_isa.SFPLOADI, {"mod0": mode, "imm16": value}, kept, {"vd": register})

    (high, low), bits = number.details, number.bits
    if low == 0:
        return [load(_AS_BF16, high)]
    if high == 0:
        return [load(_AS_UNSIGNED, low)]
    if bits is not None and bits >= 0xFFFF8000:
        return [load(_AS_SIGNED, low)]
    if bits is not None and bits & 0x1FFF == 0:
        exponent = (bits >> 23 & 0xFF) - _FP16_BIAS
        if 0 < exponent < 31:
            return [load(_AS_FP16, bits >> 16 & 0x8000 | exponent << 10 | bits >> 13 & 0x3FF)]
    return [load(_AS_BF16, high), load(_LOW_HALF, low)]
