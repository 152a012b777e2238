"""Calls: finding out what is being called, and matching arguments to parameters."""

import ast
from collections.abc import Callable
from functools import cache
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType
from typing import Any, NoReturn

from ttc.chips.instruction import Instruction
from ttc.diagnostics import Label, suggest
from ttc.frontend import library
from ttc.frontend.evaluator import (
    constants,
    expressions,
    functions,
    imports,
    integers,
    memo,
    records,
    sequences,
)
from ttc.frontend.evaluator.builtin import (
    declarations,
    decorators,
    hardware,
    language,
    python,
    queries,
)
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.state import Question
from ttc.frontend.values import (
    FACT_PACKAGES,
    Class,
    Decorator,
    Foreign,
    Function,
    Generator,
    Method,
    Range,
    Record,
    Subscripted,
    Unrolled,
    View,
    describe,
    is_constant,
)
from ttc.ir import nodes as ir
from ttc.lang import scalars

_NATIVE_CALLABLES = (BuiltinFunctionType, FunctionType, MethodType, MethodDescriptorType, type)
_ITERABLES = (Generator, Range, Unrolled, View, ir.Storage)  # that CPython would not know for such


def evaluate_call(cx: Context, node: ast.Call) -> Any:
    """The value of a call expression."""
    func, is_users = node.func, not cx.frame.file.library
    if type(func) is ast.Attribute and type(func.value) is ast.Call and _is_super(cx, func.value):
        function = cx.frame.function
        assert function is not None and function.owner is not None
        receiver = cx.frame.names[function.node.args.args[0].arg]
        callee = records.attribute(cx, receiver, func.attr, function.owner.base)
    else:
        callee = expressions.evaluate(cx, func)
    if callee is print and not cx.target.dprint:
        if is_users:
            cx.check_only(lambda: call(cx, callee, *_arguments(cx, node)))
        return None
    if type(callee) is Foreign:
        if callee.name == "typing.cast" and len(node.args) == 2:
            return expressions.evaluate(cx, node.args[1])
        imports.refuse_host_value(cx, callee)
    if node.keywords or is_users:
        arguments, keywords = _arguments(cx, node)
    else:
        arguments, keywords = expressions.evaluate_all(cx, node.args), {}
    return call(cx, callee, arguments, keywords)


def _is_super(cx: Context, node: ast.Call) -> bool:
    return getattr(node.func, "id", "") == "super" and cx.in_library


def _arguments(cx: Context, node: ast.Call) -> tuple[list[Any], dict[str, Any]]:
    arguments = expressions.evaluate_all(cx, node.args)
    keywords: dict[str, Any] = {}
    for keyword in node.keywords:
        value = expressions.evaluate(cx, keyword.value)
        if keyword.arg is None and (type(value) is not dict or set(map(type, value)) - {str}):
            cx.fail("E0204", f"`**` takes a dict of names, and this is {describe(value)}")
        for name, given in ((keyword.arg, value),) if keyword.arg else value.items():
            if name in keywords:
                cx.fail("E0208", f"`{name}` is given twice")
            keywords[name] = given
    if not cx.frame.file.library:
        imports.refuse_if_host(cx, *arguments, *keywords.values())
    return arguments, keywords


