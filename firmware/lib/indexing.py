"""Integer arguments; and indices and slices, with Python's meaning, of things of known length."""

from ttc.firmware.lib.watcher import check, insist
from ttc.lang.intrinsics import is_constant, refuse
from ttc.lang.scalars import i64, u32, u64

_LARGEST = (1 << 31) - 1


def integer(value: object, what: str) -> int:
    """An integer of any type as an `int`. The cast alone would round a float without a word."""
    if not isinstance(value, int):
        refuse("E0315", f"{what} must be an integer")
    if isinstance(value, (i64, u64)):
        check(lambda: ~_LARGEST <= value < 1 << 32, f"{what} does not fit in 32 bits")
    return int(value)


def bounded(value: int, what: str) -> int:
    """A count as an `int`. One that would wrap is a fault, and one far below zero stays below."""
    if not isinstance(value, int):
        refuse("E0315", f"{what} must be an integer")
    if isinstance(value, (u32, i64, u64)) or is_constant(value):
        insist(value <= _LARGEST, f"{what} must be less than 2**31")
    return int(max(value, -1) if isinstance(value, i64) else value)


def at_most(count: int | None, most: int, what: str) -> int:
    """A `count` argument, which is by default all that a block has."""
    if count is None:
        return most
    number = integer(count, "`count`")
    if is_constant(number) and not 0 <= number <= most:
        refuse("E0310", f"`count` asks for {number} {what} of a block that has {most}")
    message = f"`count` asks for {{0}} {what} of a block that has {most}"
    check(lambda: 0 <= number <= most, message, number)
    return number


def checked_index(index: int, length: int, what: str) -> int:
    """`index` counted from the start. Out of range it is a build error, or the watcher's fault."""
    if not isinstance(index, int):
        refuse("E0310", f"a {what} is picked by an integer")
    if is_constant(index):
        if not -length <= index < length:
            refuse("E0310", f"there is no {what} {index}: the block has {length}")
    else:
        message = f"there is no {what} {{0}}: the block has {length}"
        check(lambda: -length <= index < length, message, index)
    return int(index) + length if index < 0 else int(index)


def select(index: int | slice, length: int, what: str) -> tuple[int, int]:
    """The first position that `index` picks, and how many, which is a constant."""
    if not isinstance(index, slice):
        return checked_index(index, length, what), 1
    if not is_constant((index.start, index.stop, index.step)):
        help = "pick one at a time with a run-time index, or loop with `ttc.unroll`"
        refuse("E0310", "the bounds of a block's slice must be constants", help)
    start, stop = _bound(index.start, 0, length), _bound(index.stop, length, length)
    if index.step not in (None, 1) or start >= stop:
        refuse("E0310", f"a slice must pick at least one {what} of {length}, in steps of 1")
    return start, stop - start


def _bound(given: int | None, default: int, length: int) -> int:
    if given is None:
        return default
    if not isinstance(given, int):
        refuse("E0310", f"the bounds of a slice are integers, not {given}")
    return max(given + length, 0) if given < 0 else min(given, length)
