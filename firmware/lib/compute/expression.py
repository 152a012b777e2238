"""Block expressions. Operators compute nothing: they build a tree, which `store` has planned."""

from collections.abc import Callable
from typing import Any

from ttc.firmware.lib.compute.engine import in_compute_thread
from ttc.lang.intrinsics import refuse
from ttc.lang.planning import Kind, called_name, store_block


class Expression:
    """A block, or something computed from blocks. See docs/blocks.md."""

    def store(self, value: "Operand") -> None:
        """Compute `value`, or repeat it if it is a number, into this block."""
        in_compute_thread("`store`")
        store_block(self, value)

    @property
    def T(self) -> "Expression":
        """The transpose."""
        return Computed("view", "T", self)

    def __matmul__(self, other: "Expression") -> "Expression":
        return Computed("product", None, self, other)

    def __add__(self, other: "Operand") -> "Expression":
        return Computed("operator", "+", self, other)

    def __radd__(self, other: float) -> "Expression":
        return Computed("operator", "+", other, self)

    def __sub__(self, other: "Operand") -> "Expression":
        return Computed("operator", "-", self, other)

    def __rsub__(self, other: float) -> "Expression":
        return Computed("operator", "-", other, self)

    def __mul__(self, other: "Operand") -> "Expression":
        return Computed("operator", "*", self, other)

    def __rmul__(self, other: float) -> "Expression":
        return Computed("operator", "*", other, self)

    def __truediv__(self, other: "Operand") -> "Expression":
        return Computed("operator", "/", self, other)

    def __rtruediv__(self, other: float) -> "Expression":
        return Computed("operator", "/", other, self)

    def __neg__(self) -> "Expression":
        return lanewise(lambda x: -x, self)

    def __pow__(self, other: "Operand") -> "Expression":
        return Computed("operator", "**", self, other)

    def __rpow__(self, other: float) -> "Expression":
        return Computed("operator", "**", other, self)

    def __abs__(self) -> "Expression":
        return lanewise(lambda x: abs(x), self)

    def __and__(self, other: "Operand") -> "Expression":
        return Computed("operator", "&", self, other)

    def __rand__(self, other: float) -> "Expression":
        return self & other

    def __or__(self, other: "Operand") -> "Expression":
        return Computed("operator", "|", self, other)

    def __ror__(self, other: float) -> "Expression":
        return self | other

    def __floordiv__(self, other: "Operand") -> "Expression":
        return Computed("operator", "//", self, other)

    def __rfloordiv__(self, other: float) -> "Expression":
        return Computed("operator", "//", other, self)

    def __mod__(self, other: "Operand") -> "Expression":
        return Computed("operator", "%", self, other)

    def __rmod__(self, other: float) -> "Expression":
        return Computed("operator", "%", other, self)

    def __lshift__(self, other: "Operand") -> "Expression":
        return Computed("operator", "<<", self, other)

    def __rlshift__(self, other: float) -> "Expression":
        return Computed("operator", "<<", other, self)

    def __rshift__(self, other: "Operand") -> "Expression":
        return Computed("operator", ">>", self, other)

    def __rrshift__(self, other: float) -> "Expression":
        return Computed("operator", ">>", other, self)

    def __xor__(self, other: "Operand") -> "Expression":
        return Computed("operator", "^", self, other)

    def __rxor__(self, other: float) -> "Expression":
        return Computed("operator", "^", other, self)

    def __invert__(self) -> "Expression":
        return lanewise(lambda x: ~x, self)

    def __lt__(self, other: "Operand") -> "Expression":
        return Computed("operator", "<", self, other)

    def __le__(self, other: "Operand") -> "Expression":
        return Computed("operator", "<=", self, other)

    def __gt__(self, other: "Operand") -> "Expression":
        return Computed("operator", ">", self, other)

    def __ge__(self, other: "Operand") -> "Expression":
        return Computed("operator", ">=", self, other)

    def __eq__(self, other: "Operand") -> "Expression":  # type: ignore[override]
        return Computed("operator", "==", self, other)

    def __ne__(self, other: "Operand") -> "Expression":  # type: ignore[override]
        return Computed("operator", "!=", self, other)

    def __bool__(self) -> bool:
        refuse(
            "E0360",
            "a block is neither true nor false",
            "choose number by number with `where(condition, a, b)`, or read one with `.item(i)`",
        )


Operand = Expression | float


class Computed(Expression):
    """An operation on blocks and numbers."""

    __operation__: tuple[Kind, Any, tuple[Operand, ...]]  # see `ttc.lang.planning`

    def __init__(self, kind: Kind, how: object, *operands: Operand) -> None:
        self.__operation__ = kind, how, operands


def lanewise(function: Callable[..., Any], *operands: Operand) -> Expression:
    """A function of the SFPU's lanes, applied number by number."""
    return Computed("function", (function, called_name()), *operands)


def row_sum(block: Expression) -> Expression:
    """The sum of each row, in the first column of a block one tile wide. The rest is zero."""
    return Computed("reduction", ("sum", "row"), block)


def row_max(block: Expression) -> Expression:
    """The maximum of each row, in the first column of a block one tile wide. The rest is zero."""
    return Computed("reduction", ("max", "row"), block)


def row_min(block: Expression) -> Expression:
    """The minimum of each row, in the first column of a block one tile wide. The rest is zero."""
    return Computed("reduction", ("min", "row"), block)


def row_argmax(block: Expression) -> Expression:
    """The column of each row's first maximum, as an integer, where `row_max` puts the maximum."""
    return Computed("reduction", ("argmax", "row"), block)


def col_sum(block: Expression) -> Expression:
    """The sum of each column, in the first row of a block one tile high. The rest is zero."""
    return Computed("reduction", ("sum", "col"), block)


def col_max(block: Expression) -> Expression:
    """The maximum of each column, in the first row of a block one tile high. The rest is zero."""
    return Computed("reduction", ("max", "col"), block)


def col_min(block: Expression) -> Expression:
    """The minimum of each column, in the first row of a block one tile high. The rest is zero."""
    return Computed("reduction", ("min", "col"), block)


def block_sum(block: Expression) -> Expression:
    """The sum of all numbers, as the first number of one tile. The rest is zero."""
    return Computed("reduction", ("sum", "block"), block)


def block_max(block: Expression) -> Expression:
    """The maximum of all numbers, as the first number of one tile. The rest is zero."""
    return Computed("reduction", ("max", "block"), block)


def block_min(block: Expression) -> Expression:
    """The minimum of all numbers, as the first number of one tile. The rest is zero."""
    return Computed("reduction", ("min", "block"), block)


def bcast_cols(block: Expression) -> Expression:
    """The first column of a block one tile wide, repeated as often as the expression needs."""
    return Computed("view", "bcast_cols", block)


def bcast_rows(block: Expression) -> Expression:
    """The first row of a block one tile high, repeated as often as the expression needs."""
    return Computed("view", "bcast_rows", block)


def bcast_scalar(block: Expression) -> Expression:
    """The first number of a single tile, repeated as often as the expression needs."""
    return Computed("view", "bcast_scalar", block)


def tilize(block: Expression) -> Expression:
    """The numbers of a `ROW_MAJOR` block, as tiles."""
    return Computed("view", "tilize", block)


def untilize(value: Operand) -> Expression:
    """`value` as rows, to be stored into a `ROW_MAJOR` block."""
    return Computed("view", "untilize", value)
