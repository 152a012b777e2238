"""LLVM's objects, rewritten: run on QEMU, and read back by binutils."""

import random
import struct

import pytest

from support.linking import (
    binutil,
    compile_unit,
    gnu_assemble,
    link,
    needs_binutils,
    needs_qemu,
    placeholder,
    run_on_qemu,
    saved,
    section_bytes,
    symbol_values,
)
from ttc.chips import riscv
from ttc.diagnostics import Error
from ttc.ir.linkage import Placeholder
from ttc.link.assembly.assembler import assemble
from ttc.link.objects.placeholders import load_unit
from ttc.link.unit import Frame, Origins, Unit

FEATURES = ["+m", "+m,+relax"]
# LLVM never uses gp, so words that fold a number into it leave a trace of their order.
MIX = [riscv.encode("slli", riscv.TP, riscv.GP, imm=5), riscv.encode("add", 3, 3, riscv.TP)]
START = """
.section .text.start, "ax"
.globl _start
_start: li gp, 0
    call run
    sw gp, -4(sp)
    li a0, 1; addi a1, sp, -4; li a2, 4; li a7, 64; ecall
    li a0, 0; li a7, 93; ecall
"""
OFF = Placeholder("zone", routine="begin", label="off")


def linked(unit, has_fence=False):
    compiled = load_unit(unit, "kernel.o", lambda _: None, has_fence=has_fence)
    return link([assemble(START, "start.S"), compiled])


def switch_program(rng, cases):
    """A loop round a jump table, with words, zones that are off and calls in each arm."""
    table = [OFF, *(Placeholder("word", word) for word in MIX)]
    table += [Placeholder("word", riscv.encode("addi", 3, 3, imm=n)) for n in range(100)]
    arms = [
        rng.choices([None, None, "call", *range(5)], k=rng.randrange(200)) for _ in range(cases)
    ]
    arms = [
        [step if not isinstance(step, int) else rng.randrange(100) for step in arm] for arm in arms
    ]

    def lines(step):
        if step == "call":
            return "call void @helper()"
        return "\n".join(map(placeholder, [0] if step is None else [1, 2, 3 + step]))

    blocks = "".join(
        f"arm{n}:\n" + "\n".join(map(lines, arm)) + "\nbr label %next\n"
        for n, arm in enumerate(arms)
    )
    labels = " ".join(f"i32 {n}, label %arm{n}" for n in range(cases))
    ir = f"""
define internal void @helper() noinline {{
  {lines(None)}
  {lines(7)}
  ret void
}}
define void @run() {{
entry: br label %loop
loop: %i = phi i32 [0, %entry], [%j, %next]
  switch i32 %i, label %next [{labels}]
{blocks}
next: %j = add i32 %i, 1
  %more = icmp ult i32 %j, {cases + 2}
  br i1 %more, label %loop, label %done
done: ret void
}}"""
    expected = 0
    for step in (step for arm in arms for step in arm if step is not None):
        expected = (expected * 33 + (7 if step == "call" else step)) % 2**32
    return ir, table, expected


@needs_qemu
@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("seed", range(2))
def test_branches_and_jump_tables_survive_the_deletion_of_words(tmp_path, features, seed):
    ir, table, expected = switch_program(random.Random(seed), 8)
    output = run_on_qemu(tmp_path, linked(compile_unit(ir, table, features=features)))
    assert struct.unpack("<I", output) == (expected,)


@needs_binutils
@pytest.mark.parametrize("features", FEATURES)
def test_addr2line_finds_the_whole_origin_of_every_word(tmp_path, features):
    rng = random.Random(5)

    def origin():
        calls = [rng.choice(["f", "g", "h"]) for _ in range(rng.randrange(4))]
        frames = [Frame(name, f"lib/{name}.py", rng.choice([1, 2, 9000]), 3) for name in calls]
        return (*frames, Frame("combine", "kernel.py", rng.randrange(1, 4), 1))

    origins = [origin() for _ in range(300)]
    table = [OFF if rng.random() < 0.3 else Placeholder("word", n << 2) for n in range(300)]
    body = "\n".join(
        f"{placeholder(n)} ; at {n + 1}" + "\ncall void @other() ; at 1" * (n % 7 == 0)
        for n in range(300)
    )
    ir = "define internal void @other() noinline {\nret void\n}\n"
    ir += f"define void @run() {{\n{body}\nret void\n}}"
    elf = saved(tmp_path, linked(compile_unit(ir, table, origins, features)))
    words = [word for (word,) in struct.iter_unpack("<I", section_bytes(elf, ".text"))]
    places = {0x10000 + 4 * n: word >> 2 for n, word in enumerate(words) if riscv.is_tensix(word)}
    assert list(places.values()) == [n for n in range(300) if table[n] != OFF]

    expected = []
    for number in places.values():
        for frame in origins[number]:
            expected += [frame.function, f"{frame.file}:{frame.line}"]
    assert binutil("addr2line", "-i", "-f", "-e", elf, *map(hex, places)).split() == expected
    assert binutil("objdump", "-d", elf).count(".word") == len(places)
    binutil("readelf", "--all", "--debug-dump", elf)


