"""What lets typed Python be compiled by numba: records, and functions with one signature.

All state is one NumPy record, so compiled code passes plain pointers and counts no references.
Every integer is signed, because numba turns a mix of signed and unsigned into a float.
"""

import inspect
import mmap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

Ints = NDArray[Any]
WORD = 0xFFFFFFFF
SIGN = 0x80000000

i32 = cast(Callable[[int], int], np.int32)
"""Wraps to 32 bits, which also lets LLVM fit twice as many lanes in a host vector."""
leading_zeros = cast(Callable[[int], int], numbers.leading_zeros)


def _reserve(_: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return cast(Any, cgutils).alloca_once(builder, context.get_data_type(numba.int32), 128)

    return cast(Any, numba.types).CPointer(numba.int32)(), generate


scratch = cast(Callable[[], Ints], numba.extending.intrinsic(_reserve))
"""128 words on the stack. LLVM vectorises a loop that writes there, since nothing can alias it."""


class Record:
    """Describes a layout, and is never instantiated. An annotated name is a 64-bit integer or
    another record; `ints` and `records` declare arrays."""


R = TypeVar("R", bound=Record)
F = TypeVar("F", bound=Callable[..., Any])


class _Array(NamedTuple):
    element: Any
    shape: tuple[int, ...]
    over: str | None


def ints(bits: int, *shape: int, over: str | None = None) -> Ints:
    """An array field. With `over`, it is another view of the memory of the field so named."""
    return cast(Ints, _Array(f"i{bits // 8}", shape, over))


def records(element: type[R], count: int) -> Sequence[R]:
    return cast(Sequence[R], _Array(layout(element), (count,), None))


def layout(record: type[Record]) -> np.dtype[Any]:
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
    return np.dtype((np.record, cast(Any, {**places, "itemsize": size, "aligned": False})))


def zeros(size: int) -> Ints:
    """Bytes that cost nothing until they are touched."""
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.int8)


OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True}
_functions: list[Any] = []


def native(function: F) -> F:
    """Marks a function that only compiled code calls. Define it before its callers."""
    _functions.append(numba.njit(**OPTIONS, **_UNWRAPPED)(function))
    return cast(F, _functions[-1])


def inlined(function: F) -> F:
    """For the body of a loop that must be vectorised, and for the upper levels of the call tree:
    numba optimises and emits all that a function calls again, which there costs seconds."""
    return cast(F, numba.njit(inline="always")(function))


def compile_natives() -> None:
    """Compiles each function for its annotations. Left to itself, numba would compile it again
    for each constant and each width of integer that it is called with."""
    plain = {int: numba.int64, bool: numba.boolean, Ints: numba.int8[::1], None: numba.void}
    for function in _functions:
        *parameters, result = (
            plain.get(kind) or numba.from_dtype(layout(kind))
            for kind in inspect.get_annotations(function.py_func).values()
        )
        if not function.signatures:
            function.compile(result(*parameters))
            function.disable_compile()
