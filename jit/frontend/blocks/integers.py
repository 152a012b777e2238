"""i32 in a block expression. Sums of integers stay integers; all else passes through fp32."""

from ttc.chips.formats import int32
from ttc.frontend.blocks.tree import Apply, Assignment, Node, Refusal, Scalar, Stored, describe
from ttc.frontend.library import Routine
from ttc.frontend.native import Emitter
from ttc.ir.nodes import FLOAT, Value


def converted(emitter: Emitter, assignment: Assignment) -> Node:
    """The value to store, with a conversion wherever it meets i32, unless it is a mere copy."""

    def through(conversion: Routine, node: Node) -> Apply:
        function = emitter.resolve(conversion)
        return Apply(function, (node,), node.shape)

    def reading(conversion: Routine, node: Node) -> Node:
        if isinstance(node, Apply):
            return node._replace(operands=tuple(reading(conversion, x) for x in node.operands))
        return through(conversion, node) if _is_i32(node) else node

    value = assignment.value
    if not _is_i32(assignment.target):
        return reading(Routine.FROM_I32, value)
    if _is_i32(value):
        return value
    if not _is_whole(value, "+", "-", "*", "**"):
        return through(Routine.TO_I32, reading(Routine.FROM_I32, value))
    if not _is_whole(value, "+", "-"):
        raise Refusal(
            "E0353",
            f"`{describe(value)}` multiplies integers, and i32 blocks only add and subtract",
            "bring in a float, as in `n * 2.0`, to compute in fp32: that is exact up to 2 ** 24",
        )
    return through(Routine.WORDS_TO_I32, reading(Routine.WORDS_OF_I32, value))


def _is_i32(node: Node) -> bool:
    return isinstance(node, Stored) and node.ref.format == int32


def _is_whole(node: Node, *symbols: str) -> bool:
    """Whether `node` is made of i32 blocks and integers alone, by these operators."""
    match node:
        case Apply(str(symbol), operands):
            return symbol in symbols and all(_is_whole(each, *symbols) for each in operands)
        case Scalar(value):
            return value.type != FLOAT if isinstance(value, Value) else isinstance(value, int)
    return _is_i32(node)
