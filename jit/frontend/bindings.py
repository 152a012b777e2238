"""Which statements give each name its value, read from the syntax alone."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ttc.frontend import syntax

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
AFTER_EVERYTHING = 1 << 30


class Binding(NamedTuple):
    """A top-level statement that binds a name, and the `if` tests that lead to it."""

    statement: ast.AST
    position: int  # statements with a lower position have run before it
    guards: tuple[tuple[ast.expr, bool, int], ...] = ()  # test, outcome, and the test's position
    followed: bool = True  # False where only running the module would tell what it does


def find_bindings(tree: ast.Module, trusted: bool) -> dict[str, list[Binding]]:
    """Each top-level name's bindings, in order. `from m import *` is listed under "*"."""
    bindings: dict[str, list[Binding]] = {}
    position = 0

    def visit(body: list[ast.stmt], guards: tuple[tuple[ast.expr, bool, int], ...]) -> None:
        nonlocal position
        for statement in body:
            position += 1
            if isinstance(statement, ast.If) and not _is_main_guard(statement.test):
                here = position
                for name in assigned_names([statement.test]):
                    bindings.setdefault(name, []).append(Binding(statement, here, guards, False))
                visit(statement.body, (*guards, (statement.test, True, here)))
                visit(statement.orelse, (*guards, (statement.test, False, here)))
                continue
            plain = _plainly_bound(statement)
            for name in plain if trusted else assigned_names([statement]):
                binding = Binding(statement, position, guards, name in plain)
                bindings.setdefault(name, []).append(binding)

    visit(tree.body, ())
    return bindings


def assigned_names(body: Sequence[ast.AST]) -> dict[str, bool]:
    """The names that `body` binds, each with whether it is mentioned first to be read."""
    read: set[str] = set()
    assigned: dict[str, bool] = {}
    for name, is_store in _mentions(body):
        if is_store:
            assigned.setdefault(name, name in read)
        else:
            read.add(name)
    return assigned


def _mentions(nodes: Sequence[ast.AST]) -> Iterator[tuple[str, bool]]:
    """Names in the order of evaluation, with whether the mention binds them in this scope."""
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        children: list[ast.AST] = []
        if isinstance(node, ast.Name):
            yield node.id, not isinstance(node.ctx, ast.Load)
        elif isinstance(node, _SCOPES + _COMPREHENSIONS):
            yield from ((name, False) for name in mentioned_names(node))
            yield from ((name, True) for name in _bound_outside(node))
            if not isinstance(node, ast.expr):
                yield node.name, True
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0], True
        elif isinstance(node, ast.AugAssign):
            yield from ((name, False) for name in mentioned_names(node.target))
            children = [node.value, node.target]
        elif isinstance(node, ast.Assign):
            children = [node.value, *node.targets]
        elif isinstance(node, ast.AnnAssign | ast.NamedExpr):
            children = [node.value, node.target] if node.value else []
        else:
            if isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
                yield node.name, True
            elif isinstance(node, ast.MatchMapping) and node.rest:
                yield node.rest, True
            children = syntax.children(node)
        pending += reversed(children)


def _bound_outside(scope: ast.AST) -> list[str]:
    """What `:=` binds around a scope: from a comprehension, a default value or a decorator."""
    body = getattr(scope, "body", [])
    inside = set(body) if isinstance(body, list) else {body}
    nodes = (
        node for part in syntax.children(scope) if part not in inside for node in syntax.walk(part)
    )
    return [node.target.id for node in nodes if isinstance(node, ast.NamedExpr)]


def mentioned_names(node: ast.AST) -> list[str]:
    """Each name that stands anywhere in `node`, once."""
    return list(dict.fromkeys(name.id for name in syntax.walk(node) if isinstance(name, ast.Name)))


def _plainly_bound(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return [alias.asname or alias.name.partition(".")[0] for alias in names]
        case ast.Assign(targets=targets):
            return list(assigned_names(targets))
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr()):
            return [name]
        case ast.AugAssign(target=ast.Name(id=name)):
            return [name]
    return []


def _is_main_guard(test: ast.expr) -> bool:
    return "__name__" in mentioned_names(test)


def local_names(function: ast.FunctionDef | ast.Lambda) -> frozenset[str]:
    """The function's parameters, and the names that it binds."""
    parameters = [node.arg for node in syntax.children(function.args) if isinstance(node, ast.arg)]
    body = function.body if isinstance(function.body, list) else [function.body]
    return frozenset((*parameters, *assigned_names(body)))


def is_used_outside(loop: ast.For, function: ast.AST) -> bool:
    """Whether code outside a loop can see what it computes, through a name or a `return`."""
    if any(type(node) is ast.Return for node in syntax.walk(loop)):
        return True
    pending = [(function, set(assigned_names([loop.target, *loop.body])))]
    for node, names in pending:
        if type(node) is ast.Name and node.id in names:
            return True
        if node is loop:
            pending += [(each, names) for each in loop.orelse]
        elif type(node) is ast.For:
            inside = names.difference(mentioned_names(node.target))
            pending += [(node.iter, names), *((each, inside) for each in node.body + node.orelse)]
        else:
            pending += [(child, names) for child in syntax.children(node)]
    return False
