"""The nodes of a lane expression. They compute nothing: dst.py hands them to the compiler."""

from __future__ import annotations

from ttc.lang.intrinsics import TARGET, refuse

SFPU = TARGET.chip.sfpu


class Term:
    """An operation that ttc.frontend.sfpu knows, on other terms and on plain numbers."""

    __lanes__: tuple[str, tuple[Term, ...], tuple[object, ...]]  # see `ttc.lang.planning`

    def __init__(self, op: str, *operands: Term, details: tuple[object, ...] = ()) -> None:
        self.__lanes__ = op, operands, details

    def __bool__(self) -> bool:
        refuse(
            "E0382",
            "lanes have no single truth value",
            help="choose with `where(test, a, b)`, and combine tests with `&`, `|` and `~`",
        )


class Condition(Term):
    """Some of the lanes, as the unit's flags pick them. It has no value until it chooses one."""

    def __and__(self, other: Condition) -> Condition:
        return Condition("both", self, other)

    def __or__(self, other: Condition) -> Condition:
        return ~(~self & ~other)

    def __invert__(self) -> Condition:
        return Condition("not", self)


def top_bit(word: Term) -> Condition:
    """The lanes in which the word's sign bit is set, as it also is in -0 and in some NaNs."""
    return Condition("test", word, details=("negative",))


def no_bits(word: Term) -> Condition:
    """The lanes in which all 32 bits are clear."""
    return Condition("test", word, details=("zero",))
