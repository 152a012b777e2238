"""Real kernels and firmware as binutils read them, and users' own linker scripts."""

import re

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import ttc
from support.command import ttc as command
from support.linking import binutil, needs_binutils, placed_sections, saved
from support.overflowing import limits, line_of, variants, write_kernel
from ttc.abi.archs import ARCHS
from ttc.chips import riscv
from ttc.chips.chip import DATA_RAM, TENSIX_RISCS
from ttc.kernels.softmax import softmax
from ttc.link.reader import read_executable

TABLE = "table = (3, 1, 4, 1, 5, 9)\nseen = ttc.array(int, 8)\nseen[n] = table[n]\n"
TABLE += "out[0] = seen[2]\nprint('seen', seen[5], seen[n - 1])"
SCRIPT = """
MEMORY {
  CODE : ORIGIN = __text_origin + 64, LENGTH = 4K
  RAM : ORIGIN = __data_origin + 32, LENGTH = 512
}
SECTIONS {
  .text : { *(.text.*) } > CODE
  .data : { *(.rodata* .data*) } > RAM AT> CODE
  .bss : { *(.bss*) } > RAM
}
"""


@needs_binutils
@pytest.mark.parametrize("arch", ARCHS)
def test_binutils_read_kernels_and_firmware_without_a_warning(tmp_path, arch):
    (variant,) = ttc.build("ttc.kernels.matmul", arch=arch, profile="all").variants
    for image in (*variant.cores.values(), *variant.firmware.values()):
        elf = saved(tmp_path, image.binary)
        assert "Warning" not in binutil("readelf", "--all", "--debug-dump", "--wide", elf)
        listing = binutil("objdump", "-d", "-l", "--inlines", "-z", elf)
        assert len(re.findall(r"^ +\w+:\t\w{8} ", listing, re.MULTILINE)) * 4 == image.text
        assert sum(row[0] for row in placed_sections(elf).values()) == image.text + image.data


def test_a_function_names_its_file_and_no_entry_promises_children_in_vain(tmp_path):
    image = ttc.build("ttc.kernels.matmul").variants[0].cores["brisc"]
    with open(saved(tmp_path, image.binary), "rb") as file:
        (unit,) = ELFFile(file).get_dwarf_info().iter_CUs()
        entries = [entry for entry in unit.iter_DIEs() if entry.tag]
        assert all(bool(list(entry.iter_children())) == entry.has_children for entry in entries)
    functions = [entry for entry in entries if entry.tag == "DW_TAG_subprogram"]
    assert all(function.attributes["DW_AT_decl_file"].value for function in functions)


@needs_binutils
def test_addr2line_gives_the_users_line_of_each_mark(tmp_path):
    helper = "@ttc.func(inline=True)\ndef poke(p):\n    with ttc.zone('z'):\n        p[0] = 1\n"
    file = write_kernel(tmp_path, "poke(out)", helper)
    image = ttc.build(file, profile="all").variants[0].cores["brisc"]
    begin = read_executable(image.binary).notes.marks[0]
    chain = binutil("addr2line", "-i", "-e", saved(tmp_path, image.binary), hex(begin.address))
    places = [f"small.py:{line_of(file, text)}" for text in ("ttc.zone", "poke(out)")]
    assert re.findall(r"small.py:\d+", chain)[:2] == places


@pytest.mark.parametrize("arch", ARCHS)
def test_mark_routines_leave_the_stack_alone_as_the_bound_assumes(arch):
    firmware = ttc.build("ttc.kernels.add", arch=arch).variants[0].firmware
    for image in map(firmware.get, TENSIX_RISCS):
        low = read_executable(image.binary).segments[0].data
        words = [int.from_bytes(low[at : at + 4], "little") for at in range(0, len(low), 4)]
        assert all(riscv.SP not in riscv.decode(word)[1:4] for word in words)


