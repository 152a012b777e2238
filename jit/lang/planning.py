"""The device library's side of its boundary with the compiler's planners.

The library hands over by the intrinsics here, and `ttc.frontend.library` names all that the
compiler calls in return. Of the library's records, the compiler reads only these hooks:

- A block in L1 has the method `__block__()`, which returns a `BlockRef`.
- An operation on blocks has the field `__operation__`, which holds the parts of an `OperationRef`.
- An operation on the SFPU's lanes has the field `__lanes__`, which holds those of a `TermRef`.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ttc.chips.formats import Format, Layout
from ttc.lang.scalars import device_only

Kind = Literal["operator", "function", "product", "reduction", "view"]


class BlockRef(NamedTuple):
    """What the compiler knows of a block."""

    format: Format
    shape: tuple[int, int]
    layout: Layout
    stride: int  # tiles from one row to the next
    role: str  # "reserved", "waited" or "local"
    name: str  # of its buffer
    buffer: int  # tells buffers apart
    corner: tuple[Any, Any]  # its first tile within the whole block, perhaps known only at run time
    guard: object  # the manager of the `with` that gave it, or None


class OperationRef(NamedTuple):
    """One node of a block expression."""

    kind: Kind
    how: Any  # by kind: a symbol, (function, name), None, (kind, axis), or a name such as "T"
    operands: tuple[Any, ...]


class TermRef(NamedTuple):
    """One node of an expression of lanes."""

    op: str
    operands: tuple[Any, ...]
    details: tuple[Any, ...]


def store_block(target: object, value: object) -> None:
    """Have the block planner emit `target.store(value)`."""
    raise device_only()


def run_lanes(store: object, rounds: int, index: Callable[[int], object]) -> None:
    """Have the SFPU's compiler emit a loop of `rounds` for the term `store`."""
    raise device_only()


def declared_formats() -> tuple[Format, ...]:
    """The formats of the kernel's buffers."""
    raise device_only()


# What the library tells for the sake of diagnostics. None of it makes any code.

Holds = Literal["float", "integer"] | None  # None is unknown, or zeros


def called_name() -> str:
    """The name of the library's function that the user's code called, and which led here."""
    raise device_only()


def note_dst(tile: int | None, holds: Holds) -> None:
    """Say what a tile of Dst holds from here on. With no tile, that Dst has been cleared."""
    raise device_only()


def dst_holds(tile: int) -> Holds:
    """What the operations before this one, in the order of the text, have left in a tile of Dst."""
    raise device_only()


def note_reduction(tile: int, axis: str) -> None:
    """Say that a tile of Dst holds a reduction of each "row", each "col" or the "block"."""
    raise device_only()


def note_pack(tile: int, block: object, position: int | None) -> None:
    """Say that a tile of Dst is packed into `block`, so many tiles on if that can be said."""
    raise device_only()


def note_broadcast(block: object, broadcast: int) -> None:
    """Say that a part of `block` is repeated, by the instructions' number for that part."""
    raise device_only()
