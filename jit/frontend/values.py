"""What an expression can evaluate to.

A constant is the Python object itself, and a run-time scalar is an `ir.Value`. The classes here
are the rest. Any of them may hold run-time scalars, which `parts` and `rebuild` reach.
"""

import ast
from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from ttc.chips.formats import Layout, as_format
from ttc.ir import nodes as ir
from ttc.ir.interface import Constant
from ttc.lang import scalars

if TYPE_CHECKING:
    from ttc.frontend.evaluator.frames import Frame
    from ttc.frontend.sources import SourceFile

SCALAR_TYPES: dict[object, ir.Type] = {
    bool: ir.BOOL,
    int: ir.INT,
    float: ir.FLOAT,
    scalars.i32: ir.INT,
    scalars.i64: ir.I64,
    scalars.u8: ir.U8,
    scalars.u16: ir.U16,
    scalars.u32: ir.U32,
    scalars.u64: ir.U64,
}


class List(tuple[Any, ...]):
    """A list. Nothing may change one, so it is a tuple that remembers its spelling."""

    def __repr__(self) -> str:
        return repr(list(self))


class Function:
    """A `def` or a `lambda`, with the frame that it closes over."""

    def __init__(
        self, node: ast.FunctionDef | ast.Lambda, file: "SourceFile", scope: "Frame | None"
    ) -> None:
        self.node = node
        self.name = node.name if isinstance(node, ast.FunctionDef) else "<lambda>"
        self.positional = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
        keyword_only = [each.arg for each in node.args.kwonlyargs]
        self.by_keyword = [*self.positional[len(node.args.posonlyargs) :], *keyword_only]
        self.is_simple = not (node.args.kwonlyargs or node.args.vararg or node.args.kwarg)
        self.file = file
        self.scope = scope
        self.inline: bool | None = None
        self.annotations: dict[str, Any] | None = None
        self.owner: Class | None = None
        self.defaults: dict[str, Any] | None = None  # at top level they are evaluated on demand,
        self.position = 0  # as of this position in the module

    def copy(self) -> "Function":
        """A shallow copy."""
        other = object.__new__(Function)
        vars(other).update(vars(self))
        return other


class Class:
    """A class of the device library, whose instances are records."""

    def __init__(self, node: ast.ClassDef, file: "SourceFile", base: "Class | None") -> None:
        self.name = node.name
        self.file = file
        self.base = base
        self.is_tuple: bool = base.is_tuple if base else False  # it derives from NamedTuple
        self.fields: list[str] = list(base.fields) if base else []
        self.members: dict[str, Any] = dict(base.members) if base else {}

    def derives_from(self, other: object) -> bool:
        """As `issubclass`."""
        return self is other or (self.base is not None and self.base.derives_from(other))


_SERIALS = count()


class Record:
    """An instance of one of the library's classes."""

    __slots__ = ("cls", "fields", "form", "serial", "under_construction")

    def __init__(self, cls: Class, fields: dict[str, Any]) -> None:
        self.cls = cls
        self.fields = fields
        self.serial = next(_SERIALS)  # only to tell which of two was made first
        self.form: tuple[object, list[Any]] | None = None  # kept by `evaluator.forms`
        self.under_construction = 0  # while `__init__` runs: one more than the run-time depth

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.cls is other.cls and self.fields == other.fields

    def __hash__(self) -> int:
        return hash((self.cls, *self.fields))

    def __repr__(self) -> str:
        return f"{self.cls.name}({', '.join(f'{k}={v!r}' for k, v in self.fields.items())})"


class Method(NamedTuple):
    """A function that is bound to its `self`."""

    function: Any
    receiver: Any


class Pointer(NamedTuple):
    """A `Ptr[element]`."""

    element: ir.Type
    address: Any


class Range(NamedTuple):
    """A `range` whose bounds may be known only at run time."""

    start: Any
    stop: Any
    step: Any


class View(NamedTuple):
    """`enumerate`, `zip` or `reversed` of something; or, of the kind "dict", a dict's `keys()`."""

    kind: str
    sources: tuple[Any, ...]


class Generator(NamedTuple):
    """A generator expression, of which only the first iterable has been evaluated."""

    node: ast.GeneratorExp
    scope: "Frame"
    first: Any


class Unrolled(NamedTuple):
    """What `ttc.unroll` gives."""

    items: Any


class Text(NamedTuple):
    """An f-string with run-time values in it: strings, and (value, format spec) pairs."""

    pieces: tuple[Any, ...]


class Subscripted(NamedTuple):
    """A type with something in brackets: `Ptr[u32]`, `Const[int]`, `Tensor[bf16]`."""

    origin: Any
    arguments: tuple[Any, ...]


class Decorator(NamedTuple):
    """One of `ttc.lang.kernel`'s decorators, with the options that it was called with."""

    function: Any
    options: dict[str, Any]


class ZoneName(NamedTuple):
    """What `ttc.zone` gives, for a `with`."""

    name: str


class Charge(NamedTuple):
    """What `charged_to` gives, for a `with`."""

    frame: str


class Foreign(NamedTuple):
    """Something of a module that only the host can run, such as `os.getenv`."""

    name: str
    folder: Any = None  # of a relative import


class Poison(NamedTuple):
    """What a name holds when paths disagree about it. Only reading it is an error."""

    code: str
    reason: str  # completes "`x` ..."
    help: str


