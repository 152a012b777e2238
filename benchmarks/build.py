"""Build times against G: GCC compiling and linking the five cores of a tile add, in the same run.

    python benchmarks/build.py [latency] [metal] [scaling] [instructions] [--rounds N]

It needs riscv64-unknown-elf-gcc, and for `metal`, what tests/support/stand_in needs.
Run it on an installed wheel, whose modules are compiled.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np
from growing_kernels import GROWING_KERNELS
from measuring import TTC, report, run

import ttc
from ttc.abi.archs import ARCHS
from ttc.cache.store import Store
from ttc.chips.chip import TENSIX_RISCS
from ttc.kernels.add import add
from ttc.kernels.matmul import matmul
from ttc.options.model import Options
from ttc.options.selector import Selector
from ttc.pipeline.builder import Builder
from ttc.pipeline.command import build_all
from ttc.pipeline.source import Target
from ttc.size.read.binary import read_binary
from ttc.support.installation import package_folder

KERNELS = Path(package_folder("kernels"))
HERE = Path(__file__).resolve().parent
C_SOURCE = HERE / "tile_ops.c"
EMPTY = Target("empty.py", None, "import ttc\n@ttc.kernel\ndef empty(): pass\n")
C_TEXT = ARCHS["wormhole"].config.start + 0x1000  # each core's C binary has 4K from here on
LAUNCHES = 1000
# So that no time goes to a search for fixes.
ROOMY = dict.fromkeys(("ncrisc.text", "ncrisc.stack", "program"), 1 << 20)

_serial = count()


def gcc(*defines: str, buffers: int = ARCHS["wormhole"].unreserved.start) -> list[Path]:
    """One command for each core, one after another, as ttc also builds them."""
    elfs = [Path(f"{core}.elf") for core in TENSIX_RISCS]
    for number, elf in enumerate(elfs):
        command = ["riscv64-unknown-elf-gcc", "-O2", "-flto", "-march=rv32im", "-mabi=ilp32"]
        command += [f"-DCORE={number}", f"-DARGUMENTS={ARCHS['wormhole'].config.start}", *defines]
        command += [f"-DBUFFERS={buffers}", "-nostdlib", "-w", "-Wl,-e,kernel_main"]
        command += [f"-Wl,-Ttext={C_TEXT + 0x1000 * number:#x}", str(C_SOURCE), "-o", str(elf)]
        subprocess.run(command, check=True)
    return elfs


def seconds(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def cache_with_firmware() -> str:
    """A new cache, which has built the firmware and an empty kernel, and is now the default."""
    if not os.path.exists("warm"):
        Builder(Store("warm")).variant(EMPTY, Options())
    folder = os.path.abspath(shutil.copytree("warm", f"cache{next(_serial)}"))
    os.environ["TTC_CACHE_DIR"] = folder
    return folder


def running_builder() -> Builder:
    builder = Builder(Store(cache_with_firmware()))
    builder.variant(EMPTY, Options(limits={"l1": 1}))  # a link, which loads firmware and scripts
    return builder


def unseen(source: str) -> Target:
    """The source in a file that this process has never parsed."""
    path = Path(f"kernel{next(_serial)}.py")
    path.write_text(source)
    return Target(str(path))


def latency(rounds: int) -> list[bool]:
    """Each round takes every figure once, so that a busy moment spoils no one ratio."""
    samples: dict[str, list[float]] = {}

    def note(name: str, value: float) -> None:
        samples.setdefault(name, []).append(value)

    with ttc.open_device(backend="sim") as device:
        tensor = device.empty((64, 64))
        for _ in range(rounds + 1):
            note("G", seconds(gcc))
            for name in ("add", "sdpa"):
                builder, target = running_builder(), unseen((KERNELS / f"{name}.py").read_text())
                note(name, seconds(builder.variant, target, Options()))
                zone = builder.variant(target, Options()).zones[-1].name
                note(
                    f"{name} zone",
                    seconds(builder.variant, target, Options(profile=Selector(zone))),
                )
            cache_with_firmware()
            note("command", run(TTC, "build", KERNELS / "add.py").seconds)
            os.environ["TTC_CACHE_DIR"] = os.path.abspath(f"cache{next(_serial)}")
            note("first", run(TTC, "build", KERNELS / "add.py").seconds)
            launches = [
                seconds(device._host.prepare, add, [tensor] * 3, {}) for _ in range(LAUNCHES)
            ]
            note("launch", statistics.median(launches))

    taken = {name: statistics.median(values[1:]) for name, values in samples.items()}
    cases = [
        ("add, in a running process / G", "add", "G", 1 / 5),
        ("sdpa, in a running process / G", "sdpa", "G", 1),
        ("ttc build add.py, a miss / G", "command", "G", 1),
        ("the first build, with firmware / G", "first", "G", 4),
        ("switching a zone of add / its build", "add zone", "add", 0.2),
        ("switching a zone of sdpa / its build", "sdpa zone", "sdpa", 0.2),
        ("a cached launch / add's build", "launch", "add", 0.01),
    ]
    verdicts = [
        report(case, f"{taken[a] * 1e3:.2f} ms, {taken[b] * 1e3:.0f} ms", taken[a] / taken[b], most)
        for case, a, b, most in cases
    ]
    for name in ("add", "sdpa"):  # the process records the library's calls as it goes
        ratios = (ours / gccs for ours, gccs in zip(samples[name], samples["G"], strict=True))
        print(f"{name} / G, round by round:", *(f"{ratio:.2f}" for ratio in ratios))
    return verdicts


def metal(rounds: int) -> list[bool]:
    """Each JIT builds its own add, in a running process and with its firmware built already."""
    sys.path.append(str(HERE.parent / "tests"))
    from support import stand_in

    if missing := stand_in.what_is_missing():
        print(f"tt-metal's JIT is not timed: {missing}")
        return []
    variables = os.environ | stand_in.prepare(Path("stand-in").absolute(), "wormhole")
    variables.pop("TT_METAL_SIMULATOR", None)

    def first_add() -> float:
        command = [sys.executable, HERE / "ttnn_add.py"]
        done = subprocess.run(command, env=variables, capture_output=True, check=True)
        return float(done.stdout.split()[-1])

    first_add()  # which builds its firmware and its precompiled headers
    ours, theirs = [], []
    for _ in range(max(1, rounds // 3)):
        cached = first_add()
        (kernels,) = Path(variables["TT_METAL_CACHE"]).glob("*/kernels")
        shutil.rmtree(kernels)
        theirs.append(first_add() - cached)
        for _ in range(3):
            target = unseen((KERNELS / "add.py").read_text())
            ours.append(seconds(running_builder().variant, target, Options()))
    short, long = statistics.median(ours), statistics.median(theirs)
    figures = f"{short * 1e3:.0f} ms, {long * 1e3:.0f} ms"
    return [report("add / tt-metal's JIT building its add", figures, short / long, 1 / 20)]


def scaling(rounds: int) -> list[bool]:
    """Time is taken in a running process, where no start-up hides the growth."""
    options = Options(sweep=True, profile=Selector("all"), limits=ROOMY)

    def cost(text: str) -> tuple[float, float]:
        times = [
            seconds(build_all, [unseen(text)], options, running_builder())
            for _ in range(max(1, rounds // 3))
        ]
        cache_with_firmware()
        command = run(TTC, "build", unseen(text).path, "-j", 1, *options.arguments())
        return min(times), command.megabytes

    verdicts = []
    for case, scaled in GROWING_KERNELS.items():
        (short, small), (long, large) = cost(scaled(1)), cost(scaled(10))
        case = f"10 times the {case}"
        verdicts.append(report(f"{case}: time", f"{long:.2f} s, {short:.2f} s", long / short, 12))
        verdicts.append(
            report(f"{case}: memory", f"{large:.0f} MB, {small:.0f} MB", large / small, 12)
        )
    return verdicts


def instructions(_rounds: int) -> list[bool]:
    """Of all five cores, on the simulator: the difference that 16 more tiles of output make."""
    random = np.random.default_rng(0)
    verdicts = []
    for kernel, defines in ((add, ()), (matmul, ("-DMATMUL",))):
        counts = {}
        for rows in (4, 8):
            a = random.standard_normal((32 * rows, 128))
            b = random.standard_normal((128 if kernel is matmul else 32 * rows, 128))
            (ours, result), (theirs, result_in_c) = (
                run_counting(kernel, a, b, in_c) for in_c in (None, defines)
            )
            if not (result.any() and np.array_equal(result, result_in_c)):
                sys.exit(f"{C_SOURCE.name} no longer computes what {kernel.__name__} does")
            counts[rows] = np.array([ours, theirs])
        ours, theirs = (counts[8] - counts[4]) / 16
        case = f"instructions per tile, {kernel.__name__} / C"
        verdicts.append(report(case, f"{ours:.0f}, {theirs:.0f}", ours / theirs, 1))
    return verdicts


def run_counting(kernel, a, b, c_defines):  # type: ignore[no-untyped-def]
    """The instructions that a launch runs, and its result. With defines, C's binaries run."""
    with ttc.open_device(backend="sim") as device:
        tensors = [device.tensor(array, ttc.bf16) for array in (a, b, np.zeros_like(a))]
        launch = device._host.prepare(kernel[1, 1], tensors, {})
        if c_defines is not None:
            elfs = gcc(*c_defines, buffers=launch.variant.interface.buffers[0].address)
            binaries, kernels = {}, {}
            for risc, elf in zip(TENSIX_RISCS, elfs, strict=True):
                (text,) = read_binary(elf).sections
                entry = next(s.address for s in text.symbols if s.name == "kernel_main")
                binaries[risc] = [(text.address, text.contents)]
                kernels[risc] = launch.program.kernels[risc]._replace(entry=entry)
            program = launch.program._replace(binaries=binaries, kernels=kernels)
            launch = launch._replace(program=program)
        before = device._host.machine.backend.instructions
        device._host.submit(launch)
        device.synchronize()
        return device._host.machine.backend.instructions - before, tensors[2].numpy()


def main() -> int:
    cases = {case.__name__: case for case in (latency, metal, scaling, instructions)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ttc-benchmark-") as folder:
        os.chdir(folder)
        cache_with_firmware()
        verdicts = [met for name in args.cases or cases for met in cases[name](args.rounds)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
