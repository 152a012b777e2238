"""From a graph to instructions, with as many LRegs as it likes.

An instruction that overwrites an operand always gets a copy of it. The allocator drops the copy
where the original is not needed again.
"""

from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from ttc.chips import sfpu_isa
from ttc.chips.instruction import Instruction
from ttc.frontend.sfpu.graph import ONE, ZERO, Node, count_uses
from ttc.frontend.sfpu.words import (
    ALWAYS_ONE,
    ALWAYS_ZERO,
    ENABLE_ALL_LANES,
    FIRST_VIRTUAL,
    LANE_NUMBERS,
    ROUND_NUMBER,
    Word,
)


class Form(NamedTuple):
    """The instruction for an operation. An operand in the field `vd` is overwritten."""

    instruction: Instruction
    fields: Mapping[str, int]
    operands: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    commutes: bool = False


FORMS = {
    "load_bf16": Form(sfpu_isa.SFPLOAD, {"mod0": 2}, details=("imm10",)),
    "load_fp32": Form(sfpu_isa.SFPLOAD, {"mod0": 3}, details=("imm10",)),
    "multiply_add": Form(sfpu_isa.SFPMAD, {}, ("va", "vb", "vc")),
    "negate": Form(sfpu_isa.SFPMOV, {"mod1": 1}, ("vc",)),
    "absolute": Form(sfpu_isa.SFPSETSGN, {"mod1": 1}, ("vc",)),
    "copy_sign": Form(sfpu_isa.SFPSETSGN, {}, ("vc", "vd")),
    "round": Form(sfpu_isa.SFP_STOCH_RND, {"mod1": 1}, ("vc",)),
    "convert": Form(sfpu_isa.SFPCAST, {}, ("vc",)),
    "exponent": Form(sfpu_isa.SFPEXEXP, {"mod1": 1}, ("vc",)),
    "mantissa": Form(sfpu_isa.SFPEXMAN, {"mod1": 1}, ("vc",)),
    "set_exponent": Form(sfpu_isa.SFPSETEXP, {}, ("vc", "vd")),
    "set_exponent_to": Form(sfpu_isa.SFPSETEXP, {"mod1": 1}, ("vc",), ("imm8",)),
    "set_mantissa": Form(sfpu_isa.SFPSETMAN, {}, ("vc", "vd")),
    "add_bits": Form(sfpu_isa.SFPIADD, {"mod1": 4}, ("vc", "vd"), commutes=True),
    "add_small": Form(sfpu_isa.SFPIADD, {"mod1": 5}, ("vc",), ("imm12",)),
    "subtract_bits": Form(sfpu_isa.SFPIADD, {"mod1": 6}, ("vc", "vd")),
    "shift": Form(sfpu_isa.SFPSHFT, {}, ("vd", "vc")),
    "shift_by": Form(sfpu_isa.SFPSHFT, {"mod1": 1}, ("vd",), ("imm12",)),
    "and": Form(sfpu_isa.SFPAND, {}, ("vc", "vd"), commutes=True),
    "or": Form(sfpu_isa.SFPOR, {}, ("vc", "vd"), commutes=True),
    "xor": Form(sfpu_isa.SFPXOR, {}, ("vc", "vd"), commutes=True),
    "invert": Form(sfpu_isa.SFPNOT, {}, ("vc",)),
}
STORE_MODES = {"store_bf16": 2, "store_fp32": 3, "store_i32": 4}
TEST_MODES = {"negative": 0, "not zero": 2, "not negative": 4, "zero": 6}
_OPPOSITE_TEST = 4  # the bit in which a test's mode differs from its opposite's

_BUILT_IN = {ZERO: ALWAYS_ZERO, ONE: ALWAYS_ONE}
_AS_BF16, _AS_FP16, _AS_INTEGER, _LOW_HALF = 0, 1, 2, 10  # modes of SFPLOADI
_FP16_BIAS = 127 - 15


def select(store: Node, *, share: bool) -> list[Word]:
    """One round of the loop. Unless `share`, constants and Dst are read again for every use."""
    selector = _Selector(store, share)
    value = selector.register_of(store.operands[0])
    fields = {"mod0": STORE_MODES[store.op], "imm10": store.details[0]}
    return [*selector.words, Word(sfpu_isa.SFPSTORE, fields, {"vd": value}, {})]


def _loads(number: Node) -> list[tuple[int, object]]:
    """The (mode, value) of each SFPLOADI that it takes to make `number`."""
    high, low = number.details
    if low == 0:
        return [(_AS_BF16, high)]
    if high == 0:
        return [(_AS_INTEGER, low)]
    if (bits := number.bits) is not None and bits & 0x1FFF == 0:
        exponent = (bits >> 23 & 0xFF) - _FP16_BIAS
        if 0 < exponent < 31:
            return [(_AS_FP16, bits >> 16 & 0x8000 | exponent << 10 | bits >> 13 & 0x3FF)]
    return [(_AS_BF16, high), (_LOW_HALF, low)]


