"""ttc's side of one device that ttnn has opened: making ops for it, and hearing from them."""

import atexit
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

import ttnn

from ttc.abi.metal import arena
from ttc.chips.formats import fp32, tf32
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Error
from ttc.ir.interface import Parameter
from ttc.lang.kernel import Kernel
from ttc.observe import session
from ttc.observe.calls import untraced
from ttc.observe.dprint import Filter, Printer
from ttc.observe.records import DeviceInfo, OpRecord
from ttc.options.model import Options
from ttc.pipeline.result import Variant
from ttc.runtime.arguments import Mismatch, blaming, check_encoding, in_order, split_keywords
from ttc.runtime.building import Builds
from ttc.runtime.launch import describe_call
from ttc.runtime.memory.storage import check_grid, shape_text
from ttc.runtime.memory.tensor import DeviceTensor
from ttc.runtime.program import refuse_overflow
from ttc.runtime.ttnn.chip import abi_of_device, is_open
from ttc.runtime.ttnn.failures import Status
from ttc.runtime.ttnn.log import Log, core_runs, show_prints
from ttc.runtime.ttnn.op import Op, Program
from ttc.runtime.ttnn.tensors import Described, describe
from ttc.support import environment

_IN_A_TRACE = "they were captured in a trace of ttnn's, whose replays ttc cannot see"
_NO_ROOM = "their kernel has no room for the part of the wrapper that records"


