"""A lane expression as a graph in which equal parts are one node.

The vector unit has one arithmetic instruction, the multiply-add. So a sum is `a * 1 + b` and a
product is `a * b + 0`, and adding something to a product fills its empty place.
"""

from collections import Counter

SIGN = 0x80000000
ZERO, ONE = 0, 0x3F800000

# What these give is one of their operands, at most with another sign.
_KEEP_PRECISION = frozenset({"negate", "absolute", "copy_sign", "minimum", "maximum"})


class Node:
    """An operation on `operands`. `details` are the numbers that go into its instruction.

    The details of "number" are its high and low half, which may be run-time values. The operands
    of "select" are the value where its tests pass, the value elsewhere, and then the values to
    test; its details say how to test each.
    """

    def __init__(self, op: str, operands: tuple["Node", ...], details: tuple[object, ...]) -> None:
        self.op = op
        self.operands = operands
        self.details = details
        self.depth: int = 1 + max((operand.depth for operand in operands), default=0)
        self.bits = _known_bits(*details) if op == "number" else None
        self.fits_bf16: bool = self._fits_bf16()

    def _fits_bf16(self) -> bool:
        if self.bits is not None:
            return self.bits & 0xFFFF == 0
        if self.op == "select":
            return self.operands[0].fits_bf16 and self.operands[1].fits_bf16
        if self.op in _KEEP_PRECISION:
            return all(operand.fits_bf16 for operand in self.operands)
        return self.op in ("round", "load_bf16")

    @property
    def is_product(self) -> bool:
        return self.op == "multiply_add" and self.operands[2].bits == ZERO


def _known_bits(high: object, low: object) -> int | None:
    return high << 16 | low if isinstance(high, int) and isinstance(low, int) else None


class Graph:
    """Makes nodes, each in its simplest form and only once."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}

    def make(self, op: str, operands: tuple[Node, ...], details: tuple[object, ...] = ()) -> Node:
        match op:
            case "add":
                return self._add(*operands)
            case "multiply":
                return self._multiply(*operands)
            case "negate":
                return self._negate(*operands)
            case "round" if operands[0].fits_bf16:
                return operands[0]
            case "reinterpret":
                return operands[0]
        return self._node(op, *operands, details=details)

    def _node(self, op: str, *operands: Node, details: tuple[object, ...] = ()) -> Node:
        return self._nodes.setdefault((op, operands, details), Node(op, operands, details))

    def _constant(self, bits: int) -> Node:
        return self._node("number", details=divmod(bits, 1 << 16))

    def _add(self, left: Node, right: Node) -> Node:
        if left.bits is not None or (right.is_product and not left.is_product):
            left, right = right, left
        factors = left.operands[:2] if left.is_product else (left, self._constant(ONE))
        return self._node("multiply_add", *factors, right)

    def _multiply(self, left: Node, right: Node) -> Node:
        if left.bits is not None:
            left, right = right, left
        return self._node("multiply_add", left, right, self._constant(ZERO))

    def _negate(self, value: Node) -> Node:
        if value.bits is not None:
            return self._constant(value.bits ^ SIGN)
        if value.op == "negate":
            return value.operands[0]
        if value.is_product:  # it stays a product, which a sum can still absorb
            return self._multiply(value.operands[0], self._negate(value.operands[1]))
        return self._node("negate", value)


def count_uses(root: Node) -> Counter[Node]:
    """How many times each node under `root` is an operand."""
    uses: Counter[Node] = Counter()
    pending = [root]
    while pending:
        for operand in pending.pop().operands:
            uses[operand] += 1
            if uses[operand] == 1:
                pending.append(operand)
    return uses
