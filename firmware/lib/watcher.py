"""The watcher's part of the library: waypoints and checks, which are free when it is off."""

from collections.abc import Callable

from ttc.chips import mailbox
from ttc.firmware.lib.hardware import REPORT
from ttc.lang.intrinsics import TARGET, charged_to, mark, store

CHECK_FRAME = "<assert>"


def waypoint(name: str) -> None:
    """Record that this core got here. By tt-metal's custom a name has up to four letters."""
    if TARGET.watcher:
        with charged_to(CHECK_FRAME):
            mark("waypoint", name)


def check(holds: Callable[[], bool], message: str, first: int = 0, second: int = 0) -> None:
    """Stop the core unless `holds()`. The host puts the values in `message`, at {0} and {1}."""
    if TARGET.watcher:
        with charged_to(CHECK_FRAME):
            insist(holds, message, first, second)


def insist(holds: Callable[[], bool], message: str, first: int = 0, second: int = 0) -> None:
    """As `check`, but also without the watcher."""
    if not holds():
        store(REPORT + mailbox.FAULT_DETAIL, first)
        store(REPORT + mailbox.FAULT_DETAIL + 4, second)
        mark("check", message)
