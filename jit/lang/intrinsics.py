"""What the compiler gives the device library and the firmware, beyond what it gives a kernel.

Library code is the kernel language (docs/language.md), and these things more:

- Its functions are expanded into their callers, with constants folded and `if` on a constant
  decided, unless marked `@func(inline=False)`. Such a function is compiled once for each set of
  compile-time arguments: its `int`, `bool` and `float` arguments arrive at run time unless
  annotated `Const[...]`; every other part of an argument (a format, the constant fields of a
  record) stays known. Expanded functions may recurse on constants.
- A class is an immutable record. Its fields, declared by annotation, hold anything: constants,
  run-time scalars, other records. It is made by its `__init__`, which alone may assign to `self`,
  or without one from its fields in order (as a `NamedTuple`, which it may derive from). It has
  single inheritance, methods, `@property`, `@staticmethod`, class constants, `isinstance`, and
  the special methods for operators, comparisons, `[]` (a slice arrives as a `slice`), `len`,
  calls, `with` (`__exit__` gets three Nones, also on `break` and `return`) and `for` (`__iter__`
  returns a `range`, a tuple, or `iter` of one). Three more are ttc's own: `__unpack__(count)`
  gives the tuple for `a, b = x` (count is None when a target is starred); `__printed__()` calls
  `dprint.put` for each word to send, and returns the constant tuple `PrintedValue.details`;
  `__argument__` is described at `ARGUMENT_HOOK`. `ttc.lang.planning` has the planners' hooks.
- `math` and everything under `ttc.chips` and `ttc.abi` is native: attributes are read, and
  functions are called with constant arguments, by CPython. Use it for tables and heavy work.
- `*args`, lambdas, `str` methods, constant dicts, and comprehensions over constant sequences work.
- A constant that does not fit a run-time `int` wraps in `+ - * & | ^ <<`, so `0xFFB20000 + n` is
  fine. Addresses are `int`; `u32(x)` gives unsigned comparison, division and shift.
- Module constants are evaluated on first use, for each target. Modules must also import under
  CPython, where `TARGET` is Wormhole's BRISC.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, NoReturn, TypeVar

from ttc.abi.archs import ARCHS
from ttc.abi.model import Abi
from ttc.chips.chip import Chip
from ttc.chips.formats import Format
from ttc.chips.instruction import Instruction
from ttc.lang.scalars import device_only

T = TypeVar("T")

ARGUMENT_HOOK = "__argument__"
"""A class that may annotate a kernel's parameter has the static method
`__argument__(offset, *subscripts)`. It gets the bytes that the arguments before it take, and what
stood in the annotation's brackets, and returns `(record, bytes, format, layout)`.

If the parameter is annotated `... | None`, its value is `record.__optional__()`. Comparing a record
with None calls its `__is_none__()`, if it has one, whose answer may be a run-time `bool`."""


class Target(NamedTuple):
    """What the code is being compiled for. Every field is known at compile time."""

    abi: Abi
    risc: str
    watcher: bool = False
    dprint: bool = False

    @property
    def chip(self) -> Chip:
        """The chip's record."""
        return self.abi.chip


TARGET = Target(ARCHS["wormhole"], "brisc")


# Memory and instructions. Tensix instructions are issued by calling an `Instruction`.


def load(address: int) -> int:
    """A volatile load of a word."""
    raise device_only()


def store(address: int, value: float) -> None:
    """A volatile store of a word. A run-time `float` is stored as its bits."""
    raise device_only()


def load_fixed(address: int, non_negative: bool = False, size: int = 4) -> int:
    """A load of a word that does not change while the kernel runs: it may be moved or dropped.

    `non_negative` promises that it is not negative, which makes `//` and `%` one instruction.
    A `size` of 1 or 2 bytes loads an unsigned number.
    """
    raise device_only()


def consume(value: int) -> None:
    """One instruction that needs `value`, so that the RISC waits for the load that gives it."""
    raise device_only()


def machine_word(word: int) -> None:
    """One RISC-V instruction that uses no register, such as Blackhole's `fence`."""
    raise device_only()


def encode(instruction: Instruction, /, **fields: int) -> int:
    """The word that calling `instruction` would issue."""
    raise device_only()


def issue(word: int) -> None:
    """Issue a Tensix word: in line when it is a constant, else by a store."""
    raise device_only()


def float_bits(value: float) -> int:
    """The fp32 bits of a constant or of a run-time `float`."""
    raise device_only()


def float_from_bits(word: int) -> float:
    """The `float` that has these fp32 bits."""
    raise device_only()


def call_address(address: int) -> None:
    """Call the function without arguments that is at `address`."""
    raise device_only()


def symbol_address(name: str) -> int:
    """The address of a symbol of the linker script or the start-up code."""
    raise device_only()


def mark(routine: str, label: str) -> None:
    """`jalr tp` to the firmware's `__mark_<routine>`, noted in the ELF with `label`. 4 bytes.

    The routine "fault" does not return; `assert` uses it, with its message as the label.
    """
    raise device_only()


