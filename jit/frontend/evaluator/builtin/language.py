"""`ttc.zone`, `ttc.unroll`, `ttc.array` and `Ptr`."""

import re
from collections.abc import Callable
from typing import Any

from ttc.frontend.evaluator import access, constants, integers, loops, sequences
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import Pointer, Range, Subscripted, Unrolled, ZoneName
from ttc.ir import limits
from ttc.ir import nodes as ir
from ttc.lang import kernel, scalars

_ZONE_NAME = re.compile(r"[^\s,@*?\[\]-]([^,@*?\[\]]{0,78}[^\s,@*?\[\]])?")


def _zone(cx: Context, name: Any, /) -> ZoneName:
    name = constants.known(cx, name, str, "a zone's name")
    if name in ("off", "kernel", "all") or not (_ZONE_NAME.fullmatch(name) and name.isprintable()):
        cx.fail(
            "E0116",
            f"`--profile` could not select a zone named {name[:90]!r}",
            "use 1 to 80 characters, with no `, @ * ? [ ]` and no leading `-`; "
            "`off`, `kernel` and `all` are taken",
        )
    return ZoneName(name)


def _unroll(cx: Context, items: Any, /) -> Unrolled:
    return items if type(items) is Unrolled else Unrolled(sequences.iterable(cx, items))


def _array(cx: Context, element: Any, length: Any) -> ir.Storage:
    cx.not_while_folding()
    held = access.element_type(cx, element, "an array")
    length = constants.known(cx, length, int, "an array's length")
    if not 0 < length <= limits.ARRAY_LENGTH:
        cx.fail("E0103", f"an array has from 1 to {limits.ARRAY_LENGTH:,} elements")
    array = cx.new_array("array", held, length)
    if cx.mode.in_kernel_body:
        cx.common_arrays[array] = len(cx.common_arrays)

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


HANDLERS: dict[object, Callable[..., Any]] = {
    kernel.unroll: _unroll,
    kernel.zone: _zone,
    scalars.Ptr: _pointer,
    scalars.array: _array,
}
