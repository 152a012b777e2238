"""The structured IR: what is left of a kernel once everything constant has been evaluated.

Control flow is `If`, `Loop`, and `Break`, which jumps to the end of an enclosing `Scope`. A `Value`
is assigned once; what differs between paths goes through a `Variable`, which LLVM makes a phi.
"""

from collections.abc import Mapping
from typing import Literal as OneOf
from typing import NamedTuple, TypeAlias

from ttc.ir.linkage import Placeholder


class Type(NamedTuple):
    """The type of a scalar at run time."""

    name: str
    bits: int
    signed: bool
    provisional: bool = False  # the front end lets it give way to any type of 32 bits or more

    @property
    def lowest(self) -> int:
        """The least integer of this type."""
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        """The greatest integer of this type."""
        return (1 << self.bits - self.signed) - 1

    def holds(self, number: int) -> bool:
        """Whether `number` is in its range."""
        return (number + (self.signed << self.bits - 1)) >> self.bits == 0

    def wrap(self, number: int) -> int:
        """`number`, brought into its range as overflow would."""
        bias = self.signed << self.bits - 1
        return (number + bias) % (1 << self.bits) - bias


BOOL = Type("bool", 1, False)
U8 = Type("u8", 8, False)
U16 = Type("u16", 16, False)
INT = Type("int", 32, True)
U32 = Type("u32", 32, False)
I64 = Type("i64", 64, True)
U64 = Type("u64", 64, False)
FLOAT = Type("float", 32, False)  # held as its bits


class Value:
    """A scalar that is known only at run time."""

    __slots__ = ("non_negative", "shadow", "type")

    def __init__(self, type: Type, non_negative: bool = False) -> None:
        self.type = type
        self.shadow: Operand | None = None  # for `print` alone: see `evaluator.shadows`
        self.non_negative = non_negative or not type.signed  # which makes `//` and `%` cheap


class Literal(NamedTuple):
    """A constant that has a fixed-width type, such as `u32(1)`."""

    type: Type
    number: int


Operand: TypeAlias = Value | Literal


class Variable:
    """A slot of one function, which LLVM turns into a register."""

    __slots__ = ("non_negative", "shadow", "type")

    def __init__(self, type: Type, non_negative: bool = False) -> None:
        self.type = type
        self.shadow: Variable | None = None
        self.non_negative = non_negative


class Storage:
    """An array in the RISC's private RAM. Its kind is one of:

    "array", which starts zeroed; "table", which is constant; and "state", one element that is
    `initial` at the start and needs no RAM if a single function uses it.
    """

    __slots__ = ("element", "initial", "kind", "length", "name")

    def __init__(
        self,
        name: str,
        kind: OneOf["array", "table", "state"],
        element: Type,
        length: int,
        initial: tuple[int, ...] = (),
    ) -> None:
        self.name = name
        self.kind = kind
        self.element = element
        self.length = length
        self.initial = initial


class Element(NamedTuple):
    """One element of an array."""

    storage: Storage
    position: Operand


class DebugLoc(NamedTuple):
    """A line of a function, and the call that was expanded to get there."""

    function: str
    file: str
    line: int
    copy: int  # tells the rounds of an unrolled loop apart; 0 outside one
    caller: "DebugLoc | None"


class Op(NamedTuple):
    """An operation without effects, named as LLVM names it: "add", "icmp slt", "zext", "select"."""

    site: DebugLoc
    result: Value
    operation: str
    operands: tuple[Operand, ...]


class Load(NamedTuple):
    """A load from an address or an array happens as written, unless it is `fixed`."""

    site: DebugLoc
    result: Value
    source: Operand | Element | Variable
    fixed: bool = False


class Store(NamedTuple):
    """Writes to an address, an element or a variable."""

    site: DebugLoc
    target: Operand | Element | Variable
    value: Operand


class AddressOf(NamedTuple):
    """Gives the address of a symbol that the linker resolves."""

    site: DebugLoc
    result: Value
    symbol: str


