"""One assembly instruction or pseudo-instruction -> its words, and what the linker must add."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from lark import Token, Tree

from ttc.chips import riscv
from ttc.diagnostics import suggest
from ttc.link.assembly.operands import Operand, Refusal, Value, constant, evaluate, memory, register
from ttc.link.sections import Kind

# By name and number of operands. In the meaning, a digit is an operand, a digit in brackets is
# the address in that register, and anything else stands for itself.
_ALIASES = {
    ("nop", 0): "addi zero zero #0",
    ("mv", 2): "addi 0 1 #0",
    ("not", 2): "xori 0 1 #-1",
    ("neg", 2): "sub 0 zero 1",
    ("seqz", 2): "sltiu 0 1 #1",
    ("snez", 2): "sltu 0 zero 1",
    ("sltz", 2): "slt 0 1 zero",
    ("sgtz", 2): "slt 0 zero 1",
    ("beqz", 2): "beq 0 zero 1",
    ("bnez", 2): "bne 0 zero 1",
    ("bltz", 2): "blt 0 zero 1",
    ("bgez", 2): "bge 0 zero 1",
    ("bgtz", 2): "blt zero 0 1",
    ("blez", 2): "bge zero 0 1",
    ("bgt", 3): "blt 1 0 2",
    ("ble", 3): "bge 1 0 2",
    ("bgtu", 3): "bltu 1 0 2",
    ("bleu", 3): "bgeu 1 0 2",
    ("j", 1): "jal zero 0",
    ("jal", 1): "jal ra 0",
    ("jr", 1): "jalr zero (0)",
    ("jalr", 1): "jalr ra (0)",
    ("ret", 0): "jalr zero (ra)",
}
_OPERAND_COUNTS = {"bare": 0, "upper": 2, "jump": 2, "load": 2, "store": 2}
_PSEUDO_COUNTS = {"li": 2, "la": 2, "call": 1, "tail": 1}
_RELOCATIONS = {
    ("branch", None): Kind.BRANCH,
    ("jump", None): Kind.JAL,
    ("upper", "%hi"): Kind.HI20,
    ("immediate", "%lo"): Kind.LO12_I,
    ("load", "%lo"): Kind.LO12_I,
    ("store", "%lo"): Kind.LO12_S,
}


class Word(NamedTuple):
    """One machine word, and the relocation that completes it, if any."""

    bits: int
    kind: Kind | None = None
    target: Value = Value(0)


def assemble_instruction(
    name: str, operands: Sequence[Operand], look_up: Callable[[str], Value]
) -> list[Word]:
    """The words of one instruction or pseudo-instruction."""
    if meaning := _ALIASES.get((name, len(operands))):
        name, *parts = meaning.split()
        operands = [_substitute(part, operands) for part in parts]
    _check_count(name, len(operands))
    if name in _PSEUDO_COUNTS:
        value = evaluate(operands[-1], look_up)
        return (
            _call(name, value) if len(operands) == 1 else _load(name, register(operands[0]), value)
        )

    form = riscv.ENCODINGS[name].form
    if form in ("bare", "register"):
        return [Word(riscv.encode(name, *map(register, operands)))]
    if form in ("load", "store"):
        value, base = memory(operands[1], look_up)
        first = register(operands[0])
        fields = (first, base, 0) if form == "load" else (0, base, first)
    else:
        value = evaluate(operands[-1], look_up)
        first, second, *_ = *map(register, operands[:-1]), 0
        fields = (0, first, second) if form == "branch" else (first, second, 0)
    return [_word(name, *fields, value)]


def _substitute(part: str, operands: Sequence[Operand]) -> Operand:
    if part.isdigit():
        return operands[int(part)]
    if part.startswith("#"):
        number: Operand = Tree("number", [Token("NUMBER", part.strip("#-"))])
        return Tree("unary", [Token("MINUS", "-"), number]) if "-" in part else number
    if part.startswith("("):
        inner = _substitute(part[1:-1], operands)
        return Tree("memory", inner.children) if inner.data == "symbol" else inner
    return Tree("symbol", [Token("NAME", part)])


def _check_count(name: str, given: int) -> None:
    counts = {count for alias, count in _ALIASES if alias == name}
    if name in _PSEUDO_COUNTS:
        counts.add(_PSEUDO_COUNTS[name])
    elif name in riscv.ENCODINGS:
        counts.add(_OPERAND_COUNTS.get(riscv.ENCODINGS[name].form, 3))
    if not counts:
        known = [*riscv.ENCODINGS, *_PSEUDO_COUNTS, *(alias for alias, _ in _ALIASES)]
        raise Refusal(f"`{name[:40]}` is no RV32IM instruction", suggest(name, known))
    if given not in counts:
        raise Refusal(f"`{name}` takes {max(counts)} operands, not {given}")


def _word(name: str, rd: int, rs1: int, rs2: int, value: Value) -> Word:
    form = riscv.ENCODINGS[name].form
    kind = _RELOCATIONS.get((form, value.half))
    if value.base is not None and kind is not None:
        return Word(riscv.encode(name, rd, rs1, rs2), kind, value)
    if form in ("branch", "jump"):
        raise Refusal(f"`{name}` needs a label")
    try:
        return Word(riscv.encode(name, rd, rs1, rs2, riscv.signed(_narrow(constant(value)))))
    except ValueError as error:
        raise Refusal(str(error)) from None


def _load(name: str, rd: int, value: Value) -> list[Word]:
    """`li` and `la`. Nothing here is position-independent, so an address is lui and addi too."""
    if name == "la" and value.base is not None:
        high, low = value._replace(half="%hi"), value._replace(half="%lo")
        return [_word("lui", rd, 0, 0, high), _word("addi", rd, rd, 0, low)]
    upper, lower = riscv.split(_narrow(constant(value)))
    words = [Word(riscv.encode("lui", rd, imm=upper))] if upper else []
    if lower or not upper:
        words.append(Word(riscv.encode("addi", rd, rd if upper else riscv.ZERO, imm=lower)))
    return words


def _call(name: str, target: Value) -> list[Word]:
    if target.base is None or target.half:
        raise Refusal(f"`{name}` needs a label")
    link, scratch = (riscv.RA, riscv.RA) if name == "call" else (riscv.ZERO, riscv.T1)
    start = Word(riscv.encode("auipc", scratch), Kind.CALL, target)
    return [start, Word(riscv.encode("jalr", link, scratch))]


def _narrow(number: int) -> int:
    if not -(1 << 31) <= number <= riscv.WORD:
        raise Refusal(f"{number:#x} does not fit 32 bits")
    return number
