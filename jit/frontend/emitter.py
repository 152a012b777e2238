"""How a planner written in ordinary Python, such as the one for blocks, writes device code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from ttc.frontend import library
from ttc.frontend.evaluator import calls, integers, loops, operators, phi
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import Range, Record
from ttc.lang.planning import BlockRef


class Emitter:
    """The evaluator, at the point where the library handed over to a planner."""

    def __init__(self, cx: Context) -> None:
        cx.not_while_folding()
        self.cx = cx
        self.target = cx.target

    def resolve(self, routine: library.Routine) -> Any:
        """The library's function, as a value."""
        return library.resolve(self.cx, routine)

    def run(self, routine: library.Routine, /, *arguments: Any) -> Any:
        """Emit a call of the library's function."""
        return self.call(self.resolve(routine), *arguments)

    def block_ref(self, block: Record) -> BlockRef:
        """What the library tells of a block."""
        return library.block_ref(self.cx, block)

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Emit a call of any function."""
        return calls.call(self.cx, function, list(arguments), keywords)

    def binary(self, symbol: str, a: Any, b: Any) -> Any:
        """Emit an operator or a comparison."""
        operate = operators.binary if symbol in integers.ARITHMETIC else operators.compare
        return operate(self.cx, symbol, a, b)

    def loop(self, bounds: Any, body: Callable[[Any], object]) -> None:
        """Run `body` for each index of a `range`, or below a count. One round is no loop."""
        if not isinstance(bounds, range):
            loops.walk(self.cx, Range(0, bounds, 1), body, {})
        else:
            loops.walk(self.cx, Range(bounds.start, bounds.stop, bounds.step), body, {})

    def branch(self, condition: Any, then: Callable[[], None], other: Callable[[], None]) -> None:
        """Emit an `if`."""
        phi.branch(self.cx, operators.truth(self.cx, condition), then, other)

    def refuse(self, code: str, message: str, help: str | None = None) -> NoReturn:
        """Stop the build with an error at the user's line."""
        self.cx.fail(code, message, help, deliberate=True)
