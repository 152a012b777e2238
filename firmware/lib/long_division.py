"""Division of 64-bit integers, which RV32IM lacks. LLVM calls these by libgcc's names."""

from ttc import func, i64, u64


@func(inline=False)
def _divide(dividend: int, divisor: int) -> tuple[int, int]:
    """Quotient and remainder. The dividend shifts out as the quotient shifts in."""
    remainder: int = u64(0)
    for _ in range(64):
        carry = remainder >> 63
        remainder = remainder << 1 | dividend >> 63
        dividend <<= 1
        if carry or remainder >= divisor:
            remainder -= divisor
            dividend |= 1
    return dividend, remainder


def udiv(a: int, b: int) -> int:
    """The unsigned quotient."""
    return _divide(a, b)[0]


def umod(a: int, b: int) -> int:
    """The unsigned remainder."""
    return _divide(a, b)[1]


def div(a: int, b: int) -> int:
    """The signed quotient, rounded towards zero as in C."""
    quotient = i64(udiv(u64(abs(a)), u64(abs(b))))
    return -quotient if (a < 0) != (b < 0) else quotient


def mod(a: int, b: int) -> int:
    """The signed remainder, which has the dividend's sign as in C."""
    remainder = i64(umod(u64(abs(a)), u64(abs(b))))
    return -remainder if a < 0 else remainder
