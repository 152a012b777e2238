"""Runs the unmodified ttnn wheel without Tenstorrent's compiler, on ttsim or on a mock device.

ttnn opens no device without SFPI, which no package index has. `tools.py` puts Debian's GCC in its
place. That compiles no C++ that uses the vector unit, and its sizes are not SFPI's.

    python -m support.stand_in FOLDER CHIP [LIBTTSIM]       prints the variables to export
"""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from support.stand_in.tools import GXX, NEWLIB, REBUILT

HERE = Path(__file__).parent
SOC_DESCRIPTORS = {"wormhole": "wormhole_b0_80_arch.yaml", "blackhole": "blackhole_140_arch.yaml"}


def what_is_missing():
    if not importlib.util.find_spec("ttnn"):
        return "ttnn is not installed; it has wheels for Python 3.10 and 3.12"
    if not (shutil.which(GXX) and (NEWLIB / "c++").is_dir()):
        return "install gcc-riscv64-unknown-elf, libstdc++-arm-none-eabi-dev and libnewlib-dev"
    return None


def prepare(folder, chip, ttsim=None):
    """The environment in which ttnn opens `chip`: on the library `ttsim`, or else as a mock."""
    wheel = Path(importlib.util.find_spec("ttnn").origin).parent
    root, own = folder / "root", folder / chip
    own.mkdir(parents=True, exist_ok=True)
    variables = {
        "TT_METAL_RUNTIME_ROOT": str(root),
        "TT_METAL_CACHE": f"{own}/cache/",
        "TT_METAL_LOGS_PATH": str(own),
        "TT_METAL_INSPECTOR_RPC": "0",
        "TT_LOGGER_LEVEL": "error",
    }
    with FileLock(folder / "lock"):
        if not root.exists():
            _install_compiler(root, wheel)
        if not (own / "soc_descriptor.yaml").exists():
            _rebuild_objects(root, chip)
            descriptor = wheel / "tt_metal/soc_descriptors" / SOC_DESCRIPTORS[chip]
            shutil.copyfile(descriptor, own / "soc_descriptor.yaml")
        if ttsim is None:
            return variables | {"TT_METAL_MOCK_CLUSTER_DESC_PATH": str(HERE / f"{chip}.yaml")}
        library = own / Path(ttsim).name  # ttnn looks for the descriptor beside it
        if not library.exists():
            shutil.copy(ttsim, library)
    return variables | {"TT_METAL_SIMULATOR": str(library)}


def _install_compiler(root, wheel):
    programs = root / "runtime/sfpi/compiler/bin"
    programs.mkdir(parents=True)
    (root / "runtime/sfpi/include").mkdir()
    for part in ("tt_metal", "ttnn", "runtime/hw"):
        (root / part).symlink_to(wheel / part)
    shutil.copytree(HERE / "include", programs.parent / "include")
    for name in ("riscv-tt-elf-g++", "as"):
        (programs / name).write_text(f"#!{sys.executable} -IS\n{(HERE / 'tools.py').read_text()}")
        (programs / name).chmod(0o755)

    # tt-metal links with no C library here, and GCC calls these two by itself.
    command = [GXX, "-march=rv32im", "-mabi=ilp32", "-Os", "-ffreestanding", "-c"]
    subprocess.run([*command, HERE / "memset.cpp", HERE / "memcpy.cpp"], cwd=programs, check=True)
    command = ["riscv64-unknown-elf-ar", "rcs", "../memory.a", "memset.o", "memcpy.o"]
    subprocess.run(command, cwd=programs, check=True)


def _rebuild_objects(root, chip):
    """The wheel has these only as the bytecode of a newer GCC."""
    compiler, hardware = root / "runtime/sfpi/compiler", root / "tt_metal/hw"
    family = hardware / "inc/internal/tt-1xx"
    folders = [root, root / "tt_metal/hostdevcommon/api", hardware / "inc", family.parent, family]
    folders += [family / chip, family / chip / "noc", family / "wormhole/wormhole_b0_defines"]
    command = [compiler / "bin/riscv-tt-elf-g++", *(f"-I{folder}" for folder in folders)]
    command += ["-mcpu=tt", "-std=c++17", "-Os", "-flto", "-fno-exceptions", "-DTENSIX_FIRMWARE"]
    command += ["-fno-tree-loop-distribute-patterns", f"-DARCH_{chip.upper()}"]
    (compiler / chip).mkdir(exist_ok=True)
    for name, source in REBUILT.items():
        paths = ["-c", hardware / source.format(chip=chip), "-o", compiler / chip / name]
        subprocess.run([*command, *paths], check=True)
