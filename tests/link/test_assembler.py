"""The assembler, against GNU as, and on text that is wrong."""

import random

import pytest

from support.linking import (
    FLAT,
    TOUR,
    binutil,
    gnu_assemble,
    gnu_link,
    link,
    needs_binutils,
    saved,
    section_bytes,
    symbol_values,
)
from ttc.chips import riscv
from ttc.diagnostics import Error
from ttc.link.assembly.assembler import assemble

START = ".text\n.globl _start\n_start:\n"


def assert_same_as_gnu(folder, text):
    ours = saved(folder, link([assemble(text, "start.S")]))
    theirs = gnu_link(folder, [gnu_assemble(folder, text.replace("//", "#"))], FLAT)
    for name in (".text", ".data"):
        assert section_bytes(ours, name) == section_bytes(theirs, name)
    assert symbol_values(ours).items() <= symbol_values(theirs).items()


@needs_binutils
def test_a_tour_of_the_syntax_assembles_as_in_gnu_as(tmp_path):
    assert_same_as_gnu(tmp_path, START + TOUR + ".text\n.balign 16\n")


def expression(rng, depth):
    if depth == 0:
        return rng.choice([str(rng.randrange(1, 40)), hex(rng.getrandbits(31) + 1)])
    left, right = expression(rng, depth - 1), expression(rng, rng.randrange(depth))
    return rng.choice(
        [
            f"{left} {rng.choice(['+', '-', '*', '&', '|', '^'])} {right}",
            f"({left} {rng.choice(['==', '!=', '<', '>=', '&&', '||'])} {right})",
            f"{left} {rng.choice(['/', '%', '<<', '>>'])} {rng.randrange(1, 20)}",
            f"{rng.choice('-~!')}({left})",
        ]
    )


def random_line(rng):
    a, b = rng.choices(riscv.REGISTERS, k=2)
    label = f"label{rng.randrange(10)}"
    constant = rng.choice(
        [rng.getrandbits(32), rng.randrange(-2050, 2050), rng.getrandbits(20) << 12]
    )
    return rng.choice(
        [
            f"li {a}, {constant}",
            f".word ({expression(rng, 4)}) & 0xFFFFFFFF",
            f"{rng.choice(['mv', 'not', 'neg', 'seqz', 'snez', 'sltz', 'sgtz'])} {a}, {b}",
            f"{rng.choice(['beqz', 'bnez', 'bltz', 'bgez', 'bgtz', 'blez'])} {a}, {label}",
            f"{rng.choice(['bgt', 'ble', 'bgtu', 'bleu', 'bne', 'bltu'])} {a}, {b}, {label}",
            f"{rng.choice(['lw', 'lbu', 'sh', 'sw'])} {a}, {rng.randrange(-2048, 2048)}({b})",
            f"{rng.choice(['j', 'jal', f'jal {a},'])} {label}",
            f"{rng.choice(['sub', 'mulhsu', 'remu', 'sra'])} {a}, {b}, {a}",
        ]
    )


@needs_binutils
@pytest.mark.parametrize("seed", range(5))
def test_random_programs_assemble_as_in_gnu_as(tmp_path, seed):
    rng = random.Random(seed)
    lines = [random_line(rng) for _ in range(300)]
    lines = [line for line in lines if not line.startswith("li zero")]
    for number in range(10):
        lines.insert(rng.randrange(len(lines)), f"label{number}:")
    assert_same_as_gnu(tmp_path, START + "\n".join(lines))


@needs_binutils
def test_a_call_keeps_its_length_where_a_distance_across_it_is_used(tmp_path):
    assert_same_as_gnu(tmp_path, START + "call 1f\n01: j 1b\n.word 1b - _start")


@needs_binutils
def test_lines_of_assembly_reach_dwarf_after_a_call_shrinks(tmp_path):
    text = START + "call next\nnop\n.type next, @function\nnext:\n.ttinsn 0x02000000\n.size next, 4"
    elf = saved(tmp_path, link([assemble(text, "start.S")]))
    places = binutil("addr2line", "-e", elf, "0x10000", "0x10004", "0x10008").split()
    assert places == ["start.S:4", "start.S:5", "start.S:8"]
    assert section_bytes(elf, ".text").hex(" ", 4) == "ef008000 13000000 00000008"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("nop\naddii a0, a0, 1", 2, "did you mean `addi`"),
        ("addi a0, a0", 1, "takes 3 operands"),
        ("addi a0, q7, 1", 1, "expected a register"),
        ("addi a0, a0, 2048", 1, "does not fit"),
        ("li a0, 1 << 32", 1, "32 bits"),
        ("li a0, LATER\n.equ LATER, 1", 1, "defined before"),
        ("lw a0, 4", 1, "offset(register)"),
        ("a:\na:", 2, "already defined"),
        ("nop\nj 1f", 2, "no such label"),
        (".word 1 / 0", 1, "division by zero"),
        (".byte 256", 1, "does not fit"),
        ("\n.if 1\nnop", 2, "has no `.endif`"),
        (".endif", 1, "closes nothing"),
        (".if 1\n.else\n.else\n.endif", 3, "cannot follow `.else`"),
        (".macro m\n.endm\n.macro m\n.endm", 3, "name of its own"),
        ("nop\n/* nop", 2, "never closed"),
        (".balign 3", 1, "power of two"),
        (".zero 1 << 40", 1, "not between"),
        (".rept 1000000000\nnop\n.endr", 1, "at most 100,000"),
        (".macro m\nm\n.endm\nm", 4, "nest at most"),
        (".word " + "-" * 500 + "1", 1, "operators deep"),
        ("nop\nadd a0,, a1", 2, "unexpected"),
    ],
)
def test_a_mistake_is_an_error_at_its_line(text, line, words):
    with pytest.raises(Error) as caught:
        assemble(text, "bad.S")
    assert caught.value.diagnostic.span[:2] == ("bad.S", line)
    assert words in str(caught.value)
