"""The way into the evaluator, and what it needs of the interpreter."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ttc.frontend.evaluator.context import Context, Frame, Shared
from ttc.frontend.sources import SourceFile
from ttc.lang.intrinsics import Target
from ttc.support.recursion import deep_recursion

T = TypeVar("T")


@contextmanager
def evaluating(shared: Shared, target: Target, file: SourceFile) -> Iterator[Context]:
    """A context at the top of a file."""
    cx = Context(shared, target, Frame("<module>", file, file.tree, None))
    with deep_recursion():
        try:
            yield cx
        except RecursionError:
            cx.fail("E0103", "definitions depend on each other too deeply", "shorten the chain")


def with_roomy_stack(function: Callable[..., T], *arguments: object) -> T:
    """Call `function` where deep recursion is cheap.

    CPython keeps its frames in chunks of 16K, and maps and unmaps one each time that recursion
    crosses an edge: an eighth of the evaluator's time. A huge frame makes it take one large chunk.
    """
    return function(*arguments)


with_roomy_stack.__code__ = with_roomy_stack.__code__.replace(co_stacksize=1 << 16)
