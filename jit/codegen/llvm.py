"""LLVM IR as text -> a relocatable RISC-V object."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, NamedTuple

from ttc.codegen.binding import call, call_for_text

# The front end has folded, and `function` has inlined and shared what is computed twice. These do
# the rest in far less time than LLVM's own pipeline, and none of them unrolls a loop.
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
# LLVM's switches: our value of each, and its default.
_SWITCHES = {
    "enable-ipra": (1, 0),  # a caller learns which registers its callees use, and saves no others
    "disable-lsr": (1, 0),  # strength reduction only makes these loops longer
    "disable-auto-upgrade-debug-info": (1, 0),  # the parser would verify each module again
    "fast-cluster-threshold": (4, 1000),  # below it, each pair of a block's stores is compared
}
_TRIPLE = b"riscv32-unknown-elf"
_lock = threading.Lock()
_idle: list[int] = []  # target machines, which are slow to make and compile one module at a time
_busy: set[int] = set()


class Compiler(NamedTuple):
    """LLVM, for one thread and one module."""

    machine: int
    context: int

    def optimise(self, text: str) -> str:
        """The module after `_PASSES`."""
        with _parsed(text, self.context) as module:
            _verify(module)
            _optimise(self.machine, module)
            return call_for_text("PrintModuleToString", module)[1]

    def generate(self, text: str) -> bytes:
        """The module as a relocatable object."""
        with _parsed(text, self.context) as module:
            as_object = True
            emitted = _checked("TargetMachineEmitToMemory", self.machine, module, as_object)
        with _owned(emitted, "DisposeMemoryBuffer") as buffer:
            return ctypes.string_at(call("GetBufferStart", buffer), call("GetBufferSize", buffer))


@contextmanager
def compiler() -> Iterator[Compiler]:
    """LLVM's switches belong to the process, where numba may be at work too. So they are on only
    while some thread is inside this `with`."""
    with _lock:
        machine = _idle.pop() if _idle else _new_machine()
        if not _busy:
            _turn_switches(on=True)
        _busy.add(machine)
    try:
        with _owned(call("ContextCreate"), "ContextDispose") as context:
            yield Compiler(machine, context)
    finally:
        with _lock:
            _busy.remove(machine)
            _idle.append(machine)
            if not _busy:
                _turn_switches(on=False)


def _turn_switches(on: bool) -> None:
    for switch, (ours, default) in _SWITCHES.items():
        call("SetCommandLine", b"ttc", f"-{switch}={ours if on else default}".encode())


def _parsed(text: str, context: int) -> AbstractContextManager[int]:
    return _owned(_checked("ParseAssembly", context, text.encode()), "DisposeModule")


def _verify(module: int) -> None:
    """So that a mistake of ours is an exception, where LLVM would abort."""
    is_broken, problem = call_for_text("VerifyModule", module)
    if is_broken:
        raise RuntimeError(problem)


def _optimise(machine: int, module: int) -> None:
    """The passes are made anew each time: some remember the last module, and abort on the next."""
    with (
        _owned(call("CreatePassBuilder", machine, _tuning()), "DisposePassBuilder") as builder,
        _owned(call("CreateNewModulePassManager"), "DisposeNewModulePassManger") as passes,
    ):
        for name in _PASSES:
            call(f"module_Add{name}Pass", passes)
        call("RunNewModulePassManager", passes, module, builder)


def _new_machine() -> Any:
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
