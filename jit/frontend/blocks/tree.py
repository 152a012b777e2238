"""A block expression as a tree, and how it reads in a message."""

from __future__ import annotations

from typing import Any, NamedTuple

from ttc.chips.formats import Format
from ttc.frontend.values import Record
from ttc.ir.nodes import Value
from ttc.lang.planning import BlockRef

Shape = tuple[int | None, int | None]  # in tiles; None stretches to any length

BROADCASTS = {"bcast_cols": 1, "bcast_rows": 2, "bcast_scalar": 3}  # the instructions' numbers
SPREADS = {"row": "bcast_cols", "col": "bcast_rows", "block": "bcast_scalar"}  # of a reduction
_UNARY = {"Expression.__neg__": "-", "Expression.__invert__": "~", "Expression.__abs__": "abs"}


class Refusal(Exception):
    """An expression that cannot be stored. `store` gives it the user's line."""

    def __init__(self, code: str, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.help = code, message, help


class Stored(NamedTuple):
    """A block in L1, and the `view` through which the unpackers read it."""

    block: Record  # to hand back to the library
    ref: BlockRef
    view: str = ""  # or "T", "tilize", or one of BROADCASTS
    whole: bool = False  # it has more bits than the FPU takes, and so goes straight to Dst

    @property
    def extent(self) -> tuple[int, int]:
        """Its rows and columns of tiles in L1."""
        return self.ref.shape

    @property
    def shape(self) -> Shape:
        """Its rows and columns of tiles as the view shows them."""
        rows, columns = self.extent
        if self.view == "T":
            return columns, rows
        return (
            None if self.view in ("bcast_rows", "bcast_scalar") else rows,
            None if self.view in ("bcast_cols", "bcast_scalar") else columns,
        )


class Scalar(NamedTuple):
    """A number, which is the same for every element."""

    value: float | Value
    spelling: str = ""  # of a constant, since 1 == 1.0 and 0.0 == -0.0
    shape: Shape = (None, None)


class Apply(NamedTuple):
    """An operator, or a function of lanes, applied number by number."""

    function: Any  # an operator is its symbol
    operands: tuple[Node, ...]
    shape: Shape
    name: str = ""  # of what the kernel called


class Product(NamedTuple):
    """`left @ right`."""

    left: Stored
    right: Stored
    shape: Shape


class Reduction(NamedTuple):
    """The "sum", "max", "min" or "argmax" of each "row", each "col" or the whole "block"."""

    kind: str
    axis: str
    operand: Stored
    shape: Shape


Node = Stored | Scalar | Apply | Product | Reduction


class Assignment(NamedTuple):
    """One `store`."""

    target: Stored
    value: Node
    untilized: bool
    added: bool = False  # whether the packers add `value` to what the target holds


def blocks_of(node: Node) -> list[Stored]:
    """Every block that `node` reads."""
    match node:
        case Stored():
            return [node]
        case Apply():
            return [block for operand in node.operands for block in blocks_of(operand)]
        case Product():
            return [node.left, node.right]
        case Reduction():
            return [node.operand]
    return []


def terms_of(node: Node) -> list[Node]:
    """`node`, and all that it combines number by number."""
    terms = [node]
    for term in terms:
        terms += term.operands if isinstance(term, Apply) else ()
    return terms


def describe(node: Node) -> str:
    """`node` in the kernel's notation, with each block under its buffer's name."""
    match node:
        case Stored(_, ref, view):
            name = ref.name
            return f"{name}.T" if view == "T" else f"{view}({name})" if view else name
        case Scalar(value):
            return "..." if isinstance(value, Value) else f"{value:g}"
        case Apply(str(symbol), (left, right)):
            return f"{_describe_operand(left)} {symbol} {_describe_operand(right)}"
        case Apply(function, operands, name=name):
            own = getattr(function, "name", "")
            given = [own if own.isidentifier() else "f"] * (name == "apply")
            return f"{_UNARY.get(name, name)}({', '.join([*given, *map(describe, operands)])})"
        case Product(left, right):
            return f"{describe(left)} @ {describe(right)}"
        case Reduction(kind, axis, operand):
            return f"{axis}_{kind}({describe(operand)})"
    raise AssertionError(node)


def needs_local(node: Node, why: str, format: Format | None = None) -> Refusal:
    """The error for a value that has to pass through L1, with the lines that make it do so."""
    formats = [block.ref.format for block in blocks_of(node)]
    format = format or max(formats, key=lambda each: each.tile_bytes, default=None)
    name = "bf16" if format is None or not format.element_bytes else format.name
    shape = tuple(length or 1 for length in node.shape)
    return Refusal(
        "E0363",
        f"`{describe(node)}` needs a buffer, because {why}",
        f"declare `temp = ttc.Local(ttc.{name}, {shape})` beside the circular buffers, "
        "store that part of the expression in it before this line, and use `temp` here",
    )


def _describe_operand(node: Node) -> str:
    is_operator = isinstance(node, Apply) and isinstance(node.function, str)
    return f"({describe(node)})" if is_operator else describe(node)
