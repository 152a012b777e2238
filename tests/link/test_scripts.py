"""Linker scripts: placement against GNU ld, and scripts that are wrong."""

import json
import random
import re

import pytest

from support.linking import (
    PROGRAM,
    SIMPLE,
    binutil,
    gnu_assemble,
    gnu_link,
    link,
    needs_binutils,
    placed_sections,
    saved,
    section_bytes,
    symbol_values,
)
from ttc.abi.archs import ARCHS
from ttc.diagnostics import Error
from ttc.link.assembly.assembler import assemble
from ttc.link.linker import arrange, write
from ttc.link.objects.relocatable import read_object
from ttc.link.script.parser import parse_script
from ttc.link.script.templates import load_script

FIRMWARE = """
.section .reset, "ax"
j _start
.section .marks, "ax"
.globl __mark_begin
__mark_begin: jr tp
.section .text.start, "ax"
.globl _start
_start: lui a0, %hi(zeros); lui sp, %hi(__stack_top); j _start
.bss
zeros: .zero 6
"""


def assert_placed_as_by_gnu(folder, program, script, defined):
    stored = json.loads(json.dumps(script))
    arranged = arrange([read_object(program.read_bytes(), "input.o")], stored, defined)
    ours = saved(folder, write(arranged, "test", {}))
    theirs = gnu_link(folder, [program], script["text"], defined)
    sections = placed_sections(theirs)
    assert placed_sections(ours) == sections
    assert symbol_values(ours).items() >= symbol_values(theirs).items()
    for name in (".text", ".data"):
        assert section_bytes(ours, name) == section_bytes(theirs, name)
    binutil("readelf", "--all", "--debug-dump", ours)


@needs_binutils
@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("kind", ["kernel", "firmware"])
def test_gnu_ld_takes_our_scripts_and_places_as_we_do(tmp_path, arch, kind):
    abi = ARCHS[arch]
    defined = {"__text_origin": 0x9010, "__data_origin": 0xFFB00014, "__firmware_size": 300}
    for core in abi.riscs:
        on_worker = core in abi.tensix.riscs
        firmware = (
            FIRMWARE if on_worker else re.sub(r"\.reset|\.marks", ".text.for_kernels", FIRMWARE)
        )
        program = gnu_assemble(tmp_path, PROGRAM if kind == "kernel" else firmware)
        script = load_script(abi, core, kind)
        assert_placed_as_by_gnu(tmp_path, program, script, defined if core != "erisc" else {})


@needs_binutils
def test_segments_aliases_and_exclusions_place_as_in_gnu_ld(tmp_path):
    declared = 'REGION_ALIAS("CODE", ROM) PHDRS { text PT_LOAD FLAGS(5); data 1; } ENTRY('
    text = SIMPLE.replace("ENTRY(", declared).replace("} > ROM", "} > CODE :text")
    text = text.replace("AT> ROM", "AT> CODE :data").replace("? 1 : 2", "? ORIGIN(CODE) : 2")
    first = "*(EXCLUDE_FILE(*.o) .text.h*) *(SORT_BY_INIT_PRIORITY(.text.k*)) *(SORT_NONE(.text.*))"
    script = parse_script(text.replace("*(.text.*)", first), "a.ld")
    assert_placed_as_by_gnu(tmp_path, gnu_assemble(tmp_path, PROGRAM), script, {})


NUMBERS = ["3", "0x40", "2K", "017", "SIZEOF(.text)", "LENGTH(RAM)", "given"]
ADDRESSES = [".", ".", "_start", "after_text", "ADDR(.text)", "ORIGIN(RAM)", "ALIGN(8)"]


def expression(rng, depth, leaves=NUMBERS + ADDRESSES):
    if depth == 0:
        return rng.choice(leaves)
    left, right = (expression(rng, below, leaves) for below in (depth - 1, rng.randrange(depth)))
    operator = rng.choice(["+", "-", "*", "&", "|", "<", ">=", "==", "&&", "||"])
    return rng.choice(
        [
            *[f"{left} {operator} {right}"] * 3,
            f"({left}) {rng.choice(['/', '%', '<<', '>>'])} ({rng.randrange(1, 9)})  * 1",
            f"{rng.choice('-~!')}({left})",
            f"({left} ? {right} : 5)",
            f"{rng.choice(['MAX', 'MIN'])}({left}, {right})",
            rng.choice([f"ABSOLUTE({left})", f"ALIGN({left}, 16)"]),
        ]
    )


