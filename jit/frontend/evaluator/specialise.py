"""Real calls. A function is compiled once for each set of compile-time arguments.

The run-time scalars in its arguments, and in what it captures, become its parameters.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ttc.diagnostics import Error
from ttc.frontend.evaluator import (
    calls,
    closures,
    contents,
    functions,
    integers,
    memo,
    stale_expressions,
)
from ttc.frontend.evaluator.context import Context, Overwrite, PathTerminated
from ttc.frontend.evaluator.frames import Frame, Nesting
from ttc.frontend.evaluator.state import Code, Fill, Question
from ttc.frontend.shrinking import Cause, Shrinking
from ttc.frontend.values import NUMBERS, Function, Generator, Subscripted, is_lanes, leaves
from ttc.ir import nodes as ir
from ttc.ir.linkage import SET_UP_FRAME
from ttc.lang import scalars


class _Specialisation(NamedTuple):
    code: ir.Function
    result: Any  # in terms of `returned`
    returned: tuple[ir.Value, ...] | None  # None if it never returns
    causes: list[Cause]
    fills: list[Fill]
    overwrites: list[Overwrite]
    checked_in: set[object]  # the `with` blocks in which its calls have stood


def call_shared(
    cx: Context, function: Function, arguments: dict[str, Any], annotations: dict[str, Any]
) -> Any:
    """One copy for all callers: numbers arrive at run time, unless the body needs constants."""
    general = dict(arguments)
    for name, value in arguments.items():
        stated = annotations.get(name)
        is_const = scalars.Const is (stated.origin if type(stated) is Subscripted else stated)
        if type(value) in (*NUMBERS, ir.Literal) and not is_const:
            own = ir.FLOAT if stated is float else integers.type_of(value)
            own = own or (ir.INT if function.file.library or ir.INT.holds(value) else None)
            general[name] = closures.Passed(integers.convert(cx, value, own)) if own else value
    if function.file.library or closures.Passed not in map(type, general.values()):
        return call(cx, function, general, "shared")
    try:
        with cx.in_mode(generalising=True):
            return call(cx, function, general, "shared")
    except Error:
        return call(cx, function, arguments, "shared")


def call(cx: Context, function: Function, arguments: dict[str, Any], linkage: Any) -> Any:
    """Call the copy of `function` for these constants, compiling it if it is the first."""
    compiled, operands = _compiled(cx, function, arguments, linkage)
    code, result, returned, causes, fills, overwrites, checked_in = compiled
    if function.file.library:
        cx.code.questions.append(
            Question(_ask_again, ((function, arguments, linkage), {}), _seen(cx, compiled))
        )

    def in_place() -> Any:
        plain = {k: v.operand if type(v) is closures.Passed else v for k, v in arguments.items()}
        return functions.expand(cx, function, plain)

    if not function.file.library:
        if any(map(_belongs_to_one_call, leaves(result))):
            return in_place()
        _check_here(cx, code, checked_in, in_place)
    cx.code.unrepeatable += bool(causes or fills or overwrites)
    cx.shrinking.causes += causes
    contents.repeat(cx, fills)
    stale_expressions.repeat(cx, overwrites)
    results = tuple(ir.Value(value.type, value.non_negative) for value in returned or ())
    if returned is None or len(code.body) > 1 or results:
        cx.emit(ir.Call(cx.site, results, code, tuple(operands)))
        cx.code.effects += code.has_effects
    if returned is None:
        cx.emit(ir.Unreachable(cx.site))
        raise PathTerminated
    return closures.substitute(result, iter(results))


def _compiled(
    cx: Context, function: Function, arguments: dict[str, Any], linkage: Any
) -> tuple[_Specialisation, list[Any]]:
    """The copy for these arguments, and those of their parts that it takes at run time."""
    given = (function, arguments)
    constants, operands = closures.flatten(cx, given)
    key = (constants, linkage, cx.frame.position)

    def body(parameters: Iterator[ir.Value]) -> Any:
        callee, values = closures.substitute(given, parameters)
        return memo.expand(cx, callee, values, root=True)

    if key not in cx.specialisations:
        types = [operand.type for operand in operands]
        cx.specialisations[key] = _specialise(cx, function, function.name, linkage, types, body)
    return cx.specialisations[key], operands


def _seen(cx: Context, compiled: _Specialisation) -> tuple[object, ...]:
    """All that a caller's code depends on."""
    code, result, returned, *notes, _ = compiled
    signs = None if returned is None else tuple(value.non_negative for value in returned)
    return (
        code,
        len(code.body) > 1,
        code.has_effects,
        closures.flatten(cx, result)[0],
        signs,
        any(notes),
    )


