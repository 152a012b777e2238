"""`sim` beside ttsim and wolfpine: instructions and tile matmuls per second, memory, compile time.

Run: TT_METAL_SIMULATOR=.../libttsim_wh.so python benchmarks/simulator.py [--arch A]
A simulator that is not installed is left out. Exits with 1 if a target is missed.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import ttc
from ttc.abi.archs import ARCHS
from ttc.chips.chip import DATA_RAM, Chip
from ttc.kernels.matmul import matmul
from ttc.runtime.backend import Backend
from ttc.runtime.backends.sim import SimBackend
from ttc.runtime.backends.ttsim import Ttsim

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import bare

Opener = Callable[[Chip], Backend]
ROUNDS = 3
LOOP = (
    0x00032383,  # lw   t2, 0(t1)
    0x005383B3,  # add  t2, t2, t0
    0x00339413,  # slli s0, t2, 3
    0x00744433,  # xor  s0, s0, t2
    0x00832023,  # sw   s0, 0(t1)
    0xFFF28293,  # addi t0, t0, -1
    0xFE0294E3,  # bnez t0, .-24
)
FULL_GRID = """
import resource, sys, numpy, ttc
from ttc.kernels.matmul import matmul
with ttc.open_device(sys.argv[1], "sim") as device:
    a = device.tensor(numpy.ones((512, 512)))
    matmul[8, 8](a, a, device.empty((512, 512)))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def cpu_seconds(work: Callable[[int], None], size: int) -> float:
    """Of this process and of those that `work` starts and ends, as it does ttsim's."""
    before = os.times()
    work(size)
    return sum(os.times()[:4]) - sum(before[:4])


def rate(work: Callable[[int], None], size: int, done: Callable[[int], int]) -> float:
    """What is done in a second of CPU time, less that of starting and of a job of size 1."""
    work(1)  # builds what it needs
    small, large = (min(cpu_seconds(work, each) for _ in range(ROUNDS)) for each in (1, size))
    return (done(size) - done(1)) / (large - small)


def run_loops(opener: Opener, chip: Chip, laps: int) -> None:
    """All five RISCs of a core run `LOOP`. Each then sets a word of its own."""
    backend, node = opener(chip), bare.worker(chip)
    start = [*bare.constant(5, laps), *bare.constant(6, DATA_RAM), *LOOP]
    flags = {risc: 0x20000 + 4 * index for index, risc in enumerate(bare.STARTS)}
    for index, pc in enumerate((0x6000, 0xA000, 0xE000, 0b111, 0x12000, 1)):
        if chip.family == "blackhole":  # where wolfpine has other default addresses
            backend.write(node, 0xFFB12228 + 4 * index, bare.words(pc))
    programs = {risc: [*start, *bare.store(at, 1), bare.SPIN] for risc, at in flags.items()}
    bare.start(backend, node, **programs)
    while backend.read(node, 0x20000, 20) != bare.words(1, 1, 1, 1, 1):
        backend.advance(laps // 10 + 10)
    backend.close()


def run_matmul(opener: Opener, chip: Chip, side: int) -> None:
    """The library's matmul, at the highest fidelity, on one core. `side` is in tiles."""
    values = np.random.default_rng(0).normal(size=(32 * side, 32 * side))
    with ttc.open_device(chip.name, opener) as device:
        a = device.tensor(values)
        matmul[1, 1](a, a, device.empty(values.shape))


def python(code: str, *arguments: str, **environment: str) -> tuple[float, str]:
    command, started = [sys.executable, "-c", code, *arguments], time.perf_counter()
    child = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return time.perf_counter() - started, (child.stdout + child.stderr).decode()


def simulators() -> dict[str, tuple[Opener, int, int]]:
    """Each with the laps and the matrix side that keep it busy for about a second."""
    found: dict[str, tuple[Opener, int, int]] = {"sim": (SimBackend, 3_000_000, 24)}
    if os.environ.get("TT_METAL_SIMULATOR"):
        found["ttsim"] = Ttsim, 1_000_000, 12
    if importlib.util.find_spec("framework"):
        from support.wolfpine import Wolfpine

        found["wolfpine"] = Wolfpine, 4_000, 2
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", choices=("wormhole", "blackhole"), default="wormhole")
    chip = ARCHS[parser.parse_args().arch].chip

    print(f"{chip.name}, best of {ROUNDS}: instructions and tile matmuls a second of CPU time")
    rates = {}
    for name, (opener, laps, side) in simulators().items():
        instructions = rate(partial(run_loops, opener, chip), laps, lambda n: 5 * n * len(LOOP))
        matmuls = rate(partial(run_matmul, opener, chip), side, lambda n: n**3)
        rates[name] = instructions, matmuls
        print(f"  {name:<9}{instructions:>14,.0f}{matmuls:>10,.0f}")

    results = {}
    if "ttsim" in rates:
        instructions, matmuls = np.divide(rates["sim"], rates["ttsim"])
        results[f"instructions/s: {instructions:.1f} times ttsim's (at least 3)"] = (
            instructions >= 3
        )
        results[f"tile matmuls/s: {matmuls:.1f} times ttsim's (at least 5)"] = matmuls >= 5
    peak = int(python(FULL_GRID, chip.name)[1]) * (1 if sys.platform == "darwin" else 1024)
    results[f"a matmul on 8x8: {peak / 1e6:.0f} MB resident at most (under 1 GB)"] = peak < 1e9
    with tempfile.TemporaryDirectory() as cache:
        load = "import ttc; ttc.open_device('wormhole', 'sim').close()"
        (first, said), (second, again) = (python(load, XDG_CACHE_HOME=cache) for _ in range(2))
    once = said.count("compiling") == 1 and not again
    results[f"first start {first:.0f} s, second {second:.1f} s (compiles once, and says so)"] = once
    for text, met in results.items():
        print(f"{'met   ' if met else 'MISSED'} {text}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
