"""RV32IM machine code: one table of encodings, read in both directions.

The assembler and the linker encode with it; the stack bound and the disassembler decode with it.
A Tensix core has no compressed instructions: a word whose low two bits are not 11 is a Tensix
instruction, in its `ttc.chips.instruction.inline_form`.
"""

from typing import NamedTuple

REGISTERS = (
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{n}" for n in range(8)),
    *(f"s{n}" for n in range(2, 12)),
    *(f"t{n}" for n in range(3, 7)),
)
ZERO, RA, SP, GP, TP, T0, T1 = range(7)

LOAD, FENCE, OP_IMM, AUIPC, STORE, OP = 0x03, 0x0F, 0x13, 0x17, 0x23, 0x33
LUI, BRANCH, JALR, JAL, SYSTEM = 0x37, 0x63, 0x67, 0x6F, 0x73
NOP = 0x00000013
WORD = 0xFFFFFFFF


class Encoding(NamedTuple):
    """The operand layout of an instruction, and its bits with every operand zero."""

    form: str
    bits: int


def _family(form: str, opcode: int, names: str, funct7: int = 0) -> dict[str, Encoding]:
    """Instructions that differ only in funct3, listed in its order; `-` is a gap."""
    return {
        name: Encoding(form, funct7 << 25 | funct3 << 12 | opcode)
        for funct3, name in enumerate(names.split())
        if name != "-"
    }


ENCODINGS = {
    **_family("register", OP, "add sll slt sltu xor srl or and"),
    **_family("register", OP, "sub - - - - sra", 0x20),
    **_family("register", OP, "mul mulh mulhsu mulhu div divu rem remu", 1),
    **_family("immediate", OP_IMM, "addi - slti sltiu xori - ori andi"),
    **_family("shift", OP_IMM, "- slli - - - srli"),
    **_family("shift", OP_IMM, "- - - - - srai", 0x20),
    **_family("load", LOAD, "lb lh lw - lbu lhu"),
    **_family("load", JALR, "jalr"),
    **_family("store", STORE, "sb sh sw"),
    **_family("branch", BRANCH, "beq bne - - blt bge bltu bgeu"),
    **_family("upper", LUI, "lui"),
    **_family("upper", AUIPC, "auipc"),
    **_family("jump", JAL, "jal"),
    "fence": Encoding("bare", 0x0FF0000F),
    "fence.i": Encoding("bare", 0x0000100F),
    "ecall": Encoding("bare", 0x00000073),
    "ebreak": Encoding("bare", 0x00100073),
    "unimp": Encoding("bare", 0xC0001073),
}
_BY_BITS = {encoding.bits: name for name, encoding in ENCODINGS.items()}

#: The values that each form's immediate can take.
IMMEDIATES = {
    "register": range(1),
    "bare": range(1),
    "immediate": range(-2048, 2048),
    "load": range(-2048, 2048),
    "store": range(-2048, 2048),
    "shift": range(32),
    "branch": range(-4096, 4096, 2),
    "upper": range(1 << 20),
    "jump": range(-(1 << 20), 1 << 20, 2),
}


class Decoded(NamedTuple):
    """An instruction taken apart. Operands that its form lacks are 0.

    `imm` is signed. For a branch or jal it is relative to the instruction; for lui and auipc it is
    the 20-bit field.
    """

    name: str
    rd: int = 0
    rs1: int = 0
    rs2: int = 0
    imm: int = 0

    @property
    def form(self) -> str:
        """How its operands are laid out."""
        return ENCODINGS[self.name].form


def signed(value: int, bits: int = 32) -> int:
    """The low `bits` of `value`, read as two's complement."""
    half = 1 << (bits - 1)
    return (value + half) % (half * 2) - half


def split(value: int) -> tuple[int, int]:
    """The immediates of a lui and an addi that add up to `value`: %hi and %lo."""
    return (value + 0x800) >> 12 & 0xFFFFF, signed(value, 12)


def is_tensix(word: int) -> bool:
    """Whether a word is an inline Tensix instruction, and not RV32IM's."""
    return word & 3 != 3


