"""Owners for the instructions that LLVM leaves without a line.

It drops the line of whatever it hoists out of a loop or merges with a twin, and its own spills,
copies and jumps never had one. Some of these are known by their shape, and get a named row. The
rest go to the line that reads their result, which is looked for along jumps and branches. Failing
that, they go to the line that computed their operand, which is looked for in address order.
"""

from collections.abc import Iterator, Sequence

from ttc.chips import riscv
from ttc.chips.riscv import RA, SP, T0, ZERO, Decoded
from ttc.size.read.sources import Chain

FRAMES = "frames and spills"
CONSTANTS = "hoisted constants"
OUTLINED_CALLS = "calls to repeated code"
MERGED = "shared by several lines"
LEFT_OVER = "no source line"
WITHIN_FUNCTIONS = (FRAMES, CONSTANTS, OUTLINED_CALLS, MERGED, LEFT_OVER)

_ARGUMENTS = range(10, 18)


def name_rows(words: Sequence[int]) -> Iterator[str]:
    """For each instruction of a function, the row that it belongs in if it has no line, or ""."""
    last_write: dict[int, str] = {}  # the name of the instruction, by register
    for word in words:
        instruction = riscv.decode(word)
        if instruction is None:
            yield MERGED if word and riscv.is_tensix(word) else ""  # these are never hoisted
            continue
        name, rd, rs1 = instruction.name, instruction.rd, instruction.rs1
        if SP in (rd, rs1) or (name, rd, rs1) == ("jalr", ZERO, RA):
            yield FRAMES
        elif (name, rd) == ("jal", T0):
            yield OUTLINED_CALLS
        elif name == "lui" or (name == "addi" and (rs1 == ZERO or last_write.get(rs1) == "lui")):
            yield CONSTANTS
        else:
            yield ""
        last_write[rd] = name


def infer_chains(words: Sequence[int], known: Sequence[Chain]) -> list[Chain]:
    """`known`, with as many of its empty chains filled in as the flow of values allows."""
    chains = list(known)
    code = [(index, found) for index, word in enumerate(words) if (found := riscv.decode(word))]
    jumps = {index: index + x.imm // 4 for index, x in code if x.form in ("branch", "jump")}
    readers_at: dict[int, dict[int, Chain]] = {target: {} for target in jumps.values()}
    for _ in range(2):  # the second time, a jump backwards knows the readers at its target
        readers: dict[int, Chain] = {}
        for index, instruction in reversed(code):
            if instruction.form == "branch":
                readers = readers_at[jumps[index]] | readers
            elif instruction.name in ("jal", "jalr") and instruction.rd == ZERO:
                readers = dict(readers_at[jumps[index]]) if index in jumps else {}
            chains[index] = chains[index] or readers.get(instruction.rd, ())
            readers.pop(instruction.rd, None)
            if chains[index]:
                readers |= dict.fromkeys(_operands(instruction), chains[index])
            if index in readers_at:
                readers_at[index] = dict(readers)
    writers: dict[int, Chain] = {}
    for index, instruction in code:
        sources = [writers.get(register, ()) for register in _operands(instruction)]
        if (instruction.name, instruction.rd) == ("jal", ZERO):  # it ends the block before it
            sources = chains[max(index - 1, 0) : index]
        chains[index] = chains[index] or next(filter(None, sources), ())
        writers[instruction.rd] = chains[index]
    return chains


def _operands(instruction: Decoded) -> Sequence[int]:
    if instruction.form == "jump" and instruction.rd == RA:
        return _ARGUMENTS
    return [register for register in (instruction.rs1, instruction.rs2) if register != ZERO]
