"""ttc calls llvmlite's library itself. llvmlite's own wrapper is the check."""

import ctypes

import pytest
from llvmlite.binding import ffi

import ttc
from ttc.codegen import binding, llvm


def passed_as(kind):
    is_handle = issubclass(kind, ctypes._Pointer) and issubclass(kind._type_, ctypes.Structure)
    return ctypes.c_void_p if is_handle else kind


def test_every_call_has_the_signature_that_llvmlite_declares(monkeypatch):
    used, function = {}, binding._function
    monkeypatch.setattr(binding, "_function", lambda *key: used.setdefault(key[0], function(*key)))
    monkeypatch.setattr(llvm, "_idle", [])
    assert ttc.build("ttc.kernels.add", cache=False).ok
    assert used.keys() > binding.SIGNATURES.keys()
    for name, ours in used.items():
        theirs = getattr(ffi.lib, f"LLVMPY_{name}")
        if theirs.argtypes is not None:  # llvmlite leaves a few undeclared
            assert [*ours.argtypes] == [*map(passed_as, theirs.argtypes)], name
        if theirs.restype not in (ctypes.c_int, None):  # the default, which it leaves for void
            assert ours.restype is passed_as(theirs.restype), name


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("define nonsense", "expected type"),
        ("define i32 @f() {\n%a = add i32 %a, 1\nret i32 %a\n}", "own value"),
    ],
)
def test_wrong_ir_is_an_exception_and_no_abort(text, complaint):
    with llvm.compiler() as compiler, pytest.raises(RuntimeError, match=complaint):
        compiler.optimise(text)