@needs_binutils
@pytest.mark.parametrize("features", FEATURES)
def test_calls_become_jal_and_unused_functions_go(tmp_path, features):
    ir = """
define void @unused() {
  call void @used()
  ret void
}
define internal void @used() noinline {
  ret void
}
define void @run() {
  call void @used()
  tail call void @used()
  ret void
}"""
    elf = saved(tmp_path, linked(compile_unit(ir, features=features)))
    assert set(symbol_values(elf)) == {"_start", "run", "used"}
    assert "auipc" not in binutil("objdump", "-d", elf)
    assert "00000018 T run" in binutil("nm", "-S", elf)


@needs_binutils
def test_all_three_widths_index_the_table_and_use_takes_the_stored_register(tmp_path):
    table = [Placeholder("word", n << 2) for n in range(6144)]
    table[5] = Placeholder("use")
    chosen = [0, 2047, 2048, 4095, 4096, 6143]
    body = "\n".join([*map(placeholder, chosen), placeholder(5, "%b")])
    unit = compile_unit(f"define void @run(i32 %a, i32 %b) {{\n{body}\nret void\n}}", table)
    code = section_bytes(saved(tmp_path, linked(unit)), ".text")[-32:-4]
    use = riscv.encode("and", rs2=riscv.REGISTERS.index("a1"))
    assert struct.unpack("<7I", code) == (*(n << 2 for n in chosen), use)


@pytest.mark.parametrize(
    ("body", "features", "code", "words"),
    [
        ("fence seq_cst", "+m", "E0430", "`fence`"),
        ("call void @llvm.debugtrap()", "+m", "E0430", "`ebreak`"),
        ("call void @llvm.trap()", "+m", "E0430", "`unimp`"),
        (placeholder(0), "+m,+c", "E0430", "compressed"),
        (placeholder(0, "%a"), "+m", "E0431", "merged with another store"),
        (placeholder(1), "+m", "E0431", "no placeholder"),
        ("store volatile i32 0, ptr null", "+m", "E0431", "did not reach"),
    ],
)
def test_what_the_cores_cannot_run_is_refused(body, features, code, words):
    ir = f"define void @run(i32 %a) {{\n{body} ; at 1\nret void\n}}"
    unit = compile_unit(ir, [OFF], [(Frame("run", "k.py", 7, 1),)], features, expected=[0])
    with pytest.raises(Error) as caught:
        linked(unit)
    assert caught.value.diagnostic.code == code
    assert words in caught.value.diagnostic.message


def test_blackhole_may_fence():
    unit = compile_unit("define void @run() {\nfence seq_cst\nret void\n}")
    assert bytes.fromhex("0f003003") in linked(unit, has_fence=True)


def test_an_undefined_symbol_is_an_error_at_its_line():
    ir = "declare void @memset()\ndefine void @run() {\ncall void @memset() ; at 1\nret void\n}"
    with pytest.raises(Error, match="`memset` is not defined") as caught:
        linked(compile_unit(ir, origins=[(Frame("run", "k.py", 7, 1),)]))
    assert caught.value.diagnostic.span[:2] == ("k.py", 7)


@needs_binutils
def test_outlined_code_may_not_lead_to_more_outlined_code(tmp_path):
    def unit(helper):
        bodies = {"run": "call t0, outer; ret", "outer": "call helper; jr t0"}
        bodies |= {"helper": f"{helper}; ret", "inner": "jr t0"}
        text = ".globl run\n" + "".join(
            f".type {name}, @function\n{name}: {body}\n.size {name}, . - {name}\n"
            for name, body in bodies.items()
        )
        return Unit(gnu_assemble(tmp_path, text).read_bytes(), (), Origins())

    assert linked(unit("nop"))
    with pytest.raises(Error, match=r"outer of .* calls code that overwrites"):
        linked(unit("call t0, inner"))
