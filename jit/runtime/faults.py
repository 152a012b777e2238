"""From a back end's fault, which knows addresses, to a report, which knows source lines."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ttc.abi.model import THREAD_OF_RISC, Abi
from ttc.chips.ethernet import ETHERNET
from ttc.chips.inspection import Position
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Label, Span
from ttc.ir.linkage import LIBRARY_PREFIX
from ttc.link.unit import Frame
from ttc.pipeline.result import Variant
from ttc.support.installation import package_folder

if TYPE_CHECKING:
    from ttc.size.read.sources import SourceMap

_KERNEL_LIBRARY = "ttc/kernels/"
_LINELESS_RUN = 256  # bytes to look back for a line, from code that has none


class Fault(Error):
    """A RISC did what it must not. `stack` holds each call's address, outermost first, and then
    the pc. For a hazard, `issued` is where the transfer began. `chip` is the index of a back end
    among those of its mesh."""

    def __init__(
        self,
        code: str,
        message: str,
        node: Coordinate | None = None,
        risc: str | None = None,
        stack: tuple[int, ...] = (),
        issued: Position | None = None,
        address: int | None = None,
        help: str | None = None,
        chip: int | None = None,
    ) -> None:
        notes = (f"on {risc} of node {node}, at pc {stack[-1]:#x}",) if stack else ()
        super().__init__(Diagnostic(code, message, help=help, notes=notes), ExitStatus.FAULT)
        self.node, self.risc, self.stack = node, risc, stack
        self.issued, self.address, self.chip = issued, address, chip


class FailedCheck(Fault):
    """The kernel stopped itself, and its message says all that the library's frames could."""


class Running(NamedTuple):
    """One chip's part in a launch."""

    variant: Variant
    abi: Abi
    grid: Coordinate  # (0, 0) if no worker has a part
    chip: int | None = None  # its place in the ring; None for a lone device
    ethernet: Mapping[str, Coordinate] = {}  # the node of each Ethernet RISC that has a part

    def cores(self) -> dict[Coordinate, Coordinate]:
        """The logical coordinate of each node of the grid, row by row."""
        worker, (columns, rows) = self.abi.chip.noc.worker, self.grid
        return {worker(x, y): (x, y) for y in range(rows) for x in range(columns)}

    @property
    def of_chip(self) -> str:
        """Such as " of chip 3", to follow the name of a core or a thread. Empty on a lone one."""
        return "" if self.chip is None else f" of chip {self.chip}"

    def risc_at(self, node: Coordinate, risc: str) -> str:
        """A back end has one name for the RISC of every Ethernet core, and a kernel has two."""
        return next((name for name, its in self.ethernet.items() if its == node), risc)

    def core_name(self, node: Coordinate) -> str | None:
        """Such as "core (1, 0) of chip 3". None for a node that has no part in the launch."""
        if node in self.ethernet.values():
            number = ETHERNET[self.abi.chip.family].nodes.index(node)
            return f"Ethernet core {(0, number)}{self.of_chip}"
        core = self.cores().get(node)
        return core and f"core {core}{self.of_chip}"

    def span(self, file: str, line: int, column: int = 0) -> Span:
        """A location in a file that an ELF or the kernel's interface names."""
        path = Path(self.variant.sources.get(file, file))
        if file.startswith(_KERNEL_LIBRARY) and file not in self.variant.sources:
            path = Path(package_folder("kernels"), file.removeprefix(_KERNEL_LIBRARY))
        text = self.variant.target.text if str(path) == self.variant.target.path else None
        lines = text.splitlines() if text else []
        if path.is_absolute() and path.is_relative_to(Path.cwd()):
            path = path.relative_to(Path.cwd())
        source = lines[line - 1] if 0 < line <= len(lines) else None
        return Span(str(path), line, column, source=source)

    def thread_name(self, thread: str) -> str:
        """Such as "the reader `load`"."""
        function = self.variant.interface.threads.get(thread)
        kind = "compute thread" if thread == "compute" else thread
        return f"the {kind} `{function}`" if function else f"the {kind}"


