"""The L1 that a kernel takes, and which threads use it. All its RISCs see one list."""

from collections.abc import Callable
from typing import Any

from ttc.diagnostics import Diagnostic, Error, Label
from ttc.frontend.evaluator import constants, integers
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import as_data
from ttc.ir import nodes as ir
from ttc.ir.interface import CHANNEL, Buffer
from ttc.lang import intrinsics
from ttc.lang.intrinsics import Declared

_BUFFER_ALIGNMENT = 64


def _declare(cx: Context, kind: str, size: Any, /, **facts: Any) -> Declared:
    cx.not_while_folding()
    if not cx.mode.in_kernel_body or cx.code.run_time_depth:
        cx.fail(
            "E0115",
            "buffers and semaphores are declared in the kernel itself, for all its threads",
            "move this above the threads, out of any run-time `if` or loop",
            deliberate=True,
        )
    cx.declarations += 1
    declared = [buffer for buffer in cx.shared.buffers if buffer.kind != "library"]
    if cx.declarations <= len(declared):  # the RISCs before this one have been here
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
    buffers, abi = cx.shared.buffers, cx.target.abi
    room = abi.ethernet.channels if kind == CHANNEL else abi.unreserved
    beside = _on_one_core(cx, on_ethernet=kind == CHANNEL)
    end = beside[-1].address + beside[-1].size if beside else room.start
    address = -(-end // _BUFFER_ALIGNMENT) * _BUFFER_ALIGNMENT
    number = sum(buffer.kind == kind for buffer in buffers)
    size = constants.known(cx, size, int, "a buffer's size")
    data = {key: as_data(constants.known_value(cx, facts[key], f"`{key}`")) for key in facts}
    buffers.append(Buffer(kind, number, name, address, size, *cx.user_line(), data, {}))
    return _handle(buffers[-1])


def _on_one_core(cx: Context, on_ethernet: bool) -> list[Buffer]:
    return [each for each in cx.shared.buffers if (each.kind == CHANNEL) == on_ethernet]


def _handle(buffer: Buffer) -> Declared:
    return Declared(buffer.number, buffer.address, buffer.name)


def _claim(cx: Context, declared: Declared, role: str) -> None:
    cx.not_while_folding()
    cx.only_in_thread("this")
    buffer = next(buffer for buffer in cx.shared.buffers if _handle(buffer) == declared)
    key, frame = (cx.shared.buffers.index(buffer), role), cx.user_frame()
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


def _exclusive(cx: Context, what: str, help: str) -> None:
    cx.not_while_folding()
    frame = cx.user_frame()
    first, file, node = cx.shared.exclusive.setdefault(what, (cx.thread, frame.file, frame.node))
    if first != cx.thread:
        label = Label(file.span(node), f"the {first} thread does so here")
        message = f"{what}, and so does the {first} thread"
        cx.fail("E0301", message, help, related=(label,), deliberate=True)


def check_channel_ends(cx: Context) -> None:
    """Once every thread has been seen: refuse a channel that is only filled, or only emptied."""
    for index, channel in enumerate(cx.shared.buffers):
        if channel.kind == CHANNEL and len(channel.claims) == 1:
            [(role, (thread, *_))] = channel.claims.items()
            other, call = ("receiver", "wait") if role == "producer" else ("sender", "reserve")
            message = f"the {thread} uses `{channel.name}`, and no {other} does"
            help = (
                f"give it its other end: `with {channel.name}.{call}()` in a `@ttc.{other}` thread"
            )
            file, node = cx.shared.claim_sites[index, role]
            raise Error(Diagnostic("E0332", message, file.span(node), help))


def _declared_buffers(cx: Context, on_ethernet: bool) -> tuple[tuple[str, int, int], ...]:
    cx.not_while_folding()
    declared = (x for x in _on_one_core(cx, on_ethernet) if x.size and x.kind != "library")
    return tuple((each.name, each.address, each.size) for each in declared)


def _writes_argument(cx: Context, offset: Any) -> None:
    if type(offset) is not ir.Value:
        cx.shared.written_arguments.add(integers.number(offset))


HANDLERS: dict[object, Callable[..., Any]] = {
    intrinsics.claim: _claim,
    intrinsics.declare: _declare,
    intrinsics.declared_buffers: _declared_buffers,
    intrinsics.exclusive: _exclusive,
    intrinsics.raw_access: lambda cx, how, offset=None: cx.shared.raw_access.add((how, offset)),
    intrinsics.reserve: _reserve,
    intrinsics.writes_argument: _writes_argument,
}
