"""From the front end's modules to objects, by way of the cache and LLVM.

LLVM does not hold Python's lock while it works. So it gets a thread of its own, and compiles one
core while the front end evaluates the next.
"""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from queue import SimpleQueue
from typing import TYPE_CHECKING

from ttc.cache.keys import key_of, toolchain
from ttc.cache.tiers import Cache
from ttc.codegen.emit import emit
from ttc.codegen.unit import Compiled, Emitted, to_unit
from ttc.link.unit import Unit
from ttc.pipeline.products import OBJECTS

if TYPE_CHECKING:
    from ttc.ir.nodes import Module

# Each long call into LLVM must win the lock back, which by default takes 5 ms.
_SWITCH_SECONDS = 200e-6
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000  # the front end makes many objects and little garbage
_one_build_at_a_time = threading.Lock()  # these two settings belong to the process


@contextmanager
def making_objects(cache: Cache) -> Iterator["ObjectMaker"]:
    with _one_build_at_a_time:
        interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        try:
            with closing(ObjectMaker(cache)) as maker:
                yield maker
        finally:
            sys.setswitchinterval(interval)
            gc.set_threshold(*thresholds)


class ObjectMaker:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._emitted: dict[str, tuple[Emitted, str]] = {}
        self._objects: dict[str, Compiled | None] = {}  # None while it is with LLVM
        self._llvm: _LLVMThread | None = None

    def add(self, risc: str, module: "Module") -> None:
        """The IR names no file or line, so a core whose code did not change keeps its object."""
        emitted = emit(module)
        tools = {label: toolchain()[label] for label in ("ttc code generator", "llvmlite")}
        key = key_of(tools | {"ir": emitted.text})
        self._emitted[risc] = emitted, key
        if key not in self._objects:
            self._objects[key] = self._cache.get(OBJECTS, key)
            if self._objects[key] is None:
                self._llvm = self._llvm or _LLVMThread()
                self._llvm.give(emitted.text)

    def units(self) -> dict[str, Unit]:
        """In the order added, so that the first are stored while LLVM is at the last."""
        units = {}
        for risc, (emitted, key) in self._emitted.items():
            compiled = self._objects[key]
            if compiled is None:
                assert self._llvm
                compiled = self._objects[key] = self._cache.put(OBJECTS, key, self._llvm.take())
            units[risc] = to_unit(emitted, compiled)
        return units

    def close(self) -> None:
        if self._llvm:
            self._llvm.stop()


class _LLVMThread:
    """Objects come out in the order that their texts went in."""

    def __init__(self) -> None:
        from ttc.codegen.llvm import compiler

        self._texts: SimpleQueue[str | None] = SimpleQueue()
        self._objects: SimpleQueue[Compiled | Exception] = SimpleQueue()
        self._stopped = False

        def run() -> None:
            try:
                with compiler() as compile_ir:
                    while (text := self._texts.get()) and not self._stopped:
                        self._objects.put(compile_ir(text))
            except Exception as error:  # for `take` to raise, in the thread that asked
                self._objects.put(error)

        self._thread = threading.Thread(target=run, name="ttc LLVM")
        self._thread.start()

    def give(self, text: str) -> None:
        self._texts.put(text)

    def take(self) -> Compiled:
        compiled = self._objects.get()
        if isinstance(compiled, Exception):
            raise compiled
        return compiled

    def stop(self) -> None:
        self._stopped = True
        self._texts.put(None)
        self._thread.join()
