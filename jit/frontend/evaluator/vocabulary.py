"""The names of `ttc.lang` that act at compile time: decorators, declarations and questions."""

import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from ttc.chips.formats import FORMATS, Format, Layout, as_format
from ttc.diagnostics import Label, suggest
from ttc.frontend import ir, limits
from ttc.frontend.evaluator import access, integers, loops, sequences
from ttc.frontend.evaluator.context import Context
from ttc.frontend.program import Buffer, Constant
from ttc.frontend.values import (
    NUMBERS,
    SEQUENCES,
    Charge,
    Decorator,
    Function,
    Pointer,
    Range,
    Record,
    Subscripted,
    Text,
    Unrolled,
    ZoneName,
    describe,
    is_constant,
)
from ttc.lang import intrinsics, kernel, scalars
from ttc.lang.intrinsics import THREAD_OPTIONS, Declared

_BUFFER_ALIGNMENT = 64
_ZONE_NAME = re.compile(r"[^\s,@*?\[\]-]([^,@*?\[\]]{0,78}[^\s,@*?\[\]])?")


class KernelDefinition(NamedTuple):
    """A function under `@ttc.kernel` or `@ttc.sweep`."""

    function: Function
    grid: Any = None  # None until `@ttc.kernel` is applied
    sweeps: tuple[tuple[dict[str, Any], Any], ...] = ()  # the lists of each, and its node


def known(cx: Context, value: Any, kind: type, what: str) -> Any:
    """`value`, which must be a constant of this kind."""
    value = integers.number(_constant(cx, value, what))
    if not isinstance(value, kind):
        cx.fail("E0204", f"{what} must be of type `{kind.__name__}`, and is {describe(value)}")
    return value


def as_data(value: Any) -> Constant:
    """A constant as it stands in JSON."""
    if type(value) in SEQUENCES:
        return tuple(map(as_data, value))
    if named := (value if isinstance(value, Layout) else as_format(value)):
        return named.name
    return integers.number(value)  # type: ignore[no-any-return]


def _constant(cx: Context, value: Any, what: str) -> Any:
    if not is_constant(value):
        help = "make it a `Const` parameter, or a loop variable of `ttc.unroll`"
        cx.fail("E0207", f"{what} must be known at compile time", help, deliberate=True)
    return integers.number(value)


# Decorators.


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
    function.inline = inline
    return function


def _thread(role: str, cx: Context, function: Any = None, /, **options: Any) -> Any:
    for name, value in options.items():
        if name not in (accepted := THREAD_OPTIONS.get(role, ())):
            help = suggest(name, accepted) or f"it takes {', '.join(accepted) or 'no options'}"
            cx.fail("E0114", f"`@ttc.{role}` has no option `{name}`", help)
        _constant(cx, value, f"`{name}`")
    if function is None:
        return Decorator(getattr(kernel, role), options)
    if not cx.in_kernel_body or cx.run_time_depth or type(function) is not Function:
        message = f"`@ttc.{role}` goes on a function that stands directly in a kernel"
        cx.fail("E0114", message, "put the conditions that only run time knows inside the thread")
    cx.not_while_folding()
    if role in cx.threads:
        first = cx.threads[role][0]
        label = Label(first.file.span(first.node), "the first is here")
        message = f"a kernel has one {role} thread, and this is a second"
        cx.fail("E0114", message, "merge the two", related=(label,))
    cx.threads[role] = (function, options)
    return Thread(role)


class Thread(NamedTuple):
    role: str


# What kernels call.


def _zone(cx: Context, name: Any, /) -> ZoneName:
    name = known(cx, name, str, "a zone's name")
    if name in ("off", "kernel", "all") or not (_ZONE_NAME.fullmatch(name) and name.isprintable()):
        cx.fail(
            "E0116",
            f"`--profile` could not select a zone named {name[:90]!r}",
            "use 1 to 80 characters, with no `, @ * ? [ ]` and no leading `-`; "
            "`off`, `kernel` and `all` are taken",
        )
    return ZoneName(name)


def _array(cx: Context, element: Any, length: Any) -> ir.Storage:
    cx.not_while_folding()
    held = access.element_type(cx, element, "an array")
    length = known(cx, length, int, "an array's length")
    if not 0 < length <= limits.ARRAY_LENGTH:
        cx.fail("E0103", f"an array has from 1 to {limits.ARRAY_LENGTH:,} elements")
    array = ir.Storage(cx.variable_name("array"), "array", held, length)
    cx.storage[array] = array

    def clear(position: Any) -> None:
        element = ir.Element(array, integers.convert(cx, position, ir.INT))
        cx.emit(ir.Store(cx.site, element, ir.Literal(held, 0)))

    loops.walk(cx, Range(0, length, 1), clear, {})
    return array


def _pointer(cx: Context, pointer_type: Any, address: Any = None, /) -> Pointer:
    if type(pointer_type) is not Subscripted or len(pointer_type.arguments) != 1 or address is None:
        cx.fail("E0208", "a pointer needs a type and an address", "write `Ptr[u32](address)`")
    element = access.element_type(cx, pointer_type.arguments[0], "a pointer")
    address = address.address if type(address) is Pointer else address
    return Pointer(element, integers.convert(cx, address, ir.INT))


# What the library calls.


def _declare(cx: Context, kind: str, size: Any, /, **facts: Any) -> Declared:
    cx.not_while_folding()
    if not cx.in_kernel_body or cx.run_time_depth:
        cx.fail(
            "E0115",
            "buffers and semaphores are declared in the kernel itself, for all its threads",
            "move this above the threads, out of any run-time `if` or loop",
            deliberate=True,
        )
    cx.declarations += 1
    declared = [buffer for buffer in cx.shared.buffers if buffer.kind != "library"]
    if cx.declarations <= len(declared):  # the cores before this one have been here
        return _handle(declared[cx.declarations - 1])
    name = cx.variable_name(kind)
    taken = sum(buffer.name.partition("[")[0] == name for buffer in declared)
    return _allocate(cx, kind, f"{name}[{taken}]" if taken else name, size, facts)


