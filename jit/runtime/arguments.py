"""Checking a call's arguments against a kernel's parameters, and packing them into words."""

import inspect
import numbers
import operator
import struct
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ttc.chips.formats import Format, Layout
from ttc.diagnostics import Diagnostic, Error, Label, Span
from ttc.ir.interface import Parameter
from ttc.lang import scalars
from ttc.lang.kernel import Kernel
from ttc.pipeline.result import Variant
from ttc.runtime.caller import caller, refuse
from ttc.runtime.memory.device_buffer import DeviceBuffer

if TYPE_CHECKING:
    from ttc.runtime.host import Host


def split_keywords(
    kernel: Kernel, named: Mapping[str, object]
) -> tuple[dict[str, object], dict[str, object]]:
    """Those of a call's keywords that give run-time arguments, and those that give constants."""
    code = kernel.function.__code__  # `inspect.signature` would evaluate `Tensor[OUT]`, and fail
    run_time = code.co_varnames[: code.co_argcount]
    if "grid" in named and "grid" not in code.co_varnames:
        help = f"write `{kernel.__name__}[x, y](...)`"
        refuse("E0822", "a launch's grid is not a keyword", help)
    consts = {name: value for name, value in named.items() if name not in run_time}
    return {name: value for name, value in named.items() if name in run_time}, consts


def in_order(
    variant: Variant, positional: Sequence[object], named: Mapping[str, object]
) -> Sequence[object]:
    """One value for each parameter of the build, whose file may be newer than the import."""
    names = [parameter.name for parameter in variant.interface.parameters]
    if len(positional) == len(names) and not named:
        return positional
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(name, kind) for name in names])
    defaults = [p for p in variant.interface.parameters[len(positional) :] if has_default(p)]
    named = {**{parameter.name: parameter.default for parameter in defaults}, **named}
    try:
        return signature.bind(*positional, **named).args
    except TypeError as error:
        note = f"its run-time parameters are ({', '.join(names)})"
        message = f"cannot call `{variant.kernel}`: {error}"
        help = None
        if len(positional) > len(names) and variant.consts:
            help = f"a constant goes by keyword, as in `{next(iter(variant.consts))}=...`"
        refuse("E0822", message, help, note)


def has_default(parameter: Parameter) -> bool:
    """Whether a call may leave it out. An optional tensor is then None."""
    return parameter.optional or parameter.default is not None


def pack_arguments(
    variant: Variant, arguments: Sequence[object], host: "Host", places: range
) -> bytes:
    """The bytes at the start of the kernel config buffer, for a launch on these chips."""
    packed = bytearray(variant.interface.argument_bytes)
    for parameter, value in zip(variant.interface.parameters, arguments, strict=True):
        with blaming(variant, parameter):
            if parameter.type == "Tensor":
                data = _tensor(parameter, value, host, places)
            else:
                data = pack_scalar(parameter, value)
        packed[parameter.offset : parameter.offset + len(data)] = data
    return bytes(packed)


class Mismatch(Exception):
    """What is wrong with an argument, in words that follow its name."""

    def __init__(self, problem: str, help: str | None = None) -> None:
        super().__init__(problem, help)


class blaming:
    """In a `with`, turns a `Mismatch` into an error that names the parameter."""

    def __init__(self, variant: Variant, parameter: Parameter) -> None:
        self._variant, self._parameter = variant, parameter

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Mismatch):
            (problem, help), variant, parameter = error.args, self._variant, self._parameter
            declared = Label(Span(variant.target.path, parameter.line), "declared here")
            message = f"`{parameter.name}` of `{variant.kernel}` {problem}"
            raise Error(Diagnostic("E0822", message, caller(), help, (), (declared,))) from None


def check_encoding(parameter: Parameter, format: Format, layout: Layout, help: str) -> None:
    """`help` may have two fields, for the format and the layout that are wanted."""
    wanted, given = (parameter.format, parameter.layout), (format.name, layout.name)
    if wanted != given:
        raise Mismatch(
            "is {} {}, but was given {} {}".format(*wanted, *given), help.format(*wanted)
        )


def _tensor(parameter: Parameter, value: object, host: "Host", places: range) -> bytes:
    if value is None and parameter.optional:
        return bytes(parameter.size)
    if not isinstance(value, DeviceBuffer):
        help = "put an array on the device with `device.tensor(array)`"
        raise Mismatch(f"is a tensor, but was given {_described(value)}", help)
    if value.host is not host or value.places != places:
        there, here = value.host.name(value.places), host.name(places)
        help = f"copy it across with `{'mesh' if places[1:] else 'device'}.tensor(tensor.numpy())`"
        raise Mismatch(f"is on {there}, and the kernel is launched on {here}", help)
    help = "make it with `device.tensor(array, ttc.{}, layout=ttc.{})`"
    check_encoding(parameter, value.storage.format, value.storage.layout, help)
    words = value.argument_words()
    return struct.pack(f"<{len(words)}I", *words)


def pack_scalar(parameter: Parameter, value: Any) -> bytes:
    """The bytes of a scalar argument, which must be of the parameter's type and range."""
    if isinstance(value, np.bool_):
        value = bool(value)
    if parameter.type == "float":
        if not isinstance(value, numbers.Real):
            raise Mismatch(f"is a float, but was given {_described(value)}")
        try:
            return struct.pack("<f", value)
        except (OverflowError, struct.error):
            raise Mismatch("is a 32-bit float, and the value is too large") from None
    if not isinstance(value, numbers.Integral):
        raise Mismatch(f"is of type {parameter.type}, but was given {_described(value)}")
    number, allowed = operator.index(value), _range_of(parameter.type)
    if number not in allowed:
        shown = number if number.bit_length() < 128 else "a far larger number"
        limits = f"{allowed.start} to {allowed.stop - 1}"
        raise Mismatch(f"is of type {parameter.type}, which holds {limits}, not {shown}")
    return number.to_bytes(parameter.size, "little", signed=allowed.start < 0)


def _range_of(type: str) -> range:
    if type == "bool":
        return range(2)
    kind = getattr(scalars, "i32" if type == "int" else type, scalars.u32)  # a pointer is a u32
    lowest = -(1 << kind.bits - 1) if kind.signed else 0
    return range(lowest, lowest + (1 << kind.bits))


def _described(value: object) -> str:
    is_tensor = isinstance(value, DeviceBuffer)
    if type(value).__module__.startswith("ttnn"):
        return "one of ttnn's, beside one of ttc's"
    return "a tensor" if is_tensor else f"a value of type {type(value).__name__}"
