"""What the front end tells the later stages about a kernel.

All but `Program.modules` is plain data, which survives a trip through JSON. This module is light
enough to import on a cache hit.
"""

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from ttc.ir.preconditions import Preconditions

if TYPE_CHECKING:
    from ttc.ir.nodes import Module

Constant: TypeAlias = "bool | int | float | str | tuple[Constant, ...] | None"
"""The value of a `Const` parameter. A format or a layout is its name, such as "bf16"."""


class KernelInfo(NamedTuple):
    """What is known of a kernel before any variant of it is compiled."""

    name: str
    line: int
    defaults: dict[str, Constant]  # of the `Const` parameters that have one
    const_types: dict[str, str]  # of them all, in order: "int", "Format", ...
    sweep: tuple[dict[str, Constant], ...]  # the variants, each naming only what it sets


class Parameter(NamedTuple):
    """A run-time argument. A scalar takes 4 bytes, or 8 if it has 64 bits, low word first."""

    name: str
    type: str  # "Tensor", "int", "u32", "float", "bool", ...
    offset: int  # in bytes, from the first argument
    size: int
    line: int
    format: str | None = None
    layout: str | None = None
    written: bool = False  # a tensor that the kernel writes to
    optional: bool = False  # a tensor for which a launch may give None, as words of zero
    needs_padding: bool = (
        False  # by its addresses the kernel could reach past a row-major one's end
    )
    default: bool | int | float | None = None  # of a number that a launch may leave out


CHANNEL = "channel"  # a kind of `Buffer`


class Buffer(NamedTuple):
    """A piece of L1 that the kernel takes on each worker, or if a channel, each Ethernet core."""

    kind: str  # as given to `declare`, or "library"
    number: int  # among those of its kind
    name: str
    address: int
    size: int
    file: str
    line: int
    facts: dict[str, Constant]
    claims: dict[str, tuple[str, str, int]]  # role -> thread, file and line of the first use


class Array(NamedTuple):
    """An array or a table in a RISC's private RAM."""

    name: str
    size: int
    file: str
    line: int


class PrintedValue(NamedTuple):
    """A run-time value in a `print`. It is shown as `format(value, spec)`."""

    type: str  # a scalar type, or the name of a record's class
    spec: str = ""
    details: tuple[Constant, ...] = ()


class Print(NamedTuple):
    """One `print`, whose text stays on the host. The parts include its `sep` and `end`."""

    parts: tuple[str | PrintedValue, ...]
    file: str
    line: int


class SourceWarning(NamedTuple):
    """Code that is legal and almost surely wrong. The file has its name in the ELFs."""

    code: str
    message: str
    help: str | None
    file: str
    line: int
    column: int
    width: int


class Interface(NamedTuple):
    """What a launch and a report need to know about one variant of a kernel."""

    name: str
    file: str
    line: int
    consts: dict[str, Constant]
    grid: tuple[int, int]
    parameters: tuple[Parameter, ...]
    argument_bytes: int
    buffers: tuple[Buffer, ...]  # by address, upward from `Abi.unreserved.start`
    threads: dict[str, str]  # a role, such as "reader" or "sender" -> the function's name
    thread_options: dict[str, Constant]
    prints: tuple[Print, ...]
    warnings: tuple[SourceWarning, ...] = ()
    preconditions: Preconditions = Preconditions()  # none under ttc's firmware, which can stop
    arrays: tuple[Array, ...] = ()
    channels: tuple[Buffer, ...] = ()  # in the L1 of both Ethernet cores, by address

    @property
    def has_ethernet_threads(self) -> bool:
        """Whether the kernel needs a mesh."""
        return "sender" in self.threads or "receiver" in self.threads


class Shrinkable(NamedTuple):
    """Source that stands more than once in a RISC's code, for --roll or --outline to undo."""

    option: Literal["roll", "outline"]
    name: str  # the helper's; empty for a loop
    file: str
    line: int
    core: str
    copies: int


class Definition(NamedTuple):
    """A top-level function or constant of the user's that the kernel reaches."""

    file: str
    name: str
    is_function: bool
    text: str  # a constant's `repr`, or a function's syntax tree without its lines

    @property
    def label(self) -> str:
        """What to call it when explaining a cache miss."""
        return f"{self.file}: {self.name}{'()' if self.is_function else ''}"


class Program(NamedTuple):
    """All that the front end makes of one variant."""

    interface: Interface
    modules: dict[str, "Module"]  # for a worker's five RISCs, and each Ethernet thread that it has
    shrinkable: tuple[Shrinkable, ...]
    definitions: tuple[Definition, ...]
