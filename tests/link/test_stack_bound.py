"""The worst-case stack, against what QEMU really touches."""

import random
import struct

import pytest

from support.linking import FLAT, compile_unit, needs_qemu, run_on_qemu
from ttc.diagnostics import Error
from ttc.link.assembly.assembler import assemble
from ttc.link.limits.stack import worst_case
from ttc.link.linker import arrange, write
from ttc.link.objects.placeholders import load_unit
from ttc.link.reader import read_executable
from ttc.link.script.parser import parse_script
from ttc.link.unit import NOTES_SECTION

NOTES = b'{"schema":1,"arch":"","core":"","kernel":"","limits":{},"marks":[],"zones":{},"spans":[]}'
# Runs f0 with each argument up to 7, and prints how far below its start sp was at any `note_sp`.
START = """
.section .text.start, "ax"
.globl _start, note_sp
.type _start, @function
_start: mv gp, sp
    li s0, 7
1:  mv a0, s0
    call f0
    addi s0, s0, -1
    bgez s0, 1b
    sub gp, sp, gp
    sw gp, -4(sp)
    li a0, 1; addi a1, sp, -4; li a2, 4; li a7, 64; ecall
    li a0, 0; li a7, 93; ecall
.size _start, . - _start
.type note_sp, @function
note_sp: bgeu sp, gp, 1f
    mv gp, sp
1:  ret
.size note_sp, . - note_sp
"""


def executable(*objects):
    arranged = arrange(objects, parse_script(FLAT, "flat.ld"), {})
    return write(arranged, "test", {NOTES_SECTION: NOTES})


def function(name, body):
    return f".globl {name}\n.type {name}, @function\n{name}: {body}\n.size {name}, . - {name}\n"


def bound_of(**bodies):
    text = "".join(function(name, body) for name, body in bodies.items())
    return worst_case(read_executable(executable(assemble(text, "a.S"))))


def random_calls(rng, count=6):
    """Functions with frames of all sizes, each calling later ones from the arms of a switch."""
    ir = "declare void @note_sp()\n"
    for number in range(count):
        size = rng.choice([4, 40, 2040, 2100, 5000, 70_000])
        later = range(number + 1, count)
        arms = ""
        for arm in range(6):
            callee = f"f{rng.choice(later)}" if later else "note_sp"
            calls = [f"call void @{callee}(i32 {n})" for n in range(6)]
            arms += (
                f"a{arm}: store volatile i8 {arm}, ptr %frame\n" + "\n".join(calls) + "\nret void\n"
            )
        cases = " ".join(f"i32 {arm}, label %a{arm}" for arm in range(6))
        ir += f"""define void @f{number}(i32 %x) noinline {{
          %frame = alloca [{size} x i8]
          call void @note_sp()
          switch i32 %x, label %out [{cases}]
          {arms}
          out: ret void\n}}\n"""
    return ir


@needs_qemu
@pytest.mark.parametrize("seed", range(6))
def test_the_bound_is_what_qemu_reaches_when_every_path_runs(tmp_path, seed):
    unit = compile_unit(random_calls(random.Random(seed)), features="+m")
    elf = executable(assemble(START, "start.S"), load_unit(unit, "k.o", str, has_fence=False))
    (reached,) = struct.unpack("<I", run_on_qemu(tmp_path, elf))
    assert sum(frame.bytes for frame in worst_case(read_executable(elf)).deepest) == reached > 0


def test_an_outlined_prologue_still_counts_for_its_caller():
    bound = bound_of(
        _start="jal t0, prologue; call leaf; addi sp, sp, 32; ret",
        prologue="addi sp, sp, -32; sw ra, 0(sp); jr t0",
        leaf="addi sp, sp, -16; addi sp, sp, 16; ret",
    )
    assert bound.deepest == (("_start", 32), ("leaf", 16))


def test_a_tail_call_does_not_pay_for_the_frame_that_it_left():
    bound = bound_of(
        _start="addi sp, sp, -32; addi sp, sp, 32; tail leaf",
        leaf="addi sp, sp, -48; addi sp, sp, 48; ret",
    )
    assert bound.deepest == (("_start", 0), ("leaf", 48))


def test_the_frames_under_an_indirect_call_are_known_and_a_mark_is_not_one():
    bound = bound_of(
        _start="la sp, _start; call main; call deep",
        main="addi sp, sp, -16; jalr a0; addi sp, sp, 16; ret",
        deep="addi sp, sp, -64; jalr tp, 8(zero); addi sp, sp, 64; ret",
    )
    assert bound.at_indirect_call == (("_start", 0), ("main", 16))
    assert bound.deepest == (("_start", 0), ("deep", 64))


@pytest.mark.parametrize(
    ("body", "words"), [("call _start; ret", "calls itself"), ("sub sp, sp, a0; ret", "sets sp")]
)
def test_code_without_a_bound_is_refused(body, words):
    with pytest.raises(Error, match=words):
        bound_of(_start=body)
