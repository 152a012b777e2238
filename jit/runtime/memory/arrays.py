"""Taking arrays from the user: NumPy's, nested lists, and any that speak DLPack."""

import ctypes
from typing import Any

import ml_dtypes
import numpy as np

from ttc.chips.formats import Format, bf16, int32
from ttc.diagnostics import Diagnostic, Error
from ttc.runtime.memory.tiles import Array

_DLPACK_CODE_OFFSET = 20  # of DLTensor.dtype.code: after a pointer, a device and a rank
_DLPACK_UINT, _DLPACK_BFLOAT = 1, 4


def as_array(value: object) -> Array:
    """`value` as a NumPy array of real numbers."""
    try:
        foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
        array = _from_dlpack(value) if foreign else np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        message = f"this {type(value).__name__} cannot be read as an array: {error}"
        help = "give a NumPy array, or a DLPack array that is in host memory"
        raise Error(Diagnostic("E0811", message, help=help)) from None
    if array.dtype.kind not in "biuf" and not np.can_cast(array.dtype, np.float32):
        raise Error(Diagnostic("E0811", f"a tensor holds real numbers, not {array.dtype}"))
    return array


def default_format(array: Array) -> Format:
    """The format of a tensor that is made from `array`, if the program names none."""
    return int32 if array.dtype.kind in "iu" else bf16


def check_representable(array: Array, format: Format) -> None:
    """Floats are rounded to their format, but an index must arrive as it is."""
    if format.kind != "integer":
        return
    held = np.dtype(f"{'i' if format.signed else 'u'}{format.bits // 8}")
    with np.errstate(invalid="ignore"):
        changed = array[array.astype(held) != array]
    if changed.size:
        raise Error(Diagnostic("E0811", f"an {format.name} tensor cannot hold {changed.flat[0]}"))


def _from_dlpack(value: Any) -> Array:
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError):
        relabelled = _Bfloat16AsUint16(value)
        if not relabelled.was_bfloat16:
            raise
        array: Array = np.from_dlpack(relabelled).view(ml_dtypes.bfloat16)
        return array


class _Bfloat16AsUint16:
    """NumPy refuses DLPack's bfloat16, the usual type here. So change the label on the export."""

    def __init__(self, value: Any) -> None:
        self.__dlpack_device__ = value.__dlpack_device__
        self._capsule = value.__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(self._capsule, b"dltensor")
        code = ctypes.c_uint8.from_address(tensor + _DLPACK_CODE_OFFSET)
        self.was_bfloat16 = code.value == _DLPACK_BFLOAT
        if self.was_bfloat16:
            code.value = _DLPACK_UINT

    def __dlpack__(self, **_: object) -> Any:
        return self._capsule
