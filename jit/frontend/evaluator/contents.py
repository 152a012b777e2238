"""Finds reads of a `Local` or a reserved block that nothing has filled: it holds what L1 last did.

Only what is almost surely wrong is reported. Every loop is taken to run, and a condition that
changes from round to round, such as `if i == 0`, to choose the filling side first.
"""

import ast
from collections.abc import Callable
from typing import Any

from ttc.diagnostics import Diagnostic, Error
from ttc.frontend import library
from ttc.frontend.bindings import mentioned_names
from ttc.frontend.evaluator import phi
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.state import Fill, Filling
from ttc.frontend.values import is_stored_block
from ttc.ir import nodes as ir
from ttc.lang.planning import BlockRef

_CODE = "E0218"
_ALL = range(1 << 32)
_WHOLLY = Filling(())


def note_entered(cx: Context, value: Any) -> None:
    """A `with` gives this value. If it is a reserved block, nothing is in it."""
    if cx.thread == "compute" and is_stored_block(value):
        block = library.block_ref(cx, value)
        if block.role == "reserved":
            cx.contents.filled.pop(block.name, None)
            cx.contents.parts.pop(block.name, None)
            cx.contents.reserved_under[block.name] = cx.contents.conditions


def note_left(cx: Context, value: Any) -> None:
    """The `with` that gave this value, and named it, has come to its end."""
    if cx.thread == "compute" and is_stored_block(value):
        block = library.block_ref(cx, value)
        if block.role == "reserved" and block.name not in cx.contents.parts:
            message = f"this pushes a block of `{block.name}` with nothing stored into it"
            cx.warn(_CODE, message, "fill it with `.store(...)` or `pack_tile`")


def note_fill(cx: Context, block: BlockRef) -> None:
    """Something is put in the block, or in a part of it, that does not depend on what was there."""
    repeat(cx, [_tiles_of(block)])


def repeat(cx: Context, fills: list[Fill]) -> None:
    """These tiles are filled, perhaps by a helper that has been compiled already."""
    cx.contents.fills += fills
    for fill in fills:
        cx.contents.filled[fill.name] = _WHOLLY
        cx.contents.parts.setdefault(fill.name, set()).add(fill)


def _tiles_of(block: BlockRef) -> Fill:
    extents = zip(block.corner, block.shape, strict=True)
    return Fill(block.name, *(range(at, at + n) if type(at) is int else _ALL for at, n in extents))


def _overlap(a: Fill, b: Fill) -> bool:
    pairs = (a.rows, b.rows), (a.columns, b.columns)
    return all(one.start < other.stop and other.start < one.stop for one, other in pairs)


def note_read(cx: Context, block: BlockRef) -> None:
    """The block's contents are used."""
    contents, name, frame = cx.contents, block.name, cx.user_frame()
    if block.role == "waited":
        return
    if block.role == "local":
        contents.local_reads.setdefault(name, (frame.file, frame.node))
    filling = contents.filled.get(name)
    help = "it holds old data from L1: begin with `.store(0)`, or a store that does not read it"
    read = _tiles_of(block)
    if block.role == "reserved":
        contents.parts.setdefault(name, set())  # so that its push is not warned of as well
    if not (filling and any(_overlap(read, fill) for fill in contents.parts.get(name, ()))):
        is_sure = contents.conditions == contents.reserved_under.get(name, ())
        if is_sure or not any(varies for _, varies in contents.conditions):
            cx.warn(
                _CODE, f"this reads tiles of `{name}` before anything is stored into them", help
            )
    elif filling.line and set(contents.conditions) <= set(filling.conditions):
        message = (
            f"this reads `{name}`, which only one side of the `if` on line {filling.line} fills"
        )
        cx.warn(_CODE, message, help)


def branch(
    cx: Context,
    node: ast.If,
    test: ir.Value,
    then: Callable[[], None],
    otherwise: Callable[[], None],
) -> None:
    """The two sides of a user's `if` that only run time can decide."""
    contents, varies = cx.contents, _varies(cx, node.test)
    before, outer, earlier = contents.filled, contents.conditions, len(contents.fills)
    ends: list[dict[str, Filling]] = []

    def side(execute: Callable[[], None]) -> None:
        contents.filled = dict(before)
        execute()
        ends.append(contents.filled)

    contents.conditions = (*outer, (node, varies))
    try:
        phi.branch(cx, test, lambda: side(then), lambda: side(otherwise))
    finally:
        contents.conditions, contents.filled = outer, before
        for name in dict.fromkeys(fill.name for fill in contents.fills[earlier:]):
            fillings = [end.get(name) for end in ends]
            if varies or name in before or not ends:  # two conditions may cover every case
                before[name] = _WHOLLY
            elif all(fillings):
                before[name] = max(filter(None, fillings), key=lambda filling: filling.line)
            else:
                before[name] = Filling(outer, node.lineno)


def _varies(cx: Context, test: ast.expr) -> bool:
    """Whether the test may change from one round of a loop, or one call, to the next."""
    frames = [frame for frame in cx.frame.stack() if frame.function and not frame.file.library]
    changing = {name for loop in cx.frame.nesting.loops for name in loop.assigned}
    return len(frames) > 1 or not changing.isdisjoint(mentioned_names(test))


def check_locals_are_filled(cx: Context) -> None:
    """`total.store(total + x)` with no `total.store(0)` anywhere is an error."""
    for name, (file, node) in cx.contents.local_reads.items():
        if name not in cx.contents.parts:
            message = f"this reads `{name}`, and nothing gives it a first value"
            help = f"a `Local` starts with old data from L1: write `{name}.store(0)` beforehand"
            raise Error(Diagnostic("E0202", message, file.span(node), help))
