"""The operands of an assembly statement, and their values."""

from collections.abc import Callable
from typing import NamedTuple

from lark import Token, Tree

from ttc.chips import riscv
from ttc.link.arithmetic import BINARY, COMPARISONS, MASK, UNARY, read_number

Operand = Tree[Token]

_REGISTERS = {name: number for number, name in enumerate(riscv.REGISTERS)}
_REGISTERS |= {f"x{number}": number for number in range(32)} | {"fp": 8}


class Refusal(Exception):
    """What is wrong with a statement. The assembler adds where it is."""


class Value(NamedTuple):
    """A number, or an offset from something whose address only the linker will know."""

    number: int
    base: int | str | None = None  # a section's index, or an undefined symbol
    half: str | None = None  # "%hi" or "%lo" of such an address


def evaluate(operand: Operand, look_up: Callable[[str], Value]) -> Value:
    """The value of an operand, which may be relative to a symbol."""

    def of(child: Operand | Token) -> Value:
        assert isinstance(child, Tree)
        value = evaluate(child, look_up)
        if value.half:
            raise Refusal(f"{value.half} of an address must be the whole operand")
        return value

    first, *rest = operand.children
    match operand.data:
        case "number":
            return Value(riscv.signed(read_number(str(first)), 64))
        case "symbol":
            return look_up(str(first))
        case "half":
            value = of(rest[0])
            if value.base is None:
                return Value(riscv.split(value.number)[first == "%lo"])
            return value._replace(half=str(first))
        case "unary" if first == "+":
            return of(rest[0])
        case "unary":
            return Value(int(UNARY["neg" if first == "-" else str(first)](constant(of(rest[0])))))
        case "binary":
            number, base, _ = _binary(of(first), str(rest[0]), of(rest[1]))
            return Value(riscv.signed(number, 64), base)
    raise Refusal("expected an expression")


def _binary(left: Value, operator: str, right: Value) -> Value:
    if operator == "+" and None in (left.base, right.base):
        return Value(left.number + right.number, right.base if left.base is None else left.base)
    if operator == "-" and right.base in (None, left.base):
        return Value(left.number - right.number, left.base if right.base is None else None)
    a, b = constant(left), constant(right)
    if operator in COMPARISONS:
        return Value(-BINARY[operator](a, b))  # true is -1, and the operands are signed
    if operator in ("/", "%") and b == 0:
        raise Refusal("division by zero")
    return Value(BINARY[operator](a & MASK, b & MASK))


def constant(value: Value) -> int:
    """The value of an operand that must be a number."""
    if isinstance(value.base, str):
        raise Refusal(f"`{value.base}` must be a constant that is defined before this line")
    if value.base is not None:
        raise Refusal("expected a constant, not an address")
    return value.number


def name_of(operand: Operand) -> str:
    """The name that an operand must be."""
    if operand.data not in ("symbol", "string"):
        raise Refusal("expected a name")
    return str(operand.children[0]).strip('"')


def register(operand: Operand) -> int:
    """The number of the register that an operand must name."""
    return _register(str(operand.children[0]) if operand.data == "symbol" else "this operand")


def memory(operand: Operand, look_up: Callable[[str], Value]) -> tuple[Value, int]:
    """The offset and the register of `offset(register)`."""
    if operand.data != "memory":
        raise Refusal("expected `offset(register)`")
    offset, base = operand.children[0], str(operand.children[-1])
    value = evaluate(offset, look_up) if isinstance(offset, Tree) else Value(0)
    return value, _register(base.strip("() \t"))


def _register(name: str) -> int:
    if name not in _REGISTERS:
        raise Refusal(f"expected a register, not {name}")
    return _REGISTERS[name]
