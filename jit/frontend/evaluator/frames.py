"""The stack of calls that is being evaluated, and what is open in each."""

import ast
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ttc.frontend.bindings import AFTER_EVERYTHING
from ttc.frontend.sources import SourceFile
from ttc.frontend.values import Function
from ttc.ir import nodes as ir

if TYPE_CHECKING:
    from ttc.frontend.evaluator.phi import Join


class Cleanup(NamedTuple):
    """An open `with` block."""

    manager: Any
    leave: Callable[[], object]


class OpenLoop(NamedTuple):
    """A `for` or a `while` whose body is being evaluated."""

    finished: "Join"  # where `break` goes
    next_round: "Join"
    counters: Collection[str]  # the names in a `for`'s target
    assigned: Collection[str]


class Nesting(NamedTuple):
    """The statements of a function that are open around the point being evaluated."""

    loops: tuple[OpenLoop, ...] = ()
    cleanups: tuple[Cleanup, ...] = ()
    charge: str | None = None  # a frame of `ir.linkage` that the code now goes under


_NOTHING_OPEN = Nesting()


class Frame:
    """One call of a function, or the top level of a module."""

    __slots__ = (
        *("assigning", "caller", "caller_site", "copy", "depth", "enclosing", "file", "function"),
        *("is_root", "name", "names", "names_met", "nesting", "node", "position", "returns"),
    )

    def __init__(self, name: str, file: SourceFile, node: ast.AST, caller: "Frame | None") -> None:
        self.name = name
        self.file = file
        self.node = node  # what is being evaluated
        self.function: Function | None = None
        self.enclosing: Frame | None = None
        self.position = AFTER_EVERYTHING  # how much of the module has run

        self.caller = caller
        self.caller_site: ir.DebugLoc | None = None
        self.depth: int = caller.depth + 1 if caller else 0
        self.is_root = caller is None  # of an IR function, where inline chains end
        self.returns: Join | None = None

        self.names: dict[str, Any] = {}
        # What other names have been found to mean, and attributes of those, by their nodes.
        self.names_met: dict[Any, Any] = {}
        self.nesting = _NOTHING_OPEN
        self.copy = 0  # of the unrolled loop's body that is being evaluated
        self.assigning: tuple[ast.expr, ast.expr] | None = None  # a target, and its value

    def site(self) -> ir.DebugLoc:
        """Where the code is that is being evaluated."""
        if self.caller_site is None and self.caller and not self.is_root:
            self.caller_site = self.caller.site()
        file, line = self.file.name, getattr(self.node, "lineno", 0)
        site = tuple.__new__(ir.DebugLoc, (self.name, file, line, self.copy, self.caller_site))
        charge = self.nesting.charge
        return ir.DebugLoc(charge, file, line, 0, site) if charge else site

    def stack(self) -> Iterator["Frame"]:
        """This frame and then its callers."""
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.caller
