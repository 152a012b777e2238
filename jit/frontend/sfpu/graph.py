"""A lane expression as a graph in which equal parts are one node (CSE), with constants folded.

The vector unit has one arithmetic instruction, the multiply-add. So a sum is `a * 1 + b` and a
product is `a * b + 0`, and adding something to a product fills its empty place.
"""

import struct
from collections.abc import Callable

from ttc.chips.sfpu_isa import Traits
from ttc.frontend.sfpu.nodes import EXPONENT, ONE, SIGN, WORD, ZERO, Nan, Node

MOST_TESTS = 3  # in one "select", which needs all of its registers at once
OPPOSITE = {
    "negative": "not negative",
    "not negative": "negative",
    "zero": "not zero",
    "not zero": "zero",
}

_FOLDS: dict[str, Callable[..., int]] = {
    "absolute": lambda a: a & ~SIGN,
    "canonical": lambda a: a if a & EXPONENT else 0,
    "set_exponent_to": lambda a, exponent: a & ~EXPONENT | exponent << 23,
    "copy_exponent": lambda a, b: a & ~EXPONENT | b & EXPONENT,
    "invert": lambda a: ~a,
    "and": lambda a, b: a & b,
    "xor": lambda a, b: a ^ b,
    "convert": lambda a: a & SIGN | _as_bits(a & ~SIGN),
    "add_small": lambda a, b: a + b,
    "add_bits": lambda a, b: a + b,
    "subtract_bits": lambda a, b: a - b,
    "shift_by": lambda a, left: a << left if left >= 0 else a >> -left,
}


def _as_float(bits: int) -> float:
    return float(struct.unpack("f", struct.pack("I", bits))[0])


def _as_bits(number: float) -> int:
    return int(struct.unpack("I", struct.pack("f", number))[0])


