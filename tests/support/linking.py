"""Small inputs for the linker, and Debian's RISC-V binutils to judge its output."""

import re
import shutil
import subprocess

import pytest

from ttc.ir.linkage import PLACEHOLDERS_PER_WIDTH
from ttc.link import elf
from ttc.link.linker import arrange, write
from ttc.link.script.parser import parse_script
from ttc.link.unit import Origins, Unit

PREFIX = "riscv64-unknown-elf-"
needs_binutils = pytest.mark.skipif(
    not shutil.which(PREFIX + "ld"), reason="needs binutils-riscv64-unknown-elf"
)
needs_qemu = pytest.mark.skipif(not shutil.which("qemu-riscv32"), reason="needs qemu-user")

FLAT = """
ENTRY(_start)
SECTIONS {
  . = 0x10000;
  .text : { *(.text.start) *(.text .text.*) }
  . = 0x40000;
  .data : { *(.rodata .rodata.* .data .data.* .sdata .sdata.*) }
  .bss : { *(.bss .bss.* .sbss .sbss.*) }
}
"""
SIMPLE = """MEMORY { ROM (rx) : ORIGIN = 0x1000, LENGTH = 4K
         RAM (rw) : ORIGIN = 0x8000, LENGTH = 1K }
ENTRY(_start)
SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text.*) } > ROM
  .data : ALIGN(8) { *(.rodata.* .data.* .sdata) end = ALIGN(4); } > RAM AT> ROM
  .bss (NOLOAD) : { *(.bss.*) } > RAM
  PROVIDE(image = LOADADDR(.data) + (SIZEOF(.data) > 4 ? 1 : 2));
}
ASSERT(end < 0x9000, "too far")
"""
PROGRAM = """
.section .text.helper, "ax"
helper: lui a0, %hi(table); lw a0, %lo(table)(a0); ret
.section .text.unused, "ax"
unused: nop; ret
.section .text.kernel_main, "ax"
.globl kernel_main
kernel_main: jal helper; lui a0, %hi(zeros); sw a0, %lo(zeros)(a0); ret
.section .text.start, "ax"
.globl _start
_start: j kernel_main
.section .rodata.table, "a"
.balign 8
table: .word helper, flag, small
.section .data.flag, "aw"
flag: .byte 1
.section .sdata, "aw"
.balign 2
small: .half 2
.section .bss.zeros, "aw", @nobits
.balign 16
zeros: .zero 37
"""
TOUR = r"""
    .equ BASE, 0xFFB121F0   // a comment
    .set N, 3               # another
    /* and one
       of two lines */
.macro twice what, by
    addi \what, \what, \by; addi \what, \what, \by
.endm
    .type _start, @function
1:  lui a0, %hi(BASE)
    lw a1, %lo(BASE)(a0)
    lui a2, %hi(table + 8)
    addi a2, a2, %lo(table + 8)
    sw a1, %lo(counter)(a2)
    lw a1, (a0)
    twice a3, N * 2
.rept N
    bnez a0, 1b
    j 1f
.endr
1:
.if N > 3
    .word 1
.elseif N == 3 && BASE
  .ifdef MISSING
    .word 2
  .else
    not a0, a1
  .endif
.else
    .word 3
.endif
.ifndef N
    nop
.endif
    jalr t0; jr t1; jalr s0, 8(x5); jal later; mv fp, sp
    .balign 16
later: ret
    .size _start, . - _start
    .data
    .byte 1, 255, -1
    .balign 2
    .half 0x1234
    .balign 4
table: .word later, table + 4, 010, 0b101, later - _start
    .zero 3
    .bss
counter: .zero 4
"""