class Host:
    """What ttc keeps for one device of ttnn's."""

    def __init__(self, device: Any) -> None:
        self.device = device
        self.abi = abi_of_device(device)
        given = {"arch": self.abi.arch, "runtime": "metal", "l1_base": self.abi.config.end}
        self.options = Options.from_environment(**given)
        self.may_have_failed = False  # since the status was last read with the device idle
        self._replays_may_fail = False
        self._builds = Builds()
        self._programs: dict[tuple[str, Coordinate], Program] = {}
        self._status = Status(device)
        self._log = Log(device, self.abi.chip.grid[0] * self.abi.chip.grid[1], self.options.dprint)
        self.id = session.add_device(self)
        self._printer = Printer(self.id, Filter.from_environment()) if self.options.dprint else None
        atexit.register(self._report_at_exit)

    @property
    def programs(self) -> list[Program]:
        """By their numbers."""
        return list(self._programs.values())

    @untraced
    def prepare(
        self, kernel: Kernel, given: Sequence[object], named: Mapping[str, object]
    ) -> tuple[Op, Sequence[object]]:
        """Build a kernel for a call, and describe its tensors. Gives its arguments too."""
        by_name, consts = split_keywords(kernel, named)
        started, options = time.perf_counter_ns(), session.options_now(self.options)
        variant = self._builds.variant(kernel, options._replace(consts=consts))
        refuse_overflow(variant)
        grid = check_grid(kernel.grid or variant.interface.grid, self.abi.chip)
        parameters = variant.interface.parameters
        arguments = in_order(variant, given, by_name)
        described = [
            self._describe(variant, *each) for each in zip(parameters, arguments, strict=True)
        ]
        if (program := self._programs.get((variant.key, grid))) is None:
            program = self._programs[variant.key, grid] = Program(
                variant, grid, len(self._programs)
            )
        addresses = self._status.address, self._log.address, self._log.page_bytes
        launch = arena.Launch(*grid, *self.abi.chip.grid, program.number, *addresses)
        is_current = self._builds.freshness(kernel, variant)
        build_ns = started, time.perf_counter_ns()
        op = Op(program, launch, arguments, described, options.profile, is_current, build_ns)
        return op, arguments

    def follow_up(self, op: Op, arguments: Sequence[object], started_ns: int) -> None:
        """After an op that reports to the host. Only one that records is waited for."""
        wrapped = op.program.wrapped
        self.may_have_failed |= wrapped.can_fail
        if _is_capturing(self.device):
            self._replays_may_fail |= wrapped.can_fail
            if op.selector.timed:
                session.unrecorded(self.id, 1, _IN_A_TRACE)
            return
        if op.selector.timed and not wrapped.records:
            session.unrecorded(self.id, 1, _NO_ROOM)
        if wrapped.can_fail:
            self._status.fetch(wait=False)
        if wrapped.records:
            self._record(op, arguments, started_ns)
        elif wrapped.can_fail:
            self._raise_failure()

    def look_for_failure(self) -> None:
        """Raise one that has reached the host, and wait for nothing."""
        if not _is_capturing(self.device):
            self._raise_failure()
            if self._replays_may_fail:
                self._status.fetch(wait=False)

    def drain(self) -> None:
        """Wait for the device, and raise its failure if it has one."""
        if _is_capturing(self.device):
            return
        ttnn.synchronize_device(self.device)
        if self._replays_may_fail and is_open(self.device):  # no read follows a replay
            self._status.fetch(wait=True)
        self.may_have_failed = self._replays_may_fail
        self._raise_failure()

    def close(self) -> None:
        """ttnn has closed the device. A failure that nobody has heard of is raised."""
        session.remove_device(self.id)
        atexit.unregister(self._report_at_exit)
        self._raise_failure()

    def _describe(self, variant: Variant, parameter: Parameter, value: Any) -> Described | None:
        if parameter.type != "Tensor" or (parameter.optional and value is None):
            return None
        with blaming(variant, parameter):
            if not isinstance(value, ttnn.Tensor):
                given = "one of ttc's" if isinstance(value, DeviceTensor) else type(value).__name__
                help = "all the tensors of a call are ttnn's, or all are ttc's"
                raise Mismatch(f"must be a tensor of ttnn's, like the others, not {given}", help)
            if value.device() is not self.device or not value.is_allocated():
                raise Mismatch("is not on the device of the others, or has been deallocated")
            described = describe(value, self.abi.chip)
            if (described.format, parameter.format) == (fp32, tf32.name):  # ttnn has one name
                described = described._replace(format=tf32)
            help = "convert it with `ttnn.typecast` or `ttnn.to_layout`"
            check_encoding(parameter, described.format, described.layout, help)
            if parameter.needs_padding and described.lacks_padding:
                message = (
                    f"is a row-major tensor of {shape_text(described.shape)}, which ttnn does not "
                    "pad to whole tiles, and the kernel works out addresses in it"
                )
                help = "use `ttc.read` and `ttc.write`, or give it whole tiles"
                raise Mismatch(message, help)
        return described

    @untraced
    def _record(self, op: Op, arguments: Sequence[object], started_ns: int) -> None:
        program = op.program
        pages, host_ns = self._log.read(program.grid), (started_ns, time.perf_counter_ns())
        if self._printer:
            show_prints(program.variant, program.loaded, pages, self._printer)
        if self.may_have_failed:
            self.drain()
        if op.selector.timed and program.variant.options.profile.timed:
            values = [
                tensor or value for tensor, value in zip(op.described, arguments, strict=True)
            ]
            call = describe_call(
                program.variant,
                program.loaded,
                program.grid,
                values,
                op.selector,
                program.is_known,
                op.build_ns or (started_ns, started_ns),
            )
            program.is_known, op.build_ns = True, None
            chip, is_simulated = self.abi.chip, bool(environment.SIMULATOR.text)
            device = DeviceInfo(self.id, chip.name, "ttnn", chip.clock_mhz, chip.grid, is_simulated)
            cores = core_runs(program.variant, program.loaded, pages)
            session.publish(OpRecord(session.next_number(), device, call, host_ns, cores))

    def _raise_failure(self) -> None:
        if self._status.has_failure():
            raise self._status.take(self.programs, is_open(self.device))

    def _report_at_exit(self) -> None:
        try:
            if self.may_have_failed:
                self._replays_may_fail = False  # the device is probably closed
                self.drain()
        except Error as error:
            print(error, file=sys.stderr)


def _is_capturing(device: Any) -> bool:
    """An older ttnn cannot say. There, it refuses the reads that follow an op in a capture."""
    return hasattr(ttnn, "is_trace_capture_active") and ttnn.is_trace_capture_active(device)
