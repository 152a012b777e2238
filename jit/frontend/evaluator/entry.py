"""The way into the evaluator, and what it needs of the interpreter."""

from collections.abc import Iterator
from contextlib import contextmanager

from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.frames import Frame
from ttc.frontend.evaluator.state import Shared
from ttc.frontend.sources import SourceFile
from ttc.lang.intrinsics import Target
from ttc.support.recursion import deep_recursion


@contextmanager
def evaluating(shared: Shared, target: Target, file: SourceFile) -> Iterator[Context]:
    """A context at the top of a file."""
    cx = Context(shared, target, Frame("<module>", file, file.tree, None))
    with deep_recursion():
        try:
            yield cx
        except RecursionError:
            cx.fail("E0103", "definitions depend on each other too deeply", "shorten the chain")
