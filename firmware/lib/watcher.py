"""Waypoints and checks. Those that are the watcher's are free when it is off."""

from collections.abc import Callable

from ttc.firmware.lib.abi import host
from ttc.firmware.lib.hardware import MOVES_DATA
from ttc.ir.linkage import ASSERT_FRAME
from ttc.lang.intrinsics import TARGET, charged_to, is_constant, mark, refuse, store


def waypoint(name: str) -> None:
    """Record that this RISC got here. By tt-metal's custom a name has up to four letters."""
    if TARGET.watcher:
        with charged_to(ASSERT_FRAME):
            mark("waypoint", name)


def check(holds: Callable[[], bool], message: str, first: int = 0, second: int = 0) -> None:
    """As `ensure`, but only under the watcher. Without it `holds` is not called."""
    if TARGET.watcher:
        # Each TRISC checks other things, so where they must stop together it records and goes on.
        routine = "complaint" if host.TRISCS_STOP_TOGETHER and not MOVES_DATA else "check"
        with charged_to(ASSERT_FRAME):
            _unless(holds(), routine, message, first, second)


def ensure(condition: bool, message: str, first: int = 0, second: int = 0) -> None:
    """Stop the kernel unless `condition`. Unlike `assert`, this stays when the watcher is off.

    The error shows `message`, with the two integers in place of `{0}` and `{1}`.
    """
    if not (is_constant(message) and isinstance(message, str)):
        help = 'pass run-time values after it: `ttc.ensure(n < 8, "n is {0}", n)`'
        refuse("E0315", "the message must be a constant string", help)
    if not (isinstance(first, int) and isinstance(second, int)):
        refuse("E0315", "the values in a message are integers")
    _unless(condition, "check", message, first, second)


def insist(condition: bool, message: str, first: int = 0) -> None:
    """`ensure` for the library, which may also stand outside the threads, as an `assert` may."""
    with charged_to(ASSERT_FRAME):
        ensure(condition, message, first)


def _unless(condition: bool, routine: str, message: str, first: int, second: int) -> None:
    if not condition:
        store(host.FAULT_DETAIL, first)
        store(host.FAULT_DETAIL + 4, second)
        mark(routine, message)
