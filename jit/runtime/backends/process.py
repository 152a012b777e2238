"""A chip that is outside this process is still only one chip after a `fork`."""

import os
import weakref
from collections.abc import Callable

from ttc.runtime.caller import refuse


class OwningProcess:
    """The process that opened a back end. No child of it may use that, or close it."""

    def __init__(self) -> None:
        self._id = os.getpid()

    def check(self) -> None:
        """Refuse a forked child."""
        if os.getpid() != self._id:
            message = (
                "this device belongs to the process that opened it, and this is a fork of that"
            )
            refuse("E0824", message, "open another device in the child")

    def on_close(self, holder: object, close: Callable[[], object]) -> Callable[[], object]:
        """Gives a function that calls `close` once, as the death of `holder` does, or the exit."""
        owner = self._id
        return weakref.finalize(holder, lambda: os.getpid() == owner and close())
