"""Attributes and subscripts."""

from operator import getitem
from types import ModuleType
from typing import Any

from ttc.frontend.evaluator import (
    advice,
    constants,
    imports,
    integers,
    operators,
    records,
    sequences,
)
from ttc.frontend.evaluator.context import Context
from ttc.frontend.sources import SourceFile
from ttc.frontend.values import (
    SCALAR_TYPES,
    SEQUENCES,
    Class,
    Foreign,
    List,
    Method,
    Pointer,
    Range,
    Record,
    Subscripted,
    describe,
    is_block,
    is_constant,
    is_plain,
)
from ttc.ir import nodes as ir
from ttc.lang import scalars

# Methods of constants that change nothing, and whose results are no larger than their inputs.
_METHODS: dict[type, tuple[str, ...]] = {
    int: ("bit_count", "bit_length"),
    float: ("is_integer",),
    str: ("endswith", "lower", "removeprefix", "removesuffix", "split", "startswith", "upper"),
    tuple: ("count", "index"),
    List: ("count", "index"),
    dict: ("get", "items", "keys", "values"),
}
_PLACEHOLDER_ADDRESSES = range(-2048, 0)


def attribute(cx: Context, owner: Any, name: str) -> Any:
    """`owner.name`."""
    kind = type(owner)
    if kind is Record or kind is Class:
        return records.attribute(cx, owner, name)
    if kind is SourceFile or kind is ModuleType or kind is Foreign:
        return imports.member(cx, owner, name)
    if kind is Subscripted and type(owner.origin) is Class:
        return records.attribute(cx, owner.origin, name)
    known: Any = _METHODS.get(kind, ())
    if name in known or (kind is str and cx.in_library):
        return Method(getattr(kind, name), owner)
    if isinstance(owner, type) and hasattr(owner, "tile_format"):
        owner = owner.tile_format
    if kind is Range or kind is slice:
        known = ("start", "stop", "step")
    elif records.is_native(owner):
        if not name.startswith("_") and hasattr(owner, name):
            return constants.from_python(getattr(owner, name))
        known = [name for name in dir(owner) if not name.startswith("_")]
    if name in known:
        return getattr(owner, name)
    records.refuse_attribute(cx, owner, name, known)


def subscript(cx: Context, owner: Any, index: Any) -> Any:
    """`owner[index]`."""
    kind = type(owner)
    if kind is Record and "__getitem__" in owner.cls.members:
        return records.call_method(cx, owner, "__getitem__", index)
    if kind is Pointer:
        return load(cx, _address(cx, owner, index), owner.element)
    if kind is dict:
        if dict_key(cx, index) not in owner:
            cx.fail("E0210", f"this always raises KeyError: {integers.number(index)!r}")
        return constants.from_python(owner[dict_key(cx, index)])
    if kind is Class or kind is Foreign or owner is scalars.Ptr or owner is scalars.Const:
        return Subscripted(owner, index if type(index) is tuple else (index,))
    if owner is tuple or owner is list:
        return owner
    if kind not in (str, Range, ir.Storage, *SEQUENCES):
        if not (
            owner.cls.is_tuple
            if kind is Record
            else isinstance(owner, tuple) and records.is_native(owner)
        ):
            cx.fail("E0204", f"{describe(owner)} cannot be indexed", advice.for_indexing(owner))
        owner = sequences.iterable(cx, owner)
    if type(index) is slice:
        return _slice(cx, owner, index)
    position = sequences.checked_position(cx, index, sequences.length(cx, owner))
    return sequences.item(cx, owner, position)


def _slice(cx: Context, owner: Any, index: slice) -> Any:
    if type(owner) is ir.Storage or (type(owner) is Range and not is_constant(owner)):
        cx.fail("E0203", f"{describe(owner)} cannot be sliced", "index it in a loop")
    if not is_constant(index):
        cx.fail("E0207", "the bounds of this slice must be known at compile time")
    bounds = slice(*map(integers.number, (index.start, index.stop, index.step)))
    whole = sequences.known_range(owner) if type(owner) is Range else range(len(owner))
    part = constants.guarded(cx, getitem, whole, bounds)
    if type(owner) is Range:
        return Range(part.start, part.stop, part.step)
    return type(owner)(owner[bounds])


def dict_key(cx: Context, key: Any) -> Any:
    """`key` as the constant that a dict holds it under."""
    if type(key) is ir.Value:
        cx.fail("E0207", "a dict's key must be known at compile time", "index a tuple instead")
    key = integers.number(getattr(key, "tile_format", key))
    if not (is_plain(key) or cx.in_library):
        cx.fail("E0204", f"{describe(key)} cannot be the key of a dict")
    constants.guarded(cx, hash, key)
    return key


def store_item(cx: Context, owner: Any, index: Any, value: Any) -> None:
    """`owner[index] = value`."""
    kind = type(owner)
    if kind is Pointer:
        store(cx, _address(cx, owner, index), value, owner.element)
    elif kind is ir.Storage:
        position = sequences.checked_position(cx, index, owner.length)
        sequences.use_array(cx, owner, writes=True)
        element = ir.Element(owner, integers.convert(cx, position, ir.INT))
        cx.emit(ir.Store(cx.site, element, integers.convert(cx, value, owner.element)))
        cx.code.effects += owner.kind != "state"
    elif kind is Record and "__setitem__" in owner.cls.members:
        records.call_method(cx, owner, "__setitem__", index, value)
    else:
        help = (
            "use `block[...].store(value)`" if is_block(owner) else "`ttc.array(int, n)` can change"
        )
        cx.fail("E0203", f"the items of {describe(owner)} cannot be assigned", help)


def element_type(cx: Context, given: Any, what: str) -> ir.Type:
    """The scalar type that `given` names, for an array or a pointer."""
    element = SCALAR_TYPES.get(given) if isinstance(given, type) else None
    if element is None or element == ir.BOOL:
        message = f"{what} holds numbers of one type, and this is {describe(given)}"
        cx.fail("E0204", message, "use one of `int`, `u8`, `u16`, `u32`, `i64`, `u64`, `float`")
    return element


def _address(cx: Context, pointer: Pointer, index: Any) -> Any:
    sequences.require_integer(cx, index, "a pointer's index")
    return operators.binary(cx, "+", pointer, index).address


def load(cx: Context, address: Any, element: ir.Type) -> ir.Value:
    """A volatile load."""
    result, source = ir.Value(element), integers.convert(cx, address, ir.INT)
    if _may_be_reordered(cx, element) and not cx.in_library:
        load(cx, operators.binary(cx, "&", source, ~3), ir.INT)  # waits for a store to the word
    cx.emit(ir.Load(cx.site, result, source))
    cx.code.effects += 1
    return result


def store(cx: Context, address: Any, value: Any, element: ir.Type) -> None:
    """A volatile store, which wraps `value` to the type `element`."""
    target = integers.convert(cx, address, ir.INT)
    if isinstance(target, ir.Literal) and target.number in _PLACEHOLDER_ADDRESSES:
        cx.fail(
            "E0210", f"nothing is mapped at {target.number & 0xFFFFFFFF:#x}", "check the address"
        )
    cx.emit_effect(ir.Store(cx.site, target, integers.convert(cx, value, element)))
    if _may_be_reordered(cx, element):
        cx.emit(ir.Load(cx.site, ir.Value(element), target))  # which every later load waits for


def _may_be_reordered(cx: Context, element: ir.Type) -> bool:
    """Whether an access can overlap one that starts at another byte, and so pass it."""
    return element.bits < 32 and cx.target.chip.features.loads_pass_stores
