"""LLVM IR as text -> a relocatable RISC-V object. Nothing else in ttc imports llvmlite."""

import threading
from collections.abc import Callable, Iterator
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
# Strength reduction only makes these loops longer. The parser would verify each module again.
_SWITCHES = ("enable-ipra", "disable-lsr", "disable-auto-upgrade-debug-info")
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
        llvm.set_option("ttc", f"-{switch}={state}")


def _compile(text: str) -> Compiled:
    with llvm.create_context() as context:
        with llvm.parse_assembly(text, context) as module:
            module.verify()  # so that a mistake of ours is an exception, where LLVM would abort
            _optimise(module)
            finished = finish(str(module))
        with llvm.parse_assembly(finished.text, context) as module:
            return Compiled(_machine().emit_object(module), finished.placeholders)


def _optimise(module: Any) -> None:
    """The passes are made anew each time: some remember the last module, and abort on the next."""
    with (
        llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options()) as builder,
        llvm.create_new_module_pass_manager() as passes,
    ):
        for name in _PASSES:
            getattr(passes, f"add_{name}_pass")()
        passes.run(module, builder)


@cache
def _machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("riscv32-unknown-elf")
    return target.create_target_machine(
        cpu="generic-rv32", features="+m", codemodel="small", reloc="static", abiname="ilp32"
    )
