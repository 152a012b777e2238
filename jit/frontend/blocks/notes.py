"""What blocks and the tiles of Dst hold, as far as the kernel's text shows, for diagnostics.

Notes follow the order of the text and not the paths of a run, so they can only be grounds for a
warning.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from ttc.frontend import library
from ttc.frontend.blocks import tree
from ttc.frontend.blocks.overlap import may_overlap, offsets
from ttc.frontend.evaluator import contents, stale_expressions
from ttc.frontend.values import Record
from ttc.lang.planning import BlockRef, Holds

if TYPE_CHECKING:
    from ttc.frontend.evaluator.context import Context


class _Reduced(NamedTuple):
    """The result of a reduction, or something computed from one. The rest of its tiles is zero."""

    lines: frozenset[str] = frozenset()  # it is only in the first "column", the first "row" or both
    sources: frozenset[Record] = frozenset()  # the blocks that were reduced


_LINES = {"row": {"column"}, "col": {"row"}, "block": {"column", "row"}}  # by a reduction's axis
_REPEATED = {"bcast_cols": {"column"}, "bcast_rows": {"row"}, "bcast_scalar": {"column", "row"}}
_OTHER = {"column": "row", "row": "column"}


def note_store(cx: Context, assignment: tree.Assignment) -> None:
    """A block's `store`."""
    target, value = assignment.target.ref, assignment.value
    reads = tree.blocks_of(value)
    for read in reads:
        _check_broadcast(cx, read.ref, read.view)
        contents.note_read(cx, read.ref)
    _check_spread(cx, value)
    if not any(may_overlap(read.ref, target) for read in reads):
        contents.note_fill(cx, target)
    _note_written(cx, target, _reduced(cx, value))


def note_pack(cx: Context, tile: Any, block: Record, position: Any) -> None:
    """A tile of Dst, packed by `ttc.metal`."""
    ref, holds = library.block_ref(cx, block), dst_holds(cx, tile)
    if holds and (holds == "integer") != (ref.format.kind == "integer"):
        message = f"this packs the bits of {holds}s into `{ref.name}`, which holds {ref.format}"
        formats = "ttc.fp32, ttc.i32" if holds == "float" else f"ttc.i32, ttc.{ref.format}"
        cx.warn("E0359", message, f"convert them first: `typecast_tile(dst, {formats})`")
    contents.note_fill(cx, ref)
    corner = divmod(position, ref.stride) if isinstance(position, int) else (None, None)
    axis = _recall(cx, "axis", tile)
    reduced = _Reduced(frozenset(_LINES[axis] if axis else ()))
    _note_written(cx, ref._replace(shape=(1, 1), corner=corner), reduced)


def note_broadcast(cx: Context, block: Record, broadcast: int) -> None:
    """A broadcast by `ttc.metal`, of any tile of the block's buffer."""
    (view,) = (name for name, number in tree.BROADCASTS.items() if number == broadcast)
    _check_broadcast(cx, library.block_ref(cx, block)._replace(corner=(None, None)), view)


def note_dst(cx: Context, tile: Any, holds: Holds) -> None:
    """What a tile of Dst holds; or, with no tile, that Dst is cleared."""
    if tile is None:
        cx.notes["holds"], cx.notes["axis"] = {}, {}
    else:
        _remember(cx, "holds", tile, holds)


def note_reduction(cx: Context, tile: Any, axis: str) -> None:
    """A reduction into a tile of Dst."""
    _remember(cx, "axis", tile, axis)


def dst_holds(cx: Context, tile: Any) -> Holds:
    """The last `note_dst` of this tile, if that can be told."""
    holds: Holds = _recall(cx, "holds", tile)
    return holds


def _remember(cx: Context, subject: str, tile: Any, note: object) -> None:
    """A tile that is picked at run time may be any, so its note replaces those of all."""
    earlier = cx.notes.get(subject, {})
    cx.notes[subject] = {**earlier, tile: note} if isinstance(tile, int) else {None: note}


def _recall(cx: Context, subject: str, tile: Any) -> Any:
    notes = cx.notes.get(subject, {})
    if isinstance(tile, int):
        return notes.get(tile, notes.get(None))
    first, *others = set(notes.values()) or {None}
    return None if others else first


def _parts(cx: Context, block: BlockRef) -> dict[BlockRef, _Reduced]:
    """What has been stored in the block's buffer, since the first reduction was."""
    parts: dict[BlockRef, _Reduced] = cx.notes.setdefault(("buffer", block.buffer), {})
    return parts


def _part(block: BlockRef) -> BlockRef:
    """The same, whichever end of its buffer it is seen from, and whatever its run-time indices."""
    row, column = (each if isinstance(each, int) else None for each in block.corner)
    return block._replace(role="", guard=None, corner=(row, column))


def _note_written(cx: Context, block: BlockRef, reduced: _Reduced) -> None:
    def overlaps(cx: Context, other: Record) -> bool:
        return may_overlap(library.block_ref(cx, other), block)

    stale_expressions.note_store(cx, block.name, overlaps)
    parts, part = _parts(cx, block), _part(block)
    for covered in [each for each in parts if None not in offsets(each, part)]:
        if may_overlap(covered, part):
            del parts[covered]
    if parts or reduced.lines:
        parts[part] = reduced


def _reduced_in(cx: Context, block: BlockRef) -> _Reduced:
    """What is true of every part that the block may read."""
    found = [held for part, held in _parts(cx, block).items() if may_overlap(part, _part(block))]
    return _Reduced(*(frozenset.intersection(*each) for each in zip(*found, strict=True)))


def _reduced(cx: Context, node: tree.Node) -> _Reduced:
    match node:
        case tree.Reduction(axis=axis, operand=operand):
            return _Reduced(frozenset(_LINES[axis]), frozenset([operand.block]))
        case tree.Stored(ref=ref, view="T"):
            return _Reduced(frozenset(_OTHER[line] for line in _reduced_in(cx, ref).lines))
        case tree.Stored(ref=ref, view=view):
            lines, sources = _reduced_in(cx, ref)
            return _Reduced(lines - _REPEATED.get(view, set()), frozenset() if view else sources)
        case tree.Apply(operands=operands):
            found = (_reduced(cx, operand) for operand in operands)
            return _Reduced(*(frozenset.union(*each) for each in zip(*found, strict=True)))
    return _Reduced()


def _check_broadcast(cx: Context, block: BlockRef, view: str) -> None:
    lines = _reduced_in(cx, block).lines
    if view in _REPEATED and lines - _REPEATED[view]:
        (line,) = _REPEATED[view]
        message = (
            f"this repeats the first {line} of `{block.name}`, where a reduction has left only "
            "one number and zeros"
        )
        cx.warn("E0358", message, _spread_help(block, lines))


def _check_spread(cx: Context, node: tree.Node) -> None:
    """`x - top`, where `top` holds `row_max(x)`, subtracts only from the first column."""
    plain = [
        term for term in tree.terms_of(node) if isinstance(term, tree.Stored) and not term.view
    ]
    for term in plain:
        lines, sources = _reduced_in(cx, term.ref)
        for other in plain:
            if lines and other.block in sources and not _reduced_in(cx, other.ref).lines:
                message = f"`{term.ref.name}` holds a reduction of `{other.ref.name}`, and is not"
                cx.warn("E0358", f"{message} repeated across it", _spread_help(term.ref, lines))


def _spread_help(block: BlockRef, lines: frozenset[str]) -> str:
    (view,) = (name for name, repeated in _REPEATED.items() if repeated == lines)
    return f"to repeat the result of that reduction, write `{view}({block.name})`"