def _reserve(cx: Context, name: str, size: Any, /, **facts: Any) -> Declared:
    cx.not_while_folding()
    for buffer in cx.shared.buffers:
        if (buffer.kind, buffer.name) == ("library", name):
            return _handle(buffer)
    return _allocate(cx, "library", name, size, facts)


def _allocate(cx: Context, kind: str, name: str, size: Any, facts: dict[str, Any]) -> Declared:
    buffers = cx.shared.buffers
    end = buffers[-1].address + buffers[-1].size if buffers else cx.target.chip.unreserved.start
    address = -(-end // _BUFFER_ALIGNMENT) * _BUFFER_ALIGNMENT
    number = sum(buffer.kind == kind for buffer in buffers)
    size = known(cx, size, int, "a buffer's size")
    data = {key: as_data(_constant(cx, value, f"`{key}`")) for key, value in facts.items()}
    buffers.append(Buffer(kind, number, name, address, size, *cx.user_line(), data, {}))
    return _handle(buffers[-1])


def _handle(buffer: Buffer) -> Declared:
    return Declared(buffer.number, buffer.address, buffer.name)


def _claim(cx: Context, declared: Declared, role: str) -> None:
    cx.not_while_folding()
    cx.only_in_thread("this")
    buffer = next(buffer for buffer in cx.shared.buffers if _handle(buffer) == declared)
    key, frame = (buffer.address, role), cx.user_frame()
    if role not in buffer.claims:
        buffer.claims[role] = (cx.thread or "", *cx.user_line())
        cx.shared.claim_sites[key] = (frame.file, frame.node)
    first = buffer.claims[role][0]
    if first != cx.thread:
        file, node = cx.shared.claim_sites[key]
        cx.fail(
            "E0215",
            f"`{buffer.name}` has two {role}s: the {first} thread and the {cx.thread} thread",
            "a circular buffer has one producer and one consumer: give each thread its own",
            related=(Label(file.span(node), f"the {first} thread is its {role} here"),),
            deliberate=True,
        )


def _tile_format(cx: Context, value: Any) -> Format:
    format = as_format(value)
    if format is None:
        help = f"use one of {', '.join(f'`ttc.{name}`' for name in FORMATS)}"
        cx.fail("E0204", f"expected a tile format, found {describe(value)}", help, deliberate=True)
    return format


def _refuse(cx: Context, code: str, message: Any, help: Any = None) -> None:
    def text(given: Any) -> Any:
        if type(given) is not Text:
            return given
        return "".join(
            piece if type(piece) is str else describe(piece[0]) for piece in given.pieces
        )

    cx.fail(code, text(message), text(help), deliberate=True)


def thread_option(cx: Context, name: str, default: Any) -> Any:
    cx.not_while_folding()
    return cx.threads[cx.thread][1].get(name, default) if cx.thread in cx.threads else default


def _exact_if_constant(cx: Context, value: Any) -> None:
    if type(value) in NUMBERS:
        cx.shrinking.note_exact(cx.user_line(), value)
    elif type(value) is ir.Value and cx.generalising:
        cx.fail("E0207", "this may have been a constant")  # the helper then keeps its constants


def _entered(cx: Context) -> tuple[Any, ...]:
    frames = reversed(list(cx.frame.stack()))
    managers = (cleanup.manager for frame in frames for cleanup in frame.cleanups)
    return tuple(manager for manager in managers if type(manager) is Record)


def _kernel_consts(cx: Context) -> tuple[tuple[str, Any], ...]:
    cx.not_while_folding()
    return tuple(cx.shared.consts.items())


def _writes_argument(cx: Context, address: Any) -> None:
    if type(address) is not ir.Value:
        cx.shared.written_arguments.add(integers.number(address))


def _native(cx: Context, path: str, /, *arguments: Any) -> Any:
    from ttc.frontend.native import Emitter

    if not cx.in_library:
        cx.fail("E0203", "only the device library can call into the compiler")
    cx.not_while_folding()
    module, _, name = path.partition(":")
    return getattr(import_module(f"ttc.frontend.{module}"), name)(Emitter(cx), *arguments)


HANDLERS: dict[object, Callable[..., Any]] = {
    kernel.compute: partial(_thread, "compute"),
    kernel.func: _func,
    kernel.kernel: _kernel,
    kernel.reader: partial(_thread, "reader"),
    kernel.sweep: _sweep,
    kernel.unroll: lambda cx, items, /: Unrolled(sequences.iterable(cx, items)),
    kernel.writer: partial(_thread, "writer"),
    kernel.zone: _zone,
    scalars.Ptr: _pointer,
    scalars.array: _array,
    intrinsics.charged_to: lambda cx, frame: Charge(frame),
    intrinsics.claim: _claim,
    intrinsics.constant: _constant,
    intrinsics.current_thread: lambda cx: cx.thread,
    intrinsics.declare: _declare,
    intrinsics.entered: _entered,
    intrinsics.exact_if_constant: _exact_if_constant,
    intrinsics.is_constant: lambda cx, value: is_constant(value),
    intrinsics.native: _native,
    intrinsics.refuse: _refuse,
    intrinsics.replace: lambda cx, record, /, **fields: Record(record.cls, record.fields | fields),
    intrinsics.reserve: _reserve,
    intrinsics.thread_option: thread_option,
    intrinsics.kernel_consts: _kernel_consts,
    intrinsics.tile_format: _tile_format,
    intrinsics.writes_argument: _writes_argument,
}