def test_a_run_goes_no_deeper_than_the_bound(open_device, arch, backend):
    device = open_device(arch, backend, watcher=True)
    x, out = (device.tensor(np.ones((32, 256)), ttc.bf16) for _ in range(2))
    with ttc.profile("all") as ops:
        softmax(x, out)
    (variant,) = ttc.build("ttc.kernels.softmax", arch=arch, watcher=True).variants
    for run in ops[0].cores[0].riscs:
        assert 0 < run.stack_used <= variant.cores[run.core].stack


def build_with(folder, script, *more):
    (folder / "mine.ld").write_text(script)
    return [write_kernel(folder, TABLE), "--linker-script", folder / "mine.ld", *more]


def test_a_users_script_decides_placement_and_the_kernel_still_runs(tmp_path, backend):
    file, _, script = build_with(tmp_path, SCRIPT)
    usual, moved = (
        read_executable(ttc.build(file, linker_script=each).variants[0].cores["brisc"].binary)
        for each in (None, script)
    )
    assert moved.segments[0].address == usual.segments[0].address + 64
    assert moved.segments[1].address == usual.segments[1].address + 32 >= DATA_RAM
    outcome = command("run", file, "--arg", "n=5", "--linker-script", script, "--backend", backend)
    assert (outcome.status, "seen 9 0" in outcome.out) == (0, True)


@pytest.mark.parametrize(
    ("old", "new", "name"), [("4K", "16", "brisc.text"), ("512", "8", "brisc.data")]
)
def test_a_scripts_region_is_a_limit(tmp_path, old, new, name):
    words = build_with(tmp_path, SCRIPT.replace(old, new))
    outcome = command("build", *words)
    assert (outcome.status, f"over {name}" in outcome.out) == (1, True)
    assert limits(variants(*words)[0])[name]["limit"] <= int(new)


def test_data_that_a_script_puts_under_the_stack_is_over_its_limit(tmp_path):
    script = SCRIPT.replace("__data_origin + 32", "{{ core.data.end - core.stack - 8 }}")
    data = limits(variants(*build_with(tmp_path, script))[0])["brisc.data"]
    assert data["limit"] == 8 < data["used"]


def test_a_script_cannot_raise_a_limit(tmp_path):
    words = build_with(tmp_path, SCRIPT.replace("4K", "1M"))
    assert limits(variants(*words)[0])["ncrisc.text"]["limit"] == 16384


def test_a_script_is_a_template_for_each_core(tmp_path):
    script = SCRIPT.replace("4K", "{{ 1000 if core.name == 'trisc1' else 2000 }}")
    found = limits(variants(*build_with(tmp_path, script))[0])
    assert (found["trisc0.text"]["limit"], found["trisc1.text"]["limit"]) == (2000, 1000)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("__text_origin + 64", "0x20000", "overlaps the kernel for ncrisc"),
        ("__text_origin + 64", "{{ core.firmware.start }}", "overlaps the firmware for brisc"),
        ("__text_origin + 64", "{{ core.firmware.start }} * 16", "among buffers and tensors"),
        (".text :", ".text ORIGIN(CODE) + 2 :", "at a multiple of 4"),
        ("__data_origin + 32", "0xFFB10000", "beyond private RAM"),
        ("MEMORY", "ENTRY(__text_origin) EXTERN(kernel_main) MEMORY", "must be `kernel_main`"),
        (" AT> CODE", "", "needs a load address in L1"),
        ("{ *(.text.*) } > CODE", "{ *(.text.*) } > RAM AT> CODE", "cannot run from private RAM"),
        ("{ *(.bss*) } > RAM", "{ *(.bss*) } > CODE", "nothing is copied or cleared"),
        ("  .bss : { *(.bss*) } > RAM\n", "", "does not place .bss"),
    ],
)
def test_a_script_that_could_not_work_is_refused(tmp_path, old, new, words):
    assert old in SCRIPT
    outcome = command("build", *build_with(tmp_path, SCRIPT.replace(old, new)))
    assert outcome.status == 2
    assert words in outcome.err
    assert "mine.ld" in outcome.err
