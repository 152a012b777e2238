"""Installed twice, as the compiler that tt-metal runs and as that compiler's assembler."""

import os
import re
import sys
from pathlib import Path

GXX, ASSEMBLER = "riscv64-unknown-elf-g++", "riscv64-unknown-elf-as"
NEWLIB = Path("/usr/include/newlib")
REBUILT = {
    "substitutes.o": "toolchain/substitutes.cpp",
    "noc.o": "firmware/src/tt-1xx/{chip}/noc.c",
    "tdma_xmov.o": "firmware/src/tt-1xx/tdma_xmov.c",
}
HOME = Path(__file__).resolve().parents[1]

_VENDOR_ONLY = ("-ftt-", "-mtt-", "-Werror", "-Wall", "--param=min-pagesize")
_RELATIVE_TABLE = rb"\t\.section\t\.rodata\n(?=(\t\.align\t2\n)+\.L\d+:\n\t\.word\t\.L\d+-\.L\d+\n)"


def translated(flag):
    if cpu := re.fullmatch(r"-mcpu=tt-?(\w*)(-tensix)?", flag):
        macro = [f"-D__riscv_xtttensix{cpu[1]}=1"] if cpu[2] else []
        return ["-march=rv32im_zicsr_zifencei", "-mabi=ilp32", *macro]
    if flag == "-std=c++17":  # SFPI takes some of C++20 there
        return ["-std=c++20", "-fno-char8_t"]
    if "/runtime/hw/lib/" in flag and Path(flag).name in REBUILT:
        return [str(HOME / Path(flag).parent.name / Path(flag).name)]
    return [] if flag.startswith(_VENDOR_ONLY) else [flag]


def compiler_command(given):
    if given == ["--version"]:
        return [GXX, *given]
    flags = [f"-B{HOME}/bin/", *(word for flag in given for word in translated(flag))]
    # tt-metal's loader cannot move a jump table that is among the data.
    flags += ["-w", "-fpermissive", "-fno-jump-tables"]
    if "-mcpu=tt-bh" in given and "/cq_" in os.getcwd():
        flags.append("-mcmodel=medany")
    if {"-c", "-E", "c++-header"}.isdisjoint(given):
        libgcc = max(Path("/usr/lib/gcc/riscv64-unknown-elf").glob("*/rv32im/ilp32/libgcc.a"))
        flags += ["-nostdlib", "-Wl,--no-warn-rwx-segments", f"{HOME}/memory.a", str(libgcc)]
        return [GXX, *flags]
    library = max((NEWLIB / "c++").iterdir())
    flags += [f"-isystem{each}" for each in (HOME / "include", library, library / "arm-none-eabi")]
    flags += [f"-iquote{HOME}/include/shadow", f"-idirafter{NEWLIB}", "-fno-threadsafe-statics"]
    return [GXX, *flags, "-Dstatic_assert(...)=static_assert(true)"]


def assembler_command(given):
    if given[-1].endswith(".s"):
        source = Path(given[-1])
        source.write_bytes(re.sub(_RELATIVE_TABLE, b"", source.read_bytes()))
    return [ASSEMBLER, f"{HOME}/include/ttinsn.s", *given]


if __name__ == "__main__":
    make_command = assembler_command if Path(sys.argv[0]).name == "as" else compiler_command
    command = make_command(sys.argv[1:])
    os.execvp(command[0], command)
