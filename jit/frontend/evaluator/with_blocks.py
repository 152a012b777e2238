"""`with`: zones, and the library's blocks. Each is left on every way out of its body."""

import ast
from collections.abc import Callable
from typing import Any

from ttc.frontend.evaluator import contents, expressions, records, statements
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.frames import Cleanup
from ttc.frontend.values import Charge, Record, ZoneName, describe
from ttc.ir import nodes as ir
from ttc.ir.linkage import Placeholder


def execute_with(cx: Context, node: ast.With, position: int = 0) -> None:
    """A `with` statement, from its item at `position` on."""
    if position == len(node.items):
        statements.execute_block(cx, node.body)
        return
    item, frame = node.items[position], cx.frame
    manager = expressions.evaluate(cx, item.context_expr)

    def inside(value: Any, leave: Callable[[], object]) -> None:
        def leave_from_here() -> None:
            outer, frame.node = frame.node, item.context_expr
            leave()
            frame.node = outer

        if item.optional_vars:
            statements.assign(cx, item.optional_vars, value)
        outer = frame.nesting
        frame.nesting = outer._replace(
            cleanups=(*outer.cleanups, Cleanup(manager, leave_from_here))
        )
        execute_with(cx, node, position + 1)
        frame.nesting = outer
        if item.optional_vars:
            frame.node = item.context_expr
            contents.note_left(cx, value)
        leave_from_here()

    frame.node = item.context_expr
    cx.code.unrepeatable += type(manager) is not Charge
    if type(manager) is ZoneName:
        _zone(cx, manager.name, node, inside)
    elif type(manager) is Charge:
        with cx.charged_to(manager.frame):
            inside(None, lambda: None)
    elif type(manager) is Record and "__enter__" in manager.cls.members:
        value = records.call_method(cx, manager, "__enter__")
        contents.note_entered(cx, value)
        inside(value, lambda: records.call_method(cx, manager, "__exit__", None, None, None))
    else:
        help = "`with` takes `cb.wait()`, `cb.reserve()` or `ttc.zone(name)`"
        cx.fail("E0204", f"{describe(manager)} cannot open a `with` block", help)


def _zone(
    cx: Context, name: str, node: ast.With, inside: Callable[[Any, Callable[[], object]], None]
) -> None:
    cx.only_in_thread("a zone")
    zone, effects = ir.Zone(), cx.code.effects
    lines = (cx.frame.file.name, node.lineno, node.end_lineno or node.lineno)

    def mark(routine: str) -> None:
        cx.emit(ir.ZoneMark(cx.site, Placeholder("zone", 0, routine, name, *lines), zone))

    mark("begin")
    try:
        inside(None, lambda: mark("end"))
    finally:
        # A compute thread is three programs. One with nothing to do here should not keep a loop
        # alive just to time it.
        zone.has_work = cx.thread != "compute" or cx.code.effects != effects
