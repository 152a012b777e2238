"""Room on CPython's stack, for the stages that recurse as deep as a kernel nests."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_PYTHON_FRAMES = 12_000  # enough for the deepest nesting of code and calls that the limits allow
_lock = threading.RLock()


@contextmanager
def deep_recursion() -> Iterator[None]:
    """For one thread at a time: the limit is the process's, as is what is known of the library."""
    with _lock:
        previous = sys.getrecursionlimit()
        sys.setrecursionlimit(max(previous, _PYTHON_FRAMES))
        try:
            yield
        finally:
            sys.setrecursionlimit(previous)
