"""The one compiled function that Python calls, and its place in numba's cache."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, cast

import numba
from numba.core import event

from ttc.sim.bus import load_register, store_register
from ttc.sim.native import OPTIONS, Ints, compile_natives, layout
from ttc.sim.polling import wake_pollers
from ttc.sim.riscv import run_core
from ttc.sim.scheduler import run
from ttc.sim.state import Chip

RUN, LOAD, STORE, WAKE, STEP = range(5)
Entry = Callable[[Ints, Ints, int, int, int], int]

CHIP = layout(Chip)


def _digest_sources() -> str:
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


class _OnMiss(event.Listener):
    """numba tells its listeners of a compilation only after the cache has missed."""

    started = False

    def on_start(self, _: object) -> None:
        if not self.started:
            self.started = True
            print("ttc: compiling the simulator; later runs will reuse it", file=sys.stderr)
            compile_natives()

    def on_end(self, _: object) -> None:
        pass


@cache
def load_entry() -> Entry:
    # numba watches only this file, but its key includes what a closure captures.
    digest = _digest_sources()

    def enter(memory: Ints, dram: Ints, request: int, address: int, value: int) -> int:
        """RUN goes on until cycle `value`. The rest act on the current tile: STEP runs one
        instruction of core `value`, and LOAD and STORE reach a register as the host."""
        _ = digest
        chip = memory.view(CHIP)[0]
        tile = chip.tiles[chip.current]
        host = chip.host
        host.clock = chip.now
        if request == LOAD:
            return load_register(tile, host, address)
        if request == STORE:
            store_register(chip, tile, host, address, value)
        elif request == STEP:
            run_core(chip, tile, tile.cores[value], tile.cores[value].clock + 1)
        elif request == WAKE:
            wake_pollers(tile, chip.now)
            chip.next_at[chip.current] = min(chip.next_at[chip.current], chip.now)
        else:
            run(chip, dram, value)
        return 0

    with event.install_listener("numba:compile", _OnMiss()):
        return _compile(enter)


def _compile(function: Entry) -> Entry:
    signature = numba.int64(numba.int8[::1], numba.int8[::1], *[numba.int64] * 3)
    compiled: Any = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written, so every process compiles
        compiled.enable_caching()
    try:
        compiled.compile(signature)
    except (EOFError, UnpicklingError):
        compiled.recompile()  # which empties the damaged cache
        compiled.compile(signature)
    except OSError:
        if not compiled.signatures:  # else only saving failed
            raise
    compiled.disable_compile()
    return cast(Entry, compiled)
