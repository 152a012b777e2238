"""Checking a call's arguments against a kernel's parameters, and packing them into words."""

import inspect
import numbers
import operator
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ttc.diagnostics import Diagnostic, Error, Label, Span
from ttc.frontend.program import Parameter
from ttc.lang import scalars
from ttc.pipeline.result import Variant
from ttc.runtime.caller import caller
from ttc.runtime.memory.tensor import DeviceTensor


def split_call(
    function: Callable[..., None], positional: Sequence[object], named: Mapping[str, object]
) -> tuple[tuple[object, ...], dict[str, object]]:
    """A call's run-time arguments in order, and the constants that it gives."""
    signature = _run_time_signature(function)
    consts = {name: value for name, value in named.items() if name not in signature.parameters}
    try:
        bound = signature.bind(*positional, **{n: v for n, v in named.items() if n not in consts})
    except TypeError as error:
        note = f"its run-time parameters are ({', '.join(signature.parameters)})"
        message = f"cannot call `{function.__name__}`: {error}"
        raise Error(Diagnostic("E0822", message, caller(), notes=(note,))) from None
    bound.apply_defaults()  # the compiler refuses defaults, and says why
    return bound.args, consts


def pack_arguments(variant: Variant, arguments: Sequence[object], device: object) -> bytes:
    """The bytes at the start of the kernel config buffer."""
    packed = bytearray(variant.interface.argument_bytes)
    for parameter, value in zip(variant.interface.parameters, arguments, strict=True):
        try:
            is_tensor = parameter.type == "Tensor"
            data = _tensor(parameter, value, device) if is_tensor else _scalar(parameter, value)
        except _Mismatch as mismatch:
            problem, help = mismatch.args
            declared = Label(Span(variant.target.path, parameter.line), "declared here")
            message = f"`{parameter.name}` of `{variant.kernel}` {problem}"
            raise Error(Diagnostic("E0822", message, caller(), help, (), (declared,))) from None
        packed[parameter.offset : parameter.offset + len(data)] = data
    return bytes(packed)


class _Mismatch(Exception):
    def __init__(self, problem: str, help: str | None = None) -> None:
        super().__init__(problem, help)


@lru_cache(maxsize=256)
def _run_time_signature(function: Callable[..., None]) -> inspect.Signature:
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each for each in parameters if each.kind != each.KEYWORD_ONLY])


def _tensor(parameter: Parameter, value: object, device: object) -> bytes:
    if not isinstance(value, DeviceTensor):
        help = "put an array on the device with `device.tensor(array)`"
        raise _Mismatch(f"is a tensor, but was given {_described(value)}", help)
    if value.device is not device:
        help = "copy it across with `device.tensor(tensor.numpy())`"
        raise _Mismatch(f"is on device {value.device.id}, where the kernel is not launched", help)
    wanted, given = (parameter.format, parameter.layout), (value.format.name, value.layout.name)
    if wanted != given:
        help = "make it with `device.tensor(array, ttc.{}, layout=ttc.{})`".format(*wanted)
        raise _Mismatch("is {} {}, but was given {} {}".format(*wanted, *given), help)
    words = value.argument_words()
    return struct.pack(f"<{len(words)}I", *words)


def _scalar(parameter: Parameter, value: Any) -> bytes:
    if isinstance(value, np.bool_):
        value = bool(value)
    if parameter.type == "float":
        if not isinstance(value, numbers.Real):
            raise _Mismatch(f"is a float, but was given {_described(value)}")
        try:
            return struct.pack("<f", value)
        except (OverflowError, struct.error):
            raise _Mismatch("is a 32-bit float, and the value is too large") from None
    if not isinstance(value, numbers.Integral):
        raise _Mismatch(f"is of type {parameter.type}, but was given {_described(value)}")
    number, allowed = operator.index(value), _range_of(parameter.type)
    if number not in allowed:
        shown = number if number.bit_length() < 128 else "a far larger number"
        limits = f"{allowed.start} to {allowed.stop - 1}"
        raise _Mismatch(f"is of type {parameter.type}, which holds {limits}, not {shown}")
    return number.to_bytes(parameter.size, "little", signed=allowed.start < 0)


def _range_of(type: str) -> range:
    if type == "bool":
        return range(2)
    kind = getattr(scalars, "i32" if type == "int" else type, scalars.u32)  # a pointer is a u32
    lowest = -(1 << kind.bits - 1) if kind.signed else 0
    return range(lowest, lowest + (1 << kind.bits))


def _described(value: object) -> str:
    return (
        "a tensor" if isinstance(value, DeviceTensor) else f"a value of type {type(value).__name__}"
    )
