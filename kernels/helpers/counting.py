"""Arithmetic on counts, which are never negative, and so need none of the code for signs."""

from ttc import u32


def ceiling(count: int, group: int) -> int:
    """How many groups hold `count`."""
    return int(u32(count + group - 1) // u32(group))


def split(count: int, group: int) -> tuple[int, int]:
    """`divmod`."""
    groups = int(u32(count) // u32(group))
    return groups, count - groups * group


def every(step: int, start: int, stop: int) -> range:
    """`range(start, stop, step)`, going up."""
    return range(start, stop, max(step, 1))