def _ask_again(cx: Context, *call: Any) -> tuple[object, ...]:
    return _seen(cx, _compiled(cx, *call)[0])


def _belongs_to_one_call(leaf: Any) -> bool:
    """Calls of one copy would share an array, and freeze the variables of a nested function."""
    return type(leaf) in (ir.Storage, Generator) or closures.is_users(leaf) or is_lanes(leaf)


def _check_here(
    cx: Context, code: ir.Function, checked_in: set[object], in_place: Callable[[], Any]
) -> None:
    """What a helper may do with a buffer depends on the `with` blocks around each of its calls."""
    if not code.has_effects:
        return
    surroundings, _ = closures.flatten(cx, cx.entered())
    is_new = bool(checked_in) and surroundings not in checked_in
    checked_in.add(surroundings)
    if is_new:
        shrinking, cx.shrinking = cx.shrinking, Shrinking()
        try:
            cx.check_only(in_place)
        finally:
            cx.shrinking = shrinking


def _specialise(
    cx: Context,
    function: Function,
    name: str,
    linkage: Any,
    types: list[ir.Type],
    body: Callable[[Iterator[ir.Value]], Any],
) -> _Specialisation:
    site = ir.DebugLoc(function.name, function.file.name, function.node.lineno, 0, None)
    code = ir.Function(name, site, linkage)
    code.parameters = tuple(ir.Value(type) for type in types)
    outer, cx.code = cx.code, Code(code.body)
    logs: tuple[list[Any], ...] = cx.shrinking.causes, cx.contents.fills, cx.overwrites
    starts = [len(log) for log in logs]
    try:
        with cx.budget.apart(), cx.in_mode(in_kernel_body=False):
            result = body(iter(code.parameters))
        values = tuple(closures.flatten(cx, result)[1])
        cx.emit(ir.Return(site, values))
        code.results = tuple(value.type for value in values)
        returned = values
    except PathTerminated:
        result, returned = None, None
    finally:
        code.has_effects = cx.code.effects > 0
        cx.code = outer
    cx.functions.append(code)
    # What it has noted is noted again at each call: once, or nested helpers would multiply it.
    causes, fills, overwrites = (
        [*dict.fromkeys(log[at:])] for log, at in zip(logs, starts, strict=True)
    )
    return _Specialisation(code, result, returned, causes, fills, overwrites, set())


def set_up(cx: Context, function: Any, constants: tuple[Any, ...]) -> ir.Function:
    """The routine that brings an engine into one state."""
    key, operands = closures.flatten(cx, (function, *constants))
    if operands or type(function) is not Function:
        cx.fail("E0207", "engine set-up must be known at compile time")

    def body(_: object) -> None:
        frame = Frame(function.name, function.file, function.node, cx.frame)
        frame.is_root, frame.nesting = True, Nesting(charge=SET_UP_FRAME)
        with cx.entering(frame):
            memo.expand(cx, function, calls.bind(cx, function, list(constants), {}))

    if key not in cx.specialisations:
        cx.specialisations[key] = _specialise(cx, function, function.name, "inlinable", [], body)
    return cx.specialisations[key].code  # type: ignore[no-any-return]


def export(cx: Context, function: Function, symbol: str, types: tuple[ir.Type, ...]) -> None:
    """Compile a function under a name that LLVM knows."""

    def body(parameters: Iterator[ir.Value]) -> Any:
        return functions.expand(
            cx, function, calls.bind(cx, function, list(parameters), {}), root=True
        )

    cx.code.unrepeatable += 1
    if symbol not in cx.specialisations:
        cx.specialisations[symbol] = _specialise(cx, function, symbol, "exported", [*types], body)
