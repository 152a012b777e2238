"""The nodes of a lane expression's graph, and what is known of each one's value."""

from collections import Counter
from enum import IntEnum

from ttc.chips.sfpu_isa import Traits

SIGN, EXPONENT, WORD = 0x80000000, 0x7F800000, 0xFFFFFFFF
ZERO, ONE = 0, 0x3F800000

# What these give is one of their operands, at most with another sign.
_PICKING = (
    *("negate", "absolute", "minus_nan_below_zero", "copy_sign"),
    *("smaller", "larger", "canonical"),
)


class Nan(IntEnum):
    """Which NaNs a value may be. What is ruled out need not be tested for."""

    NONE = 0
    POSITIVE = 1
    EITHER_SIGN = 2


class Node:
    """An operation on `operands`. `details` are the numbers that go into its instruction.

    The details of "number" are its high and low half, which may be run-time values. The operands
    of "select" are the value where its tests pass, the value elsewhere, and then the values to
    test; its details say how to test each.
    """

    def __init__(
        self, op: str, operands: tuple["Node", ...], details: tuple[object, ...], traits: Traits
    ) -> None:
        self.op = op
        self.operands = operands
        self.details = details
        self.depth: int = 1 + max((operand.depth for operand in operands), default=0)
        # Sethi and Ullman's count of the registers that it takes. A leaf can be loaded last.
        needs = sorted((operand.need for operand in operands), reverse=True)
        self.need: int = max((max(need, 1) + i for i, need in enumerate(needs)), default=0)
        self.bits = _known_bits(*details) if op == "number" else None
        self.varies: bool = op in ("load", "round number") or any(x.varies for x in operands)
        self.fits_bf16: bool = self._fits_bf16()
        self.nan: Nan = self._nan(traits)

    def _fits_bf16(self) -> bool:
        if self.bits is not None:
            return self.bits & 0xFFFF == 0
        if self.op == "select" or self.op in _PICKING:
            return all(operand.fits_bf16 for operand in self.operands[:2])
        return self.op in ("round", "exact_in_bf16") or self.details[1:] == ("bf16",)

    def _nan(self, traits: Traits) -> Nan:
        if self.bits is not None:
            return Nan(self.bits & ~SIGN > EXPONENT and 1 + (self.bits >> 31))
        worst = max((operand.nan for operand in self.operands[:2]), default=Nan.EITHER_SIGN)
        made = Nan.POSITIVE if traits.positive_nan else Nan.EITHER_SIGN
        match self.op:
            case "select" | "smaller" | "larger":
                return worst
            case "absolute":
                return min(worst, Nan.POSITIVE)
            case "canonical":
                return worst and made
            case "multiply_add":
                return made
        return Nan.NONE if self.op == "convert" else Nan.EITHER_SIGN

    @property
    def is_product(self) -> bool:
        """Whether it is a multiply-add that adds nothing."""
        return self.op == "multiply_add" and self.operands[2].bits == ZERO


def _known_bits(high: object, low: object) -> int | None:
    return high << 16 | low if isinstance(high, int) and isinstance(low, int) else None


def count_uses(*roots: Node) -> Counter[Node]:
    """How many times each node under `roots` is an operand."""
    uses: Counter[Node] = Counter()
    pending = list(roots)
    while pending:
        for operand in pending.pop().operands:
            uses[operand] += 1
            if uses[operand] == 1:
                pending.append(operand)
    return uses