def barrier() -> None:
    """Emit nothing, but keep the loop that holds it from being unrolled or removed."""
    raise device_only()


# State that belongs to one RISC, for the length of one launch.


def state(name: str, initial: int = 0) -> list[int]:
    """The one-element array of this name, set to the constant `initial` when the kernel starts.

    It lives in a register or on the stack, unless an `inline=False` function touches it.
    """
    raise device_only()


# Engine set-up. An operation says what it needs, and the compiler decides where that happens.


def require(key: str, set_up: Callable[..., None], /, *constants: object) -> None:
    """From here on, the state named `key` must be what `set_up(*constants)` leaves.

    The call is dropped where that holds already, hoisted out of loops, and tested at run time only
    where paths disagree. So `set_up` must be safe at any earlier point, and when repeated. Keys are
    independent: `set_up` may not use `require` or `forget`. At the start, nothing holds.
    """
    raise device_only()


def assume_at_start(key: str, set_up: Callable[..., None], /, *constants: object) -> None:
    """Say that, when the kernel starts, `key` is as `set_up(*constants)` would leave it."""
    raise device_only()


def forget(key: str) -> None:
    """Say that `key` is now in no known state."""
    raise device_only()


# Declarations, which all RISCs agree on.


class Declared(NamedTuple):
    """A piece of L1 that `declare` or `reserve` has taken."""

    index: int  # type: ignore[assignment]  # among the declarations of its kind
    address: int  # in L1
    name: str  # the variable that the kernel assigns it to


def declare(kind: str, size: int, /, **facts: object) -> Declared:
    """Take `size` bytes of L1, 64-byte aligned. Allowed only in the kernel, outside its threads.

    `facts` are constants that go into `Interface.buffers`, for reports and the runtime. The kind
    "channel" takes L1 of the Ethernet cores, and goes into `Interface.channels`.
    """
    raise device_only()


def reserve(name: str, size: int, /, **facts: object) -> Declared:
    """As `declare`, for the library's use, anywhere. One name is one buffer of kind "library"."""
    raise device_only()


def claim(declared: Declared, role: str) -> None:
    """Say that this thread is the buffer's "producer" or "consumer". A second one is an error."""
    raise device_only()


def exclusive(what: str, help: str) -> None:
    """Say that this thread does `what`, which only one may. A second one is an error."""
    raise device_only()


def declared_buffers(on_ethernet: bool) -> tuple[tuple[str, int, int], ...]:
    """The name, address and size of each buffer that the kernel declares on this kind of core."""
    raise device_only()


def raw_access(how: str, offset: int | None = None) -> None:
    """Say that the kernel has the "base" address of the tensor at this `offset` among the
    arguments, or addresses of its "pages"; or that it does a "write" to any address."""
    raise device_only()


def writes_argument(offset: int) -> None:
    """Say that the kernel writes to the tensor at this `offset` among the arguments."""
    raise device_only()


# Questions and answers at compile time.


def is_entered(record: object) -> bool:
    """Whether a `with` is open on this record, or on an equal one that was made before it."""
    raise device_only()


def kernel_consts() -> tuple[tuple[str, Any], ...]:
    """The name and value of each of the kernel's `Const` parameters, in order."""
    raise device_only()


def kernel_parameters() -> tuple[tuple[str, int], ...]:
    """The type's name and the bytes of each of the kernel's run-time parameters, in order."""
    raise device_only()


def is_constant(value: object) -> bool:
    """Whether all of `value` is known at compile time."""
    raise device_only()


def constant(value: T, what: str) -> T:
    """`value`, or an error at the user's line which says that `what` must be a constant."""
    raise device_only()


def exact_if_constant(value: object) -> None:
    """Say that a result's last bits depend on whether `value` is a constant, which --roll and
    --outline must then not change."""
    raise device_only()


def tile_format(value: object) -> Format:
    """The `Format` that `value` names (`ttc.i32` names one), or an error at the user's line."""
    raise device_only()


def replace(record: T, /, **fields: object) -> T:
    """A copy of a record with some fields changed."""
    raise device_only()


def current_thread() -> str | None:
    """The role of the thread being compiled, such as "reader"; None outside the threads."""
    raise device_only()


def kernel_threads() -> tuple[str, ...]:
    """The roles of the kernel's threads. Outside them, only of those that stand above."""
    raise device_only()


def thread_option(name: str, default: T) -> T:
    """An option of `@ttc.compute(...)`. The names are those of `THREAD_OPTIONS`."""
    raise device_only()


THREAD_OPTIONS = {"compute": ("fidelity", "fp32_accumulate")}


def refuse(code: str, message: str, help: str | None = None) -> NoReturn:
    """Stop the build with an error at the user's line."""
    raise device_only()


def warn(code: str, message: str, help: str | None = None) -> None:
    """Warn, once for each of the user's lines, of code that is legal and almost surely wrong."""
    raise device_only()


def charged_to(frame: str) -> AbstractContextManager[None]:
    """Put the code of a `with` block under a frame of `ttc.ir.linkage`, for the size report."""
    raise device_only()