def binutil(name, *arguments):
    """Its output. A warning fails the test."""
    done = subprocess.run([PREFIX + name, *map(str, arguments)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def gnu_assemble(folder, text, name="input"):
    source, output = folder / f"{name}.s", folder / f"{name}.o"
    source.write_text(text + "\n")
    binutil("as", "-march=rv32im", "-mabi=ilp32", "-mno-relax", source, "-o", output)
    return output


def gnu_link(folder, objects, script, defined=None):
    (folder / "script.ld").write_text(script)
    symbols = [f"--defsym={name}={value}" for name, value in (defined or {}).items()]
    options = ["-m", "elf32lriscv", "--no-relax", "--gc-sections", "--no-warn-rwx-segments"]
    binutil(
        "ld", *options, *symbols, "-T", folder / "script.ld", *objects, "-o", folder / "gnu.elf"
    )
    return folder / "gnu.elf"


def link(objects, script=FLAT, defined=None):
    return write(arrange(objects, parse_script(script, "test.ld"), defined or {}), "test", {})


def saved(folder, data, name="ours.elf"):
    path = folder / name
    path.write_bytes(data)
    return path


def run_on_qemu(folder, data):
    """Its standard output. QEMU maps segments by the page, so each gets pages of its own."""
    image = bytearray(data)
    header = elf.FILE_HEADER.unpack_from(data)
    for number in range(header[10]):
        at = header[5] + number * elf.PROGRAM_HEADER.size
        kind, offset, address, load, size, *rest = elf.PROGRAM_HEADER.unpack_from(data, at)
        image += bytes((address - len(image)) % 4096)
        elf.PROGRAM_HEADER.pack_into(image, at, kind, len(image), address, load, size, *rest)
        image += data[offset : offset + size]
    path = saved(folder, image, "paged.elf")
    path.chmod(0o755)
    return subprocess.run(
        ["qemu-riscv32", path], capture_output=True, check=True, timeout=20
    ).stdout


def placed_sections(path):
    """Size, address and (if it has contents) load address of each allocated section."""
    rows = re.findall(
        r"\d+ (\S+) +(\w{8})  (\w{8})  (\w{8}).*ALLOC(, LOAD)?", binutil("objdump", "-hw", path)
    )
    return {
        name: (int(size, 16), int(address, 16), int(load, 16) if loaded else None)
        for name, size, address, load, loaded in rows
        if int(size, 16)
    }


def symbol_values(path):
    rows = (line.split() for line in binutil("nm", "--defined-only", path).splitlines())
    return {name: int(value, 16) for value, _, name in rows}


def section_bytes(path, name):
    binutil("objcopy", "-O", "binary", "-j", name, path, path.with_suffix(".bin"))
    return path.with_suffix(".bin").read_bytes()


def placeholder(index, value="0"):
    """The line of IR that stands for placeholder `index`."""
    bank, below = divmod(index, PLACEHOLDERS_PER_WIDTH)
    return f"store volatile i{32 >> bank} {value}, ptr inttoptr (i32 {-1 - below} to ptr), align 4"


def compile_unit(ir, placeholders=(), origins=(), features="+m,+relax", expected=()):
    """A unit from hand-written IR, in which `; at N` ends a line that has origin N."""
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    nodes = [
        "distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)",
        '!DIFile(filename: "origins", directory: "")',
        '!{i32 2, !"Debug Info Version", i32 3}',
        '!{i32 2, !"Dwarf Version", i32 4}',
        "!DISubroutineType(types: !{})",
    ]
    lines, scope = [], 0
    for line in ir.splitlines():
        if line.startswith("define"):
            scope = len(nodes)
            nodes.append("distinct !DISubprogram(unit: !0, type: !4, spFlags: DISPFlagDefinition)")
            line = line.replace("{", f"nounwind !dbg !{scope} {{")
        elif "; at " in line or "call " in line:
            line, _, number = line.partition("; at ")
            line += f", !dbg !{len(nodes)}"
            nodes.append(f"!DILocation(line: {number or 0}, scope: !{scope})")
        lines.append(line)
    lines += ["!llvm.dbg.cu = !{!0}", "!llvm.module.flags = !{!2, !3}"]
    lines += [f"!{number} = {node}" for number, node in enumerate(nodes)]
    machine = llvm.Target.from_triple("riscv32-unknown-elf").create_target_machine(
        cpu="generic-rv32", features=features, abiname="ilp32", reloc="static", codemodel="small"
    )
    module = llvm.parse_assembly("\n".join(lines))
    return Unit(machine.emit_object(module), tuple(placeholders), listed(origins), tuple(expected))


def listed(origins):
    frames, callers, innermost = [], [], []
    for origin in origins:
        for depth, frame in enumerate(reversed(origin)):
            callers.append(len(frames) if depth else 0)
            frames.append(frame)
        innermost.append(len(frames) if origin else 0)
    return Origins(tuple(frames), tuple(callers), tuple(innermost))
