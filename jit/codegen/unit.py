"""An object and the tables that were kept out of it -> what the linker takes."""

from typing import TYPE_CHECKING, NamedTuple

from ttc.link.unit import Frame, Origin, Placeholder, Unit

if TYPE_CHECKING:
    from ttc.frontend.ir import Site


class Emitted(NamedTuple):
    """LLVM IR as text. It names no file, line or Tensix word: only places in these tables."""

    text: str
    sites: "tuple[Site, ...]"  # "line" n of the IR is sites[n - 1]
    placeholders: tuple[Placeholder, ...]


class Compiled(NamedTuple):
    """What LLVM makes of the text alone, and so what can be cached by its hash."""

    elf: bytes
    chains: tuple[tuple[int, ...], ...]  # for each "line" of the object: sites, innermost first
    expected: tuple[int, ...] = ()  # the placeholders that optimisation left


def to_unit(emitted: Emitted, compiled: Compiled) -> Unit:
    origins = tuple(_origin(emitted, chain) for chain in compiled.chains)
    return Unit(compiled.elf, emitted.placeholders, origins, tuple(compiled.expected))


def _origin(emitted: Emitted, chain: tuple[int, ...]) -> Origin:
    frames = []
    for number in chain:
        # A negative number stands for no particular line of the function that starts at that site.
        site: Site | None = emitted.sites[abs(number) - 1]
        while site:
            frames.append(
                Frame(site.function, site.file, site.line if number > 0 else 0, 0, site.copy)
            )
            site = site.caller
    return tuple(frames)
