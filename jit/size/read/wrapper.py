"""Which bytes of an op of ttnn are the wrapper round the kernel, in either toolchain's ELF."""

from collections.abc import Sequence

from ttc.link.unit import Frame
from ttc.size.read.binary import Binary, Section, Symbol
from ttc.size.read.ranges import RangeMap

ROOM_FOR_CPP = "tt_metal_start_up"  # in ttc's own ELF, `nop`s stand for that code
_OURS, _WRAPPERS = "ttc.", "ttc.wrapper."  # how labels start in the C++ that ttc generates


def is_generated(binary: Binary) -> bool:
    """Whether tt-metal compiled it from ttc's C++."""
    names = (symbol.name for section in binary.sections for symbol in section.symbols)
    return not binary.notes and any(name.startswith(_OURS) for name in names)


def as_ttc_has_it(
    binary: Binary, symbol: Symbol, chain: Sequence[Frame]
) -> tuple[Symbol, tuple[Frame, ...]]:
    """A kernel's function and line. GCC saw one function, and files in its own folder."""
    name = symbol.name.removeprefix(_OURS).rpartition(".")[0]
    frames = (
        frame._replace(function=name, file=frame.file.rpartition(f"/{binary.risc}/")[2], column=0)
        for frame in chain[-1:]
    )
    return symbol._replace(name=name), tuple(frames)


def wrapper_in(binary: Binary, section: Section) -> RangeMap[bool]:
    """In tt-metal's ELF that is everything but the kernel, so it includes tt-metal's start-up."""
    wrapper = RangeMap(False)
    for start, size in binary.notes.wrapper if binary.notes else ():
        wrapper.paint(start, start + size, True)
    if is_generated(binary):
        wrapper.paint(section.address, section.end, True)
        for name, address, size in section.symbols:
            if name.startswith(_OURS) and not name.startswith(_WRAPPERS):
                wrapper.paint(address, address + size, False)
    return wrapper
