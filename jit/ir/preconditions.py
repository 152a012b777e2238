"""The checks of a kernel that its arguments decide, as data that the host can run before a launch.

They are a straight line of steps, each of which computes one unsigned number from earlier ones.
"""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple


class Step(NamedTuple):
    """One of the IR's operations; or "constant", "argument" (at an offset) or "element"."""

    operation: str
    bits: int  # of its result
    operands: tuple[int, ...]  # positions of earlier steps
    number: int = 0  # of a constant


class Check(NamedTuple):
    """An `ensure`, an `assert`, or a point where Python would raise."""

    fails: int  # the step that is 1 if it does
    message: str
    details: tuple[int | None, ...]  # the steps for {0} and {1}; None if only a core knows
    file: str
    line: int


class Preconditions(NamedTuple):
    """Those of all of a kernel's threads."""

    steps: tuple[Step, ...] = ()
    checks: tuple[Check, ...] = ()


class Failure(NamedTuple):
    """A check that fails. An `assert` has no details, and its message is no template."""

    message: str
    details: tuple[int | str, ...]  # signed words, or "?"
    file: str
    line: int


def _truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1) if b else -1


# Division by zero gives what it gives on RISC-V. The IR never uses a shift by too large a count.
_UNSIGNED: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("add", "add nsw"), operator.add),
    **dict.fromkeys(("bitcast", "trunc", "zext"), int),
    **{name: getattr(operator, f"__{name}__") for name in ("sub", "mul", "and", "or", "xor")},
    **{f"icmp {name}": getattr(operator, name) for name in ("eq", "ne")},
    **{f"icmp u{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    "udiv": _truncated_quotient,
    "urem": lambda a, b: a % b if b else a,
    "shl": lambda a, count: a << count % 64,
    "lshr": lambda a, count: a >> count % 64,
    "select": lambda condition, a, b: a if condition else b,
    "element": lambda position, *table: table[position % len(table)],
}
_SIGNED: dict[str, Callable[..., int]] = {
    **{f"icmp s{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    "sext": int,
    "sdiv": _truncated_quotient,
    "srem": lambda a, b: a - b * _truncated_quotient(a, b),
    "ashr": lambda a, count: a >> count % 64,
}


@lru_cache(maxsize=1024)
def first_failure(preconditions: Preconditions, arguments: bytes) -> Failure | None:
    """The first check that a launch with these bytes of arguments would fail, if any."""
    steps, checks = preconditions
    values: list[int] = []

    def signed(step: int) -> int:
        sign = 1 << steps[step].bits - 1
        return (values[step] ^ sign) - sign

    for operation, bits, operands, result in steps:
        if operation == "argument":
            offset = values[operands[0]]
            result = int.from_bytes(arguments[offset : offset + bits // 8], "little")
        elif operation in _SIGNED:
            result = _SIGNED[operation](*map(signed, operands))
        elif operation != "constant":
            result = _UNSIGNED[operation](*[values[step] for step in operands])
        values.append(result % (1 << bits))
    for fails, message, details, file, line in checks:
        if values[fails]:
            shown = tuple("?" if step is None else signed(step) for step in details)
            return Failure(message, shown, file, line)
    return None
