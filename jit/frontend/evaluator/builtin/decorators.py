"""`@ttc.kernel`, `@ttc.sweep`, `@ttc.func` and the threads."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ttc.abi.model import THREAD_OF_RISC
from ttc.diagnostics import Label, suggest
from ttc.frontend.evaluator import constants
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import SEQUENCES, Decorator, Function
from ttc.lang import intrinsics, kernel
from ttc.lang.intrinsics import THREAD_OPTIONS


class KernelDefinition(NamedTuple):
    """A function under `@ttc.kernel` or `@ttc.sweep`."""

    function: Function
    grid: Any = None  # None until `@ttc.kernel` is applied
    sweeps: tuple[tuple[dict[str, Any], Any], ...] = ()  # the lists of each, and its node


class Thread(NamedTuple):
    """A decorator that marks a function as one of the kernel's threads."""

    role: str


def _definition(cx: Context, decorated: Any) -> KernelDefinition:
    if type(decorated) is Function and decorated.scope is None:
        return KernelDefinition(decorated)
    if type(decorated) is not KernelDefinition:
        message = "a kernel is a function at the top level of its file"
        cx.fail("E0111", message, "write options as keywords: `@ttc.kernel(grid=(2, 2))`")
    return decorated


def _kernel(cx: Context, function: Any = None, /, *, grid: Any = (1, 1)) -> Any:
    if function is None:
        return Decorator(kernel.kernel, {"grid": grid})
    is_pair = type(grid) in SEQUENCES and len(grid) == 2
    if not (is_pair and all(type(side) is int and side > 0 for side in grid)):
        cx.fail("E0113", "a grid is two positive integers", "write `grid=(x, y)`")
    return _definition(cx, function)._replace(grid=tuple(grid))


def _sweep(cx: Context, decorated: Any = None, /, **values: Any) -> Any:
    if decorated is None:
        return Decorator(kernel.sweep, values)
    definition = _definition(cx, decorated)
    return definition._replace(sweeps=((values, cx.frame.node), *definition.sweeps))


def _func(cx: Context, function: Any = None, /, *, inline: Any = None) -> Any:
    if function is None:
        return Decorator(kernel.func, {"inline": inline})
    if type(function) is not Function or type(inline) not in (bool, type(None)):
        cx.fail("E0208", "wrong use of `func`", "write `@ttc.func(inline=False)` above a helper")
    marked = function.copy()  # the original may have other names, and outlive this build
    marked.inline = inline
    return marked


def _thread(role: str, cx: Context, function: Any = None, /, **options: Any) -> Any:
    for name, value in options.items():
        if name not in (accepted := THREAD_OPTIONS.get(role, ())):
            help = suggest(name, accepted) or f"it takes {', '.join(accepted) or 'no options'}"
            cx.fail("E0114", f"`@ttc.{role}` has no option `{name}`", help)
        constants.known_value(cx, value, f"`{name}`")
    if function is None:
        return Decorator(getattr(kernel, role), options)
    if not cx.mode.in_kernel_body or cx.is_conditional or type(function) is not Function:
        message = f"`@ttc.{role}` goes on a function that stands directly in a kernel"
        cx.fail("E0114", message, "put the conditions that only run time knows inside the thread")
    cx.not_while_folding()
    abi = cx.target.abi
    if role not in {THREAD_OF_RISC[risc] for risc in (*abi.tensix.riscs, *abi.ethernet.riscs)}:
        message = f"`{function.name}` is an Ethernet thread, which an op of ttnn cannot have"
        help = "leave out `--runtime metal`, and launch it on `ttc.open_mesh`"
        cx.fail("E0330", message, help)
    if role in cx.threads:
        first = cx.threads[role][0]
        label = Label(first.file.span(first.node), "the first is here")
        message = f"a kernel has one {role} thread, and this is a second"
        cx.fail("E0114", message, "merge the two", related=(label,))
    cx.threads[role] = (function, options)
    return Thread(role)


def thread_option(cx: Context, name: str, default: Any) -> Any:
    """An option of the thread being compiled, or else `default`."""
    cx.not_while_folding()
    if default is not None:
        cx.shared.thread_defaults[name] = default
    return cx.threads[cx.thread][1].get(name, default) if cx.thread in cx.threads else default


def _kernel_threads(cx: Context) -> tuple[str, ...]:
    cx.not_while_folding()
    return tuple(cx.threads)


HANDLERS: dict[object, Callable[..., Any]] = {
    intrinsics.current_thread: lambda cx: cx.thread,
    intrinsics.kernel_threads: _kernel_threads,
    intrinsics.thread_option: thread_option,
    kernel.compute: partial(_thread, "compute"),
    kernel.func: _func,
    kernel.kernel: _kernel,
    kernel.reader: partial(_thread, "reader"),
    kernel.receiver: partial(_thread, "receiver"),
    kernel.sender: partial(_thread, "sender"),
    kernel.sweep: _sweep,
    kernel.writer: partial(_thread, "writer"),
}