def random_script(rng):
    symbols = (f"symbol{n}" for n in range(1000))

    def body(*patterns):
        lines = [f"*({pattern})" for pattern in rng.sample(patterns, len(patterns))]
        for _ in range(rng.randrange(4)):
            extra = [f". = ALIGN({1 << rng.randrange(2, 7)});", f". += {4 * rng.randrange(9)};"]
            extra += [f"{next(symbols)} = {rng.choice(['.', '. + 4', 'ALIGN(32)', '12'])};"]
            extra += [". = (. + 15) & ~15;", ". = MAX(., 0x60);"]
            if ".text.start" not in patterns:
                extra += [f"{next(symbols)} = {expression(rng, 2)};"] * 4
            lines.insert(rng.randrange(len(lines) + 1), rng.choice(extra))
        return "{ " + " ".join(lines) + " }"

    def aligned():
        return rng.choice(["", "", f"ALIGN({1 << rng.randrange(8)})"])

    rom, ram = rng.choice([("> ROM", "> RAM")] * 3 + [("", "")])
    load = rng.choice(["", "AT(0x3000)", "AT(ADDR(.text) + SIZEOF(.text))"])
    load_region = "AT> ROM" if not load and rng.random() < 0.6 else ""
    text = body(".text.start", rng.choice([".text.*", "SORT(.text.*)", ".text.[hk]*"]))
    data = body(".rodata.*", ".data.f?ag", ".sdata")
    data = data.replace("}", rng.choice(["", "LONG(given) BYTE(7)", "QUAD(-2) SHORT(.)"]) + " }")
    return f"""
    ENTRY(_start) /* a comment */
    MEMORY {{
      ROM (rx) : ORIGIN = {0x1000 + 4 * rng.randrange(64)}, LENGTH = 16K
      RAM (w!x) : o = 0x8000 + {rng.randrange(64)}, l = 4K
    }}
    SECTIONS {{
      .text {rng.choice(["", "0x1200"])} : {aligned()} {text} {rom}
      after_text = .;
      .empty : {{ *(.nothing) {rng.choice(["", "inside = .;", "" if load else "LONG(.)"])} }} {rom}
      .data : {load} {aligned()} {data} {ram} {load_region}
      after_data = .;
      .bss {rng.choice(["", "(NOLOAD)"])} : {aligned()} {body(".bss.*")} {ram}
    }}
    first = {expression(rng, 3)};
    second = DEFINED(first) + DEFINED(never) + LOADADDR(.data);
    """


@needs_binutils
def test_random_scripts_place_as_in_gnu_ld(tmp_path):
    program = gnu_assemble(tmp_path, PROGRAM)
    for seed in range(40):
        script = parse_script(random_script(random.Random(seed)), f"seed{seed}.ld")
        assert_placed_as_by_gnu(tmp_path, program, script, {"given": 77})


@needs_binutils
def test_unused_sections_go_unless_kept(tmp_path):
    def symbols(script):
        return symbol_values(saved(tmp_path, link([assemble(PROGRAM, "a.S")], script)))

    assert "unused" not in symbols(SIMPLE)
    assert "unused" in symbols(SIMPLE.replace("*(.text.*)", "KEEP(a.S(.text.*))"))


def test_a_value_may_be_used_before_it_is_set():
    script = parse_script("early = late + SIZEOF(.text);\n" + SIMPLE + "late = end;", "a.ld")
    symbols = arrange([assemble(PROGRAM, "a.S")], script, {}).placement.symbols
    assert symbols["early"] == 0x8010 + 32


