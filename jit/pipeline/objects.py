"""From the front end's modules to objects: the passes, and the cache and threads around them.

LLVM does not hold the GIL while it works. So each RISC's module gets a thread of its own, and is
compiled while the front end evaluates the next.
"""

import threading
from collections.abc import Callable

from ttc.cache.keys import key_of, toolchain
from ttc.cache.tiers import Cache
from ttc.codegen.emit import emit
from ttc.codegen.unit import Compiled, Emitted, to_unit
from ttc.ir.nodes import Module
from ttc.link.unit import Unit
from ttc.passes.engine_init import place_engine_init
from ttc.passes.inlining import InlinePlan, plan_inlining
from ttc.pipeline.products import OBJECTS
from ttc.support.recursion import deep_recursion

Observer = Callable[[str, Module | InlinePlan | Emitted | bytes], None]
"""Is shown the name of each pass, and the code after it."""


def run_passes(
    module: Module, show: Observer = lambda name, code: None
) -> tuple[Emitted, Callable[[], Compiled]]:
    """Every pass, in order. LLVM's come as a function, to call if the cache lacks their result."""
    with deep_recursion():
        show("front-end", module)  # under metal, with preconditions taken out and stop points in
        place_engine_init(module)  # set-up goes where it is needed, and out of loops
        show("engine-init", module)
        plan = plan_inlining(module)  # by size alone
        show("inlining", plan)
        emitted = emit(plan)  # LLVM IR, with callees copied in and common subexpressions shared
        show("emit", emitted)

    def llvm_passes() -> Compiled:
        from ttc.codegen.finish import finish
        from ttc.codegen.llvm import compiler

        with compiler() as llvm:
            optimised = llvm.optimise(emitted.text)  # variables become phis, and dead code goes
            show("optimise", emitted._replace(text=optimised))
            finished = finish(optimised)  # placeholders become stores, for the linker to replace
            show("finish", emitted._replace(text=finished.text))
            elf = llvm.generate(finished.text)  # instruction selection and register allocation
            show("codegen", elf)
        return Compiled(elf, finished.placeholders)

    return emitted, llvm_passes


class ObjectMaker:
    """Takes modules as the front end finishes them, and gives what the linker takes."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._emitted: dict[str, tuple[Emitted, str]] = {}
        self._objects: dict[str, Compiled | _LLVMThread] = {}

    def add(self, risc: str, module: Module) -> None:
        """The LLVM IR names no file or line, so a RISC whose code is the same keeps its object."""
        emitted, llvm_passes = run_passes(module)
        tools = {label: toolchain()[label] for label in ("ttc code generator", "llvmlite")}
        key = key_of(tools | {"ir": emitted.text})
        self._emitted[risc] = emitted, key
        if key not in self._objects:
            self._objects[key] = self._cache.get(OBJECTS, key) or _LLVMThread(llvm_passes)

    def units(self) -> dict[str, Unit]:
        """In the order added, so that the first are stored while LLVM is at the last."""
        units = {}
        for risc, (emitted, key) in self._emitted.items():
            compiled = self._objects[key]
            if isinstance(compiled, _LLVMThread):
                compiled = self._objects[key] = self._cache.put(OBJECTS, key, compiled.result())
            units[risc] = to_unit(emitted, compiled)
        return units

    def close(self) -> None:
        """Wait for the threads whose objects nobody asked for."""
        for thread in self._objects.values():
            if isinstance(thread, _LLVMThread):
                thread.join()


class _LLVMThread(threading.Thread):
    """A future, without the time that importing `concurrent.futures` takes."""

    _outcome: Compiled | Exception

    def __init__(self, work: Callable[[], Compiled]) -> None:
        super().__init__(name="ttc LLVM")
        self._work = work
        self.start()

    def run(self) -> None:
        try:
            self._outcome = self._work()
        except Exception as error:  # for `result` to raise, in the thread that asks
            self._outcome = error

    def result(self) -> Compiled:
        self.join()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome
