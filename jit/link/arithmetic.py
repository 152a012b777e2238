"""C's operators on 64-bit numbers, as GNU ld and GNU as evaluate them."""

import operator
from collections.abc import Callable

from ttc.chips.riscv import signed

MASK = (1 << 64) - 1
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def _divide(left: int, right: int) -> int:
    left, right = signed(left, 64), signed(right, 64)
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


UNARY: dict[str, Callable[[int], int]] = {
    "neg": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}

#: Operands are within MASK, and the caller masks the result. "/" and "%" may raise.
BINARY: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - _divide(left, right) * right,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda left, right: left << right % 64,
    ">>": lambda left, right: left >> right % 64,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
}


def read_number(digits: str) -> int:
    """A literal of C, where a leading 0 means octal."""
    return int(digits, 8) if digits.isdigit() and digits[0] == "0" else int(digits, 0)
