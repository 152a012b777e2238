"""The built-in simulator as a back end."""

from collections.abc import Sequence

from ttc.chips.activity import Activity
from ttc.chips.chip import Chip
from ttc.chips.inspection import Position, Ring, Wait
from ttc.chips.noc import Coordinate
from ttc.runtime.faults import Fault
from ttc.sim.machine import Machine, Stopped
from ttc.sim.mesh import Mesh
from ttc.sim.violations import Unmodelled, Violation
from ttc.sim.waits import find_positions, find_waits


class SimBackend:
    """Seed 0 is the plain schedule, whose cycles are the estimate. Any other adds delays.

    With `strict`, code that silicon might run in another order is a fault.
    After a fault, memory can be read. Holding a node's five RISCs in reset clears all but its L1.
    """

    def __init__(self, chip: Chip, seed: int = 0, strict: bool = False) -> None:
        self._machine = Machine(chip, seed, strict)
        self._clock: Machine | Mesh = self._machine

    @property
    def cycles(self) -> int:
        """The chip's clock."""
        return int(self._machine.chip.now)

    @property
    def instructions(self) -> int:
        """RISC-V instructions run. A polling RISC sleeps, and adds none."""
        return int(self._machine.chip.instructions)

    def read(self, node: Coordinate, address: int, size: int) -> bytes:
        """From a node's memory, or from one of its registers."""
        try:
            return self._machine.read(node, address, size)
        except Violation as violation:
            raise _host_fault(violation, node, address) from None

    def write(self, node: Coordinate, address: int, data: bytes) -> None:
        """To a node's memory, or to one of its registers."""
        try:
            self._machine.write(node, address, data)
        except Violation as violation:
            raise _host_fault(violation, node, address) from None

    def advance(self, cycles: int) -> None:
        """Let about this many cycles pass, or fewer if every RISC is waiting for the host."""
        try:
            self._clock.run(cycles)
        except Stopped as stopped:
            violation, address = stopped.violation, stopped.address
            details = stopped.instruction, None if address is None else f"address {address:#x}"
            message = _describe(violation, ", ".join(filter(None, details)))
            where = *stopped.at, stopped.issued, address
            raise Fault(violation.code, message, *where, violation.help, stopped.chip) from None

    def watch_buffers(self, node: Coordinate, rings: Sequence[Ring]) -> None:
        """Give a node's circular buffers, so that a misuse of one is a fault."""
        self._machine.set_rings(node, rings)

    def waits(self) -> tuple[Wait, ...] | None:
        """What each RISC that is in a kernel waits for; None while anything can still move."""
        return tuple(find_waits(self._machine)) if self._clock.asleep else None

    def positions(self) -> tuple[Position, ...]:
        """Where each RISC that is in a kernel is now, asleep or not."""
        return tuple(find_positions(self._machine))

    def record_activity(self, on: bool) -> None:
        """Whether kernels that start from now on are recorded. It changes no cycle."""
        self._machine.chip.ledger.recording = on

    def take_activity(self, start: int, end: int) -> Activity | None:
        """What the kernels did that ran between these cycles. All before `end` is forgotten."""
        return self._machine.recorder.take(start, end)

    def close(self) -> None:
        """The memory is freed with this object."""


class _MeshChip(SimBackend):
    def __init__(self, mesh: Mesh, machine: Machine) -> None:
        self._machine, self._clock = machine, mesh


class SimMesh:
    """Chips that are linked by Ethernet, and run on one clock: `advance` on any moves them all.

    No chip has `waits` while anything can move on another, or on a link.
    """

    def __init__(self, chip: Chip, count: int, seed: int = 0, strict: bool = False) -> None:
        mesh = Mesh(chip, count, seed, strict)
        self.chips: tuple[SimBackend, ...] = tuple(_MeshChip(mesh, each) for each in mesh.machines)


def _describe(violation: Violation, detail: str) -> str:
    opening = "the simulator does not model " if isinstance(violation, Unmodelled) else ""
    return f"{opening}{violation} ({detail})" if detail else f"{opening}{violation}"


def _host_fault(violation: Violation, node: Coordinate, address: int) -> Fault:
    return Fault(violation.code, _describe(violation, f"the host, at {address:#x} of {node}"))
