"""The seeded delays that make one schedule differ from another."""

from ttc.sim.compiled import WORD, native
from ttc.sim.state import Chip


@native
def delay(chip: Chip) -> int:
    """Cycles to lose: none on the plain schedule; otherwise mostly few, now and then thousands."""
    state = chip.random
    state ^= state << 13 & WORD
    state ^= state >> 17
    state ^= state << 5 & WORD
    chip.random = state
    if state & 3:
        return 0
    return state >> 8 & (1 << (state >> 2 & 63) % 13) - 1
