"""A kernel's run-time parameters, which are words in L1."""

import ast
from typing import Any

from ttc.frontend import kernels, library
from ttc.frontend.consts import as_type
from ttc.frontend.evaluator import (
    calls,
    functions,
    integers,
    operators,
    records,
)
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.frames import Frame
from ttc.frontend.values import SCALAR_TYPES, Class, Function, Subscripted, as_data
from ttc.ir import nodes as ir
from ttc.ir.interface import Parameter
from ttc.lang import scalars
from ttc.lang.intrinsics import ARGUMENT_HOOK


def load_arguments(
    cx: Context, function: Function, consts: dict[str, Any], parameters: list[Parameter]
) -> dict[str, Any]:
    """The values of the run-time parameters. Lists them in `parameters`."""
    signature = function.node.args
    frame = Frame(function.name, function.file, function.node, None)
    frame.names = dict(consts)
    arguments, defaults = {}, functions.defaults(cx, function)
    with cx.entering(frame):
        for node in (*signature.posonlyargs, *signature.args):
            frame.node = node
            offset = sum(parameter.size for parameter in parameters)
            arguments[node.arg], parameter = _argument(cx, node, offset)
            if node.arg in defaults:
                parameter = _with_default(cx, parameter, defaults[node.arg])
            parameters.append(parameter)
    return arguments


def _with_default(cx: Context, parameter: Parameter, given: Any) -> Parameter:
    name, kind = parameter.name, parameter.type
    if parameter.format is not None:
        if given is not None or not parameter.optional:
            help = f"one that may be left out is `{name}: Tensor | None = None`"
            cx.fail("E0111", "a tensor cannot have this default", help)
        return parameter
    default = as_type(as_data(given), kind)
    if not isinstance(default, int | float) or (kind == "int" and not ir.INT.holds(int(default))):
        message = f"`{name}` is of type `{kind}`, which does not hold this default"
        cx.fail("E0111", message, "give it a number in that type's range")
    return parameter._replace(default=default)


def _argument(cx: Context, node: ast.arg, offset: int) -> tuple[Any, Parameter]:
    stated, is_optional = kernels.read_annotation(cx, node)
    origin, subscripts = stated if type(stated) is Subscripted else (stated, ())
    if type(origin) is Class and ARGUMENT_HOOK in origin.members:
        hook = records.attribute(cx, origin, ARGUMENT_HOOK)
        value, size, *facts = calls.call(cx, hook, [offset, *subscripts], {})
        format, layout = (str(as_data(fact)) for fact in facts)
        parameter = Parameter(node.arg, origin.name, offset, size, node.lineno, format, layout)
        if is_optional:
            value = records.call_method(cx, value, "__optional__")
        return value, parameter._replace(optional=is_optional)
    scalar = SCALAR_TYPES.get(stated) if isinstance(stated, type) else None
    if scalar is None:
        help = f"annotate it, as in `{node.arg}: Tensor`; or `int`, `u32` or `float`"
        if origin is scalars.Const:
            help = "a `Const` is keyword-only: put `*,` before it in the signature"
        cx.fail("E0111", f"`{node.arg}` is not of a type that a launch can pass", help)
    if is_optional:
        message = f"`{node.arg}` is a number, and only a tensor can be optional"
        cx.fail(
            "E0111",
            message,
            "add a `bool` that says whether it is given, or let -1 mean that it is not",
        )
    parameter = Parameter(node.arg, scalar.name, offset, 8 if scalar.bits == 64 else 4, node.lineno)

    def word(at: int, kind: ir.Type) -> ir.Value:
        result = ir.Value(kind)
        cx.emit(ir.Load(cx.site, result, argument_address(cx, at), fixed=True))
        return result

    if scalar.bits < 64:
        value = word(offset, ir.FLOAT if scalar == ir.FLOAT else ir.INT)
        return integers.convert(cx, value, scalar), parameter
    low, high = (integers.convert(cx, word(offset + at, ir.U32), scalar) for at in (0, 4))
    return operators.binary(cx, "|", operators.binary(cx, "<<", high, 32), low), parameter


def argument_address(cx: Context, offset: int) -> ir.Operand:
    """Where the argument is that has `offset` bytes of others before it."""
    locate = library.resolve(cx, library.Routine.ARGUMENT_ADDRESS)
    return integers.convert(cx, calls.call(cx, locate, [offset], {}), ir.INT)
