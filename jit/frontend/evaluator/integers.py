"""Python's integer operators on fixed-width types.

`//` and `%` round down and shifts take any count, which is not what the machine does: the
difference is made up here. Results wrap.
"""

import operator
import struct
from collections.abc import Callable
from typing import Any

from ttc.frontend.evaluator import checks, widths
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import describe
from ttc.ir import nodes as ir
from ttc.ir.nodes import BOOL, FLOAT, I64, INT, U32, U64, Literal, Operand, Type, Value

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "@": operator.matmul,
}
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# Operators whose low bits depend only on the low bits of their operands, and their identities.
_MODULAR = {
    "+": ("add", 0),
    "-": ("sub", 0),
    "*": ("mul", 1),
    "&": ("and", None),
    "|": ("or", 0),
    "^": ("xor", 0),
}
_PREDICATES = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def type_of(scalar: Any) -> Type | None:
    """None for a plain integer constant, which takes the type of whatever it meets."""
    kind = type(scalar)
    return (
        None if kind is int else BOOL if kind is bool else FLOAT if kind is float else scalar.type
    )


def is_non_negative(scalar: Any) -> bool:
    """Whether it is sure not to be negative."""
    return scalar.non_negative if type(scalar) is Value else bool(number(scalar) >= 0)


def number(constant: Any) -> Any:
    """A constant without its fixed width. Anything else is left as it is."""
    return constant.number if type(constant) is Literal else constant


def smallest_type(*numbers: int) -> Type | None:
    """The first type of 32 bits or more that holds them all."""
    return next((t for t in (INT, U32, I64, U64) if all(map(t.holds, numbers))), None)


def wider(a: Type, b: Type) -> Type | None:
    """The one of two types that holds every value of the other, if either does."""
    if a == b or FLOAT in (a, b):
        return a if a == b else None
    if (a.provisional or b.provisional) and min(a.bits, b.bits) >= 32:
        return b if a.provisional else a
    if a.holds(b.lowest) and a.holds(b.highest):
        return a
    return b if b.holds(a.lowest) and b.holds(a.highest) else None


def float_bits(value: float) -> int:
    """The bits of the nearest fp32."""
    try:
        return int(struct.unpack("<I", struct.pack("<f", float(value)))[0])
    except OverflowError:
        return 0xFF800000 if value < 0 else 0x7F800000


def convert(cx: Context, scalar: Any, to: Type) -> Operand:
    """`scalar` as a value of the type `to`, wrapping if it must."""
    kind = type(scalar)
    if kind is Value and scalar.type == to:
        return scalar  # type: ignore[no-any-return]
    if kind is int and to is not FLOAT and to is not BOOL:
        return tuple.__new__(Literal, (to, scalar if 0 <= scalar < 128 else to.wrap(scalar)))
    if kind not in (int, bool, float, Value, Literal):
        cx.fail("E0204", f"expected `{to.name}`, found {describe(scalar)}")
    if (to == FLOAT) != (type_of(scalar) == FLOAT) and (kind is Value or to != FLOAT):
        refuse_float(cx)
    if kind is not Value:
        value = number(scalar)
        if to == FLOAT:
            return scalar if kind is Literal and scalar.type == FLOAT else _float_literal(value)
        return Literal(to, int(bool(value)) if to == BOOL else to.wrap(int(value)))
    source = scalar.type
    if to == BOOL:
        return cx.compute("icmp ne", BOOL, scalar, Literal(source, 0))
    if to.bits > source.bits:
        extension = "zext" if scalar.non_negative else "sext"
        return cx.compute(extension, to, scalar, non_negative=scalar.non_negative)
    if source.provisional and to == INT:
        return cx.compute("bitcast", to, scalar, non_negative=scalar.non_negative)
    return cx.compute("trunc" if to.bits < source.bits else "bitcast", to, scalar)


def _float_literal(value: float) -> Literal:
    return Literal(FLOAT, float_bits(value))


def refuse_float(cx: Context) -> Any:
    """Fail, since this would be floating-point arithmetic at run time."""
    cx.fail(
        "E0206",
        "this needs floating-point arithmetic at run time, and the cores have no float unit",
        "a run-time `float` can be compared, or passed to a tile operation: compute this on the "
        "host, make it a `Const`, or use integers (`//` for `/`)",
    )


