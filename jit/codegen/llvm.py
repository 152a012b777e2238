"""LLVM IR as text -> a relocatable RISC-V object. Nothing else in ttc imports llvmlite."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from ttc.codegen.finish import finish
from ttc.codegen.unit import Compiled

# The front end has folded, and `function` has inlined and shared what is computed twice. These do
# the rest in a third of the time of LLVM's own pipeline, and none of them unrolls a loop.
_PASSES = (
    "sroa",
    "ipsccp",
    "dead_arg_elimination",
    "simplify_cfg",
    "instruction_combine",
    "aggressive_dce",
    "loop_deletion",
    "simplify_cfg",
    "global_dead_code_eliminate",  # the code generator aborts on a function that nothing calls
)
# A caller learns which registers its callees really use, so that neither saves any needlessly.
# Strength reduction only makes these loops longer.
_SWITCHES = ("enable-ipra", "disable-lsr")
_lock = threading.Lock()  # a target machine compiles one module at a time


@cache
def _machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("riscv32-unknown-elf")
    return target.create_target_machine(
        cpu="generic-rv32", features="+m", codemodel="small", reloc="static", abiname="ilp32"
    )


def compile_ir(text: str) -> Compiled:
    with _lock:
        finished = finish(_optimise(text))
        with (
            llvm.create_context() as context,
            llvm.parse_assembly(finished.text, context) as module,
            _switched_on(),
        ):
            return Compiled(_machine().emit_object(module), finished.placeholders)


@contextmanager
def _switched_on() -> Iterator[None]:
    """LLVM's switches belong to the process, and numba compiles the simulator in it too."""
    for switch in _SWITCHES:
        llvm.set_option("ttc", f"-{switch}=true")
    try:
        yield
    finally:
        for switch in _SWITCHES:
            llvm.set_option("ttc", f"-{switch}=false")


def _optimise(text: str) -> str:
    machine, tuning = _machine(), llvm.create_pipeline_tuning_options()
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(text, context) as module,
        llvm.create_pass_builder(machine, tuning) as builder,
        llvm.create_new_module_pass_manager() as passes,
    ):
        module.verify()  # so that a mistake of ours is an exception, where LLVM would abort
        for name in _PASSES:
            getattr(passes, f"add_{name}_pass")()
        passes.run(module, builder)
        return str(module)
