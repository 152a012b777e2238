"""The decorators that shape a kernel, and the object that launches one from Python.

The compiler reads the decorators from the source. On the host they only make a `Kernel`.
"""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar, overload

from ttc.diagnostics import Diagnostic, Error
from ttc.lang.scalars import device_only

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])

LOADED_AT = time.time()  # before any kernel is defined


class Kernel:
    """A function that ttc compiles. Calling it builds it and launches it on its tensors' device."""

    def __init__(self, function: Callable[..., None], grid: tuple[int, int] | None = None) -> None:
        self.function = self.__wrapped__ = function  # `help` and notebooks show its signature
        self.grid = grid  # overrides the default that the source gives
        self.sweeps: list[dict[str, Sequence[object]]] = []  # the lists of each `@ttc.sweep`
        self.__name__ = function.__name__
        self.__doc__ = function.__doc__

    def __repr__(self) -> str:
        return f"<ttc kernel {self.__name__}>"

    def __getitem__(self, grid: tuple[int, int]) -> "Kernel":
        """The same kernel on another grid, with no rebuild: `add[8, 7](a, b, out)`."""
        return Kernel(self.function, grid)

    def __call__(self, *arguments: object, **consts: object) -> None:
        for argument in (*arguments, *consts.values()):
            if launch_on_ttnn := _ttnn_launcher(type(argument)):  # type: ignore[arg-type]
                launch_on_ttnn(self, argument, arguments, consts)
                return
            if launch := getattr(getattr(argument, "device", None), "launch", None):
                launch(self, *arguments, **consts)
                return
        message = f"no argument of `{self.__name__}` is a tensor on a device, to say where it runs"
        help = f"pass `device.tensor(array)`, or call `device.launch({self.__name__}, ...)`"
        raise Error(Diagnostic("E0120", message, help=help))


@cache
def _ttnn_launcher(kind: type) -> Callable[..., None] | None:
    """ttc never imports ttnn unless the program has."""
    if kind is not getattr(sys.modules.get("ttnn"), "Tensor", None):
        return None
    launch: Callable[..., None] = import_module("ttc.runtime.ttnn.launch").launch
    return launch


@overload
def kernel(function: Callable[..., None], /) -> Kernel: ...
@overload
def kernel(*, grid: tuple[int, int] = (1, 1)) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(function: Any = None, /, *, grid: tuple[int, int] = (1, 1)) -> Any:
    """Make a function a kernel, which runs on `grid=(x, y)` cores unless a launch says otherwise.

    Positional parameters are run-time arguments; keyword-only `Const[...]` ones are compile-time.
    """
    return Kernel if function is None else Kernel(function)


def sweep(**values: Sequence[object]) -> Callable[[T], T]:
    """The variants that `--sweep` and the gate build: every combination of the lists."""

    def remember(decorated: T) -> T:
        if isinstance(decorated, Kernel):
            decorated.sweeps.append(values)
        return decorated

    return remember


@overload
def func(function: F, /) -> F: ...
@overload
def func(*, inline: bool) -> Callable[[F], F]: ...
def func(function: Any = None, /, *, inline: bool | None = None) -> Any:
    """Say whether a helper is copied into its callers, in place of the compiler's choice."""
    return function or (lambda decorated: decorated)


def reader(thread: F, /) -> F:
    """The thread that brings data in. It runs on NCRISC."""
    raise device_only()


def writer(thread: F, /) -> F:
    """The thread that sends results out. It runs on BRISC."""
    raise device_only()


def sender(thread: F, /) -> F:
    """The thread that fills channels. It runs on an Ethernet core linked to the next chip."""
    raise device_only()


def receiver(thread: F, /) -> F:
    """The thread that empties channels. It runs on an Ethernet core linked to the previous chip."""
    raise device_only()


@overload
def compute(thread: F, /) -> F: ...
@overload
def compute(*, fidelity: int = ..., fp32_accumulate: bool = ...) -> Callable[[F], F]: ...
def compute(thread: Any = None, /, **options: object) -> Any:
    """The thread that computes on tiles. It is compiled for each TRISC: unpack, math and pack.

    `fidelity` is the passes of each product, 1 to 4. With `fp32_accumulate`, Dst holds fp32.
    """
    raise device_only()


def unroll(items: Iterable[T], /) -> Iterable[T]:
    """Repeat a `for` loop's body once per item, with the item known at compile time."""
    return items


def zone(name: str, /) -> AbstractContextManager[None]:
    """`with ttc.zone(name):` names a stretch of code for the profiler.

    Each end takes 4 bytes when `--profile` selects the zone, and none otherwise.
    """
    raise device_only()
