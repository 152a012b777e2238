"""Where everything went: the result of running a linker script."""

from typing import NamedTuple


class Region(NamedTuple):
    """A MEMORY region. It may be overfull: whether that is an error is the caller's to say."""

    name: str
    attributes: str
    start: int
    size: int
    next: int  # the first address that nothing has taken

    @property
    def free(self) -> int:
        """The bytes after the last that was placed; negative on an overflow."""
        return self.start + self.size - self.next


class Output(NamedTuple):
    """An output section. `inputs` are the indices of its input sections."""

    name: str
    line: int
    address: int
    load_address: int
    size: int
    alignment: int
    flags: int
    has_bytes: bool  # whether it takes room in the file and in the loaded image
    region: str | None
    load_region: str | None
    inputs: tuple[int, ...]
    literals: tuple[tuple[int, bytes], ...]  # the address and bytes of each LONG and the like


class Placement(NamedTuple):
    """The address of every section and symbol."""

    outputs: dict[str, Output]  # in the script's order, empty ones included
    regions: dict[str, Region]
    addresses: dict[int, int]  # of each input section
    symbols: dict[str, int]  # the global ones: given, from objects, and from the script
    bases: dict[str, int]  # for each of those that is in an output section, its start
