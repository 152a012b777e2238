"""Records and arrays, as numba sees them: a record is an address, and an array has a length too.

numba's own arrays would do, but for three things: they let a negative index count from the end,
they do not check the others, and they take much longer to compile.
"""

import operator
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from ttc.sim.compiled.host import OUT_OF_RANGE

_ADDRESS, _INT = ir.IntType(8).as_pointer(), ir.IntType(64)
_numbers: dict[np.dtype[Any], int] = {}


class _Laid(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.layout = dtype
        super().__init__(f"{type(self).__name__}{_numbers.setdefault(dtype, len(_numbers))}")


class RecordType(_Laid):
    """numba's type for one class of `Record`."""


class ArrayType(_Laid):
    """`layout` is that of one element, which may be an array again."""


register_model(RecordType)(models.OpaqueModel)


@register_model(ArrayType)
class _ArrayModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: ArrayType) -> None:
        super().__init__(manager, kind, [("start", types.voidptr), ("length", types.int64)])


def type_of(dtype: np.dtype[Any]) -> Any:
    """The type that a value of this layout has in compiled code."""
    if dtype.shape:
        return ArrayType(np.dtype((dtype.base, dtype.shape[1:])))
    if dtype.names:
        return RecordType(dtype)
    return types.int64 if dtype.itemsize == 8 else types.int32


def array(builder: Any, start: Any, length: Any) -> Any:
    """The LLVM value of an array."""
    return cgutils.make_anonymous_struct(builder, [builder.bitcast(start, _ADDRESS), length])


def _read(builder: Any, address: Any, dtype: np.dtype[Any]) -> Any:
    if dtype.shape:
        return array(builder, address, _INT(dtype.shape[0]))
    if dtype.names:
        return address
    pointer = builder.bitcast(address, ir.IntType(8 * dtype.itemsize).as_pointer())
    return builder.sext(builder.load(pointer), ir.IntType(type_of(dtype).bitwidth))


def _write(builder: Any, address: Any, dtype: np.dtype[Any], value: Any) -> None:
    kind = ir.IntType(8 * dtype.itemsize)
    builder.store(builder.trunc(value, kind), builder.bitcast(address, kind.as_pointer()))


def _require(builder: Any, lesser: Any, relation: str, greater: Any) -> None:
    """Compares without signs, so that a negative index is a very large one."""
    holds, fails = builder.append_basic_block(), builder.append_basic_block()
    branch = builder.cbranch(builder.icmp_unsigned(relation, lesser, greater), holds, fails)
    branch.set_weights([1 << 20, 1])
    ir.IRBuilder(fails).ret(ir.IntType(32)(OUT_OF_RANGE))
    builder.position_at_end(holds)


def _offset(builder: Any, start: Any, index: Any, dtype: np.dtype[Any]) -> Any:
    elements = builder.bitcast(start, ir.ArrayType(ir.IntType(8), dtype.itemsize).as_pointer())
    return builder.bitcast(builder.gep(elements, [index], inbounds=True), _ADDRESS)


def _field(builder: Any, kind: RecordType, record: Any, name: str) -> tuple[Any, np.dtype[Any]]:
    dtype, offset = cast(Any, kind.layout.fields)[name]
    return builder.gep(record, [_INT(offset)], inbounds=True), dtype


def _element(builder: Any, kind: ArrayType, whole: Any, index: Any) -> tuple[Any, np.dtype[Any]]:
    *outer, last = [index] if index.type == _INT else cgutils.unpack_tuple(builder, index)
    for each in outer:
        whole, kind = _read(builder, *_element(builder, kind, whole, each)), type_of(kind.layout)
    _require(builder, last, "<", builder.extract_value(whole, 1))
    return _offset(builder, builder.extract_value(whole, 0), last, kind.layout), kind.layout


def _indexed(kind: Any, index: Any) -> tuple[Any, Any]:
    """The type of an element, and the type that its index is converted to."""
    depth = len(index) if isinstance(index, types.BaseTuple) else 1
    for _ in range(depth):
        kind = type_of(kind.layout)
    return kind, types.UniTuple(types.int64, depth) if depth > 1 else types.int64


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, kind: RecordType, name: str) -> Any:
        return type_of(kind.layout[name])


@lower_getattr_generic(RecordType)  # type: ignore[untyped-decorator]
def _get_field(_: Any, builder: Any, kind: RecordType, record: Any, name: str) -> Any:
    return _read(builder, *_field(builder, kind, record, name))


@lower_setattr_generic(RecordType)  # type: ignore[untyped-decorator]
def _set_field(_: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    _write(builder, *_field(builder, signature.args[0], values[0], name), values[1])


def _type_get(kind: Any, index: Any) -> Any:
    if isinstance(kind, ArrayType):
        if index == types.slice2_type:
            return kind(kind, index)
        element, index = _indexed(kind, index)
        return element(kind, index)


def _type_set(kind: Any, index: Any, value: Any) -> Any:
    if isinstance(kind, ArrayType):
        element, index = _indexed(kind, index)
        return types.void(kind, index, element)


def _type_length(kind: Any) -> Any:
    return types.int64 if isinstance(kind, ArrayType) else None


def _get(_: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _read(builder, *_element(builder, signature.args[0], *values))


def _set(_: Any, builder: Any, signature: Any, values: Any) -> None:
    _write(builder, *_element(builder, signature.args[0], *values[:2]), values[2])


def _slice(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Unlike Python's, a slice must lie within its array."""
    (start, length), (first, stop, _) = (
        cgutils.unpack_tuple(builder, value, len(value.type)) for value in values
    )
    stop = builder.select(builder.icmp_signed("==", stop, _INT(types.int64.maxval)), length, stop)
    _require(builder, stop, "<=", length)
    _require(builder, first, "<=", stop)
    start = _offset(builder, start, first, signature.args[0].layout)
    return array(builder, start, builder.sub(stop, first))


def _length(_: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


type_callable(operator.getitem)(lambda _: _type_get)
type_callable(operator.setitem)(lambda _: _type_set)
type_callable(len)(lambda _: _type_length)
for _index in (types.Integer, types.UniTuple):
    lower_builtin(operator.getitem, ArrayType, _index)(_get)
    lower_builtin(operator.setitem, ArrayType, _index, types.Integer)(_set)
lower_builtin(operator.getitem, ArrayType, types.SliceType)(_slice)
lower_builtin(len, ArrayType)(_length)