@pytest.mark.parametrize(
    ("old", "new", "code", "line", "words"),
    [
        ("> RAM AT", "> RAMM AT", "E0403", 6, "did you mean `RAM`"),
        ("end < 0x9000", "end < 0x8000", "E0405", 10, "too far"),
        ("end < 0x9000", "edn", "E0403", 10, "no symbol `edn`"),
        ("ALIGN(4);", "ALIGN(4)", "E0401", 6, "`}`"),
        ("ALIGN(4)", "ALING(4)", "E0403", 6, "did you mean `ALIGN`"),
        ("ALIGN(4)", "1 / 0", "E0403", 6, "division by zero"),
        ("ALIGN(4)", "+".join("1" * 500), "E0401", 6, "operators deep"),
        ("ALIGN(8)", "ALIGN(6)", "E0403", 6, "power of two"),
        ("RAM (rw)", "ROM : o = 0, l = 0 RAM (rw)", "E0403", 2, "two memory regions"),
        ("end = ALIGN(4)", "end = .; . = 2", "E0403", 6, "cannot move back"),
        ("end = ALIGN(4)", "end = .; . += 2000M", "E0403", 0, "more than 4 MiB"),
        ("end = ALIGN(4)", "end = .; . += SIZEOF(.data)", "E0403", 0, "never settle"),
        (" .sdata", "", "E0404", 0, "does not place .sdata"),
        (".bss (NOLOAD)", "/DISCARD/", "E0404", 0, "discards .bss.zeros"),
        ("0x8000", "0x1000", "E0406", 6, "overlaps .text"),
        ("ENTRY(_start)", "ENTRY(start)", "E0410", 0, "did you mean `_start`"),
        ("ENTRY(_start)", "INCLUDE more.ld", "E0401", 3, "does not read GNU ld's `INCLUDE`"),
        ("} > ROM", "} > ROM :text", "E0403", 5, "PHDRS has no segment `text`"),
        ("end = ALIGN(4);", "/* FILL */ FILL(0xff)", "E0401", 6, "does not read GNU ld's `FILL`"),
        ("ENTRY(_start)", "#include <map.h>", "E0401", 3, "C preprocessor"),
        ("ENTRY(_start)", "/* the entry", "E0401", 3, "never closed"),
    ],
)
def test_a_mistake_in_a_script_is_an_error_at_its_line(old, new, code, line, words):
    assert old in SIMPLE
    with pytest.raises(Error) as caught:
        link([assemble(PROGRAM, "a.S")], SIMPLE.replace(old, new))
    assert (caught.value.diagnostic.code, caught.value.diagnostic.span.line) == (code, line)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("template", "line", "words"),
    [
        ("\n{{ cor.name }}", 2, "'cor' is undefined"),
        ("\n\n{% if %}", 3, "Expected an expression"),
        ("{{ core.__class__.__mro__ }}", 1, "unsafe"),
        ("{% for a in chip.cores %}{% endfor %}", 1, "may not use `for`"),
        ("{% include '/etc/passwd' %}", 1, "may not use `include`"),
        ("{{ core.name.center(10) }}", 1, "may not use `call`"),
        ("{{ 9 ** 9 ** 9 }}", 1, "may not use `pow`"),
        ("{{ 'x' * 10000000000 }}", 1, "two integers"),
        ("{{ 1 // 0 }}", 1, "by zero"),
        ("{{ core.name | hex }}", 1, "integer"),
        ("{{ chip }}" * 500, 0, "at most 65,536"),
        (" " * 70_000, 0, "at most 65,536"),
        ("{{" + "(" * 5000 + "}}", 0, "nested too deeply"),
    ],
    ids=range(13),
)
def test_a_template_only_computes_numbers(template, line, words):
    with pytest.raises(Error) as caught:
        load_script(ARCHS["wormhole"], "brisc", "kernel", ("mine.ld", template))
    assert caught.value.diagnostic.span[:2] == ("mine.ld", line)
    assert words in caught.value.diagnostic.message


def test_a_script_saved_on_windows_is_the_same_script():
    plain = load_script(ARCHS["wormhole"], "brisc", "kernel", ("a.ld", SIMPLE))
    windows = "\ufeff" + SIMPLE.replace("\n", "\r\n")
    assert load_script(ARCHS["wormhole"], "brisc", "kernel", ("a.ld", windows)) == plain