class Call(NamedTuple):
    """Calls a function, or the code at an address."""

    site: DebugLoc
    results: tuple[Value, ...]
    callee: "Function | Operand"
    arguments: tuple[Operand, ...]


class RawInstruction(NamedTuple):
    """An instruction that LLVM cannot write, and that the linker puts in."""

    site: DebugLoc
    placeholder: Placeholder
    operand: Operand | None = None


class Barrier(NamedTuple):
    """Makes no code, but keeps its loop from being unrolled or removed."""

    site: DebugLoc


class Zone:
    """One `with ttc.zone(...)`. Whether a TRISC has work in it is known only at its end."""

    __slots__ = ("has_work",)

    def __init__(self) -> None:
        self.has_work = True


class ZoneMark(NamedTuple):
    """One end of a zone. The linker decides whether it takes any bytes."""

    site: DebugLoc
    placeholder: Placeholder
    zone: Zone


class Require(NamedTuple):
    """The engine state `key` must be as `set_up` leaves it. A pass removes these."""

    site: DebugLoc
    key: str
    set_up: "Function"


class Assume(NamedTuple):
    """The engine state `key` is now as `set_up` leaves it, or (None) unknown."""

    site: DebugLoc
    key: str
    set_up: "Function | None"


class If(NamedTuple):
    """Runs one of two blocks."""

    site: DebugLoc
    condition: Operand
    then: "Block"
    otherwise: "Block"


class Loop(NamedTuple):
    """Repeats its body until something leaves."""

    site: DebugLoc
    body: "Block"
    finite: bool


class Scope(NamedTuple):
    """A block that a `Break` with its label leaves."""

    label: int
    body: "Block"


class Break(NamedTuple):
    """Jumps to the end of the `Scope` with this label."""

    site: DebugLoc
    label: int
    moves: "Block"  # stores to the variables that are read after the scope


class Unreachable(NamedTuple):
    """Control never gets here."""

    site: DebugLoc


class Return(NamedTuple):
    """Leaves the function."""

    site: DebugLoc
    results: tuple[Operand, ...]


Statement: TypeAlias = (
    Op
    | Load
    | Store
    | AddressOf
    | Call
    | RawInstruction
    | Barrier
    | ZoneMark
    | Require
    | Assume
    | If
    | Loop
    | Scope
    | Break
    | Unreachable
    | Return
)
Block: TypeAlias = list[Statement]


class Function:
    """A function of the module, with its body."""

    __slots__ = ("body", "has_effects", "linkage", "name", "parameters", "results", "site")

    def __init__(
        self, name: str, site: DebugLoc, linkage: OneOf["exported", "shared", "inlinable"]
    ) -> None:
        self.name = name
        self.site = site
        self.linkage = linkage  # a "shared" function is never copied into its callers
        self.parameters: tuple[Value, ...] = ()
        self.results: tuple[Type, ...] = ()
        self.body: Block = []
        self.has_effects = False


class Module(NamedTuple):
    """One RISC's code: callees before their callers, and the entry last."""

    functions: tuple[Function, ...]
    initial_state: Mapping[str, Function] = {}  # of the engines, as `Assume` would say it
    shares_repeats: bool = False  # smaller and slower, and what is shared loses its lines


def blocks_of(statement: Statement) -> tuple[Block, ...]:
    """The blocks that stand directly in a statement."""
    if type(statement) is If:
        return (statement.then, statement.otherwise)
    if type(statement) is Scope or type(statement) is Loop:
        return (statement.body,)
    return (statement.moves,) if type(statement) is Break else ()


_NESTING = frozenset((If, Break, Loop, Scope))


def statements_in(block: Block) -> list[Statement]:
    """Every statement of a block, however deep, in no particular order."""
    found = list(block)
    for statement in found:
        if type(statement) in _NESTING:
            for inner in blocks_of(statement):
                found += inner
    return found
