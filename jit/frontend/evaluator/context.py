"""The state of one evaluation: the stack of frames, and the IR written so far.

State is grouped by how long it lasts, and is set aside and restored only as whole objects:

    Shared     one kernel            Code     one IR function
    Context    one RISC              Frame    one call, which may be expanded in its caller
    Mode       a `with` block        Nesting  one statement
"""

import ast
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from ttc.diagnostics import Diagnostic, Error, Label
from ttc.frontend.bindings import AFTER_EVERYTHING
from ttc.frontend.shrinking import Candidate, Shrinking
from ttc.frontend.sources import SourceFile, Sources
from ttc.frontend.values import Function, Poison, Record
from ttc.ir import limits
from ttc.ir import nodes as ir
from ttc.ir.interface import Buffer, Definition, Print, SourceWarning
from ttc.lang.intrinsics import Target
from ttc.options.compiling import CompileOptions

if TYPE_CHECKING:
    from ttc.frontend.evaluator.phi import Join


class PathTerminated(Exception):
    """The path being evaluated has ended: it returned, broke out, or never goes on."""


class NotConstant(Exception):
    """An attempt to fold met something that has to happen at run time."""


_VANISHES = Poison(
    "E0202",
    "is assigned in a `print` or an `assert`, which leave no code unless switched on",
    "assign it on a line of its own",
)


class Question(NamedTuple):
    """Something that the library has asked of the compiler."""

    handler: Callable[..., Any]
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    answer: Any


class Cleanup(NamedTuple):
    """An open `with` block."""

    manager: Any
    leave: Callable[[], object]


class ArrayUse(NamedTuple):
    """A thread's first read, or first write, of an array."""

    thread: str
    writes: bool
    file: SourceFile
    node: ast.AST


class Overwrite(NamedTuple):
    """A store into a block, and what becomes of the expressions that read the block."""

    overlaps: Callable[[Record], bool]
    outcome: Poison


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


class Frame:
    """One call of a function, or the top level of a module."""

    # Most frames leave these as they are, and making a frame is a large part of a call.
    function: Function | None = None
    enclosing: "Frame | None" = None
    position = AFTER_EVERYTHING  # how much of the module has run
    caller_site: ir.DebugLoc | None = None
    copy = 0  # of the unrolled loop's body that is being evaluated
    assigning: tuple[ast.expr, ast.expr] | None = None  # a target, and its value
    returns: "Join | None" = None
    nesting = Nesting()

    def __init__(self, name: str, file: SourceFile, node: ast.AST, caller: "Frame | None") -> None:
        self.name = name
        self.file = file
        self.node = node  # what is being evaluated
        self.caller = caller
        self.depth: int = caller.depth + 1 if caller else 0
        self.is_root = caller is None  # of an IR function, where inline chains end
        self.names: dict[str, Any] = {}
        # What other names have been found to mean, and attributes of those, by their nodes.
        self.names_met: dict[Any, Any] = {}

    def site(self) -> ir.DebugLoc:
        """Where the code is that is being evaluated."""
        if self.caller_site is None and self.caller and not self.is_root:
            self.caller_site = self.caller.site()
        file, line = self.file.name, getattr(self.node, "lineno", 0)
        site = tuple.__new__(ir.DebugLoc, (self.name, file, line, self.copy, self.caller_site))
        charge = self.nesting.charge
        return ir.DebugLoc(charge, file, line, 0, site) if charge else site

    def stack(self) -> Iterator["Frame"]:
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.caller


class Shared:
    """What the five RISCs of one kernel have in common."""

    def __init__(self, sources: Sources | None, options: CompileOptions) -> None:
        self.sources = sources
        self.options = options
        self.buffers: list[Buffer] = []
        self.claim_sites: dict[tuple[int, str], tuple[SourceFile, ast.AST]] = {}
        self.exclusive: dict[str, tuple[str | None, SourceFile, ast.AST]] = {}  # its first thread
        self.array_uses: dict[int, list[ArrayUse]] = {}  # by `Context.common_arrays`' numbers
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
        self.questions: list[Question] = []  # for `memo`, as is the next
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


class Filling(NamedTuple):
    """How surely a buffer has been filled."""

    conditions: Conditions  # around the `if` that fills it on one side only
    line: int = 0  # of that `if`; 0 if it is filled on every path


class Contents:
    """What the compute thread has put in its buffers so far, by their names."""

    def __init__(self) -> None:
        self.fills: list[str] = []  # on any path
        self.filled: dict[str, Filling] = {}  # on this path
        self.conditions: Conditions = ()
        self.reserved_under: dict[str, Conditions] = {}
        self.local_reads: dict[str, tuple[SourceFile, ast.AST]] = {}  # the first of each `Local`


