"""Machine code for this computer: LLVM IR -> an object file -> a function that Python can call."""

import ctypes
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from ttc.sim import violations
from ttc.sim.compiled import Ints, address_of

ENTRY = "enter"
OUT_OF_RANGE = 1  # numba's own status too: for an index past a tuple's end, or a divisor of zero
FIRST_RAISED = 2

# numba's convention: the status is returned, and the result goes through the first of two pointers.
# The GIL stays held, so that no other thread can free the memory meanwhile.
_PROTOTYPE = ctypes.PYFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 4, *[ctypes.c_int64] * 4)


class Program(NamedTuple):
    """The compiled simulator."""

    object: bytes
    raised: Sequence[tuple[str, str]]
    """The class and the message of each violation, by its status less FIRST_RAISED."""


@cache
def processor() -> dict[str, str]:
    """What the machine code is made for."""
    features = ""
    with suppress(RuntimeError):  # LLVM cannot list them on every system
        features = llvm.get_host_cpu_features().flatten()
    name = llvm.get_host_cpu_name()
    return {"triple": llvm.get_process_triple(), "cpu": name, "features": features}


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = processor().values()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, jit=True)


def emit(texts: Iterable[str]) -> bytes:
    """Links modules, and optimises them as a whole of which only ENTRY is seen from outside."""
    machine, tuning = _machine(), llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    tuning.loop_interleaving = False  # or a row of sixteen values is too short for the vector loop
    with llvm.create_context() as context, llvm.parse_assembly("", context) as module:
        for text in texts:
            module.link_in(llvm.parse_assembly(text, context))
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name != ENTRY:
                value.linkage = "internal"
        module.verify()
        with llvm.create_pass_builder(machine, tuning) as builder:
            builder.getModulePassManager().run(module, builder)
        return bytes(machine.emit_object(module))


class Entry:
    """A loaded program, whose entry takes a record, an array of bytes and three integers."""

    def __init__(self, program: Program) -> None:
        self._raised = program.raised
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(program.object))
        self._engine.finalize_object()
        self._function = _PROTOTYPE(self._engine.get_function_address(ENTRY))

    def __call__(self, record: Ints, array: Ints, *integers: int) -> int:
        result, unused = ctypes.c_int64(), ctypes.c_void_p()
        outputs = ctypes.byref(result), ctypes.byref(unused)
        arrays = address_of(record), address_of(array), len(array)
        status = self._function(*outputs, *arrays, *integers)
        if status == OUT_OF_RANGE:
            raise violations.Unmodelled("operands this far out of range")
        if status:
            kind, message = self._raised[status - FIRST_RAISED]
            raise getattr(violations, kind)(message)
        return result.value
