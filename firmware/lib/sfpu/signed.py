"""The operations on i32 that take more than one instruction, on words whose bounds are known."""

from typing import NamedTuple

from ttc.firmware.lib.sfpu.conversions import from_i32, held_to_i32, magnitude
from ttc.firmware.lib.sfpu.division import FULL, reciprocal
from ttc.firmware.lib.sfpu.lanes import SIGN, Bits, as_bits, as_lanes, pick_bits
from ttc.firmware.lib.sfpu.products import product, quotient
from ttc.firmware.lib.sfpu.terms import SFPU, Condition, no_bits, top_bit
from ttc.lang.intrinsics import is_constant

LOWEST, HIGHEST = -(2**31), 2**31 - 1


class Span(NamedTuple):
    """Words that are i32 from `low` to `high`, which are equal for a constant."""

    word: Bits
    low: int = LOWEST
    high: int = HIGHEST


def width(a: Span) -> int:
    """How many low bits may be set."""
    return 32 if a.low < 0 else a.high.bit_length()


def less(a: Span, b: Span) -> Condition:
    """`a < b`. The sign of the difference tells, unless that overflows."""
    difference = a.word - (b.low if b.low == b.high else b.word)
    if a.low - b.high >= LOWEST and a.high - b.low <= HIGHEST:
        return top_bit(difference)
    if b.low >= 0:
        return top_bit(difference | a.word)
    if a.low >= 0:
        return top_bit(difference) & ~top_bit(b.word)
    return top_bit(pick_bits(top_bit(a.word ^ b.word), a.word, difference))


def below(a: Span, bound: int, or_equal: bool) -> Condition:
    """`a < bound` or `a <= bound`, for a scalar. Held to the bounds of `a`, it cannot overflow."""
    if is_constant(bound):
        bound += int(or_equal)
        if not a.low < bound <= a.high:
            return top_bit(as_bits(-1 if bound > a.high else 0))
        return less(a, Span(as_bits(bound), bound, bound))
    if a.low == LOWEST or a.high == HIGHEST:
        return ~less(Span(as_bits(bound)), a) if or_equal else less(a, Span(as_bits(bound)))
    step = int(or_equal)
    held = min(max(bound, a.low - step), a.high + 1 - step) + step
    word = short(held) if a.low >= 0 and a.high < 0xFFFF else as_bits(held)
    return less(a, Span(word, a.low, a.high + 1))


def short(value: int) -> Bits:
    """A number that is known to fit 16 bits, which one instruction loads."""
    return Bits("number", details=(0, value))


def multiply(a: Span, b: Span) -> Span:
    """`a * b`, which wraps."""
    if a.low == a.high:
        a, b = b, a
    ends = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    if b.low == b.high and b.low < 0:
        word = 0 - multiply(a, Span(as_bits(-b.low), -b.low, -b.low)).word
    elif _is_power_of_two(b):
        word = a.word << width(b) - 1
    elif width(a) <= 1 or width(b) <= 1:
        flag, other = (a, b) if width(a) <= 1 else (b, a)
        word = pick_bits(no_bits(flag.word), 0, other.word)
    else:
        word = product(a.word, width(a), b.word, width(b))
    return Span(word, min(ends), max(ends))


def shift_left(a: Span, count: Span) -> Span:
    """`a << count`. As in NumPy, a count outside 0 to 31 shifts every bit out."""
    if count.low != count.high:
        return Span(pick_bits(_is_short(count), Bits("shift", a.word, count.word), 0))
    if not 0 <= count.low < 32:
        return Span(as_bits(0), 0, 0)
    return Span(a.word << count.low, a.low << count.low, a.high << count.low)


def shift_right(a: Span, count: Span) -> Span:
    """`a >> count`, which copies the sign."""
    if count.low != count.high:
        back = 0 - pick_bits(_is_short(count), count.word, 31)
        word = Bits("signed_shift" if SFPU.signed_shift else "shift", _flipped(a.word, a), back)
        return Span(_flipped(word, a), min(a.low, 0), max(a.high, 0))
    by = count.low if 0 <= count.low < 32 else 31
    if SFPU.signed_shift:
        word = Bits("signed_shift_by", a.word, details=(-by,))
    else:
        word = _flipped(_flipped(a.word, a) >> by, a)
    return Span(word, a.low >> by, a.high >> by)


def floor_divide(a: Span, b: Span) -> Span:
    """`a // b`, which is 0 where `b` is, as in NumPy."""
    if _is_power_of_two(b):
        return shift_right(a, Span(as_bits(width(b) - 1), width(b) - 1, width(b) - 1))
    whole, rest = _divide_magnitudes(a, b)
    word = pick_bits(_signs_differ(a, b), pick_bits(no_bits(rest), 0 - whole, ~whole), whole)
    if b.low > 0:
        return Span(word, min(a.low // b.low, 0), max(a.high // b.low, 0))
    return Span(pick_bits(no_bits(b.word), 0, word))


def remainder(a: Span, b: Span) -> Span:
    """`a % b`, which has the sign of `b`, and is 0 where `b` is."""
    if _is_power_of_two(b):
        return Span(a.word & b.low - 1, 0, b.low - 1)
    _, rest = _divide_magnitudes(a, b)
    word = pick_bits(_signs_differ(a, b) & ~no_bits(rest), _magnitude(b) - rest, rest)
    if b.low > 0:
        return Span(word, 0, b.high - 1)
    return Span(pick_bits(no_bits(b.word), 0, pick_bits(top_bit(b.word), 0 - word, word)))


def truncating_divide(a: Span, b: Span) -> Bits:
    """`a / b` as a store into i32 leaves it: rounded towards zero, and held to the range."""
    whole, _ = _divide_magnitudes(a, b)
    return held_to_i32(pick_bits(no_bits(b.word), SIGN, whole), _signs_differ(a, b))


def _divide_magnitudes(a: Span, b: Span) -> tuple[Bits, Bits]:
    if b.low == b.high:
        inverse = as_lanes(1 / max(abs(b.low), 1))
    else:
        inverse = reciprocal(b.word.to_float() if b.low >= 0 else abs(from_i32(b.word)), FULL)
    a_bits, b_bits = [max(-x.low, x.high).bit_length() for x in (a, b)]
    return quotient(_magnitude(a), a_bits, _magnitude(b), b_bits, inverse)


def _magnitude(a: Span) -> Bits:
    return as_bits(abs(a.low)) if a.low == a.high else a.word if a.low >= 0 else magnitude(a.word)


def _signs_differ(a: Span, b: Span) -> Condition:
    sign_a, sign_b = [x.word if x.low < 0 else as_bits(0) for x in (a, b)]
    return top_bit(sign_a ^ sign_b)


def _is_power_of_two(a: Span) -> bool:
    return a.low == a.high > 0 and a.low & a.low - 1 == 0


def _is_short(count: Span) -> Condition:
    return no_bits(as_bits(0) if width(count) <= 5 else count.word & -32)


def _flipped(word: Bits, a: Span) -> Bits:
    """Without a shift that copies the sign, a negative `a` is inverted before it and after."""
    return word if SFPU.signed_shift or a.low >= 0 else word ^ 0 - (a.word >> 31)
