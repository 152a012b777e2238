"""The state of one evaluation: the stack of frames, and the IR written so far.

State is grouped by how long it lasts, and is set aside and restored only as whole objects:

    Shared     one kernel            Code     one IR function
    Context    one RISC              Frame    one call, which may be expanded in its caller
    Mode       a `with` block        Nesting  one statement
"""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

from ttc.diagnostics import Diagnostic, Error, Label
from ttc.frontend.evaluator.frames import Cleanup, Frame
from ttc.frontend.evaluator.state import Budget, Code, Contents, Mode, Note, Question, Shared
from ttc.frontend.shrinking import Candidate, Shrinking
from ttc.frontend.values import Function, Poison, Record
from ttc.ir import limits
from ttc.ir import nodes as ir
from ttc.ir.interface import Array, SourceWarning
from ttc.lang.intrinsics import Target


class PathTerminated(Exception):
    """The path being evaluated has ended: it returned, broke out, or never goes on."""


class NotConstant(Exception):
    """An attempt to fold met something that has to happen at run time."""


_VANISHES = Poison(
    "E0202",
    "is assigned in a `print` or an `assert`, which leave no code unless switched on",
    "assign it on a line of its own",
)


class Overwrite(NamedTuple):
    """A store into a block, and what becomes of the expressions that read the block."""

    overlaps: Callable[["Context", Record], bool]
    outcome: Poison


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
        self.unrolled_rounds = 0

        # What is noted on the way, for diagnostics and fixes.
        self.overwrites: list[Overwrite] = []
        self.notes: dict[object, Any] = {}  # the library's and the planners' own, for warnings
        self.contents = Contents()
        self.shrinking = Shrinking()

    @property
    def in_library(self) -> bool:
        """Whether the code being evaluated is ttc's own."""
        return self.frame.file.library

    @property
    def site(self) -> ir.DebugLoc:
        """The location to give to what is emitted now."""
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
        """The file and the line of the user's code that led here."""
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

    def new_array(self, kind: Any, element: ir.Type, length: int, *initial: int) -> ir.Storage:
        """An "array" or a "table", under the user's name for it and noted with its line."""
        name = self.variable_name(kind)
        self.shared.arrays[Array(name, length * element.bits // 8, *self.user_line())] = None
        self.code.unrepeatable += 1
        return ir.Storage(name, kind, element, length, initial)

    def step(self, count: int = 1) -> None:
        """Count work against the budget, and fail once that is spent."""
        if self.budget.expressions < 0:
            message = f"this evaluates more than the limit of {limits.EXPRESSIONS:,} expressions"
            self.fail("E0103", message, "move what is the same in every round out of the loop")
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

    def note(self, handler: Callable[..., Any], /, *arguments: Any) -> None:
        """Call a handler that makes no code and gives nothing. A recorded call does so again."""
        code = self.code
        asked, unrepeatable = len(code.questions), code.unrepeatable
        with self.budget.apart():
            handler(self, *arguments)
        del code.questions[asked:]
        code.unrepeatable = unrepeatable
        code.notes.append(Note(handler, arguments))

    def not_while_folding(self) -> None:
        """Give up folding a call, since it needs what only a real evaluation has."""
        if self.mode.folding:
            raise NotConstant

    def emit(self, statement: ir.Statement) -> None:
        """Append a statement to the current block."""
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
        """Refuse `what`, which has an effect, in the kernel's own body."""
        if not self.mode.in_kernel_body:
            return
        self.code.unrepeatable += 1  # it depends on the calls around this one
        if not any(each.nesting.charge for each in self.frame.stack()):
            self.fail(
                "E0115",
                f"{what} has an effect, but stands outside the kernel's threads",
                "move it into a function marked `@ttc.reader`, `@ttc.compute` or `@ttc.writer`",
            )

    def compute(
        self, operation: str, type: ir.Type, *operands: ir.Operand, non_negative: bool = False
    ) -> ir.Value:
        """Emit an operation, and give its result."""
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
    def folding(self, in_kernel_body: bool) -> Iterator[None]:
        """Compute one constant, within the steps that one may take."""
        set_aside = max(0, self.budget.steps - limits.FOLDING_STEPS)
        self.budget.steps -= set_aside
        outer = self.mode
        self.mode = Mode(in_kernel_body, True, outer.builds_lanes, outer.generalising)
        try:
            yield
        finally:
            self.mode = outer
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
        """Make `frame` the current one for the length of a `with`."""
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    def warn(self, code: str, message: str, help: str | None = None) -> None:
        """Warn of the user's innermost line: once, however often and for whichever RISC."""
        self.code.unrepeatable += 1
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
