"""Taking the run-time scalars out of a value, and putting others in their stead.

That is how arguments and results cross a real call. A nested function counts as made of what it
captures, since nothing can assign to those names while the call lasts.
"""

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ttc.frontend import bindings
from ttc.frontend.evaluator import modules
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.frames import Frame
from ttc.frontend.values import (
    ABSENT,
    ByIdentity,
    Function,
    form,
    identity,
    is_lanes,
    parts,
    rebuild,
)
from ttc.ir import nodes as ir


class Passed(NamedTuple):
    """A constant that a function gets at run time."""

    operand: ir.Operand


def flatten(cx: Context, value: Any) -> tuple[object, list[Any]]:
    """A key for all that is constant in `value`, and its run-time parts."""
    operands: list[ir.Operand] = []
    return _key(cx, value, operands, {}), operands


def _key(cx: Context, value: Any, operands: list[ir.Operand], met: dict[Function, int]) -> object:
    kind = type(value)
    if kind is ir.Value or kind is Passed:
        operands.append(value if kind is ir.Value else value.operand)
        own, shadow = operands[-1].type, getattr(value, "shadow", None)
        return (own, _key(cx, shadow, operands, met)) if shadow else own
    if kind is Function and value.scope:
        if value in met:
            return met[value]
        met[value] = len(met)
        cx.step()
        return value.node, value.inline, _key(cx, (captured(value), value.defaults), operands, met)
    inner = parts(value)
    if inner is None:
        return identity(value)
    if is_lanes(value):
        return ByIdentity(value)
    return form(value), *[_key(cx, part, operands, met) for part in inner]


def substitute(value: Any, new: Iterator[ir.Value]) -> Any:
    """`value` with the parts that `flatten` collects replaced, in the same order."""
    return _replaced(value, new, {})


def _replaced(value: Any, new: Iterator[ir.Value], copies: dict[Function, Function]) -> Any:
    kind = type(value)
    if kind is ir.Value or kind is Passed:
        copied = next(new)
        copied.shadow = next(new) if getattr(value, "shadow", None) else None
        return copied
    if kind is Function and value.scope:
        if value not in copies:
            copy = copies[value] = with_captured(value, {}, None)  # it may capture itself
            assert copy.scope is not None
            copy.scope.names = _replaced(captured(value), new, copies)
            copy.defaults = _replaced(value.defaults, new, copies)
        return copies[value]
    inner = None if is_lanes(value) else parts(value)
    if inner is None:
        return value
    return rebuild(value, [_replaced(part, new, copies) for part in inner])


def with_captured(function: Function, names: dict[str, Any], defaults: Any) -> Function:
    """A copy of a nested function that has captured these values."""
    assert function.scope is not None
    copy = function.copy()
    copy.scope = Frame(function.scope.name, function.file, function.node, None)
    copy.scope.names, copy.defaults = names, defaults
    return copy


def are_alike(cx: Context, first: Function, second: Function) -> bool:
    """Whether two functions of one `def` have captured the same constants."""
    return not first.scope or flatten(cx, first)[0] == flatten(cx, second)[0]


def is_users(value: Any) -> bool:
    """Whether it is a nested function whose variables may yet be assigned again."""
    return type(value) is Function and value.scope is not None and not value.file.library


def captured(function: Function) -> dict[str, Any]:
    """What a nested function reads from the frames around it."""
    found = {name: modules.local_name(function.scope, name) for name in _free_names(function.node)}
    return {name: value for name, value in found.items() if value is not ABSENT}


@lru_cache(maxsize=1024)
def _free_names(node: ast.FunctionDef | ast.Lambda) -> list[str]:
    own = bindings.local_names(node)
    return [name for name in bindings.mentioned_names(node) if name not in own]
