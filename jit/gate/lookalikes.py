"""Functions that are made kernels in any way, also one that ttc cannot build from the file."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ttc.diagnostics import Error
from ttc.frontend.sources import SourceFile, Sources

_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
_TTC, _MAKER = "ttc", "ttc.kernel, or an alias or a wrapper of it"
_DEEPEST = 50  # names followed from one

_Meaning = SourceFile | str | None


class Lookalike(NamedTuple):
    """A function that is given to `ttc.kernel`, or to something that seems to stand for it."""

    file: str
    name: str
    line: int
    nested: bool
    """In a function or a class."""
    maker: str
    """What it is given to, as that is written."""


def find_lookalikes(file: str, sources: Sources, known: Collection[str]) -> list[Lookalike]:
    """Those that are decorated, and those that are passed, as in `k = ttc.kernel(k)`.

    A decorator that is called `kernel`, or is among the `known`, counts whatever it leads to.
    """
    main, names = sources.main, _Names(sources)
    functions = {node.name for node in ast.walk(main.tree) if isinstance(node, _FUNCTIONS)}
    pending: list[tuple[ast.AST, bool, str]] = [(main.tree, False, "")]
    found = []
    while pending:
        node, nested, target = pending.pop()
        match node:
            case ast.FunctionDef(name, decorator_list=decorators):
                for callee in map(_callee, decorators):
                    text = ast.unparse(callee)
                    is_named = text.rpartition(".")[2] == "kernel" or text in known
                    if is_named or names.meaning(main, callee) is _MAKER:
                        found.append(Lookalike(file, name, node.lineno, nested, text))
                        break
            case ast.Call(callee, [ast.Name() | ast.Attribute() | ast.Lambda() as given]):
                name, callee = getattr(given, "id", "lambda"), _callee(callee)
                # Within a function, any other name is likely to be a wrapper's own parameter.
                is_function = not nested or name in functions or isinstance(given, ast.Lambda)
                if is_function and names.meaning(main, callee) is _MAKER:
                    maker = ast.unparse(callee)
                    found.append(Lookalike(file, target or name, node.lineno, nested, maker))
        nested |= isinstance(node, _FUNCTIONS | ast.ClassDef)
        target = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else ""
        pending += [(child, nested, target) for child in ast.iter_child_nodes(node)]
    return sorted(found, key=lambda each: each.line)


class _Names:
    """Follows top-level names through imports and definitions, and evaluates nothing."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._known: dict[tuple[SourceFile, str], _Meaning] = {}
        self._depth = 0

    def meaning(self, file: SourceFile, node: ast.AST) -> _Meaning:
        match node:
            case ast.Name(name):
                return self._member(file, name)
            case ast.Attribute(outer, name):
                return self._member(self.meaning(file, outer), name)
        return None

    def _member(self, module: _Meaning, name: str) -> _Meaning:
        if not isinstance(module, SourceFile):
            return _MAKER if (module, name) == (_TTC, "kernel") else None
        if (module, name) not in self._known and self._depth < _DEEPEST:
            self._known[module, name] = None  # ends a cycle
            self._depth += 1
            meanings = (self._bound(module, x, name) for x in _top_level(module.tree))
            self._known[module, name] = next(filter(None, meanings), None)
            self._depth -= 1
        return self._known.get((module, name))

    def _bound(self, file: SourceFile, statement: ast.AST, name: str) -> _Meaning:
        match statement:
            case ast.Import(aliases):
                for alias in aliases:
                    if (alias.asname or alias.name.partition(".")[0]) == name:
                        return self._module(file, alias.name if alias.asname else name, 0)
            case ast.ImportFrom(module, aliases, level):
                for alias in aliases:
                    if name == (alias.asname or alias.name) or alias.name == "*":
                        member = name if alias.name == "*" else alias.name
                        found = self._member(self._module(file, module or "", level), member)
                        return found or self._module(file, f"{module or ''}.{member}", level)
            case ast.Assign([ast.Name(bound)], value) if bound == name:
                if getattr(value, "args", None) and self.meaning(file, _callee(value)) is _MAKER:
                    return None  # a kernel itself
                return self.meaning(file, value) or self._mentions_maker(file, value)
            case ast.FunctionDef(bound) if bound == name and not statement.decorator_list:
                return self._mentions_maker(file, statement)
        return None

    def _mentions_maker(self, file: SourceFile, tree: ast.AST) -> _Meaning:
        nodes = list(ast.walk(tree))
        decorators = {_callee(x) for node in nodes for x in getattr(node, "decorator_list", ())}
        used = (node for node in nodes if node not in decorators)
        return _MAKER if any(self.meaning(file, node) is _MAKER for node in used) else None

    def _module(self, file: SourceFile, dotted: str, level: int) -> _Meaning:
        parts = [part for part in dotted.split(".") if part]
        if not level and parts[:1] == [_TTC]:
            return _TTC if len(parts) == 1 else None
        try:
            folder = file.path.parents[level - 1] if level else None
            return self._sources.module(parts, folder)
        except (Error, IndexError):
            return None


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    """The statements that bind a module's names, those under an `if` or a `try` included."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            if not isinstance(child, _FUNCTIONS | ast.ClassDef):
                yield from _top_level(child)


def _callee(node: ast.expr) -> ast.expr:
    """`ttc.kernel` of `ttc.kernel(grid=(2, 2))`."""
    while isinstance(node, ast.Call):
        node = node.func
    return node
