"""What is refused of integers in a block expression. The SFPU knows only signed ones."""

from ttc.chips.formats import uint32
from ttc.frontend.blocks.tree import (
    Apply,
    Assignment,
    Node,
    Reduction,
    Refusal,
    Scalar,
    Stored,
    blocks_of,
    describe,
    terms_of,
)
from ttc.ir.nodes import FLOAT, Value

_BLIND_TO_SIGNS = {"+", "-", "*", "&", "|", "^", "<<", "==", "!=", "where", "Expression.__invert__"}


def check_integers(assignment: Assignment, is_wide: bool) -> None:
    """`is_wide` says that Dst has 32 bits to a number."""
    target, value = assignment.target, assignment.value
    for term in terms_of(value):
        if isinstance(term, Reduction) and term.kind == "argmax" and not is_wide:
            message = f"`{describe(term)}` gives i32, which needs 32 bits in Dst"
            raise Refusal("E0353", message, "write `@ttc.compute(fp32_accumulate=True)`")
    unsigned = [block for block in blocks_of(value) if block.ref.format == uint32]
    if unsigned and not isinstance(value, Stored):
        for term in (*terms_of(value), target):
            if not _is_blind_to_signs(term):
                raise Refusal(
                    "E0353",
                    f"`{describe(unsigned[0])}` holds u32, which `{describe(term)}` would take "
                    "for signed",
                    "store it in a `Local` of fp32, or of i32 if it is below 2 ** 31, and use that",
                )


def _is_blind_to_signs(node: Node) -> bool:
    """Whether it gives the same 32 bits for u32 as for i32."""
    match node:
        case Scalar(value):
            return value.type != FLOAT if isinstance(value, Value) else isinstance(value, int)
        case Stored(ref=ref) | Reduction(kind="sum", operand=Stored(ref=ref)):
            return ref.format.kind == "integer"
        case Apply(function, name=name):
            return (name or function) in _BLIND_TO_SIGNS
    return False
