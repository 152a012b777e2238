"""Telling the user that a long launch is alive: in place on a terminal, now and then in a log."""

import sys
import time

from ttc.support import environment

_QUIET_SECONDS = 2.0
_REDRAW_SECONDS = 0.2
_LOG_SECONDS = 10.0


class Progress:
    """The progress line of one wait."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._next = self._started + _QUIET_SECONDS
        self._is_drawn = False

    @property
    def seconds(self) -> float:
        """Since the wait began."""
        return time.monotonic() - self._started

    def show(self, kernel: str, done: int, total: int) -> None:
        """Say how many cores are done, unless that was said a moment ago."""
        now = time.monotonic()
        if now < self._next:
            return
        line = f"running {kernel}: {done} of {total} cores done after {self.seconds:.0f} s"
        self._is_drawn = sys.stderr.isatty() and environment.TERM.text != "dumb"
        self._next = now + (_REDRAW_SECONDS if self._is_drawn else _LOG_SECONDS)
        sys.stderr.write(f"\r{line}\x1b[K" if self._is_drawn else f"{line}\n")
        sys.stderr.flush()

    def clear(self) -> None:
        """Take the line off the terminal."""
        if self._is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._is_drawn = False