def call(cx: Context, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """Call anything that can be called, with arguments that have been evaluated."""
    kind = type(callee)
    if kind is Method:
        callee, arguments = callee.function, [callee.receiver, *arguments]
        kind = type(callee)
    if kind is Function:
        bound = bind(cx, callee, arguments, keywords)
        if callee.file.library and callee.inline is not False:
            return memo.expand(cx, callee, bound)
        return functions.invoke(cx, callee, bound)
    if kind in _NATIVE_CALLABLES and (builtin := _builtins().get(callee)):
        handler, call_kind = builtin
        cx.code.unrepeatable += call_kind == memo.UNREPEATABLE
        try:
            if call_kind == memo.NOTE:
                return cx.note(handler, *arguments, **keywords)
            answer = handler(cx, *arguments, **keywords)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise  # from inside the handler, so not a matter of its arguments
            _refuse_arguments(cx, callee.__name__, handler, arguments, keywords)
        if call_kind == memo.QUESTION:
            cx.code.questions.append(Question(handler, (tuple(arguments), keywords), answer))
        return answer
    if kind is Instruction and not arguments:
        return hardware.issue(cx, hardware.encode(cx, callee, **keywords))
    if kind is Class:
        return records.construct(cx, callee, arguments, keywords)
    if kind is Record and "__call__" in callee.cls.members:
        return call(cx, records.attribute(cx, callee, "__call__"), arguments, keywords)
    if kind is Decorator:
        return call(cx, callee.function, arguments, {**callee.options, **keywords})
    if kind is Subscripted and callee.origin is scalars.Ptr:
        return call(cx, scalars.Ptr, [callee, *arguments], keywords)
    if kind is Subscripted:
        return call(cx, callee.origin, arguments, keywords)
    if kind is Foreign:
        if callee.name in ("typing.overload", "typing.final"):
            return arguments[0] if arguments else None
        imports.refuse_host_value(cx, callee)
    if isinstance(callee, _NATIVE_CALLABLES) and _is_trusted(callee):
        return _call_native(cx, callee, arguments, keywords)
    if kind is decorators.Thread:
        cx.fail("E0114", "a thread cannot be called", "it starts by itself: remove the call")
    cx.fail("E0204", f"{describe(callee)} cannot be called")


@cache
def _builtins() -> dict[object, tuple[Callable[..., Any], int]]:
    tables = (declarations, decorators, hardware, language, library, python, queries)
    handlers = (pair for table in tables for pair in table.HANDLERS.items())
    return {function: (handler, memo.kind_of(function)) for function, handler in handlers}


def _refuse_arguments(
    cx: Context, name: str, handler: Any, arguments: list[Any], keywords: dict[str, Any]
) -> NoReturn:
    import inspect

    signature = inspect.signature(handler)
    accepted = list(signature.parameters)[1:]
    try:
        signature.bind(cx, *arguments, **keywords)
        problem = "these arguments do not fit"
    except TypeError as error:
        problem = str(error)
    unknown = next((keyword for keyword in keywords if keyword not in accepted), None)
    help = (unknown and suggest(unknown, accepted)) or f"it takes ({', '.join(accepted)})"
    cx.fail("E0208", f"wrong call of `{name}`: {problem}", help)


def _is_trusted(callee: Any) -> bool:
    """CPython runs only `math`, the chip tables, and the harmless methods of constants."""
    module = getattr(callee, "__module__", None) or ""
    is_pure = callee in python.CONSTANT_ONLY or type(callee) is MethodDescriptorType
    return is_pure or constants.is_math(callee) or module.startswith(FACT_PACKAGES)


def _call_native(cx: Context, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if constants.is_math(callee):
        arguments = [sequences.items(cx, a) if type(a) in _ITERABLES else a for a in arguments]
    for value in (*arguments, *keywords.values()):
        if type(value) is Record and not cx.in_library:
            help = f"for blocks, see `ttc.math.{callee.__name__}`"
            cx.fail("E0204", f"`{callee.__name__}` takes constants, not {describe(value)}", help)
        if not is_constant(value):
            if constants.is_math(callee) and type(value) is ir.Value:
                integers.refuse_float(cx)
            cx.fail("E0207", f"`{callee.__name__}` takes only what is known at compile time")
    return constants.guarded(cx, callee, *arguments, **keywords)


def bind(
    cx: Context, function: Function, arguments: list[Any], keywords: dict[str, Any]
) -> dict[str, Any]:
    """Parameter names to values, in the order of the signature."""
    signature, positional = function.node.args, function.positional
    bound = dict(zip(positional, arguments))  # noqa: B905 (a keyword adds half to this line's time)
    if function.is_simple and not keywords and len(arguments) <= len(positional):
        if len(arguments) == len(positional):
            return bound
        defaults = functions.defaults(cx, function)
        if len(bound) + len(defaults) >= len(positional):
            return bound | {name: defaults[name] for name in positional[len(bound) :]}
    if len(arguments) > len(positional) and not signature.vararg:
        own = function.owner is not None
        counts = f"{len(positional) - own} positional arguments, and got {len(arguments) - own}"
        _refuse(cx, function, f"takes {counts}")
    named = function.by_keyword
    extra = {}
    for name in keywords:
        if name in named and name in bound:
            _refuse(cx, function, f"gets `{name}` twice")
        if name not in named:
            if not signature.kwarg:
                _refuse(cx, function, f"has no parameter `{name}`", suggest(name, named))
            extra[name] = keywords[name]
    for name in (*positional[len(bound) :], *named[len(named) - len(signature.kwonlyargs) :]):
        if name in keywords and name not in extra:
            bound[name] = keywords[name]
        elif name in (defaults := functions.defaults(cx, function)):
            bound[name] = defaults[name]
        else:
            _refuse(cx, function, f"needs `{name}`")
    if signature.vararg:
        rest = bound[signature.vararg.arg] = tuple(arguments[len(positional) :])
        if not function.file.library:
            constants.bounded(cx, rest)
    if signature.kwarg:
        if not is_constant(tuple(extra.values())) and not function.file.library:
            cx.fail("E0207", f"`**{signature.kwarg.arg}` takes only what is known at compile time")
        bound[signature.kwarg.arg] = extra
    return bound


def _refuse(cx: Context, function: Function, problem: str, help: str | None = None) -> None:
    name = function.name.removesuffix(".__init__")
    signature = function.node.args
    parameters = [p.arg for p in (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)]
    usage = f"call it as `{name}({', '.join(p for p in parameters if p != 'self')})`"
    is_users = not function.file.library
    related = (Label(function.file.span(function.node), "defined here"),) if is_users else ()
    cx.fail("E0208", f"`{name}` {problem}", help or usage, related=related)
