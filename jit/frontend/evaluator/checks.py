"""`assert`, and the points where Python would raise: the watcher faults there."""

import ast

from ttc.frontend import library
from ttc.frontend.evaluator import expressions, operators, phi, specialise
from ttc.frontend.evaluator.context import Context, PathTerminated
from ttc.frontend.values import Text
from ttc.ir import nodes as ir
from ttc.ir.linkage import ASSERT_FRAME, Placeholder


def mark(cx: Context, routine: str, label: str) -> None:
    """Emit a mark for the user's line. One for the routine "fault" ends the path."""
    cx.emit(ir.RawInstruction(cx.site, cx.ask(_mark_here, routine, label)))
    if routine == "fault":
        cx.emit(ir.Unreachable(cx.site))
        raise PathTerminated


def _mark_here(cx: Context, routine: str, label: str) -> Placeholder:
    return Placeholder("mark", 0, routine, label, *cx.user_line())


def refuse_or_fault(cx: Context, raises: ir.Value | bool, exception: str) -> None:
    """Python raises here if `raises`. A certainty is a build error; else the watcher checks."""
    if raises is True:
        cx.fail("E0210", f"this always raises {exception}")
    if raises is not False and cx.target.watcher and not cx.in_library:
        with cx.charged_to(ASSERT_FRAME):
            phi.branch(cx, raises, lambda: mark(cx, "fault", exception), lambda: None)


def execute_assert(cx: Context, node: ast.Assert) -> None:
    """Check at run time under the watcher; otherwise only look for errors."""
    if type(node.test) is ast.Tuple:
        cx.fail("E0203", "this asserts a tuple, and so tests nothing", "remove the brackets")
    # Outside the threads, an assert on constants guards a variant, and so stops the build.
    is_static = cx.mode.in_kernel_body and not cx.code.run_time_depth

    def check() -> None:
        with cx.charged_to(ASSERT_FRAME):
            holds = operators.condition(cx, node.test)
            if holds is False and is_static:
                message = f"this assertion fails: {_message(cx, node)}"
                cx.fail("E0214", message, "choose constants that satisfy it", deliberate=True)
            phi.branch(cx, holds, lambda: None, lambda: mark(cx, "fault", _message(cx, node)))

    if cx.target.watcher:
        check()
    elif is_static or not cx.in_library:
        cx.check_only(check)


def _message(cx: Context, node: ast.Assert) -> str:
    """The text that the host shows. It stays out of device memory, so it holds no values."""
    if node.msg is None:
        return f"assert {ast.unparse(node.test)}"
    found = []
    cx.check_only(lambda: found.append(expressions.evaluate(cx, node.msg)))  # type: ignore[arg-type]
    if found and type(found[0]) is str:
        return found[0]
    if found and type(found[0]) is Text:
        return ast.unparse(node.msg)[2:-1]
    return ast.unparse(node.msg)


def link_long_division(cx: Context) -> None:
    """Add the routines that LLVM calls for a 64-bit division. The linker drops the unused."""
    for name, type in (("udiv", ir.U64), ("umod", ir.U64), ("div", ir.I64), ("mod", ir.I64)):
        routine = library.resolve(cx, library.Routine[name.upper()])
        specialise.export(cx, routine, f"__{name}di3", (type, type))