class Graph:
    """Makes nodes, each in its simplest form and only once."""

    def __init__(self, traits: Traits) -> None:
        self._traits = traits
        self._nodes: dict[tuple[object, ...], Node] = {}
        self._always, self._never = self._node("always"), self._node("never")

    def make(self, op: str, operands: tuple[Node, ...], details: tuple[object, ...] = ()) -> Node:
        """The node for one term of firmware/lib/sfpu/terms.py."""
        if op in _FOLDS and all(operand.bits is not None for operand in operands):
            return self._constant(_FOLDS[op](*[operand.bits for operand in operands], *details))
        match op:
            case "add":
                return self._add(*operands)
            case "subtract_apart":
                return self._subtract_apart(*operands)
            case "multiply":
                return self._multiply(*operands)
            case "scale":
                return self._scale(*operands)
            case "both":
                return self._both(*operands)
            case "where":
                return self._where(*operands)
            case "xor" if operands[1].bits == 0:
                return operands[0]
        simpler = self._simplified(op, operands[0], details) if len(operands) == 1 else None
        return simpler or self._node(op, *operands, details=details)

    def _simplified(self, op: str, value: Node, details: tuple[object, ...]) -> Node | None:
        match op:
            case "reinterpret" | "as_float" | "at_dst_precision" | "at_full_precision":
                return value
            case "negate":
                return self._negate(value)
            case "round" if value.fits_bf16:
                return value.operands[0] if value.op == "exact_in_bf16" else value
            case "canonical" if value.op in ("canonical", "convert"):
                return value
            case "positive_nan":
                return value if value.nan <= Nan.POSITIVE else self._node("canonical", value)
            case "nan_below_zero" if value.nan > Nan.NONE:
                magnitude = self.make("absolute", (value,))
                return self._node("subtract_bits", self._constant(EXPONENT), magnitude)
            case "nan_below_zero":
                return self._constant(ZERO)
            case "minus_nan_below_zero" if value.nan <= Nan.POSITIVE:
                return self._constant(ZERO)
            case "test":
                return self._test(value, str(details[0]))
            case "not":
                return self._not(value)
        return None

    def _node(self, op: str, *operands: Node, details: tuple[object, ...] = ()) -> Node:
        key = op, operands, details
        if key not in self._nodes:
            self._nodes[key] = Node(op, operands, details, self._traits)
        return self._nodes[key]

    def _constant(self, bits: int) -> Node:
        return self._node("number", details=divmod(bits & WORD, 1 << 16))

    def _add(self, left: Node, right: Node) -> Node:
        if not left.is_product and (
            right.is_product or right.op == "negate" or left.bits is not None
        ):
            left, right = right, left
        if left.is_product:
            factors = left.operands[:2]
        elif left.op == "negate":
            factors = left.operands[0], self._constant(SIGN | ONE)
        else:
            factors = left, self._constant(ONE)
        return self._node("multiply_add", *factors, right)

    def _subtract_apart(self, left: Node, right: Node) -> Node:
        """A difference that absorbs no product, and that is never -0 where the two are equal."""
        if right.bits is None:
            left = self.make("canonical", (left,)) if left.bits is not None else left
            return self._node("multiply_add", right, self._constant(SIGN | ONE), left)
        if right.bits & EXPONENT == 0:
            return self.make("canonical", (left,))
        return self._node("multiply_add", left, self._constant(ONE), self._negate(right))

    def _multiply(self, left: Node, right: Node) -> Node:
        if left.bits is not None:
            left, right = right, left
        if right.bits == ONE:
            return left
        return self._node("multiply_add", left, right, self._constant(ZERO))

    def _scale(self, value: Node, factor: Node) -> Node:
        """A product that may be regrouped, so that two factors which do not vary become one."""
        if not value.is_product or value.operands[1].varies:
            return self._multiply(value, factor)
        first, second, _ = value.operands
        if second.bits is None or factor.bits is None:
            return self._multiply(first, self._multiply(second, factor))
        both = _as_float(second.bits) * _as_float(factor.bits)
        if not abs(both) < 2**127:
            return self._multiply(value, factor)
        return self._multiply(first, self._constant(_as_bits(both)))

    def _negate(self, value: Node) -> Node:
        if value.bits is not None:
            return self._constant(value.bits ^ SIGN)
        if value.op == "negate":
            return value.operands[0]
        if value.is_product:  # it stays a product, which a sum can still absorb
            return self._multiply(value.operands[0], self._negate(value.operands[1]))
        return self._node("negate", value)

    def _test(self, value: Node, kind: str) -> Node:
        if value.bits is None:
            return self._node("test", value, details=(kind,))
        holds = value.bits == 0 if kind.endswith("zero") else value.bits >= SIGN
        return self._always if holds != kind.startswith("not") else self._never

    def _not(self, condition: Node) -> Node:
        match condition.op:
            case "test":
                return self._test(condition.operands[0], OPPOSITE[str(condition.details[0])])
            case "not":
                return condition.operands[0]
            case "always" | "never":
                return self._never if condition is self._always else self._always
        return self._node("not", condition)

    def _both(self, left: Node, right: Node) -> Node:
        """Lane flags can only narrow, so a conjunction is a list of plain tests."""
        if self._never in (left, right):
            return self._never
        if self._always in (left, right):
            return right if left is self._always else left
        first, second = self._tests_of(left), self._tests_of(right)
        if len({*first, *second}) > MOST_TESTS:
            first = (self._as_one_test(left),)
        if len({*first, *second}) > MOST_TESTS:
            second = (self._as_one_test(right),)
        tests = tuple(dict.fromkeys(first + second))
        return self._node("all", *tests) if len(tests) > 1 else tests[0]

    def _tests_of(self, condition: Node) -> tuple[Node, ...]:
        return condition.operands if condition.op == "all" else (self._as_one_test(condition),)

    def _as_one_test(self, condition: Node) -> Node:
        if condition.op == "test":
            return condition
        marked = self._where(self._constant(ONE), self._constant(ZERO), condition)
        return self._test(marked, "not zero")

    def _where(self, chosen: Node, other: Node, condition: Node) -> Node:
        if condition.op == "not":
            return self._where(other, chosen, condition.operands[0])
        if condition in (self._always, self._never) or chosen is other:
            return chosen if condition is self._always else other
        tests = self._tests_of(condition)
        tested, kinds = [test.operands[0] for test in tests], [test.details[0] for test in tests]
        return self._node("select", chosen, other, *tested, details=tuple(kinds))
