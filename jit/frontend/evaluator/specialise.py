"""Real calls. A function is compiled once for each set of compile-time arguments.

The run-time scalars in its arguments, and in what it captures, become its parameters.
"""

import ast
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ttc.diagnostics import Error
from ttc.frontend import bindings, ir
from ttc.frontend.evaluator import calls, functions, integers
from ttc.frontend.evaluator.context import Context, Frame, Jumped
from ttc.frontend.values import (
    NUMBERS,
    Function,
    Subscripted,
    form,
    identity,
    parts,
    rebuild,
)
from ttc.lang import scalars
from ttc.link.unit import SET_UP_FRAME


class _Specialisation(NamedTuple):
    code: ir.Function
    result: Any  # in terms of `returned`
    returned: tuple[ir.Value, ...] | None  # None if it never returns
    has_hazards: bool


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
            general[name] = _Passed(integers.convert(cx, value, own)) if own else value
    if function.file.library or _Passed not in map(type, general.values()):
        return call(cx, function, general, "shared")
    outer, cx.generalising = cx.generalising, True
    try:
        return call(cx, function, general, "shared")
    except Error:
        pass
    finally:
        cx.generalising = outer
    return call(cx, function, arguments, "shared")


class _Passed(NamedTuple):
    """A constant that a function gets at run time."""

    operand: ir.Operand


def call(cx: Context, function: Function, arguments: dict[str, Any], linkage: Any) -> Any:
    operands: list[ir.Operand] = []
    given = (function, *arguments.values())
    key = (flatten(given, operands), linkage)

    def body(parameters: Iterator[ir.Value]) -> Any:
        callee, *values = _substitute(given, parameters)
        return functions.expand(cx, callee, dict(zip(arguments, values, strict=True)), root=True)

    if key not in cx.specialisations:
        types = [operand.type for operand in operands]
        cx.specialisations[key] = _specialise(cx, function, function.name, linkage, types, body)
    code, result, returned, has_hazards = cx.specialisations[key]
    cx.shrinking.hazards += has_hazards
    results = tuple(ir.Value(value.type, value.natural) for value in returned or ())
    if returned is None or len(code.body) > 1 or results:
        cx.emit(ir.Call(cx.site, results, code, tuple(operands)))
        cx.effects += code.has_effects
    if returned is None:
        cx.emit(ir.Halt(cx.site))
        raise Jumped
    return _substitute(result, iter(results))


def _specialise(
    cx: Context,
    function: Function,
    name: str,
    linkage: Any,
    types: list[ir.Type],
    body: Callable[[Iterator[ir.Value]], Any],
) -> _Specialisation:
    site = ir.Site(function.name, function.file.name, function.node.lineno, 0, None)
    code = ir.Function(name, site, linkage)
    code.parameters = tuple(ir.Value(type) for type in types)
    saved = (cx.block, cx.open_joins, cx.effects, cx.run_time_depth, cx.in_kernel_body)
    cx.block, cx.open_joins, cx.in_kernel_body = code.body, [], False
    hazards, arrays = cx.shrinking.hazards, set(cx.storage.values())
    returned: list[Any] = []
    try:
        result = body(iter(code.parameters))
        flatten(result, returned)
        _refuse_own_array(cx, result, arrays)
        cx.emit(ir.Return(site, tuple(returned)))
        code.results = tuple(value.type for value in returned)
        never_returns = False
    except Jumped:
        result, never_returns = None, True
    finally:
        code.has_effects = cx.effects != saved[2]
        cx.block, cx.open_joins, cx.effects, cx.run_time_depth, cx.in_kernel_body = saved
    cx.functions.append(code)
    has_hazards = cx.shrinking.hazards != hazards
    return _Specialisation(code, result, None if never_returns else tuple(returned), has_hazards)


def _refuse_own_array(cx: Context, result: Any, earlier: set[ir.Storage]) -> None:
    if type(result) is ir.Storage and result not in earlier and result.kind == "array":
        message = "this helper returns an array that it made, and every call would share that one"
        cx.fail("E0203", message, "make the array in the caller, and pass it in")
    for part in parts(result) or ():
        _refuse_own_array(cx, part, earlier)


def set_up(cx: Context, function: Any, constants: tuple[Any, ...]) -> ir.Function:
    """The routine that brings an engine into one state."""
    operands: list[ir.Operand] = []
    key = (flatten((function, *constants), operands), SET_UP_FRAME)
    if operands or type(function) is not Function:
        cx.fail("E0207", "engine set-up must be known at compile time")

    def body(_: object) -> None:
        frame = Frame(function.name, function.file, function.node, cx.frame)
        frame.is_root, frame.charge = True, SET_UP_FRAME
        with cx.entering(frame):
            functions.expand(cx, function, calls.bind(cx, function, list(constants), {}))

    if key not in cx.specialisations:
        cx.specialisations[key] = _specialise(cx, function, function.name, "inlinable", [], body)
    return cx.specialisations[key].code  # type: ignore[no-any-return]


def export(cx: Context, function: Function, symbol: str, types: tuple[ir.Type, ...]) -> None:
    """Compile a function under a name that LLVM knows."""

    def body(parameters: Iterator[ir.Value]) -> Any:
        return functions.expand(
            cx, function, calls.bind(cx, function, list(parameters), {}), root=True
        )

    if symbol not in cx.specialisations:
        cx.specialisations[symbol] = _specialise(cx, function, symbol, "exported", [*types], body)


def _captured(function: Function) -> dict[str, Any]:
    """What a nested function reads from the frames around it."""
    captured = {}
    for name in _free_names(function.node) if function.scope else ():
        frame = function.scope
        while frame and name not in frame.names:
            frame = frame.enclosing
        if frame:
            captured[name] = frame.names[name]
    return captured


def flatten(value: Any, operands: list[Any], open_functions: tuple[Function, ...] = ()) -> object:
    """Collect the run-time parts of `value`, and give a key for all the rest."""
    kind = type(value)
    if kind is ir.Value or kind is _Passed:
        operands.append(value if kind is ir.Value else value.operand)
        return operands[-1].type
    if kind is Function and value.scope and value not in open_functions:
        captured = _captured(value)
        inner = (*captured.values(), *(value.defaults or {}).values())
        return (value.node, *captured, flatten(inner, operands, (*open_functions, value)))
    inner_parts = parts(value)
    if inner_parts is None:
        return identity(value)
    return (form(value), *(flatten(part, operands, open_functions) for part in inner_parts))


def _substitute(
    value: Any, new: Iterator[ir.Value], open_functions: tuple[Function, ...] = ()
) -> Any:
    """`value` with the parts that `flatten` collects replaced, in the same order."""
    kind = type(value)
    if kind is ir.Value or kind is _Passed:
        return next(new)
    if kind is Function and value.scope and value not in open_functions:
        scope = Frame(value.scope.name, value.file, value.node, None)
        copy = Function(value.node, value.file, scope)
        copy.inline, copy.defaults = value.inline, {}
        for source, into in (
            (_captured(value), scope.names),
            (value.defaults or {}, copy.defaults),
        ):
            into.update(
                (k, _substitute(v, new, (*open_functions, value))) for k, v in source.items()
            )
        return copy
    inner = parts(value)
    if inner is None:
        return value
    return rebuild(value, [_substitute(part, new, open_functions) for part in inner])


@lru_cache(maxsize=1024)
def _free_names(node: ast.FunctionDef | ast.Lambda) -> list[str]:
    own = bindings.local_names(node)
    return [name for name in bindings.mentioned_names(node) if name not in own]
