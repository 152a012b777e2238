"""LLVM IR as text -> a relocatable RISC-V object. Nothing else in ttc imports llvmlite."""

import threading
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from ttc.codegen.finish import finish
from ttc.codegen.unit import Compiled

_lock = threading.Lock()  # a target machine compiles one module at a time


@cache
def _machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("riscv32-unknown-elf")
    # The outliner calls through x5, and finds far more when nothing else lives there.
    return target.create_target_machine(
        cpu="generic-rv32",
        features="+m,+reserve-x5",
        codemodel="small",
        reloc="static",
        abiname="ilp32",
    )


def compile_ir(text: str) -> Compiled:
    with _lock:
        finished = finish(_optimise(text))
        with (
            llvm.create_context() as context,
            llvm.parse_assembly(finished.text, context) as module,
        ):
            return Compiled(_machine().emit_object(module), finished.chains, finished.placeholders)


def _optimise(text: str) -> str:
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_interleaving = False  # size follows from the source
    tuning.loop_vectorization = tuning.slp_vectorization = False
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.verify()  # so that a mistake of ours is an exception, where LLVM would abort
        with (
            llvm.create_pass_builder(_machine(), tuning) as builder,
            builder.getModulePassManager() as passes,
        ):
            passes.run(module, builder)
        return str(module)
