"""The few C functions of llvmlite's library that a build calls.

`llvmlite.binding` wraps the same ones. But it is slow to import, and gives up the GIL for every
call, however short: from the busy front end, it takes a switch interval to win that back.
A test holds these signatures to that package's own.
"""

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from typing import Any

import llvmlite
from llvmlite.utils import get_library_name

_TEXT_OUT = POINTER(c_char_p)

# The result, then the parameters. Any function that is not listed takes and gives only handles.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "CreateTargetMachine": (
        *(c_void_p, c_void_p, c_char_p, c_char_p, c_char_p, c_int),
        *(c_char_p, c_char_p, c_int, c_int, c_char_p),
    ),
    "GetBufferSize": (c_size_t, c_void_p),
    "GetTargetFromTriple": (c_void_p, c_char_p, _TEXT_OUT),
    "ParseAssembly": (c_void_p, c_void_p, c_char_p, _TEXT_OUT),
    "PrintModuleToString": (None, c_void_p, _TEXT_OUT),
    "SetCommandLine": (None, c_char_p, c_char_p),
    "TargetMachineEmitToMemory": (c_void_p, c_void_p, c_void_p, c_int, _TEXT_OUT),
    "VerifyModule": (c_bool, c_void_p, _TEXT_OUT),
}
_SLOW = {
    *("CreateTargetMachine", "InitializeAllTargets", "ParseAssembly"),
    *("RunNewModulePassManager", "TargetMachineEmitToMemory"),
}


def call(name: str, *arguments: object) -> Any:
    """Call llvmlite's C function `LLVMPY_<name>`."""
    return _function(name, len(arguments))(*arguments)


def call_for_text(name: str, *arguments: object) -> tuple[Any, str]:
    """The result, and the text that the function leaves in its last parameter."""
    text = c_char_p()
    result = call(name, *arguments, ctypes.byref(text))
    decoded = (text.value or b"").decode()
    call("DisposeString", text)
    return result, decoded


@cache
def _function(name: str, arity: int) -> Callable[..., Any]:
    prototype = ctypes.CFUNCTYPE if name in _SLOW else ctypes.PYFUNCTYPE  # which keeps the GIL
    signature = SIGNATURES.get(name, [c_void_p] * (1 + arity))
    return prototype(*signature)((f"LLVMPY_{name}", _library()))


@cache
def _library() -> ctypes.CDLL:
    path = os.path.join(llvmlite.__path__[0], "binding", get_library_name())
    if os.name == "posix":  # CDLL would keep the GIL while the library loads
        ctypes.CDLL(None).dlopen(os.fsencode(path), os.RTLD_NOW)
    return ctypes.CDLL(path)
