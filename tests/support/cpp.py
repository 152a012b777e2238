"""C++ kernels built by Debian's GCC, in the shapes that tt-metal leaves in its cache."""

import re
import shutil
import subprocess

import pytest

from support.linking import PREFIX, binutil

needs_gcc = pytest.mark.skipif(
    not shutil.which(PREFIX + "g++"), reason="needs gcc-riscv64-unknown-elf"
)

# Stand-ins for the headers, at the paths by which the real ones are recognised.
HEADERS = {
    "tt_metal/hw/inc/api/debug/kernel_profiler.hpp": """
        namespace kernel_profiler {
        template <unsigned id> struct profileScope {
            inline __attribute__((always_inline)) profileScope() { *PORT = id; }
            inline __attribute__((always_inline)) ~profileScope() { *PORT = id + 1; }
        };
        }
        #define DeviceZoneScopedN(name) kernel_profiler::profileScope<__LINE__> zone
    """,
    "tt_metal/hw/inc/api/debug/assert.h": """
        __attribute__((noinline)) void hang(unsigned line) { for (;;) *PORT = line; }
        inline __attribute__((always_inline)) void check(bool ok) { if (!ok) hang(*PORT); }
    """,
    "tt_metal/hw/inc/api/compute/ops.h": """
        inline __attribute__((always_inline)) void add_tiles_init() { PORT[1] = 77; PORT[2] = 78; }
        inline __attribute__((always_inline)) void add_tiles(unsigned i) { PORT[3] = i * *PORT; }
        namespace ckernel {
        __attribute__((noinline)) void wait_front(unsigned n) { while (*PORT < n) PORT[4] = n; }
        }
    """,
}
KERNEL = """\
#define PORT ((volatile unsigned*)0xFFE40000)
#include "tt_metal/hw/inc/api/debug/kernel_profiler.hpp"
#include "tt_metal/hw/inc/api/debug/assert.h"
#include "tt_metal/hw/inc/api/compute/ops.h"
volatile unsigned table[WORDS] = {1, 2, 3};
volatile char flag;
inline __attribute__((always_inline)) void step(unsigned i) {
    add_tiles(table[i]);
}
void never_called() { for (int i = 0; i < 9; i++) step(*PORT); }
extern "C" void _start() {
    add_tiles_init();
    ckernel::wait_front(*PORT);
    {
        DeviceZoneScopedN("inner loop");
        step(*PORT);
        step(*PORT);
        step(*PORT);
    }
    check(flag);
    ckernel::wait_front(*PORT);
    asm volatile(".word 0x08000000");
}
"""
LIMITS = {
    "segments": ".segments 0 (INFO) : { LONG(ADDR(.text)) LONG(ADDR(.text)) LONG(%d) "
    "LONG(ADDR(.data)) LONG(ADDR(.data)) LONG(%d) }",
    "phdrs": ".phdrs 0 (INFO) : { LONG(%d) LONG(%d) }",
    None: "/* %d %d */",
}
SCRIPT = """
PHDRS { attributes 0x70000003; text PT_LOAD; data PT_LOAD; }
SECTIONS {
  .text 0x40 : { *(.text .text.*) . = ALIGN(16); } :text
  .data 0xFFB00020 : { *(.rodata* .srodata* .sdata* .data*) . = ALIGN(4); } :data
  .bss : { *(.sbss* .bss*) . = ALIGN(4); } :data
  .riscv.attributes 0 : { *(.riscv.attributes) } :attributes
  %s
}
"""


def compile_kernel(
    folder, source=KERNEL, *, flags=("-g",), words=8, limits="segments", text=1024, data=256
):
    """Leaves kernel.cpp and trisc1.elf in `folder`, and gives the ELF's path."""
    files = {**HEADERS, "kernel.cpp": source, "link.ld": SCRIPT % (LIMITS[limits] % (text, data))}
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(contents)
    command = [
        *(PREFIX + "g++", "-march=rv32im", "-mabi=ilp32", "-O2", "-nostdlib", "-fno-exceptions"),
        *("-ffunction-sections", "-Wl,--gc-sections,-e,_start", f"-DWORDS={words}", *flags),
        *("-T", "link.ld", "kernel.cpp", "-o", "trisc1.elf"),
    ]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "trisc1.elf"


def install(elf, build, cores=("trisc1",)):
    """Copy an ELF into a build's folder, with the files beside it that a reader must skip."""
    for core in cores:
        (build / core).mkdir(parents=True)
        for name in (f"{core}.elf", f"{core}_weakened.elf", f"{core}.elf.xip.elf"):
            shutil.copy(elf, build / core / name)


def readelf_sizes(path):
    """The size of each section that takes memory, by name."""
    found = re.findall(
        r"\] +(\S+) +\w+ +\w{8} \w+ (\w+) \w\w +[A-Za-z]*A", binutil("readelf", "-SW", path)
    )
    return {name: int(size, 16) for name, size in found if int(size, 16)}
