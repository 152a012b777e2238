"""A build's ELFs, unpacked once into what a launch writes and what an observer looks up.

Nothing here depends on arguments, shapes, addresses or the grid, so one `Program` serves every
launch of the same binaries.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.abi.model import THREAD_OF_RISC
from ttc.abi.native import ethernet, mailbox
from ttc.chips.chip import DATA_RAM, ETHERNET_RISCS, TENSIX_RISCS, Region
from ttc.chips.inspection import Ring
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Span
from ttc.ir.interface import Buffer
from ttc.link.reader import Executable, read_executable
from ttc.observe.marks import Sites
from ttc.pipeline.result import Variant

Write = tuple[int, bytes]
"""An L1 address, and the bytes that go there."""


class Program(NamedTuple):
    """One variant, ready to load."""

    binaries: Mapping[str, list[Write]]
    kernels: Mapping[str, mailbox.Kernel]  # for the RISCs whose thread the kernel has
    ethernet_riscs: tuple[str, ...]  # of those, the ones on Ethernet cores
    needs_workers: bool  # False if it has only Ethernet threads
    sites: Sites
    binary_bytes: dict[str, int]
    stack_sizes: Mapping[str, int]
    rings: tuple[Ring, ...]  # the circular buffers, by number
    channels: tuple[ethernet.Slots, ...]
    semaphores: tuple[int, ...]  # their initial values
    buffers: Region  # all the L1 that the kernel declares on a worker


def load_program(variant: Variant) -> Program:
    """Unpack the ELFs of the threads that the kernel has."""
    interface, abi = variant.interface, variant.options.abi
    executables = {risc: read_executable(image.binary) for risc, image in variant.cores.items()}
    # The RISCs of an absent thread stay idle, so that no report gives them a time.
    executables = {r: x for r, x in executables.items() if THREAD_OF_RISC[r] in interface.threads}
    kernels = {risc: _kernel(executable) for risc, executable in executables.items()}
    floor = abi.unreserved.start
    ceiling = max((buffer.address + buffer.size for buffer in interface.buffers), default=floor)
    return Program(
        binaries={risc: segments(executable) for risc, executable in executables.items()},
        kernels=kernels,
        ethernet_riscs=tuple(risc for risc in ETHERNET_RISCS if risc in kernels),
        needs_workers=not kernels or any(risc in kernels for risc in TENSIX_RISCS),
        sites={
            risc: {
                mark.address + 4: mark._replace(file=variant.sources.get(mark.file, mark.file))
                for mark in executable.notes.marks
            }
            for risc, executable in executables.items()
        },
        binary_bytes={r: sum(len(s.data) for s in x.segments) for r, x in executables.items()},
        stack_sizes={risc: abi.riscs[risc].data.end - kernels[risc].bss_end for risc in kernels},
        rings=tuple(
            Ring(each.address, _fact(each, "page_bytes"), _fact(each, "pages"))
            for each in interface.buffers
            if each.kind == "cb"
        ),
        channels=tuple(
            ethernet.Slots(each.address, _fact(each, "block_bytes"), _fact(each, "depth"))
            for each in interface.channels
        ),
        semaphores=tuple(_fact(x, "initial") for x in interface.buffers if x.kind == "semaphore"),
        buffers=Region(floor, max(ceiling - floor, 0)),
    )


def segments(executable: Executable) -> list[Write]:
    """What must be written to L1 to load an ELF."""
    return [(each.load_address, each.data) for each in executable.segments if each.data]


def refuse_overflow(variant: Variant) -> None:
    """`--limit` can raise a limit to see what would fit, but not make room on the chip."""
    over = [limit for limit in variant.limits if limit.used > min(limit.limit, limit.capacity)]
    if not over:
        return
    message, *others = (
        f"`{each.name}` uses {each.used:,} bytes of {min(each.limit, each.capacity):,}, "
        f"{each.used - min(each.limit, each.capacity):,} too many"
        for each in over
    )
    help = "`ttc build` with the same options shows where the bytes go, and fixes that it has tried"
    span = Span(variant.target.path, variant.interface.line)
    message = f"{variant.label} does not fit {variant.arch}: {message}"
    raise Error(Diagnostic("E0821", message, span, help, (*others,)), ExitStatus.OVER_LIMIT)


def _fact(buffer: Buffer, name: str) -> int:
    return int(str(buffer.facts[name]))


def _kernel(executable: Executable) -> mailbox.Kernel:
    data = next((each for each in executable.segments if each.address >= DATA_RAM), None)
    if data is None:
        origin = executable.symbols["__data_origin"]
        return mailbox.Kernel(executable.entry, 0, origin, origin, origin)
    ends = (data.address + size + -size % 4 for size in (len(data.data), data.memory_size))
    return mailbox.Kernel(executable.entry, data.load_address, data.address, *ends)
