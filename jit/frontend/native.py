"""How a planner written in ordinary Python, such as the one for blocks, writes device code."""

from collections.abc import Callable
from typing import Any, NoReturn

from ttc.frontend.evaluator import (
    access,
    calls,
    imports,
    integers,
    loops,
    operators,
    phi,
    stale_expressions,
)
from ttc.frontend.evaluator.builtin import decorators
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import Callback, Range, Record


class Emitter:
    """The evaluator, at the place where the library called `native`."""

    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self.target = cx.target

    def lookup(self, module: str, name: str) -> Any:
        return imports.library_name(self._cx, module, name)

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return calls.call(self._cx, function, list(arguments), keywords)

    def attribute(self, value: Any, name: str) -> Any:
        return access.attribute(self._cx, value, name)

    def method(self, value: Any, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return self.call(self.attribute(value, name), *arguments, **keywords)

    def binary(self, symbol: str, a: Any, b: Any) -> Any:
        operate = operators.binary if symbol in integers.ARITHMETIC else operators.compare
        return operate(self._cx, symbol, a, b)

    def loop(self, bounds: Any, body: Callable[[Any], object], unroll: bool = False) -> None:
        """Run `body` for each index of a `range`, or below a count. One round is no loop."""
        if not isinstance(bounds, range):
            loops.walk(self._cx, Range(0, bounds, 1), body, {})
        elif unroll:
            loops.walk(self._cx, tuple(bounds), body, {})
        else:
            loops.walk(self._cx, Range(bounds.start, bounds.stop, bounds.step), body, {})

    def when(self, condition: Any, then: Callable[[], object]) -> None:
        phi.branch(self._cx, operators.truth(self._cx, condition), then, lambda: None)

    def callback(self, function: Callable[..., Any]) -> Callback:
        """`function` as a value that library code can call."""
        return Callback(function)

    def note_local(self, name: str, *, is_filled: bool) -> None:
        """A store fills this `Local`, or else reads it."""
        cx, frame = self._cx, self._cx.user_frame()
        if is_filled:
            cx.filled_locals.add(name)
        else:
            cx.local_reads.setdefault(name, (frame.file, frame.node))

    def note_store(self, name: str, overlaps: Callable[[Record], bool]) -> None:
        stale_expressions.note_store(self._cx, name, overlaps)

    def thread_option(self, name: str, default: Any) -> Any:
        return decorators.thread_option(self._cx, name, default)

    def declared_formats(self) -> set[object]:
        """The names of the formats of the kernel's buffers."""
        return {buffer.facts.get("format") for buffer in self._cx.shared.buffers}

    def refuse(self, code: str, message: str, help: str | None = None) -> NoReturn:
        self._cx.fail(code, message, help, deliberate=True)
