"""Log files, where tt-metal's users look for them."""

import sys
from pathlib import Path

from ttc.diagnostics import Diagnostic
from ttc.diagnostics.render import printable, render
from ttc.support import environment

_started: set[Path] = set()  # devices of one process share a log, so only the first empties it


def generated_folder() -> Path:
    """Holds every log and report that was given no other folder."""
    return Path(environment.LOGS_PATH.text or ".", "generated").absolute()


def profiler_folder() -> Path:
    """Where a profile goes by default."""
    return Path(environment.PROFILER_DIR.text or generated_folder() / "profiler")


def watcher_log() -> Path:
    """One file for all devices of the process."""
    return generated_folder() / "watcher" / "watcher.log"


def printable_with_tabs(text: str) -> str:
    """Text that cannot drive a terminal, but keeps its columns."""
    return "\t".join(map(printable, text.split("\t")))


class LogFile:
    """A file that appears with its first line. If it cannot be written, the run goes on."""

    def __init__(self, path: Path, *, append: bool = False) -> None:
        self.path = path.absolute()
        self._append = append
        self._has_warned = False

    def write(self, text: str) -> None:
        """Add text, and warn once if that fails."""
        mode = "a" if self._append or self.path in _started else "w"
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open(mode, encoding="utf-8", errors="replace") as file:
                file.write(text)
            _started.add(self.path)
        except OSError as error:
            if not self._has_warned:
                message = f"cannot write {self.path}: {error.strerror}"
                print(render(Diagnostic("E0805", message, severity="warning")), file=sys.stderr)
            self._has_warned = True
