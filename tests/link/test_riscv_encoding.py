"""The table of encodings, against GNU as."""

import random
import struct

import pytest

from support.linking import gnu_assemble, needs_binutils, section_bytes
from ttc.chips import riscv
from ttc.chips.instruction import inline_form, pushed_form

FIELDS = {
    "register": "rd rs1 rs2",
    "immediate": "rd rs1",
    "shift": "rd rs1",
    "load": "rd rs1",
    "store": "rs1 rs2",
    "branch": "rs1 rs2",
    "upper": "rd",
    "jump": "rd",
    "bare": "",
}


def samples():
    rng = random.Random(1)
    for name, (form, _) in riscv.ENCODINGS.items():
        span = riscv.IMMEDIATES[form]
        for imm in (span[0], span[-1], *rng.choices(span, k=20)):
            registers = {field: rng.randrange(32) for field in FIELDS[form].split()}
            yield riscv.Decoded(name, imm=imm, **registers)


def source(instruction):
    text = riscv.render(instruction, 0)
    if instruction.form in ("branch", "jump"):
        return f"{text.rpartition(' ')[0]} . + {instruction.imm}"
    return text


@needs_binutils
def test_every_instruction_encodes_and_decodes_as_gnu_as_has_it(tmp_path):
    instructions = list(samples())
    text = ".option arch, +zifencei\n" + "\n".join(map(source, instructions))
    code = section_bytes(gnu_assemble(tmp_path, text), ".text")
    words = [word for (word,) in struct.iter_unpack("<I", code)]
    assert [riscv.encode(*instruction) for instruction in instructions] == words
    assert [riscv.decode(word) for word in words] == instructions


def test_a_word_that_decodes_encodes_to_itself():
    rng = random.Random(2)
    decoded = {word: riscv.decode(word) for word in (rng.getrandbits(32) for _ in range(20_000))}
    known = {word: each for word, each in decoded.items() if each and each.name != "fence"}
    assert len(known) > 500
    assert all(riscv.encode(*each) == word for word, each in known.items())
    assert not any(riscv.is_tensix(word) for word in known)


def test_a_tensix_instruction_is_rotated_left_by_two():
    assert inline_form(0xA2000001) == 0x88000006
    assert pushed_form(0x88000006) == 0xA2000001


@pytest.mark.parametrize(("name", "imm"), [("addi", 2048), ("slli", 32), ("beq", 3), ("lui", -1)])
def test_an_immediate_that_does_not_fit_is_refused(name, imm):
    with pytest.raises(ValueError, match="does not fit"):
        riscv.encode(name, imm=imm)
