"""How code may change a top-level name without assigning to it, read from the syntax alone."""

import ast
from collections.abc import Collection, Iterator
from functools import cache
from typing import Literal, NamedTuple

from ttc.frontend import syntax
from ttc.frontend.bindings import local_names

_MUTATORS = {*dir(list), *dir(dict)} - {*dir(tuple), "copy", "get", "items", "keys", "values"}
_FUNCTIONS = (ast.FunctionDef, ast.Lambda)


class Change(NamedTuple):
    """Whether it matters depends on the value: only lists, dicts and modules change in place."""

    node: ast.AST
    how: Literal["global", "in place", "handed on"]
    depth: int  # of the part that is changed: 1 for `table["a"].append(2)`


Changes = dict[str, list[Change]]


def find_changes(tree: ast.Module, names: Collection[str]) -> Changes:
    """Where each of these top-level names may be changed."""
    changes: Changes = {}
    locals_of = cache(local_names)
    pending: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(tree, ())]
    for node, functions in pending:
        if type(node) is ast.Global:
            for name in node.names:
                changes.setdefault(name, []).append(Change(node, "global", 0))
        elif type(node) in _FUNCTIONS:
            functions = (*functions, node)
        elif part := _changed_by(node):
            name, depth = _root(part)
            if name in names and not any(name in locals_of(each) for each in functions):
                changes.setdefault(name, []).append(Change(node, "in place", depth))
        pending += [(child, functions) for child in syntax.children(node)]
    for statement in reversed(tree.body):
        for part, inside in _handed_on_by(statement, changes):
            name, depth = _root(part)
            changes.setdefault(name, []).append(Change(part, "handed on", depth + inside))
    return changes


def _changed_by(node: ast.AST) -> ast.expr | None:
    if type(node) is ast.Call and type(node.func) is ast.Attribute:
        return node.func.value if node.func.attr in _MUTATORS else None
    if type(node) is ast.Subscript and type(node.ctx) is not ast.Load:
        return node.value
    return node if type(node) is ast.Attribute and type(node.ctx) is not ast.Load else None


def _handed_on_by(statement: ast.stmt, changes: Changes) -> Iterator[tuple[ast.expr, int]]:
    """What goes to a call that is made for its effect, or to a name that is changed; how deep."""
    match statement:
        case ast.Expr(value=ast.Call() as call) if _root(call.func)[0] != "print":
            yield from ((part, 0) for part in (*call.args, *(k.value for k in call.keywords)))
        case ast.AugAssign(target=target):
            yield target, 0
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in changes:
            yield value, min(change.depth for change in changes[name])
        case ast.For(target=ast.Name(id=name), iter=value) if name in changes:
            yield value, min(change.depth for change in changes[name]) + 1


def _root(part: ast.expr) -> tuple[str, int]:
    depth = 0
    while isinstance(part, ast.Subscript | ast.Attribute):
        part, depth = part.value, depth + 1
    return part.id if isinstance(part, ast.Name) else "", depth