class Tracer:
    """Turns addresses into the kernel's frames. An ELF's DWARF is read when it is first needed."""

    def __init__(self, running: Running) -> None:
        self._running = running
        self._source_map = cache(self._read)

    def frames(self, risc: str, stack: Iterable[int]) -> list[Frame]:
        """Outermost first, with inlined calls. Firmware's frames, and those such as
        `<assert>` that only say what code is for, are left out."""
        source_map, frames = self._source_map(risc), list[Frame]()
        for address in stack:
            chain = source_map.chain(address)
            if chain and not chain[-1].line and not chain[-1].function.startswith("OUTLINED"):
                earlier = map(source_map.chain, range(address, address - _LINELESS_RUN, -4))
                chain = next((each for each in earlier if each and each[-1].line), chain)
            frames += [each for each in chain if each.line and not each.function.startswith("<")]
        return frames

    def spans(self, risc: str, stack: Iterable[int]) -> list[Span]:
        """The lines in the user's files, innermost first."""
        frames = [f for f in self.frames(risc, stack) if not f.file.startswith(LIBRARY_PREFIX)]
        return [self._running.span(f.file, f.line, f.column) for f in reversed(frames)]

    def _read(self, risc: str) -> "SourceMap":
        from ttc.size.read.binary import parse_binary
        from ttc.size.read.sources import SourceMap

        return SourceMap(parse_binary(self._running.variant.cores[risc].binary))


def explain(fault: Fault, running: Running) -> Error:
    """The fault with its logical core, its source line and its call chain."""
    if not (fault.node and fault.risc and (core := running.core_name(fault.node))):
        chip = () if running.chip is None else (f"on chip {running.chip}",)
        return Error(fault.diagnostic._replace(notes=fault.diagnostic.notes + chip), fault.status)
    risc = running.risc_at(fault.node, fault.risc)
    tracer, kernel = Tracer(running), running.variant.interface
    lines = tracer.spans(risc, fault.stack)
    related = [Label(span, "called from here") for span in lines[1:]]
    issuing = running.risc_at(fault.issued.node, fault.issued.risc) if fault.issued else ""
    if fault.issued and (issued := tracer.spans(issuing, fault.issued.stack)):
        issuer = running.thread_name(THREAD_OF_RISC[issuing])
        if lines and fault.address is not None:
            related.append(Label(issued[0], f"{issuer} starts the transfer here"))
        else:  # the kernel has ended, so the transfer is all that there is to show
            lines, related = issued, [Label(span, "called from here") for span in issued[1:]]
    pc = f", at pc {fault.stack[-1]:#x}" if fault.stack else ""
    notes = [f"in {running.thread_name(THREAD_OF_RISC[risc])}, on {risc} of {core}{pc}"]
    frames = tracer.frames(risc, fault.stack)
    if not isinstance(fault, FailedCheck) and len(frames) > len(lines):
        calls = (f"{frame.function} at {frame.file}:{frame.line}" for frame in reversed(frames))
        notes.append("\n".join(("call chain, innermost first:", *calls)))
    # Workers and Ethernet cores have different things at one address, so it must be clear whose.
    on_ethernet = {each in running.ethernet for each in (risc, issuing or risc)}
    buffers = kernel.channels if True in on_ethernet else kernel.buffers
    for buffer in buffers if fault.address is not None and len(on_ethernet) == 1 else ():
        if buffer.kind == "cb" and fault.address in running.abi.buffer_counters(buffer.number):
            notes.insert(0, f"the buffer is `{buffer.name}`, which holds {buffer.facts['pages']}")
        elif 0 <= (offset := (fault.address or 0) - buffer.address) < buffer.size:
            notes.insert(0, f"{fault.address:#x} is byte {offset:,} of `{buffer.name}`")
    span = lines[0] if lines else running.span(kernel.file, kernel.line)
    diagnostic = fault.diagnostic._replace(span=span, notes=(*notes,), related=(*related,))
    return Error(diagnostic, fault.status)