class _Selector:
    def __init__(self, root: Node, share: bool) -> None:
        self.words: list[Word] = []
        self._share = share
        self._uses = count_uses(root)
        self._held: dict[Node, int] = {}
        self._unused = count(FIRST_VIRTUAL)

    def register_of(self, node: Node) -> int:
        """The register that holds `node`, which is computed now if it has to be."""
        if node in self._held:
            return self._held[node]
        register = self._compute(node)
        if node.operands or self._share:
            self._held[node] = register
        return register

    def _compute(self, node: Node) -> int:
        if node.bits in _BUILT_IN:
            return _BUILT_IN[node.bits]
        match node.op:
            case "lane number":
                return LANE_NUMBERS
            case "round number":
                return ROUND_NUMBER
            case "number":
                return self._load_number(node, next(self._unused))
            case "minimum" | "maximum":
                return self._sort(node)
            case "select":
                return self._select(node)
            case "multiply_add" if short_form := self._with_immediate(node):
                return short_form
        return self._apply(FORMS[node.op], node.operands, node.details)

    def _registers_of(self, nodes: tuple[Node, ...]) -> list[int]:
        # The deepest goes first, while most registers are free. That leaves constants for last,
        # where loading them fills the cycle in which a multiply-add is not ready.
        order = sorted(dict.fromkeys(nodes), key=lambda node: (-node.depth, node.bits is not None))
        registers = {node: self.register_of(node) for node in order}
        return [registers[node] for node in nodes]

    def _copy(self, register: int) -> int:
        copy = next(self._unused)
        self.words.append(Word(sfpu_isa.SFPMOV, {}, {"vc": register}, {"vd": copy}))
        return copy

    def _is_spent(self, node: Node) -> bool:
        """Whether its one user may overwrite it."""
        return self._uses[node] == 1 and node.op not in ("lane number", "round number")

    def _apply(self, form: Form, operands: tuple[Node, ...], details: tuple[object, ...]) -> int:
        if form.commutes and not self._is_spent(operands[1]):
            operands = operands[::-1]
        reads = dict(zip(form.operands, self._registers_of(operands), strict=True))
        if "vd" in reads:
            result = reads["vd"] = self._copy(reads["vd"])
        else:
            result = next(self._unused)
        fields = {**form.fields, **dict(zip(form.details, details, strict=True))}
        self.words.append(Word(form.instruction, fields, reads, {"vd": result}))
        return result

    def _load_number(self, node: Node, register: int, *, some_lanes: bool = False) -> int:
        for mode, value in _loads(node):
            kept = {"vd": register} if some_lanes or mode == _LOW_HALF else {}
            fields = {"mod0": mode, "imm16": value}
            self.words.append(Word(sfpu_isa.SFPLOADI, fields, kept, {"vd": register}))
        return register

    def _with_immediate(self, node: Node) -> int | None:
        """A sum or product with a bf16 constant needs no register for the constant."""
        value, factor, term = node.operands
        if term.bits == ZERO:
            instruction, number = sfpu_isa.SFPMULI, factor
        elif factor.bits == ONE:
            instruction, number = sfpu_isa.SFPADDI, term
        else:
            return None
        bits = number.bits
        if bits is None or bits in _BUILT_IN or not number.fits_bf16 or not self._is_spent(value):
            return None
        return self._apply(Form(instruction, {"imm16": bits >> 16}, ("vd",)), (value,), ())

    def _sort(self, node: Node) -> int:
        """SFPSWAP leaves the smaller in `vd` and the larger in `vc`, unless that is read-only."""
        first, second = self._registers_of(node.operands)
        if first in _BUILT_IN.values():
            first, second = second, first
        result = self._copy(first)
        other = second if second in _BUILT_IN.values() else self._copy(second)
        low, high = (result, other) if node.op == "minimum" else (other, result)
        both = {"vd": low, "vc": high}
        self.words.append(Word(sfpu_isa.SFPSWAP, {"mod1": 1}, both, both))
        return result

    def _select(self, node: Node) -> int:
        """Start from one choice, switch off the lanes that fail, and write the other over it."""
        chosen, other, *tested = node.operands
        modes = [TEST_MODES[str(test)] for test in node.details]
        if other.bits is not None and len(modes) == 1:
            chosen, other, modes = other, chosen, [modes[0] ^ _OPPOSITE_TEST]
        needed = (other, *tested) if chosen.bits is not None else (other, *tested, chosen)
        start, *registers = self._registers_of(needed)
        result = self._copy(start)
        for mode, register in zip(modes, registers, strict=False):
            self.words.append(Word(sfpu_isa.SFPSETCC, {"mod1": mode}, {"vc": register}, {}))
        if chosen.bits is not None:
            self._load_number(chosen, result, some_lanes=True)
        else:
            reads = {"vc": registers[-1], "vd": result}
            self.words.append(Word(sfpu_isa.SFPMOV, {}, reads, {"vd": result}))
        self.words.append(ENABLE_ALL_LANES)
        return result
