"""The memory that only one RISC can reach."""

from ttc.sim.compiled import WORD, i32, native
from ttc.sim.state import MAX_RAM, Risc


@native
def merged(word: int, address: int, size: int, value: int) -> int:
    """A word after a store to all or part of it."""
    shift = 8 * (address & 3)
    return i32(word ^ (word ^ value << shift) & (1 << 8 * size) - 1 << shift)


@native
def is_private(risc: Risc, address: int, size: int) -> bool:
    """Whether an access is aligned, and lies in the RAM that the RISC may use."""
    return address - risc.ram_start & WORD < risc.ram_size and not address & size - 1


@native
def store_private(risc: Risc, address: int, size: int, value: int) -> None:
    """Keeps the digest by which a polling loop is told from one that counts in RAM."""
    before = risc.ram[address >> 2 & MAX_RAM // 4 - 1]
    risc.ram[address >> 2 & MAX_RAM // 4 - 1] = after = merged(before, address, size, value)
    weight = address * 0x5851F42D4C957F2D
    risc.ram_digest += (after - before) * (weight ^ weight >> 29 | 1)