ABSENT = object()  # what a look-up gives for a name that is not there
SEQUENCES = (tuple, List)
FACT_PACKAGES = ("ttc.abi", "ttc.chips")  # CPython reads their values, and calls their functions
NUMBERS = (int, bool, float)
SCALARS = (*NUMBERS, ir.Value, ir.Literal)
_COMPOUNDS = frozenset((*SEQUENCES, Method, Pointer, Range, View, Unrolled, Text))


def parts(value: Any) -> Sequence[Any] | None:
    """What `value` is made of, or None if it is a leaf."""
    kind = type(value)
    if kind in _COMPOUNDS:
        return value  # type: ignore[no-any-return]
    if kind is Record:
        return tuple(value.fields.values())
    if kind is dict:
        return tuple(value.values())
    if kind is slice:
        return (value.start, value.stop, value.step)
    return None


def rebuild(like: Any, new_parts: Sequence[Any]) -> Any:
    """A value of the same form as `like`, made of other parts."""
    kind = type(like)
    if kind is Record:
        return Record(like.cls, dict(zip(like.fields, new_parts, strict=True)))
    if kind is dict:
        return dict(zip(like, new_parts, strict=True))
    return kind(new_parts) if kind in SEQUENCES else kind(*new_parts)


def form(value: Any) -> object:
    """Equal for two compound values that differ only in their parts."""
    kind = type(value)
    if kind is dict:
        return (kind, *map(identity, value))
    return (value.cls, *value.fields) if kind is Record else kind


def leaves(value: Any) -> Iterator[Any]:
    """All that `value` is made of, however deep. An expression of lanes counts as one leaf."""
    pending = [value]
    for each in pending:
        inner = None if is_lanes(each) else parts(each)
        if inner is None:
            yield each
        else:
            pending += inner


def identity(leaf: Any) -> object:
    """Equal for two leaves that mean the same: unlike `==`, it tells 1 from 1.0 and from True."""
    kind = type(leaf)
    if kind is float:
        return (kind, repr(leaf))
    try:
        hash(leaf)
    except TypeError:
        return ByIdentity(leaf)
    return (kind, leaf)


class ByIdentity:
    """A key that is equal only to a key for the very same object."""

    def __init__(self, held: object) -> None:
        self.held = held

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByIdentity) and self.held is other.held

    def __hash__(self) -> int:
        return id(self.held)


def is_constant(value: Any) -> bool:
    """Whether all of `value` is known at compile time."""
    if type(value) is ir.Value:
        return False
    inner = parts(value)
    return inner is None or all(map(is_constant, inner))


def is_lanes(value: Any) -> bool:
    """Whether it is an expression for the vector unit, whose parts are shared: do not walk it."""
    return type(value) is Record and "__lanes__" in value.fields


def is_iterator(value: Any) -> bool:
    """Whether Python would use it up by going through it."""
    return type(value) is Generator or (type(value) is View and value.kind != "dict")


def is_block(value: Any) -> bool:
    """Whether it is a block, or an expression of blocks."""
    return is_stored_block(value) or is_computed_block(value)


def is_stored_block(value: Any) -> bool:
    """Whether it is a block in L1."""
    return type(value) is Record and "__block__" in value.cls.members


def is_computed_block(value: Any) -> bool:
    """Whether it is an expression of blocks that has yet to be stored."""
    return type(value) is Record and "__operation__" in value.fields


def is_plain(value: Any) -> bool:
    """Whether `value` is constant data that means under CPython what it means in a kernel."""
    kind = type(value)
    if kind in SEQUENCES:
        return all(map(is_plain, value))
    if kind is dict:
        return all(map(is_plain, value.values()))
    return value is None or kind in (*NUMBERS, str) or kind.__module__.startswith(FACT_PACKAGES)


def as_data(value: Any) -> Constant:
    """A constant as it stands in JSON."""
    if type(value) in SEQUENCES:
        return tuple(map(as_data, value))
    if named := (value if isinstance(value, Layout) else as_format(value)):
        return named.name
    return value.number if type(value) is ir.Literal else value


def describe(value: Any) -> str:
    """The kind of a value, for an error message: "a run-time `u32`", "a `Tensor`"."""
    match value:
        case ir.Value():
            return f"a run-time `{value.type.name}`"
        case ir.Literal():
            name = value.type.name
        case None:
            return "`None`"
        case Record() if is_computed_block(value):
            return "a block expression"
        case Record():
            name = value.cls.name
        case Class():
            return f"the class `{value.name}`"
        case type():
            return f"the type `{value.__name__}`"
        case Function():
            return f"the function `{value.name}`"
        case Foreign():
            return f"the host's `{value.name}`"
        case Pointer():
            name = f"Ptr[{value.element.name}]"
        case _:
            name = _KIND_NAMES.get(type(value).__name__, type(value).__name__)
    return f"{'an' if name[0] in 'aeioAEIO' else 'a'} `{name}`"


_KIND_NAMES = {
    "Storage": "array",
    "List": "list",
    "Range": "range",
    "Text": "str",
    "View": "iterator",
    "Generator": "generator",
    "Unrolled": "ttc.unroll",
    "ZoneName": "ttc.zone",
    "Method": "method",
    "SourceFile": "module",
    "Subscripted": "type",
    "builtin_function_or_method": "function",
}
