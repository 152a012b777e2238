"""The parts of a `Context`, each with a lifetime of its own."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from ttc.frontend.sources import SourceFile, Sources
from ttc.ir import limits
from ttc.ir import nodes as ir
from ttc.ir.interface import Array, Buffer, Definition, Print, SourceWarning
from ttc.options.compiling import CompileOptions

if TYPE_CHECKING:
    from ttc.frontend.evaluator.phi import Join


class Question(NamedTuple):
    """Something that the library has asked of the compiler."""

    handler: Callable[..., Any]
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    answer: Any


class Note(NamedTuple):
    """Something that the library has told the compiler, for the sake of diagnostics."""

    handler: Callable[..., Any]
    arguments: tuple[Any, ...]


class ArrayUse(NamedTuple):
    """A thread's first read, or first write, of an array."""

    thread: str
    writes: bool
    file: SourceFile
    node: ast.AST


class Shared:
    """What the five RISCs of one kernel have in common."""

    def __init__(self, sources: Sources | None, options: CompileOptions) -> None:
        self.sources = sources
        self.options = options
        self.buffers: list[Buffer] = []
        self.claim_sites: dict[tuple[int, str], tuple[SourceFile, ast.AST]] = {}
        self.exclusive: dict[str, tuple[str | None, SourceFile, ast.AST]] = {}  # its first thread
        self.array_uses: dict[int, list[ArrayUse]] = {}  # by `Context.common_arrays`' numbers
        self.arrays: dict[Array, None] = {}
        self.prints: dict[Print, int] = {}
        self.consts: dict[str, Any] = {}
        self.parameters: tuple[tuple[str, int], ...] = ()
        self.written_arguments: set[int] = set()
        self.raw_access: set[tuple[str, int | None]] = set()  # see the intrinsic of that name
        self.thread_defaults: dict[str, Any] = {}  # what the library chose for an option not given
        self.definitions: dict[tuple[str, str, bool], Definition] = {}
        self.warnings: dict[tuple[str, str, int], SourceWarning] = {}
        self.user_values: dict[object, Any] = {}
        self.folded_calls: dict[object, Any] = {}

    def needs_padding(self, offset: int) -> bool:
        """Whether the kernel finds this tensor's pages by itself, or may write to them so."""
        may_write = {("pages", offset), ("write", None)} <= self.raw_access
        return may_write or ("base", offset) in self.raw_access


class Code:
    """The IR function that is being written."""

    def __init__(self, body: ir.Block) -> None:
        self.block = body  # where the next statement goes
        self.open_joins: list[Join] = []
        self.run_time_depth = 0  # of the run-time branches and loops around this point
        self.effects = 0  # counts what a zone would call work
        self.questions: list[Question] = []  # for `memo`, as are the next two
        self.notes: list[Note] = []
        self.unrepeatable = 0  # counts what else has depended on this build, or changed it
        # Loop variables that began as plain constants, and how to give one another type.
        self.guessed_types: dict[ir.Value, Callable[[ir.Type], None]] = {}


class Mode(NamedTuple):
    """The rules under which code is being evaluated."""

    in_kernel_body: bool = False  # outside the threads, where nothing may have an effect
    folding: bool = False  # loops run now, and nothing may be left for run time
    builds_lanes: bool = False  # a function of the SFPU's lanes is open
    generalising: bool = False  # a user's helper is being given its constants at run time


class Budget:
    """What is left of the limits on one RISC's evaluation."""

    def __init__(self) -> None:
        self.steps = limits.STEPS
        self.expressions = limits.EXPRESSIONS
        self.operations = limits.OPERATIONS
        self._apart = (0, 0)

    def spend(self, steps: int, expressions: int, operations: int) -> None:
        """Take what an evaluation would have taken that has been saved."""
        self.steps -= steps
        self.expressions -= expressions
        self.operations -= operations

    def own(self) -> tuple[int, int]:
        """The steps and expressions that would be left, were it not for what is spent `apart`."""
        return self.steps + self._apart[0], self.expressions + self._apart[1]

    @contextmanager
    def apart(self) -> Iterator[None]:
        """For work that only the first of many callers causes."""
        steps, expressions = self.own()
        try:
            yield
        finally:
            self._apart = steps - self.steps, expressions - self.expressions


Conditions = tuple[tuple[ast.If, bool], ...]
"""Open `if`s that only run time decides, each with whether it may vary within one launch."""


class Fill(NamedTuple):
    """Tiles of a buffer. Where only run time knows which, they are taken to be all."""

    name: str
    rows: range
    columns: range


class Filling(NamedTuple):
    """How surely a buffer has been filled."""

    conditions: Conditions  # around the `if` that fills it on one side only
    line: int = 0  # of that `if`; 0 if it is filled on every path


class Contents:
    """What the compute thread has put in its buffers so far, by their names."""

    def __init__(self) -> None:
        self.fills: list[Fill] = []  # on any path
        self.parts: dict[str, set[Fill]] = {}  # those of each buffer, since it was reserved
        self.filled: dict[str, Filling] = {}  # on this path
        self.conditions: Conditions = ()
        self.reserved_under: dict[str, Conditions] = {}
        self.local_reads: dict[str, tuple[SourceFile, ast.AST]] = {}  # the first of each `Local`
