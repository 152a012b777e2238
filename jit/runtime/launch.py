"""A launch, checked and ready: the same value is run directly, queued, or kept by a trace."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from ttc.abi.model import THREAD_OF_RISC
from ttc.abi.native import ethernet, mailbox
from ttc.chips.chip import TENSIX_RISCS, Region
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Label, Span
from ttc.observe.records import Call, TensorInfo, ZoneInfo
from ttc.options.selector import Selector
from ttc.pipeline.result import Variant
from ttc.runtime.caller import refuse
from ttc.runtime.memory.allocator import Allocation, Arena, Owner, overlap
from ttc.runtime.memory.device_buffer import DeviceBuffer
from ttc.runtime.memory.storage import Storage
from ttc.runtime.program import Program, Write

Notify = tuple[int, int]
"""The address and the node word of a dispatcher's count of finished cores."""


class Operand(NamedTuple):
    """A tensor that a launch is given. This keeps its memory taken, but not the tensor alive."""

    name: str
    storage: Storage
    allocation: Allocation


class Launch(NamedTuple):
    """A variant with its grid and its arguments, which are the same on every chip."""

    variant: Variant
    program: Program
    grid: Coordinate
    places: range  # of the chips that run it, in their ring
    arguments: bytes
    operands: tuple[Operand, ...]
    call: Call | None = None  # None unless it is profiled

    @property
    def tensors(self) -> list[Allocation]:
        """Those that it is given, and so surely uses."""
        return [operand.allocation for operand in self.operands]

    def worker_writes(self, notify: Notify = (0, 0)) -> list[Write]:
        """What every worker of the grid must hold before any core of its chip is told to go."""
        program, options = self.program, self.variant.options
        kernels = {risc: each for risc, each in program.kernels.items() if risc in TENSIX_RISCS}
        contents = kernels, len(program.rings), program.semaphores
        message = mailbox.launch_message(self.grid, *contents, options.watcher, notify)
        binaries = (write for risc in kernels for write in program.binaries[risc])
        writes = (options.abi.config.start, self.arguments), *binaries, (mailbox.LAUNCH, message)
        return [write for write in writes if write[1]]

    def ethernet_writes(self, risc: str, notify: Notify = (0, 0)) -> list[Write]:
        """The same for the Ethernet core that runs `risc`."""
        program, watcher = self.program, self.variant.options.watcher
        contents = program.kernels[risc], self.arguments, program.channels, program.semaphores
        writes = ethernet.launch_writes(self.grid, risc, *contents, watcher, notify)
        return [*program.binaries[risc], *writes]


def refuse_lone_chip(variant: Variant, ethernet_risc: str, device: str) -> NoReturn:
    """An Ethernet thread on one chip would wait for its neighbour for ever."""
    thread = THREAD_OF_RISC[ethernet_risc]
    message = f"`{variant.kernel}` has a {thread}, so it cannot run on {device} alone"
    help = "it needs a whole mesh: open one with `ttc.open_mesh`, and pass `mesh.tensor(array)`"
    refuse("E0852", message, help)


def operands_of(variant: Variant, arguments: Sequence[object]) -> tuple[Operand, ...]:
    """The tensor arguments, once each."""
    named = zip(arguments, variant.interface.parameters, strict=True)
    names = {value: each.name for value, each in named if isinstance(value, DeviceBuffer)}
    return tuple(
        Operand(f"`{name}`", each.storage, each.allocation) for each, name in names.items()
    )


def buffers_of(variant: Variant) -> list[Allocation]:
    """The kernel's buffers, as the L1 map shows them."""
    found = []
    for buffer in variant.interface.buffers:
        span = Span(variant.sources.get(buffer.file, buffer.file), buffer.line)
        owner = Owner("circular buffer" if buffer.kind == "cb" else "buffer", buffer.name, "", span)
        found.append(Allocation(Region(buffer.address, buffer.size), owner))
    return [each for each in found if each.region.size]


def check_clash(launch: Launch, l1: Arena) -> None:
    """Refuse a kernel whose buffers, which grow upward, reach a tensor. Those grow downward."""
    wanted = launch.program.buffers
    if wanted.end <= l1.lowest_data() or not wanted.size:
        return
    reached = [a for a in l1.allocations() if a.holds_data and overlap(a.region, wanted)]
    if not reached:  # it has died since
        return
    tensor, buffers = reached[0], buffers_of(launch.variant)
    buffer = next(each for each in buffers if each.region.end > tensor.region.start)
    shortfall = wanted.end - tensor.region.start
    message = (
        f"the buffers of `{launch.variant.kernel}` reach {shortfall:,} bytes into {tensor.owner}, "
        f"starting with {buffer.owner}"
    )
    last = tuple(extent - 1 for extent in launch.grid)
    notes = f"the kernel runs on the cores (0, 0) to {last}", l1.draw(buffers)
    help = f"make the buffers {shortfall:,} bytes smaller, or free the tensor or keep it in DRAM"
    related = (Label(tensor.owner.span, "the tensor was made here"),) if tensor.owner.span else ()
    diagnostic = Diagnostic("E0814", message, buffer.owner.span, help, notes, related)
    raise Error(diagnostic, ExitStatus.OVER_LIMIT)


def describe_call(
    variant: Variant,
    program: Program,
    grid: Coordinate,
    arguments: Sequence[Any],
    selector: Selector,
    cache_hit: bool,
    build_ns: tuple[int, int],
) -> Call:
    """What a profile says of a launch, apart from its times. A tensor is given as its layout."""
    interface = variant.interface
    named = list(zip(interface.parameters, arguments, strict=True))
    return Call(
        kernel=variant.kernel,
        file=variant.target.path,
        consts=dict(variant.consts),
        key=variant.key,
        cache_hit=cache_hit,
        build_cached=variant.cached,
        grid=grid,
        tensors=tuple(
            _describe_tensor(parameter.name, parameter.written, value)
            for parameter, value in named
            if parameter.type == "Tensor" and value is not None
        ),
        scalars={
            parameter.name: float(value) if parameter.type == "float" else int(value)
            for parameter, value in named
            if parameter.type != "Tensor"
        },
        binary_bytes=program.binary_bytes,
        threads=tuple(interface.threads),
        thread_options=interface.thread_options,
        selector=selector,
        profile_sync=variant.options.profile_sync,
        zones=tuple(
            ZoneInfo(*zone, dropped=not zone.on and selector.selects(zone.name, zone.core))
            for zone in variant.zones
        ),
        build_ns=build_ns,
    )


def _describe_tensor(name: str, is_output: bool, storage: Storage) -> TensorInfo:
    shapes = storage.shape, storage.padded_shape
    encoding = storage.format.name, storage.layout.name
    return TensorInfo(name, is_output, *shapes, *encoding, storage.memory, storage.shard)
