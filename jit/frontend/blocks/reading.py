"""From the library's records to a tree whose shapes have been checked."""

from __future__ import annotations

import sys
from typing import Any

from ttc.chips.formats import ROW_MAJOR
from ttc.frontend import library, values
from ttc.frontend.blocks.tree import (
    SPREADS,
    Apply,
    Assignment,
    Node,
    Product,
    Reduction,
    Refusal,
    Scalar,
    Shape,
    Stored,
    describe,
    needs_local,
    terms_of,
)
from ttc.frontend.emitter import Emitter
from ttc.frontend.values import Function, Method, Record, is_computed_block, is_stored_block
from ttc.ir.nodes import Literal, Value

MAX_TERMS = 128  # operators, functions and operands in one expression


def read_assignment(emitter: Emitter, target: Record, value: object, cut: bool) -> Assignment:
    """What `target.store(value)` asks for. With `cut`, fp32 is left to the FPU, like tf32."""
    if not is_stored_block(target):
        raise Refusal("E0361", "only a block can be stored into, and this is an expression")
    stored = Stored(target, emitter.block_ref(target))
    if stored.ref.role == "waited":
        raise Refusal(
            "E0361",
            f"`{describe(stored)}` was waited for, so it is only to be read",
            "store into a block from `reserve()`, or into a `Local`",
        )
    _check_size(value)
    outermost = library.operation_of(value) if is_computed_block(value) else None
    untilized = outermost is not None and outermost.how == "untilize"
    node = _read(emitter, outermost.operands[0] if outermost and untilized else value, cut)
    _require_compatible(node, stored)
    if untilized and stored.ref.layout != ROW_MAJOR:
        message = f"`untilize` makes rows, and `{describe(stored)}` holds tiles"
        raise Refusal("E0354", message, "declare its buffer with `layout=ttc.ROW_MAJOR`")
    return Assignment(stored, node, untilized)


def _check_size(value: object) -> None:
    pending, terms = [value], 0
    while pending:
        term, terms = pending.pop(), terms + 1
        if terms > MAX_TERMS:
            message = f"this expression has more than {MAX_TERMS} operations and operands"
            raise Refusal("E0365", message, "store parts of it in a `Local`")
        if is_computed_block(term):
            pending += library.operation_of(term).operands


def _read(emitter: Emitter, value: Any, cut: bool) -> Node:
    if isinstance(value, int | float | Literal | Value):
        return _scalar(value)
    if is_stored_block(value):
        ref = emitter.block_ref(value)
        is_kept = ref.format.kind == "integer" or (ref.format.bits == 32 and not cut)
        return Stored(value, ref, "", is_kept and emitter.run(library.Routine.IS_WHOLE, ref.format))
    if is_computed_block(value):
        kind, how, given = library.operation_of(value)
        operands = tuple(_read(emitter, operand, cut) for operand in given)
        match kind:
            case "operator":
                return _apply(how, operands)
            case "function":
                return _apply(_function(how[0]), operands)._replace(name=how[1])
            case "product":
                return _product(*operands)
            case "reduction":
                return _reduction(how[0], how[1], *operands)
            case "view":
                return _rearranged(how, *operands)
    is_buffer = library.is_a(value, library.Routine.CB)
    raise Refusal(
        "E0364",
        f"a block expression is made of blocks and numbers, and this has {values.describe(value)}",
        "take a block from the buffer: `with buffer.wait() as block:`" if is_buffer else None,
    )


def _scalar(value: float | Literal | Value) -> Scalar:
    if isinstance(value, Value):
        if value.type.name in ("u32", "i64", "u64"):
            message = f"the vector unit takes an `int`, which may not hold {values.describe(value)}"
            raise Refusal("E0364", message, "cast it with `int(...)`")
        return Scalar(value)
    number = value.number if isinstance(value, Literal) else value
    if isinstance(number, int) and abs(number) > sys.float_info.max:
        raise Refusal("E0364", "this integer is too large to be a float", "use `math.inf`")
    return Scalar(number, repr(number))