class Context:
    """The evaluation of one RISC's code."""

    def __init__(self, shared: Shared, target: Target, frame: Frame) -> None:
        self.shared = shared
        self.target = target
        self.target_key = repr((target.abi.name, *target[1:]))  # a string keeps its hash
        self.kept_loops: frozenset[Candidate] = frozenset()  # to stay loops, even with one round
        self.budget = Budget()

        self.frame = frame
        self.code = Code([])
        self.mode = Mode()

        # What the kernel's body has declared.
        self.threads: dict[str, tuple[Function, dict[str, Any]]] = {}
        self.thread: str | None = None  # the one being evaluated
        self.declarations = 0
        self.common_arrays: dict[ir.Storage, int] = {}  # made outside the threads, in order

        # The module so far.
        self.functions: list[ir.Function] = []
        self.specialisations: dict[object, Any] = {}
        self.library_names: dict[tuple[str, str], Any] = {}  # that the compiler has asked for
        self.storage: dict[object, ir.Storage] = {}
        self.initial_state: dict[str, ir.Function] = {}
        self.labels = 0  # depends on what this process has folded before, so reaches no output
        self.unrolled_rounds = 0

        # What is noted on the way, for diagnostics and fixes.
        self.overwrites: list[Overwrite] = []
        self.local_reads: dict[str, tuple[SourceFile, ast.AST]] = {}  # the first of each `Local`
        self.filled_locals: set[str] = set()  # by a store that does not depend on what was there
        self.notes: dict[object, Any] = {}  # the library's and the planners' own, for warnings
        self.contents = Contents()
        self.shrinking = Shrinking()

    @property
    def in_library(self) -> bool:
        return self.frame.file.library

    @property
    def site(self) -> ir.DebugLoc:
        return self.frame.site()

    @property
    def is_conditional(self) -> bool:
        """Whether only run time can tell if this point is reached."""
        return self.code.run_time_depth > 0 or any(join.arrivals for join in self.code.open_joins)

    def entered(self) -> tuple[Record, ...]:
        """The library's managers of the `with` blocks around this point, outermost first."""
        cleanups: tuple[Cleanup, ...] = ()
        frame: Frame | None = self.frame
        while frame:
            cleanups, frame = frame.nesting.cleanups + cleanups, frame.caller
        return tuple([each.manager for each in cleanups if type(each.manager) is Record])

    def user_frame(self) -> Frame:
        """The innermost frame outside the library; in firmware, the innermost of all."""
        return next((frame for frame in self.frame.stack() if not frame.file.library), self.frame)

    def user_line(self) -> tuple[str, int]:
        frame = self.user_frame()
        return frame.file.name, getattr(frame.node, "lineno", 0)

    def variable_name(self, otherwise: str) -> str:
        """What the user calls the thing being made or indexed, for symbols and reports."""
        indexed = self.user_frame().node
        if isinstance(indexed, ast.Subscript) and isinstance(indexed.value, ast.Name):
            return indexed.value.id
        for frame in self.frame.stack():
            if frame.assigning and not frame.file.library:
                target, value = frame.assigning
                if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                    pairs = zip(target.elts, value.elts, strict=False)
                    target = next((name for name, part in pairs if part is frame.node), target)
                return target.id if isinstance(target, ast.Name) else otherwise
        return otherwise

    def step(self, count: int = 1) -> None:
        if self.budget.expressions < 0:
            message = f"this evaluates more than the limit of {limits.EXPRESSIONS:,} expressions"
            self.fail("E0103", message, "compute what does not change once, before the loop")
        self.budget.steps -= count
        if self.budget.steps < 0:
            limit = limits.FOLDING_STEPS if self.mode.folding else limits.STEPS
            self.fail(
                "E0103",
                f"evaluating this takes more than the limit of {limit:,} steps",
                "leave long loops to run time: `range` stays a loop, and `ttc.unroll` does not",
            )

    def ask(self, handler: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """Call a handler that emits nothing, and whose answer a recorded call must get again."""
        answer = handler(self, *arguments, **keywords)
        self.code.questions.append(Question(handler, (arguments, keywords), answer))
        return answer

    def not_while_folding(self) -> None:
        if self.mode.folding:
            raise NotConstant

    def emit(self, statement: ir.Statement) -> None:
        if self.mode.folding:
            raise NotConstant
        self.code.block.append(statement)
        self.budget.operations -= 1
        if self.budget.operations < 0:
            self.fail(
                "E0103",
                f"this core's code grows past the limit of {limits.OPERATIONS:,} operations",
                "use `range` in place of `ttc.unroll`, or `@ttc.func(inline=False)` on a helper",
            )

    def emit_effect(self, statement: ir.Statement) -> None:
        """Emit something that the world outside the RISC can notice."""
        if self.mode.in_kernel_body:
            self.only_in_thread("this")
        self.emit(statement)
        self.code.effects += 1

    def only_in_thread(self, what: str) -> None:
        if self.mode.in_kernel_body and not any(each.nesting.charge for each in self.frame.stack()):
            self.fail(
                "E0115",
                f"{what} has an effect, but stands outside the kernel's threads",
                "move it into a function marked `@ttc.reader`, `@ttc.compute` or `@ttc.writer`",
            )

    def compute(
        self, operation: str, type: ir.Type, *operands: ir.Operand, non_negative: bool = False
    ) -> ir.Value:
        result = ir.Value(type, non_negative)
        self.emit(tuple.__new__(ir.Op, (self.frame.site(), result, operation, operands)))
        return result

    def nested(self, fill: Callable[[], object]) -> ir.Block:
        """The code that `fill` writes on a path of its own, with its own copy of the names."""
        frame, code = self.frame, self.code
        outer, names, node, nesting = code.block, frame.names, frame.node, frame.nesting
        block: ir.Block = []
        code.block, frame.names = block, dict(names)
        code.run_time_depth += 1
        try:
            fill()
        except PathTerminated:
            pass
        finally:
            self.frame, code.block = frame, outer
            frame.names, frame.node, frame.nesting = names, node, nesting
            code.run_time_depth -= 1
        return block

    def check_only(self, fill: Callable[[], object]) -> None:
        """Evaluate code that is switched off, for its errors alone."""
        frame, before, effects = self.frame, self.frame.names, self.code.effects

        def check() -> None:
            fill()
            for name, value in frame.names.items():
                if value is not before.get(name):
                    before[name] = value if type(value) is Poison else _VANISHES

        with self.in_mode(folding=False):
            self.nested(check)
        self.code.effects = effects

    @contextmanager
    def in_mode(self, **changes: bool) -> Iterator[None]:
        """Evaluate with these fields of the `Mode` changed."""
        outer, self.mode = self.mode, self.mode._replace(**changes)
        try:
            yield
        finally:
            self.mode = outer

    @contextmanager
    def folding(self, **changes: bool) -> Iterator[None]:
        """Compute one constant, within the steps that one may take."""
        set_aside = max(0, self.budget.steps - limits.FOLDING_STEPS)
        self.budget.steps -= set_aside
        try:
            with self.in_mode(folding=True, **changes):
                yield
        finally:
            self.budget.steps += set_aside

    @contextmanager
    def charged_to(self, name: str) -> Iterator[None]:
        """Put the code that is written meanwhile under this frame of `ir.linkage`."""
        frame = self.frame
        outer, frame.nesting = frame.nesting, frame.nesting._replace(charge=name)
        try:
            yield
        finally:
            frame.nesting = outer

    @contextmanager
    def entering(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    def warn(self, code: str, message: str, help: str | None = None) -> None:
        """Warn of the user's innermost line: once, however often and for whichever RISC."""
        frame, key = self.user_frame(), (code, *self.user_line())
        if key not in self.shared.warnings:
            at = frame.file.span(frame.node)
            self.shared.warnings[key] = SourceWarning(
                code, message, help, frame.file.name, at.line, at.column, at.width
            )

    def fail(
        self,
        code: str,
        message: str,
        help: str | None = None,
        *,
        node: ast.AST | None = None,
        related: tuple[Label, ...] = (),
        deliberate: bool = False,
    ) -> NoReturn:
        """Raise an error at the user's innermost line, with the calls that led there."""
        innermost = self.frame
        if node is not None:
            innermost.node = node
        frames = [frame for frame in innermost.stack() if not frame.file.library]
        frames = frames or list(innermost.stack())
        notes = []
        if frames[0] is not innermost and not deliberate:
            at = f"{innermost.file.name}:{getattr(innermost.node, 'lineno', 0)}"
            notes.append(f"found inside `{innermost.name}` ({at}), with what this line gave it")
        chain = [
            Label(caller.file.span(caller.node), _reached_from(callee))
            for callee, caller in pairwise(frames)
            if callee.name != caller.name and not isinstance(caller.node, ast.FunctionDef)
        ]
        span = frames[0].file.span(frames[0].node)
        raise Error(Diagnostic(code, message, span, help, tuple(notes), (*related, *chain[:8])))


def _reached_from(frame: Frame) -> str:
    return "needed here" if frame.name == "<module>" else f"`{frame.name}` is called here"
