"""Failed checks: those that the host makes at the call, and those that a device reports later."""

from collections.abc import Sequence
from typing import Any, Protocol

import ttnn

from ttc.abi.checks import check_message
from ttc.abi.metal import arena
from ttc.chips.chip import TENSIX_RISCS
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Label
from ttc.ir.preconditions import Failure
from ttc.link.reader import read_executable
from ttc.pipeline.cpp import arena_bytes
from ttc.pipeline.result import Variant
from ttc.runtime.caller import caller
from ttc.runtime.faults import FailedCheck, Running, explain

_WORDS = len(arena.Fault._fields)


def refused_arguments(variant: Variant, failure: Failure) -> Error:
    """The error that the device would have reported."""
    span = Running(variant, variant.options.abi, (1, 1)).span(failure.file, failure.line)
    note = f"the arguments of `{variant.kernel}` decide this, so it was not launched"
    related = (Label(call, "called from here"),) if (call := caller()) else ()
    message = (
        check_message(failure.message, failure.details) if failure.details else failure.message
    )
    diagnostic = Diagnostic("E0830", message, span, None, (note,), related)
    return Error(diagnostic, ExitStatus.FAULT)


def refused_by_ttnn(variant: Variant, error: RuntimeError) -> Error:
    """Such as a clash of the kernel's buffers with a tensor in L1."""
    cause = str(error).partition("\nbacktrace:")[0].rpartition("\ninfo:\n")[2].strip()
    note = f"its buffers take {arena_bytes(variant):,} bytes of L1, with ttc's header"
    message = f"ttnn could not launch `{variant.kernel}`: {cause}"
    return Error(Diagnostic("E1101", message, caller(), notes=(note,)))


class Launched(Protocol):
    """What a failure's report needs to know of the op."""

    variant: Variant
    grid: Coordinate


class Status:
    """The words of DRAM in which a device leaves its first failure, and the host's copy of them.

    ttnn says nothing when an op ends. So a read that the host does not wait for follows each op
    that can fail, and the next call looks at what has arrived.
    """

    def __init__(self, device: Any) -> None:
        self._device = device
        self._clear = ttnn.Tensor([0] * _WORDS, [1, _WORDS], ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT)
        self._tensor = ttnn.to_device(self._clear, device, ttnn.DRAM_MEMORY_CONFIG)
        self._copy = ttnn.from_device(self._tensor)
        self.address: int = self._tensor.buffer_address()

    def fetch(self, wait: bool) -> None:
        """Copy the status to the host, and if `wait`, wait until it has arrived."""
        ttnn.copy_device_to_host_tensor(self._tensor, self._copy, blocking=wait)

    def has_failure(self) -> bool:
        """Whether the last copy that arrived tells of a failed check."""
        return bool(self._copy.to_list()[0][0] == arena.FAULT_MAGIC)

    def take(self, programs: Sequence[Launched], is_open: bool) -> Error:
        """The failure that has arrived. The device can then report another."""
        if is_open:
            self.fetch(wait=True)  # it may have been seen half written
        fault = arena.Fault(*self._copy.to_list()[0])
        if is_open:
            ttnn.copy_host_to_device_tensor(self._clear, self._tensor)
            self.fetch(wait=True)
        else:
            self._copy = self._clear
        return _explained(fault, programs[fault.program].variant, programs[fault.program].grid)


def _explained(fault: arena.Fault, variant: Variant, grid: Coordinate) -> Error:
    abi, risc = variant.options.abi, TENSIX_RISCS[fault.slot]
    executable = read_executable(variant.cores[risc].binary)
    check, call = ((executable.entry + at - 4) % (1 << 32) for at in (fault.mark, fault.caller))
    mark = next(mark for mark in executable.notes.marks if mark.address == check)
    detail = fault.first, fault.second
    message = mark.label if mark.routine == "fault" else check_message(mark.label, detail)
    y, x = divmod(fault.core, grid[0])
    stack = executable.calls_to(check, call)
    failed = FailedCheck("E0830", message, abi.chip.noc.worker(x, y), risc, stack)
    diagnostic = explain(failed, Running(variant, abi, grid)).diagnostic
    note = f"`{variant.kernel}` stopped early: its results, and all made from them, are incomplete"
    return Error(diagnostic._replace(notes=(*diagnostic.notes, note)), ExitStatus.FAULT)
