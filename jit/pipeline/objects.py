"""From the front end's modules to objects, by way of the cache and LLVM.

LLVM does not hold Python's lock while it works. So it gets a thread of its own, and compiles one
core while the front end evaluates the next.
"""

import gc
import sys
import threading
from queue import SimpleQueue
from typing import TYPE_CHECKING

from ttc.cache.keys import key_of, toolchain
from ttc.cache.tiers import Cache
from ttc.codegen.emit import emit
from ttc.codegen.unit import Compiled, Emitted, to_unit
from ttc.link.unit import Unit
from ttc.pipeline.products import OBJECTS

if TYPE_CHECKING:
    from ttc.frontend.ir import Module

# Each of some thirty calls into LLVM must win the lock back, which by default takes 5 ms.
_SWITCH_SECONDS = 20e-6
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000  # the front end makes many objects and little garbage
_one_build_at_a_time = threading.Lock()  # these two settings belong to the process


class ObjectMaker:
    """Give it modules inside a `with`, and take the units after it."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._emitted: dict[str, tuple[Emitted, str]] = {}
        self._objects: dict[str, Compiled | Exception | None] = {}
        self._missed: list[str] = []
        self._work: SimpleQueue[tuple[str, str] | None] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._abandoned = False

    def __enter__(self) -> "ObjectMaker":
        _one_build_at_a_time.acquire()
        self._usual_interval, self._usual_thresholds = sys.getswitchinterval(), gc.get_threshold()
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        try:
            self._abandoned = error is not None
            self._work.put(None)
            if self._thread:
                self._thread.join()
        finally:
            sys.setswitchinterval(self._usual_interval)
            gc.set_threshold(*self._usual_thresholds)
            _one_build_at_a_time.release()

    def add(self, core: str, module: "Module") -> None:
        """The IR names no file or line, so a core whose code did not change keeps its object."""
        emitted = emit(module)
        tools = {label: toolchain()[label] for label in ("ttc code generator", "llvmlite")}
        key = key_of(tools | {"ir": emitted.text})
        self._emitted[core] = emitted, key
        if key in self._objects:
            return
        self._objects[key] = self._cache.get(OBJECTS, key)
        if self._objects[key] is None:
            self._missed.append(key)
            self._work.put((key, emitted.text))
            self._thread = self._thread or self._start_llvm()

    def unit(self, core: str) -> Unit:
        emitted, key = self._emitted[core]
        compiled = self._objects[key]
        if isinstance(compiled, Exception):
            raise compiled
        assert compiled is not None
        if key in self._missed:
            self._missed.remove(key)
            self._cache.put(OBJECTS, key, compiled)
        return to_unit(emitted, compiled)

    def _start_llvm(self) -> threading.Thread:
        from ttc.codegen.llvm import compiler

        def run() -> None:
            with compiler() as compile_ir:
                while (job := self._work.get()) and not self._abandoned:
                    key, text = job
                    try:
                        self._objects[key] = compile_ir(text)
                    except Exception as error:  # for `unit` to raise, in the thread that asked
                        self._objects[key] = error

        thread = threading.Thread(target=run, name="ttc LLVM")
        thread.start()
        return thread