def common_type(cx: Context, a: Any, b: Any) -> Type:
    """The type in which an operator on these two works."""
    first, second = type_of(a), type_of(b)
    if FLOAT in (first, second):
        refuse_float(cx)
    if first and second:
        if common := wider(first, second):
            return common
        for side, other in ((a, second), (b, first)):
            if type(side) is Value and side in cx.code.guessed_types:
                cx.code.guessed_types[side](other)
        cx.fail(
            "E0205",
            f"this mixes `{first.name}` and `{second.name}`, and neither holds the other",
            f"cast one side: `{first.name}(...)` or `{second.name}(...)`",
        )
    typed, constant = (first, b) if first else (second, a)
    assert typed is not None
    if typed == BOOL:
        return smallest_type(constant) or INT
    return typed


def exactly(cx: Context, scalar: Any, to: Type) -> Operand:
    """As `convert`, where wrapping a constant would change the answer."""
    if type(scalar) is int and not to.holds(scalar):
        bigger = smallest_type(scalar)
        help = f"cast the other operand with `{bigger.name}(...)`" if bigger else None
        cx.fail("E0213", f"the constant {scalar} does not fit `{to.name}`", help)
    return convert(cx, scalar, to)


def arithmetic(cx: Context, symbol: str, a: Any, b: Any) -> Any:
    """`a symbol b`, where at least one has a fixed-width type."""
    if symbol == "/":
        refuse_float(cx)
    if symbol in ("<<", ">>", "**"):
        if FLOAT in (type_of(a), type_of(b)):
            refuse_float(cx)
        result = type_of(a) or _shifted_type(cx, a, type_of(b))
        result = INT if result == BOOL else result
        left = convert(cx, a, result) if symbol != ">>" else exactly(cx, a, result)
        return _power(cx, left, b) if symbol == "**" else _shift(cx, symbol, left, b)
    if symbol == "@":
        cx.fail("E0204", "`@` multiplies blocks, and these are integers", "use `*`")
    result = common_type(cx, a, b)
    if result == BOOL and symbol not in ("&", "|", "^"):
        result = INT
    if symbol in ("//", "%"):
        return _divide(cx, symbol, exactly(cx, a, result), exactly(cx, b, result))
    left, right = convert(cx, a, result), convert(cx, b, result)
    if isinstance(left, Literal) and isinstance(right, Literal):
        return Literal(result, result.wrap(ARITHMETIC[symbol](left.number, right.number)))
    operation, identity = _MODULAR[symbol]
    if isinstance(right, Literal) and right.number == identity:
        return left
    if isinstance(left, Literal) and left.number == identity and symbol != "-":
        return right
    known_signs = is_non_negative(left) + is_non_negative(right)
    non_negative = known_signs > 0 if symbol == "&" else known_signs == 2 and symbol in ("|", "^")
    return cx.compute(operation, result, left, right, non_negative=non_negative)


def _shifted_type(cx: Context, constant: int, count: Type | None) -> Type:
    """A constant does not take a count's sign, nor its width unless that is 64 bits."""
    if count and count.bits == 64 and count.holds(constant):
        widths.note(cx, "shifts a constant by a 64-bit count")
        return count
    return smallest_type(constant) or INT


def compare(cx: Context, symbol: str, a: Any, b: Any) -> Value | bool:
    """`a symbol b`, where at least one has a fixed-width type."""
    common = common_type(cx, a, b)
    if common == U32 and widths.PROMOTED in (type_of(a), type_of(b)):
        common = I64  # since one side may be negative
    if type(a) is not Value and type(b) is not Value:
        return bool(COMPARISONS[symbol](number(a), number(b)))
    if (type(a) is int and not common.holds(a)) or (type(b) is int and not common.holds(b)):
        # The constant is beyond every value of the other side, so any of those will do.
        return bool(COMPARISONS[symbol](*(0 if type(side) is Value else side for side in (a, b))))
    sign = "" if symbol in ("==", "!=") else "s" if common.signed else "u"
    predicate = f"icmp {sign}{_PREDICATES[symbol]}"
    return cx.compute(predicate, BOOL, convert(cx, a, common), convert(cx, b, common))


def select(cx: Context, condition: Value | bool, a: Operand, b: Operand) -> Operand:
    """`a if condition else b`, without a branch."""
    if isinstance(condition, bool):
        return a if condition else b
    non_negative = is_non_negative(a) and is_non_negative(b)
    return cx.compute("select", a.type, condition, a, b, non_negative=non_negative)


