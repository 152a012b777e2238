"""A call with ttnn's tensors. A warm one finds its op here, and takes a few microseconds."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import ttnn

from ttc.diagnostics import Diagnostic, Error
from ttc.lang.kernel import Kernel
from ttc.observe import session
from ttc.options.model import plain
from ttc.runtime.caller import caller
from ttc.runtime.ttnn.host import Host
from ttc.runtime.ttnn.op import Op
from ttc.support.recent import Recent

_CALLS_REMEMBERED = 4096

_hosts: dict[Any, Host] = {}  # by ttnn's device
_ops: Recent[tuple[object, ...], list[Op]] = Recent(_CALLS_REMEMBERED)


def launch(
    kernel: Kernel, tensor: Any, given: tuple[object, ...], named: Mapping[str, object]
) -> None:
    """Run `kernel` on the device of `tensor`, which is one of its arguments."""
    try:
        return _launch(kernel, host_of(tensor), given, named)
    except Error as error:
        diagnostic, status = error.diagnostic, error.status
    # A new error, since the frames of the compiler would bury the old one.
    raise Error(diagnostic._replace(span=diagnostic.span or caller()), status)


def host_of(tensor: Any) -> Host:
    """ttc's side of the device that holds one of ttnn's tensors."""
    device = tensor.device() if tensor.is_allocated() else None
    if host := _hosts.get(device):
        return host
    if device is None:
        message = "this tensor of ttnn's is on the host, or has been deallocated"
        raise Error(Diagnostic("E0822", message, caller(), "use `ttnn.to_device(tensor, device)`"))
    chips = device.get_device_ids()  # a chip has one open device at a time
    for closed in [host for old, host in _hosts.items() if old.get_device_ids() == chips]:
        del _hosts[closed.device]
        _ops.clear()
        closed.close()
    host = _hosts[device] = Host(device)
    return host


def _launch(
    kernel: Kernel, host: Host, given: tuple[Any, ...], named: Mapping[str, object]
) -> None:
    if host.may_have_failed:
        host.look_for_failure()
    started = time.perf_counter_ns()
    key: list[object] = [host, kernel.function, kernel.grid, session.selection(host.options)]
    arguments: Sequence[Any] = given
    code = kernel.function.__code__
    left_out = code.co_varnames[len(given) : code.co_argcount]
    for name, value in named.items():
        if name not in left_out:
            key += name, value if type(value) is int else repr(plain(value))
    if left_out:
        arguments = (*given, *_other_arguments(kernel, left_out, named))
    key += [x.logical_volume() if type(x) is ttnn.Tensor else None for x in arguments]

    candidates = _ops.get(known := tuple(key), ())
    for op in candidates:
        if (values := op.values_of(arguments, host.device)) is not None and op.is_current():
            break
    else:
        op, arguments = host.prepare(kernel, given, named)
        _ops.keep(known, [op, *(x for x in candidates if x.specs != op.specs)])
        values = op.values_of(arguments, host.device)
    assert values is not None
    op.run(arguments, values)
    if op.is_followed:
        host.follow_up(op, arguments, started)


def _other_arguments(
    kernel: Kernel, names: Sequence[str], named: Mapping[str, object]
) -> list[object]:
    """From keywords and defaults. If one is missing the list is short, and no op will take it."""
    defaults = kernel.function.__defaults__ or ()
    values = {**dict(zip(names[::-1], defaults[::-1], strict=False)), **named}
    return [values[name] for name in names if name in values]
