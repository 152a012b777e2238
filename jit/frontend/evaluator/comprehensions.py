"""Comprehensions and generator expressions. Their loops are always unrolled."""

import ast
from collections.abc import Iterator
from typing import Any

from ttc.frontend.evaluator import constants, expressions, operators, sequences, statements
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.frames import Frame
from ttc.frontend.values import ABSENT, Generator, List

Comprehension = ast.ListComp | ast.GeneratorExp | ast.DictComp


def evaluate(cx: Context, node: Comprehension) -> Any:
    """A list or a dict; or a user's generator, whose items wait until they are asked for."""
    is_unpacking = isinstance(node, ast.DictComp) and node.value is None  # from Python 3.15 on
    if is_unpacking or any(clause.is_async for clause in node.generators):
        statements.refuse_construct(cx, node)
    first = expressions.evaluate(cx, node.generators[0].iter)
    if isinstance(node, ast.GeneratorExp) and not cx.in_library:
        source = first if type(first) is Generator else sequences.iterable(cx, first)
        return Generator(node, cx.frame, source)
    results = list(generate(cx, node, cx.frame, first))
    if isinstance(node, ast.DictComp):
        return expressions.table(cx, results)
    return constants.bounded(cx, (List if isinstance(node, ast.ListComp) else tuple)(results))


def generate(cx: Context, node: Comprehension, scope: Frame, first: Any) -> Iterator[Any]:
    """The items, each evaluated when it is asked for."""
    frame = Frame("<comprehension>", scope.file, node, cx.frame)
    frame.enclosing, frame.position = scope, scope.position
    items = _rounds(cx, node, node.generators, first)
    while True:
        outer, cx.frame = cx.frame, frame
        try:
            item = next(items, ABSENT)
        finally:
            cx.frame = outer
        if item is ABSENT:
            return
        yield item


def _rounds(
    cx: Context, node: Comprehension, clauses: list[ast.comprehension], iterable: Any
) -> Iterator[Any]:
    clause, *inner = clauses
    for item in sequences.each(cx, iterable):
        statements.assign(cx, clause.target, item)
        cx.step()
        if not all(_constant_filter(cx, test) for test in clause.ifs):
            continue
        if inner:
            yield from _rounds(cx, node, inner, expressions.evaluate(cx, inner[0].iter))
        elif isinstance(node, ast.DictComp):
            yield expressions.evaluate(cx, node.key), expressions.evaluate(cx, node.value)
        else:
            yield expressions.evaluate(cx, node.elt)


def _constant_filter(cx: Context, test: ast.expr) -> bool:
    keeps = operators.condition(cx, test)
    if not isinstance(keeps, bool):
        message = "the filter of a comprehension must be known at compile time"
        cx.fail("E0207", message, "write a `for` loop with an `if`", node=test)
    return keeps
