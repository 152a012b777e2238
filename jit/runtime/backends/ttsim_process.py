"""Running ttsim in a child process, so that a fault does not end this one.

A fault takes L1 with it, and with L1 the prints and waypoints that would explain the fault. But
runs are deterministic, so every request that changes anything goes into a journal on disk, and a
new child replays it up to the clock before the fault. (A forked copy would be quicker to wake, but
the kernel refuses to fork 32 GiB of mapped DRAM on a smaller machine.)
"""

import os
import re
import subprocess
import sys
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path

from ttc.chips.noc import Coordinate, packed
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.runtime.backend import Unreachable
from ttc.runtime.backends import ttsim_child as wire
from ttc.runtime.backends.process import OwningProcess
from ttc.support import environment

LIBRARY_HELP = (
    "set TT_METAL_SIMULATOR to libttsim_wh.so or libttsim_bh.so, from github.com/tenstorrent/ttsim"
)
_DEVICE_IDS = {"wormhole": wire.WORMHOLE, "blackhole": wire.BLACKHOLE}
_COMPLAINT = re.compile(r"^\[(\d+)\] ERROR: (\w+): (.*)", re.MULTILINE)
_SILENCE = re.compile(rf"^{wire.NO_ANSWER} (\d+)", re.MULTILINE)
_MOST_UNSENT_BYTES = 8 << 20

_BLOCKED = Diagnostic(
    "E0827",
    "a chip that is not on PCI has stopped answering",
    notes=("the host reaches it over a link, and a thread at one end no longer yields",),
    help="the `sim` back end names the line of a loop that does not yield to the base firmware",
)
_FROZEN = Diagnostic(
    "E0827",
    "a chip that is not on PCI cannot be reached once ttsim has stopped",
    notes=("the base firmware passes each access on, which needs the clock to run",),
    help="with TTSIM_ETH_FW_ROUTING=0, ttsim reaches such chips without the base firmware",
)


class SimulatorExit(Error):
    """ttsim ended its process, or had to be ended."""


class Simulation:
    """One library's chips. `timeout` is the wall time in seconds that a run of clocks may take."""

    def __init__(self, library: Path, family: str, timeout: float) -> None:
        self._library, self._family, self._seconds = library, family, max(0.001, min(timeout, 1e6))
        self._child: _Child | None = _Child(library, family, self._seconds)
        self.chips = self.chips_on_pci = self._child.chips_on_pci
        self.lost: dict[int, Diagnostic] = {}  # the chips that cannot be reached any more, and why
        # Unbuffered, or a forked child would write the buffer again as it ends.
        self._journal = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._close_journal = weakref.finalize(self, self._journal.close)
        self._process = OwningProcess()
        self._unsent = bytearray()

    def add_far_chip(self, near: int, gateway: Coordinate, place: Coordinate) -> None:
        """Give the next number to the chip at this place of the mesh, beyond an Ethernet node."""
        operation = wire.OPERATION.pack(wire.ROUTE, near, *gateway, packed(place), 0)
        self.ask(operation, changes_state=True)  # alone, so that no failed request takes it along
        self.chips += 1

    def post(self, operation: bytes) -> None:
        """An operation with no result. It is held back, to share a round trip with others."""
        self._process.check()
        self._unsent += operation
        if len(self._unsent) > _MOST_UNSENT_BYTES:
            self._flush()

    def ask(self, operation: bytes, changes_state: bool) -> bytes:
        """Carry out an operation now, after those that were held back."""
        self._flush()
        return self._send(operation, changes_state)

    def close(self) -> None:
        """End the child, and drop the journal."""
        if self._child:
            self._child.close()
        self._close_journal()

    def _flush(self) -> None:
        self._process.check()
        if self._unsent:
            request, self._unsent = bytes(self._unsent), bytearray()
            self._send(request, changes_state=True)

    def _send(self, request: bytes, changes_state: bool) -> bytes:
        child, self._child = self._child or self._replay(), None
        try:
            reply = child.ask(request)
            if reply is None:
                raise self._diagnose(child.last_words(), request)
        except BaseException:  # Ctrl-C too: how much of the request was done is unknown
            child.close()
            raise
        if changes_state:
            self._journal.write(_framed(request))
        self._child = child
        return reply

    def _replay(self) -> "_Child":
        child = _Child(self._library, self._family, self._seconds)
        self._journal.seek(0)
        try:
            while header := self._journal.read(wire.LENGTH.size):
                child.ask(self._journal.read(wire.LENGTH.unpack(header)[0]))
        finally:
            self._journal.seek(0, os.SEEK_END)
        return child

    def _diagnose(self, output: str, request: bytes) -> Error:
        if silence := _SILENCE.search(output):
            self.lost[int(silence[1])] = _BLOCKED
            return Unreachable(_BLOCKED, ExitStatus.FAULT)
        if environment.TTSIM_ROUTING.text != "0":
            self.lost |= dict.fromkeys(range(self.chips_on_pci, self.chips), _FROZEN)
        if complaint := _COMPLAINT.search(output):
            until = wire.OPERATION.pack(wire.UNTIL, 0, 0, 0, 0, int(complaint[1]))
            self._journal.write(_framed(until + request))
            diagnostic = Diagnostic(
                "E0802",
                f"ttsim stopped at clock {complaint[1]}: {complaint[3].strip()}",
                notes=(f"ttsim calls this {complaint[2]}, and does not say which core did it",),
                help="the `sim` back end names the core and the source line of a fault",
            )
        else:
            message = f"ttsim did not answer in {self._seconds:g} s, or was killed"
            note = "its clock stands still while a TRISC issues Tensix instructions without end"
            diagnostic = Diagnostic("E0803", message, notes=(note,))
        return SimulatorExit(diagnostic, ExitStatus.FAULT)


class _Child:
    """One `ttsim_child` process. A reply of None means that it has died."""

    def __init__(self, library: Path, family: str, seconds: float) -> None:
        resources = ExitStack()
        self.close = OwningProcess().on_close(self, resources.close)
        self._output = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        variables = environment.for_child()
        if _DEVICE_IDS[family] != wire.WORMHOLE:  # any other build refuses to start with it
            variables.pop(environment.TTSIM_ROUTING.name, None)
        reply_end, child_end = os.pipe()
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", wire.__file__, str(library), str(seconds), str(child_end)],
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            pass_fds=[child_end],
            env=variables,
            start_new_session=True,  # Ctrl-C is the host's to handle
        )
        os.close(child_end)
        assert process.stdin
        self._requests = process.stdin
        self._replies = resources.enter_context(os.fdopen(reply_end, "rb"))
        resources.callback(process.communicate)
        resources.callback(process.kill)

        greeting = self._receive()
        device_id, self.chips_on_pci = wire.GREETING.unpack(greeting) if greeting else (0, 0)
        if device_id != _DEVICE_IDS[family]:
            notes = tuple(self.last_words().strip().splitlines()[-1:])
            self.close()
            problem = f"does not simulate {family}" if greeting else "did not start"
            raise Error(Diagnostic("E0801", f"{library} {problem}", notes=notes, help=LIBRARY_HELP))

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