def extreme(cx: Context, symbol: str, a: Any, b: Any) -> Operand:
    """The smaller ("<") or the larger (">") of two."""
    common = common_type(cx, a, b)
    left, right = exactly(cx, a, common), exactly(cx, b, common)
    result = select(cx, compare(cx, symbol, right, left), right, left)
    if (
        symbol == ">"
        and isinstance(result, Value)
        and (is_non_negative(left) or is_non_negative(right))
    ):
        result.non_negative = True
    return result


def _divide(cx: Context, symbol: str, a: Operand, b: Operand) -> Any:
    result = a.type
    checks.refuse_or_fault(cx, compare(cx, "==", b, 0), "ZeroDivisionError: division by zero")
    if isinstance(b, Literal):
        if isinstance(a, Literal):
            return Literal(result, result.wrap(ARITHMETIC[symbol](a.number, b.number)))
        if b.number > 0 and b.number.bit_count() == 1:
            if symbol == "%":
                return arithmetic(cx, "&", a, b.number - 1)
            return _shift(cx, ">>", a, b.number.bit_length() - 1)
    if is_non_negative(a) and is_non_negative(b):
        return _machine_divide(cx, "udiv" if symbol == "//" else "urem", a, b, non_negative=True)
    # LLVM leaves the lowest number divided by -1 undefined, so -1 never reaches it.
    minus_one = False if is_non_negative(b) else compare(cx, "==", b, -1)
    divisor = select(cx, minus_one, Literal(result, 1), b)
    remainder = _machine_divide(cx, "srem", a, divisor)
    rounded_up = compare(
        cx, "<", remainder if is_non_negative(b) else arithmetic(cx, "^", remainder, b), 0
    )
    if not is_non_negative(b):
        rounded_up = arithmetic(cx, "&", rounded_up, compare(cx, "!=", remainder, 0))
    if symbol == "%":
        correction = select(cx, rounded_up, b, Literal(result, 0))
        return cx.compute("add", result, remainder, correction, non_negative=is_non_negative(b))
    quotient = arithmetic(cx, "-", _machine_divide(cx, "sdiv", a, divisor), rounded_up)
    if minus_one is False:
        return quotient
    return select(cx, minus_one, arithmetic(cx, "-", 0, a), quotient)


def _machine_divide(
    cx: Context, operation: str, a: Operand, b: Operand, non_negative: bool = False
) -> Value:
    if a.type.bits == 64:
        checks.link_long_division(cx)
    return cx.compute(operation, a.type, a, b, non_negative=non_negative)


def _shift(cx: Context, symbol: str, a: Operand, count: Any) -> Any:
    result = a.type
    operation = "shl" if symbol == "<<" else "ashr" if result.signed else "lshr"
    non_negative = symbol == ">>" and is_non_negative(a)
    if not is_non_negative(count):
        negative = compare(cx, "<", count, 0) if type(count) is Value else True
        checks.refuse_or_fault(cx, negative, "ValueError: negative shift count")
    if type(count) is not Value:
        bits = min(int(number(count)), result.bits)
        if isinstance(a, Literal):
            return Literal(result, result.wrap(ARITHMETIC[symbol](a.number, bits)))
        if bits == result.bits and operation != "ashr":
            return Literal(result, 0)
        amount = Literal(result, min(bits, result.bits - 1))
        return cx.compute(operation, result, a, amount, non_negative=non_negative) if bits else a
    count = convert(cx, count, U64 if count.type.bits == 64 else U32)
    in_range = compare(cx, "<", count, result.bits)
    count = convert(cx, count, result)
    if operation == "ashr":
        count = select(cx, in_range, count, Literal(result, result.bits - 1))
        return cx.compute(operation, result, a, count, non_negative=non_negative)
    shifted = cx.compute(operation, result, a, count, non_negative=non_negative)
    return select(cx, in_range, shifted, Literal(result, 0))


def _power(cx: Context, base: Operand, exponent: Any) -> Any:
    if type(exponent) is Value:
        help = "for a power of two, write `1 << n`"
        cx.fail("E0207", "the exponent of `**` must be known at compile time", help)
    remaining = int(number(exponent))
    if remaining < 0:
        refuse_float(cx)
    if isinstance(base, Literal):
        return Literal(base.type, base.type.wrap(pow(base.number, remaining, 1 << base.type.bits)))
    result: ir.Operand = Literal(base.type, 1)
    while remaining:
        if remaining & 1:
            result = arithmetic(cx, "*", result, base)
        remaining >>= 1
        if remaining:
            base = arithmetic(cx, "*", base, base)
    return result
