"""CPython's settings for the length of a build. They are the process's, so they are put back."""

import gc
import sys
from _thread import allocate_lock  # a cached build does without `threading`
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Nearly all that a build allocates lives until its end, so looking for garbage finds none.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 2_000_000
# How long one of LLVM's threads waits for the GIL between two steps, while the front end has it.
_SWITCH_SECONDS = 0.0003

_lock = allocate_lock()
_restore = ExitStack()
_builds = 0


@contextmanager
def tuned_for_building() -> Iterator[None]:
    """Threads may be inside at once. The last to leave puts the settings back."""
    global _builds
    with _lock:
        if not _builds:
            _tune()
        _builds += 1
    try:
        yield
    finally:
        with _lock:
            _builds -= 1
            if not _builds:
                _restore.close()


def _tune() -> None:
    thresholds, seconds = gc.get_threshold(), sys.getswitchinterval()
    _restore.callback(gc.set_threshold, *thresholds)
    _restore.callback(sys.setswitchinterval, seconds)
    if thresholds[0]:  # zero has switched collection off
        gc.set_threshold(max(thresholds[0], _ALLOCATIONS_BETWEEN_COLLECTIONS))
    sys.setswitchinterval(min(seconds, _SWITCH_SECONDS))
