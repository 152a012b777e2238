"""The Python that the simulator is written in, and how it becomes machine code.

A `native` function takes integers, booleans, records and arrays, as its annotations say. Every
integer is signed, and operators work on 64 bits. It allocates nothing, and raises only a
`Violation` with a constant message.

Every index is checked, and none counts from the end, so no kernel can reach the host's memory. LLVM
vectorises a loop only if it can drop those checks: cut each array to the loop's length beforehand.

`compiler` and `memory` turn such functions into LLVM IR with numba, `host` makes and loads machine
code, and `code_cache` saves it for the next process.
"""

import ctypes
import inspect
import mmap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[Any]
WORD = 0xFFFFFFFF
SIGN = 0x80000000
SCRATCH_WORDS = 128


def i32(value: int) -> int:
    """Wraps to 32 bits, which also lets LLVM fit twice as many lanes in a host vector."""
    return (value + SIGN & WORD) - SIGN


def leading_zeros(value: int) -> int:
    """Of the low 32 bits."""
    return 32 - (value & WORD).bit_length()


def scratch() -> Ints:
    """Words on the stack. LLVM vectorises a loop that writes there, since nothing can alias it."""
    return np.empty(SCRATCH_WORDS, np.int32)


class Record:
    """Describes a layout, and is never instantiated. An annotated name is a 64-bit integer or
    another record; `ints` and `records` declare arrays."""


R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


class _Array(NamedTuple):
    element: Any
    shape: tuple[int, ...]
    over: str | None


def ints(bits: int, *shape: int, over: str | None = None) -> Ints:
    """An array field. With `over`, it is another view of the memory of the field so named."""
    return cast(Ints, _Array(f"i{bits // 8}", shape, over))


def records(element: type[R], count: int) -> Sequence[R]:
    """An array field whose elements are records."""
    return cast(Sequence[R], _Array(layout(element), (count,), None))


class _Fields(np.void):  # type: ignore[misc, unused-ignore]  # final in the stubs alone
    """Fields as attributes. `np.record` makes views for this, which can swallow a Ctrl-C."""

    def __getattr__(self, name: str) -> object:
        if name not in (self.dtype.fields or ()):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = cast(Any, value)


def layout(record: type) -> np.dtype[Any]:
    """How a `Record`, or a `NamedTuple` of integers, lies in memory."""
    fields = {
        name: _Array("i8" if kind is int else layout(kind), (), None)
        for name, kind in inspect.get_annotations(record).items()
    }
    fields |= {name: value for name, value in vars(record).items() if isinstance(value, _Array)}
    formats = [np.dtype((field.element, field.shape)) for field in fields.values()]
    offsets: dict[str, int] = {}
    size = 0
    for (name, field), dtype in zip(fields.items(), formats, strict=True):
        offsets[name] = offsets[field.over] if field.over else size
        size = max(size, offsets[name] + dtype.itemsize)
    places = {"names": [*fields], "formats": formats, "offsets": [*offsets.values()]}
    return np.dtype((_Fields, cast(Any, {**places, "itemsize": size, "aligned": False})))


def zeros(size: int) -> Ints:
    """Bytes that cost nothing until they are touched."""
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.int8)


def address_of(array: Ints) -> int:
    """Where an array's first byte lies in the host's memory."""
    return ctypes.addressof(ctypes.c_char.from_buffer(array.data))  # faster than `array.ctypes`


NATIVES: list[Callable[..., Any]] = []
INLINED: set[Callable[..., Any]] = set()
LOCATED: list[Callable[..., Any]] = []


def native(function: F) -> F:
    """Makes a function part of the compiled simulator."""
    NATIVES.append(function)
    return function


def inlined(function: F) -> F:
    """A native function that is part of a loop which must be fast."""
    INLINED.add(function)
    return native(function)


def located(function: F) -> F:
    """Declares how compiled code gets a record from its address, or bytes from their address and
    count. Only Python may have stored that address, and must keep the memory alive."""
    LOCATED.append(function)
    return function


@native
def copy_bytes(into: Ints, source: Ints) -> None:
    """All of `source`, to the start of `into`."""
    into = into[: len(source)]
    for index in range(len(source)):
        into[index] = source[index]