def branch_offset(word: int) -> int:
    """A branch's distance in bytes, with its sign."""
    return (word >> 7 & 0x1E) + (word >> 20 & 0x7E0) + (word << 4 & 0x800) - (word >> 19 & 0x1000)


def jump_offset(word: int) -> int:
    """A `jal`'s distance in bytes, with its sign."""
    return (word >> 20 & 0x7FE) + (word >> 9 & 0x800) + (word & 0xFF000) - (word >> 11 & 0x100000)


def with_immediate(word: int, form: str, imm: int) -> int:
    """`word` with its immediate replaced. The caller checks it against IMMEDIATES."""
    if form in ("immediate", "load"):
        return word & 0x000FFFFF | (imm & 0xFFF) << 20
    if form == "store":
        return word & 0x01FFF07F | (imm & 0xFE0) << 20 | (imm & 0x1F) << 7
    if form == "branch":
        high = (imm & 0x1000) << 19 | (imm & 0x7E0) << 20
        return word & 0x01FFF07F | high | (imm & 0x1E) << 7 | (imm & 0x800) >> 4
    if form == "jump":
        high = (imm & 0x100000) << 11 | (imm & 0x7FE) << 20
        return word & 0xFFF | high | (imm & 0x800) << 9 | imm & 0xFF000
    if form == "upper":
        return word & 0xFFF | imm << 12
    if form == "shift":
        return word & 0xFE0FFFFF | imm << 20
    return word


def encode(name: str, rd: int = 0, rs1: int = 0, rs2: int = 0, imm: int = 0) -> int:
    """One instruction; `encode(*decode(word)) == word`. ValueError if `imm` does not fit."""
    form, bits = ENCODINGS[name]
    if imm not in IMMEDIATES[form]:
        raise ValueError(f"{imm} does not fit the immediate of {name}")
    return with_immediate(bits | rd << 7 | rs1 << 15 | rs2 << 20, form, imm)


def decode(word: int) -> Decoded | None:
    """The RV32IM instruction in `word`; None for a Tensix word or any other extension."""
    opcode = word & 0x7F
    if opcode == FENCE and word & 0x7000 == 0:
        return Decoded("fence")  # whatever it orders: these cores do not look
    if opcode in (LUI, AUIPC, JAL):
        mask = 0x7F
    elif opcode == OP or (opcode == OP_IMM and word & 0x3000 == 0x1000):
        mask = 0xFE00707F
    else:
        mask = WORD if opcode in (SYSTEM, FENCE) else 0x707F
    name = _BY_BITS.get(word & mask)
    if name is None:
        return None
    rd, rs1, rs2 = word >> 7 & 31, word >> 15 & 31, word >> 20 & 31
    match ENCODINGS[name].form:
        case "register":
            return Decoded(name, rd, rs1, rs2)
        case "immediate" | "load":
            return Decoded(name, rd, rs1, 0, signed(word >> 20, 12))
        case "shift":
            return Decoded(name, rd, rs1, 0, rs2)
        case "store":
            return Decoded(name, 0, rs1, rs2, signed(word >> 25 << 5 | rd, 12))
        case "branch":
            return Decoded(name, 0, rs1, rs2, branch_offset(word))
        case "upper":
            return Decoded(name, rd, 0, 0, word >> 12)
        case "jump":
            return Decoded(name, rd, 0, 0, jump_offset(word))
    return Decoded(name)


def render(instruction: Decoded, address: int) -> str:
    """Assembly text without pseudo-instructions, for the instruction at `address`."""
    name, imm = instruction.name, instruction.imm
    rd, rs1, rs2 = (REGISTERS[n] for n in (instruction.rd, instruction.rs1, instruction.rs2))
    operands = {
        "register": f"{rd}, {rs1}, {rs2}",
        "immediate": f"{rd}, {rs1}, {imm}",
        "shift": f"{rd}, {rs1}, {imm}",
        "load": f"{rd}, {imm}({rs1})",
        "store": f"{rs2}, {imm}({rs1})",
        "branch": f"{rs1}, {rs2}, {(address + imm) & WORD:#x}",
        "upper": f"{rd}, {imm:#x}",
        "jump": f"{rd}, {(address + imm) & WORD:#x}",
        "bare": "",
    }[instruction.form]
    return f"{name} {operands}".rstrip()