def _function(given: object) -> object:
    if not (isinstance(given, Function | Method) or callable(given)):
        message = f"`apply` takes a function first, and this is {values.describe(given)}"
        raise Refusal("E0364", message, "write `apply(function, block, ...)`")
    return given


def _apply(function: object, operands: tuple[Node, ...]) -> Apply:
    shape: Shape = (None, None)
    for i, operand in enumerate(operands):
        for other in operands[:i]:
            _require_compatible(other, operand)
        shape = (shape[0] or operand.shape[0], shape[1] or operand.shape[1])
    node = Apply(function, operands, shape)
    _refuse_unspread(node)
    return node


def _refuse_unspread(node: Apply) -> None:
    """`x - row_max(x)` has matching shapes if `x` is one tile wide, but not NumPy's meaning."""
    terms = terms_of(node)
    for term in terms:
        if isinstance(term, Reduction) and term.operand in terms:
            raise Refusal(
                "E0362",
                f"`{describe(term)}` is not repeated across `{describe(term.operand)}`",
                f"store it in a `Local`, and use `{SPREADS[term.axis]}` of that",
            )


def _product(left: Node, right: Node) -> Product:
    left = _in_l1(left, "the left operand of `@` is read from L1 as it stands")
    right = _in_l1(right, "the right operand of `@` is read from L1", views=("", "T"))
    if left.shape[1] != right.shape[0]:
        raise _mismatch(left, right, "`@` needs as many columns on its left as rows on its right")
    return Product(left, right, (left.shape[0], right.shape[1]))


def _reduction(kind: str, axis: str, operand: Node) -> Reduction:
    operand = _in_l1(operand, f"`{axis}_{kind}` reads its operand from L1")
    rows, columns = operand.extent
    shape = (rows if axis == "row" else 1, columns if axis == "col" else 1)
    return Reduction(kind, axis, operand, shape)


def _rearranged(how: str, operand: Node) -> Stored:
    if how == "untilize":
        message = "`untilize` happens as a value is packed, so nothing can be done to its result"
        raise Refusal("E0354", message, "make it the outermost call: `out.store(untilize(...))`")
    if how == "T" and isinstance(operand, Stored) and operand.view == "T":
        return operand._replace(view="")
    if how == "tilize" and not _holds_rows(operand):
        message = f"`{describe(operand)}` is in tiles already"
        raise Refusal("E0354", message, "declare its buffer with `layout=ttc.ROW_MAJOR`")
    spelt = ".T" if how == "T" else how
    result = _in_l1(operand, f"`{spelt}` reads its operand from L1")._replace(view=how)
    for length, stretched in zip(result.extent, result.shape, strict=True):
        if stretched is None and length != 1:
            raise Refusal(
                "E0362",
                f"`{how}` repeats a block one tile thick, and `{describe(operand)}` is "
                f"{_tiles(operand.shape)}",
                "slice it, or reduce it first",
            )
    return result


def _holds_rows(node: Node) -> bool:
    return isinstance(node, Stored) and node.ref.layout == ROW_MAJOR and not node.view


def _in_l1(node: Node, why: str, views: tuple[str, ...] = ("",)) -> Stored:
    if isinstance(node, Stored) and node.view in views:
        return node
    raise needs_local(node, why)


def _require_compatible(a: Node, b: Node) -> None:
    if any(x and y and x != y for x, y in zip(a.shape, b.shape, strict=True)):
        raise _mismatch(a, b, _shape_help(a, b))


def _mismatch(a: Node, b: Node, help: str | None) -> Refusal:
    first, second = (f"`{describe(node)}` is {_tiles(node.shape)}" for node in (a, b))
    return Refusal("E0362", f"{first}, and {second}", help)


def _shape_help(a: Node, b: Node) -> str | None:
    for small, large in ((b, a), (a, b)):
        if small.shape == (large.shape[0], 1):
            return f"to repeat its first column, write `bcast_cols({describe(small)})`"
        if small.shape == (1, large.shape[1]):
            return f"to repeat its first row, write `bcast_rows({describe(small)})`"
    return None


def _tiles(shape: Shape) -> str:
    return " by ".join(str(length or "any number of") for length in shape) + " tiles"
