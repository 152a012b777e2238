"""Tenstorrent's simulator, in a child process so that a fault does not end this one.

A fault takes L1 with it, and with L1 the prints and waypoints that would explain the fault. But
runs are deterministic, so every write and clock goes into a journal on disk, and a new child
replays it up to the clock before the fault. (A forked copy would be quicker to wake, but the
kernel refuses to fork 32 GiB of mapped DRAM on a smaller machine.)
"""

import os
import re
import subprocess
import sys
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path

from ttc.chips.chip import Chip
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.runtime.backend import DEFAULT_TIMEOUT
from ttc.runtime.backends import ttsim_child as wire
from ttc.runtime.backends.process import OwningProcess
from ttc.support import environment

_LIBRARY_NAMES = {"wormhole": "libttsim_wh.so", "blackhole": "libttsim_bh.so"}
_DEVICE_IDS = {"wormhole": wire.WORMHOLE, "blackhole": wire.BLACKHOLE}
_COMPLAINT = re.compile(r"^\[(\d+)\] ERROR: (\w+): (.*)", re.MULTILINE)
_HELP = (
    "set TT_METAL_SIMULATOR to libttsim_wh.so or libttsim_bh.so, from github.com/tenstorrent/ttsim"
)
_MOST_UNSENT_BYTES = 8 << 20


class SimulatorExit(Error):
    """ttsim ended its process, or had to be ended."""


def find_library(chip: Chip) -> Path:
    """The library that TT_METAL_SIMULATOR names, or this chip's beside the other chip's."""
    given = environment.SIMULATOR.text
    if not given:
        raise Error(Diagnostic("E0801", "TT_METAL_SIMULATOR is not set", help=_HELP))
    if chip.family not in _LIBRARY_NAMES:
        raise Error(Diagnostic("E0801", f"ttsim does not simulate {chip.family}"))
    path, name = Path(given).absolute(), _LIBRARY_NAMES[chip.family]
    if path.is_dir():
        path /= name
    elif path.name in _LIBRARY_NAMES.values():
        path = path.with_name(name)
    if not path.is_file():
        raise Error(Diagnostic("E0801", f"there is no ttsim library at {path}", help=_HELP))
    return path


class Ttsim:
    """`timeout` is the wall time in seconds that one call of `advance` may take."""

    def __init__(self, chip: Chip, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._family = chip.family
        self._library = find_library(chip)
        self._milliseconds = max(1, round(min(timeout, 1e6) * 1000))
        self._child: _Child | None = _Child(self._library, self._family)
        # Unbuffered, or a forked child would write the buffer again as it ends.
        self._journal = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._close_journal = weakref.finalize(self, self._journal.close)
        self._process = OwningProcess()
        self._unsent = bytearray()  # writes, held back to share one round trip
        self._clock = 0

    def read(self, node: Coordinate, address: int, size: int) -> bytes:
        """Sends the writes that were held back first."""
        self._flush()
        return self._ask(wire.OPERATION.pack(wire.READ, *node, size, address))

    def write(self, node: Coordinate, address: int, data: bytes) -> None:
        """Held back until the next read or advance."""
        self._process.check()
        self._unsent += wire.OPERATION.pack(wire.WRITE, *node, len(data), address) + data
        if len(self._unsent) > _MOST_UNSENT_BYTES:
            self._flush()

    def advance(self, cycles: int) -> None:
        """Exactly this many clocks, which go into the journal."""
        self._flush()
        self._ask(self._clock_request(cycles))
        self._record_clocks(cycles)

    def close(self) -> None:
        """End the child, and drop the journal."""
        if self._child:
            self._child.close()
        self._close_journal()

    def _clock_request(self, cycles: int) -> bytes:
        return wire.OPERATION.pack(wire.CLOCK, 0, 0, cycles, self._milliseconds)

    def _flush(self) -> None:
        self._process.check()
        if self._unsent:
            request, self._unsent = bytes(self._unsent), bytearray()
            self._ask(request)
            self._journal.write(_framed(request))

    def _record_clocks(self, cycles: int) -> None:
        self._journal.write(_framed(self._clock_request(cycles)))
        self._clock += cycles

    def _ask(self, request: bytes) -> bytes:
        child, self._child = self._child or self._replay(), None
        try:
            reply = child.ask(request)
            if reply is None:
                raise SimulatorExit(self._diagnose(child.last_words()), ExitStatus.FAULT)
        except BaseException:  # Ctrl-C too: how much of the request was done is unknown
            child.close()
            raise
        self._child = child
        return reply

    def _replay(self) -> "_Child":
        child = _Child(self._library, self._family)
        self._journal.seek(0)
        try:
            while header := self._journal.read(wire.LENGTH.size):
                child.ask(self._journal.read(wire.LENGTH.unpack(header)[0]))
        finally:
            self._journal.seek(0, os.SEEK_END)
        return child

    def _diagnose(self, output: str) -> Diagnostic:
        complaint = _COMPLAINT.search(output)
        if not complaint:
            seconds = self._milliseconds / 1000
            message = f"ttsim did not answer in {seconds:g} s, or was killed"
            note = "its clock stands still while a TRISC issues Tensix instructions without end"
            return Diagnostic("E0803", message, notes=(note,))
        self._record_clocks(int(complaint[1]) - self._clock)
        return Diagnostic(
            "E0802",
            f"ttsim stopped at clock {complaint[1]}: {complaint[3].strip()}",
            notes=(f"ttsim calls this {complaint[2]}, and does not say which core did it",),
            help="the `sim` back end names the core and the source line of a fault",
        )


class _Child:
    """One `ttsim_child` process. A reply of None means that it has died."""

    def __init__(self, library: Path, family: str) -> None:
        resources = ExitStack()
        self.close = OwningProcess().on_close(self, resources.close)
        self._output = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        reply_end, child_end = os.pipe()
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", wire.__file__, str(library), str(child_end)],
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            pass_fds=[child_end],
            start_new_session=True,  # Ctrl-C is the host's to handle
        )
        os.close(child_end)
        assert process.stdin
        self._requests = process.stdin
        self._replies = resources.enter_context(os.fdopen(reply_end, "rb"))
        resources.callback(process.communicate)
        resources.callback(process.kill)

        greeting = self._receive()
        if greeting != wire.LENGTH.pack(_DEVICE_IDS[family]):
            notes = tuple(self.last_words().strip().splitlines()[-1:])
            self.close()
            problem = "did not start" if greeting is None else f"does not simulate {family}"
            raise Error(Diagnostic("E0801", f"{library} {problem}", notes=notes, help=_HELP))

    def ask(self, request: bytes) -> bytes | None:
        try:
            self._requests.write(_framed(request))
            self._requests.flush()
        except BrokenPipeError:
            return None
        return self._receive()

    def last_words(self) -> str:
        self._output.seek(0)
        return self._output.read().decode(errors="replace")

    def _receive(self) -> bytes | None:
        header = self._replies.read(wire.LENGTH.size)
        return self._replies.read(wire.LENGTH.unpack(header)[0]) if header else None


def _framed(request: bytes) -> bytes:
    return wire.LENGTH.pack(len(request)) + request
