"""LLVM IR as text -> a relocatable RISC-V object."""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from ttc.codegen.binding import call, call_for_text
from ttc.codegen.finish import finish
from ttc.codegen.unit import Compiled

# The front end has folded, and `function` has inlined and shared what is computed twice. These do
# the rest in a third of the time of LLVM's own pipeline, and none of them unrolls a loop.
_PASSES = (
    "SROA",
    "IPSCCP",
    "DeadArgumentElimination",
    "SimplifyCFG",
    "InstCombine",
    "ADCE",
    "LoopDeletion",
    "SimplifyCFG",
    "GlobalDCE",  # the code generator aborts on a function that nothing calls
)
# A caller learns which registers its callees really use, so that neither saves any needlessly.
# Strength reduction only makes these loops longer. The parser would verify each module again.
_SWITCHES = ("enable-ipra", "disable-lsr", "disable-auto-upgrade-debug-info")
_TRIPLE = b"riscv32-unknown-elf"
_lock = threading.Lock()  # a target machine compiles one module at a time


@contextmanager
def compiler() -> Iterator[Callable[[str], Compiled]]:
    """LLVM's switches belong to the process, where numba may be at work too: they are on only
    inside this `with`. Turning them takes as long as parsing a module, so compile several in it."""
    with _lock:
        _turn_switches("true")
        try:
            yield _compile
        finally:
            _turn_switches("false")


def _turn_switches(state: str) -> None:
    for switch in _SWITCHES:
        call("SetCommandLine", b"ttc", f"-{switch}={state}".encode())


def _compile(text: str) -> Compiled:
    with _owned(call("ContextCreate"), "ContextDispose") as context:
        with _parsed(text, context) as module:
            _verify(module)
            _optimise(module)
            finished = finish(call_for_text("PrintModuleToString", module)[1])
        with _parsed(finished.text, context) as module:
            return Compiled(_emit(module), finished.placeholders)


def _parsed(text: str, context: int) -> AbstractContextManager[int]:
    return _owned(_checked("ParseAssembly", context, text.encode()), "DisposeModule")


def _verify(module: int) -> None:
    """So that a mistake of ours is an exception, where LLVM would abort."""
    is_broken, problem = call_for_text("VerifyModule", module)
    if is_broken:
        raise RuntimeError(problem)


def _optimise(module: int) -> None:
    """The passes are made anew each time: some remember the last module, and abort on the next."""
    with (
        _owned(call("CreatePassBuilder", _machine(), _tuning()), "DisposePassBuilder") as builder,
        _owned(call("CreateNewModulePassManager"), "DisposeNewModulePassManger") as passes,
    ):
        for name in _PASSES:
            call(f"module_Add{name}Pass", passes)
        call("RunNewModulePassManager", passes, module, builder)


def _emit(module: int) -> bytes:
    as_object = True
    emitted = _checked("TargetMachineEmitToMemory", _machine(), module, as_object)
    with _owned(emitted, "DisposeMemoryBuffer") as buffer:
        return ctypes.string_at(call("GetBufferStart", buffer), call("GetBufferSize", buffer))


@cache
def _machine() -> Any:
    for part in ("TargetInfos", "Targets", "TargetMCs", "AsmPrinters"):
        call(f"InitializeAll{part}")
    target = _checked("GetTargetFromTriple", _TRIPLE)
    level, prints, jit = 2, False, False
    processor, model = (b"generic-rv32", b"+m"), (b"static", b"small")
    return call(
        "CreateTargetMachine", target, _TRIPLE, *processor, level, *model, prints, jit, b"ilp32"
    )


@cache
def _tuning() -> Any:
    return call("CreatePipelineTuningOptions")


def _checked(name: str, *arguments: object) -> int:
    handle, problem = call_for_text(name, *arguments)
    if not handle:
        raise RuntimeError(problem)
    return int(handle)


@contextmanager
def _owned(handle: int, dispose: str) -> Iterator[int]:
    try:
        yield handle
    finally:
        call(dispose, handle)
