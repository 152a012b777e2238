"""From a back end's fault, which knows addresses, to a report, which knows source lines."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ttc.abi.model import THREAD_OF_RISC, Abi
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Label, Span
from ttc.ir.linkage import LIBRARY_PREFIX
from ttc.link.unit import Frame
from ttc.pipeline.result import Variant
from ttc.sim.places import Place
from ttc.support.installation import package_folder

if TYPE_CHECKING:
    from ttc.size.read.sources import SourceMap

_KERNEL_LIBRARY = "ttc/kernels/"
_LINELESS_RUN = 256  # bytes to look back for a line, from code that has none
_HELP = {
    "E0902": "`backend='ttsim'` runs Tenstorrent's simulator, which models more",
    "E0903": (
        "wait with `noc_async_read_barrier()` or `noc_async_write_barrier()`, and use a buffer's "
        "tiles only between its wait and pop, or its reserve and push. A `with` does all that"
    ),
    "E0906": "push and pop in counts that add up to the buffer's size exactly",
}
DST_ORDER = (
    "check the order of `tile_regs_acquire`, `_commit`, `_wait` and `_release`: "
    "with `watcher=True` or `--watcher`, the error names the call that is out of place"
)


class Fault(Error):
    """A core did what it must not. `stack` holds each call's address, outermost first, and then
    the pc. For a hazard, `issued` is where the transfer began."""

    def __init__(
        self,
        code: str,
        message: str,
        tile: Coordinate | None = None,
        core: str | None = None,
        stack: tuple[int, ...] = (),
        issued: Place | None = None,
        address: int | None = None,
    ) -> None:
        notes = (f"on {core} of tile {tile}, at pc {stack[-1]:#x}",) if stack else ()
        super().__init__(Diagnostic(code, message, notes=notes), ExitStatus.FAULT)
        self.code, self.message, self.issued, self.address = code, message, issued, address
        self.tile, self.core, self.stack = tile, core, stack


class Running(NamedTuple):
    """What was launched."""

    variant: Variant
    abi: Abi
    grid: Coordinate

    def cores(self) -> dict[Coordinate, Coordinate]:
        """The logical coordinate of each tile of the grid, row by row."""
        worker, (columns, rows) = self.abi.chip.noc.worker, self.grid
        return {worker(x, y): (x, y) for y in range(rows) for x in range(columns)}

    def span(self, file: str, line: int, column: int = 0) -> Span:
        """A place in a file that an ELF or the kernel's interface names."""
        path = Path(self.variant.sources.get(file, file))
        if file.startswith(_KERNEL_LIBRARY) and file not in self.variant.sources:
            path = Path(package_folder("kernels"), file.removeprefix(_KERNEL_LIBRARY))
        text = self.variant.target.text if str(path) == self.variant.target.path else None
        lines = text.splitlines() if text else []
        if path.is_absolute() and path.is_relative_to(Path.cwd()):
            path = path.relative_to(Path.cwd())
        return Span(
            str(path), line, column, source=lines[line - 1] if 0 < line <= len(lines) else None
        )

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

    def frames(self, core: str, stack: Iterable[int]) -> list[Frame]:
        """Outermost first, with inlined calls. Firmware's frames, and those such as
        `<assert>` that only say what code is for, are left out."""
        source_map, frames = self._source_map(core), list[Frame]()
        for address in stack:
            chain = source_map.chain(address)
            if chain and not chain[-1].line and not chain[-1].function.startswith("OUTLINED"):
                earlier = map(source_map.chain, range(address, address - _LINELESS_RUN, -4))
                chain = next((each for each in earlier if each and each[-1].line), chain)
            frames += [
                frame for frame in chain if frame.line and not frame.function.startswith("<")
            ]
        return frames

    def spans(self, core: str, stack: Iterable[int]) -> list[Span]:
        """The lines in the user's files, innermost first."""
        frames = [f for f in self.frames(core, stack) if not f.file.startswith(LIBRARY_PREFIX)]
        return [self._running.span(f.file, f.line, f.column) for f in reversed(frames)]

    def _read(self, core: str) -> "SourceMap":
        from ttc.size.read.binary import parse_binary
        from ttc.size.read.sources import SourceMap

        return SourceMap(parse_binary(self._running.variant.cores[core].binary))


def explain(fault: Fault, running: Running) -> Error:
    """The fault with its logical core, its source line and its call chain."""
    core, logical = fault.core, running.cores().get(fault.tile or (-1, -1))
    if logical is None or core is None:
        return Error(fault.diagnostic, ExitStatus.FAULT)
    tracer, kernel = Tracer(running), running.variant.interface
    lines = tracer.spans(core, fault.stack)
    related = [Label(span, "called from here") for span in lines[1:]]
    if fault.issued and (issued := tracer.spans(fault.issued.core, fault.issued.stack)):
        issuer = running.thread_name(THREAD_OF_RISC[fault.issued.core])
        if lines and fault.address is not None:
            related.append(Label(issued[0], f"{issuer} starts the transfer here"))
        else:  # the kernel has ended, so the transfer is all that there is to show
            lines, related = issued, [Label(span, "called from here") for span in issued[1:]]
    pc = f", at pc {fault.stack[-1]:#x}" if fault.stack else ""
    notes = [f"in {running.thread_name(THREAD_OF_RISC[core])}, on {core} of core {logical}{pc}"]
    frames = tracer.frames(core, fault.stack)
    # The labels have the user's own calls, and a failed check says all that the library's could.
    if fault.code != "E0830" and len(frames) > len(lines):
        calls = (f"{frame.function} at {frame.file}:{frame.line}" for frame in reversed(frames))
        notes.append("\n".join(("call chain, innermost first:", *calls)))
    message = fault.message
    for buffer in kernel.buffers:
        counters = running.abi.buffer_counters(buffer.number) if buffer.kind == "cb" else ()
        if fault.code == "E0906" and fault.address in counters:
            pages = buffer.facts["pages"]
            message = f"these tiles straddle the end of `{buffer.name}`, which holds {pages}"
        elif fault.address is not None and 0 <= fault.address - buffer.address < buffer.size:
            offset = fault.address - buffer.address
            notes.insert(0, f"{fault.address:#x} is byte {offset:,} of `{buffer.name}`")
    span = lines[0] if lines else running.span(kernel.file, kernel.line)
    help = DST_ORDER if "Tensix semaphore" in message else _HELP.get(fault.code)
    return Error(Diagnostic(fault.code, message, span, help, (*notes,), (*related,)), fault.status)
